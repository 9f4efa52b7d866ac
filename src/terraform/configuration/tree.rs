//! A Terraform file of either syntax as one kind of tree.

use std::path::Path;

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Body, Structure};
use serde_json::{Map, Value, json};

use crate::store::read_text;

/// Either syntax, in the shape of Terraform's JSON one.
pub fn parse(file: &Path) -> Option<Value> {
    let text = read_text(file).ok()?;
    if file.extension().is_some_and(|extension| extension == "json") {
        return serde_json::from_str::<Strict>(&text).ok().map(|it| it.0);
    }
    text.parse().ok().map(|body| from_body(&body))
}

pub fn from_body(body: &Body) -> Value {
    let member = |structure: &Structure| match structure {
        Structure::Attribute(it) => json!({ it.key.as_str(): from_expression(&it.value) }),
        Structure::Block(it) => {
            let labels = it.labels.iter().rev().map(|label| label.as_str());
            labels
                .chain([it.ident.as_str()])
                .fold(from_body(&it.body), |inner, key| json!({ key: inner }))
        }
    };
    body.iter().map(member).collect()
}

fn from_expression(expression: &Expression) -> Value {
    match expression {
        Expression::String(text) => text.as_str().into(),
        Expression::Object(fields) => {
            let name = |key: &ObjectKey| match key {
                ObjectKey::Ident(name) => name.as_str().to_owned(),
                ObjectKey::Expression(name) => name.as_str().unwrap_or("source").to_owned(),
            };
            fields.iter().map(|(key, value)| (name(key), from_expression(value.expr()))).collect()
        }
        other => other.to_string().trim().into(),
    }
}

/// Terraform's JSON lets any object be a list of objects, with repeated names.
pub fn members(value: &Value) -> Vec<(&str, &Value)> {
    match value {
        Value::Array(items) => items.iter().flat_map(members).collect(),
        Value::Object(fields) => fields.iter().map(|(name, it)| (name.as_str(), it)).collect(),
        _ => Vec::new(),
    }
}

/// A list of the members with this name.
pub fn under(value: &Value, name: &str) -> Value {
    members(value).into_iter().filter(|it| it.0 == name).map(|it| it.1.clone()).collect()
}

/// JSON with no repeated names: Terraform would use every one, and a [`Value`] keeps only the last.
struct Strict(Value);

impl<'de> serde::Deserialize<'de> for Strict {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::{Error, MapAccess, SeqAccess, Visitor};

        struct Any;
        impl<'de> Visitor<'de> for Any {
            type Value = Value;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("JSON")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
                let mut fields = Map::new();
                while let Some((name, Strict(value))) = map.next_entry::<String, _>()? {
                    if fields.insert(name.clone(), value).is_some() && name != "//" {
                        return Err(Error::custom("a name is repeated"));
                    }
                }
                Ok(fields.into())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
                let next = || items.next_element::<Strict>().transpose();
                std::iter::from_fn(next).map(|item| item.map(|it| it.0)).collect()
            }

            fn visit_str<E>(self, text: &str) -> Result<Value, E> {
                Ok(text.into())
            }

            fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
                Ok(value.into())
            }

            fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
                Ok(value.into())
            }

            fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
                Ok(value.into())
            }

            fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
                Ok(value.into())
            }

            fn visit_unit<E>(self) -> Result<Value, E> {
                Ok(Value::Null)
            }
        }
        deserializer.deserialize_any(Any).map(Self)
    }
}
