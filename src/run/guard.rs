//! Keeps real Terraform state and invented state apart.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use memchr::memmem;
use parking_lot::Mutex;

use super::{Environment, Mode, Settings};
use crate::arm::{Cloud, Service};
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
    admitted: Vec<Admitted>,
    /// The Terraforms that have been judged.
    pids: Vec<u32>,
    has_resumed: bool,
    refusal: Option<Error>,
}

/// A state that this run may use.
struct Admitted {
    invocation: Invocation,
    location: Location,
    /// Whether a Terraform has been seen to use it. Until then, a script may put any state there.
    is_in_use: bool,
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
            let mut started = Invocation::running_under(child);
            started.retain(|(pid, _)| !seen.pids.contains(pid));
            seen.pids.extend(started.iter().map(|(pid, _)| pid));
            seen.refusal = started
                .iter()
                .try_for_each(|(_, invocation)| self.judge(&mut seen, invocation, true, pipeline))
                .err();
        }
        seen.refusal.clone().map_or(Ok(()), Err)
    }

    pub fn admit(&self, invocation: &Invocation, pipeline: &Pipeline) -> Result<()> {
        // Where running processes cannot be seen, any command may be using it.
        let is_in_use = invocation.is_terraform() || !cfg!(target_os = "linux");
        self.judge(&mut self.seen.lock(), invocation, is_in_use, pipeline)
    }

    fn judge(
        &self,
        seen: &mut Seen,
        invocation: &Invocation,
        is_in_use: bool,
        pipeline: &Pipeline,
    ) -> Result<()> {
        let location = invocation.location();
        let earlier = seen.admitted.iter().position(|known| {
            known.invocation.folder == invocation.folder && known.location == location
        });
        // Whatever is there may then be this run's own work, which is not marked until the run ends.
        let may_be_own = |state: &[u8]| {
            earlier.is_some_and(|earlier| {
                !is_of_azure(state)
                    || (seen.admitted[earlier].is_in_use && pipeline.tally().writes > 0)
            })
        };
        let store = Store::of(&invocation.folder);
        let states = self.states(invocation, &location)?;
        for (file, state) in states.iter().filter(|(_, state)| !may_be_own(state)) {
            self.judge_state(file, state, &store)?;
        }
        if let Some((file, state)) =
            states.first().filter(|_| self.wants == Wants::Invented && !seen.has_resumed)
        {
            seen.has_resumed = resume(file, state, &store, pipeline)?;
        }
        let secrets = invocation.sensitive_values();
        pipeline.with_redactor(|redactor| {
            secrets.iter().for_each(|secret| redactor.learn_secret(secret))
        });
        match earlier {
            Some(earlier) => seen.admitted[earlier].is_in_use |= is_in_use,
            None => {
                seen.admitted.push(Admitted { invocation: invocation.clone(), location, is_in_use })
            }
        }
        Ok(())
    }

    /// The state files that need judging, with their content.
    fn states<'a>(
        &self,
        invocation: &Invocation,
        location: &'a Location,
    ) -> Result<Vec<(&'a Path, Vec<u8>)>> {
        let files = match (location, self.wants) {
            (Location::Local(files), Wants::Invented | Wants::Real) => files,
            (Location::Remote(backend), Wants::Invented) => {
                let problem = format!(
                    "{} keeps its state in a remote backend ({backend}), which an offline run would fill with invented resources",
                    invocation.folder.display()
                );
                return Err(Error::new(
                    problem,
                    if self.sandbox.is_some() { STAY_INSIDE } else { USE_SANDBOX },
                ));
            }
            _ => return Ok(Vec::new()),
        };
        let Some(sandbox) = &self.sandbox else {
            return Ok(files
                .iter()
                .filter_map(|file| Some((file.as_path(), fs::read(file).ok()?)))
                .collect());
        };
        let is_inside = |file: &Path| {
            file.ancestors()
                .find_map(|existing| existing.canonicalize().ok())
                .is_some_and(|real| real.starts_with(sandbox))
        };
        match files.iter().find(|file| !is_inside(file)) {
            Some(outside) => Err(Error::new(
                format_args!("{} is outside the sandbox", outside.display()),
                STAY_INSIDE,
            )),
            None => Ok(Vec::new()),
        }
    }

    fn judge_state(&self, file: &Path, state: &[u8], store: &Store) -> Result<()> {
        // A mark does not outlast `terraform taint`, and a run that was killed leaves none. But the
        // made-up subscription and every stand-in begin like this.
        let has_made_up_subscription =
            || memmem::find(state, b"\"id\": \"/subscriptions/00000000-").is_some();
        let file = file.display();
        match self.wants {
            _ if !has_resources(state) => Ok(()),
            Wants::Invented if !store.is_invented(state) => Err(Error::new(
                format_args!(
                    "{file} holds resources that no offline run left there, and an offline run would overwrite them"
                ),
                USE_SANDBOX,
            )),
            Wants::Real if store.is_invented(state) || has_made_up_subscription() => {
                let problem = format!(
                    "{file} holds invented resources from an offline run, which do not exist in Azure"
                );
                Err(Error::new(
                    problem,
                    "move that file away, and use --sandbox to keep offline runs out of this folder",
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn admitted(&self) -> Vec<Invocation> {
        self.seen.lock().admitted.iter().map(|admitted| admitted.invocation.clone()).collect()
    }

    pub fn refusal(&self) -> Option<Error> {
        self.seen.lock().refusal.clone()
    }

    /// Marks the states that an offline run leaves as invented, and keeps its story beside each.
    pub fn carry_over(&self, pipeline: &Pipeline) -> Result<()> {
        let seen = self.seen.lock();
        if self.wants != Wants::Invented || seen.refusal.is_some() {
            return Ok(());
        }
        for Admitted { invocation, location, is_in_use } in &seen.admitted {
            let was_made_here =
                |state: &[u8]| !state.is_empty() && (*is_in_use || !is_of_azure(state));
            for (file, state) in self
                .states(invocation, location)?
                .into_iter()
                .filter(|(_, state)| was_made_here(state))
            {
                let carry = pipeline.backend().with_offline(|offline| offline.carry());
                Store::of(&invocation.folder).carry_over(file, &state, &carry)?;
            }
        }
        Ok(())
    }
}

fn is_of_azure(state: &[u8]) -> bool {
    has_resources(state)
        && [&b"/subscriptions/"[..], b"/providers/Microsoft."]
            .iter()
            .any(|path| memmem::find(state, path).is_some())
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
const STAY_INSIDE: &str = "give the command relative paths, and run `terraform init` in its folder first, so that the sandbox has a copy to use";
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
