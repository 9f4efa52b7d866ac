//! Answers from a cassette, as a model of what Azure did to each resource.
//!
//! The cassette's writes are events, and the [`Position`] is the set of them that this run has
//! repeated. A read gets the recorded answer that fits that set, however often and in whatever
//! order it is asked. What cannot be answered truthfully is a [`Miss`].

mod bindings;
mod compare;
mod edits;
mod miss;
mod names;
mod polls;
mod reads;
mod substitution;
mod tape;
#[cfg(test)]
mod tests;
mod timeline;
mod writes;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use http::Method;
use serde::{Deserialize, Serialize};

pub use bindings::{Binding, Bound};
pub use miss::Miss;
pub use tape::Tape;

use self::bindings::Bindings;
use self::edits::Edit;
use self::timeline::Timeline;
use crate::arm::{Call, Identity, ResourceId};
use crate::exchange::{Body, Origin, Outcome, Request, Response};
use crate::pace::Pace;

/// One run's way through a cassette.
pub struct Replay {
    tape: Arc<Tape>,
    pace: Pace,
    position: Position,
    /// Worked out when a resource is first asked about.
    timelines: HashMap<(ResourceId, bool), Arc<Timeline>>,
    /// What the client last saw of each resource that is written more than once.
    seen: HashMap<ResourceId, Body>,
}

/// How far a run has come. It can be kept, and resumed by a later command.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Position {
    /// The writes that have been repeated, by their place on the tape.
    replayed: BTreeSet<usize>,
    /// How many of the tape's writes have been repeated without a gap.
    unbroken: usize,
    /// For each run of reads or polls, known by its first exchange: which of them comes next.
    cursors: HashMap<usize, usize>,
    /// Each resource's latest write, and a hash of the request, by which a retry is known.
    latest: HashMap<ResourceId, (usize, u64)>,
    /// Where a tolerated write differed from the recorded one, so that reads can show it.
    overlays: HashMap<ResourceId, Vec<Edit>>,
    bindings: Bindings,
}

/// How much a request may differ from the recorded one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tolerance {
    /// Only in what cannot change its meaning.
    Strict,
    /// Also in its api-version and, for a write, its body.
    Lenient,
}

/// An answer from the cassette.
#[derive(Debug)]
pub struct Played {
    pub outcome: Outcome,
    pub origin: Origin,
    /// The rules that had changed it when it was recorded.
    pub faults: Vec<String>,
    /// Whether it took [`Tolerance::Lenient`] to find it.
    pub adapted: bool,
}

/// A live request, with its resource under the name that the cassette knows it by.
struct Question<'a> {
    call: &'a Call,
    request: &'a Request,
    resource: ResourceId,
    tolerance: Tolerance,
}

impl Replay {
    /// Starts at the beginning. `identity` is the one that login presents.
    pub fn new(tape: Arc<Tape>, pace: Pace, identity: &Identity) -> Self {
        let mut replay = Self {
            tape,
            pace,
            position: Position::default(),
            timelines: HashMap::default(),
            seen: HashMap::default(),
        };
        replay.bind_identity(identity);
        replay
    }

    pub fn answer(
        &mut self,
        call: &Call,
        request: &Request,
        tolerance: Tolerance,
    ) -> Result<Played, Box<Miss>> {
        self.bind_subscription(call);
        let question =
            Question { call, request, resource: self.recorded_name(call, request)?, tolerance };
        if request.method == Method::GET
            && let Some(played) = self.poll(&question)
        {
            return played;
        }
        let played =
            if call.changes_state() { self.write(&question) } else { self.read(&question) };
        match played {
            Err(_) if self.bind_stand_ins(&question) => self.answer(call, request, tolerance),
            played => played,
        }
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    /// Goes on from where an earlier command stopped on the same tape.
    pub fn resume(&mut self, position: Position) {
        self.position = position;
        self.seen.clear();
    }

    /// The values that this run uses in place of recorded ones.
    pub fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.position.bindings.iter().filter(|binding| binding.recorded != binding.live)
    }

    /// Whether the last thing that this run did was to delete.
    pub fn has_cleaned_up(&self) -> bool {
        self.position
            .replayed
            .last()
            .is_some_and(|&write| self.tape.exchanges[write].request.method == Method::DELETE)
    }

    /// The recorded outcome at `place`, in this run's terms. `amend` can change it first.
    fn play(
        &mut self,
        question: &Question,
        place: usize,
        amend: impl FnOnce(&Self, &mut Response),
    ) -> Result<Played, Box<Miss>> {
        let recorded = &self.tape.exchanges[place];
        let (mut outcome, faults) = (recorded.outcome.clone(), recorded.faults.clone());
        let origin =
            if recorded.origin == Origin::Azure { Origin::Replay } else { recorded.origin };
        let resource = &self.tape.calls[place].resource;
        if let Some(response) = outcome.response_mut() {
            if let Some(omitted) = response.body.omitted() {
                return Err(Miss::new(
                    question.request,
                    format!("its recorded answer was left out because {}", omitted.because),
                ));
            }
            amend(self, response);
            self.position.bindings.rewrite(resource, response);
            if response.status.is_success() && self.tape.shows_resource(place) {
                if let Some(overlay) = self.position.overlays.get(resource) {
                    edits::apply(overlay, &mut response.body);
                }
                if self.tape.writes_to(resource).len() > 1 {
                    self.seen.insert(resource.clone(), response.body.clone());
                }
            }
        }
        Ok(Played { outcome, origin, faults, adapted: false })
    }
}
