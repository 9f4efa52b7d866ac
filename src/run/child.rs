//! Runs the wrapped command, and passes each signal on to it exactly once.
//!
//! A second interrupt makes Terraform quit without saving its state.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use tokio::runtime::Runtime;

use super::Session;
use crate::error::{Error, Explain, Result};

/// Keeps signals from ending this process, from the moment that it is made.
pub struct Signals {
    runtime: Runtime,
    listener: system::Listener,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let catch = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let listener = runtime.block_on(async { system::Listener::new() })?;
            io::Result::Ok(Self { runtime, listener })
        };
        catch().explain("cannot listen for signals", "raise the limit on open files")
    }

    /// Whether a signal has come since the last look.
    pub fn has_come(&mut self) -> bool {
        self.runtime.block_on(async {
            tokio::time::timeout(Duration::from_millis(1), self.listener.next()).await.is_ok()
        })
    }

    /// Waits for an interrupt or a request to end.
    pub fn wait(&mut self) {
        self.runtime.block_on(self.listener.next());
    }
}

/// Runs a command through the session until it exits, and returns its status as a shell would.
pub fn wrap(session: &Session, mut command: Command, signals: &mut Signals) -> Result<i32> {
    session.prepare(&mut command);
    let program = command.get_program().display().to_string();
    let mut relay = system::Relay::prepare(&mut command);
    let status = signals.runtime.block_on(async {
        let mut child = tokio::process::Command::from(command).spawn()?;
        let pid = child.id().unwrap_or_default();
        let _watch = session.watch(pid);
        let mut was_signalled = false;
        let status = loop {
            tokio::select! {
                status = child.wait() => break status,
                signal = signals.listener.next() => relay.pass_on(signal, pid),
            }
            was_signalled = true;
        };
        if was_signalled {
            tokio::select! {
                _ = tokio::time::timeout(LAST_WORDS, relay.see_out(pid)) => {}
                _ = signals.listener.next() => {}
            }
        }
        status
    });
    status
        .map(code)
        .map_err(|cause| Error::new(format_args!("cannot run {program}: {cause}"), RUNNABLE))
}

/// How long what a signalled command left running is still served.
const LAST_WORDS: Duration = Duration::from_secs(60);
pub(super) const RUNNABLE: &str = "check that it is installed, executable and on the PATH";

fn code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

#[cfg(unix)]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use rustix::process::{
        Pid, Signal, getpgrp, kill_process, kill_process_group, test_kill_process_group,
    };
    use tokio::signal::unix::{self, SignalKind};

    pub struct Listener([unix::Signal; 3]);

    impl Listener {
        pub fn new() -> io::Result<Self> {
            Ok(Self([
                unix::signal(SignalKind::interrupt())?,
                unix::signal(SignalKind::terminate())?,
                unix::signal(SignalKind::hangup())?,
            ]))
        }

        pub async fn next(&mut self) -> Signal {
            let [interrupt, terminate, hangup] = &mut self.0;
            tokio::select! {
                _ = interrupt.recv() => Signal::INT,
                _ = terminate.recv() => Signal::TERM,
                _ = hangup.recv() => Signal::HUP,
            }
        }
    }

    pub struct Relay {
        terminal: Option<File>,
        has_interrupted: bool,
    }

    impl Relay {
        /// At a terminal the child stays in this process group, or its prompt would stall. Elsewhere it
        /// gets its own, so that a signal to the whole group reaches it only from here.
        pub fn prepare(command: &mut Command) -> Self {
            let terminal = File::open("/dev/tty").ok();
            if terminal.is_none() {
                command.process_group(0);
            }
            Self { terminal, has_interrupted: false }
        }

        /// A script that is told to end does so at once, and leaves its Terraform running.
        pub async fn see_out(&self, child: u32) {
            let Some(group) = Pid::from_raw(child as i32).filter(|_| self.terminal.is_none())
            else {
                return;
            };
            if !self.has_interrupted {
                let _ = kill_process_group(group, Signal::INT);
            }
            while test_kill_process_group(group).is_ok() {
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            }
        }

        pub fn pass_on(&mut self, signal: Signal, child: u32) {
            self.has_interrupted |= signal == Signal::INT;
            let Some(child) = Pid::from_raw(child as i32) else { return };
            // The child may have just exited.
            let _ = match &self.terminal {
                Some(terminal)
                    if signal == Signal::INT
                        && rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp()) =>
                {
                    Ok(())
                }
                // As Ctrl-C would: a script does not pass it on to the Terraform that it waits for.
                None if signal == Signal::INT => kill_process_group(child, signal),
                _ => kill_process(child, signal),
            };
        }
    }
}

#[cfg(windows)]
mod system {
    use std::io;
    use std::process::Command;

    pub struct Listener(tokio::signal::windows::CtrlC);

    impl Listener {
        pub fn new() -> io::Result<Self> {
            tokio::signal::windows::ctrl_c().map(Self)
        }

        pub async fn next(&mut self) {
            self.0.recv().await;
        }
    }

    /// The console gives Ctrl-C to every process on it, so there is nothing to pass on.
    pub struct Relay;

    impl Relay {
        pub fn prepare(_: &mut Command) -> Self {
            Self
        }

        pub async fn see_out(&self, _: u32) {}

        pub fn pass_on(&mut self, (): (), _: u32) {}
    }
}
