//! What a run has done, in numbers.

use std::collections::BTreeMap;

use crate::arm::{Call, Service};

/// What answered a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Upstream,
    Cassette,
    /// The cassette, although the request differed.
    Adapted,
    Emulator,
    /// Offline login, for a token or a start-up call.
    Login,
    /// A fault, in place of the backend.
    Fault,
    Miss,
    /// Nothing: the request never left this machine.
    Unreachable,
}

#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// How many requests each source answered, token exchanges apart.
    pub answers: BTreeMap<Source, usize>,
    pub operations: usize,
    /// How many requests could have changed something.
    pub writes: usize,
    /// The first few distinct misses, redacted.
    pub misses: Vec<String>,
}

impl Tally {
    pub fn of(&self, source: Source) -> usize {
        self.answers.get(&source).copied().unwrap_or(0)
    }

    pub(super) fn count(&mut self, call: &Call, source: Source) {
        self.writes += usize::from(call.changes_state());
        if call.service != Service::Login || source == Source::Unreachable {
            *self.answers.entry(source).or_default() += 1;
        }
    }

    pub(super) fn miss(&mut self, miss: String) {
        if self.misses.len() < MISSES_KEPT && !self.misses.contains(&miss) {
            self.misses.push(miss);
        }
    }
}

const MISSES_KEPT: usize = 5;
