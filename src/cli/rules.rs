//! The commands about fault rules.

mod faults;

use std::process::ExitCode;

use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the fault presets, show one, or check a rule file
    Faults(faults::Arguments),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Faults(arguments) => arguments.run().map(|()| ExitCode::SUCCESS),
        }
    }
}
