//! The command line. Each command has a file of its own.

mod cases;
mod cassettes;
mod rules;
mod sharing;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use serde::Serialize;

use crate::error::{Explain, Result};
use crate::text::printable;

/// Record, replay and break the traffic between Terraform and Azure Resource Manager.
#[derive(Parser)]
#[command(name = "armtape", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Cases(cases::Command),
    #[command(flatten)]
    Sharing(sharing::Command),
    #[command(flatten)]
    Cassettes(cassettes::Command),
    #[command(flatten)]
    Rules(rules::Command),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { OWN_FAILURE } else { 0 });
        }
    };
    let result = match cli.command {
        Command::Cases(command) => command.run(),
        Command::Sharing(command) => command.run(),
        Command::Cassettes(command) => command.run(),
        Command::Rules(command) => command.run(),
    };
    result.unwrap_or_else(|error| {
        say(&format!("error: {error}"));
        ExitCode::from(OWN_FAILURE)
    })
}

/// armtape's own words, on stderr.
pub fn say(words: &str) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "armtape: {}", printable(words));
}

/// A command's data, on stdout. A reader that has left, as `head` does, is no failure.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(printable(text).as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => {
            result.explain("cannot write to standard output", "check where it is redirected to")
        }
    }
}

/// A command's data as JSON, on stdout.
pub fn print_json(data: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(data).expect("printed data has string keys");
    print(&(crate::text::printable_json(&json) + "\n"))
}

/// The exit status of armtape's own failures, as with `env` and `timeout`.
const OWN_FAILURE: u8 = 125;
