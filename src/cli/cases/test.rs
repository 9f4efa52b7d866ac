//! `armtape test`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use indexmap::IndexSet;

use super::reports::Reports;
use super::running::{Running, progress};
use crate::case::{Case, CaseResult, Options, Results, Variant, in_parallel, slug};
use crate::cli::{OWN_FAILURE, print, say};
use crate::error::{Error, Explain, Result};
use crate::har::milliseconds;
use crate::store::{fingerprint, write_atomically};

#[derive(clap::Args)]
pub struct Arguments {
    /// Cases, as folders or zips, or folders to search for them
    #[arg(required = true, value_name = "CASE")]
    cases: Vec<PathBuf>,
    /// Take the faults out, to see that they are what makes a case do as it expects
    #[arg(long)]
    without_faults: bool,
    /// Write the `recording` of each case that passes
    #[arg(long, conflicts_with_all = ["without_faults", "provider_version"])]
    record: bool,
    /// Where the cassette of each failure is kept
    #[arg(long, value_name = "DIR", default_value = "armtape-failures")]
    keep: PathBuf,
    #[command(flatten)]
    reports: Reports,
    #[command(flatten)]
    running: Running,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let found = self.cases.iter().map(|path| Case::find(path)).collect::<Result<Vec<_>>>()?;
        let mut cases = Vec::new();
        for path in found.into_iter().flatten().collect::<IndexSet<_>>() {
            let case = self.running.adjusted(Case::load(&path)?);
            self.running.trust.before_test(&case)?;
            if self.record && case.is_zip() {
                return Err(
                    Error::new("a zip cannot be recorded into", "unpack it first").at(&case.name)
                );
            }
            cases.push(case);
        }
        let options = Options { without_faults: self.without_faults, ..self.running.options()? };
        let all = cases
            .iter()
            .flat_map(|case| case.variants(&options).into_iter().map(move |it| (case, it)));
        let all = all.filter(|(_, variant)| !(self.record && variant.replays));
        let names =
            all.clone().map(|(case, variant)| case.name.clone() + &variant.suffix(&options));
        let suite = fingerprint(names.collect::<Vec<_>>().join("\n").as_bytes());
        let shard = self.running.shard;
        let own: Vec<_> = all.zip(0..).filter(|it| shard.has(it.1)).map(|it| it.0).collect();

        let bar = progress(own.len(), "cases");
        let cases = in_parallel(&own, self.running.jobs(), |(case, variant)| {
            options.stop.check()?;
            let result = self.result(case, variant, &options);
            options.stop.check()?;
            bar.inc(1);
            bar.suspend(|| if self.reports.json { Ok(()) } else { print(&result.told()) })?;
            Ok(result)
        });
        drop(bar);
        let cases = cases.into_iter().collect::<Result<_>>()?;
        conclude(&Results { shard, suite, cases }, &self.reports)
    }

    fn result(&self, case: &Case, variant: &Variant, options: &Options) -> CaseResult {
        let started = Instant::now();
        let mut result = CaseResult {
            name: format!("{}{}", case.name, variant.suffix(options)),
            description: case.spec.description.clone(),
            ..CaseResult::default()
        };
        let mut attempt = || {
            let scratch =
                tempfile::tempdir().explain("cannot make a temporary folder", "check TMPDIR")?;
            let recording =
                case.spec.recording.as_ref().filter(|_| self.record).map(|it| case.path(it));
            let packed =
                recording.as_ref().is_some_and(|it| it.extension().is_some_and(|it| it == "gz"));
            let name = format!("{}.json{}", slug(&result.name), if packed { ".gz" } else { "" });
            let traffic = scratch.path().join(&name);
            result.outcome = case.run(variant, options, Some(&traffic))?;
            if result.outcome.passed() {
                return recording.iter().try_for_each(|recording| copy(&traffic, recording));
            }
            if traffic.exists() {
                let kept = self.keep.join(name);
                match copy(&traffic, &kept) {
                    Ok(()) => result.cassette = Some(kept.display().to_string()),
                    Err(error) => say(&format!("the traffic was not kept: {error}")),
                }
            }
            Ok(())
        };
        result.error = attempt().err().map(|error: Error| error.to_string());
        result.passed = result.error.is_none() && result.outcome.passed();
        result.took_ms = milliseconds(started.elapsed());
        result
    }
}

/// Writes the reports, and gives the exit status.
pub fn conclude(results: &Results, reports: &Reports) -> Result<ExitCode> {
    reports.write(results, results.junit())?;
    say(&results.headline());
    Ok(ExitCode::from(match results.cases.iter().any(|case| case.error.is_some()) {
        true => OWN_FAILURE,
        false => u8::from(results.cases.iter().any(|case| !case.passed)),
    }))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let content = std::fs::read(from)
        .explain("there is no traffic to record", "give the case a step that calls Azure")?;
    write_atomically(to, &content)
}
