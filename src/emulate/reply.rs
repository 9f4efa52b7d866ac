//! The first answer to a write, in the style of its type.

use http::header::{CONTENT_TYPE, LOCATION};
use http::{Method, StatusCode, Uri};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

use super::model::{Poll, Reply};
use super::operation::{Outcome, with_retry_after};
use super::template::Subject;
use super::{Emulator, Polls};
use crate::arm::{ASYNC_OPERATION, PollStyle, ResourceId, poll_key};
use crate::exchange::{Request, Response};

/// What a name can hold but a URL cannot.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'`');

/// What was done, with the resource as it was last shown or the action's result.
#[derive(Debug)]
pub enum Write {
    Save(Value),
    Delete(Value),
    Action(Option<Value>),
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
            Write::Action(body) => (Value::Null, body.map_or(Outcome::Nothing, Outcome::Body), ""),
        };
        let state = shown.pointer_mut("/properties/provisioningState");
        if let (Some(_), Some(state)) = (reply.poll, state) {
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
        // This write supersedes whatever reads of the resource were still showing.
        self.state.operations.remove(id.key());
        let Some(poll) = reply.poll else { return response };
        let operation = self.operation(id, &name, reply.retry_after, result);
        for (header, style) in
            [(ASYNC_OPERATION, PollStyle::AsyncOperation), (LOCATION, PollStyle::Location)]
        {
            if let Some(url) = self.polling_url(style, reply, subject, request) {
                response = response.with_header(header, &url.to_string());
                self.state.operations.insert(poll_key(&url), operation.polled_by(style));
            }
        }
        // Some clients follow a delete by reading the resource, whatever the headers say.
        let is_watched = poll == Poll::ProvisioningState || request.method == Method::DELETE;
        if is_watched && self.polls == Polls::Realistic {
            let watched = self.operation(id, &name, reply.retry_after, Outcome::Body(shown));
            self.state.operations.insert(id.key().to_owned(), watched);
        }
        with_retry_after(response, reply.retry_after)
    }

    /// The URL for one style of polling, if the reply offers that style.
    fn polling_url(
        &self,
        style: PollStyle,
        reply: &Reply,
        subject: Subject<'_>,
        request: &Request,
    ) -> Option<Uri> {
        let (id, model) = (subject.id, self.model(subject.id));
        let (own, shared, usual_word) = match (style, reply.poll?) {
            (PollStyle::AsyncOperation, Poll::AsyncOperation | Poll::Both) => {
                (&reply.async_operation, &model.operations.async_operation, "operations")
            }
            (PollStyle::Location, Poll::Location | Poll::Both) => {
                (&reply.location, &model.operations.location, "operationResults")
            }
            _ => return None,
        };
        let described = own.as_ref().or(shared.as_ref()).and_then(|path| path.text(self, subject));
        let path = described.or_else(|| {
            let scope = id.subscription().map(|guid| format!("/subscriptions/{guid}"));
            let (scope, kind, name) = (scope.unwrap_or_default(), id.kind(), subject.operation?);
            let (namespace, location) = (kind.split('/').next()?, self.location(id, subject.body));
            Some(format!("{scope}/providers/{namespace}/locations/{location}/{usual_word}/{name}"))
        })?;
        let joint = if path.contains('?') { '&' } else { '?' };
        let version = request.query("api-version")?;
        let url = format!("https://{}{path}{joint}api-version={version}", self.cloud.arm);
        utf8_percent_encode(&url, ESCAPED).to_string().parse().ok()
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
