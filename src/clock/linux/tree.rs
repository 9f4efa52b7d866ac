//! Whether a command and all its descendants are asleep, and which of them are providers.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use rustix::process::Pid;

use super::procfs::{State, Thread};
use super::{Obstacle, sys};
use crate::clock::TIMEKEEPER;

/// A command's processes, each found with nothing to do.
#[derive(Debug, Default)]
pub(super) struct Tree {
    /// The CPU time that each had used before it was looked at.
    used: Vec<(Pid, Duration)>,
    providers: Vec<Pid>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A provider whose waiting all goes through the proxy or is plain sleep.
    KnownProvider,
    OtherProvider,
    Program,
    Ended,
}

impl Tree {
    pub fn asleep(command: Pid) -> Result<Self, Obstacle> {
        let mut tree = Self::default();
        // A provider that is the command itself serves a Terraform that cannot be seen from here.
        tree.visit(command, Role::Program)?;
        Ok(tree)
    }

    /// Those whose sleeps are skipped. Their threads are for [`super::Provider::nap`] to judge.
    pub fn providers(&self) -> &[Pid] {
        &self.providers
    }

    /// Whether no process has run since before it was looked at. If so, none can have woken
    /// another behind the survey's back, and all were asleep at one moment.
    pub fn is_unchanged(&self) -> io::Result<bool> {
        for &(pid, used) in &self.used {
            if sys::cpu_time(pid)? != used {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn visit(&mut self, pid: Pid, role: Role) -> Result<(), Obstacle> {
        self.used.push((pid, sys::cpu_time(pid)?));
        let threads = Thread::all_of(pid)?;
        if role == Role::KnownProvider {
            self.providers.push(pid);
            // Only the state tells a stopped process from a sleeping one.
            require_asleep(Thread { process: pid, id: pid })?;
        } else {
            threads.iter().copied().try_for_each(require_asleep)?;
        }

        let mut children = Vec::new();
        for thread in &threads {
            children.extend(thread.children()?.into_iter().map(|pid| (pid, Role::of(pid))));
        }
        children.retain(|(_, role)| *role != Role::Ended);
        let is_terraform = children.iter().any(|(_, role)| role.is_provider());
        let runs_provisioner = is_terraform && children.iter().any(|(_, role)| !role.is_provider());
        let awaits_subprocess = role.is_provider() && !children.is_empty();
        if runs_provisioner || awaits_subprocess {
            return Err(Obstacle::NotNow);
        }
        children.into_iter().try_for_each(|(pid, role)| self.visit(pid, role))?;
        if is_terraform && is_prompting(&threads)? { Err(Obstacle::NotNow) } else { Ok(()) }
    }
}

impl Role {
    fn of(pid: Pid) -> Self {
        match fs::read_link(format!("/proc/{pid}/exe")) {
            Ok(program) => Self::named(&program),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Ended,
            // Such as sudo, which belongs to another user.
            Err(_) => Self::Program,
        }
    }

    fn named(program: &Path) -> Self {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        // A version may follow, or " (deleted)" once the provider has been rebuilt.
        match name.strip_prefix("terraform-provider-").and_then(|x| x.split(['_', ' ']).next()) {
            Some("azurerm" | "azapi" | "azuread" | "time") => Self::KnownProvider,
            Some(_) => Self::OtherProvider,
            None => Self::Program,
        }
    }

    fn is_provider(self) -> bool {
        matches!(self, Self::KnownProvider | Self::OtherProvider)
    }
}

pub(super) fn require_asleep(thread: Thread) -> Result<(), Obstacle> {
    let status = thread.status()?;
    let is_asleep = matches!(status.state, State::Asleep | State::Ended);
    if is_asleep && status.name != TIMEKEEPER { Ok(()) } else { Err(Obstacle::Awake(thread)) }
}

fn is_prompting(threads: &[Thread]) -> io::Result<bool> {
    for thread in threads {
        if thread
            .call()?
            .is_some_and(|call| call.number == libc::SYS_read && call.registers[0] == 0)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_four_providers_are_ever_touched() {
        for (program, role) in [
            ("/p/terraform-provider-azurerm_v2.65.0_x4", Role::KnownProvider),
            ("/p/terraform-provider-azurerm (deleted)", Role::KnownProvider),
            ("/p/terraform-provider-azapi_v2.0.1", Role::KnownProvider),
            ("/p/terraform-provider-azuread", Role::KnownProvider),
            ("/p/terraform-provider-time_v0.13.1_x5", Role::KnownProvider),
            ("/p/terraform-provider-timescale_v1.0.0", Role::OtherProvider),
            ("/p/terraform-provider-azuredevops_v1.0.0", Role::OtherProvider),
            ("/terraform-provider-azurerm/terraform", Role::Program),
        ] {
            assert_eq!(Role::named(Path::new(program)), role, "{program}");
        }
    }
}
