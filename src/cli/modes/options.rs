//! The options that the four modes share.

use std::ffi::OsString;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use crate::arm::Cloud;
use crate::cli::{redaction, say};
use crate::clock::Clock;
use crate::emulate::Catalog;
use crate::error::{Error, Result};
use crate::fault;
use crate::pace::Pace;
use crate::run::{Mode, OfflineMode, Settings};
use crate::store::{CassettePath, Existing, read_text};

#[derive(clap::Args)]
#[command(next_help_heading = "Proxy")]
pub struct Common {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = address)]
    listen: SocketAddr,
    /// Write the child's environment here as KEY=value lines, once the proxy is ready
    #[arg(long, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
    /// Sign with the persistent CA in this folder
    #[arg(long, value_name = "DIR", env = "ARMTAPE_CA")]
    ca: Option<PathBuf>,
    /// Inject a preset, such as server-error:on=publicIPAddresses,times=2 (repeatable)
    #[arg(long, value_name = "PRESET[:KEY=VALUE,...]", help_heading = "Faults")]
    fault: Vec<String>,
    /// Inject the rules in this TOML file (repeatable)
    #[arg(long, value_name = "FILE", help_heading = "Faults")]
    faults: Vec<PathBuf>,
    /// The seed for random choices
    #[arg(long, value_name = "N", default_value_t, help_heading = "Faults")]
    seed: u64,
    /// The command to run; without one, armtape serves until it is interrupted
    #[arg(last = true, help_heading = "Arguments")]
    pub command: Vec<OsString>,
    #[command(flatten)]
    redaction: redaction::Options,
}

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Replacing {
    /// Add to the cassette if it exists
    #[arg(long)]
    append: bool,
    /// Replace the cassette if it exists
    #[arg(long)]
    overwrite: bool,
}

#[derive(clap::Args)]
pub struct OfflineOptions {
    /// Run the command in a scratch copy of this folder, from the recording's starting state
    #[arg(long, requires = "command")]
    pub sandbox: bool,
    /// How much waiting to keep
    #[arg(long, value_enum, default_value_t)]
    pace: Pace,
    /// Whether the provider's own sleeps and timeouts are skipped
    #[arg(long, value_enum, default_value_t)]
    clock: ClockChoice,
    /// Let the run reach this host; * stands for any text (repeatable)
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Teach the emulator the types in this TOML file, or folder of them (repeatable)
    #[arg(long, value_name = "PATH")]
    types: Vec<PathBuf>,
    /// Save what the client saw, faults included
    #[arg(long, value_name = "CASSETTE")]
    pub record: Option<CassettePath>,
    #[command(flatten)]
    pub replacing: Replacing,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum ClockChoice {
    /// Skip them where the system allows
    #[default]
    Auto,
    /// Leave the provider's process alone
    Real,
}

impl Common {
    /// The settings of a live run.
    pub fn settings(&self) -> Result<Settings> {
        let presets = self.fault.iter().map(|spec| fault::preset(spec));
        let files = self
            .faults
            .iter()
            .map(|file| fault::parse(&file.display().to_string(), &read_text(file)?));
        Ok(Settings {
            listen: self.listen,
            authority: self.ca.clone(),
            faults: fault::joined(presets.chain(files))?,
            seed: self.seed,
            redaction: self.redaction.rules()?,
            ..Settings::new(Mode::Live)
        })
    }

    pub fn words(&self) -> Vec<String> {
        self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }
}

impl Replacing {
    pub fn existing(&self) -> Existing {
        match (self.append, self.overwrite) {
            (true, _) => Existing::Append,
            (_, true) => Existing::Overwrite,
            _ => Existing::Refuse,
        }
    }
}

impl OfflineOptions {
    /// The emulator's mode.
    pub fn mode(&self, common: &Common) -> Result<OfflineMode> {
        if self.record.is_none() && self.replacing.existing() != Existing::Refuse {
            return Err(Error::new(
                "--append and --overwrite are about a recording",
                "add --record CASSETTE, or leave them out",
            ));
        }
        if let Some(host) = self.allow_host.iter().find(|host| Cloud::of(host).is_some()) {
            return Err(Error::new(
                format_args!("an offline run answers for {host} itself, and never reaches Azure"),
                "use `armtape forward` to inject faults into real traffic",
            ));
        }
        let skips = self.clock == ClockChoice::Auto
            && self.pace == Pace::Fast
            && !common.command.is_empty();
        let clock = skips
            .then(|| {
                Clock::skipping()
                    .inspect_err(|why| say(&format!("using the real clock: {why}")))
                    .ok()
            })
            .flatten();
        Ok(OfflineMode {
            catalog: Some(self.catalog()?),
            pace: self.pace,
            clock: clock.unwrap_or_else(Clock::real),
            allowed_hosts: self
                .allow_host
                .iter()
                .map(|host| host.split(':').next().unwrap_or_default().to_owned())
                .collect(),
            ..OfflineMode::default()
        })
    }

    fn catalog(&self) -> Result<std::sync::Arc<Catalog>> {
        let mut files = Vec::new();
        for path in &self.types {
            let inside = walkdir::WalkDir::new(path)
                .sort_by_file_name()
                .into_iter()
                .flatten()
                .map(walkdir::DirEntry::into_path);
            let found = if path.is_dir() {
                inside
                    .filter(|file| file.extension().is_some_and(|ending| ending == "toml"))
                    .collect()
            } else {
                vec![path.clone()]
            };
            for file in found {
                files.push((file.display().to_string(), read_text(&file)?));
            }
        }
        if files.is_empty() { Ok(Catalog::builtin()) } else { Catalog::with_user_types(&files) }
    }
}

/// `HOST:PORT`, or a port alone for loopback.
fn address(text: &str) -> Result<SocketAddr, String> {
    let full = text
        .trim_start_matches(':')
        .parse::<u16>()
        .map_or(text.to_owned(), |port| format!("127.0.0.1:{port}"));
    let addresses = full.to_socket_addrs().map_err(|_| "give HOST:PORT, such as 127.0.0.1:8080")?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or("that host has no address".to_owned())
}
