//! What an offline run leaves for the next command, tied to the Terraform state that it left.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::database::Database;
use super::{Store, WRITABLE, fingerprint};
use crate::error::{Explain, Result};

impl Store {
    /// Whether an offline run left exactly this state.
    pub fn is_invented(&self, state: &[u8]) -> bool {
        self.root.join(INVENTED).join(fingerprint(state)).exists()
    }

    /// Notes that an offline run left `state` in `file`, and what the next one should go on from.
    pub fn carry_over(&self, file: &Path, state: &[u8], story: &impl Serialize) -> Result<()> {
        let (marks, folder) = (self.folder(INVENTED)?, self.folder(&carry_folder(file))?);
        let keep = || {
            fs::write(marks.join(fingerprint(state)), "")?;
            // Made afresh, because sled does not erase what it overwrites.
            fs::remove_dir_all(&folder)?;
            super::files::create_private_folder(&folder)?;
            Database::open(&folder)?.append(&serde_json::to_vec(&(fingerprint(state), story))?)
        };
        keep().explain(
            format_args!("cannot keep this run's resources in {}", folder.display()),
            WRITABLE,
        )
    }

    /// What was carried over, if `file` still holds the state that it belongs to.
    pub fn carried<T: DeserializeOwned>(&self, file: &Path, state: &[u8]) -> Result<Option<T>> {
        let folder = self.root.join(carry_folder(file));
        if !self.is_invented(state) || !folder.exists() {
            return Ok(None);
        }
        let read = || {
            let database = Database::open(&folder)?;
            let Some(record) = database.records().next() else { return Ok(None) };
            let (left, story): (String, T) = serde_json::from_slice(record?.as_ref())?;
            std::io::Result::Ok((left == fingerprint(state)).then_some(story))
        };
        let remedy = format_args!(
            "wait for any other run in this folder, or delete {} to start again",
            file.display()
        );
        read().explain(
            format_args!("cannot read the last offline run's resources in {}", folder.display()),
            remedy,
        )
    }
}

/// One for each workspace, whose state is `NAME/terraform.tfstate`.
fn carry_folder(file: &Path) -> String {
    let last_two: Vec<_> = file.iter().rev().take(2).map(|part| part.to_string_lossy()).collect();
    let in_workspace = file.iter().any(|part| part == "terraform.tfstate.d");
    format!(
        "carry/{}",
        fingerprint(last_two[..if in_workspace { 2 } else { 1 }].join("/").as_bytes())
    )
}

const INVENTED: &str = "invented";
