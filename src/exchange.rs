//! One request and what came of it. Live, imported and emulated traffic all take this form.

mod body;
mod delivery;
pub mod marks;

use std::borrow::Cow;
use std::time::Duration;

use http::header::{AsHeaderName, CONTENT_TYPE, IntoHeaderName};
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use body::{Body, Omitted};
pub use delivery::{Delivery, Framing};

/// One request and what came of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Exchange {
    pub request: Request,
    pub outcome: Outcome,
    /// When the request arrived, counted from the start of the cassette.
    pub at: Duration,
    /// How long the outcome took.
    pub took: Duration,
    pub origin: Origin,
    /// The rules that made or changed the outcome.
    pub faults: Vec<String>,
}

impl Exchange {
    /// An exchange with no timing and no faults.
    pub fn new(request: Request, outcome: impl Into<Outcome>, origin: Origin) -> Self {
        let (at, took) = (Duration::ZERO, Duration::ZERO);
        Self { request, outcome: outcome.into(), at, took, origin, faults: Vec::new() }
    }
}

/// Who answered.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// Azure itself, recorded as it answered.
    Azure,
    /// armtape's model of ARM.
    Emulator,
    /// A log or another recorder's file.
    Import,
    /// A replay of what Azure once answered.
    Replay,
    /// Nobody: the request was a miss, and the response is armtape's explanation.
    Miss,
}

impl Origin {
    pub const ALL: [Self; 5] =
        [Self::Azure, Self::Emulator, Self::Import, Self::Replay, Self::Miss];

    pub fn name(self) -> &'static str {
        match self {
            Self::Azure => "azure",
            Self::Emulator => "emulator",
            Self::Import => "import",
            Self::Replay => "replay",
            Self::Miss => "miss",
        }
    }
}

/// A request, with an absolute URL and a decoded body.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub method: Method,
    pub url: Uri,
    pub headers: HeaderMap,
    pub body: Body,
}

impl Request {
    pub fn new(method: Method, url: Uri) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: Body::default() }
    }

    #[must_use]
    pub fn with_json(mut self, body: &Value) -> Self {
        self.headers.insert(CONTENT_TYPE, JSON);
        self.body = Body::from(body);
        self
    }

    pub fn host(&self) -> &str {
        self.url.host().unwrap_or_default()
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The query's names and values, decoded.
    pub fn query_pairs(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.url.query().unwrap_or_default().as_bytes())
    }

    /// One query value. ARM ignores the letter case of the name.
    pub fn query(&self, name: &str) -> Option<Cow<'_, str>> {
        self.query_pairs().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// A response with a decoded body. The proxy supplies the length and the framing.
#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Body,
}

impl Response {
    /// No headers and no body.
    pub fn new(status: StatusCode) -> Self {
        Self { status, headers: HeaderMap::new(), body: Body::default() }
    }

    pub fn json(status: StatusCode, body: &Value) -> Self {
        let mut response = Self::new(status);
        response.headers.insert(CONTENT_TYPE, JSON);
        response.body = Body::from(body);
        response
    }

    #[must_use]
    pub fn with_header(mut self, name: impl IntoHeaderName, value: &str) -> Self {
        self.headers.insert(name, header_value(value));
        self
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// Any text as a header value: what could end the header is percent-encoded.
pub fn header_value(text: &str) -> HeaderValue {
    HeaderValue::from_str(text).unwrap_or_else(|_| {
        let encoded = utf8_percent_encode(text, CONTROLS);
        HeaderValue::try_from(encoded.to_string()).expect("only visible ASCII is left")
    })
}

/// A URL as a client would send it. Azure hands out some with spaces in them.
pub fn url(text: &str) -> Option<Uri> {
    const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
    utf8_percent_encode(text, UNSAFE).to_string().parse().ok()
}

/// What came of a request.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Response(Response),
    Failure(Failure),
    /// Nothing yet: the client was still waiting when it gave up or the run ended.
    Unanswered,
}

impl Outcome {
    pub fn response(&self) -> Option<&Response> {
        match self {
            Self::Response(response) => Some(response),
            Self::Failure(_) | Self::Unanswered => None,
        }
    }

    pub fn response_mut(&mut self) -> Option<&mut Response> {
        match self {
            Self::Response(response) => Some(response),
            Self::Failure(_) | Self::Unanswered => None,
        }
    }

    pub fn status(&self) -> Option<StatusCode> {
        self.response().map(|response| response.status)
    }

    /// Whether there is a response with a 2xx status.
    pub fn is_success(&self) -> bool {
        self.status().is_some_and(|status| status.is_success())
    }
}

impl From<Response> for Outcome {
    fn from(response: Response) -> Self {
        Self::Response(response)
    }
}

/// A connection that ended before the answer did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub cut: Cut,
    /// The status, if it had arrived and the body broke off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after_status: Option<u16>,
    /// What was seen of the reason.
    #[serde(default)]
    pub cause: String,
}

impl Failure {
    pub fn new(cut: Cut, cause: impl Into<String>) -> Self {
        Self { cut, after_status: None, cause: cause.into() }
    }
}

/// How a connection ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cut {
    /// A TCP reset.
    Reset,
    /// An orderly close.
    Close,
}

const JSON: HeaderValue = HeaderValue::from_static("application/json; charset=utf-8");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_in_a_header_cannot_start_another() {
        assert_eq!(header_value("a\r\nSet-Cookie: b"), "a%0D%0ASet-Cookie: b");
    }
}
