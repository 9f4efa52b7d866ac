//! The commands that make files safe to post.

mod scan;

use std::process::ExitCode;

use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Look for secrets and identities in cassettes, cases, zips and logs
    ///
    /// Says where each one is, without printing it. Exits with 1 if it finds any.
    Scan(scan::Options),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Scan(options) => options.run(),
        }
    }
}
