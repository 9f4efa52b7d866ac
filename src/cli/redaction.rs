//! The options of every command that redacts.

use std::path::PathBuf;

use crate::error::Result;
use crate::redact::Rules;
use crate::store::read_text;

#[derive(clap::Args)]
#[group(id = "redaction")]
#[command(next_help_heading = "Redaction")]
pub struct Options {
    /// Your own redaction rules and exemptions, in TOML
    #[arg(long, value_name = "FILE")]
    redact: Option<PathBuf>,
    /// Replace this word, such as a company's name, wherever it occurs (repeatable)
    #[arg(long, value_name = "WORD")]
    replace: Vec<String>,
}

impl Options {
    pub fn rules(&self) -> Result<Rules> {
        let mut rules = match &self.redact {
            Some(file) => Rules::with_user_rules(&file.display().to_string(), &read_text(file)?)?,
            None => Rules::builtin(),
        };
        rules.replace_words(&self.replace);
        Ok(rules)
    }
}
