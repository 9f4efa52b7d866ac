//! What a placeholder can name.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::dice::Dice;
use super::json::Path;
use super::page;
use super::scene::Scene;
use super::syntax::{Span, suggestion};
use crate::arm::Claims;

#[derive(Debug)]
pub struct Variable {
    pub name: &'static str,
    source: Source,
    detail: Detail,
}

#[derive(Debug, Clone, Copy)]
enum Source {
    Scene(fn(&Scene<'_>) -> Value),
    Field(fn(&Scene<'_>, &str) -> Value),
    Json(fn(&Scene<'_>) -> Value),
    Time(fn(&Scene<'_>) -> Timestamp),
    Guid,
}

/// What follows a variable's name.
#[derive(Debug)]
enum Detail {
    None,
    Field(String),
    Path(Path),
    Offset(SignedDuration),
}

impl Variable {
    pub fn parse(written: &str) -> Result<Self, String> {
        for &(name, source) in VARIABLES {
            let Some(rest) = written.strip_prefix(name).map(str::trim_start) else { continue };
            let detail = match (source, rest.chars().next()) {
                (Source::Field(_), Some('.')) => Detail::Field(rest[1..].to_owned()),
                (Source::Field(_), None) => {
                    return Err(format!("`{name}` needs a name after it: {{{{{name}.NAME}}}}"));
                }
                (Source::Json(_), Some('.' | '[')) => Detail::Path(rest.to_owned().try_into()?),
                (Source::Time(_), Some(sign @ ('+' | '-'))) => {
                    let span = Span::try_from(rest[1..].trim().to_owned())?.0;
                    let span = SignedDuration::try_from(span).unwrap_or_default();
                    Detail::Offset(if sign == '-' { -span } else { span })
                }
                (_, None) => Detail::None,
                _ => continue,
            };
            return Ok(Self { name, source, detail });
        }
        let known: Vec<&str> = VARIABLES.iter().map(|(name, _)| *name).collect();
        Err(format!("no placeholder is called `{written}`; {}", suggestion(written, &known)))
    }

    pub fn value(&self, scene: &Scene<'_>, dice: Dice) -> Value {
        match (self.source, &self.detail) {
            (Source::Json(read), Detail::Path(path)) => {
                path.select(&read(scene)).first().copied().cloned().unwrap_or_default()
            }
            (Source::Scene(read) | Source::Json(read), _) => read(scene),
            (Source::Field(read), Detail::Field(name)) => read(scene, name),
            (Source::Field(_), _) => Value::Null,
            (Source::Time(read), &Detail::Offset(by)) => json!(read(scene).checked_add(by).ok()),
            (Source::Time(read), _) => json!(read(scene)),
            (Source::Guid, _) => dice.about("guid").guid().into(),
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
    ("operation.started", Source::Time(|it| it.write.map_or(it.now, |write| write.at).wall)),
    ("caller.tenant", Source::Scene(|it| claim(it, |claims| claims.tenant))),
    ("caller.client", Source::Scene(|it| claim(it, |claims| claims.client))),
    ("caller.principal", Source::Scene(|it| claim(it, |claims| claims.principal))),
    ("next_page", Source::Scene(|it| page::invented_link(it.request, it.page).into())),
    ("now", Source::Time(|it| it.now.wall)),
    ("guid", Source::Guid),
    ("null", Source::Scene(|_| Value::Null)),
    ("braces", Source::Scene(|_| "{{".into())),
];
