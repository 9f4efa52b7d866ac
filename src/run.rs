//! A run: the proxy on a thread of its own, and what a command needs in order to use it.

mod child;
mod environment;
mod front;
mod guard;
pub mod sandbox;
mod settings;
mod summary;
pub mod trust;

use std::net::SocketAddr;
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

pub use child::{Signals, wrap};
pub use environment::{Environment, inherited};
pub use settings::{Mode, OfflineMode, Settings};
pub use summary::Summary;

use self::front::{Front, Troubles};
use self::guard::Guard;
use crate::clock::{Clock, Watch};
use crate::emulate::{Emulator, Polls};
use crate::error::{Explain, Result};
use crate::exchange::Origin;
use crate::fault::Faults;
use crate::pace::{Pace, Pacer, Sleeps};
use crate::pipeline::{Azure, Backend, Offline, Parts, Pipeline};
use crate::proxy::{self, Dialer, Proxy, Upstream};
use crate::redact::{Key, Redactor};
use crate::store::{self, Recording};
use crate::terraform::{Invocation, has_resources};

/// A proxy that is serving. Dropping it stops it; [`Session::finish`] also seals its recording.
pub struct Session {
    front: Arc<Front>,
    address: SocketAddr,
    dialer: Dialer,
    environment: Environment,
    clock: Clock,
    recording: Option<Recording>,
    serving: Serving,
    /// Holds the certificate bundle and the Azure CLI's made-up profile.
    _scratch: TempDir,
}

struct Serving {
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl Session {
    /// Starts the proxy. It is ready when this returns.
    pub fn start(settings: Settings) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime
            .explain("cannot start", "raise the limit on open files, or close other programs")?;
        let listener = {
            let _entered = runtime.enter();
            proxy::listen(settings.listen)?
        };
        let address =
            listener.local_addr().explain("cannot listen", "try another --listen address")?;
        let inherited = Environment::of(&settings.environment);
        let dialer =
            Dialer::new(inherited.either("HTTPS_PROXY"), inherited.either("NO_PROXY"), address)?;
        let authority = trust::authority(settings.authority.as_deref())?;
        let (troubles, giving_up) = (Arc::new(Troubles::default()), CancellationToken::new());
        let clock = settings.mode.clock();
        let backend = backend(&settings, &inherited, &dialer, &giving_up, &troubles)?;
        let token = hex::encode(&store::random_bytes()[..16]);
        let scratch = store::scratch_folder("armtape-").explain(
            "cannot make a temporary folder",
            "check TMPDIR, and that the disk is not full",
        )?;
        let environment = Environment::for_child(
            &settings,
            address,
            authority.certificate(),
            &token,
            scratch.path(),
        )?;
        let pipeline = pipeline(&settings, backend, &clock);
        let front = Arc::new(Front::new(
            pipeline,
            Guard::new(&settings, &inherited),
            &settings.mode,
            token,
            troubles,
        ));

        let stop = CancellationToken::new();
        let proxy = Proxy {
            handler: front.clone(),
            authority,
            dialer: dialer.clone(),
            clock: clock.clone(),
        };
        let (stopped, serving_front) = (stop.clone(), front.clone());
        let log = if settings.narrates {
            tracing::dispatcher::get_default(Clone::clone)
        } else {
            tracing::Dispatch::none()
        };
        let thread = thread::spawn(move || {
            let _log = tracing::dispatcher::set_default(&log);
            runtime.block_on(async {
                stopped.run_until_cancelled(proxy.serve(listener)).await;
                // A write that Azure is still answering belongs in the recording.
                let _ = tokio::time::timeout(LAST_ANSWERS, serving_front.settled()).await;
                giving_up.cancel();
                serving_front.settled().await;
            });
            runtime.shutdown_background();
        });
        Ok(Self {
            front,
            address,
            dialer,
            environment,
            clock,
            recording: settings.recording,
            serving: Serving { stop, thread: Some(thread) },
            _scratch: scratch,
        })
    }

    /// Where the proxy listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whether a live run reaches ARM through another proxy.
    pub(crate) fn has_upstream_proxy(&self) -> bool {
        self.dialer.is_chained(&http::Uri::from_static("https://management.azure.com"))
    }

    /// The variables that send a program's traffic through the proxy.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Gives a command that environment.
    pub fn prepare(&self, command: &mut Command) {
        self.environment.apply(command);
    }

