//! Offline answers to login, and to the calls that a client makes before it looks at any resource.

mod startup;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::StatusCode;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use jiff::Timestamp;
use serde_json::{Value, json};

pub use startup::complete_providers;

use crate::arm::{self, Call, Client, Cloud, Identity, Service};
use crate::exchange::{Request, Response};

/// Lets anyone in, as one identity.
#[derive(Debug)]
pub struct Login {
    identity: Identity,
    issued: u64,
}

impl Login {
    pub fn new(identity: Identity) -> Self {
        Self { identity, issued: 0 }
    }

    /// The answer, if this is a call that login answers.
    pub fn answer(&mut self, call: &Call, request: &Request, now: Timestamp) -> Option<Response> {
        if call.service != Service::Login && call.startup.is_none() && !is_challenge(call, request)
        {
            return None;
        }
        let (cloud, _) = Cloud::of(request.host())?;
        Some(match call.startup {
            Some(startup) => startup::answer(startup, call, request, cloud, &self.identity),
            None if call.service == Service::Login => self.sign_in(request, cloud, now),
            None => self.challenge(cloud),
        })
    }

    fn sign_in(&mut self, request: &Request, cloud: &Cloud, now: Timestamp) -> Response {
        let path = request.url.path().to_ascii_lowercase();
        let named = path.split('/').find(|segment| !segment.is_empty()).unwrap_or_default();
        let tenant =
            if uuid::Uuid::try_parse(named).is_ok() { named } else { &self.identity.tenant }
                .to_owned();
        let authority = format!("https://{}/{tenant}", request.host());
        let body = if path.ends_with("/token") {
            self.token(request, &tenant, cloud, now)
        } else if path.ends_with("/openid-configuration") {
            json!({
                "issuer": format!("{authority}/v2.0"),
                "authorization_endpoint": format!("{authority}/oauth2/v2.0/authorize"),
                "token_endpoint": format!("{authority}/oauth2/v2.0/token"),
            })
        } else if path.ends_with("/discovery/instance") {
            json!({
                "tenant_discovery_endpoint": format!("{authority}/v2.0/.well-known/openid-configuration"),
                "api-version": "1.1",
                "metadata": [{ "preferred_network": cloud.login[0], "preferred_cache": cloud.login[0], "aliases": cloud.login }],
            })
        } else {
            let message = "armtape's offline login issues tokens to service principals only; use the ARM_* variables that it sets";
            return arm::error(StatusCode::BAD_REQUEST, "ArmtapeUnsupportedLogin", message);
        };
        Response::json(StatusCode::OK, &body)
    }

    fn token(&mut self, request: &Request, tenant: &str, cloud: &Cloud, now: Timestamp) -> Value {
        let field = |name| {
            form_urlencoded::parse(request.body.bytes())
                .find(|(key, _)| key == name)
                .map(|(_, value)| value)
        };
        let scope = field("scope").and_then(|scopes| {
            scopes.split(' ').find_map(|scope| scope.strip_suffix("/.default")).map(str::to_owned)
        });
        let audience =
            scope.or(field("resource").map(String::from)).unwrap_or(cloud.audience.to_owned());
        let (issued_at, expires) = (now.as_second(), now.as_second() + LIFETIME);
        // A fault can expire one token, and the next must then pass.
        self.issued += 1;
        let claims = json!({
            "aud": audience, "iss": format!("https://sts.armtape.invalid/{tenant}/"), "iat": issued_at, "nbf": issued_at, "exp": expires,
            "tid": tenant, "oid": self.identity.principal, "sub": self.identity.principal, "idtyp": "app",
            "appid": field("client_id").as_deref().unwrap_or(&self.identity.client), "uti": self.issued.to_string(),
        });
        let parts = [r#"{"alg":"none","typ":"JWT"}"#, &claims.to_string(), "armtape"]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part));
        let mut answer = json!({ "token_type": "Bearer", "access_token": parts.join("."), "expires_in": LIFETIME });
        // The first version of the endpoint, which azurerm 2.x uses, gives its numbers as strings.
        if field("resource").is_some() {
            answer["expires_in"] = LIFETIME.to_string().into();
            answer["expires_on"] = expires.to_string().into();
            answer["not_before"] = issued_at.to_string().into();
            answer["resource"] = audience.into();
        }
        answer
    }

    fn challenge(&self, cloud: &Cloud) -> Response {
        let challenge = format!(
            r#"Bearer authorization="https://{}/{}", resource="https://{}""#,
            cloud.login[0], self.identity.tenant, cloud.key_vault
        );
        arm::error(StatusCode::UNAUTHORIZED, "Unauthorized", "The request has no bearer token.")
            .with_header(WWW_AUTHENTICATE, &challenge)
    }
}

/// Whether an SDK is asking Key Vault where to log in, by sending its request with no token or body.
pub fn is_challenge(call: &Call, request: &Request) -> bool {
    call.service == Service::KeyVault
        && !request.headers.contains_key(AUTHORIZATION)
        && Client::of(request) != Client::Other
}

/// In seconds. go-azure-sdk renews a token that has under 20 minutes left.
const LIFETIME: i64 = 86_400;

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;
    use crate::arm::{Claims, Tracker};

    fn token(login: &mut Login, path: &str, form: &str) -> Value {
        let url = format!("https://login.microsoftonline.us/common/{path}").parse().unwrap();
        let request = Request { body: form.to_owned().into(), ..Request::new(Method::POST, url) };
        login
            .answer(&Tracker::default().classify(&request), &request, Timestamp::UNIX_EPOCH)
            .unwrap()
            .body
            .json()
            .unwrap()
    }

    #[test]
    fn each_token_is_new_and_names_the_run_s_identity() {
        let login = &mut Login::new(Identity::default());
        let [first, second] = [(); 2]
            .map(|()| token(login, "oauth2/v2.0/token", "client_id=app")["access_token"].clone());
        assert_ne!(first, second);
        let mut request = Request::new(Method::GET, "/".parse().unwrap());
        request
            .headers
            .insert(AUTHORIZATION, format!("Bearer {}", first.as_str().unwrap()).parse().unwrap());
        let Identity { tenant, principal, .. } = Identity::default();
        assert_eq!(
            Claims::of(&request),
            Some(Claims {
                tenant: Some(tenant),
                client: Some("app".into()),
                principal: Some(principal)
            })
        );
    }

    #[test]
    fn the_first_endpoint_gives_its_expiry_as_a_string() {
        assert_eq!(
            token(&mut Login::new(Identity::default()), "oauth2/token", "resource=a")["expires_on"],
            "86400"
        );
    }
}
