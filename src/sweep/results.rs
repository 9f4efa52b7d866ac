//! What a sweep, or one shard of it, came to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Filter, Trial, Verdict};
use crate::case::{Shard, Spec, Step};
use crate::error::{Error, Result};
use crate::text::count;

/// Nothing in it is secret, unless the case's own file is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Results {
    pub case: String,
    pub shard: Shard,
    pub filter: Filter,
    /// The case without its steps and faults, and with paths from the working folder.
    pub spec: Spec,
    pub trials: Vec<Tried>,
}

/// A trial and its verdict.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tried {
    #[serde(flatten)]
    pub trial: Trial,
    pub verdict: Verdict,
    /// The function that panicked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frame: Option<String>,
    /// The evidence, in a line.
    pub detail: String,
    /// For a finding: the steps of the case that reproduces it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    pub took_ms: u64,
}

impl Tried {
    pub fn not_run(trial: &Trial) -> Self {
        let (detail, steps) = Default::default();
        Self {
            trial: trial.clone(),
            verdict: Verdict::NotRun,
            frame: None,
            detail,
            steps,
            took_ms: 0,
        }
    }
}

impl Results {
    /// Puts the trials in the order in which they are shown, whichever machines ran them.
    #[must_use]
    pub fn sorted(mut self) -> Self {
        self.trials.sort_by(|a, b| a.trial.cmp(&b.trial));
        self
    }

    /// Joins every shard of one sweep.
    pub fn merge(mut parts: Vec<Self>) -> Result<Self> {
        Shard::check_complete(&parts.iter().map(|part| part.shard).collect::<Vec<_>>())?;
        let mut whole =
            parts.pop().ok_or_else(|| Error::new("there are no results", "give some"))?;
        for part in parts {
            if (&part.case, &part.filter, &part.spec) != (&whole.case, &whole.filter, &whole.spec) {
                let problem =
                    format!("shards {} and {} are of different sweeps", part.shard, whole.shard);
                return Err(Error::new(problem, "give each shard the same case and options"));
            }
            whole.trials.extend(part.trials);
        }
        Ok(Self { shard: Shard::WHOLE, ..whole }.sorted())
    }

    /// How many trials came to each verdict, worst first.
    pub fn tally(&self) -> BTreeMap<Verdict, usize> {
        let mut tally = BTreeMap::new();
        self.trials.iter().for_each(|tried| *tally.entry(tried.verdict).or_default() += 1);
        tally
    }

    /// Such as "12 trials: 1 hung, 11 recovered".
    pub fn headline(&self) -> String {
        let tally = self
            .tally()
            .into_iter()
            .map(|(verdict, number)| format!("{number} {}", verdict.name()));
        let line = format!(
            "{}: {}",
            count(self.trials.len(), "trial"),
            tally.collect::<Vec<_>>().join(", ")
        );
        line.trim_end_matches(": ").to_owned()
    }
}
