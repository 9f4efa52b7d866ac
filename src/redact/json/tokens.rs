//! Where JSON's strings, literals and brackets end. What is cut off ends with the text.

use std::ops::Range;

use crate::redact::escape::Escape;
use crate::redact::rewrite::Edit;

/// What lies between two quotes.
pub struct Quoted {
    pub range: Range<usize>,
    pub is_escaped: bool,
}

impl Quoted {
    #[inline]
    pub fn after(bytes: &[u8], quote: usize) -> Self {
        let (mut at, mut is_escaped) = (quote + 1, false);
        loop {
            match bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
                Some(found) if bytes[at + found] == b'"' => {
                    return Self { range: quote + 1..at + found, is_escaped };
                }
                Some(found) => (at, is_escaped) = (at + found + 2, true),
                None => return Self { range: quote + 1..bytes.len(), is_escaped },
            }
        }
    }

    /// The string after `quote`, if it is `expected`, which has no escapes.
    #[inline]
    pub fn exactly(bytes: &[u8], quote: usize, expected: &[u8]) -> Option<Self> {
        let range = quote + 1..quote + 1 + expected.len();
        (bytes.get(range.end) == Some(&b'"') && &bytes[range.clone()] == expected)
            .then_some(Self { range, is_escaped: false })
    }

    /// The offset after its closing quote.
    pub fn end(&self, bytes: &[u8]) -> usize {
        bytes.len().min(self.range.end + 1)
    }

    /// Adds the edits that `find` makes to the unescaped string.
    #[inline]
    pub fn edit(&self, text: &str, edits: &mut Vec<Edit>, find: impl FnOnce(&str) -> Vec<Edit>) {
        let raw = &text[self.range.clone()];
        let view = if self.is_escaped { Escape::Backslash.view(raw) } else { None };
        let found = find(view.as_ref().map_or(raw, |view| &view.text));
        if found.is_empty() {
            return;
        }
        for mut edit in found {
            if let Some(view) = &view {
                (edit.range, edit.text) =
                    (view.source(&edit.range), Escape::Backslash.apply(&edit.text).into());
            }
            edits.push(edit.shifted(self.range.start));
        }
    }
}

/// Moves `at` past spaces, colons and commas, and says whether there was a comma.
#[inline]
pub fn skip_separators(bytes: &[u8], at: &mut usize) -> bool {
    let mut has_comma = false;
    loop {
        while bytes.get(*at) == Some(&b' ') {
            *at += 1;
        }
        match bytes.get(*at) {
            Some(b',') => has_comma = true,
            Some(b':' | b'\n' | b'\r' | b'\t') => {}
            _ => return has_comma,
        }
        *at += 1;
    }
}

/// The offset after the bracket that matches the one at `start`.
pub fn end_of_nest(bytes: &[u8], start: usize) -> usize {
    let (mut at, mut depth) = (start, 0_usize);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = Quoted::after(bytes, at).range.end,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

/// The length of the number or the keyword that `bytes` starts with.
pub fn literal(bytes: &[u8]) -> Option<usize> {
    let is_numeric = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
    match bytes {
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some(4),
        [b'f', b'a', b'l', b's', b'e', ..] => Some(5),
        _ => Some(bytes.iter().take_while(is_numeric).count()).filter(|length| *length > 0),
    }
}
