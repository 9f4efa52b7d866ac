//! `armtape share`

use std::path::PathBuf;
use std::process::ExitCode;

use crate::case::Stop;
use crate::cli::cases::Trust;
use crate::cli::{print, redaction, say};
use crate::error::{Error, Result};
use crate::share::{Draft, Material};
use crate::store::{CassettePath, Store, write_atomically};

#[derive(clap::Args)]
pub struct Options {
    /// A cassette that was recorded in this folder
    cassette: CassettePath,
    /// The zip to write [default: the cassette's name, with .zip]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add a file that the configuration reads by a computed name (repeatable)
    #[arg(long, value_name = "FILE")]
    include: Vec<PathBuf>,
    #[command(flatten)]
    trust: Trust,
    /// The recorded command, if it had options such as -var-file, -target or -chdir
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    redaction: redaction::Options,
}

impl Options {
    pub fn run(self) -> Result<ExitCode> {
        let stem = self.cassette.path().file_name().unwrap_or_default().to_string_lossy();
        let usual = format!("{}.zip", stem.trim_end_matches(".gz").trim_end_matches(".json"));
        let output = self.output.unwrap_or(usual.into());
        if !output.extension().is_some_and(|it| it.eq_ignore_ascii_case("zip")) {
            return Err(Error::new(
                format_args!("{} is not the name of a zip", output.display()),
                "end it in .zip",
            ));
        }
        let store = Store::here();
        let draft = Draft::new(Material {
            cassette: store.load(&self.cassette)?,
            state: store.starting_state(&self.cassette)?,
            key: store.key()?,
            rules: self.redaction.rules()?,
            command: self.command,
            included: self.include,
        });
        let draft =
            draft.map_err(|error| error.at(format_args!("cannot share {}", self.cassette)))?;
        self.trust.before_rerun(&draft.case)?;
        say("checking that the case replays offline");
        let name = output.file_name().unwrap_or_default().to_string_lossy();
        let report = draft.check(&name, Stop::on_signal()?)?;
        write_atomically(&output, &report.zip)?;
        print(&report.markdown)?;
        report.inventory.lines().for_each(say);
        say(&format!(
            "wrote {} ({} kB). Read its Terraform files before you post it; --replace WORD hides a name",
            output.display(),
            report.zip.len().div_ceil(1000)
        ));
        Ok(ExitCode::SUCCESS)
    }
}
