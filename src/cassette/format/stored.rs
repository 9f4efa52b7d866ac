//! One exchange in its stored form, and the conversions to and from it.

use std::borrow::Cow;
use std::time::Duration;

use aws_lc_rs::digest;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use foldhash::HashMap;
use http::{StatusCode, Uri};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::headers::Headers;
use crate::cassette::layout;
use crate::exchange::{Body, Exchange, Failure, Omitted, Origin, Outcome, Request, Response};

type Damage = Box<dyn std::error::Error>;

/// A request and what came of it: a `response`, a `failure`, or neither if it was never answered.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Exchange")]
pub struct StoredExchange<'a> {
    /// When the request arrived, in milliseconds from the start of the cassette.
    #[serde(default)]
    at_ms: u64,
    #[serde(default)]
    took_ms: u64,
    origin: Origin,
    /// The rules that made or changed the outcome.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    faults: Cow<'a, [String]>,
    #[serde(borrow)]
    request: StoredRequest<'a>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    response: Option<StoredResponse<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Request")]
struct StoredRequest<'a> {
    #[serde(borrow)]
    method: Cow<'a, str>,
    #[serde(borrow)]
    url: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    headers: Headers<'a>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    body: Option<StoredBody<'a>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Response")]
struct StoredResponse<'a> {
    status: u16,
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    headers: Headers<'a>,
    /// A name for this body, by which later responses repeat it.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    body: Option<StoredBody<'a>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Body")]
enum StoredBody<'a> {
    /// A JSON body, in place. Only its white space is not kept.
    Json(
        #[serde(borrow, deserialize_with = "borrowed")]
        #[schemars(with = "serde_json::Value")]
        Cow<'a, RawValue>,
    ),
    Text(#[serde(borrow)] Cow<'a, str>),
    Base64(String),
    Omitted(Omitted),
    /// The body of the earlier response with this label.
    SameAs(String),
}

fn borrowed<'de: 'a, 'a, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Cow<'a, RawValue>, D::Error> {
    <&RawValue>::deserialize(deserializer).map(Cow::Borrowed)
}

impl<'a> StoredExchange<'a> {
    /// For use outside a cassette file: bodies as they are, and no reference to other exchanges.
    pub fn alone(exchange: &'a Exchange) -> Self {
        Self::with_bodies(exchange, StoredBody::of, |body| (None, StoredBody::of(body)))
    }

    /// For its place in a cassette file.
    pub fn laid_out(exchange: &'a Exchange, repeats: &mut Repeats<'a>) -> Self {
        let indented = |body| StoredBody::of(body).map(StoredBody::indented);
        Self::with_bodies(exchange, indented, |body| match repeats.label(body) {
            Some(Label::Used(label)) => (None, Some(StoredBody::SameAs(label))),
            Some(Label::New(label)) => (Some(label), indented(body)),
            None => (None, indented(body)),
        })
    }

