//! What Key Vault does that data cannot describe: access policies, and its data plane.

mod secrets;

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::refusal::content;
use super::write::Source;
use super::{Answer, Emulator, Refusal, fields};
use crate::arm::ResourceId;
use crate::exchange::{Request, Response};

const VAULTS: &str = "Microsoft.KeyVault/vaults";
const POLICIES: &str = "/properties/accessPolicies";

impl Emulator {
    pub(super) fn answer_vault(&mut self, request: &Request) -> Answer {
        let name = request.host().split('.').next().unwrap_or_default();
        let missing = |code, what| Refusal::new(StatusCode::NOT_FOUND, code, what);
        let Some(vault) = self.state.named(VAULTS, name).first().cloned() else {
            return Err(missing("VaultNotFound", "The vault does not exist."));
        };
        let path = ResourceId::new(request.url.path());
        let words: Vec<&str> = path.segments().collect();
        match (&request.method, words.as_slice()) {
            (_, ["secrets" | "deletedsecrets", ..]) => self.secrets(&vault, &words, request),
            (&Method::GET, ["certificates", "contacts"]) => {
                Err(missing("ContactsNotFound", "Contacts not found."))
            }
            // Providers ask for the root to see whether a new vault answers yet.
            (&Method::GET, []) => Err(missing("NotFound", "There is nothing at the root.")),
            _ => Err(Refusal::not_modelled(request)),
        }
    }

    /// The answer, if the request is a PUT of `accessPolicies/add`, `replace` or `remove`.
    pub(super) fn access_policies(&mut self, id: &ResourceId, request: &Request) -> Option<Answer> {
        let applies = request.method == Method::PUT
            && id.kind().eq_ignore_ascii_case("Microsoft.KeyVault/vaults/accessPolicies");
        applies.then(|| self.change_policies(id, request))
    }

    fn change_policies(&mut self, id: &ResourceId, request: &Request) -> Answer {
        let (vault, sent) = (self.require(&id.without_last(2))?, content(request)?);
        let mut policies = list(&vault.body, POLICIES);
        for change in list(&sent, POLICIES) {
            let position = policies.iter().position(|policy| holder(policy) == holder(&change));
            match (id.name().to_ascii_lowercase().as_str(), position) {
                ("add" | "replace", None) => policies.push(change),
                ("replace", Some(at)) => policies[at] = change,
                ("add", Some(at)) => _ = combine(&mut policies[at], &change, Grant::Add),
                ("remove", Some(at)) => {
                    if combine(&mut policies[at], &change, Grant::Remove) == 0 {
                        policies.remove(at);
                    }
                }
                ("remove", None) => {}
                _ => return Err(Refusal::not_modelled(request)),
            }
        }
        let mut body = vault.body.clone();
        fields::set(&mut body, POLICIES, json!(policies));
        self.save(&vault.id, body, Source::Patch);
        let properties = json!({ "accessPolicies": policies });
        let body = json!({ "id": id.without_last(1), "type": id.kind(), "properties": properties });
        Ok(Response::json(StatusCode::OK, &body))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Grant {
    Add,
    Remove,
}

fn list(body: &Value, pointer: &str) -> Vec<Value> {
    body.pointer(pointer).and_then(Value::as_array).cloned().unwrap_or_default()
}

fn holder(policy: &Value) -> [String; 2] {
    ["/objectId", "/applicationId"].map(|field| fields::text(policy, field).to_ascii_lowercase())
}

/// Adds or removes the permissions in `change`, and returns how many the policy then has.
fn combine(policy: &mut Value, change: &Value, grant: Grant) -> usize {
    let mut total = 0;
    for kind in ["certificates", "keys", "secrets", "storage"] {
        let pointer = format!("/permissions/{kind}");
        let (mut held, named) = (list(policy, &pointer), list(change, &pointer));
        held.retain(|held| !named.iter().any(|it| fields::is(held, fields::text(it, ""))));
        if grant == Grant::Add {
            held.extend(named);
        }
        total += held.len();
        fields::set(policy, &pointer, held.into());
    }
    total
}
