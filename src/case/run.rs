//! One run of a case: a sandbox, a proxy, and Terraform's commands one after another.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use serde_json::Value;

use super::stage::invocation;
use super::stall::Stall;
use super::{OnMiss, Output, Stage, Step, World};
use crate::arm::{Call, Story};
use crate::error::{Explain, Result};
use crate::exchange::Exchange;
use crate::pipeline::{Carry, Offline};
use crate::redact::Redacted;
use crate::run::sandbox::{Sandbox, Tethered, unsteer};
use crate::run::{Session, Summary};
use crate::store::{Existing, Store, write_private};
use crate::terraform::Invocation;

/// Dropping it stops its proxy and removes its sandbox.
pub struct Run<'a> {
    stage: &'a Stage<'a>,
    session: Session,
    sandbox: Sandbox,
    folder: PathBuf,
    /// The presets and rule files in force.
    faults: Vec<String>,
    /// The labels of all the rules so far, and of those among them that fired.
    armed: IndexSet<String>,
    fired: BTreeSet<String>,
    time_left: Duration,
}

/// A finished step.
#[derive(Debug, Clone)]
pub struct Ran {
    pub end: End,
    /// Not redacted.
    pub output: Output,
}

/// How a step came to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    /// Ended by armtape, because its polls stayed unchanged.
    Stalled,
    /// Ended by armtape, because the case's time was up.
    TimeLimit,
}

/// Terraform's state and the backend's between two steps, from which another run can go on.
#[derive(Clone, Default)]
pub struct Checkpoint {
    state: Option<Value>,
    backend: Option<Carry>,
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        self.end == End::Exited(0)
    }

    /// Whether it waited until the provider's timeout, or would have.
    pub fn hung(&self) -> bool {
        self.end == End::Stalled || (!self.succeeded() && self.output.timed_out())
    }
}

impl Stage<'_> {
    /// Begins a run, whose traffic is recorded if there is a `cassette` to put it in.
    pub fn start(&self, on_miss: OnMiss, cassette: Option<&Path>) -> Result<Run<'_>> {
        self.options.stop.check()?;
        let original = self.case.folder();
        let sandbox = self.sandbox.fork(&original)?;
        let mut settings = self.settings(on_miss);
        settings.sandbox = Some(sandbox.root().to_owned());
        if let Some(cassette) = cassette {
            let verbs: Vec<_> = self.case.spec.steps.iter().map(Step::verb).collect();
            let title = format!("terraform {}", verbs.join(", "));
            let store = Store::of(sandbox.root());
            settings.recording =
                Some(store.record(&cassette.to_owned().into(), Existing::Overwrite, title)?);
        }
        let run = Run {
            stage: self,
            session: Session::start(settings)?,
            folder: sandbox.path_of(&original),
            sandbox,
            faults: Vec::new(),
            armed: IndexSet::new(),
            fired: BTreeSet::new(),
            time_left: self.case.spec.time_limit(),
        };
        run.resume(&Checkpoint { state: self.state.clone(), backend: None })?;
        Ok(run)
    }
}

