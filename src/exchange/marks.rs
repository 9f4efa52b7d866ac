//! The headers by which an answer says that it is not Azure's own, so that it never passes for real.

use http::{HeaderName, HeaderValue};

use super::{Origin, Outcome, header_value};

pub fn put(outcome: &mut Outcome, origin: Origin, faults: &[String]) {
    let Some(response) = outcome.response_mut() else { return };
    if origin != Origin::Azure {
        response.headers.insert(ORIGIN, HeaderValue::from_static(origin.name()));
    }
    if !faults.is_empty() {
        response.headers.insert(FAULT, header_value(&faults.join(", ")));
    }
}

/// Removes and returns the marks of an armtape further upstream.
pub fn take(outcome: &mut Outcome) -> Option<(Origin, Vec<String>)> {
    let headers = &mut outcome.response_mut()?.headers;
    let origin = headers.remove(ORIGIN).map(|mark| {
        Origin::ALL.into_iter().find(|origin| mark == origin.name()).unwrap_or(Origin::Emulator)
    });
    let faults = headers.remove(FAULT).map(|names| {
        String::from_utf8_lossy(names.as_bytes()).split(", ").map(str::to_owned).collect()
    });
    Some((origin.unwrap_or(Origin::Azure), faults.unwrap_or_default()))
}

const ORIGIN: HeaderName = HeaderName::from_static("x-armtape-origin");
const FAULT: HeaderName = HeaderName::from_static("x-armtape-fault");
