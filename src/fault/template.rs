//! Texts and JSON with `{{placeholders}}`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::dice::Dice;
use super::json::Path;
use super::page;
use super::scene::Scene;
use super::syntax::{Scalar, plain, suggestion};
use crate::arm::Claims;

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

#[derive(Debug)]
struct Variable {
    name: &'static str,
    source: Source,
    /// The header's or parameter's name.
    field: String,
    path: Option<Path>,
}

#[derive(Debug, Clone, Copy)]
enum Source {
    Scene(fn(&Scene<'_>) -> Value),
    /// Followed by a name.
    Field(fn(&Scene<'_>, &str) -> Value),
    /// Followed by a JSON path, or by nothing for the whole.
    Json(fn(&Scene<'_>) -> Value),
    Guid,
}

impl Variable {
    fn parse(written: &str) -> Result<Self, String> {
        for &(name, source) in VARIABLES {
            let (field, path) = match (source, written.strip_prefix(name)) {
                (Source::Field(_), Some(rest)) if rest.starts_with('.') => (&rest[1..], None),
                (Source::Field(_), Some("")) => {
                    return Err(format!("`{name}` needs a name after it: {{{{{name}.NAME}}}}"));
                }
                (Source::Json(_), Some(rest)) if rest.starts_with(['.', '[']) => {
                    ("", Some(Path::try_from(rest.to_owned())?))
                }
                (_, Some("")) => ("", None),
                _ => continue,
            };
            return Ok(Self { name, source, field: field.to_owned(), path });
        }
        let known: Vec<&str> = VARIABLES.iter().map(|(name, _)| *name).collect();
        Err(format!("unknown placeholder `{written}`: {}", suggestion(written, &known)))
    }

    fn value(&self, scene: &Scene<'_>, dice: Dice) -> Value {
        let value = match self.source {
            Source::Scene(read) | Source::Json(read) => read(scene),
            Source::Field(read) => read(scene, &self.field),
            Source::Guid => dice.about("guid").guid().into(),
        };
        match &self.path {
            Some(path) => path.select(&value).first().copied().cloned().unwrap_or_default(),
            None => value,
        }
    }
}

/// The resource as the backend last showed it, or else what can be told from the write.
fn last_body(scene: &Scene<'_>) -> Value {
    scene.last.and_then(|body| body.json()).unwrap_or_else(|| {
        let resource = &scene.call.resource;
        let mut body = json!({ "id": resource, "name": resource.name(), "type": resource.kind() });
        if let (Some(body), Some(Value::Object(sent))) =
            (body.as_object_mut(), scene.write.map(|write| write.json()))
        {
            body.extend(sent.clone());
        }
        body
    })
}

fn operation_id(scene: &Scene<'_>) -> Value {
    let url = scene.write.and_then(|write| write.url.get()?.parse::<http::Uri>().ok());
    let url = url.as_ref().or(scene.call.poll.map(|_| &scene.request.url));
    url.and_then(|url| url.path().rsplit('/').next()).into()
}

fn claim(scene: &Scene<'_>, pick: fn(Claims) -> Option<String>) -> Value {
    Claims::of(scene.request).and_then(pick).into()
}

const VARIABLES: &[(&str, Source)] = &[
    ("resource.id", Source::Scene(|it| it.call.resource.as_str().into())),
    ("resource.name", Source::Scene(|it| it.call.resource.name().into())),
    ("resource.type", Source::Scene(|it| it.call.resource.kind().into())),
    ("resource.namespace", Source::Scene(|it| it.call.resource.kind().split('/').next().into())),
    ("resource.group", Source::Scene(|it| it.call.resource.group().into())),
    ("resource.subscription", Source::Scene(|it| it.call.resource.subscription().into())),
    ("resource.parent", Source::Scene(|it| it.call.resource.parent().map(String::from).into())),
    ("request.method", Source::Scene(|it| it.request.method.as_str().into())),
    ("request.url", Source::Scene(|it| it.request.url.to_string().into())),
    ("request.host", Source::Scene(|it| it.request.host().into())),
    ("request.path", Source::Scene(|it| it.request.url.path().into())),
    ("request.query", Source::Field(|it, name| it.request.query(name).into())),
    ("request.headers", Source::Field(|it, name| it.request.header(name).into())),
    ("request.body", Source::Json(|it| it.request_json().clone())),
    ("answer.status", Source::Scene(|it| it.answer.map(|answer| answer.status.as_u16()).into())),
    ("answer.headers", Source::Field(|it, name| it.answer.and_then(|a| a.header(name)).into())),
    ("answer.body", Source::Json(|it| it.answer_json().clone())),
    ("write.body", Source::Json(|it| it.write.map(|write| write.json().clone()).into())),
    ("last.body", Source::Json(last_body)),
    ("operation.id", Source::Scene(operation_id)),
    ("operation.url", Source::Scene(|it| it.write.and_then(|w| w.url.get().cloned()).into())),
    ("operation.started", Source::Scene(|it| json!(it.write.map_or(it.now, |w| w.at).wall))),
    ("caller.tenant", Source::Scene(|it| claim(it, |claims| claims.tenant))),
    ("caller.client", Source::Scene(|it| claim(it, |claims| claims.client))),
    ("caller.principal", Source::Scene(|it| claim(it, |claims| claims.principal))),
    ("next_page", Source::Scene(|it| page::invented_link(it.request, it.page).into())),
    ("now", Source::Scene(|it| json!(it.now.wall))),
    ("guid", Source::Guid),
    ("null", Source::Scene(|_| Value::Null)),
    ("braces", Source::Scene(|_| "{{".into())),
];
