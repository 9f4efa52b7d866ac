//! azapi's `Live traffic` lines, and for versions before 1.10, which have none, azcore's own log.

use foldhash::HashMap;
use http::header::LOCATION;
use http::{HeaderMap, Method};
use memchr::memmem;
use serde::Deserialize;
use serde_json::Value;

use super::messages::Message;
use super::payload::{self, CUT_OFF, NO_REQUEST, failure, first_line, unlogged};
use crate::arm::ASYNC_OPERATION;
use crate::exchange::{Body, Request};
use crate::import::harvest::{self, Found, Harvest, Place, Unusable, header_object};

#[derive(Default)]
pub struct Azapi {
    has_live_traffic: bool,
    /// azcore's requests by their first line, which the response repeats without the body.
    sent: HashMap<String, Request>,
    /// What azcore logged. It is the same traffic with less detail, so it waits for the end.
    second_best: Vec<(Place, Result<Found, Unusable>)>,
}

impl Azapi {
    pub fn wants(&self, first_line: &[u8]) -> bool {
        first_line.starts_with(LIVE) || (!self.has_live_traffic && azcore(first_line).is_some())
    }

    pub fn read(&mut self, message: &Message, harvest: &mut Harvest) {
        let timed = |found| Found { sent: message.time, ..found };
        if let Some(json) = message.text.strip_prefix(LIVE) {
            *self = Self { has_live_traffic: true, ..Self::default() };
            return add(message.place, live_traffic(json).map(timed), harvest);
        }
        let (request_line, rest) = first_line(first_line(&message.text).1);
        match azcore(&message.text) {
            Some(Half::Request) => {
                let request = azcore_request(request_line, rest);
                self.sent.extend(request.map(|request| (request_line.to_owned(), request)));
            }
            Some(Half::Response) => {
                let request = self.sent.get(request_line).cloned().ok_or(NO_REQUEST);
                let found = request.and_then(|sent| azcore_response(sent, rest, message.whole));
                self.second_best.push((message.place, found.map(timed)));
            }
            None => {}
        }
    }

    pub fn finish(self, harvest: &mut Harvest) {
        self.second_best.into_iter().for_each(|(place, found)| add(place, found, harvest));
    }
}

/// Adds an exchange without the headers that the provider masked, and says what that costs.
fn add(place: Place, mut found: Result<Found, Unusable>, harvest: &mut Harvest) {
    if let Ok(Found { request, outcome, .. }) = &mut found {
        drop_masked(&mut request.headers);
        let mut lacks_body = request.body.omitted().is_some();
        if let Some(response) = outcome.response_mut() {
            lacks_body |= response.body.omitted().is_some();
            if [ASYNC_OPERATION, LOCATION].iter().any(|name| response.header(name) == Some(MASK)) {
                harvest.remark(place, "logged with the polling URL masked, so that its polls cannot be linked or replayed");
            }
            drop_masked(&mut response.headers);
        }
        if lacks_body {
            harvest.remark(place, "logged with no bodies, as by azapi 2.11 and later, which can be read but not replayed");
        }
    }
    harvest.add(place, found);
}

fn drop_masked(headers: &mut HeaderMap) {
    let masked = headers.iter().filter(|(_, value)| *value == MASK).map(|(name, _)| name.clone());
    for name in masked.collect::<Vec<_>>() {
        headers.remove(name);
    }
}

fn live_traffic(json: &[u8]) -> Result<Found, Unusable> {
    #[derive(Deserialize)]
    struct Traffic {
        request: Side,
        response: Side,
    }
    #[derive(Deserialize, Default)]
    #[serde(rename_all = "camelCase", default)]
    struct Side {
        method: String,
        url: String,
        status_code: u64,
        headers: Value,
        body: String,
    }
    let traffic = serde_json::Deserializer::from_slice(json).into_iter().next();
    let Traffic { request: sent, response: answer } = match traffic {
        Some(Ok(traffic)) => traffic,
        Some(Err(cause)) if !cause.is_eof() => return Err("left out because its line is damaged"),
        _ => return Err(CUT_OFF),
    };
    let body = |text: String, could_have_one: bool| match text.as_str() {
        MASK if could_have_one => unlogged(),
        MASK => Body::default(),
        _ => text.into(),
    };
    let headers = header_object(&sent.headers);
    let content = body(sent.body, payload::declared_length(&headers) > Some(0));
    let request = harvest::request(&sent.method, &sent.url, headers, content)?;
    if answer.status_code == 0 {
        return Ok(Found::untimed(request, failure(&answer.body)));
    }
    let headers = header_object(&answer.headers);
    let bodiless = payload::declared_length(&headers) == Some(0)
        || answer.status_code == 204
        || request.method == Method::HEAD;
    let response = harvest::response(answer.status_code, headers, body(answer.body, !bodiless))?;
    Ok(Found::untimed(request, response))
}

enum Half {
    Request,
    Response,
}

/// Which half a message is, if it is azcore's. It starts with a time of fixed width.
fn azcore(text: &[u8]) -> Option<Half> {
    match text.get("Jan  2 15:04:05.000000 ".len()..)? {
        event if event.starts_with(b"Request: ==> OUTGOING") => Some(Half::Request),
        event if event.starts_with(b"Response: ==> REQUEST/RESPONSE") => Some(Half::Response),
        _ => None,
    }
}

fn azcore_request(line: &str, rest: &[u8]) -> Result<Request, Unusable> {
    let (method, url) = line.trim().split_once(' ').ok_or(CUT_OFF)?;
    let (headers, _) = payload::headers(rest);
    let body = azcore_body(rest, &headers);
    harvest::request(method, url, headers, body)
}

fn azcore_response(request: Request, text: &[u8], whole: bool) -> Result<Found, Unusable> {
    let after = |marker: &str| Some(&text[memmem::find(text, marker.as_bytes())? + marker.len()..]);
    let Some(answer) = after("\n   RESPONSE Status: ") else {
        let error = after("\n   ERROR:\n").ok_or(CUT_OFF)?;
        return Ok(Found::untimed(request, failure(first_line(error).0)));
    };
    let (status, rest) = first_line(answer);
    let (headers, more) = payload::headers(rest);
    let body = azcore_body(rest, &headers);
    if !whole && (more.is_none() || body.omitted().is_some()) {
        return Err(CUT_OFF);
    }
    let status = status.get(..3).and_then(|status| status.parse().ok()).unwrap_or_default();
    Ok(Found::untimed(request, harvest::response(status, headers, body)?))
}

/// A body lies between two rules.
fn azcore_body(text: &[u8], headers: &HeaderMap) -> Body {
    let mut rules = memmem::find_iter(text, b"\n   --------------------");
    match (rules.next(), rules.next()) {
        (Some(first), Some(second)) => first_line(&text[first + 1..second]).1.to_vec().into(),
        (None, _) if payload::declared_length(headers).unwrap_or(0) == 0 => Body::default(),
        _ => unlogged(),
    }
}

const LIVE: &[u8] = b"Live traffic: ";
const MASK: &str = "REDACTED";
