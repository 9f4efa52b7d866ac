//! The one place that links polls to their writes and tells creates from updates.

use foldhash::{HashMap, HashSet};
use http::header::LOCATION;
use http::{Method, StatusCode};

use super::{
    ASYNC_OPERATION, Call, Operation, OperationId, Poll, PollStyle, Progress, ResourceId, Role,
    Style, poll_key,
};
use crate::exchange::{self, Outcome, Request, Response};

/// Follows a conversation from the client's side: give it each request, then what the client saw.
#[derive(Debug, Default)]
pub struct Tracker {
    operations: Vec<Operation>,
    /// Nothing in a path marks it as a poll, so the URLs that were handed out are remembered.
    polling_urls: HashMap<String, (OperationId, PollStyle)>,
    /// Open operations that a client may follow by reading the resource itself.
    watched: HashMap<ResourceId, OperationId>,
    /// By key.
    existing: HashSet<Box<str>>,
}

impl Tracker {
    pub fn classify(&self, request: &Request) -> Call {
        let mut call = Call::of(request);
        if call.role == Role::Create && self.existing.contains(call.resource.key()) {
            call.role = Role::Update;
        }
        if request.method != Method::GET || self.operations.is_empty() {
            return call;
        }
        let by_url = self.polling_urls.get(&poll_key(&request.url)).copied();
        let by_resource = || self.watched.get(&call.resource).map(|&id| (id, PollStyle::Resource));
        if let Some((id, style)) = by_url.or_else(by_resource) {
            let operation = self.operation(id);
            call.role = Role::Poll;
            call.resource = operation.resource.clone();
            call.poll = Some(Poll { operation: id, style, started_by: operation.started_by });
        }
        call
    }

    /// Takes note of an outcome, and returns the operation that it started or belongs to.
    pub fn observe(&mut self, call: &Call, outcome: &Outcome) -> Option<OperationId> {
        let polled = call.poll.map(|poll| poll.operation);
        let Some(response) = outcome.response() else {
            return polled;
        };
        self.note_existence(call, response.status);
        if call.role.is_write() && response.status.is_success() {
            self.watched.remove(&call.resource);
        }
        match (Progress::of(call, outcome), polled) {
            (Progress::Started(style), _) => return Some(self.start(call, style, response)),
            (Progress::Running, Some(id)) => self.note_urls(id, response, Answer::ToPoll),
            (Progress::Ended(ending), Some(id)) => {
                self.operations[id.0].ending.get_or_insert(ending);
                if self.watched.get(&call.resource) == Some(&id) {
                    self.watched.remove(&call.resource);
                }
            }
            _ => {}
        }
        polled
    }

    pub fn operation(&self, id: OperationId) -> &Operation {
        &self.operations[id.0]
    }

    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    fn note_existence(&mut self, call: &Call, status: StatusCode) {
        match call.role {
            Role::Delete if status.is_success() => _ = self.existing.remove(call.resource.key()),
            Role::Read if status == StatusCode::NOT_FOUND => {
                _ = self.existing.remove(call.resource.key())
            }
            Role::Read | Role::Create | Role::Update
                if status.is_success() && !self.existing.contains(call.resource.key()) =>
            {
                self.existing.insert(call.resource.key().into());
            }
            _ => {}
        }
    }

    fn start(&mut self, call: &Call, style: Style, response: &Response) -> OperationId {
        let id = OperationId(self.operations.len());
        self.operations.push(Operation {
            id,
            resource: call.resource.clone(),
            started_by: call.role,
            style,
            ending: None,
        });
        // go-azure-sdk follows every delete by reading the resource, whatever the headers say.
        if call.role == Role::Delete
            || (call.role.is_write() && matches!(style, Style::ProvisioningState | Style::Bare202))
        {
            self.watched.insert(call.resource.clone(), id);
        }
        self.note_urls(id, response, Answer::ToWrite);
        id
    }

    fn note_urls(&mut self, id: OperationId, response: &Response, answer: Answer) {
        let operation = &self.operations[id.0];
        // Where both headers hold one URL, clients read it as the async operation: it comes last.
        for (header, style) in
            [(LOCATION, PollStyle::Location), (ASYNC_OPERATION, PollStyle::AsyncOperation)]
        {
            let Some(url) = response.header(header).and_then(exchange::url) else {
                continue;
            };
            let key = poll_key(&url);
            if key != operation.resource.key() {
                // A poll's answer may give its own URL under the other header, as Redis does.
                let known = self.polling_urls.get(&key).is_some_and(|known| known.0 == id);
                if answer == Answer::ToWrite || !known {
                    self.polling_urls.insert(key, (id, style));
                }
            } else if operation.started_by.is_write()
                && operation.style != Style::AsyncOperationAndLocation
            {
                self.watched.insert(operation.resource.clone(), id);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    ToWrite,
    ToPoll,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::arm::Ending;

    const GROUP: &str = "https://management.azure.com/subscriptions/s/resourceGroups/g";

    fn exchange(tracker: &mut Tracker, method: Method, url: &str, response: Response) -> Role {
        let call = tracker.classify(&Request::new(method, url.parse().unwrap()));
        tracker.observe(&call, &response.into());
        call.role
    }

    #[test]
    fn a_poll_is_known_by_its_url_whatever_its_host_or_signature() {
        let tracker = &mut Tracker::default();
        let accepted = Response::new(StatusCode::CREATED)
            .with_header(ASYNC_OPERATION, "https://west.management.azure.com:443/ops/1?t=1&s=a");
        assert_eq!(exchange(tracker, Method::PUT, GROUP, accepted), Role::Create);
        let done = Response::json(StatusCode::OK, &json!({ "status": "succeeded" }));
        assert_eq!(
            exchange(tracker, Method::GET, "https://management.azure.com/OPS/1?t=2&s=b", done),
            Role::Poll
        );
        assert_eq!(tracker.operations()[0].ending, Some(Ending::Succeeded));
        assert_eq!(
            exchange(tracker, Method::PUT, GROUP, Response::new(StatusCode::OK)),
            Role::Update
        );
    }

    #[test]
    fn a_polling_url_keeps_the_style_that_it_was_first_given_in() {
        let (tracker, url) = (&mut Tracker::default(), "https://management.azure.com/results/1");
        let accepted = |header| Response::new(StatusCode::ACCEPTED).with_header(header, url);
        exchange(tracker, Method::DELETE, GROUP, accepted(LOCATION));
        exchange(tracker, Method::GET, url, accepted(ASYNC_OPERATION));
        exchange(tracker, Method::GET, url, Response::new(StatusCode::NO_CONTENT));
        assert_eq!(tracker.operations()[0].ending, Some(Ending::Succeeded));
    }

    #[test]
    fn reading_a_resource_polls_its_delete_until_it_is_gone() {
        let tracker = &mut Tracker::default();
        exchange(tracker, Method::DELETE, GROUP, Response::new(StatusCode::ACCEPTED));
        let roles = [StatusCode::OK, StatusCode::NOT_FOUND, StatusCode::NOT_FOUND]
            .map(|status| exchange(tracker, Method::GET, GROUP, Response::new(status)));
        assert_eq!(roles, [Role::Poll, Role::Poll, Role::Read]);
    }
}
