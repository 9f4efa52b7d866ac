//! A request that the cassette cannot truthfully answer, and why.

use std::fmt;

use serde_json::Value;

use super::compare::{Difference, shared_ends};
use super::timeline::Standing;
use super::{Question, Replay};
use crate::exchange::Request;

/// Its text can hold this run's secrets, so it must be redacted before it is shown.
#[derive(Debug, Clone, PartialEq)]
pub struct Miss {
    request: String,
    why: String,
    nearest: Option<String>,
    differences: Vec<Difference>,
}

impl Miss {
    pub(super) fn new(request: &Request, why: impl Into<String>) -> Box<Self> {
        Box::new(Self {
            request: headline(request),
            why: why.into(),
            nearest: None,
            differences: Vec::new(),
        })
    }

    pub(super) fn differs(
        request: &Request,
        nearest: &Request,
        differences: Vec<Difference>,
    ) -> Box<Self> {
        Box::new(Self {
            differences,
            ..*Self::new(request, "it differs from the recording").near(nearest)
        })
    }

    fn near(mut self: Box<Self>, nearest: &Request) -> Box<Self> {
        self.nearest = Some(headline(nearest));
        self
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.request, self.why)?;
        if let Some(nearest) = &self.nearest {
            write!(f, "\n  nearest recorded: {nearest}")?;
        }
        let shown =
            |value: &Value| if value.is_null() { "nothing".to_owned() } else { value.to_string() };
        for Difference { place, recorded, live } in self.differences.iter().take(DIFFERENCES_SHOWN)
        {
            write!(
                f,
                "\n  {}: recorded {}, now {}",
                place.trim_start_matches("body."),
                shown(recorded),
                shown(live)
            )?;
            if recorded == live {
                f.write_str(
                    ", but that is the recorded name of something that this run has renamed",
                )?;
            }
        }
        match self.differences.len().saturating_sub(DIFFERENCES_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

impl Replay {
    /// For a request of which the cassette has nothing.
    pub(super) fn unrecorded(&self, question: &Question) -> Box<Miss> {
        let Question { call, request, resource, .. } = question;
        let why = if self.tape.knows(resource) {
            "the cassette holds no further such request for this resource"
        } else {
            "the cassette does not hold this resource"
        };
        let likeness = |place: &usize| {
            let (start, end) = shared_ends(self.tape.calls[*place].resource.key(), resource.key());
            (start + end, self.tape.is_like(*place, &request.method, call.action.as_deref()))
        };
        match (0..self.tape.exchanges.len()).rev().max_by_key(likeness) {
            Some(nearest) => Miss::new(request, why).near(&self.tape.exchanges[nearest].request),
            None => Miss::new(request, why),
        }
    }

    /// For a read that was recorded, but not at this point of the resource's life.
    pub(super) fn out_of_time(&self, question: &Question, standing: &Standing) -> Box<Miss> {
        let (why, write) = match standing.own {
            Some(write) => ("the recording never asked this after the last write", write),
            None => {
                ("the recording asked this only after a write that has not happened", standing.next)
            }
        };
        match self.tape.exchanges.get(write) {
            Some(write) => Miss::new(question.request, why).near(&write.request),
            None => Miss::new(question.request, why),
        }
    }
}

/// Without the subscription, which differs from the recorded one and is never the reason.
fn headline(request: &Request) -> String {
    let (method, path) = (&request.method, request.url.path());
    match path.strip_prefix("/subscriptions/").and_then(|rest| rest.split_once('/')) {
        Some((_, within)) => format!("{method} …/{within}"),
        None => format!("{method} {}{path}", request.host()),
    }
}

const DIFFERENCES_SHOWN: usize = 8;
