//! A whole recording, classified.

mod complaint;
mod outline;

use serde::Serialize;

pub use complaint::Complaint;
pub use outline::{Chapter, Conclusion, Outline, Write};

use super::{Call, Operation, Tracker};
use crate::exchange::{Cut, Exchange, Failure, Outcome};

/// What the tracker makes of a list of exchanges.
#[derive(Debug, Default)]
pub struct Story {
    /// One for each exchange, in the same order.
    pub calls: Vec<Call>,
    /// In the order of their starts, so an `OperationId` is an index here.
    pub operations: Vec<ToldOperation>,
}

/// An operation with the positions of its exchanges.
#[derive(Debug, Clone, Serialize)]
pub struct ToldOperation {
    #[serde(flatten)]
    pub operation: Operation,
    pub write: usize,
    pub polls: Vec<usize>,
}

impl Story {
    pub fn of(exchanges: &[Exchange]) -> Self {
        let mut tracker = Tracker::default();
        let mut calls = Vec::with_capacity(exchanges.len());
        let mut positions: Vec<(usize, Vec<usize>)> = Vec::new();
        for (position, exchange) in exchanges.iter().enumerate() {
            let call = tracker.classify(&exchange.request);
            if let Some(id) = tracker.observe(&call, &exchange.outcome) {
                match positions.get_mut(id.0) {
                    Some((_, polls)) => polls.push(position),
                    None => positions.push((position, Vec::new())),
                }
            }
            calls.push(call);
        }
        let operations = std::iter::zip(tracker.operations(), positions)
            .map(|(operation, (write, polls))| ToldOperation {
                operation: operation.clone(),
                write,
                polls,
            })
            .collect();
        Self { calls, operations }
    }

    /// What an exchange does: its action's name, or else its role's.
    pub fn verb(&self, position: usize) -> &str {
        let call = &self.calls[position];
        call.action.as_deref().unwrap_or(call.role.name())
    }
}

/// An outcome in a word or two: its status, or how it failed.
pub fn brief(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Response(response) => response.status.as_str().to_owned(),
        Outcome::Failure(Failure { cut: Cut::Reset, .. }) => "connection reset".to_owned(),
        Outcome::Failure(Failure { cut: Cut::Close, .. }) => "connection closed".to_owned(),
        Outcome::Unanswered => "no answer".to_owned(),
    }
}
