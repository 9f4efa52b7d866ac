//! What Terraform knows to be secret: credentials, sensitive variables and sensitive state.

use foldhash::HashSet;
use serde_json::Value;

use super::rules::Class;
use super::{Redacted, Redactor, json};

impl Redactor {
    pub(super) fn environment(&mut self, variables: &[(String, String)]) {
        for (name, value) in variables {
            let is_azure = ["ARM_", "AZURE_", "TF_VAR_"].iter().any(|it| name.starts_with(it));
            if (is_azure || value.len() >= 8)
                && let Some(class @ (Class::Secret | Class::Suspect | Class::Id)) =
                    self.places.class_of("environment", name)
            {
                self.judge(class, value);
            }
        }
    }

    /// Learns the sensitive values in a Terraform state.
    pub fn learn_state(&mut self, state: &Value) {
        self.catch_up();
        self.state_as_text(state);
    }

    /// A Terraform state with the same stand-ins as the traffic.
    pub fn state(&mut self, state: &Value) -> Redacted<Value> {
        let text = self.until_settled(|redactor| redactor.state_as_text(state));
        Redacted(serde_json::from_str(&text).expect("edits stay within strings and numbers"))
    }

    fn state_as_text(&mut self, state: &Value) -> String {
        let mut state = state.clone();
        for instance in instances(&mut state) {
            let names = ["name", "location", "resource_group_name"]
                .map(|name| instance["attributes"][name].as_str());
            names.into_iter().flatten().for_each(|name| self.note_name(name));
        }
        for resource in items(&mut state, "resources") {
            let kind = resource["type"].as_str().unwrap_or_default().to_owned();
            for instance in items(resource, "instances") {
                self.instance(&kind, instance);
            }
        }
        let resources: HashSet<_> =
            instances(&mut state).filter_map(|it| outline(&it["attributes"])).collect();
        let outputs = state.get_mut("outputs").and_then(Value::as_object_mut);
        for output in outputs.into_iter().flat_map(|it| it.values_mut()) {
            // One sensitive attribute makes a whole resource sensitive, and it has been dealt with.
            if output["sensitive"] == true && !is_among(&output["value"], &resources) {
                self.hide_all(Class::Content, &mut output["value"]);
            }
        }
        self.rewritten(&state.to_string())
    }

    fn instance(&mut self, kind: &str, instance: &mut Value) {
        let marked = instance["sensitive_attributes"].as_array().into_iter().flatten();
        let mut pointers: Vec<String> = marked.filter_map(pointer).collect();
        // Older releases of Terraform mark nothing that the provider's schema calls sensitive.
        let attributes = instance["attributes"].as_object().into_iter().flat_map(|it| it.keys());
        let by_rule =
            attributes.filter(|name| self.places.class_of(kind, name) == Some(Class::Content));
        pointers.extend(by_rule.map(|name| format!("/attributes/{name}")));
        for pointer in pointers {
            instance
                .pointer_mut(&pointer)
                .into_iter()
                .for_each(|value| self.hide_all(Class::Content, value));
        }
    }

    /// Hides every string in a value. Within a structure, many are mere labels, so they are settings.
    pub(super) fn hide_all(&mut self, class: Class, value: &mut Value) {
        match value {
            Value::String(text) if json::is_likely(text) && self.known.whole(text).is_none() => {
                *text = self.judge(Class::Setting, text)
            }
            Value::String(text) => *text = self.judge(class, text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_all(class, item)),
            Value::Object(_) => {
                *value = serde_json::from_str(&self.as_settings(&value.to_string()))
                    .expect("edits stay within strings and numbers");
            }
            Value::Number(number) => self.learn_secret(&number.to_string()),
            Value::Null | Value::Bool(_) => {}
        }
    }
}

/// An object's ID and its number of fields, by which a copy of a resource is known.
fn outline(object: &Value) -> Option<(String, usize)> {
    Some((object["id"].as_str()?.to_owned(), object.as_object()?.len()))
}

/// Whether a value is one of these resources, or a collection of them.
fn is_among(value: &Value, resources: &HashSet<(String, usize)>) -> bool {
    match value {
        _ if outline(value).is_some_and(|it| resources.contains(&it)) => true,
        Value::Array(items) => items.iter().all(|it| is_among(it, resources)),
        Value::Object(fields) => fields.values().all(|it| is_among(it, resources)),
        _ => false,
    }
}

fn instances(state: &mut Value) -> impl Iterator<Item = &mut Value> {
    items(state, "resources").flat_map(|resource| items(resource, "instances"))
}

fn items<'a>(object: &'a mut Value, name: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(name).and_then(Value::as_array_mut).into_iter().flatten()
}

/// One of an instance's `sensitive_attributes`, as a JSON pointer.
fn pointer(path: &Value) -> Option<String> {
    let steps = path.as_array()?.iter().map(|step| {
        let key = if step["type"] == "index" { &step["value"]["value"] } else { &step["value"] };
        let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
        format!("/{}", key.replace('~', "~0").replace('/', "~1"))
    });
    Some(format!("/attributes{}", steps.collect::<String>()))
}
