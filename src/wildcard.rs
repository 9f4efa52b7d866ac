//! Patterns in which `*` is any text and `?` is one character. Letter case is ignored.

use memchr::memmem::Finder;
use serde::Deserialize;
use wildmatch::WildMatch;

#[derive(Debug, Clone, Deserialize)]
#[serde(from = "String")]
pub struct Wildcard {
    pattern: WildMatch,
    /// Its first run without wildcards and its longest, which rule out most texts many times faster.
    start: Box<[u8]>,
    literal: Box<Finder<'static>>,
}

impl Wildcard {
    pub fn new(pattern: &str) -> Self {
        let pattern = pattern.to_ascii_lowercase();
        let runs = || pattern.split(['*', '?']);
        let literal = runs().max_by_key(|run| run.len()).unwrap_or_default();
        Self {
            pattern: WildMatch::new(&pattern),
            start: runs().next().unwrap_or_default().as_bytes().into(),
            literal: Box::new(Finder::new(literal).into_owned()),
        }
    }

    /// Text that every match has, in lower case.
    pub fn literal(&self) -> &[u8] {
        self.literal.needle()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.matches_lower(&text.to_ascii_lowercase())
    }

    /// For a text that is in lower case already.
    #[inline]
    pub fn matches_lower(&self, text: &str) -> bool {
        // Backwards, because so many names begin with `microsoft.`.
        let starts_alike = |start: &[u8]| start.iter().rev().eq(self.start.iter().rev());
        text.as_bytes().get(..self.start.len()).is_some_and(starts_alike)
            && self.literal.find(text.as_bytes()).is_some()
            && self.pattern.matches(text)
    }
}

impl From<String> for Wildcard {
    fn from(pattern: String) -> Self {
        Self::new(&pattern)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_change_no_answer() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |letters: &[char]| -> String {
            (0..random.usize(..6)).filter_map(|_| random.choice(letters)).collect()
        };
        let mut matched = 0;
        for _ in 0..5000 {
            let (pattern, text) = (text(&['a', 'B', 'é', '*', '?']), text(&['A', 'b', 'é']));
            let expected = WildMatch::new_case_insensitive(&pattern).matches(&text);
            assert_eq!(Wildcard::new(&pattern).matches(&text), expected, "{pattern} on {text}");
            matched += usize::from(expected);
        }
        assert!(matched > 500, "{matched}");
    }
}
