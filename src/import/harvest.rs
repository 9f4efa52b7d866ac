//! Where every format's findings become exchanges of one kind.

use std::fmt::{self, Display};
use std::time::Duration;

use bytes::Bytes;
use foldhash::HashSet;
use http::header::{CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, DATE, HOST, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, Method, StatusCode, Uri};
use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;

use super::{Format, Imported, LARGEST};
use crate::exchange::{Body, Exchange, Origin, Outcome, Request, Response, header_value, marks};
use crate::text::count;

/// The exchanges found so far, and what was wrong with the rest.
#[derive(Default)]
pub struct Harvest {
    /// Each with the moment of its request, if that is known.
    found: Vec<(Option<Timestamp>, Exchange)>,
    bodies: Bodies,
    /// The bytes that compressed bodies have come to.
    unpacked: usize,
    /// For each remark, how often it applied and where first.
    remarks: IndexMap<&'static str, (usize, Place)>,
}

/// An exchange as a format gives it.
pub struct Found {
    pub request: Request,
    pub outcome: Outcome,
    /// When the request was sent. Without it, the response's `Date` stands in.
    pub sent: Option<Timestamp>,
    pub took: Duration,
}

impl Found {
    pub fn untimed(request: Request, outcome: impl Into<Outcome>) -> Self {
        Self { request, outcome: outcome.into(), sent: None, took: Duration::ZERO }
    }
}

/// Why something is not an exchange; completes "1 exchange ...".
pub type Unusable = &'static str;

/// A place in the imported file, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Entry(usize),
    Line(usize),
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Entry(number) => write!(f, "entry {number}"),
            Self::Line(number) => write!(f, "line {number}"),
        }
    }
}

impl Harvest {
    /// Adds the entries of a recorder's file.
    pub fn add_entries(&mut self, entries: impl Iterator<Item = Result<Found, Unusable>>) {
        for (position, entry) in entries.enumerate() {
            let place = Place::Entry(position + 1);
            let answer = entry.as_ref().ok().and_then(|found| found.outcome.response());
            if answer.is_some_and(|answer| answer.body.omitted().is_some()) {
                self.remark(place, "had an answer whose body the file does not hold");
            }
            self.add(place, entry);
        }
    }

    pub fn add(&mut self, place: Place, found: Result<Found, Unusable>) {
        let Found { mut request, mut outcome, mut sent, took } = match found {
            Ok(found) => found,
            Err(why) => return self.remark(place, why),
        };
        request.headers.remove(HOST);
        request.headers.remove(CONTENT_LENGTH);
        self.settle(place, &mut request.headers, &mut request.body);
        if let Some(response) = outcome.response_mut() {
            // Only in the answer to a HEAD does the length say something that the body does not.
            if request.method != Method::HEAD {
                response.headers.remove(CONTENT_LENGTH);
            }
            self.settle(place, &mut response.headers, &mut response.body);
            sent = sent.or_else(|| {
                let answered = DateTimeParser::new().parse_timestamp(response.header(DATE)?);
                answered.ok()?.checked_sub(took).ok()
            });
        }
        // The log of a run on the emulator must not pass for Azure's. With no answer there is no mark.
        let latest = self.found.last().map(|(_, exchange)| exchange.origin);
        let (origin, faults) = match marks::take(&mut outcome) {
            Some((Origin::Azure, faults)) => (Origin::Import, faults),
            Some(marks) => marks,
            None => (
                latest.filter(|origin| *origin != Origin::Miss).unwrap_or(Origin::Import),
                Vec::new(),
            ),
        };
        self.found
            .push((sent, Exchange { took, faults, ..Exchange::new(request, outcome, origin) }));
    }

    /// Notes something about an exchange; `remark` completes "1 exchange ...".
    pub fn remark(&mut self, place: Place, remark: &'static str) {
        self.remarks.entry(remark).or_insert((0, place)).0 += 1;
    }

    /// Whether the bodies unpack to more than an import may hold.
    pub fn is_overfull(&self) -> bool {
        self.unpacked as u64 > LARGEST
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty() && self.remarks.is_empty()
    }

    /// For formats that do not list exchanges in the order of their answers.
    pub fn sort_by_answer(&mut self) {
        let mut latest = None;
        let mut keyed: Vec<_> = (self.found.drain(..))
            .map(|(sent, exchange)| {
                latest = sent.and_then(|sent| sent.checked_add(exchange.took).ok()).or(latest);
                (latest, (sent, exchange))
            })
            .collect();
        keyed.sort_by_key(|(answered, _)| *answered);
        self.found.extend(keyed.into_iter().map(|(_, found)| found));
    }

