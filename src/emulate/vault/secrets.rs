//! A vault's secrets, with their versions and soft delete.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use crate::arm::ResourceId;
use crate::emulate::fields::{self, Winner};
use crate::emulate::refusal::content;
use crate::emulate::state::Resource;
use crate::emulate::{Answer, Emulator, Refusal};
use crate::exchange::{Request, Response};

/// The note with a secret's earlier versions, oldest first. Its body is the latest.
const EARLIER: &str = "earlier versions";
/// The note with the time at which a secret was deleted.
const DELETED: &str = "deleted";
const DAY: i64 = 86_400;

impl Emulator {
    /// `words` are the segments of the request's path.
    pub(super) fn secrets(
        &mut self,
        vault: &ResourceId,
        words: &[&str],
        request: &Request,
    ) -> Answer {
        let is_deleted = words[0] == "deletedsecrets";
        let collection = format!("{}.{}/secrets", vault.name(), self.cloud.key_vault);
        let Some(name) = words.get(1) else {
            let secrets = self.state.under(&collection, None, None);
            let wanted = secrets.filter(|secret| secret.is_soft_deleted == is_deleted);
            return Ok(page(wanted.map(|secret| listed(secret))));
        };
        let id = ResourceId::from(format!("{collection}/{name}"));
        if let (&Method::PUT, ["secrets", _]) = (&request.method, words) {
            return self.set_secret(vault, id, content(request)?);
        }
        if let (&Method::POST, ["secrets", "restore"]) = (&request.method, words) {
            return self.restore_secret(vault, &collection, &content(request)?);
        }
        let found = self.state.get(&id).filter(|secret| secret.is_soft_deleted == is_deleted);
        let mut secret = Resource::clone(found.ok_or_else(|| not_found(name))?);
        let body = match (&request.method, is_deleted, &words[2..]) {
            (&Method::GET, false, ["versions"]) => {
                let earlier = secret.notes.get(EARLIER).into_iter().flat_map(fields::members);
                return Ok(page(earlier.chain([&secret.body]).map(without_value)));
            }
            (&Method::GET, false, [] | [_]) => version(&mut secret, words.get(2))?.clone(),
            (&Method::POST, false, ["backup"]) => {
                json!({ "value": BASE64_URL_SAFE_NO_PAD.encode(json!(secret).to_string()) })
            }
            (&Method::GET, true, []) => described(&secret),
            (&Method::PATCH, false, [] | [_]) => {
                let (version, mut changes) =
                    (version(&mut secret, words.get(2))?, content(request)?);
                fields::take(&mut changes, "/value");
                fields::patch(version, &changes);
                fields::set(version, "/attributes/updated", self.now.as_second().into());
                without_value(version)
            }
            (&Method::DELETE, false, []) | (&Method::POST, true, ["recover"]) => {
                secret.is_soft_deleted = !is_deleted;
                secret.notes.insert(DELETED.into(), self.now.as_second().into());
                described(&secret)
            }
            (&Method::DELETE, true, []) => {
                self.state.remove(&id);
                return Ok(Response::new(StatusCode::NO_CONTENT));
            }
            _ => return Err(Refusal::not_modelled(request)),
        };
        self.state.insert(secret);
        Ok(Response::json(StatusCode::OK, &body))
    }

    fn restore_secret(&mut self, vault: &ResourceId, collection: &str, sent: &Value) -> Answer {
        let backup =
            BASE64_URL_SAFE_NO_PAD.decode(fields::text(sent, "/value")).unwrap_or_default();
        let secret = serde_json::from_slice::<Resource>(&backup).ok().filter(|secret| {
            secret.body.is_object()
                && secret.id == format!("{collection}/{}", secret.id.name()).into()
        });
        let secret = secret.ok_or_else(|| {
            Refusal::unknown("backups from elsewhere", "Restore one that this vault made")
        })?;
        if self.state.get(&secret.id).is_some() {
            return Err(Refusal::conflict("Conflict", "The secret already exists."));
        }
        let response = Response::json(StatusCode::OK, &described(&secret));
        self.state.insert(Resource { owner: Some(vault.clone()), ..secret });
        Ok(response)
    }

