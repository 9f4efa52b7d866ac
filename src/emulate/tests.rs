//! Conversations with the emulator, as a client would hold them.

mod general;
mod nonsense;
mod operations;
mod services;

use http::Method;
use serde_json::{Value, json};

use super::*;
use crate::arm::Tracker;
use crate::exchange::Outcome;

const SUBSCRIPTION: &str = "/subscriptions/s";
const GROUP: &str = "/subscriptions/s/resourceGroups/Shop";

/// A path in the group, from the namespace on.
fn inside(path: &str) -> String {
    format!("{GROUP}/providers/Microsoft.{path}")
}

struct Azure {
    emulator: Emulator,
    tracker: Tracker,
}

impl Azure {
    /// With one resource group.
    fn new() -> Self {
        Self::with(Catalog::builtin(), 0, Polls::Immediate)
    }

    fn with(catalog: Arc<Catalog>, seed: u64, polls: Polls) -> Self {
        let emulator = Emulator::new(catalog, seed, Identity::default(), polls);
        let mut azure = Self { emulator, tracker: Tracker::default() };
        azure.put(GROUP, json!({ "location": "West Europe" }));
        azure
    }

    /// The next command's emulator, which knows only the saved state.
    fn restarted(&self) -> Self {
        let mut next = Self::with(Arc::clone(&self.emulator.catalog), 0, self.emulator.polls);
        let saved = serde_json::to_string(self.emulator.state()).unwrap();
        next.emulator.restore(serde_json::from_str(&saved).unwrap());
        next
    }

    fn exchange(&mut self, request: &Request) -> Response {
        let call = self.tracker.classify(request);
        let response = self.emulator.answer(&call, request, Timestamp::UNIX_EPOCH);
        self.tracker.observe(&call, &Outcome::Response(response.clone()));
        response
    }

    fn send(&mut self, method: Method, path: &str, body: Value) -> Response {
        self.exchange(&request(method, path, &body))
    }

    #[track_caller]
    fn succeed(&mut self, method: Method, path: &str, body: Value) -> Value {
        let response = self.send(method, path, body);
        assert!(response.status.is_success(), "{path}: {:?}", response.body.text());
        response.body.json().unwrap_or_default()
    }

    #[track_caller]
    fn put(&mut self, path: &str, body: Value) -> Value {
        self.succeed(Method::PUT, path, body)
    }

    #[track_caller]
    fn get(&mut self, path: &str) -> Value {
        self.succeed(Method::GET, path, Value::Null)
    }

    #[track_caller]
    fn delete(&mut self, path: &str) {
        self.succeed(Method::DELETE, path, Value::Null);
    }

    /// The status, and the error's code if there is one.
    fn verdict(&mut self, method: Method, path: &str, body: Value) -> String {
        verdict(&self.send(method, path, body))
    }

    #[track_caller]
    fn names(&mut self, path: &str) -> Vec<String> {
        names(&self.get(path)["value"])
    }
}

/// `path` is a whole URL, or a path on ARM.
fn request(method: Method, path: &str, body: &Value) -> Request {
    let joint = if path.contains('?') { '&' } else { '?' };
    let url = match path.starts_with('/') {
        true => format!("https://management.azure.com{path}{joint}api-version=2024-01-01"),
        false => path.to_owned(),
    };
    let request = Request::new(method, url.replace(' ', "%20").parse().unwrap());
    if body.is_null() { request } else { request.with_json(body) }
}

fn verdict(response: &Response) -> String {
    let body = response.body.json().unwrap_or_default();
    format!("{} {}", response.status.as_u16(), fields::text(&body, "/error/code")).trim().into()
}

fn names(list: &Value) -> Vec<String> {
    fields::members(list).map(|member| fields::text(member, "/name").to_owned()).collect()
}
