//! A cassette as HAR 1.2, for browsers and mitmproxy.
//!
//! What HAR has no field for goes into fields that start with an underscore, as it allows.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use http::header::{CONTENT_TYPE, DATE, HeaderName, LOCATION};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::exchange::{Body, Exchange, Outcome, Request, Response, marks};

/// The HAR file. `comment` says where the traffic came from.
pub fn export(exchanges: &[Exchange], comment: &str) -> String {
    // A cassette's times count from its start, which only a Date header can place.
    let start = exchanges.iter().find_map(|exchange| {
        let date =
            DateTimeParser::new().parse_timestamp(exchange.outcome.response()?.header(DATE)?);
        date.ok()?.checked_sub(exchange.at).ok()
    });
    let start = start.unwrap_or(Timestamp::UNIX_EPOCH);
    let log = Log {
        version: "1.2",
        creator: json!({ "name": "armtape", "version": env!("CARGO_PKG_VERSION") }),
        comment,
        entries: Entries { exchanges, start },
    };
    serde_json::to_string_pretty(&BTreeMap::from([("log", log)])).expect("its keys are strings")
}

#[derive(Serialize)]
struct Log<'a> {
    version: &'a str,
    creator: Value,
    comment: &'a str,
    entries: Entries<'a>,
}

/// Made one at a time, since as values they take many times the cassette's memory.
struct Entries<'a> {
    exchanges: &'a [Exchange],
    start: Timestamp,
}

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.exchanges.iter().map(|exchange| entry(exchange, self.start)))
    }
}

fn entry(exchange: &Exchange, start: Timestamp) -> Value {
    let (took, mut outcome) = (milliseconds(exchange.took), exchange.outcome.clone());
    // Viewers show headers, and no fields of ours.
    marks::put(&mut outcome, exchange.origin, &exchange.faults);
    json!({
        "startedDateTime": format!("{:.3}", start.checked_add(exchange.at).unwrap_or(start)),
        "time": took,
        "request": request(&exchange.request),
        "response": response(&outcome),
        "cache": {},
        "timings": { "send": 0, "wait": took, "receive": 0 },
        "_origin": exchange.origin,
        "_faults": exchange.faults,
    })
}

fn request(request: &Request) -> Value {
    let query = request.query_pairs().map(|(name, value)| json!({ "name": name, "value": value }));
    let mut entry = message(&request.headers, &request.body);
    entry["method"] = request.method.as_str().into();
    entry["url"] = request.url.to_string().into();
    entry["queryString"] = query.collect();
    if !request.body.is_empty() {
        entry["postData"] = content(&request.headers, &request.body, "_encoding");
    }
    entry
}

fn response(outcome: &Outcome) -> Value {
    let nothing = Response::new(http::StatusCode::OK);
    let Response { headers, body, .. } = outcome.response().unwrap_or(&nothing);
    let status = outcome.status();
    let mut entry = message(headers, body);
    entry["status"] = status.map_or(0, |status| status.as_u16()).into();
    entry["statusText"] = status.and_then(|status| status.canonical_reason()).unwrap_or("").into();
    entry["content"] = content(headers, body, "encoding");
    entry["content"]["size"] = body.bytes().len().into();
    let redirects = status.is_some_and(|status| status.is_redirection());
    entry["redirectURL"] = if redirects { header(headers, LOCATION) } else { "" }.into();
    if let Outcome::Failure(failure) = outcome {
        entry["_error"] = failure.cause.as_str().into();
        entry["_failure"] = json!(failure);
    }
    entry
}

fn message(headers: &HeaderMap, body: &Body) -> Value {
    let headers = headers.iter().map(|(name, value)| {
        json!({ "name": name.as_str(), "value": String::from_utf8_lossy(value.as_bytes()) })
    });
    json!({
        "httpVersion": "HTTP/1.1",
        "headers": headers.collect::<Value>(),
        "cookies": [],
        "headersSize": -1,
        "bodySize": body.bytes().len(),
    })
}

fn content(headers: &HeaderMap, body: &Body, encoding_field: &str) -> Value {
    let mut content = json!({ "mimeType": header(headers, CONTENT_TYPE), "text": body.text() });
    if body.text().is_none() {
        content["text"] = BASE64_STANDARD.encode(body.bytes()).into();
        content[encoding_field] = "base64".into();
    }
    if let Some(omitted) = body.omitted() {
        content["_omitted"] = omitted.because.as_str().into();
    }
    content
}

fn header(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// As files give times.
pub fn milliseconds(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}
