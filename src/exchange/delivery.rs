//! An outcome together with how it is to reach the client.

use std::time::Duration;

use super::{Cut, Failure, Outcome};

/// What faults and pacing decide, and the proxy carries out.
#[derive(Debug, Clone, PartialEq)]
pub struct Delivery {
    /// [`Outcome::Unanswered`] holds the connection until the client leaves.
    pub outcome: Outcome,
    /// How long to hold it back, on the run's clock.
    pub delay: Duration,
    pub framing: Framing,
}

/// How a response's body is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// At once, with a `Content-Length`.
    Whole,
    /// At once, chunked: clients treat an empty body of unknown length as a case of its own.
    Chunked,
    /// In pieces, spread over this much of the run's clock.
    Trickled(Duration),
    /// The first half, and then the connection ends.
    Broken(Cut),
}

impl Delivery {
    /// The outcome as the client will have seen it.
    pub fn seen(&self) -> Outcome {
        match (self.framing, self.outcome.status()) {
            (Framing::Broken(cut), Some(status)) => Outcome::Failure(Failure {
                after_status: Some(status.as_u16()),
                ..Failure::new(cut, "the body broke off")
            }),
            _ => self.outcome.clone(),
        }
    }
}

impl<T: Into<Outcome>> From<T> for Delivery {
    fn from(outcome: T) -> Self {
        Self { outcome: outcome.into(), delay: Duration::ZERO, framing: Framing::Whole }
    }
}
