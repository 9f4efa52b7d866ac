//! The first answer to a write, and the polls that follow it.

use http::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use http::{Method, StatusCode, Uri};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::model::{Poll, Reply};
use super::template::{Subject, Template};
use super::{Emulator, Polls, fields};
use crate::arm::{ASYNC_OPERATION, Call, PollStyle, ResourceId, poll_key};
use crate::exchange::{Request, Response};

const STATE: &str = "/properties/provisioningState";

/// What was done, with the resource as it was last shown or the action's result.
#[derive(Debug)]
pub enum Write {
    Save(Value),
    Delete(Value),
    Action(Option<Value>),
}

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

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Nothing,
    Resource(ResourceId),
    Body(Value),
}

impl Emulator {
    /// The first answer to a write that has been carried out. `status` is the general rule's.
    pub(super) fn reply(
        &mut self,
        id: &ResourceId,
        reply: &Reply,
        status: StatusCode,
        write: Write,
        request: &Request,
    ) -> Response {
        let status = reply.status.map_or(status, |status| status.0);
        let (mut shown, result, usual_state) = match write {
            Write::Save(shown) => (shown, Outcome::Resource(id.clone()), "Updating"),
            Write::Delete(shown) => (shown, Outcome::Nothing, "Deleting"),
            Write::Action(result) => {
                (Value::Null, result.map_or(Outcome::Nothing, Outcome::Body), "")
            }
        };
        if let (Some(_), Some(state)) = (reply.poll, shown.pointer_mut(STATE)) {
            *state = reply.state.as_deref().unwrap_or(usual_state).into();
        }
        let name = self.seed.guid(id, &format!("operation {}", self.state.revision(id)));
        let subject = Subject { operation: Some(&name), ..Subject::new(id, &shown) };
        let mut response = match (&reply.body, &result) {
            (Some(body), _) => carrying(status, body.fill(self, subject).as_ref()),
            _ if status == StatusCode::ACCEPTED => Response::new(status),
            (None, Outcome::Resource(_)) => Response::json(status, &shown),
            (None, Outcome::Body(body)) => carrying(status, Some(body)),
            (None, Outcome::Nothing) => Response::new(status),
        };
        let Some(poll) = reply.poll else { return response };
        let operation = Operation {
            name: name.clone(),
            style: PollStyle::Resource,
            started: self.now,
            unfinished_polls: match self.polls {
                Polls::Immediate => 0,
                Polls::Realistic => 1 + self.seed.number(id, &name) % 2,
            },
            retry_after: reply.retry_after,
            result,
        };
        let paths = &self.model(id).operations;
        for (wanted, header, style, path, word) in [
            (
                Poll::AsyncOperation,
                ASYNC_OPERATION,
                PollStyle::AsyncOperation,
                reply.async_operation.as_ref().or(paths.async_operation.as_ref()),
                "operations",
            ),
            (
                Poll::Location,
                LOCATION,
                PollStyle::Location,
                reply.location.as_ref().or(paths.location.as_ref()),
                "operationResults",
            ),
        ] {
            if let (true, Some(url)) = (
                poll == wanted || poll == Poll::Both,
                self.polling_url(path, word, subject, request),
            ) {
                response = response.with_header(header, &url.to_string());
                self.state
                    .operations
                    .insert(poll_key(&url), Operation { style, ..operation.clone() });
            }
        }
        // Some clients follow a delete by reading the resource, whatever the headers say.
        let is_watched = poll == Poll::ProvisioningState || request.method == Method::DELETE;
        if is_watched && self.polls == Polls::Realistic {
            let watched = Operation { result: Outcome::Body(shown), ..operation };
            self.state.operations.insert(id.key().to_owned(), watched);
        }
        with_retry_after(response, reply.retry_after)
    }

    fn polling_url(
        &self,
        path: Option<&Template>,
        usual_word: &str,
        subject: Subject<'_>,
        request: &Request,
    ) -> Option<Uri> {
        const UNSAFE: &AsciiSet =
            &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'`');
        let path = path.and_then(|path| path.text(self, subject)).or_else(|| {
            let (id, kind) = (subject.id, subject.id.kind());
            let scope = id.subscription().map(|guid| format!("/subscriptions/{guid}"));
            let (namespace, location) = (kind.split('/').next()?, self.location(id, subject.body));
            let (scope, name) = (scope.unwrap_or_default(), subject.operation?);
            Some(format!("{scope}/providers/{namespace}/locations/{location}/{usual_word}/{name}"))
        })?;
        let (version, joint) =
            (request.query("api-version")?, if path.contains('?') { '&' } else { '?' });
        let url = format!("https://{}{path}{joint}api-version={version}", self.cloud.arm);
        utf8_percent_encode(&url, UNSAFE).to_string().parse().ok()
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

/// A response with this JSON, with this text as XML, or with nothing.
pub fn carrying(status: StatusCode, body: Option<&Value>) -> Response {
    match body {
        Some(Value::String(text)) => {
            Response { body: text.clone().into(), ..Response::new(status) }
                .with_header(CONTENT_TYPE, "application/xml")
        }
        Some(body) => Response::json(status, body),
        None => Response::new(status),
    }
}

fn with_retry_after(response: Response, seconds: Option<u16>) -> Response {
    match seconds {
        Some(seconds) => response.with_header(RETRY_AFTER, &seconds.to_string()),
        None => response,
    }
}
