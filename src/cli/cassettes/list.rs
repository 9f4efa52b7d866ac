//! `armtape list`.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use walkdir::WalkDir;

use super::{Opened, table};
use crate::arm::story::Outline;
use crate::cli::{print, print_json, say};
use crate::error::{Error, Result};
use crate::report::{Summary, duration};
use crate::store::{CassettePath, Store};
use crate::text::decoded;

/// List cassettes, with their size and where they came from
#[derive(clap::Args)]
pub struct List {
    /// Cassettes, or folders to look through [default: cassettes/]
    #[arg(value_name = "CASSETTE|FOLDER")]
    places: Vec<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    summary: Summary,
    operations: usize,
    writes: usize,
    failed_writes: usize,
}

impl List {
    pub fn run(self) -> Result<()> {
        let (mut rows, mut unreadable) = (Vec::new(), Vec::new());
        unreadable.extend(Store::here().recover_all().err());
        for path in self.paths()? {
            match Opened::at(&path) {
                Ok(opened) => rows.push(Row::of(opened)),
                Err(error) => unreadable.push(error),
            }
        }
        if self.json {
            print_json(&rows)?;
        } else if !rows.is_empty() {
            let titles = ["CASSETTE", "EXCHANGES", "WRITES", "FAILED", "TIME", "ORIGIN"];
            print(&table(
                [titles.map(String::from)].into_iter().chain(rows.iter().map(Row::cells)),
            ))?;
        } else if unreadable.is_empty() {
            say("no cassettes here; make one with `armtape record` or `armtape import`");
        }
        // One damaged cassette does not hide the others.
        let last = unreadable.pop();
        unreadable.iter().for_each(|error| say(&format!("error: {error}")));
        last.map_or(Ok(()), Err)
    }

    fn paths(&self) -> Result<Vec<CassettePath>> {
        if self.places.is_empty() {
            return Ok(cassettes_in(Path::new("cassettes")).collect());
        }
        let mut paths = Vec::new();
        for place in &self.places {
            if Path::new(place).is_dir() {
                paths.extend(cassettes_in(Path::new(place)));
            } else {
                paths.push(place.parse().map_err(|remedy| {
                    Error::new(format_args!("there is no folder {place:?}"), remedy)
                })?);
            }
        }
        Ok(paths)
    }
}

impl Row {
    fn of(Opened { cassette, story, summary }: Opened) -> Self {
        let outline = Outline::of(&cassette.exchanges, &story);
        Self {
            summary,
            operations: story.operations.len(),
            writes: outline.writes().count(),
            failed_writes: outline.writes().filter(|write| write.conclusion.is_failure()).count(),
        }
    }

    fn cells(&self) -> [String; 6] {
        [
            self.summary.name.clone(),
            self.summary.exchanges.to_string(),
            self.writes.to_string(),
            self.failed_writes.to_string(),
            duration(Duration::from_millis(self.summary.took_ms)),
            self.summary.provenance(),
        ]
    }
}

fn cassettes_in(folder: &Path) -> impl Iterator<Item = CassettePath> {
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    let shown = walk
        .filter_entry(|it| it.depth() == 0 || !it.file_name().to_string_lossy().starts_with('.'));
    shown
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .filter(|path| is_cassette(path))
        .map(Into::into)
}

/// A case's folder has other JSON files beside its cassette.
fn is_cassette(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let starts_like_one = || {
        let mut head = Vec::new();
        let read = File::open(path).and_then(|file| decoded(file).take(256).read_to_end(&mut head));
        let head = String::from_utf8_lossy(&head);
        // The second comes first once a tool has sorted the keys.
        read.is_err() || head.contains("\"armtape_cassette\"") || head.contains("\"about\"")
    };
    path.is_file() && (name.ends_with(".json.gz") || (name.ends_with(".json") && starts_like_one()))
}