impl Run<'_> {
    /// Runs one command under these faults, whatever the step's own are.
    pub fn step(&mut self, step: &Step, faults: &[String]) -> Result<Ran> {
        let (spec, stop) = (&self.stage.case.spec, &self.stage.options.stop);
        stop.check()?;
        self.arm(faults)?;
        let variables = spec.variables.clone().into_iter().chain(step.variables.clone());
        let variables = Value::Object(variables.collect()).to_string();
        write_private(&self.folder.join(VARIABLES), variables.as_bytes())?;
        let words = arguments(step);
        self.session.admit(&self.invocation(&words))?;
        let attempt = format_args!("cannot run {}", self.stage.terraform.display());
        let ran = self.supervise(self.command(&words)).explain(attempt, "check that it works")?;
        stop.check()?;
        let counts = self.session.pipeline().with_faults(|faults| faults.counts());
        self.fired.extend(counts.iter().filter(|it| *it.1 > 0).map(|(label, _)| label.clone()));
        self.armed.extend(counts.into_keys());
        Ok(ran)
    }

    /// Faults that stay in force from one step to the next keep their counts.
    fn arm(&mut self, faults: &[String]) -> Result<()> {
        if self.faults != faults {
            let rules = self.stage.case.rules(faults)?;
            self.session.pipeline().with_faults(|in_force| {
                in_force.clear();
                in_force.add(rules);
            });
            self.faults = faults.to_vec();
        }
        Ok(())
    }

    fn command(&self, words: &[String]) -> Command {
        let mut command = Command::new(&self.stage.terraform);
        command.args(words).current_dir(&self.folder).env("PWD", &self.folder);
        unsteer(&mut command);
        self.session.prepare(&mut command);
        command.env("TF_INPUT", "0").env("TF_IN_AUTOMATION", "1");
        // A provider that is killed leaves its socket behind.
        command.env("TMPDIR", self.sandbox.root());
        // Most of a short command is start-up, and a quarter of that is collecting garbage.
        command.env("GOGC", std::env::var_os("GOGC").unwrap_or("400".into()));
        command
    }

    fn supervise(&mut self, command: Command) -> std::io::Result<Ran> {
        let (patience, stop) = (self.stage.case.spec.patience(), &self.stage.options.stop);
        let (started, began) = (Instant::now(), self.now());
        let mut child = Tethered::spawn(command)?;
        let _watch = self.session.watch(child.id());
        let (mut stall, mut looks) = (Stall::default(), 1);
        let end = loop {
            if let Some(status) = child.wait(Duration::from_millis(100))? {
                break End::Exited(status);
            }
            let now = started.elapsed();
            if now > self.time_left || stop.is_set() {
                break End::TimeLimit;
            }
            // Looking costs a redaction of all the traffic, which most steps end too soon to pay.
            if now > patience / 8 * looks {
                looks += 1;
                if stall.look(&self.traffic_since(began), now) >= patience {
                    // Asked to stop, Terraform saves its state, and the next step can go on.
                    child.interrupt();
                    child.wait(Duration::from_secs(10))?;
                    break End::Stalled;
                }
            }
        };
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        Ok(Ran { end, output: Output::new(&child.finish()?) })
    }

    /// The run's clock, which each exchange's `at` is on.
    pub fn now(&self) -> Duration {
        self.session.pipeline().now().elapsed
    }

    /// The exchanges from that time on, redacted and classified.
    pub fn traffic_since(&self, time: Duration) -> Vec<(Call, Exchange)> {
        let exchanges = self.session.pipeline().exchanges();
        let exchanges: Vec<_> = exchanges.into_iter().map(Redacted::into_inner).collect();
        let traffic = Story::of(&exchanges).calls.into_iter().zip(exchanges);
        traffic.filter(|(_, exchange)| exchange.at >= time).collect()
    }

    /// Texts without the secrets of this run's traffic, state and variables.
    pub fn redacted<const N: usize>(&self, texts: [&str; N]) -> [String; N] {
        let (pipeline, state) = (self.session.pipeline(), self.state());
        drop(pipeline.exchanges());
        pipeline.with_redactor(|redactor| {
            state.iter().for_each(|state| redactor.learn_state(state));
            texts.map(|text| redactor.text(text))
        })
    }

    /// Absent in a strict replay, where nothing knows what exists.
    pub fn world(&self) -> Option<World> {
        let resources = |offline: &mut Offline| Some(offline.emulator()?.resources().collect());
        let azure = self.session.pipeline().backend().with_offline(resources)??;
        Some(World { state: self.state().unwrap_or_default(), azure })
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let backend = self.session.pipeline().backend().with_offline(|offline| offline.carry());
        Checkpoint { state: self.state(), backend }
    }

    pub fn resume(&self, checkpoint: &Checkpoint) -> Result<()> {
        if let Some(carry) = checkpoint.backend.clone() {
            self.session.pipeline().backend().with_offline(|offline| offline.resume(carry));
        }
        let original = invocation(&self.stage.terraform, &[], &self.stage.case.folder());
        checkpoint.state.iter().try_for_each(|state| self.sandbox.start_from(&original, state))
    }

    /// What has happened so far, with the faults of every step.
    pub fn summary(&self) -> Summary {
        let mut summary = self.session.summary();
        summary.never_fired = self.never_fired();
        summary
    }

    /// Stops the proxy, and seals the recording.
    pub fn finish(self, exit_status: Option<i32>) -> Summary {
        let never_fired = self.never_fired();
        let mut summary = self.session.finish(exit_status);
        summary.never_fired = never_fired;
        summary
    }

    fn never_fired(&self) -> Vec<String> {
        self.armed.iter().filter(|label| !self.fired.contains(*label)).cloned().collect()
    }

    fn state(&self) -> Option<Value> {
        self.invocation(&[]).pull_state()
    }

    fn invocation(&self, words: &[String]) -> Invocation {
        invocation(&self.stage.terraform, words, &self.folder)
    }
}

fn arguments(step: &Step) -> Vec<String> {
    let mut words = step.words();
    if matches!(&*step.verb(), "apply" | "destroy") {
        words.insert(1, "-auto-approve".to_owned());
    }
    words
}

/// Sorts last, so that it outweighs the configuration's own files.
const VARIABLES: &str = "zz_armtape.auto.tfvars.json";
