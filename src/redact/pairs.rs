//! Names with values in text that is not JSON: queries, forms, connection strings, XML, YAML, and
//! the fragments of all these that turn up in messages and logs.

use std::ops::Range;

use super::Redactor;
use super::escape::{self, Escape};
use super::places::Places;
use super::rewrite::Sighting;
use super::rules::Class;
use crate::arm::is_signature;

/// Where a value is, and how it is written.
struct Value {
    range: Range<usize>,
    escape: Option<Escape>,
    /// False where it may be only the next word of a sentence, or an expression.
    is_sure: bool,
}

impl Redactor {
    /// Adds the values whose names are private, and returns those whose names are public.
    pub(super) fn look_at_pairs(
        &mut self,
        text: &str,
        sightings: &mut Vec<Sighting>,
    ) -> Vec<Range<usize>> {
        let (bytes, mut public, mut covered) = (text.as_bytes(), Vec::new(), 0);
        let mut examined = 0;
        for separator in memchr::memchr3_iter(b'=', b':', b'>', bytes) {
            let Some(name) = name_before(text, separator).filter(|_| separator >= covered) else {
                continue;
            };
            let lead = bytes[..name.start].last().copied();
            let context =
                if matches!(lead, Some(b'?' | b'&')) { Places::QUERY } else { Places::TEXT };
            let Some(class) = self.places.class_in(context, &text[name.clone()]) else { continue };
            let Some(value) = value_after(text, &name, separator) else { continue };
            let is_sure = value.is_sure && !interpolates(&text[value.range.clone()]);
            // Values overlap this much only in a text made to be slow, which is then hidden outright.
            examined += value.range.len();
            let class = match class {
                _ if examined > 32 * text.len() => Class::Secret,
                Class::Public => {
                    public.push(value.range);
                    continue;
                }
                Class::Id => class,
                _ if is_sure => class,
                Class::Secret | Class::Suspect => Class::Suspect,
                _ => continue,
            };
            let count = sightings.len();
            self.sight(text, value.range.clone(), class, value.escape, sightings);
            if sightings.len() > count {
                covered = value.range.end;
            }
        }
        public
    }

    /// Adds the words that follow a flag such as `--password`, on a command line or in a YAML list.
    pub(super) fn look_at_flags(&mut self, text: &str, sightings: &mut Vec<Sighting>) {
        let (bytes, mut covered) = (text.as_bytes(), 0);
        for dash in memchr::memchr_iter(b'-', bytes) {
            if dash < covered || bytes[..dash].last().is_some_and(|it| !it.is_ascii_whitespace()) {
                continue;
            }
            let flag = up_to(text, dash, b" \t\r\n");
            if !self.is_secret_flag(&text[flag.clone()]) {
                continue;
            }
            let rest = text[flag.end..].trim_ascii_start();
            let start = text.len() - rest.trim_prefix("- ").len();
            let range = match bytes.get(start) {
                Some(&quote @ (b'"' | b'\'')) => quoted(text, start + 1, quote),
                _ => up_to(text, start, b"\" \t\r\n"),
            };
            let value = &text[range.clone()];
            if could_follow_flag(value) {
                // A plain word may only be the next one of a sentence about the flag.
                let is_word = value.bytes().all(|byte| byte.is_ascii_lowercase());
                covered = range.end;
                let class = if is_word { Class::Setting } else { Class::Secret };
                self.sight(text, range, class, None, sightings);
            }
        }
    }

    pub(super) fn is_secret_flag(&mut self, word: &str) -> bool {
        word.starts_with('-')
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && self.places.class_of("flag", word) == Some(Class::Secret)
    }
}

/// Whether a word can be a flag's value, and is neither the next flag nor a reference.
pub fn could_follow_flag(word: &str) -> bool {
    let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
    let is_like_password = has(u8::is_ascii_digit) && has(u8::is_ascii_lowercase);
    let is_like_code = word.starts_with(['-', '$', '%', '<', '(', '[', '{', '@', '=', '\\']);
    (is_like_password || !is_like_code) && !interpolates(word)
}

/// The values of `t`, `c`, `s` and `h` in the signed URLs of a text.
pub fn signatures(text: &str) -> Vec<Range<usize>> {
    let parameters = memchr::memchr2_iter(b'?', b'&', text.as_bytes()).filter_map(|at| {
        let name = text.get(at + 1..at + 3)?.strip_suffix('=')?;
        is_signature(name).then(|| (name, up_to(text, at + 3, b"&?\"'<> \t\r\n")))
    });
    let found: Vec<_> = parameters.filter(|(_, range)| !range.is_empty()).collect();
    let is_signed = ["s", "h"].iter().all(|needed| found.iter().any(|(name, _)| name == needed));
    found.into_iter().filter(|_| is_signed).map(|(_, range)| range).collect()
}

fn name_before(text: &str, separator: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if bytes[separator] == b'>' {
        let start =
            separator - bytes[..separator].iter().rev().take(256).position(|byte| *byte == b'<')?;
        let length = bytes[start..separator]
            .iter()
            .take_while(|byte| is_name(byte) || **byte == b':')
            .count();
        let prefix = bytes[start..start + length].iter().rposition(|byte| *byte == b':');
        return (length > 0).then_some(start + prefix.map_or(0, |colon| colon + 1)..start + length);
    }
    let mut end = separator
        - bytes[..separator].iter().rev().take(64).take_while(|byte| **byte == b' ').count();
    end -= usize::from(matches!(bytes[..end].last(), Some(b'"' | b'\'')));
    let start = end - bytes[..end].iter().rev().take(80).take_while(is_name).count();
    // Times and ports have colons too.
    bytes[start..end].iter().any(u8::is_ascii_alphabetic).then_some(start..end)
}

