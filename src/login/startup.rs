//! Answers to start-up calls: the cloud's description, the subscription and its resource providers.

use http::StatusCode;
use serde_json::{Value, json};

use crate::arm::{Call, Cloud, Identity, Role, Startup};
use crate::exchange::{Body, Request, Response};

pub fn answer(
    startup: Startup,
    call: &Call,
    request: &Request,
    cloud: &Cloud,
    identity: &Identity,
) -> Response {
    let subscription = call.resource.subscription().unwrap_or(&identity.subscription);
    let one_or_list =
        |item: Value| if call.role == Role::List { json!({ "value": [item] }) } else { item };
    let body = match startup {
        Startup::Metadata => metadata(request, cloud),
        Startup::Tenants => one_or_list(
            json!({ "id": format!("/tenants/{}", identity.tenant), "tenantId": identity.tenant }),
        ),
        Startup::Subscriptions => one_or_list(json!({
            "id": format!("/subscriptions/{subscription}"),
            "subscriptionId": subscription,
            "tenantId": identity.tenant,
            "displayName": "armtape (offline)",
            "state": "Enabled",
            "managedByTenants": [],
            "subscriptionPolicies": { "locationPlacementId": "Public_2014-09-01", "quotaId": "PayAsYouGo_2014-09-01", "spendingLimit": "Off" },
        })),
        Startup::Providers => {
            json!({ "value": namespaces().map(|namespace| registered(subscription, namespace)).collect::<Vec<_>>() })
        }
        Startup::Registration => registered(subscription, call.resource.name()),
        Startup::Principal => {
            let principal = json!({ "id": identity.principal, "objectId": identity.principal, "appId": identity.client, "objectType": "ServicePrincipal" });
            if call.resource.name() == "me" { principal } else { json!({ "value": [principal] }) }
        }
    };
    Response::json(StatusCode::OK, &body)
}

/// Adds the namespaces that a recorded providers list lacks: azurerm 3.x fails without them.
pub fn complete_providers(call: &Call, response: &mut Response) {
    let Some(mut list) = response.body.json() else { return };
    let Some(providers) = list.get_mut("value").and_then(Value::as_array_mut) else { return };
    let listed = |namespace: &str| {
        providers.iter().any(|provider| {
            provider["namespace"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(namespace))
        })
    };
    let missing: Vec<_> = namespaces().filter(|namespace| !listed(namespace)).collect();
    if !missing.is_empty() {
        providers.extend(missing.into_iter().map(|namespace| {
            registered(call.resource.subscription().unwrap_or_default(), namespace)
        }));
        response.body = Body::from(&list);
    }
}

fn metadata(request: &Request, cloud: &Cloud) -> Value {
    if request.query("api-version").is_some_and(|version| version.starts_with("2018")) {
        // With no list of locations a provider accepts them all; a partial list would forbid the rest.
        return json!({ "cloudEndpoint": {} });
    }
    json!({
        "name": cloud.name,
        "resourceManager": format!("https://{}/", cloud.arm),
        "microsoftGraphResourceId": format!("https://{}/", cloud.graph[0]),
        "authentication": {
            "loginEndpoint": format!("https://{}", cloud.login[0]),
            "audiences": [cloud.audience, format!("https://{}/", cloud.arm)],
            "tenant": "common",
            "identityProvider": "AAD",
        },
        "suffixes": { "storage": cloud.storage, "keyVaultDns": cloud.key_vault },
    })
}

fn registered(subscription: &str, namespace: &str) -> Value {
    json!({
        "id": format!("/subscriptions/{subscription}/providers/{namespace}"),
        "namespace": namespace,
        "registrationState": "Registered",
    })
}

/// Every namespace that some release of azurerm, from 2.65 to 5.2, wants registered, in its spelling.
fn namespaces() -> impl Iterator<Item = &'static str> {
    include_str!("namespaces.txt").lines()
}
