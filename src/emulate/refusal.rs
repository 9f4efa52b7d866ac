//! The ways in which the emulator says no.

use http::StatusCode;
use serde_json::{Value, json};

use crate::arm::{self, ResourceId};
use crate::exchange::{Request, Response};

pub type Answer = Result<Response, Refusal>;

/// An error response. It is boxed to keep results small.
#[derive(Debug)]
pub struct Refusal(Box<Response>);

impl Refusal {
    pub fn new(status: StatusCode, code: &str, message: impl AsRef<str>) -> Self {
        arm::error(status, code, message.as_ref()).into()
    }

    pub fn bad_request(code: &str, message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    pub fn conflict(code: &str, message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    pub fn not_found(id: &ResourceId) -> Self {
        arm::not_found(id).into()
    }

    /// A 400, because a client would believe a 404 and retry a 5xx for minutes.
    pub fn unknown(what: &str, remedy: &str) -> Self {
        let message = format!("armtape's emulator does not model {what}. {remedy}.");
        Self::bad_request("ArmtapeNotEmulated", message)
    }

    pub fn not_modelled(request: &Request) -> Self {
        let what = format!("{} {}{}", request.method, request.host(), request.url.path());
        Self::unknown(&what, "Record this call from Azure and replay it instead")
    }
}

impl From<Response> for Refusal {
    fn from(response: Response) -> Self {
        Self(Box::new(response))
    }
}

impl From<Refusal> for Response {
    fn from(refusal: Refusal) -> Self {
        *refusal.0
    }
}

/// The request's body, which must be a JSON object or nothing.
pub fn content(request: &Request) -> Result<Value, Refusal> {
    if request.body.is_empty() {
        return Ok(json!({}));
    }
    request.body.json().filter(Value::is_object).ok_or_else(|| {
        Refusal::bad_request(
            "InvalidRequestContent",
            "The request content was invalid and could not be deserialized as a JSON object.",
        )
    })
}