fn value_after(text: &str, name: &Range<usize>, separator: usize) -> Option<Value> {
    let bytes = text.as_bytes();
    let sure = |range, escape| Some(Value { range, escape, is_sure: true });
    if bytes[separator] == b'>' {
        if text[separator..].starts_with("><![CDATA[") {
            return sure(up_to(text, separator + 10, b"]"), None);
        }
        let range = up_to(text, separator + 1, b"<");
        return sure(range.clone(), Some(Escape::Entity))
            .filter(|_| text[range.end..].starts_with("</"));
    }
    let lead = bytes[..name.start].last().copied();
    let start =
        separator + 1 + bytes[separator + 1..].iter().take_while(|byte| **byte == b' ').count();
    let is_tight = bytes[separator] == b'=' && name.end == separator;
    if is_tight && start > separator + 1 {
        return None;
    }
    match *bytes.get(start)? {
        b'=' => None,
        quote @ (b'"' | b'\'') => {
            let range = quoted(text, start + 1, quote);
            // In `"https://a/?sig="`, the quote ends something else.
            let is_closed =
                bytes.get(range.end) == Some(&quote) && lead != Some(b'?') && lead != Some(b'&');
            sure(range, (quote == b'"').then_some(Escape::Backslash)).filter(|_| is_closed)
        }
        _ if is_tight => {
            let line = &text[..text.ceil_char_boundary(start + 512)];
            let part = || up_to(line, start, b";\"\r\n");
            let starts_form = || name.start == 0 && !line.contains([' ', ';', '\n']);
            if matches!(lead, Some(b'?' | b'&')) || starts_form() {
                sure(unquoted(text, up_to(text, start, b"&;\"<> \t\r\n")), Some(Escape::Percent))
            } else if lead == Some(b';') || bytes.get(part().end) == Some(&b';') {
                sure(unquoted(text, up_to(text, start, b";\"\r\n")), None)
            } else {
                sure(unquoted(text, up_to(text, start, b"\"< \t\r\n")), None)
            }
        }
        _ => {
            let range = up_to(text, start, b"\" \t\r\n");
            let value = &text[range.clone()];
            let mut indentation =
                bytes[..name.start].iter().rev().take(80).take_while(|byte| **byte != b'\n');
            let fills_line =
                indentation.all(|byte| b" \t-".contains(byte)) && ends_line(&text[range.end..]);
            let is_code = value.starts_with(['{', '[', '<', '|', '>', '('])
                || (bytes[separator] == b'='
                    && (value.contains(['.', '('])
                        || value
                            .bytes()
                            .all(|byte| byte.is_ascii_lowercase() || b"_,".contains(&byte))));
            let is_part = bytes[separator] == b'=' && value.ends_with(';');
            let range = if fills_line && !is_part {
                range
            } else {
                start..start + value.trim_end_matches([',', '.', ';', '}', ')', '\'']).len()
            };
            Some(Value {
                range,
                escape: None,
                is_sure: (fills_line || is_part) && start > separator + 1 && !is_code,
            })
        }
    }
}

/// Whether only space or a comment is left on the line.
fn ends_line(rest: &str) -> bool {
    let mut bytes = rest.bytes().take(80).skip_while(|byte| b" \t".contains(byte));
    matches!(bytes.next(), None | Some(b'\r' | b'\n' | b'#'))
}

/// Whether a value has an expression such as `${var.name}` in it.
fn interpolates(value: &str) -> bool {
    let is_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
    value.split("${").skip(1).any(|rest| {
        rest.starts_with(is_name) && rest.trim_start_matches(is_name).starts_with(['.', '(', '['])
    })
}

/// From `start` to the first of `ends`, or to an escape, which the unescaped view deals with.
fn up_to(text: &str, start: usize, ends: &[u8]) -> Range<usize> {
    let stops = ends.iter().fold(1_u128 << b'\\', |stops, byte| stops | 1 << byte);

    let mut at = start;
    while let Some(found) =
        text.as_bytes()[at..].iter().position(|byte| byte.is_ascii() && stops >> byte & 1 != 0)
    {
        at += found;
        if !text[at..].starts_with('\\') || escape::backslash(&text[at..]).is_some() {
            return start..at;
        }
        at += 1;
    }
    start..text.len()
}

fn quoted(text: &str, start: usize, quote: u8) -> Range<usize> {
    let mut is_escaped = false;
    let length = text.as_bytes()[start..].iter().take_while(|byte| {
        let goes_on = is_escaped || (**byte != quote && **byte != b'\n');
        is_escaped = !is_escaped && **byte == b'\\';
        goes_on
    });
    start..start + length.count()
}

/// Without the quote that ends a string in a message, as in `'...;Password=x' is invalid`.
fn unquoted(text: &str, range: Range<usize>) -> Range<usize> {
    let value = &text[range.clone()];
    let end = ["' ", "'.", "',", "')"].iter().filter_map(|ending| value.find(ending)).min();
    range.start..range.start + end.unwrap_or(value.trim_end_matches('\'').len())
}
