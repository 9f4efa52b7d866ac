//! What `test` and `sweep` share: their options, and the line that shows progress.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Trust;
use crate::case::{Case, OnMiss, Options, Shard, Stop};
use crate::cli::{redaction, say};
use crate::clock::Clock;
use crate::error::Result;
use crate::fault::Span;

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// How many to run at once [default: one more than the cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Do only this machine's part, such as 2/3; `armtape merge` joins the parts
    #[arg(long, value_name = "I/N", default_value_t = Shard::WHOLE, hide_default_value = true)]
    pub shard: Shard,
    /// The real time that a case or a trial may take, in place of the case's own
    #[arg(long, value_name = "SPAN", value_parser = limit)]
    time_limit: Option<Span>,
    /// Use this locally built provider in place of the released one
    #[arg(long, value_name = "FILE")]
    provider: Option<PathBuf>,
    /// Use this release of the provider in place of the case's (repeatable for `test`)
    #[arg(long, value_name = "VERSION")]
    provider_version: Vec<String>,
    /// The Terraform or OpenTofu to run [default: terraform, or else tofu]
    #[arg(long, value_name = "PROGRAM", env = "ARMTAPE_TERRAFORM")]
    terraform: Option<PathBuf>,
    /// What to do with a request that the cassette cannot answer, whatever the case says
    #[arg(long, value_enum)]
    on_miss: Option<OnMiss>,
    /// Whether the provider's own sleeps and timeouts are skipped
    #[arg(long, value_parser = ["auto", "real"], default_value = "auto")]
    clock: String,
    #[command(flatten)]
    pub trust: Trust,
    #[command(flatten)]
    redaction: redaction::Options,
}

impl Running {
    /// Terraform spends part of its time waiting, so one more keeps every core busy.
    pub fn jobs(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.jobs.map_or(cores + 1, NonZeroUsize::get)
    }

    pub fn adjusted(&self, mut case: Case) -> Case {
        case.spec.time_limit = self.time_limit.or(case.spec.time_limit);
        case
    }

    /// From here on, Ctrl-C ends the work and not the process.
    pub fn options(&self) -> Result<Options> {
        let real_clock = self.clock == "real"
            || Clock::skipping()
                .inspect_err(|why| say(&format!("using the real clock: {why}")))
                .is_err();
        Ok(Options {
            terraform: self.terraform.clone(),
            versions: self.provider_version.clone(),
            provider: self.provider.clone(),
            on_miss: self.on_miss,
            without_faults: false,
            real_clock,
            redaction: Some(self.redaction.rules()?),
            stop: Stop::on_signal()?,
        })
    }
}

/// Drawn only on a terminal.
pub fn progress(total: usize, noun: &str) -> ProgressBar {
    let template = format!("{{bar:30}} {{pos}}/{{len}} {noun}, about {{eta}} left {{wide_msg}}");
    let style = ProgressStyle::with_template(&template).expect("the template is fixed");
    let bar =
        ProgressBar::new(total as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(500));
    }
    bar
}

pub fn limit(text: &str) -> Result<Span, String> {
    text.parse().and_then(Span::positive)
}
