//! Replaces many values in a text in one pass.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::text::json_escaped;

/// One value and what takes its place.
#[derive(Debug, Clone)]
pub struct Pair {
    pub from: String,
    pub to: String,
    /// A name counts only as a whole word; a GUID or a secret counts anywhere.
    pub whole_word: bool,
}

/// How the text spells special characters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    None,
    Json,
}

#[derive(Debug, Clone, Default)]
pub struct Substitution {
    pairs: Vec<Pair>,
    finder: Option<AhoCorasick>,
}

impl Substitution {
    pub fn new(pairs: impl IntoIterator<Item = Pair>) -> Self {
        let pairs = pairs.into_iter().filter(|pair| pair.from != pair.to && !pair.from.is_empty());
        let pairs: Vec<Pair> = pairs
            .flat_map(|pair| {
                let escaped = Some(json_escaped(&pair.from))
                    .filter(|from| *from != pair.from)
                    .map(|from| Pair { from, ..pair.clone() });
                std::iter::once(pair).chain(escaped)
            })
            .collect();
        let build = || {
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .match_kind(MatchKind::LeftmostLongest)
                .build(pairs.iter().map(|pair| &pair.from))
        };
        Self { finder: if pairs.is_empty() { None } else { build().ok() }, pairs }
    }

    pub fn is_empty(&self) -> bool {
        self.finder.is_none()
    }

    pub fn apply<'a>(&self, text: &'a str, escapes: Escapes) -> Cow<'a, str> {
        let Some(finder) = &self.finder else { return Cow::Borrowed(text) };
        let (mut changed, mut copied) = (String::new(), 0);
        for found in finder.find_iter(text) {
            let pair = &self.pairs[found.pattern()];
            if pair.whole_word && !is_word(&text[..found.start()], &text[found.end()..]) {
                continue;
            }
            changed.reserve(text.len() - copied + pair.to.len());
            changed.push_str(&text[copied..found.start()]);
            let to = pair.spelled_like(&text[found.range()]);
            if escapes == Escapes::Json
                && to.contains(|character: char| {
                    character.is_control() || matches!(character, '"' | '\\')
                })
            {
                changed.push_str(&json_escaped(&to));
            } else {
                changed.push_str(&to);
            }
            copied = found.end();
        }
        if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(changed + &text[copied..]) }
    }
}

impl Pair {
    /// Where Azure changed a name's letter case, that may be the bug: the new name gets the same change.
    fn spelled_like(&self, found: &str) -> Cow<'_, str> {
        match found {
            _ if found == self.from => Cow::Borrowed(&self.to),
            _ if found == self.from.to_ascii_uppercase() => self.to.to_ascii_uppercase().into(),
            _ if found == self.from.to_ascii_lowercase() => self.to.to_ascii_lowercase().into(),
            _ => Cow::Borrowed(&self.to),
        }
    }
}

fn is_word(before: &str, after: &str) -> bool {
    let ends_in_escape = matches!(
        before.as_bytes(),
        [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] | [.., b'\\', b'n']
    );
    let stands_alone = (ends_in_escape || !before.ends_with(char::is_alphanumeric))
        && !after.starts_with(char::is_alphanumeric);
    // A resource called "web" must not rename Microsoft.Web, or a field.
    let is_vocabulary = before.ends_with("Microsoft.")
        || before.ends_with("microsoft.")
        || (before.ends_with('"') && after.starts_with("\":"));
    stands_alone && !is_vocabulary
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(from: &str, to: &str, whole_word: bool, text: &str) -> String {
        Substitution::new([Pair { from: from.into(), to: to.into(), whole_word }])
            .apply(text, Escapes::Json)
            .into()
    }

    #[test]
    fn a_name_changes_as_a_word_and_keeps_azure_s_letter_case() {
        let answer =
            r#"{"web":"MC_web_x","id":"/Microsoft.Web/WEB","host":"web.example","kind":"webapp"}"#;
        assert_eq!(
            replaced("web", "api", true, answer),
            r#"{"web":"MC_api_x","id":"/Microsoft.Web/API","host":"api.example","kind":"webapp"}"#
        );
    }

    #[test]
    fn a_secret_is_found_and_written_with_json_s_escapes() {
        assert_eq!(replaced("a\nb", "c\"\\d", false, r#""xa\nb""#), r#""xc\"\\d""#);
    }
}
