//! Notices a step that is waiting on an operation which will never end.

use std::time::Duration;

use foldhash::HashMap;
use http::StatusCode;

use crate::arm::{Call, ResourceId, Role, States};
use crate::exchange::{Exchange, Outcome};

/// What one step's traffic has said so far.
#[derive(Default)]
pub struct Stall {
    seen: usize,
    /// The latest poll's answer for each resource, and how often it has been repeated.
    polls: HashMap<ResourceId, (Said, usize)>,
    /// When the last thing happened that was not a repeat, in real time.
    changed: Duration,
    /// The resources that a request is waiting on, for an answer or for a change.
    waiting: foldhash::HashSet<ResourceId>,
}

type Said = (Option<StatusCode>, Option<String>);

impl Stall {
    /// Takes in the step's traffic so far, and says for how long it has only been waiting.
    pub fn look(&mut self, traffic: &[(Call, Exchange)], now: Duration) -> Duration {
        for (call, exchange) in traffic.iter().skip(self.seen) {
            let response = exchange.outcome.response();
            let word = response.and_then(|it| States::of(&it.body).word().map(str::to_owned));
            let said = (exchange.outcome.status(), word);
            let earlier = self.polls.remove(&call.resource).filter(|(earlier, _)| *earlier == said);
            let repeats = earlier.map_or(0, |(_, repeats)| repeats + 1);
            if call.role == Role::Poll {
                self.polls.insert(call.resource.clone(), (said, repeats));
            }
            if repeats == 0 || call.role != Role::Poll {
                self.changed = now;
            }
            // A client backs off from errors for minutes, and then gives up by itself.
            let enough = if exchange.outcome.is_success() { 1 } else { RETRIES };
            let is_stuck = call.role == Role::Poll && repeats >= enough;
            if is_stuck || exchange.outcome == Outcome::Unanswered {
                self.waiting.insert(call.resource.clone());
            } else {
                self.waiting.remove(&call.resource);
            }
        }
        self.seen = traffic.len();
        if self.waiting.is_empty() { Duration::ZERO } else { now.saturating_sub(self.changed) }
    }
}

const RETRIES: usize = 5;
