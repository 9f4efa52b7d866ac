//! Changes that a plan has only because of redaction.
//!
//! The state has one stand-in for a whole script, and the configuration computes another text from
//! the stand-ins of its parts. Terraform would set out to make the two agree.

use std::collections::BTreeSet;

use serde_json::Value;

use super::variables::quoted;
use crate::arm::{ResourceId, Story};
use crate::cassette::Cassette;
use crate::redact::is_stand_in;

/// An attribute of one resource block, or one key of it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Phantom {
    /// The module calls that lead to the block.
    pub modules: Vec<String>,
    /// Its type and its name.
    pub resource: [String; 2],
    /// As `ignore_changes` takes it.
    pub attribute: String,
}

/// What tells a phantom from a change that the recorded run made.
pub struct Evidence<'a> {
    /// The cassette's file.
    text: &'a str,
    written: BTreeSet<ResourceId>,
}

/// Ordered so that the greatest among the parts of a value stands for the whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    None,
    Phantom,
    Real,
}

impl<'a> Evidence<'a> {
    pub fn new(cassette: &Cassette, text: &'a str) -> Self {
        let calls = Story::of(&cassette.exchanges).calls.into_iter();
        let written = calls.filter(|call| call.role.is_write()).map(|call| call.resource);
        Self { text, written: written.collect() }
    }

    /// The phantoms in the JSON form of a plan.
    pub fn phantoms(&self, plan: &Value) -> BTreeSet<Phantom> {
        let resources = plan["resource_changes"].as_array().into_iter().flatten();
        resources.flat_map(|resource| self.phantoms_of(resource)).collect()
    }

    fn phantoms_of(&self, resource: &Value) -> Vec<Phantom> {
        let [before, after] = ["before", "after"].map(|side| &resource["change"][side]);
        let mut changes = Vec::new();
        for (name, old) in before.as_object().into_iter().flatten() {
            match (old, &after[name]) {
                (Value::Object(old), Value::Object(new)) => {
                    changes.extend(old.keys().chain(new.keys()).map(|key| {
                        let both = old.get(key).zip(new.get(key));
                        let change = both.map_or(Change::Real, |(old, new)| self.change(old, new));
                        (format!("{name}[{}]", quoted(key)), change)
                    }));
                }
                (old, new) => changes.push((name.clone(), self.change(old, new))),
            }
        }
        // The recorded run wrote it for some reason, so one of these is no phantom.
        let has_reason = changes.iter().any(|(_, change)| *change == Change::Real);
        if !has_reason && before["id"].as_str().is_some_and(|id| self.was_written(id)) {
            return Vec::new();
        }
        let text = |field: &str| resource[field].as_str().unwrap_or_default();
        let phantoms = changes.into_iter().filter(|(_, change)| *change == Change::Phantom);
        let phantoms = phantoms.map(|(attribute, _)| Phantom {
            modules: module_calls(text("module_address")),
            resource: ["type", "name"].map(|field| text(field).to_owned()),
            attribute,
        });
        phantoms.collect()
    }

    fn change(&self, old: &Value, new: &Value) -> Change {
        let whole = |parts: &mut dyn Iterator<Item = Change>| parts.max().unwrap_or(Change::None);
        match (old, new) {
            // A replacement's plan leaves out whatever the provider will compute.
            _ if old == new || new.is_null() => Change::None,
            (Value::String(old), Value::String(new)) if self.is_recomputed(old, new) => {
                Change::Phantom
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                whole(&mut old.iter().zip(new).map(|(old, new)| self.change(old, new)))
            }
            (Value::Object(old), Value::Object(_)) => {
                whole(&mut old.iter().map(|(name, old)| self.change(old, &new[name])))
            }
            _ => Change::Real,
        }
    }

    /// Whether a stand-in has given way to something that the recorded run never sent.
    fn is_recomputed(&self, old: &str, new: &str) -> bool {
        let mut words = old.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
        // An ID's stand-in is the same wherever it stands.
        words.any(|word| is_stand_in(word) && !word.starts_with('0') && !new.contains(word))
            && !self.text.contains(&Value::from(new).to_string())
    }

    fn was_written(&self, id: &str) -> bool {
        match id.strip_prefix("https://").map(|url| ResourceId::from(url.to_owned())) {
            // A secret's ID ends in its version.
            Some(id) => self.written.iter().any(|it| it.contains(&id)),
            None => self.written.contains(&ResourceId::new(id)),
        }
    }
}

/// `module.a["x.y"].module.b` has the calls `a` and `b`.
fn module_calls(address: &str) -> Vec<String> {
    let parsed = address.parse::<hcl_edit::expr::Expression>().ok();
    let operators = parsed.iter().filter_map(|it| it.as_traversal()).flat_map(|it| &it.operators);
    let names = operators.filter_map(|operator| match operator.value() {
        hcl_edit::expr::TraversalOperator::GetAttr(name) => Some(name.to_string()),
        _ => None,
    });
    names.step_by(2).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HIDDEN: &str = "Redacted-0123456789ab";

    fn ignored(id: &str, mut before: Value, after: Value) -> Vec<String> {
        before["id"] = id.into();
        let change = json!({ "before": before, "after": after });
        let plan = json!({ "resource_changes": [{ "type": "t", "name": "n", "change": change }] });
        let written = ["/written", "a.test/secrets/written"].map(|it| it.to_owned().into()).into();
        let evidence = Evidence { text: r#"{"password": "Redacted-0ba9876543210"}"#, written };
        evidence.phantoms(&plan).into_iter().map(|it| it.attribute).collect()
    }

    #[test]
    fn only_a_stand_in_that_is_computed_anew_is_a_phantom() {
        let before = json!({
            "script": HIDDEN, "password": HIDDEN, "size": "small", "computed": HIDDEN,
            "settings": { "a": format!("{{\"k\":\"{HIDDEN}\"}}"), "b": "1" },
            "block": [{ "secret": HIDDEN, "id": "1" }], "mixed": [{ "secret": HIDDEN, "size": 1 }],
            "around": format!("a {HIDDEN}"), "subnet": "/s/00000000-553f-4e23-826a-4235f4fcaeb2",
        });
        let after = json!({
            "script": "new", "password": "Redacted-0ba9876543210", "size": "large",
            "settings": { "a": "new", "b": "2" },
            "block": [{ "secret": "new" }], "mixed": [{ "secret": "new", "size": 2 }],
            "around": format!("b {HIDDEN}"), "subnet": "/s/other",
        });
        assert_eq!(ignored("/written", before, after), ["block", "script", "settings[\"a\"]"]);
    }

    #[test]
    fn the_only_change_to_what_the_recording_wrote_is_real() {
        let found = |id| ignored(id, json!({ "script": HIDDEN }), json!({ "script": "new" })).len();
        assert_eq!(["/Written", "https://a.test/secrets/written/1"].map(found), [0, 0]);
        assert_eq!(["/written/child", "https://a.test/secrets/other/1"].map(found), [1, 1]);
    }

    #[test]
    fn an_address_names_its_module_calls() {
        assert_eq!(module_calls(r#"module.a["x.module.y"].module.module[0]"#), ["a", "module"]);
        assert_eq!(module_calls(""), [""; 0]);
    }
}
