//! Where a cassette came from, and how much is in it.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::duration;
use crate::cassette::Cassette;
use crate::exchange::Origin;
use crate::har::milliseconds;
use crate::text::{count, shortened};

/// What every reading command says first.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub name: String,
    pub origins: Vec<Origin>,
    pub imported_from: Option<String>,
    pub commands: Vec<String>,
    pub exchanges: usize,
    pub took_ms: u64,
    pub misses: usize,
    /// How many answers a fault made or changed, and which rules did.
    pub faulted: usize,
    pub faults: BTreeSet<String>,
}

impl Summary {
    pub fn of(name: impl fmt::Display, cassette: &Cassette) -> Self {
        let exchanges = || cassette.exchanges.iter();
        let end = exchanges().map(|exchange| exchange.at.saturating_add(exchange.took)).max();
        Self {
            name: name.to_string(),
            origins: cassette.origins(),
            imported_from: cassette.about.imported_from.clone(),
            commands: cassette.about.runs.iter().map(|run| run.command.clone()).collect(),
            exchanges: cassette.exchanges.len(),
            took_ms: milliseconds(end.unwrap_or_default()),
            misses: exchanges().filter(|exchange| exchange.origin == Origin::Miss).count(),
            faulted: exchanges().filter(|exchange| !exchange.faults.is_empty()).count(),
            faults: exchanges().flat_map(|exchange| &exchange.faults).cloned().collect(),
        }
    }

    /// "12 exchanges in 3m 10s". Some recorders keep no times.
    pub fn size(&self) -> String {
        let exchanges = count(self.exchanges, "exchange");
        match self.took_ms {
            0 => exchanges,
            took => format!("{exchanges} in {}", duration(Duration::from_millis(took))),
        }
    }

    /// Who answered, and what was done to the answers.
    pub fn provenance(&self) -> String {
        let format = self.imported_from.as_deref().map(|format| shortened(format, 40));
        let sources = self.origins.iter().filter_map(|origin| match origin {
            Origin::Azure => Some("recorded from Azure".to_owned()),
            Origin::Emulator => Some("emulated (not Azure)".to_owned()),
            Origin::Replay => Some("replayed from a recording".to_owned()),
            Origin::Import | Origin::Miss => None,
        });
        let imported = (format.is_some() || self.origins.contains(&Origin::Import))
            .then(|| format!("imported from {}", format.as_deref().unwrap_or("another file")));
        let mut parts: Vec<String> = sources.chain(imported).collect();
        if self.faulted > 0 {
            let rules = Vec::from_iter(self.faults.iter().map(String::as_str)).join(", ");
            parts.push(format!(
                "{} changed by {}",
                count(self.faulted, "answer"),
                shortened(&rules, 200)
            ));
        }
        if self.misses > 0 {
            parts.push(count(self.misses, "miss"));
        }
        if parts.is_empty() { "empty".to_owned() } else { parts.join(", ") }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}, {}", self.name, self.size(), self.provenance())
    }
}