    /// Runs a command through the proxy to its end, with the checks on its state, and collects its output.
    pub fn output(&self, command: &mut Command) -> Result<Output> {
        self.admit(&Invocation::of(command))?;
        self.prepare(command);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let output = child.and_then(|child| {
            let _watch = self.watch(child.id());
            child.wait_with_output()
        });
        output.explain(
            format_args!("cannot run {}", command.get_program().display()),
            child::RUNNABLE,
        )
    }

    /// Checks that a command's Terraform state suits this run, and takes what the run needs from it.
    pub fn admit(&self, invocation: &Invocation) -> Result<()> {
        self.front.guard.admit(invocation, &self.front.pipeline)?;
        let Some(recording) = &self.recording else { return Ok(()) };
        let Some(state) = invocation.pull_state() else { return Ok(()) };
        let redacted = self.pipeline().with_redactor(|redactor| redactor.state(&state));
        if has_resources(state.to_string().as_bytes()) {
            recording.start_from(&redacted)
        } else {
            Ok(())
        }
    }

    /// Follows a child process until the result is dropped: the clock skips its providers' sleeps,
    /// and each Terraform under it has its state checked.
    pub fn watch(&self, pid: u32) -> Watch {
        self.front.guard.follow(pid);
        self.clock.watch(pid)
    }

    /// The faults, the backend and the exchanges so far.
    pub fn pipeline(&self) -> &Pipeline {
        &self.front.pipeline
    }

    /// What has happened so far.
    pub fn summary(&self) -> Summary {
        Summary::of(self.pipeline(), &self.clock, &self.front)
    }

    /// Stops the proxy, keeps what the next command needs, and seals the recording.
    pub fn finish(mut self, exit_status: Option<i32>) -> Summary {
        self.serving.stop();
        let mut summary = self.summary();
        if self.recording.is_some() {
            for state in self.front.guard.admitted().iter().filter_map(Invocation::pull_state) {
                self.pipeline().with_redactor(|redactor| redactor.learn_state(&state));
            }
        }
        if let Some(recording) = self.recording.take() {
            summary.note_sealing(recording.seal(exit_status));
        }
        summary.failures.extend(self.front.guard.carry_over(self.pipeline()).err());
        summary
    }
}

impl Serving {
    fn stop(&mut self) {
        self.stop.cancel();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.stop();
    }
}

fn backend(
    settings: &Settings,
    inherited: &Environment,
    dialer: &Dialer,
    giving_up: &CancellationToken,
    troubles: &Arc<Troubles>,
) -> Result<Backend> {
    let Mode::Offline(mode) = &settings.mode else {
        let upstream =
            Upstream::new(dialer.clone(), inherited.get("SSL_CERT_FILE").map(AsRef::as_ref))?;
        let origin = if inherited.leads_offline() { Origin::Emulator } else { Origin::Azure };
        let troubles = troubles.clone();
        return Ok(Backend::Azure(Box::new(Azure::new(
            upstream,
            origin,
            giving_up.clone(),
            move |error| troubles.report(error),
        ))));
    };
    let identity = settings.identity();
    let polls = if mode.pace == Pace::Fast { Polls::Immediate } else { Polls::Realistic };
    let emulator = mode
        .catalog
        .clone()
        .map(|catalog| Emulator::new(catalog, settings.seed, identity.clone(), polls));
    Ok(Backend::Offline(Box::new(Mutex::new(Offline::new(
        &identity,
        mode.tape.clone(),
        emulator,
        mode.pace,
    )))))
}

fn pipeline(settings: &Settings, backend: Backend, clock: &Clock) -> Pipeline {
    // With no recording, stand-ins appear only in messages, and need not outlive the run.
    let key = settings.recording.as_ref().map_or_else(
        || Key::from_bytes(store::random_bytes()),
        |recording| recording.key().clone(),
    );
    let mut redactor = Redactor::new(&key, &settings.redaction);
    let offline = settings.mode.offline();
    let replayed = offline.and_then(|mode| mode.tape.as_ref()).map(|tape| tape.about());
    settings
        .recording
        .iter()
        .map(Recording::earlier)
        .chain(replayed)
        .for_each(|about| redactor.learn_about(about));
    redactor.learn_environment(&settings.environment);
    let sleeps = if clock.is_skipping() { Sleeps::Skipped } else { Sleeps::Real };
    Pipeline::new(Parts {
        backend,
        clock: clock.clone(),
        faults: Faults::new(settings.faults.clone(), settings.seed),
        pacer: offline.filter(|mode| mode.pace == Pace::Fast).map(|_| Pacer::new(sleeps)),
        redactor,
        journal: settings.recording.as_ref().map(Recording::journal),
        history: settings.history,
    })
}

const LAST_ANSWERS: Duration = Duration::from_secs(2);
