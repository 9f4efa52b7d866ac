//! JSON whose texts can hold placeholders, such as `https://${name}.blob.${storage_domain}/`.

mod placeholder;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use placeholder::Placeholder;
pub use placeholder::Subject;

use super::Emulator;
use super::fields::{self, Winner, into_text};
use crate::arm::ResourceId;

/// Any value. Its texts can hold `${placeholders}`; a field is left out if one of its placeholders
/// has no value.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
pub struct Template(#[schemars(with = "Value")] Node);

#[derive(Debug, Default)]
enum Node {
    #[default]
    Nothing,
    Literal(Value),
    /// A text that is one placeholder takes that value's JSON type.
    Whole(Placeholder),
    /// Texts, each followed by a placeholder, and the text at the end.
    Text(Vec<(String, Placeholder)>, String),
    /// Written `{ "$base64" = TEXT }`.
    Base64(Box<Node>),
    Array(Vec<Node>),
    Object(Vec<(String, Node)>),
}

impl Template {
    pub fn fill(&self, emulator: &Emulator, subject: Subject<'_>) -> Option<Value> {
        self.0.fill(emulator, subject)
    }

    pub fn text(&self, emulator: &Emulator, subject: Subject<'_>) -> Option<String> {
        self.fill(emulator, subject).map(into_text)
    }

    pub fn id(&self, emulator: &Emulator, subject: Subject<'_>) -> Option<ResourceId> {
        self.text(emulator, subject).map(|path| emulator.canonical(&ResourceId::new(&path)))
    }

    /// Fills this in for the resource whose body is `body`, and adds the result to that body.
    pub fn apply(&self, emulator: &Emulator, id: &ResourceId, body: &mut Value, winner: Winner) {
        if let Some(fields @ Value::Object(_)) = self.fill(emulator, Subject::new(id, body)) {
            fields::blend(body, fields, winner);
        }
    }
}

impl TryFrom<Value> for Template {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        Node::parse(value).map(Self)
    }
}

impl Node {
    fn parse(value: Value) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) if text.contains("${") => Self::parse_text(&text)?,
            Value::Array(elements) => {
                Self::Array(elements.into_iter().map(Self::parse).collect::<Result<_, _>>()?)
            }
            Value::Object(mut fields) => match fields.remove("$base64") {
                Some(text) => Self::Base64(Box::new(Self::parse(text)?)),
                None => {
                    let parse = |(key, value)| Self::parse(value).map(|node| (key, node));
                    Self::Object(fields.into_iter().map(parse).collect::<Result<_, _>>()?)
                }
            },
            literal => Self::Literal(literal),
        })
    }

    fn parse_text(text: &str) -> Result<Self, String> {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some((before, open)) = rest.split_once("${") {
            let (inner, after) =
                open.split_once('}').ok_or_else(|| format!("a ${{ is not closed in \"{text}\""))?;
            parts.push((before.to_owned(), inner.parse()?));
            rest = after;
        }
        Ok(match parts.as_slice() {
            [(before, _)] if before.is_empty() && rest.is_empty() => Self::Whole(parts.remove(0).1),
            _ => Self::Text(parts, rest.to_owned()),
        })
    }

    fn fill(&self, emulator: &Emulator, subject: Subject<'_>) -> Option<Value> {
        let fill = |node: &Self| node.fill(emulator, subject);
        Some(match self {
            Self::Nothing => return None,
            Self::Literal(value) => value.clone(),
            Self::Whole(placeholder) => placeholder.value(emulator, subject)?,
            Self::Text(parts, end) => {
                let mut text = String::new();
                for (before, placeholder) in parts {
                    text.push_str(before);
                    text.push_str(&into_text(placeholder.value(emulator, subject)?));
                }
                (text + end).into()
            }
            Self::Base64(text) => BASE64_STANDARD.encode(into_text(fill(text)?)).into(),
            Self::Array(elements) => elements.iter().filter_map(fill).collect(),
            Self::Object(fields) => {
                fields.iter().filter_map(|(key, node)| Some((key.clone(), fill(node)?))).collect()
            }
        })
    }
}