    fn set_secret(&mut self, vault: &ResourceId, id: ResourceId, mut body: Value) -> Answer {
        if !body["value"].is_string() {
            return Err(Refusal::bad_request("BadParameter", "A secret needs a value."));
        }
        let mut earlier = Vec::new();
        if let Some(old) = self.state.get(&id) {
            if old.is_soft_deleted {
                let message =
                    format!("Secret {} is in a deleted but recoverable state.", id.name());
                return Err(Refusal::conflict("Conflict", message));
            }
            let versions = old.notes.get(EARLIER).into_iter().flat_map(fields::members);
            earlier.extend(versions.chain([&old.body]).cloned());
        }
        self.state.revise(&id);
        let version = self.seed.hex(&id, &format!("version {}", self.state.revision(&id)), 32);
        let settings = self.require(vault)?.body["properties"].clone();
        let is_protected = settings["enablePurgeProtection"] == true;
        let attributes = json!({
            "enabled": true,
            "created": self.now.as_second(),
            "updated": self.now.as_second(),
            "recoveryLevel": if is_protected { "Recoverable" } else { "Recoverable+Purgeable" },
            "recoverableDays": settings["softDeleteRetentionInDays"].as_i64().unwrap_or(90),
        });
        fields::drop_nulls(&mut body);
        fields::blend(&mut body, json!({ "attributes": attributes }), Winner::Body);
        body["id"] = format!("https://{id}/{version}").into();
        let response = Response::json(StatusCode::OK, &body);
        self.state.insert(Resource {
            owner: Some(vault.clone()),
            ..Resource::new(id.clone(), body, self.now)
        });
        self.state.set_note(&id, EARLIER, earlier);
        Ok(response)
    }
}

/// The version with this name, or else the latest.
fn version<'a>(secret: &'a mut Resource, name: Option<&&str>) -> Result<&'a mut Value, Refusal> {
    let earlier = secret.notes.get_mut(EARLIER).and_then(Value::as_array_mut).into_iter().flatten();
    let is_wanted = |version: &&mut Value| {
        name.is_none_or(|name| fields::text(version, "/id").rsplit('/').next() == Some(name))
    };
    let mut versions = std::iter::once(&mut secret.body).chain(earlier);
    versions.find(is_wanted).ok_or_else(|| not_found(secret.id.name()))
}

fn without_value(version: &Value) -> Value {
    let mut version = version.clone();
    fields::take(&mut version, "/value");
    version
}

/// The latest version without its value, and how to recover it if it is deleted.
fn described(secret: &Resource) -> Value {
    let mut body = without_value(&secret.body);
    if secret.is_soft_deleted {
        let deleted = secret.notes.get(DELETED).and_then(Value::as_i64).unwrap_or_default();
        let days = body["attributes"]["recoverableDays"].as_i64().unwrap_or_default();
        let (host, name) = (secret.id.host().unwrap_or_default(), secret.id.name());
        body["recoveryId"] = format!("https://{host}/deletedsecrets/{name}").into();
        body["deletedDate"] = deleted.into();
        body["scheduledPurgeDate"] = deleted.saturating_add(days.saturating_mul(DAY)).into();
    }
    body
}

/// In a list, a secret's ID has no version.
fn listed(secret: &Resource) -> Value {
    let mut body = described(secret);
    body["id"] = format!("https://{}", secret.id).into();
    body
}

fn page(items: impl Iterator<Item = Value>) -> Response {
    Response::json(StatusCode::OK, &json!({ "value": items.collect::<Value>(), "nextLink": null }))
}

fn not_found(name: &str) -> Refusal {
    let message = format!("A secret with (name/id) {name} was not found in this key vault.");
    Refusal::new(StatusCode::NOT_FOUND, "SecretNotFound", message)
}