    pub fn finish(self, format: Format) -> Imported {
        let start = self.found.iter().filter_map(|(sent, _)| *sent).min();
        let mut next = Duration::ZERO;
        let exchanges = self.found.into_iter().map(|(sent, exchange)| {
            // One with no time of its own follows the one before it.
            let at = sent
                .zip(start)
                .map_or(next, |(sent, start)| sent.duration_since(start).unsigned_abs());
            next = at.saturating_add(exchange.took);
            Exchange { at, ..exchange }
        });
        let notes = self.remarks.into_iter().map(|(remark, (times, place))| {
            let first = if times > 1 { "first at " } else { "" };
            format!("{} {remark} ({first}{place})", count(times, "exchange"))
        });
        Imported { format, exchanges: exchanges.collect(), notes: notes.collect() }
    }

    /// Decodes a body and drops the headers that describe how it travelled, which recorders leave
    /// beside bodies that they have decoded or rewritten.
    fn settle(&mut self, place: Place, headers: &mut HeaderMap, body: &mut Body) {
        headers.remove(CONNECTION);
        headers.remove(TRANSFER_ENCODING);
        if let Some(coding) = headers.remove(CONTENT_ENCODING).filter(|_| body.text().is_none()) {
            *body = if self.is_overfull() {
                Body::too_large()
            } else {
                Body::decoded(&coding, body.bytes())
            };
            self.unpacked +=
                if *body == Body::too_large() { Body::LIMIT } else { body.bytes().len() };
            if body.omitted().is_some() {
                self.remark(place, "lost a body whose compression could not be undone");
            }
        }
        if body.bytes().len() > Body::LIMIT {
            self.remark(place, "lost a body that is too large to keep");
            *body = Body::too_large();
        }
        self.bodies.share(body);
    }
}

/// Polls and refreshes repeat their bodies, so equal ones are made to share their memory.
#[derive(Default)]
pub struct Bodies(HashSet<Bytes>);

impl Bodies {
    pub fn share(&mut self, body: &mut Body) {
        match self.0.get(body.bytes()) {
            Some(equal) => *body = equal.clone().into(),
            None if body.bytes().is_empty() => {}
            None => _ = self.0.insert(body.bytes().clone()),
        }
    }
}

pub fn request(
    method: &str,
    url: &str,
    headers: HeaderMap,
    body: Body,
) -> Result<Request, Unusable> {
    let method =
        method.to_ascii_uppercase().parse().or(Err("left out for want of a valid method"))?;
    let url = absolute(url).ok_or("left out for want of a valid URL")?;
    Ok(Request { method, url, headers, body })
}

pub fn response(status: u64, headers: HeaderMap, body: Body) -> Result<Response, Unusable> {
    let status = u16::try_from(status).ok().and_then(|status| StatusCode::from_u16(status).ok());
    Ok(Response { status: status.ok_or("left out for want of a valid status")?, headers, body })
}

/// The URL as the proxy would have seen it: escaped, and without the default port.
pub fn absolute(url: &str) -> Option<Uri> {
    let url = crate::exchange::url(url)?;
    let (scheme, host, target) = (url.scheme_str()?, url.host()?, url.path_and_query()?);
    match url.port_u16() {
        Some(443) => format!("{scheme}://{host}{target}").parse().ok(),
        _ => Some(url),
    }
}

/// Adds a header, unless it is one of HTTP/2's pseudo-headers or otherwise no header at all.
pub fn add_header(headers: &mut HeaderMap, name: &str, value: &str) {
    if let Ok(name) = HeaderName::try_from(name) {
        // It fails only beyond 32,768 names.
        let _ = headers.try_append(name, header_value(value.trim()));
    }
}

/// Adds a header whose value is a string, a number or a list of them.
pub fn add_json_header(headers: &mut HeaderMap, name: &str, value: &Value) {
    match value {
        Value::String(text) => add_header(headers, name, text),
        Value::Number(_) | Value::Bool(_) => add_header(headers, name, &value.to_string()),
        Value::Array(values) => values.iter().for_each(|one| add_json_header(headers, name, one)),
        Value::Null | Value::Object(_) => {}
    }
}

/// Headers from an object that has a member for each name.
pub fn header_object(object: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in object.as_object().into_iter().flatten() {
        add_json_header(&mut headers, name, value);
    }
    headers
}

/// Base64 as recorders write it, which may be broken into lines.
pub fn base64_body(text: &str) -> Option<Body> {
    use base64::Engine;
    let joined: String = text.split_ascii_whitespace().collect();
    base64::prelude::BASE64_STANDARD.decode(joined).ok().map(Body::from)
}
