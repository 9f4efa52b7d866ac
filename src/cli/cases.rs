//! The commands that run cases.

mod consent;
mod merge;
mod reports;
mod running;
mod sweep;
mod test;

use std::process::ExitCode;

pub use consent::Trust;

use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run cases, and compare each with what it expects
    Test(Box<test::Arguments>),
    /// Try each fault on each of a case's requests, and judge what Terraform does
    Sweep(Box<sweep::Arguments>),
    /// Join the results of the shards of a test or a sweep
    Merge(merge::Arguments),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Test(arguments) => arguments.run(),
            Self::Sweep(arguments) => arguments.run(),
            Self::Merge(arguments) => arguments.run(),
        }
    }
}