    fn with_bodies(
        exchange: &'a Exchange,
        sent: impl FnOnce(&'a Body) -> Option<StoredBody<'a>>,
        answered: impl FnOnce(&'a Body) -> (Option<String>, Option<StoredBody<'a>>),
    ) -> Self {
        let Exchange { request, outcome, .. } = exchange;
        let milliseconds = |time: Duration| u64::try_from(time.as_millis()).unwrap_or(u64::MAX);
        Self {
            at_ms: milliseconds(exchange.at),
            took_ms: milliseconds(exchange.took),
            origin: exchange.origin,
            faults: Cow::Borrowed(&exchange.faults),
            request: StoredRequest {
                method: request.method.as_str().into(),
                url: request.url.to_string().into(),
                headers: Headers(Cow::Borrowed(&request.headers)),
                body: sent(&request.body),
            },
            response: outcome.response().map(|response| {
                let (label, body) = answered(&response.body);
                StoredResponse {
                    status: response.status.as_u16(),
                    headers: Headers(Cow::Borrowed(&response.headers)),
                    label,
                    body,
                }
            }),
            failure: match outcome {
                Outcome::Failure(failure) => Some(failure.clone()),
                Outcome::Response(_) | Outcome::Unanswered => None,
            },
        }
    }

    /// `source` is what it was parsed from.
    pub fn load(self, source: &Bytes, repeats: &mut Repeats) -> Result<Exchange, Damage> {
        let request = Request {
            method: self.request.method.parse()?,
            url: match self.request.url {
                Cow::Borrowed(url) => Uri::from_maybe_shared(source.slice_ref(url.as_bytes()))?,
                Cow::Owned(url) => url.try_into()?,
            },
            headers: self.request.headers.0.into_owned(),
            body: StoredBody::load(self.request.body, source, repeats)?,
        };
        let outcome = match (self.response, self.failure) {
            (Some(stored), _) => {
                let body = StoredBody::load(stored.body, source, repeats)?;
                repeats.labelled.extend(stored.label.map(|label| (label, body.clone())));
                Response {
                    status: StatusCode::from_u16(stored.status)?,
                    headers: stored.headers.0.into_owned(),
                    body,
                }
                .into()
            }
            (None, Some(failure)) => Outcome::Failure(failure),
            (None, None) => Outcome::Unanswered,
        };
        let (at, took) = (Duration::from_millis(self.at_ms), Duration::from_millis(self.took_ms));
        Ok(Exchange {
            request,
            outcome,
            at,
            took,
            origin: self.origin,
            faults: self.faults.into_owned(),
        })
    }
}

impl<'a> StoredBody<'a> {
    fn of(body: &'a Body) -> Option<Self> {
        if body.is_empty() {
            return None;
        }
        Some(match (body.omitted(), body.text()) {
            (Some(omitted), _) => Self::Omitted(omitted.clone()),
            (None, None) => Self::Base64(BASE64_STANDARD.encode(body.bytes())),
            (None, Some(text)) => match serde_json::from_str(text) {
                // Where the text is a lone number or word, the space around it may matter.
                Ok(json) if text.trim_start().starts_with(['{', '[']) => {
                    Self::Json(Cow::Borrowed(json))
                }
                _ => Self::Text(text.into()),
            },
        })
    }

    fn indented(self) -> Self {
        let Self::Json(json) = &self else { return self };
        let indented = layout::indented(json.get(), BODY_DEPTH)
            .and_then(|text| RawValue::from_string(text).ok());
        indented.map_or(self, |json| Self::Json(Cow::Owned(json)))
    }

    fn load(stored: Option<Self>, source: &Bytes, repeats: &Repeats) -> Result<Body, Damage> {
        Ok(match stored {
            None => Body::default(),
            Some(Self::Json(json)) => source.slice_ref(json.get().as_bytes()).into(),
            Some(Self::Text(text)) => text.into_owned().into(),
            Some(Self::Base64(text)) => BASE64_STANDARD.decode(text)?.into(),
            Some(Self::Omitted(omitted)) => Body::omit(omitted.because),
            Some(Self::SameAs(label)) => repeats
                .labelled
                .get(&label)
                .cloned()
                .ok_or(format!("no earlier response has the label {label:?}"))?,
        })
    }
}

/// The large response bodies that occur more than once, and so are stored once.
#[derive(Default)]
pub struct Repeats<'a> {
    /// While writing: each one's label, once it has been written.
    repeated: HashMap<&'a [u8], Option<String>>,
    /// While reading: the body of each label so far.
    labelled: HashMap<String, Body>,
}

enum Label {
    New(String),
    Used(String),
}

impl<'a> Repeats<'a> {
    pub fn among(exchanges: &'a [Exchange]) -> Self {
        let mut counts = HashMap::<&[u8], usize>::default();
        let bodies = exchanges
            .iter()
            .filter_map(|exchange| exchange.outcome.response())
            .map(|response| response.body.bytes());
        bodies
            .filter(|body| body.len() >= WORTH_SHARING)
            .for_each(|body| *counts.entry(body).or_default() += 1);
        let repeated = counts
            .into_iter()
            .filter(|&(_, count)| count > 1)
            .map(|(body, _)| (body, None))
            .collect();
        Self { repeated, labelled: HashMap::default() }
    }

    fn label(&mut self, body: &Body) -> Option<Label> {
        Some(match self.repeated.get_mut(&body.bytes()[..])? {
            Some(label) => Label::Used(label.clone()),
            // From the content, so that a label does not change when exchanges are added.
            unwritten => Label::New(
                unwritten
                    .insert(hex::encode(
                        &digest::digest(&digest::SHA256, body.bytes()).as_ref()[..8],
                    ))
                    .clone(),
            ),
        })
    }
}

/// How deep a body lies in the file: exchanges, the exchange, the message, `body`, `json`.
const BODY_DEPTH: usize = 5;
const WORTH_SHARING: usize = 1024;
