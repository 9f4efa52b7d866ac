//! Keeps real Terraform state and invented state apart.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Environment, Mode, Settings};
use crate::arm::{Cloud, Identity, Service};
use crate::error::{Error, Result};
use crate::exchange::Request;
use crate::pipeline::{Carry, Pipeline};
use crate::store::Store;
use crate::terraform::{Invocation, Location, has_resources};

pub struct Guard {
    wants: Wants,
    sandbox: Option<PathBuf>,
    seen: Mutex<Seen>,
}

/// The state that suits a run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wants {
    Real,
    Invented,
    /// The run records an offline armtape, which does the guarding.
    Any,
}

#[derive(Default)]
struct Seen {
    child: Option<u32>,
    looked: Option<Instant>,
    admitted: Vec<(Invocation, Location)>,
    has_resumed: bool,
    refusal: Option<Error>,
}

impl Guard {
    pub fn new(settings: &Settings, inherited: &Environment) -> Self {
        let wants = match settings.mode {
            Mode::Offline(_) => Wants::Invented,
            Mode::Live if inherited.leads_offline() => Wants::Any,
            Mode::Live => Wants::Real,
        };
        let sandbox = settings
            .sandbox
            .as_ref()
            .map(|sandbox| sandbox.canonicalize().unwrap_or(sandbox.clone()));
        Self { wants, sandbox, seen: Mutex::default() }
    }

    pub fn follow(&self, child: u32) {
        self.seen.lock().child = Some(child);
    }

    /// Admits any Terraform that the child has started since the last look. After one refusal,
    /// nothing more is answered.
    pub fn check(&self, request: &Request, pipeline: &Pipeline) -> Result<()> {
        let mut seen = self.seen.lock();
        let Some(child) = seen.child else { return Ok(()) };
        // A provider begins by logging in, and takes longer than the interval to start.
        let logs_in =
            || Cloud::of(request.host()).is_some_and(|(_, service)| service == Service::Login);
        if seen.refusal.is_none()
            && (seen.looked.is_none_or(|looked| looked.elapsed() > LOOK_INTERVAL) || logs_in())
        {
            seen.looked = Some(Instant::now());
            seen.refusal = Invocation::running_under(child)
                .iter()
                .try_for_each(|invocation| self.judge(&mut seen, invocation, pipeline))
                .err();
        }
        seen.refusal.clone().map_or(Ok(()), Err)
    }

    pub fn admit(&self, invocation: &Invocation, pipeline: &Pipeline) -> Result<()> {
        self.judge(&mut self.seen.lock(), invocation, pipeline)
    }

    fn judge(&self, seen: &mut Seen, invocation: &Invocation, pipeline: &Pipeline) -> Result<()> {
        let location = invocation.location();
        if seen
            .admitted
            .iter()
            .any(|(known, at)| known.folder == invocation.folder && *at == location)
        {
            return Ok(());
        }
        match (&location, self.wants) {
            (Location::Remote(backend), Wants::Invented) => {
                let problem = format!(
                    "{} keeps its state in a remote backend ({backend}), which an offline run would fill with invented resources",
                    invocation.folder.display()
                );
                return Err(Error::new(problem, USE_SANDBOX));
            }
            (Location::Local(files), Wants::Invented | Wants::Real) => {
                for file in files.iter().filter(|file| !self.is_scratch(file)) {
                    let Ok(state) = fs::read(file) else { continue };
                    let store = Store::of(&invocation.folder);
                    self.judge_state(file, &state, &store)?;
                    if self.wants == Wants::Invented && !seen.has_resumed {
                        seen.has_resumed = resume(file, &state, &store, pipeline)?;
                    }
                }
            }
            _ => {}
        }
        let secrets = invocation.sensitive_values();
        pipeline.with_redactor(|redactor| {
            secrets.iter().for_each(|secret| redactor.learn_secret(secret))
        });
        seen.admitted.push((invocation.clone(), location));
        Ok(())
    }

    fn judge_state(&self, file: &Path, state: &[u8], store: &Store) -> Result<()> {
        // A run that was killed had no time to mark its state.
        let names_made_up_subscription =
            || memchr::memmem::find(state, Identity::default().subscription.as_bytes()).is_some();
        let file = file.display();
        match self.wants {
            _ if !has_resources(state) => Ok(()),
            Wants::Invented if !store.is_invented(state) => Err(Error::new(
                format_args!(
                    "{file} holds resources that no offline run left there, and an offline run would overwrite them"
                ),
                USE_SANDBOX,
            )),
            Wants::Real if store.is_invented(state) || names_made_up_subscription() => {
                let problem = format!(
                    "{file} holds invented resources from an offline run, which do not exist in Azure"
                );
                Err(Error::new(
                    problem,
                    "delete that file, and use --sandbox to keep offline runs out of this folder",
                ))
            }
            _ => Ok(()),
        }
    }

    fn is_scratch(&self, file: &Path) -> bool {
        let real = file.ancestors().find_map(|existing| existing.canonicalize().ok());
        self.sandbox.as_ref().zip(real).is_some_and(|(sandbox, real)| real.starts_with(sandbox))
    }

    pub fn admitted(&self) -> Vec<Invocation> {
        self.seen.lock().admitted.iter().map(|(invocation, _)| invocation.clone()).collect()
    }

    pub fn refusal(&self) -> Option<Error> {
        self.seen.lock().refusal.clone()
    }

    /// Marks the states that an offline run leaves as invented, and keeps its story beside each.
    pub fn carry_over(&self, pipeline: &Pipeline) -> Result<()> {
        for (invocation, location) in &self.seen.lock().admitted {
            let Location::Local(files) = location else { continue };
            for file in files.iter().filter(|file| !self.is_scratch(file)) {
                let Some(state) = fs::read(file).ok().filter(|state| !state.is_empty()) else {
                    continue;
                };
                let Some(carry) = pipeline.backend().with_offline(|offline| offline.carry()) else {
                    return Ok(());
                };
                Store::of(&invocation.folder).carry_over(file, &state, &carry)?;
            }
        }
        Ok(())
    }
}

/// Goes on with the story that left this state, if this run has not begun one of its own.
fn resume(file: &Path, state: &[u8], store: &Store, pipeline: &Pipeline) -> Result<bool> {
    let is_over = |carry: &Carry| carry.has_cleaned_up() && !has_resources(state);
    let Some(carry) = store
        .carried::<Carry>(file, state)?
        .filter(|carry| !is_over(carry) && pipeline.tally().answers.is_empty())
    else {
        return Ok(false);
    };
    let resumed = pipeline.backend().with_offline(|offline| offline.resume(carry)) == Some(true);
    if !resumed && has_resources(state) {
        tracing::warn!(
            "{} was left by another cassette or by the emulator, so this run knows nothing of it; delete it to start afresh",
            file.display()
        );
    }
    Ok(resumed)
}

const USE_SANDBOX: &str = "add --sandbox to run in a scratch copy with a state of its own";
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
