//! The run without faults, which every trial is compared with.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::world;
use crate::arm::Call;
use crate::case::{Checkpoint, OnMiss, Output, Ran, Run, Stage, Step, World};
use crate::error::{Error, Result};
use crate::exchange::Exchange;
use crate::pipeline::Source;
use crate::store;
use crate::text::count;

/// One step, as it goes when nothing is wrong.
#[derive(Default)]
pub struct Healthy {
    /// Without its faults and expectations.
    pub step: Step,
    pub before: Checkpoint,
    pub traffic: Vec<(Call, Exchange)>,
    pub start: World,
    pub after: World,
    /// The changes that a plan shows even so: the step's own, or the one after it.
    pub pending: BTreeSet<String>,
}

impl Healthy {
    pub fn steps(stage: &Stage<'_>) -> Result<Vec<Self>> {
        let steps = &stage.case.spec.steps;
        if steps
            .iter()
            .flat_map(Step::words)
            .any(|word| word.trim_start_matches('-').starts_with("out="))
        {
            return Err(Error::new(
                "a saved plan cannot be applied a second time, as a trial must",
                "sweep a case whose steps are a plain `apply`",
            ));
        }
        let mut run = stage.start(OnMiss::Emulate, None)?;
        steps.iter().map(|step| Self::step(stage, &mut run, step)).collect()
    }

    fn step(stage: &Stage<'_>, run: &mut Run<'_>, step: &Step) -> Result<Self> {
        // With this option, a plan that shows drift would seem to have failed.
        let words = step.run.replace(" --detailed-exitcode", "").replace(" -detailed-exitcode", "");
        let step = Step { variables: step.variables.clone(), ..Step::new(&words) };
        let (before, start, began) = (run.checkpoint(), world(run), run.now());
        let ran = succeed(stage, run, &step)?;
        let (traffic, after) = (run.traffic_since(began), world(run));
        let mut healthy =
            Self { step, before, traffic, start, after, pending: changes(&ran.output) };
        if let Some(plan) = healthy.plan() {
            healthy.pending = changes(&succeed(stage, run, &plan)?.output);
        }
        Ok(healthy)
    }

    pub fn is_plan(&self) -> bool {
        self.step.verb() == "plan"
    }

    pub fn destroys(&self) -> bool {
        self.step.verb() == "destroy" || self.step.words().iter().any(|word| word == "-destroy")
    }

    /// The plan that shows whether an apply left anything undone.
    pub fn plan(&self) -> Option<Step> {
        let words = self.step.words();
        let is_kept = |word: &&str| !word.contains("-auto-approve") && !word.contains("-replace=");
        let options = words.iter().skip(1).map(String::as_str).filter(is_kept);
        let run = shlex::try_join(["plan"].into_iter().chain(options)).ok()?;
        (self.step.verb() == "apply" && !self.destroys()).then(|| Step { run, ..self.step.clone() })
    }
}

fn succeed(stage: &Stage<'_>, run: &mut Run<'_>, step: &Step) -> Result<Ran> {
    let ran = run.step(step, &[])?;
    if let Some(why) = unanswered(stage, run) {
        let problem = format!("`{}` does not fit the cassette: {why}", step.run);
        return Err(Error::new(problem, "add --on-miss emulate; `armtape test` shows the misses"));
    }
    if !ran.succeeded() {
        let [excerpt] = run.redacted([&ran.output.excerpt(15).join("\n")]);
        let problem = format!("`{}` fails even without faults:\n{excerpt}", step.run);
        return Err(Error::new(problem, "a sweep starts from a case whose every step succeeds"));
    }
    Ok(ran)
}

/// Why the backend's answers so far cannot be relied on.
pub fn unanswered(stage: &Stage<'_>, run: &Run<'_>) -> Option<String> {
    let tally = run.summary().tally;
    let is_strict = stage.has_cassette() && stage.on_miss() == OnMiss::Fail;
    let made_up =
        if is_strict { tally.of(Source::Emulator) + tally.of(Source::Adapted) } else { 0 };
    let misses = tally.of(Source::Miss) + made_up;
    (misses > 0).then(|| format!("the cassette cannot answer {}", count(misses, "request")))
}

/// Each as the plan says it, such as `azurerm_lb.main must be replaced`.
pub fn changes(output: &Output) -> BTreeSet<String> {
    let outputs = output.changed_outputs().map(|name| format!("output.{name} will change"));
    output.changes().map(|(address, how)| format!("{address} {how}")).chain(outputs).collect()
}

/// The same for two worlds that differ only in when, and how often, they were written.
pub fn fingerprint(world: &World) -> String {
    static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""etag":"(?:[^"\\]|\\.)*"|[0-9]{4}-[0-9-]{5}T[0-9:.]{8,}"#)
            .expect("the pattern is fixed")
    });
    let azure: Vec<_> = world.azure.iter().collect();
    let text = json!([world.state["resources"], world.state["outputs"], azure]).to_string();
    store::fingerprint(VOLATILE.replace_all(&text, "").as_bytes())
}
