//! `armtape doctor`: checks what a run depends on, without touching the network.

use std::process::{Command, ExitCode};

use serde::Serialize;

use super::{print, print_json};
use crate::clock::Clock;
use crate::error::{Error, Explain, Result};
use crate::run::{self, Mode, Session, Settings, trust};
use crate::terraform::Invocation;

#[derive(clap::Args)]
pub struct Arguments {
    /// Check the persistent CA in this folder
    #[arg(long, value_name = "DIR", env = "ARMTAPE_CA")]
    ca: Option<std::path::PathBuf>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    verdict: Verdict,
    found: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    /// Runs work, but less well.
    Note,
    Fail,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let here = Invocation::new(&[], ".".as_ref(), run::inherited());
        let checks = [
            Check::of("trust", Verdict::Fail, self.trust()),
            Check::of("proxy", Verdict::Fail, proxy()),
            Check::of("terraform", Verdict::Fail, terraform(&here)),
            Check::of("clock", Verdict::Note, clock()),
            Check::of("state", Verdict::Note, state(&here)),
        ];
        if self.json {
            print_json(&checks)?;
        } else {
            print(&checks.iter().map(Check::lines).collect::<String>())?;
        }
        Ok(ExitCode::from(u8::from(checks.iter().any(|check| check.verdict == Verdict::Fail))))
    }

    fn trust(&self) -> Result<String> {
        let authority = trust::authority(self.ca.as_deref())?;
        if !trust::NEEDS_INSTALLING {
            return Ok("each run hands its CA to the command in SSL_CERT_FILE".to_owned());
        }
        let trusted = authority.is_trusted_by_system(crate::arm::Cloud::PUBLIC.arm);
        trusted.explain(
            "Go ignores SSL_CERT_FILE here, and the system does not trust armtape's CA",
            "run `armtape ca`, and then the command that it prints",
        )?;
        Ok("the system trusts armtape's CA".to_owned())
    }
}

impl Check {
    fn of(name: &'static str, otherwise: Verdict, result: Result<String>) -> Self {
        match result {
            Ok(found) => Self { name, verdict: Verdict::Ok, found, remedy: None },
            Err(error) => Self {
                name,
                verdict: otherwise,
                found: error.problem().to_owned(),
                remedy: Some(error.remedy().to_owned()),
            },
        }
    }

    fn lines(&self) -> String {
        let verdict = match self.verdict {
            Verdict::Ok => "ok",
            Verdict::Note => "note",
            Verdict::Fail => "FAIL",
        };
        let remedy = self
            .remedy
            .iter()
            .map(|remedy| format!("{:17}help: {remedy}\n", ""))
            .collect::<String>();
        format!("{verdict:6}{:11}{}\n{remedy}", self.name, self.found)
    }
}

/// Starting a live run checks the variables and the roots, and connects to nothing.
fn proxy() -> Result<String> {
    let is_chained = Session::start(Settings::new(Mode::Live))?.has_upstream_proxy();
    Ok(format!(
        "recordings reach Azure {}",
        if is_chained { "through the proxy in HTTPS_PROXY" } else { "directly" }
    ))
}

fn terraform(here: &Invocation) -> Result<String> {
    let remedy = "install Terraform or OpenTofu, and put it on the PATH";
    let program = here
        .terraform()
        .ok_or_else(|| Error::new("neither terraform nor tofu was found", remedy))?;
    let output = Command::new(&program)
        .arg("version")
        .env("CHECKPOINT_DISABLE", "1")
        .output()
        .explain(format_args!("cannot run {}", program.display()), remedy)?;
    let version = String::from_utf8_lossy(&output.stdout)
        .lines()
        .next()
        .map(str::to_owned)
        .filter(|_| output.status.success());
    version
        .ok_or_else(|| Error::new(format_args!("`{} version` failed", program.display()), remedy))
}

fn clock() -> Result<String> {
    let remedy = "offline runs still work, but wait out the provider's own sleeps; a Linux x86-64 container has the clock";
    Clock::skipping()
        .map(|_| "offline runs skip the provider's sleeps and timeouts".to_owned())
        .map_err(|why| Error::new(why, remedy))
}

fn state(here: &Invocation) -> Result<String> {
    Session::start(Settings::emulate())?
        .admit(here)
        .map(|()| "an offline run may use this folder's state".to_owned())
}
