//! Sweeps: each fault on each class of request, judged against what the backend really holds.
//!
//! The case runs once without faults. Its traffic gives the trials, and the checkpoints between its
//! steps let each trial run only the step that it faults.

mod accepted;
mod fields;
mod finding;
mod healthy;
mod judge;
mod plan;
mod report;
mod results;
mod shortcut;
mod verdict;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;

pub use accepted::Accepted;
pub use finding::{Finding, save_cases};
pub use plan::{Filter, Trial};
pub use report::Report;
pub use results::{Results, Tried};
pub use verdict::Verdict;

use self::healthy::{Healthy, fingerprint, unanswered};
use self::judge::Judgement;
use crate::case::{OnMiss, Run, Stage, Step};
use crate::error::{Explain, Result};
use crate::store::scratch_folder;
use crate::text::shortened;

/// A case that has run without faults, and is ready for its trials.
pub struct Sweep<'a> {
    stage: &'a Stage<'a>,
    healthy: Vec<Healthy>,
    /// By a step's number, a quicker one that does the same.
    shortcuts: HashMap<usize, Step>,
    scratch: TempDir,
    /// What came of going on from a world, which many faults leave the same.
    sequels: Mutex<HashMap<Outset, Arc<Mutex<Option<Judgement>>>>>,
}

/// A step's number, whether it succeeded, and the fingerprint of the world that it left.
type Outset = (usize, bool, String);

impl<'a> Sweep<'a> {
    pub fn new(stage: &'a Stage<'a>) -> Result<Self> {
        let scratch = scratch_folder("armtape-sweep-")
            .explain("cannot make a temporary folder", "check TMPDIR")?;
        let (shortcuts, sequels) = Default::default();
        Ok(Self { stage, healthy: Healthy::steps(stage)?, shortcuts, scratch, sequels })
    }

    /// Does once what would be the same in many of these trials.
    pub fn prepare(&mut self, trials: &[Trial]) -> Result<()> {
        for (healthy, number) in self.healthy.iter().zip(1..) {
            if trials.iter().filter(|trial| trial.step == number).count() >= WORTH_A_SHORTCUT {
                let file = self.scratch.path().join(format!("{number}.tfplan"));
                let shortcut = shortcut::saved_plan(self.stage, healthy, &file)?;
                self.shortcuts.extend(shortcut.map(|step| (number, step)));
            }
        }
        Ok(())
    }

    /// Each fault that would fire on the healthy run's traffic, aimed at one class of request.
    pub fn trials(&self, filter: &Filter) -> Vec<Trial> {
        plan::trials(&self.healthy, self.stage.case.spec.seed, filter)
    }

    /// Runs one trial. An error means that it could not be run, or was interrupted.
    pub fn try_out(&self, trial: &Trial) -> Result<Tried> {
        let healthy = &self.healthy[trial.step - 1];
        // With a cassette too, it is the emulator, following along, that knows what exists.
        let mut run = self.stage.start(OnMiss::Emulate, None)?;
        run.resume(&healthy.before)?;
        let step = Step { faults: Some(vec![trial.fault.clone()]), ..healthy.step.clone() };
        let ran = run.step(
            self.shortcuts.get(&trial.step).unwrap_or(&step),
            std::slice::from_ref(&trial.fault),
        )?;
        let mut judgement = if !run.summary().never_fired.is_empty() {
            Judgement::inconclusive("the fault never fired")
        } else if let Some(settled) = judge::step(healthy, &step, &ran, &world(&run)) {
            settled
        } else {
            judge::followed_by(&step, &ran, self.sequel(&mut run, trial.step, ran.succeeded())?)
        };
        if let Some(why) = unanswered(self.stage, &run) {
            judgement = Judgement::inconclusive(&why);
        }
        let Judgement { verdict, frame, mut detail, mut steps } = judgement;
        if !detail.is_empty() {
            // In this order, since half a secret would not be recognised.
            [detail] = run.redacted([&detail]).map(|whole| shortened(&whole, 400).into_owned());
        }
        let earlier = self.healthy[..trial.step - 1].iter().filter(|it| !it.is_plan());
        steps.splice(..0, earlier.map(|it| it.step.clone()));
        let steps = if verdict.is_finding() { steps } else { Vec::new() };
        Ok(Tried { trial: trial.clone(), verdict, frame, detail, steps, took_ms: 0 })
    }

    /// Goes on as a user would, unless another trial has already done so from the same world.
    fn sequel(&self, run: &mut Run<'_>, number: usize, succeeded: bool) -> Result<Judgement> {
        let healthy = &self.healthy[number - 1];
        // Two runs with one world can still stand at different places in a cassette.
        if self.stage.has_cassette() {
            return go_on(run, healthy, succeeded);
        }
        let key = (number, succeeded, fingerprint(&world(run)));
        let shared = self.sequels.lock().entry(key).or_default().clone();
        let mut known = shared.lock();
        match &*known {
            Some(judgement) => Ok(judgement.clone()),
            None => Ok(known.insert(go_on(run, healthy, succeeded)?).clone()),
        }
    }
}

/// With the fault lifted: the step again if it failed, and then a plan.
fn go_on(run: &mut Run<'_>, healthy: &Healthy, succeeded: bool) -> Result<Judgement> {
    let mut steps = Vec::new();
    if !succeeded {
        let ran = run.step(&healthy.step, &[])?;
        if let Some(settled) = judge::sequel(healthy, &healthy.step, &ran, &world(run)) {
            return Ok(settled);
        }
        steps.push(healthy.step.clone());
    }
    // The plan from the healthy run's own world is already known.
    let is_new = |_: &Step| fingerprint(&world(run)) != fingerprint(&healthy.after);
    if let Some(plan) = healthy.plan().filter(is_new) {
        let ran = run.step(&plan, &[])?;
        if let Some(mut settled) = judge::sequel(healthy, &plan, &ran, &world(run)) {
            settled.steps.splice(..0, steps);
            return Ok(settled);
        }
    }
    Ok(Judgement::of(if succeeded { Verdict::Recovered } else { Verdict::Failed }, String::new()))
}

fn world(run: &Run<'_>) -> crate::case::World {
    run.world().expect("a sweep's runs all have the emulator")
}

/// Finding a shortcut takes two commands, and each use of it saves a quarter of one.
const WORTH_A_SHORTCUT: usize = 10;
