//! A cassette for people to read: the words that every reading command shares, and the HTML page.

mod page;
mod summary;
mod wording;

use serde::Serialize;

pub use self::page::page;
pub use self::summary::Summary;
pub use self::wording::{duration, headers, is_trouble, label, readable, told};
use crate::arm::story::{Chapter, Complaint, Conclusion, Write};
use crate::arm::{ResourceId, Style};
use crate::exchange::Exchange;
use crate::har::milliseconds;

/// A write as `show --json` and the page have it. Exchanges are numbered from 1.
#[derive(Serialize)]
pub struct WriteEntry<'a> {
    resource: &'a ResourceId,
    #[serde(rename = "type")]
    kind: String,
    verb: &'a str,
    write: usize,
    style: Option<Style>,
    polls: Vec<usize>,
    at_ms: u64,
    took_ms: u64,
    outcome: Conclusion,
    error: Option<&'a Complaint>,
    summary: String,
}

impl<'a> WriteEntry<'a> {
    pub fn of(chapter: &'a Chapter, write: &'a Write, exchanges: &[Exchange]) -> Self {
        Self {
            resource: &chapter.resource,
            kind: chapter.resource.kind(),
            verb: &write.verb,
            write: write.position + 1,
            style: write.style,
            polls: write.polls.iter().map(|position| position + 1).collect(),
            at_ms: milliseconds(exchanges[write.position].at),
            took_ms: milliseconds(write.took),
            outcome: write.conclusion,
            error: write.complaint.as_ref(),
            summary: told(write),
        }
    }
}
