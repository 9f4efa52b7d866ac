//! The fields that the server adds to what the client sent.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::arm::{Call, ResourceId, Role, Service};
use crate::exchange::Exchange;

/// The JSON paths that each resource has been sent, in lower case.
#[derive(Default)]
pub struct Sent(BTreeMap<ResourceId, BTreeSet<String>>);

impl Sent {
    /// Goes through more traffic, and gives each type with each path that a read had added.
    pub fn added(&mut self, traffic: &[(Call, Exchange)]) -> BTreeSet<(String, String)> {
        let mut added = BTreeSet::new();
        for (call, exchange) in traffic {
            if call.service != Service::Arm || call.startup.is_some() {
                continue;
            }
            let sent = self.0.entry(call.resource.clone()).or_default();
            let answer = exchange.outcome.response().filter(|it| it.status.is_success());
            match (call.role, exchange.request.body.json(), answer.and_then(|it| it.body.json())) {
                (Role::Create | Role::Update, Some(body), _) => walk(&body, "$", &mut |path| {
                    sent.insert(path.to_lowercase());
                    true
                }),
                (Role::Read, _, Some(body)) => walk(&body, "$", &mut |path| {
                    let was_sent = sent.contains(&path.to_lowercase()) || path == "$.properties";
                    if !was_sent {
                        added.insert((call.resource.kind(), path.to_owned()));
                    }
                    was_sent
                }),
                _ => {}
            }
        }
        added
    }
}

/// Visits each field, and goes inside it if `visit` says so. A map's keys, which are data, are
/// passed over where they do not look like names; so is a null, which is as good as lost already.
fn walk(value: &Value, path: &str, visit: &mut impl FnMut(&str) -> bool) {
    match value {
        Value::Array(items) => {
            items.iter().for_each(|item| walk(item, &format!("{path}[*]"), visit))
        }
        Value::Object(fields) => {
            for (name, inner) in fields {
                let is_name = name.starts_with(|it: char| it.is_ascii_alphabetic())
                    && name.chars().all(|it| it.is_ascii_alphanumeric());
                let path = format!("{path}.{name}");
                if is_name && !inner.is_null() && visit(&path) {
                    walk(inner, &path, visit);
                }
            }
        }
        _ => {}
    }
}
