//! Processes and threads as `/proc` shows them; see proc(5).

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

/// A process held by pidfd, so that another with the same number is never taken for it.
#[derive(Debug)]
pub(super) struct Process {
    pub pid: Pid,
    pidfd: OwnedFd,
}

impl Process {
    pub fn hold(pid: Pid) -> io::Result<Self> {
        Ok(Self { pid, pidfd: pidfd_open(pid, PidfdFlags::empty())? })
    }

    pub fn ends_within(&self, patience: Duration) -> io::Result<bool> {
        let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
        let ended = || poll(&mut [PollFd::new(&self.pidfd, PollFlags::IN)], Some(&patience));
        Ok(rustix::io::retry_on_intr(ended)? > 0)
    }

    pub fn require_alive(&self) -> io::Result<()> {
        if self.ends_within(Duration::ZERO)? { Err(rustix::io::Errno::SRCH.into()) } else { Ok(()) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Thread {
    pub process: Pid,
    pub id: Pid,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Status {
    pub name: String,
    pub state: State,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    Asleep,
    Ended,
    Traced,
    /// Waiting for a disk, or stopped by a signal.
    Detained,
}

/// The system call that a thread is blocked in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Call {
    pub number: i64,
    /// The six arguments, the stack pointer and the program counter.
    pub registers: [u64; 8],
}

impl Thread {
    pub fn all_of(process: Pid) -> io::Result<Vec<Self>> {
        let thread = |entry: io::Result<fs::DirEntry>| {
            let id = entry?.file_name().to_str().and_then(parse_pid);
            Ok(Self { process, id: id.ok_or(io::ErrorKind::InvalidData)? })
        };
        fs::read_dir(format!("/proc/{process}/task"))?.map(thread).collect()
    }

    pub fn status(self) -> io::Result<Status> {
        Status::parse(&self.read("stat")?).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    /// `None` for a thread that is running, or is blocked outside any call.
    pub fn call(self) -> io::Result<Option<Call>> {
        Ok(Call::parse(&self.read("syscall")?))
    }

    pub fn children(self) -> io::Result<Vec<Pid>> {
        Ok(self.read("children")?.split_ascii_whitespace().filter_map(parse_pid).collect())
    }

    /// One read gets all of so short a file, in half the system calls of `fs::read`.
    fn read(self, file: &str) -> io::Result<String> {
        let mut page = [0; 4096];
        let path = format!("/proc/{}/task/{}/{file}", self.process, self.id);
        let length = File::open(path)?.read(&mut page)?;
        Ok(String::from_utf8_lossy(&page[..length]).into_owned())
    }
}

impl Status {
    fn parse(stat: &str) -> Option<Self> {
        // The name may hold any character, brackets too.
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let state = match rest.chars().next()? {
            'R' => State::Running,
            'S' => State::Asleep,
            'Z' | 'X' => State::Ended,
            't' => State::Traced,
            _ => State::Detained,
        };
        Some(Self { name: name.to_owned(), state })
    }
}

impl Call {
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let mut call = Self { number: words.next()?.parse().ok()?, registers: [0; 8] };
        for register in &mut call.registers {
            *register = u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok()?;
        }
        Some(call)
    }
}

fn parse_pid(digits: &str) -> Option<Pid> {
    Pid::from_raw(digits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_a_state() {
        let status = Status::parse("71 (a) S (b) R 70 71 0").unwrap();
        assert_eq!(status, Status { name: "a) S (b".to_owned(), state: State::Running });
    }

    #[test]
    fn only_a_blocked_call_has_arguments() {
        let call = Call::parse("281 0x4 0x7ffe10 0x80 0x270f 0x0 0x0 0x7ffd00 0x40a2ee\n").unwrap();
        assert_eq!((call.number, call.registers[3]), (281, 9_999));
        assert_eq!(Call::parse("running\n"), None);
        assert_eq!(Call::parse("-1 0x7ffd00 0x40a2ee\n"), None);
    }
}
