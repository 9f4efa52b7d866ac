//! Tries the whole mechanism on a child of this process, since kernels, sandboxes and security
//! modules can each forbid a part of it.

use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};
use rustix::thread::gettid;

use super::procfs::{Process, Thread};
use super::provider::Provider;
use super::{Obstacle, sys};

pub(in crate::clock) fn self_test() -> Result<(), String> {
    let child = sys::fork_sleeper(SLEEP).map_err(failed("start a process"))?;
    let skipped = skip_sleep_of(child);
    // Until it is waited for, the number is this child's alone.
    let _ = kill_process(child, Signal::KILL);
    let ended = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
    skipped?;
    match ended {
        Ok(Some((_, status))) if status.exit_status() == Some(0) => Ok(()),
        _ => Err("moving a test process's clock did not end its sleep".to_owned()),
    }
}

fn skip_sleep_of(child: Pid) -> Result<(), String> {
    let parent = Thread { process: getpid(), id: gettid() };
    if !parent.children().map_err(failed("list child processes in /proc"))?.contains(&child) {
        return Err("/proc does not show this process's children".to_owned());
    }
    sys::cpu_time(child).map_err(failed("read a child process's CPU time"))?;
    let mut sleeper = Provider::new(Process::hold(child).map_err(failed("open a pidfd"))?);

    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        match sleeper.nap() {
            Ok(nap) if sleeper.is_patched() => {
                let ended = sleeper.advance(&nap, SLEEP);
                let ended = ended.and_then(|()| sleeper.process().ends_within(PATIENCE));
                return ended.map(drop).map_err(failed("move a child process's clock"));
            }
            Ok(nap) => {
                if let Err(Obstacle::Refused(error)) = sleeper.patch(&nap) {
                    return Err(failed("patch a child process")(error));
                }
            }
            Err(Obstacle::Failed(error)) => {
                return Err(failed("see what a child process waits for")(error));
            }
            Err(_) => {}
        }
        thread::sleep(Duration::from_micros(100));
    }
    Err("a test process was never seen asleep".to_owned())
}

fn failed(attempt: &str) -> impl Fn(io::Error) -> String {
    move |error| format!("this system does not let armtape {attempt}: {error}")
}

const SLEEP: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(2);

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs a kernel that lets a process trace its children"]
    fn passes_in_many_threads_at_once() {
        let tests = [(); 8].map(|()| std::thread::spawn(super::self_test));
        for test in tests {
            assert_eq!(test.join().unwrap(), Ok(()));
        }
    }
}
