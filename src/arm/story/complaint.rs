//! The error that a body reports.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::exchange::Body;
use crate::text::shortened;

/// An error's code and message. Either may be empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Complaint {
    pub code: String,
    pub message: String,
}

impl Complaint {
    /// Services differ: some leave out the outer `error`, and some capitalise the names.
    pub fn of(body: &Body) -> Option<Self> {
        let json = body.json()?;
        let nested = member(&json, "properties").and_then(|inner| member(inner, "error"));
        let error = member(&json, "error").or(nested).unwrap_or(&json);
        let text = |name| {
            let text = member(error, name).and_then(Value::as_str).unwrap_or_default();
            text.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        Some(Self { code: text("code"), message: text("message") })
            .filter(|it| *it != Self::default())
    }
}

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.code.is_empty() || self.message.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", shortened(&self.code, 80), shortened(&self.message, 200))
    }
}

fn member<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut members = object.as_object()?.iter();
    members.find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null()).map(|it| it.1)
}
