//! What a trial can come to.

use serde::{Deserialize, Serialize};

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    FalseSuccess,
    Crashed,
    Hung,
    Orphaned,
    Stuck,
    Drifted,
    Inconclusive,
    Failed,
    Recovered,
    NotRun,
}

impl Verdict {
    /// Whether Terraform did something that its user would call a bug.
    pub fn is_finding(self) -> bool {
        self < Self::Inconclusive
    }

    pub fn name(self) -> &'static str {
        self.words().1
    }

    /// Its sign in the matrix.
    pub fn letter(self) -> char {
        self.words().0
    }

    pub fn meaning(self) -> &'static str {
        self.words().2
    }

    fn words(self) -> (char, &'static str, &'static str) {
        match self {
            Self::FalseSuccess => {
                ('X', "false success", "Terraform reported done what Azure did not do")
            }
            Self::Crashed => ('C', "crashed", "the provider panicked"),
            Self::Hung => ('H', "hung", "it waited out its timeout"),
            Self::Orphaned => {
                ('O', "orphaned", "a resource exists in Azure, and is missing from the state")
            }
            Self::Stuck => ('S', "stuck", "with the fault lifted, the next command fails too"),
            Self::Drifted => ('D', "drifted", "the next plan is not empty"),
            Self::Inconclusive => ('?', "inconclusive", "the trial proves nothing"),
            Self::Failed => ('f', "failed", "it failed cleanly, and a second try mends it"),
            Self::Recovered => ('.', "recovered", "it absorbed the fault"),
            Self::NotRun => ('-', "not run", "the time budget was spent"),
        }
    }
}
