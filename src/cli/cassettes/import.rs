//! `armtape import`.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::stem;
use crate::cli::{print_json, redaction, say};
use crate::error::{Error, Explain, Result};
use crate::import::{self, Imported};
use crate::report::Summary;
use crate::store::{CassettePath, Store};

/// Make a cassette from a debug log or another recorder's file
///
/// Reads Terraform debug logs (azurerm and azapi, plain or JSON), `az --debug` output, and vcrpy,
/// go-vcr, Azure SDK test proxy, SessionRecords and HAR files, gzipped or not. The format is told
/// from the content. Secrets and identities are replaced as in `armtape record`.
#[derive(clap::Args)]
pub struct Import {
    /// The file, or - for standard input
    file: PathBuf,
    /// The cassette to write [default: named after the file]
    #[arg(short, long, value_name = "CASSETTE")]
    output: Option<CassettePath>,
    /// Replace the cassette if it exists
    #[arg(long)]
    overwrite: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    redaction: redaction::Options,
}

impl Import {
    pub fn run(self) -> Result<()> {
        let (path, rules) = (self.target()?, self.redaction.rules()?);
        let imported = self.read().map_err(|error| error.at(self.source()))?;
        let store = Store::here();
        let (cassette, notes) = imported.into_cassette(&store.key()?, &rules);
        notes.iter().for_each(|note| say(&format!("note: {note}")));
        if cassette.exchanges.is_empty() {
            let remedy = "import a file that has at least one whole exchange with Azure";
            return Err(Error::new("nothing in it can be used", remedy).at(self.source()));
        }
        store.save(&path, &cassette)?;
        let summary = Summary::of(&path, &cassette);
        if self.json {
            return print_json(&json!({ "cassette": summary, "notes": notes }));
        }
        say(&format!("wrote {summary}"));
        Ok(())
    }

    /// Settled before the reading starts, as standard input cannot be read twice.
    fn target(&self) -> Result<CassettePath> {
        let path = match &self.output {
            Some(path) => path.clone(),
            None if self.is_piped() => {
                let problem = "standard input has no name to give the cassette";
                return Err(Error::new(problem, "name it with -o CASSETTE"));
            }
            None => stem(&self.file).parse().explain(self.source(), "name the cassette with -o")?,
        };
        let Ok(existing) = fs::canonicalize(path.path()) else { return Ok(path) };
        if fs::canonicalize(&self.file).is_ok_and(|source| source == existing) {
            let problem = "the cassette would replace the file that it is made from";
            return Err(Error::new(problem, "name another with -o").at(path));
        }
        if !self.overwrite {
            let remedy = "name another with -o, or replace it with --overwrite";
            return Err(Error::new("this cassette exists", remedy).at(path));
        }
        Ok(path)
    }

    fn read(&self) -> Result<Imported> {
        if !self.is_piped() {
            return import::read(
                File::open(&self.file).explain("cannot be opened", "check the path")?,
            );
        }
        if io::stdin().is_terminal() {
            return Err(Error::new("it is a terminal", "pipe a log in, or name a file"));
        }
        import::read(io::stdin().lock())
    }

    fn is_piped(&self) -> bool {
        self.file == Path::new("-")
    }

    fn source(&self) -> String {
        if self.is_piped() { "standard input".to_owned() } else { self.file.display().to_string() }
    }
}
