//! What armtape keeps on disk: cassette files, and its private folder, `.armtape/`.

mod carry;
mod cassette_path;
mod database;
mod files;
mod journal;
mod recording;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aws_lc_rs::digest;
use serde_json::Value;

pub use cassette_path::CassettePath;
pub use files::{read_cassette, read_text, scratch_folder, write_atomically, write_private};
pub use journal::{Entry, Journal};
pub use recording::{Existing, Recording, Sealed};

use crate::cassette::Cassette;
use crate::error::{Explain, Result};
use crate::redact::{Key, Redacted};

/// The private folder of one working folder. It is made only when something must be kept in it.
#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// The store of the current folder.
    pub fn here() -> Self {
        Self::of(Path::new(""))
    }

    pub fn of(folder: &Path) -> Self {
        Self { root: folder.join(".armtape") }
    }

    /// Reads a cassette, after recovering any recording of it that was cut short.
    pub fn load(&self, cassette: &CassettePath) -> Result<Cassette> {
        self.recover(cassette)?;
        // A case's folder stands for its cassette.
        let inner = cassette.path().join("cassette.json");
        read_cassette(if inner.exists() { &inner } else { cassette.path() })
    }

    /// Writes a cassette file, whole or not at all.
    pub fn save(&self, path: &CassettePath, cassette: &Redacted<Cassette>) -> Result<()> {
        files::stage_cassette(path.path(), cassette)?.commit()
    }

    /// The key that this folder's stand-ins are made with.
    pub fn key(&self) -> Result<Key> {
        let path = self.folder("")?.join("key");
        if !path.exists() {
            let create = || {
                let mut file = tempfile::NamedTempFile::new_in(&self.root)?;
                file.write_all(&random_bytes())?;
                // Where two runs race, both must end up with the winner's key.
                file.persist_noclobber(&path)
                    .map(drop)
                    .or_else(|lost| if path.exists() { Ok(()) } else { Err(lost.error) })
            };
            create().explain(format_args!("cannot write {}", path.display()), WRITABLE)?;
        }
        let read = fs::read(&path)
            .and_then(|bytes| bytes.try_into().map_err(|_| io::Error::other("it is damaged")));
        read.map(Key::from_bytes).explain(
            format_args!("cannot read {}", path.display()),
            "delete it; existing cassettes still replay, but cannot be appended to",
        )
    }

    /// The Terraform state that a recording started from, if it had any resources.
    pub fn starting_state(&self, cassette: &CassettePath) -> Result<Option<Value>> {
        let path = self.starting_state_file(cassette);
        if !path.exists() {
            return Ok(None);
        }
        let state = serde_json::from_str(&read_text(&path)?);
        state
            .map(Some)
            .explain(format_args!("{} is damaged", path.display()), "delete it, or record again")
    }

    fn starting_state_file(&self, cassette: &CassettePath) -> PathBuf {
        self.root.join("starts").join(name_for(cassette.path())).with_extension("json")
    }

    /// A folder inside the store, made if need be.
    fn folder(&self, name: &str) -> Result<PathBuf> {
        let (folder, ignore) = (self.root.join(name), self.root.join(".gitignore"));
        let create = || {
            files::create_private_folder(&folder)?;
            if ignore.exists() { Ok(()) } else { fs::write(&ignore, "*\n") }
        };
        create().explain(format_args!("cannot create {}", folder.display()), WRITABLE)?;
        Ok(folder)
    }
}

/// 32 bytes that nobody can guess.
pub fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// Names content by what it is.
pub fn fingerprint(content: &[u8]) -> String {
    hex::encode(&digest::digest(&digest::SHA256, content).as_ref()[..16])
}

/// One name for a file however its path is spelled, which survives a move of the whole project.
fn name_for(path: &Path) -> String {
    let absolute = path_clean::clean(std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
    let relative =
        std::env::current_dir().ok().and_then(|here| pathdiff::diff_paths(&absolute, here));
    fingerprint(relative.unwrap_or(absolute).as_os_str().as_encoded_bytes())
}

const WRITABLE: &str = "check that the folder is writable and the disk is not full";
