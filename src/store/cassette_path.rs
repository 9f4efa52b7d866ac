//! The `CASSETTE` argument.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// Where a cassette is, given its name or its path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CassettePath(PathBuf);

impl CassettePath {
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// An unused name beside this one, for a recording that must not replace it.
    pub(super) fn beside(&self) -> Self {
        let name = self.0.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.trim_end_matches(".gz").trim_end_matches(".json");
        let mut names =
            (1..).map(|number| self.0.with_file_name(format!("{stem}.recovered-{number}.json")));
        Self(names.find(|path| !path.exists()).expect("the numbers do not end"))
    }
}

impl From<PathBuf> for CassettePath {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

impl FromStr for CassettePath {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.is_empty() || text.ends_with(std::path::is_separator) {
            return Err("give a cassette's name, or the path of its file");
        }
        let lower = text.to_ascii_lowercase();
        let is_path = text.contains(std::path::is_separator)
            || lower.ends_with(".json")
            || lower.ends_with(".json.gz");
        Ok(Self(if is_path {
            text.into()
        } else {
            Path::new("cassettes").join(format!("{text}.json"))
        }))
    }
}

impl fmt::Display for CassettePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_name_lives_in_the_cassettes_folder() {
        for (typed, path) in [
            ("bug.v2", "cassettes/bug.v2.json"),
            ("bug.json", "bug.json"),
            ("bug.json.gz", "bug.json.gz"),
            ("./bug", "./bug"),
        ] {
            assert_eq!(typed.parse::<CassettePath>().unwrap().path(), Path::new(path));
        }
    }
}
