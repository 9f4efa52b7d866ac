//! The commands that make files safe to post.

mod scan;
mod share;

use std::process::ExitCode;

use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a zip for a bug report: a redacted case, checked offline and scanned
    ///
    /// Prints Markdown to paste. Nothing is written unless the case goes as the recording did and
    /// the scan finds nothing.
    Share(share::Options),
    /// Look for secrets and identities in cassettes, cases, zips and logs
    ///
    /// Says where each one is, without printing it. Exits with 1 if it finds any.
    Scan(scan::Options),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Share(options) => options.run(),
            Self::Scan(options) => options.run(),
        }
    }
}
