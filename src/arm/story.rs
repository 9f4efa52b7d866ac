//! A whole recording, classified.

use serde::Serialize;

use super::{Call, Operation, Tracker};
use crate::exchange::Exchange;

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
}
