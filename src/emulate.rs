//! A model of ARM that answers with no recording.
//!
//! ARM's general rules are code, one file for each kind of request. What is particular to a
//! resource type is data: a [`Model`] from the [`Catalog`]. A write takes effect at once, and only
//! its polls pretend that it takes time, so no fault can leave an operation unfinished.

mod action;
mod catalog;
mod delete;
mod fields;
mod filter;
mod generate;
mod list;
mod lock;
mod model;
mod operation;
mod read;
mod refusal;
mod reply;
mod slots;
mod state;
mod storage;
mod template;
#[cfg(test)]
mod tests;
mod vault;
mod view;
mod write;

use std::collections::BTreeSet;
use std::sync::Arc;

use http::Method;
use jiff::Timestamp;
use jiff::civil::Date;
use serde_json::{Value, json};

pub use catalog::Catalog;
use generate::Seed;
pub use model::Model;
use refusal::{Answer, Refusal};
pub use state::State;

use crate::arm::{Call, Cloud, Identity, ResourceId, Service};
use crate::exchange::{Request, Response};

/// The most segments in an ID. Azure's deepest have about twenty, and each costs a look-up.
const DEEPEST: usize = 64;

/// How many polls an operation takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Polls {
    /// The first poll finds it finished.
    Immediate,
    /// One or two polls find it in progress first.
    Realistic,
}

/// Azure's resources, and the answers that Azure would give about them.
#[derive(Debug)]
pub struct Emulator {
    catalog: Arc<Catalog>,
    seed: Seed,
    identity: Identity,
    polls: Polls,
    state: State,
    general_types: BTreeSet<String>,
    /// The cloud of the latest request.
    cloud: &'static Cloud,
    /// The time of the latest request.
    now: Timestamp,
}

impl Emulator {
    /// An empty Azure. Generated values depend only on `seed` and on the resource's ID.
    pub fn new(catalog: Arc<Catalog>, seed: u64, identity: Identity, polls: Polls) -> Self {
        Self {
            catalog,
            seed: Seed::new(seed),
            identity,
            polls,
            state: State::default(),
            general_types: BTreeSet::new(),
            cloud: &Cloud::PUBLIC,
            now: Timestamp::UNIX_EPOCH,
        }
    }

    /// What Azure would answer. Login and start-up calls are [`crate::login`]'s to answer.
    pub fn answer(&mut self, call: &Call, request: &Request, now: Timestamp) -> Response {
        self.now = now;
        self.cloud = Cloud::of(request.host()).map_or(&Cloud::PUBLIC, |(cloud, _)| cloud);
        let answer = match call.service {
            Service::Arm => self.answer_arm(call, request),
            Service::Storage => self.answer_storage(request),
            Service::KeyVault => self.answer_vault(request),
            _ => Err(Refusal::not_modelled(request)),
        };
        answer.unwrap_or_else(Response::from)
    }

    fn answer_arm(&mut self, call: &Call, request: &Request) -> Answer {
        check_api_version(request)?;
        if let Some(response) = self.poll(call, request) {
            return Ok(response);
        }
        let id = ResourceId::new(request.url.path());
        if is_too_deep(&id) {
            let message = format!("The path has more than {DEEPEST} segments.");
            return Err(Refusal::bad_request("InvalidResourceId", message));
        }
        let id = self.canonical(&id);
        self.check_locks(&id, &request.method)?;
        let mut special = [Self::view, Self::access_policies, Self::slot_swap].into_iter();
        if let Some(answer) = special.find_map(|rule| rule(self, &id, request)) {
            return answer;
        }
        match request.method {
            Method::POST => self.act(&id, request),
            Method::GET if id.is_collection() => self.list(&id, request),
            _ if id.is_collection() || id.segments().next().is_none() => {
                Err(Refusal::not_modelled(request))
            }
            Method::GET | Method::HEAD => self.read(&id, request),
            Method::PUT => self.put(&id, request),
            Method::PATCH => self.patch(&id, request),
            Method::DELETE => self.delete(&id, request),
            _ => Err(Refusal::not_modelled(request)),
        }
    }

    /// Takes a resource as a replay answered it, with any parents that it lacks. `None` means that
    /// it is gone.
    pub fn adopt(&mut self, id: &ResourceId, body: Option<Value>) {
        if id.is_collection() || is_too_deep(id) {
            return;
        }
        let id = self.canonical(id);
        match body {
            None => _ = self.state.remove(&id),
            Some(body) if body.is_object() => {
                let stub = match body.get("location") {
                    Some(location) => json!({ "location": location }),
                    None => json!({}),
                };
                let ancestors: Vec<_> = id.ancestors().collect();
                for parent in ancestors.iter().rev().filter(|parent| parent.host().is_none()) {
                    if !self.exists(parent) {
                        self.save(parent, stub.clone(), write::Source::Patch);
                    }
                }
                self.save(&id, body, write::Source::Replay);
            }
            Some(_) => {}
        }
    }

    /// All that a later command needs in order to carry on.
    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn restore(&mut self, state: State) {
        self.state = state;
    }

    /// Everything that exists, as a read would show it, in order of ID. A child that appears inside
    /// its parent is also an item of its own.
    pub fn resources(&self) -> impl Iterator<Item = (ResourceId, Value)> {
        let existing = self.state.iter().filter(|resource| !resource.is_soft_deleted);
        existing.map(|resource| (resource.id.clone(), self.show(resource)))
    }

    /// The types that were written with no data file, and so had only the general rules.
    pub fn general_types(&self) -> Vec<String> {
        self.general_types.iter().cloned().collect()
    }
}

fn is_too_deep(id: &ResourceId) -> bool {
    id.segments().nth(DEEPEST).is_some()
}

fn check_api_version(request: &Request) -> Result<(), Refusal> {
    let version = request.query("api-version").unwrap_or_default();
    if version.is_empty() {
        return Err(Refusal::bad_request(
            "MissingApiVersionParameter",
            "The api-version query parameter (?api-version=) is required for all requests.",
        ));
    }
    match version.get(..10).map(str::parse::<Date>) {
        Some(Ok(_)) => Ok(()),
        _ => Err(Refusal::bad_request(
            "InvalidApiVersionParameter",
            format!("The api-version '{version}' is invalid. It must start with yyyy-MM-dd."),
        )),
    }
}
