//! One Go process: reading its next timer, and moving its clock.
//!
//! An idle Go program has one thread in `epoll_pwait`, with the time until its earliest timer as
//! the timeout, and all others in `futex`. That is not a documented interface, so a program that
//! looks any different is left alone.

use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::Pid;

use super::procfs::{Call, Process, State, Thread};
use super::step::Timer;
use super::vdso::Vdso;
use super::{Obstacle, sys};

#[derive(Debug)]
pub(super) struct Provider {
    process: Process,
    clock: Patch,
    /// When its poller was last made to wait afresh.
    woken: Option<Instant>,
}

#[derive(Debug)]
enum Patch {
    Pending,
    Installed(Vdso),
    Refused,
}

/// A provider found idle.
#[derive(Debug)]
pub(super) struct Nap {
    pub timer: Option<Timer>,
    poller: Thread,
    calls: Vec<(Thread, Call)>,
}

impl Provider {
    pub fn new(process: Process) -> Self {
        Self { process, clock: Patch::Pending, woken: None }
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    pub fn is_among(&self, pids: &[Pid]) -> bool {
        pids.contains(&self.process.pid) && self.process.require_alive().is_ok()
    }

    pub fn is_patched(&self) -> bool {
        matches!(self.clock, Patch::Installed(_))
    }

    pub fn nap(&self) -> Result<Nap, Obstacle> {
        let (mut calls, mut pollers) = (Vec::new(), Vec::new());
        for thread in Thread::all_of(self.process.pid)? {
            let call = thread.call()?.ok_or(Obstacle::Awake(thread))?;
            match call.number {
                // A `futex` with a timeout goes on under the second name once it has been paused.
                libc::SYS_futex | libc::SYS_restart_syscall => {}
                libc::SYS_epoll_wait | libc::SYS_epoll_pwait => {
                    pollers.push((thread, call.registers[3] as i32));
                }
                _ => return Err(Obstacle::Awake(thread)),
            }
            calls.push((thread, call));
        }
        let [(poller, millis)] = pollers[..] else { return Err(Obstacle::NotNow) };
        let age = self.woken.map_or(Duration::MAX, |woken| woken.elapsed());
        // A negative timeout means that there is no timer.
        let timeout = u64::try_from(millis).ok().map(Duration::from_millis);
        Ok(Nap { timer: timeout.map(|timeout| Timer { timeout, age }), poller, calls })
    }

    /// Gives the provider a clock that can be moved.
    pub fn patch(&mut self, nap: &Nap) -> Result<(), Obstacle> {
        if !matches!(self.clock, Patch::Pending) {
            return Err(Obstacle::NotNow);
        }
        let started = Instant::now();
        match self.try_patch(nap) {
            Ok(None) => Err(Obstacle::NotNow),
            Ok(Some(vdso)) => {
                (self.clock, self.woken) = (Patch::Installed(vdso), Some(started));
                Ok(sys::interrupt(nap.poller)?)
            }
            Err(error) => {
                if !self.process.ends_within(Duration::from_millis(100))? {
                    self.clock = Patch::Refused;
                    return Err(Obstacle::Refused(error));
                }
                Err(error.into())
            }
        }
    }

    /// Adds `step` to its clock, and makes it look at its timers again.
    pub fn advance(&mut self, nap: &Nap, step: Duration) -> io::Result<()> {
        let Patch::Installed(vdso) = &mut self.clock else {
            return Err(io::Error::other("the provider has not been patched"));
        };
        vdso.advance(step)?;
        self.woken = Some(Instant::now());
        sys::interrupt(nap.poller)
    }

    /// `None` if a thread has moved since `nap`, and so might be in the code to be replaced.
    fn try_patch(&self, nap: &Nap) -> io::Result<Option<Vdso>> {
        let vdso = Vdso::open(self.process.pid)?;
        self.process.require_alive()?;
        // The kernel lets the threads go when their tracer ends. With a thread of its own as the
        // tracer, success, failure, a panic and `kill -9` all release them in that one way.
        let traced = || match pause(&nap.calls)? && self.is_still(nap)? {
            true => vdso.install().map(|()| Some(vdso)),
            false => Ok(None),
        };
        thread::scope(|scope| {
            let tracer = thread::Builder::new().spawn_scoped(scope, traced)?;
            tracer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn is_still(&self, nap: &Nap) -> io::Result<bool> {
        for (thread, call) in &nap.calls {
            if thread.call()?.as_ref() != Some(call) {
                return Ok(false);
            }
        }
        Ok(Thread::all_of(self.process.pid)?.len() == nap.calls.len())
    }
}

/// Whether all the threads came to a stop in time.
fn pause(calls: &[(Thread, Call)]) -> io::Result<bool> {
    calls.iter().try_for_each(|(thread, _)| sys::trace_and_pause(*thread))?;
    let started = Instant::now();
    for (thread, _) in calls {
        while thread.status()?.state != State::Traced {
            if started.elapsed() > Duration::from_millis(200) {
                return Ok(false);
            }
            thread::sleep(Duration::from_micros(100));
        }
    }
    Ok(true)
}
