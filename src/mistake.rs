//! Mistakes in the TOML files that users type: the line, the cause and the nearest valid word.

use std::fmt::Display;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Parses the text of the file called `name`.
pub fn parse_toml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let remedy = suggestion(error.message())
            .map_or("correct that line".to_owned(), |word| format!("did you mean `{word}`?"));
        at(name, text, error.span().unwrap_or_default(), error.message(), remedy)
    })
}

/// An error that shows the line on which `span` lies.
pub fn at(
    name: &str,
    text: &str,
    span: Range<usize>,
    problem: impl Display,
    remedy: impl Display,
) -> Error {
    let span = text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end);
    let snippet = Snippet::source(text).path(name).annotation(AnnotationKind::Primary.span(span));
    let report = Level::ERROR.no_name().primary_title(problem.to_string()).element(snippet);
    Error::new(Renderer::plain().render(&[report]), remedy)
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate));
    likeness
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The word that was probably meant, where serde says "unknown field `a`, expected one of `b`, `c`".
pub fn suggestion(message: &str) -> Option<&str> {
    let mut quoted = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    nearest(quoted.next()?, quoted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Rule {
        #[serde(rename = "status")]
        _status: u16,
    }

    #[test]
    fn a_misspelling_shows_its_line_and_the_right_word() {
        let error = parse_toml::<Rule>("rules.toml", "# a rule\nstauts = 500\n").unwrap_err();
        assert!(
            error.problem().contains("rules.toml:2:1") && error.problem().contains("stauts = 500"),
            "{error}"
        );
        assert_eq!(error.remedy(), "did you mean `status`?");
    }
}
