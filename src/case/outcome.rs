//! Runs a case's steps, and compares each with what it expects.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Case, End, Options, Run, Stage, Step, Variant};
use crate::error::Result;

/// How one variant of a case went. Nothing in it is secret.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Up to the first that did not do as expected.
    pub steps: Vec<StepOutcome>,
    /// Why the run proves nothing: misses, and faults that never fired.
    pub doubts: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepOutcome {
    pub run: String,
    /// Absent if armtape ended it.
    pub status: Option<i32>,
    pub hung: bool,
    /// Both streams, without colour.
    pub output: String,
    /// Each way in which it did not do as expected.
    pub unmet: Vec<String>,
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.doubts.is_empty() && self.steps.iter().all(|step| step.unmet.is_empty())
    }
}

impl Case {
    /// Runs one variant, and saves what the client saw in `cassette` if there is one.
    ///
    /// An error means that the case could not be run, or was interrupted.
    pub fn run(
        &self,
        variant: &Variant,
        options: &Options,
        cassette: Option<&Path>,
    ) -> Result<Outcome> {
        let stage = Stage::new(self, variant.clone(), options)?;
        let mut run = stage.start(stage.on_miss(), cassette)?;
        let mut steps = Vec::new();
        for step in &self.spec.steps {
            let outcome = stage.check(&mut run, step)?;
            let has_failed = !outcome.unmet.is_empty();
            steps.push(outcome);
            if has_failed {
                break;
            }
        }
        let mut summary = run.finish(steps.last().and_then(|step| step.status));
        if let Some(failure) = summary.failures.pop() {
            return Err(failure);
        }
        // No traffic is what a step such as `validate` should cause.
        let is_doubtful = !summary.tally.misses.is_empty() || !summary.never_fired.is_empty();
        let doubts = summary.doubts().into_iter().filter(|_| is_doubtful);
        Ok(Outcome { steps, doubts: doubts.map(|doubt| doubt.to_string()).collect() })
    }
}

impl Stage<'_> {
    fn check(&self, run: &mut Run<'_>, step: &Step) -> Result<StepOutcome> {
        let faults = match self.variant.replays || self.options.without_faults {
            true => &[][..],
            false => step.faults.as_ref().unwrap_or(&self.case.spec.faults),
        };
        let own = self.variant.provider(self.options).and_then(|it| step.expect_on.get(it));
        let expect = own.unwrap_or(&step.expect);
        let began = run.now();
        let ran = run.step(step, faults)?;
        let traffic =
            if expect.requests.is_empty() { Vec::new() } else { run.traffic_since(began) };
        let unmet = expect.unmet(&ran, &traffic, run.world().as_ref());
        let [command, output] = run.redacted([&step.run, ran.output.text()]);
        let status = if let End::Exited(status) = ran.end { Some(status) } else { None };
        Ok(StepOutcome { run: command, status, hung: ran.hung(), output, unmet })
    }
}
