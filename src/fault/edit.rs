//! Changes to an answer. A `reply` is the same changes, made to an empty one.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_LENGTH, EXPIRES, PRAGMA, TRANSFER_ENCODING};
use http::{HeaderName, StatusCode};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::dice::Dice;
use super::json::{self, Path};
use super::reshape::{Order, Rewrite, Type};
use super::syntax::{Header, Many, Scalar};
use super::template::{Context, JsonTemplate, Needs, Template};
use crate::exchange::{Response, header_value};

/// Changes to an answer, made in the order of these fields.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Edit {
    status: Option<Status>,
    /// The body, as text. No `Content-Type` is implied.
    body: Option<Template>,
    /// The body, as bytes in base64.
    base64: Option<Base64>,
    /// The body, as JSON, with ARM's `Content-Type`.
    json: Option<JsonTemplate>,
    /// Add ARM's request IDs and cache headers, and let `--pace fast` add its own to a reply.
    pub usual_headers: bool,
    /// Headers to set. A list sends the header once for each value.
    #[schemars(with = "BTreeMap<String, Many<Template>>")]
    headers: IndexMap<Header, Many<Template>>,
    /// Headers to take out.
    remove_headers: Many<Header>,
    /// JSON paths to each of whose values `set`, `append`, `remove`, `retype` and `reorder` apply.
    within: Many<Path>,
    /// JSON paths and their new values. Missing keys are added.
    #[schemars(with = "BTreeMap<String, JsonTemplate>")]
    set: IndexMap<Path, JsonTemplate>,
    /// JSON paths of arrays, and an item to add to each.
    #[schemars(with = "BTreeMap<String, JsonTemplate>")]
    append: IndexMap<Path, JsonTemplate>,
    /// JSON paths to take out.
    remove: Many<Path>,
    /// Replacements by regular expression.
    rewrite: Many<Rewrite>,
    /// JSON paths and their new types.
    #[schemars(with = "BTreeMap<String, Type>")]
    retype: IndexMap<Path, Type>,
    /// JSON paths of arrays, and their new orders.
    #[schemars(with = "BTreeMap<String, Order>")]
    reorder: IndexMap<Path, Order>,
    /// Send the body chunked, with no `Content-Length`.
    pub chunked: bool,
}

impl Edit {
    pub fn apply(&self, response: &mut Response, context: Context<'_>) {
        if let Some(Status(status)) = self.status {
            response.status = status;
        }
        if let Some(text) = &self.body {
            response.body = text.text(context).into();
        }
        if let Some(Base64(bytes)) = &self.base64 {
            response.body = bytes.clone().into();
        }
        if let Some(json) = &self.json {
            let made = Response::json(response.status, &json.value(context));
            response.headers.extend(made.headers);
            response.body = made.body;
        }
        if self.usual_headers {
            add_usual_headers(response, context.dice);
        }
        for (Header(name), values) in &self.headers {
            response.headers.remove(name);
            for value in values.iter() {
                response.headers.append(name, header_value(&value.text(context)));
            }
        }
        for Header(name) in self.remove_headers.iter() {
            response.headers.remove(name);
        }
        if !(self.set.is_empty() && self.append.is_empty() && self.remove.is_empty()) {
            self.change_json(response, |json| self.change_values(json, context));
        }
        for rewrite in self.rewrite.iter() {
            rewrite.apply(response, context);
        }
        if !(self.retype.is_empty() && self.reorder.is_empty()) {
            self.change_json(response, |json| self.change_shapes(json, context));
        }
    }

    fn change_json(&self, response: &mut Response, change: impl Fn(&mut Value)) {
        response.body = json::edited(&response.body, |json| match &self.within[..] {
            [] => change(json),
            paths => paths.iter().for_each(|path| path.change(json, &change)),
        });
    }

    fn change_values(&self, json: &mut Value, context: Context<'_>) {
        for (path, value) in &self.set {
            path.set(json, &value.value(context));
        }
        for (path, item) in &self.append {
            path.create(json);
            path.change(json, |array| match array {
                Value::Array(items) => items.push(item.value(context)),
                Value::Null => *array = vec![item.value(context)].into(),
                _ => {}
            });
        }
        for path in self.remove.iter() {
            path.remove(json);
        }
    }

    fn change_shapes(&self, json: &mut Value, context: Context<'_>) {
        for (path, kind) in &self.retype {
            path.change(json, |value| kind.convert(value));
        }
        for (path, order) in &self.reorder {
            path.change(json, |value| order.arrange(value, context.dice));
        }
    }

    /// The headers that it sets, removes or rewrites.
    pub fn header_names(&self) -> impl Iterator<Item = HeaderName> {
        let rewritten = self.rewrite.iter().flat_map(Rewrite::headers);
        (self.headers.keys().chain(self.remove_headers.iter()).chain(rewritten))
            .map(|header| header.0.clone())
    }

    pub fn needs(&self) -> Needs {
        let mut needs = Needs::default();
        let replacements = self.rewrite.iter().filter_map(Rewrite::replacement);
        let headers = self.headers.values().flat_map(|values| values.iter());
        for text in self.body.iter().chain(headers).chain(replacements) {
            text.note_needs(&mut needs);
        }
        for json in self.json.iter().chain(self.set.values()).chain(self.append.values()) {
            json.note_needs(&mut needs);
        }
        needs
    }

    /// What is wrong with it, and the remedy.
    pub fn mistake(&self) -> Option<(&'static str, &'static str)> {
        let bodies = [self.body.is_some(), self.base64.is_some(), self.json.is_some()];
        if bodies.into_iter().filter(|&given| given).count() > 1 {
            return Some(("this answer has two bodies", "keep one of `body`, `base64` and `json`"));
        }
        self.header_names().any(|name| name == CONTENT_LENGTH || name == TRANSFER_ENCODING).then_some((
            "`Content-Length` and `Transfer-Encoding` follow from the body",
            "use `chunked = true` for no length, or `cut.at = \"body\"` for a body that is too short",
        ))
    }
}

/// What ARM puts on nearly every answer.
pub fn add_usual_headers(response: &mut Response, dice: Dice) {
    let id = dice.about("request").guid();
    for (name, value) in [
        (CACHE_CONTROL, "no-cache"),
        (PRAGMA, "no-cache"),
        (EXPIRES, "-1"),
        (HeaderName::from_static("x-ms-request-id"), &id),
        (HeaderName::from_static("x-ms-correlation-request-id"), &id),
        (HeaderName::from_static("x-ms-routing-request-id"), &format!("ARMTAPE:{id}")),
    ] {
        response.headers.entry(name).or_insert_with(|| header_value(value));
    }
}

/// An HTTP status from 200 to 999.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
#[schemars(with = "Scalar")]
struct Status(StatusCode);

impl TryFrom<Scalar> for Status {
    type Error = String;

    fn try_from(written: Scalar) -> Result<Self, String> {
        let number = String::from(written);
        let status = number.parse::<StatusCode>().ok();
        (status.filter(|status| !status.is_informational()).map(Self))
            .ok_or_else(|| format!("`{number}` is not a status from 200 to 999"))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
struct Base64(Bytes);

impl TryFrom<String> for Base64 {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
        bytes.map(|bytes| Self(bytes.into())).map_err(|cause| format!("not base64: {cause}"))
    }
}
