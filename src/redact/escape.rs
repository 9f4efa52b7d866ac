//! The ways in which text is escaped, and a view through each of them.

use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Escape {
    /// As in JSON, and in the quoted strings of Go, HCL and YAML.
    Backslash,
    Percent,
    /// As in XML and HTML.
    Entity,
    /// Line breaks in long base64.
    Wrapping,
}

/// Unescaped text that remembers where each part came from. What is not a valid escape stays.
pub struct View {
    pub text: String,
    /// The offset just after each escape: here, and in the source.
    shifts: Vec<(usize, usize)>,
}

impl Escape {
    pub const ALL: [Self; 4] = [Self::Backslash, Self::Percent, Self::Entity, Self::Wrapping];

    /// The byte that every escape of this kind has.
    pub const fn sign(self) -> u8 {
        match self {
            Self::Backslash => b'\\',
            Self::Percent => b'%',
            Self::Entity => b'&',
            Self::Wrapping => b'\n',
        }
    }

    /// None if nothing in `source` is escaped in this way.
    pub fn view(self, source: &str) -> Option<View> {
        let mut view = View { text: String::new(), shifts: Vec::new() };
        let mut copied = 0;
        for sign in memchr::memchr_iter(self.sign(), source.as_bytes()) {
            if sign >= copied
                && let Some((range, character)) = self.at(source, sign)
            {
                view.text.reserve(source.len() - view.text.len());
                view.text.push_str(&source[copied..range.start]);
                view.text.extend(character);
                copied = range.end;
                view.shifts.push((view.text.len(), copied));
            }
        }
        (copied > 0).then(|| {
            view.text.push_str(&source[copied..]);
            view
        })
    }

    pub fn apply(self, text: &str) -> String {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
        match self {
            Self::Backslash => crate::text::json_escaped(text),
            Self::Percent => utf8_percent_encode(text, RESERVED).to_string(),
            Self::Entity => quick_xml::escape::escape(text).into_owned(),
            Self::Wrapping => text.to_owned(),
        }
    }

    /// The extent and the meaning of the escape whose sign is at `sign`.
    fn at(self, source: &str, sign: usize) -> Option<(Range<usize>, Option<char>)> {
        let (length, character) = match self {
            Self::Backslash => backslash(&source[sign..]),
            Self::Percent => percent(&source[sign..]),
            Self::Entity => entity(&source[sign..]),
            Self::Wrapping => {
                let line = source[..sign].trim_suffix('\r');
                let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
                let is_full = line.as_bytes().last_chunk::<60>()?.iter().all(is_base64);
                let goes_on = source.as_bytes().get(sign + 1).is_some_and(is_base64);
                return (is_full && goes_on).then_some((line.len()..sign + 1, None));
            }
        }?;
        Some((sign..sign + length, Some(character)))
    }
}

impl View {
    /// Where a part of this view is in its source.
    pub fn source(&self, range: &Range<usize>) -> Range<usize> {
        let map = |offset: usize| {
            let passed = self.shifts.partition_point(|(here, _)| *here <= offset);
            self.shifts[..passed].last().map_or(offset, |(here, there)| there + offset - here)
        };
        map(range.start)..map(range.end)
    }
}

/// The length and the meaning of the backslash escape that `text` starts with.
pub fn backslash(text: &str) -> Option<(usize, char)> {
    let unit = |at: usize| hexadecimal(text.get(at..at + 6)?.strip_prefix("\\u")?);
    let character = match text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        same @ (b'"' | b'\'' | b'\\' | b'/') => char::from(*same),
        _ => {
            let units = [unit(0)?].into_iter().chain(unit(6));
            let character = char::decode_utf16(units).next()?.ok()?;
            return Some((6 * character.len_utf16(), character));
        }
    };
    Some((2, character))
}

fn percent(text: &str) -> Option<(usize, char)> {
    let mut bytes = [0; 4];
    (0..4).find_map(|position| {
        let digits = text.get(3 * position..3 * position + 3)?.strip_prefix('%')?;
        bytes[position] = u8::try_from(hexadecimal(digits)?).ok()?;
        let character = str::from_utf8(&bytes[..=position]).ok()?.chars().next()?;
        (character.len_utf8() == position + 1).then_some((3 * character.len_utf8(), character))
    })
}

fn entity(text: &str) -> Option<(usize, char)> {
    let length = text.bytes().take(10).position(|byte| byte == b';')? + 1;
    Some((length, quick_xml::escape::unescape(&text[..length]).ok()?.chars().next()?))
}

fn hexadecimal(digits: &str) -> Option<u16> {
    u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_maps_back_to_its_source() {
        for (escape, source, escaped) in [
            (Escape::Backslash, r"\q \u00e9\ud83d\ude00\n.", r"\u00e9\ud83d\ude00\n"),
            (Escape::Percent, "%zz %C3%a9%F0%9F%98%80%0A.", "%C3%a9%F0%9F%98%80%0A"),
            (Escape::Entity, "&x; &#233;&#x1f600;&#10;.", "&#233;&#x1f600;&#10;"),
        ] {
            let view = escape.view(source).unwrap();
            let start = view.text.find("é😀\n").unwrap();
            assert_eq!(&source[view.source(&(start..start + 7))], escaped);
        }
    }
}
