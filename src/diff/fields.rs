//! A JSON body as a flat list of fields, so that two can be compared whatever their order.

use indexmap::IndexMap;
use serde_json::Value;

/// The leaves of a body by their paths in lower case, as ARM ignores the case of names.
pub type Fields<'a> = IndexMap<String, Field<'a>, foldhash::fast::RandomState>;

/// A scalar, a list of scalars, or an empty object.
pub struct Field<'a> {
    /// Such as `properties.subnets[web].properties.addressPrefix`.
    pub path: String,
    pub value: &'a Value,
}

/// `label` gives the form in which an item's name or ID stands in a path.
pub fn fields<'a>(body: &'a Value, label: &impl Fn(&str) -> String) -> Fields<'a> {
    let mut fields = Fields::default();
    collect(String::new(), body, label, &mut fields);
    fields
}

fn collect<'a>(
    path: String,
    value: &'a Value,
    label: &impl Fn(&str) -> String,
    fields: &mut Fields<'a>,
) {
    match value {
        Value::Object(members) if !members.is_empty() && path.len() < LONGEST_PATH => {
            let dot = if path.is_empty() { "" } else { "." };
            for (name, member) in members {
                collect(format!("{path}{dot}{name}"), member, label, fields);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) && path.len() < LONGEST_PATH => {
            let mut seen = foldhash::HashMap::<String, usize>::default();
            for (position, item) in items.iter().enumerate() {
                let name = item["name"].as_str().or(item["id"].as_str());
                let name = name.map_or_else(|| position.to_string(), label);
                let earlier = seen.entry(name.to_ascii_lowercase()).or_default();
                let marks = if *earlier == 0 { String::new() } else { format!("#{earlier}") };
                *earlier += 1;
                collect(format!("{path}[{name}{marks}]"), item, label, fields);
            }
        }
        _ => _ = fields.insert(path.to_ascii_lowercase(), Field { path, value }),
    }
}

impl Field<'_> {
    /// The last name in its path, in lower case.
    pub fn name(&self) -> String {
        self.path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase()
    }

    /// Whether it says no more than its absence would.
    pub fn is_blank(&self) -> bool {
        match self.value {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(members) => members.is_empty(),
            Value::Bool(_) | Value::Number(_) => false,
        }
    }

    /// Whether it is ARM's own record of a resource, which clients only echo.
    pub fn is_bookkeeping(&self) -> bool {
        let is_tag = self.path.starts_with("tags.");
        self.path.contains("systemData.")
            || (!is_tag && matches!(self.name().as_str(), "etag" | "resourceguid"))
    }
}

/// Beyond this a value stays whole, or long names above many leaves would multiply.
const LONGEST_PATH: usize = 600;
