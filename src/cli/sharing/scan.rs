//! `armtape scan`

use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;

use walkdir::WalkDir;

use crate::cassette::StandInKind;
use crate::cli::{print, print_json, redaction, say};
use crate::error::{Explain, Result};

use crate::scan;
use crate::text::count;

#[derive(clap::Args)]
pub struct Options {
    /// Files, or folders to search. `.git`, `.terraform` and `.armtape` are passed over
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Do not report IDs, e-mail addresses or IP addresses
    #[arg(long)]
    secrets_only: bool,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    redaction: redaction::Options,
}

impl Options {
    pub fn run(self) -> Result<ExitCode> {
        let rules = self.redaction.rules()?;
        let (mut findings, mut scanned) = (Vec::new(), 0);
        for root in &self.files {
            let attempt = format_args!("cannot read {}", root.display());
            root.metadata().explain(attempt, CHECK)?;
            let entries = WalkDir::new(root).sort_by_file_name().into_iter();
            let is_private = |name: &std::ffi::OsStr| {
                [".git", ".terraform", ".armtape"].iter().any(|it| name == *it)
            };
            for entry in entries.filter_entry(|it| it.depth() == 0 || !is_private(it.file_name())) {
                let entry = entry.explain(attempt, CHECK)?;
                if entry.path().is_file() || (entry.depth() == 0 && !entry.path().is_dir()) {
                    let name = entry.path().display().to_string();
                    let file = File::open(entry.path())
                        .explain(format_args!("cannot read {name}"), CHECK)?;
                    findings.extend(scan::file(&name, file, &rules)?);
                    scanned += 1;
                }
            }
        }
        findings.retain(|it| {
            !self.secrets_only || matches!(it.kind, StandInKind::Secret | StandInKind::Word)
        });
        if self.json {
            print_json(&findings)?;
        } else {
            print(&findings.iter().map(|finding| format!("{finding}\n")).collect::<String>())?;
        }
        say(&format!("{} in {}", count(findings.len(), "finding"), count(scanned, "file")));
        Ok(ExitCode::from(u8::from(!findings.is_empty())))
    }
}

const CHECK: &str = "check the path and its permissions";
