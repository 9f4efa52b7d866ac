//! The system calls that have no safe wrapper.

#![allow(unsafe_code, reason = "neither std nor rustix offers these calls")]

use std::io;
use std::time::{Duration, Instant};

use rustix::event::{Timespec, epoll};
use rustix::process::Pid;

use super::procfs::Thread;

/// The CPU time of all a process's threads, to the nanosecond.
pub(super) fn cpu_time(pid: Pid) -> io::Result<Duration> {
    let mut clock = 0;
    // SAFETY: the call writes one value, through a pointer that is valid for it.
    match unsafe { libc::clock_getcpuclockid(pid.as_raw_pid(), &raw mut clock) } {
        0 => {}
        code => return Err(io::Error::from_raw_os_error(code)),
    }
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: as above.
    checked(unsafe { libc::clock_gettime(clock, &raw mut time) }.into())?;
    Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// Ends a thread's wait with SIGURG. Go sends that to itself for preemption, and tolerates spare
/// ones; any other program ignores it by default.
pub(super) fn interrupt(thread: Thread) -> io::Result<()> {
    let (process, id) = (thread.process.as_raw_pid(), thread.id.as_raw_pid());
    // SAFETY: the call takes only numbers.
    checked(unsafe { libc::syscall(libc::SYS_tgkill, process, id, libc::SIGURG) })
}

/// Asks a thread to stop until the calling thread ends. Unlike SIGSTOP, this needs no undoing.
pub(super) fn trace_and_pause(thread: Thread) -> io::Result<()> {
    [libc::PTRACE_SEIZE, libc::PTRACE_INTERRUPT].into_iter().try_for_each(|request| {
        // SAFETY: with no address and no options, neither request touches any memory.
        checked(unsafe { libc::ptrace(request, thread.id.as_raw_pid(), 0_usize, 0_usize) })
    })
}

/// Forks a child that sleeps as Go does, and exits with 0 once its clock says `sleep` is over.
///
/// A fork, because this program need not be armtape and no other one is sure to be installed.
pub(super) fn fork_sleeper(sleep: Duration) -> io::Result<Pid> {
    // SAFETY: the child makes only system calls, with no lock and no allocation, and never returns.
    let pid = unsafe { libc::fork() };
    checked(pid.into())?;
    if let Some(pid) = Pid::from_raw(pid) {
        return Ok(pid);
    }

    extern "C" fn ignore(_: libc::c_int) {}
    // SAFETY: the handler does nothing, and nothing uses the inherited descriptors again.
    unsafe {
        // They may be locks or pipes that another thread of the parent is about to close.
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::signal(libc::SIGURG, ignore as extern "C" fn(_) as libc::sighandler_t);
    }
    let status = i32::from(sleep_like_go(sleep).is_err());
    // SAFETY: it ends the child without running any of the parent's exit handlers.
    unsafe { libc::_exit(status) }
}

fn sleep_like_go(sleep: Duration) -> rustix::io::Result<()> {
    let (start, poller) = (Instant::now(), epoll::create(epoll::CreateFlags::empty())?);
    while let Some(left) = sleep.checked_sub(start.elapsed()) {
        let timeout = Timespec { tv_sec: left.as_secs() as i64 + 1, tv_nsec: 0 };
        let mut events = [std::mem::MaybeUninit::uninit()];
        match epoll::wait(&poller, &mut events, Some(&timeout)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
