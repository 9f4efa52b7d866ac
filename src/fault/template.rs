//! Texts and JSON with `{{placeholders}}`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::dice::Dice;
use super::scene::Scene;
use super::syntax::{Scalar, plain};
use super::variable::Variable;

/// What placeholders are filled from.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub scene: &'a Scene<'a>,
    /// The exchange that opened the rule's window.
    pub event: Option<&'a Scene<'a>>,
    pub dice: Dice,
}

/// A text in which placeholders such as `{{resource.name}}` are filled in.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
#[schemars(with = "Scalar")]
pub struct Template(Vec<Piece>);

#[derive(Debug)]
enum Piece {
    Text(String),
    Own(Variable),
    OfEvent(Variable),
}

impl Template {
    pub fn text(&self, context: Context<'_>) -> String {
        self.0.iter().map(|piece| plain(&piece.value(context)).into_owned()).collect()
    }

    /// As a regular expression's replacement, in which a placeholder's `$` must not name a group.
    pub fn replacement(&self, context: Context<'_>) -> String {
        let part = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            _ => plain(&piece.value(context)).replace('$', "$$"),
        };
        self.0.iter().map(part).collect()
    }

    /// A placeholder with nothing round it keeps its JSON type.
    fn value(&self, context: Context<'_>) -> Value {
        match &self.0[..] {
            [only] => only.value(context),
            _ => self.text(context).into(),
        }
    }

    fn parse(mut text: &str) -> Result<Self, String> {
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once("{{") {
            let (name, rest) = (rest.split_once("}}"))
                .ok_or("a `{{` has no `}}`; to send two braces, write {{braces}}")?;
            if !before.is_empty() {
                pieces.push(Piece::Text(before.to_owned()));
            }
            pieces.push(match name.trim().strip_prefix("event.") {
                Some(name) => Piece::OfEvent(Variable::parse(name)?),
                None => Piece::Own(Variable::parse(name.trim())?),
            });
            text = rest;
        }
        if !text.is_empty() {
            pieces.push(Piece::Text(text.to_owned()));
        }
        Ok(Self(pieces))
    }

    pub fn note_needs(&self, needs: &mut Needs) {
        for piece in &self.0 {
            needs.event |= matches!(piece, Piece::OfEvent(_));
            needs.answer |= matches!(piece, Piece::Own(it) if it.name.starts_with("answer."));
            needs.bodies |= matches!(piece, Piece::Own(it) if it.name == "last.body");
            needs.pages |= matches!(piece, Piece::Own(it) if it.name == "next_page");
        }
    }
}

/// What a rule depends on, beyond the request.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    pub event: bool,
    pub answer: bool,
    pub bodies: bool,
    pub pages: bool,
}

impl TryFrom<Scalar> for Template {
    type Error = String;

    fn try_from(text: Scalar) -> Result<Self, String> {
        Self::parse(&String::from(text))
    }
}

impl Piece {
    fn value(&self, context: Context<'_>) -> Value {
        match self {
            Self::Text(text) => text.as_str().into(),
            Self::Own(variable) => variable.value(context.scene, context.dice),
            Self::OfEvent(variable) => {
                context.event.map_or(Value::Null, |event| variable.value(event, context.dice))
            }
        }
    }
}

/// Any value. Its texts may have placeholders, and "{{null}}" is JSON's null.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "Value")]
pub enum JsonTemplate {
    Fixed(Value),
    Text(Template),
    List(Vec<Self>),
    Object(Vec<(String, Self)>),
}

impl JsonTemplate {
    pub fn value(&self, context: Context<'_>) -> Value {
        match self {
            Self::Fixed(value) => value.clone(),
            Self::Text(template) => template.value(context),
            Self::List(items) => items.iter().map(|item| item.value(context)).collect(),
            Self::Object(fields) => {
                fields.iter().map(|(key, value)| (key.clone(), value.value(context))).collect()
            }
        }
    }

    pub fn note_needs(&self, needs: &mut Needs) {
        match self {
            Self::Fixed(_) => {}
            Self::Text(template) => template.note_needs(needs),
            Self::List(items) => items.iter().for_each(|item| item.note_needs(needs)),
            Self::Object(fields) => fields.iter().for_each(|(_, value)| value.note_needs(needs)),
        }
    }
}

impl TryFrom<Value> for JsonTemplate {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) => Self::Text(Template::parse(&text)?),
            Value::Array(items) => {
                Self::List(items.into_iter().map(Self::try_from).collect::<Result<_, _>>()?)
            }
            // This is how the TOML reader hands over a date.
            Value::Object(fields) if fields.contains_key("$__toml_private_datetime") => {
                return Err("JSON has no dates; put this one in quotes".to_owned());
            }
            Value::Object(fields) => Self::Object(
                (fields.into_iter().map(|(key, value)| Ok((key, value.try_into()?))))
                    .collect::<Result<_, String>>()?,
            ),
            fixed => Self::Fixed(fixed),
        })
    }
}
