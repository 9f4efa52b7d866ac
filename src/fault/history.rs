//! What rules need to know of earlier exchanges: each resource's last write and last body.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use http::StatusCode;
use http::header::LOCATION;
use serde_json::Value;

use super::{Moment, page};
use crate::arm::{ASYNC_OPERATION, Call, PollStyle, Progress, ResourceId, Role, States, poll_key};
use crate::exchange::{Body, Request, Response};

#[derive(Debug, Default)]
pub struct History {
    resources: HashMap<ResourceId, Resource>,
    /// Writes by their polling URLs, for when a second write overtakes the first one's polls.
    polled: HashMap<String, Arc<Write>>,
    /// Page numbers by the links that were handed out.
    pages: HashMap<String, u32>,
}

#[derive(Debug, Default)]
struct Resource {
    write: Option<Arc<Write>>,
    last: Option<Body>,
}

/// What history knows about one request.
#[derive(Debug, Default)]
pub struct Record {
    pub write: Option<Arc<Write>>,
    pub last: Option<Body>,
    pub page: u32,
}

/// A request that changes a resource.
#[derive(Debug)]
pub struct Write {
    pub role: Role,
    pub request: Request,
    /// Its number among the resource's accepted writes. Retries of a refused write share one.
    pub ordinal: u32,
    pub at: Moment,
    pub before: Before,
    /// Where the client was told to poll.
    pub url: OnceLock<String>,
    accepted_with: OnceLock<StatusCode>,
    finished: OnceLock<()>,
    json: OnceLock<Value>,
}

/// A resource as it stood before a write.
#[derive(Debug, Clone)]
pub enum Before {
    Absent,
    Present(Body),
    /// It was there, but was not read in this run.
    Unknown,
}

impl Write {
    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| self.request.body.json().unwrap_or_default())
    }

    /// Whether this answer is the first to show the write as over.
    pub fn finishes(&self, call: &Call, progress: Progress, answer: &Response) -> bool {
        let has_final_state = || {
            self.role != Role::Delete
                && States { status: None, ..States::of(&answer.body) }.ending().is_some()
        };
        let over = match progress {
            Progress::Ended(_) => true,
            // Most clients do not poll at all if the first body already has a final state.
            Progress::Started(_) => {
                self.accepted_with.get_or_init(|| answer.status);
                has_final_state()
            }
            // Before azurerm 3.99, go-azure-sdk ignores the headers of a 200 and reads the resource.
            Progress::Silent if call.role == Role::Read => {
                self.accepted_with.get() == Some(&StatusCode::OK)
                    && self.finished.get().is_none()
                    && has_final_state()
            }
            Progress::Silent | Progress::Running => false,
        };
        over && self.finished.set(()).is_ok()
    }
}

impl History {
    pub fn recall(&self, call: &Call, request: &Request, now: Moment) -> Record {
        let known = self.resources.get(&call.resource);
        let latest = known.and_then(|known| known.write.as_ref());
        let last = known.and_then(|known| known.last.clone());
        let write = if call.changes_state() {
            Some(Arc::new(Write {
                role: call.role,
                request: request.clone(),
                ordinal: latest.map_or(1, |latest| latest.ordinal + 1),
                at: now,
                before: match &last {
                    _ if call.role == Role::Create => Before::Absent,
                    Some(body) => Before::Present(body.clone()),
                    None => Before::Unknown,
                },
                url: OnceLock::new(),
                accepted_with: OnceLock::new(),
                finished: OnceLock::new(),
                json: OnceLock::new(),
            }))
        } else {
            call.poll.and_then(|_| self.polled.get(&poll_key(&request.url))).or(latest).cloned()
        };
        let page = match call.role {
            Role::List if self.pages.is_empty() => page::guess(request),
            Role::List => (self.pages.get(&poll_key(&request.url)).copied())
                .unwrap_or_else(|| page::guess(request)),
            _ => 1,
        };
        Record { write, last, page }
    }

    /// Keeps the resource's body, if this true answer shows it.
    pub fn note_body(&mut self, call: &Call, answer: &Response) {
        let shows_resource = match call.poll {
            Some(poll) => poll.style == PollStyle::Resource,
            None => matches!(call.role, Role::Read | Role::Create | Role::Update),
        };
        let has_body = matches!(answer.status, StatusCode::OK | StatusCode::CREATED)
            && !answer.body.bytes().is_empty();
        if shows_resource && has_body {
            self.resources.entry(call.resource.clone()).or_default().last =
                Some(answer.body.clone());
        }
    }

    /// Keeps a write that was accepted, with the polling URLs in what the client was sent.
    pub fn note_write(&mut self, call: &Call, write: &Arc<Write>, sent: Option<&Response>) {
        self.resources.entry(call.resource.clone()).or_default().write = Some(write.clone());
        for url in [ASYNC_OPERATION, LOCATION].iter().filter_map(|name| sent?.header(name)) {
            write.url.get_or_init(|| url.to_owned());
            let key = crate::exchange::url(url).map(|url| poll_key(&url));
            if let Some(key) = key.filter(|key| key != call.resource.key()) {
                self.polled.insert(key, write.clone());
            }
        }
    }

    /// Numbers the page that this page of a list links to.
    pub fn note_page(&mut self, page: u32, sent: &Response) {
        if let Some(link) = page::link(sent) {
            self.pages.insert(poll_key(&link), page.saturating_add(1));
        }
    }
}
