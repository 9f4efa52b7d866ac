//! `armtape sweep`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use super::reports::Reports;
use super::running::{Running, limit, progress};
use crate::case::{Case, OnMiss, Options, Spec, Stage, Variant, in_parallel};
use crate::cli::{OWN_FAILURE, print, print_json, say};
use crate::error::{Error, Explain, Result};
use crate::fault::Span;
use crate::har::milliseconds;
use crate::store::write_atomically;
use crate::sweep::{self, Accepted, Filter, Report, Results, Sweep, Trial, Tried, Verdict};
use crate::text::count;

#[derive(clap::Args)]
pub struct Arguments {
    /// A case, as a folder or a zip, or a plain Terraform folder
    case: PathBuf,
    #[command(flatten)]
    filter: Filter,
    /// Start no more trials after this much time, such as 10m
    #[arg(long, value_name = "SPAN", value_parser = limit)]
    budget: Option<Span>,
    /// Print the trials, and run none
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    findings: Findings,
    #[command(flatten)]
    reports: Reports,
    #[command(flatten)]
    running: Running,
}

/// What is done with a sweep's findings.
#[derive(clap::Args)]
pub struct Findings {
    /// The folder for report.html, summary.md and the findings' cases
    #[arg(short, long, value_name = "DIR", default_value = "armtape-sweep")]
    output: PathBuf,
    /// Do not fail on the findings that this file lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Add the new findings to the baseline file
    #[arg(long, requires = "baseline")]
    accept: bool,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let started = Instant::now();
        self.filter.check()?;
        let accepted = self.findings.accepted()?;
        let case = self.running.adjusted(Case::load(&self.case)?);
        self.running.trust.before_rerun(&case)?;
        let options = Options { without_faults: true, ..self.running.options()? };
        let [variant] = <[Variant; 1]>::try_from(case.variants(&options)).map_err(|_| {
            Error::new(
                "a sweep is of one provider version",
                "choose it with one --provider-version",
            )
        })?;
        say(&format!("running {} without faults", case.name));
        let stage = Stage::new(&case, variant.clone(), &options)?;
        let mut sweep = Sweep::new(&stage)?;
        let mut trials = sweep.trials(&self.filter);
        if trials.is_empty() {
            let remedy = "check --preset and --on against what `armtape sweep --list` shows";
            return Err(Error::new("there is nothing to try: no fault would fire", remedy));
        }
        let shard = self.running.shard;
        trials.retain(|trial| shard.has(trial.number()));
        if self.list {
            return self.list(trials);
        }
        // Before the trials, so that a folder which cannot be written loses none of their time.
        let spec = self.spec(&case, variant)?;
        let output = &self.findings.output;
        std::fs::create_dir_all(output).explain(
            format_args!("cannot create {}", output.display()),
            "choose another with --output",
        )?;
        sweep.prepare(&trials)?;
        let trials = self.try_all(&sweep, &trials, started)?;
        let results = Results { case: case.name.clone(), shard, filter: self.filter, spec, trials };
        self.findings.conclude(&results.sorted(), accepted, &self.reports)
    }

    fn list(&self, mut trials: Vec<Trial>) -> Result<ExitCode> {
        trials.sort();
        let lines = trials.iter().map(|it| format!("{} {}  {}\n", it.step, it.command, it.fault));
        if self.reports.json { print_json(&trials) } else { print(&lines.collect::<String>()) }?;
        say(&count(trials.len(), "trial"));
        Ok(ExitCode::SUCCESS)
    }

    fn try_all(&self, sweep: &Sweep<'_>, trials: &[Trial], started: Instant) -> Result<Vec<Tried>> {
        say(&format!("trying {}, {} at a time", count(trials.len(), "fault"), self.running.jobs()));
        let bar = progress(trials.len(), "trials");
        let tried = in_parallel(trials, self.running.jobs(), |trial| {
            if self.budget.is_some_and(|budget| started.elapsed() > budget.0) {
                return Ok(Tried::not_run(trial));
            }
            let began = Instant::now();
            let tried = sweep.try_out(trial)?;
            if tried.verdict.is_finding() {
                bar.set_message(format!("({}: {})", tried.verdict.name(), trial.preset_name()));
            }
            bar.inc(1);
            // A CI log gets a line for each tenth.
            if bar.is_hidden() && bar.position().is_multiple_of((trials.len() as u64 / 10).max(25))
            {
                let (done, left) = (bar.position(), bar.eta().as_secs());
                say(&format!("{done} of {} trials, about {left}s left", trials.len()));
            }
            Ok(Tried { took_ms: milliseconds(began.elapsed()), ..tried })
        });
        tried.into_iter().collect()
    }

    /// What the findings' cases share. A zip is unpacked for them beside the reports.
    fn spec(&self, case: &Case, variant: Variant) -> Result<Spec> {
        let root =
            if case.is_zip() { case.copy_into(&self.findings.output)? } else { case.root.clone() };
        let own =
            Spec { recording: None, faults: Vec::new(), steps: Vec::new(), ..case.spec.clone() };
        Ok(Spec {
            description: String::new(),
            versions: variant.version.into_iter().collect(),
            // A finding may rest on what exists, which takes the emulator to know.
            on_miss: if own.cassette.is_some() { OnMiss::Emulate } else { OnMiss::Fail },
            ..own.moved(&root, Path::new("."))
        })
    }
}

impl Findings {
    pub fn accepted(&self) -> Result<Accepted> {
        let file = self.baseline.as_ref().filter(|file| file.exists() || !self.accept);
        Ok(file.map(|file| Accepted::read(file)).transpose()?.unwrap_or_default())
    }

    /// Writes the cases and the reports, and gives the exit status.
    pub fn conclude(
        &self,
        results: &Results,
        mut accepted: Accepted,
        reports: &Reports,
    ) -> Result<ExitCode> {
        if let Some(file) = self.baseline.as_ref().filter(|_| self.accept) {
            accepted.add(&results.findings(&accepted), file)?;
        }
        let (findings, output) = (results.findings(&accepted), &self.output);
        let report = Report { results, findings: &findings, output };
        if !reports.json {
            print(&report.text())?;
        }
        reports.write(&report, report.junit())?;
        sweep::save_cases(results, &findings, output)?;
        write_atomically(&output.join("summary.md"), report.markdown().as_bytes())?;
        let page = output.join("report.html");
        write_atomically(&page, report.html().as_bytes())?;
        say(&results.headline());
        say(&format!("{}; see {}", report.conclusion(), page.display()));
        let ran_none = !results.trials.is_empty()
            && results.trials.iter().all(|it| it.verdict == Verdict::NotRun);
        Ok(ExitCode::from(match findings.iter().find(|finding| !finding.accepted) {
            Some(finding) if finding.verdict.is_finding() => 1,
            None if !ran_none => 0,
            _ => OWN_FAILURE,
        }))
    }
}
