//! The command line. Each command has a file of its own.

mod ca;
mod cases;
mod cassettes;
mod doctor;
mod log;
mod modes;
mod redaction;
mod rules;
mod sharing;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use serde::Serialize;
use tracing::Level;

use crate::error::{Explain, Result};
use crate::text::printable;

/// Record, replay and break the traffic between Terraform and Azure Resource Manager.
#[derive(Parser)]
#[command(name = "armtape", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log every request
    #[arg(short, long, global = true, display_order = 1000)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Modes(Box<modes::Command>),
    #[command(flatten)]
    Cases(cases::Command),
    #[command(flatten)]
    Sharing(sharing::Command),
    #[command(flatten)]
    Cassettes(cassettes::Command),
    #[command(flatten)]
    Rules(rules::Command),
    /// Make a persistent CA, for macOS and Windows, and print the path of its certificate
    Ca(ca::Arguments),
    /// Check trust, proxy variables, Terraform and the clock, and say how to mend each
    Doctor(doctor::Arguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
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
    log::start(if cli.verbose { Level::DEBUG } else { Level::INFO });
    let result = match cli.command {
        Command::Modes(command) => command.run(),
        Command::Cases(command) => command.run(),
        Command::Sharing(command) => command.run(),
        Command::Cassettes(command) => command.run(),
        Command::Rules(command) => command.run(),
        Command::Ca(arguments) => arguments.run(),
        Command::Doctor(arguments) => arguments.run(),
        Command::Completions { shell } => completions(shell),
    };
    result.unwrap_or_else(|error| {
        say(&format!("error: {error}"));
        ExitCode::from(OWN_FAILURE)
    })
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "armtape", &mut script);
    print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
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
