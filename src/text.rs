//! Text on its way in from a user's file, and out to a terminal.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads UTF-8, or whatever a byte order mark says, as UTF-8 without the mark.
pub fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

/// Spells out control characters other than line feed and tab, so that a stranger's text cannot
/// drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(drives_terminal) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if drives_terminal(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    Cow::Owned(safe)
}

/// The same JSON, with the characters that [`printable`] would spell out escaped in JSON's way.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            // A raw one can only be white space in a body that was kept as it came.
            '\r' => {}
            _ if drives_terminal(character) => {
                safe.push_str(&format!("\\u{:04x}", u32::from(character)))
            }
            _ => safe.push(character),
        }
    }
    safe
}

fn drives_terminal(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// "1 exchange", "2 exchanges", "2 misses".
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// At most `limit` characters of `text`, with an ellipsis if it was longer.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// Text as it stands between the quotes of a JSON string.
pub fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\u{9b}\r\n\tb"), "a\\u{1b}[2J\\u{9b}\\r\n\tb");
    }

    #[test]
    fn byte_order_marks_are_honoured_and_dropped() {
        for saved in [&b"\xef\xbb\xbfok"[..], b"\xff\xfeo\0k\0", b"ok"] {
            assert_eq!(std::io::read_to_string(decoded(saved)).unwrap(), "ok");
        }
    }
}
