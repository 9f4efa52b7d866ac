//! Changes that a plan has only because of redaction.
//!
//! The state has one stand-in for a whole script, and the configuration computes another text from
//! the stand-ins of its parts. Terraform would set out to make the two agree.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::variables::quoted;
use crate::arm::{Call, ResourceId, Role, Story};
use crate::cassette::Cassette;
use crate::redact::{is_guid, is_stand_in};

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
    writes: Vec<Call>,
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
        Self { text, writes: calls.filter(|call| call.role.is_write()).collect() }
    }

    /// The phantoms in the JSON form of a plan.
    pub fn phantoms(&self, plan: &Value) -> BTreeSet<Phantom> {
        let instances = plan["resource_changes"].as_array().map_or(&[][..], |it| it);
        let ids: Vec<_> = instances.iter().filter_map(id_of).collect();
        // An override covers every instance of a block, so none of them may have a real change.
        let mut blocks = BTreeMap::new();
        for instance in instances {
            let text = |field: &str| instance[field].as_str().unwrap_or_default();
            let writes = id_of(instance).map_or_default(|id| self.writes_to(&id, &ids));
            let modules = module_calls(text("module_address"));
            let resource = ["type", "name"].map(|field| text(field).to_owned());
            for (attribute, change) in self.changes(&instance["change"], &writes) {
                let (modules, resource) = (modules.clone(), resource.clone());
                let greatest = blocks.entry(Phantom { modules, resource, attribute });
                greatest.and_modify(|it| *it = change.max(*it)).or_insert(change);
            }
        }
        blocks.into_iter().filter(|(_, change)| *change == Change::Phantom).map(|it| it.0).collect()
    }

    /// Those of one instance, by attribute or by key of a map.
    fn changes(&self, planned: &Value, writes: &[&Call]) -> Vec<(String, Change)> {
        let was_deleted = writes.iter().any(|call| call.role == Role::Delete);
        let mut changes = Vec::new();
        for (name, old) in planned["before"].as_object().into_iter().flatten() {
            // An edit to a computed secret looks just like a phantom. It is ruled out only if
            // nothing was sent, or if it would have replaced a resource that was not deleted.
            let mut forcing = planned["replace_paths"].as_array().into_iter().flatten();
            let is_unedited =
                writes.is_empty() || (!was_deleted && forcing.any(|path| *path == json!([name])));
            let change = |old: &Value, new: &Value| match is_unedited || old == new {
                true => self.change(old, new),
                false => Change::Real,
            };
            let new = &planned["after"][name];
            match old.as_object() {
                Some(map) => changes.extend(map.iter().map(|(key, old)| {
                    (format!("{name}[{}]", quoted(key)), change(old, &new[key]))
                })),
                None => changes.push((name.clone(), change(old, new))),
            }
        }
        changes
    }

    /// Those to a resource, or to a part of it that is not among the `ids` of other resources.
    fn writes_to(&self, id: &ResourceId, ids: &[ResourceId]) -> Vec<&Call> {
        let is_own = |target: &ResourceId| {
            let is_another = |it: &ResourceId| it != id && id.contains(it) && it.contains(target);
            target == id
                || (id.contains(target) && !id.is_group() && !ids.iter().any(is_another))
                // The ID of a vault's secret ends in its version.
                || (id.host().is_some() && target.contains(id))
        };
        self.writes.iter().filter(|call| is_own(&call.resource)).collect()
    }

    fn change(&self, old: &Value, new: &Value) -> Change {
        let whole = |parts: &mut dyn Iterator<Item = Change>| parts.max().unwrap_or(Change::None);
        match (old, new) {
            // A plan leaves out whatever the provider will compute.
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
        words.any(|word| is_stand_in(word) && !is_guid(word) && !new.contains(word))
            && !self.text.contains(&Value::from(new).to_string())
    }
}

fn id_of(instance: &Value) -> Option<ResourceId> {
    let id = instance["change"]["before"]["id"].as_str()?;
    let (host, path) = id.trim_prefix("https://").split_once('/')?;
    Some(ResourceId::under(host, path))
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
    use super::*;
    use crate::arm::Service;

    const HIDDEN: &str = "Redacted-0123456789ab";

    /// An instance of the block `t.NAME`, of which `forcing` is the attribute that replaces it.
    fn instance(name: &str, id: &str, mut before: Value, after: Value) -> Value {
        before["id"] = id.into();
        let change = json!({ "before": before, "after": after, "replace_paths": [["forcing"]] });
        json!({ "type": "t", "name": name, "change": change })
    }

    fn recomputed(name: &str, id: &str) -> Value {
        let both = |value| json!({ "forcing": value, "script": value });
        instance(name, id, both(HIDDEN), both("new"))
    }

    fn ignored(instances: &[Value], writes: &[(Role, &str)]) -> Vec<String> {
        let writes = writes.iter().map(|&(role, id)| Call {
            service: Service::Arm,
            role,
            resource: id.to_owned().into(),
            action: None,
            poll: None,
            startup: None,
        });
        let evidence = Evidence {
            text: r#"{"password": "Redacted-0ba9876543210"}"#,
            writes: writes.collect(),
        };
        let phantoms = evidence.phantoms(&json!({ "resource_changes": instances }));
        phantoms.iter().map(|it| format!("{}.{}", it.resource[1], it.attribute)).collect()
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
        let found = ignored(&[instance("a", "/a", before, after)], &[]);
        assert_eq!(found, ["a.block", "a.script", "a.settings[\"a\"]"]);
    }

    #[test]
    fn what_the_recorded_run_may_have_edited_is_never_ignored() {
        let found = |id, write| ignored(&[recomputed("a", id)], &[write]);
        assert_eq!(found("/a", (Role::Update, "/other")), ["a.forcing", "a.script"]);
        assert_eq!(found("/a", (Role::Update, "/A")), ["a.forcing"]);
        assert_eq!(found("/a", (Role::Create, "/a/config/b")), ["a.forcing"]);
        assert_eq!(found("https://v.test/s/a/1", (Role::Create, "v.test/s/a")), ["a.forcing"]);
        assert_eq!(found("https://b.test/c/a%20b", (Role::Create, "b.test/c/a b")), ["a.forcing"]);
        assert_eq!(found("/a", (Role::Delete, "/a")), [""; 0]);
    }

    #[test]
    fn a_write_counts_for_its_whole_block_and_for_no_other() {
        let instances =
            [("a", "/a"), ("b", "/a/b/1"), ("b", "/a/b/2")].map(|(name, id)| recomputed(name, id));
        let found = ignored(&instances, &[(Role::Update, "/a/b/1")]);
        assert_eq!(found, ["a.forcing", "a.script", "b.forcing"]);
    }

    #[test]
    fn an_address_names_its_module_calls() {
        assert_eq!(module_calls(r#"module.a["x.module.y"].module.module[0]"#), ["a", "module"]);
        assert_eq!(module_calls(""), [""; 0]);
    }
}
