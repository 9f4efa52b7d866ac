//! The parameters of a deployment or a workflow. Only its template says which are secure; without
//! it, any may be.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Redactor;
use super::rules::Class;
use crate::arm::Call;
use crate::exchange::Body;

#[derive(Deserialize)]
struct Deployment<'a> {
    #[serde(borrow)]
    properties: Part<'a>,
}

/// Read loosely, so that one odd part does not keep the others from being seen.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    #[serde(borrow, alias = "definition")]
    template: Option<&'a RawValue>,
    parameters: Option<&'a RawValue>,
}

impl Redactor {
    /// A request's body with its secure parameters hidden, if it has any.
    pub(super) fn without_secure_parameters(&mut self, call: &Call, body: &Body) -> Option<Body> {
        let key = call.resource.key();
        let takes_parameters = || TAKE_PARAMETERS.iter().any(|kind| key.contains(kind));
        (!body.bytes().is_empty() && takes_parameters()).then_some(())?;
        let text = body.text()?;
        let properties = serde_json::from_str::<Deployment>(text).ok()?.properties;
        let mut given: IndexMap<String, Value> = read(properties.parameters);
        (!given.is_empty()).then_some(())?;
        let declared: IndexMap<String, Value> = read(read::<Part>(properties.template).parameters);
        let mut has_changed = false;
        for (name, parameter) in &mut given {
            let found = declared.iter().find(|it| it.0.eq_ignore_ascii_case(name));
            let class = match found.and_then(|(_, parameter)| parameter["type"].as_str()) {
                Some(kind) if kind.to_ascii_lowercase().starts_with("secure") => Class::Secret,
                Some(_) => continue,
                None => Class::Setting,
            };
            if let Some(value) = parameter.get_mut("value") {
                let before = value.clone();
                self.hide_all(class, value);
                has_changed |= *value != before;
            }
        }
        has_changed.then_some(())?;
        let mut edited = text.to_owned();
        let range = text.substr_range(properties.parameters?.get())?;
        edited.replace_range(range, &Value::from_iter(given).to_string());
        Some(edited.into())
    }
}

fn read<'a, T: Default + Deserialize<'a>>(json: Option<&'a RawValue>) -> T {
    json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
}

const TAKE_PARAMETERS: [&str; 4] =
    ["/deployments/", "/deploymentstacks/", ".logic/workflows/", ".solutions/applications/"];
