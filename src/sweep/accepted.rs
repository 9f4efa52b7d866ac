//! The baseline file: the findings that CI should not fail on.

use std::collections::BTreeSet;
use std::path::Path;

use super::Finding;
use crate::error::Result;
use crate::store::{read_text, write_atomically};

/// A finding's ID on each line. `#` starts a comment.
#[derive(Debug, Default)]
pub struct Accepted {
    text: String,
    ids: BTreeSet<String>,
}

impl Accepted {
    pub fn read(file: &Path) -> Result<Self> {
        let text = read_text(file)?;
        let ids = text.lines().filter_map(|line| line.split('#').next()?.split_whitespace().next());
        Ok(Self { ids: ids.map(str::to_lowercase).collect(), text })
    }

    /// Adds findings to the end of the file, and leaves its other lines as they are.
    pub fn add(&mut self, findings: &[Finding<'_>], file: &Path) -> Result<()> {
        if self.text.is_empty() {
            self.text += "# Findings of `armtape sweep` that are known, and so do not fail it.\n";
        } else if !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        for finding in findings {
            if self.ids.insert(finding.id.to_lowercase()) {
                self.text += &format!("{}\n", finding.id);
            }
        }
        write_atomically(file, self.text.as_bytes())
    }

    pub fn has(&self, id: &str) -> bool {
        self.ids.contains(&id.to_lowercase())
    }
}
