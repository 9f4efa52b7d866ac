//! `record`, `replay`, `emulate` and `forward`: one run, with a different backend each.

mod options;

use std::cell::RefCell;
use std::fs;
use std::path::Path;
use std::process::{self, ExitCode};
use std::sync::Arc;

use walkdir::WalkDir;

use self::options::{Common, OfflineOptions, Replacing};
use super::{OWN_FAILURE, print, say};
use crate::case::OnMiss;
use crate::error::{Explain, Result};
use crate::replay::Tape;
use crate::run::sandbox::{self, Sandbox};
use crate::run::{self, Environment, Mode, Session, Signals, Summary};
use crate::store::{CassettePath, Store, write_private};
use crate::terraform::Invocation;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Pass traffic to Azure and record it
    Record {
        /// A name, for cassettes/NAME.json, or a path
        cassette: CassettePath,
        #[command(flatten)]
        replacing: Replacing,
        #[command(flatten)]
        common: Common,
    },
    /// Answer from a cassette, offline
    Replay {
        /// A name, for cassettes/NAME.json, or a path
        cassette: CassettePath,
        /// What to do with a request that the cassette cannot answer
        #[arg(long, value_enum, default_value_t)]
        on_miss: OnMiss,
        #[command(flatten)]
        offline: OfflineOptions,
        #[command(flatten)]
        common: Common,
    },
    /// Answer from a built-in model of ARM, offline
    Emulate {
        #[command(flatten)]
        offline: OfflineOptions,
        #[command(flatten)]
        common: Common,
    },
    /// Pass traffic to Azure, and record nothing
    Forward {
        #[command(flatten)]
        common: Common,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let store = Store::here();
        let (Self::Record { common, .. }
        | Self::Replay { common, .. }
        | Self::Emulate { common, .. }
        | Self::Forward { common }) = &self;
        let here = std::env::current_dir()
            .explain("cannot tell the current folder", "change to one that exists")?;
        let invocation = Invocation::new(&common.words(), &here, run::inherited());
        // One from an earlier run would say that this proxy is ready.
        common.env_file.iter().for_each(|file| drop(fs::remove_file(file)));
        let (mut settings, mut signals) = (common.settings()?, Signals::catch()?);
        let mut sandbox = None;
        let recorded = match &self {
            Self::Forward { .. } => None,
            Self::Record { cassette, replacing, .. } => Some((cassette, replacing)),
            Self::Replay { offline, .. } | Self::Emulate { offline, .. } => {
                let mut mode = offline.mode(common)?;
                let mut start = None;
                if let Self::Replay { cassette, on_miss, .. } = &self {
                    let tape = Arc::new(Tape::new(store.load(cassette)?));
                    start = if offline.sandbox { store.starting_state(cassette)? } else { None };
                    // That state names the recording's stand-ins, not the user's own subscription.
                    mode.identity = start.is_some().then(|| tape.identity());
                    mode.catalog = mode.catalog.filter(|_| *on_miss == OnMiss::Emulate);
                    mode.tape = Some(tape);
                }
                if offline.sandbox {
                    let copy =
                        sandbox.insert(make_sandbox(&here, &invocation, common, &mut signals)?);
                    start.iter().try_for_each(|state| copy.start_from(&invocation, state))?;
                    settings.sandbox = Some(copy.root().to_owned());
                }
                settings.mode = Mode::Offline(mode);
                offline.record.as_ref().map(|cassette| (cassette, &offline.replacing))
            }
        };
        if let Some((cassette, replacing)) = recorded {
            settings.recording =
                Some(store.record(cassette, replacing.existing(), invocation.title())?);
        }
        serve(Session::start(settings)?, common, &here, sandbox.as_ref(), signals)
    }
}

fn make_sandbox(
    here: &Path,
    invocation: &Invocation,
    common: &Common,
    signals: &mut Signals,
) -> Result<Sandbox> {
    let named = invocation.variable_files();
    let sources: Vec<&Path> = [here, &invocation.folder]
        .into_iter()
        .chain(named.iter().filter(|file| file.exists()).map(AsRef::as_ref))
        .collect();
    let sandbox = Sandbox::copy(&sources)?;
    // A script may run Terraform in any folder where that has been done before.
    let inner = WalkDir::new(here)
        .min_depth(1)
        .into_iter()
        .filter_entry(sandbox::is_copied)
        .flatten()
        .take_while(|_| !invocation.is_terraform());
    let initialised = inner.filter(|folder| folder.path().join(".terraform").is_dir());
    let others =
        initialised.map(|folder| Invocation::new(&common.words(), folder.path(), run::inherited()));
    let signals = RefCell::new(signals);
    for each in std::iter::once(invocation.clone()).chain(others) {
        sandbox.initialise(&each, each.terraform(), &|| signals.borrow_mut().has_come())?;
    }
    Ok(sandbox)
}

fn serve(
    session: Session,
    common: &Common,
    here: &Path,
    sandbox: Option<&Sandbox>,
    mut signals: Signals,
) -> Result<ExitCode> {
    let Some((program, arguments)) = common.command.split_first() else {
        say(&format!("serving on {}; stop with Ctrl-C", session.address()));
        print(&exports(session.environment()))?;
        write_env_file(common, session.environment())?;
        signals.wait();
        common.env_file.iter().for_each(|file| drop(fs::remove_file(file)));
        return Ok(conclude(&session.finish(None), 0));
    };
    let mut command = process::Command::new(program);
    for argument in arguments {
        let chdir = argument.to_str().and_then(|argument| argument.strip_prefix("-chdir="));
        match sandbox.zip(chdir) {
            Some((sandbox, folder)) => {
                command.arg(format!("-chdir={}", sandbox.path_of(&here.join(folder)).display()))
            }
            None => command.arg(argument),
        };
    }
    if let Some(sandbox) = sandbox {
        let folder = sandbox.path_of(here);
        Sandbox::confine(command.current_dir(&folder).env("PWD", &folder));
    }
    session.admit(&Invocation::of(&command))?;
    write_env_file(common, session.environment())?;
    let status = run::wrap(&session, command, &mut signals)?;
    Ok(conclude(&session.finish(Some(status)), status))
}

fn conclude(summary: &Summary, status: i32) -> ExitCode {
    summary.lines().iter().for_each(|line| say(line));
    let doubts = summary.doubts();
    doubts.iter().chain(&summary.failures).for_each(|error| say(&format!("error: {error}")));
    let proves_nothing = !doubts.is_empty() || summary.never_got_through();
    if !summary.failures.is_empty() || (status == 0 && proves_nothing) {
        return ExitCode::from(OWN_FAILURE);
    }
    ExitCode::from(u8::try_from(status).unwrap_or(1))
}

fn exports(environment: &Environment) -> String {
    let quoted = |value| shlex::try_quote(value).unwrap_or_default();
    environment
        .variables()
        .map(|(name, value)| format!("export {name}={}\n", quoted(value)))
        .collect()
}

fn write_env_file(common: &Common, environment: &Environment) -> Result<()> {
    let lines: String =
        environment.variables().map(|(name, value)| format!("{name}={value}\n")).collect();
    common.env_file.iter().try_for_each(|file| write_private(file, lines.as_bytes()))
}
