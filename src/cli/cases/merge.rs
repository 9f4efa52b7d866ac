//! `armtape merge`

use std::path::PathBuf;
use std::process::ExitCode;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::reports::Reports;
use super::sweep::Findings;
use crate::cli::print;
use crate::error::{Explain, Result};
use crate::store::read_text;
use crate::{case, sweep};

#[derive(clap::Args)]
pub struct Arguments {
    /// What each shard printed with --json
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reports: Reports,
    #[command(flatten, next_help_heading = "Sweeps")]
    findings: Findings,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        if self.read::<Value>()?.iter().any(|part| part.get("trials").is_some()) {
            let results = sweep::Results::merge(self.read()?)?;
            return self.findings.conclude(&results, self.findings.accepted()?, &self.reports);
        }
        let results = case::Results::merge(self.read()?)?;
        if !self.reports.json {
            print(&results.cases.iter().map(case::CaseResult::told).collect::<String>())?;
        }
        super::test::conclude(&results, &self.reports)
    }

    fn read<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let read = |file: &PathBuf| {
            serde_json::from_str(&read_text(file)?).explain(
                format_args!("{} is not a shard's results", file.display()),
                "give what `armtape test --json`, or else `armtape sweep --json`, printed; a shard that could not start prints nothing",
            )
        };
        self.files.iter().map(read).collect()
    }
}
