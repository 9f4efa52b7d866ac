//! The one error type: what failed and why, then what to do about it.

use std::fmt::{self, Display};

/// The result of anything that a user may have to put right.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of armtape's own. It cannot be made without a remedy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    problem: String,
    remedy: String,
}

impl Error {
    /// `problem` gives the place and the cause; `remedy` is an instruction. Neither ends in a stop.
    pub fn new(problem: impl Display, remedy: impl Display) -> Self {
        Self { problem: problem.to_string(), remedy: remedy.to_string() }
    }

    /// Puts the file or other place in front of the problem.
    #[must_use]
    pub fn at(mut self, place: impl Display) -> Self {
        self.problem = format!("{place}: {}", self.problem);
        self
    }

    /// The place and the cause.
    pub fn problem(&self) -> &str {
        &self.problem
    }

    /// What to do.
    pub fn remedy(&self) -> &str {
        &self.remedy
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  help: {}", self.problem, self.remedy)
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into an [`Error`], keeping it as the cause.
pub trait Explain<T> {
    /// `attempt` reads like "cannot read x.json"; pass `format_args!` to format only on failure.
    fn explain(self, attempt: impl Display, remedy: impl Display) -> Result<T>;
}

impl<T, E: Display> Explain<T> for Result<T, E> {
    fn explain(self, attempt: impl Display, remedy: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(format_args!("{attempt}: {cause}"), remedy))
    }
}
