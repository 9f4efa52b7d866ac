//! The commands that run cases.

mod consent;
mod reports;
mod running;
mod test;

use std::process::ExitCode;

pub use consent::Trust;

use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run cases, and compare each with what it expects
    Test(Box<test::Arguments>),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Test(arguments) => arguments.run(),
        }
    }
}
