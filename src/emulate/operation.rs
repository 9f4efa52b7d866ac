//! Long-running operations, as their polls show them.

use http::header::{LOCATION, RETRY_AFTER};
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::reply::carrying;
use super::{Emulator, Polls, fields};
use crate::arm::{Call, PollStyle, ResourceId, poll_key};
use crate::exchange::{Request, Response};

/// An operation as one of its URLs shows it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Operation {
    name: String,
    style: PollStyle,
    started: Timestamp,
    /// How many more polls find it in progress.
    unfinished_polls: u32,
    retry_after: Option<u16>,
    result: Outcome,
}

/// What a poll that returns a body returns.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Nothing,
    Resource(ResourceId),
    Body(Value),
}

impl Operation {
    pub fn polled_by(&self, style: PollStyle) -> Self {
        Self { style, ..self.clone() }
    }
}

impl Emulator {
    /// A new operation, as reads of its resource show it.
    pub(super) fn operation(
        &self,
        id: &ResourceId,
        name: &str,
        retry_after: Option<u16>,
        result: Outcome,
    ) -> Operation {
        let unfinished_polls = match self.polls {
            Polls::Immediate => 0,
            Polls::Realistic => 1 + self.seed.number(id, name) % 2,
        };
        let (name, style) = (name.to_owned(), PollStyle::Resource);
        Operation { name, style, started: self.now, unfinished_polls, retry_after, result }
    }

    /// The answer, if the request is a poll.
    pub(super) fn poll(&mut self, call: &Call, request: &Request) -> Option<Response> {
        if request.method != Method::GET {
            return None;
        }
        let key = poll_key(&request.url);
        let operation = self.state.operations.get_mut(&key)?;
        let is_running = operation.unfinished_polls > 0;
        operation.unfinished_polls = operation.unfinished_polls.saturating_sub(1);
        let Operation { name, style, started, retry_after, result, .. } = operation.clone();
        let result = match result {
            Outcome::Nothing => None,
            Outcome::Resource(id) => self.find(&id).map(|resource| self.show(&resource)),
            Outcome::Body(body) => Some(body),
        };
        let response = match style {
            PollStyle::AsyncOperation => {
                let status = if is_running { "InProgress" } else { "Succeeded" };
                let mut body = json!({ "name": name, "status": status, "startTime": started });
                if !is_running {
                    fields::set(&mut body, "/endTime", json!(started));
                }
                Response::json(StatusCode::OK, &body)
            }
            PollStyle::Location if is_running => {
                Response::new(StatusCode::ACCEPTED).with_header(LOCATION, &request.url.to_string())
            }
            PollStyle::Location => carrying(StatusCode::OK, result.as_ref()),
            // Only a client that saw the write accepted is kept waiting; any other finds it done.
            PollStyle::Resource if is_running && call.poll.is_some() => {
                carrying(StatusCode::OK, result.as_ref())
            }
            PollStyle::Resource => {
                self.state.operations.remove(&key);
                return None;
            }
        };
        Some(with_retry_after(response, retry_after.filter(|_| is_running)))
    }
}

pub fn with_retry_after(response: Response, seconds: Option<u16>) -> Response {
    match seconds {
        Some(seconds) => response.with_header(RETRY_AFTER, &seconds.to_string()),
        None => response,
    }
}
