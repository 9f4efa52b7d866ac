//! Changes the white space of valid JSON and nothing else.
//!
//! A round trip through `serde_json::Value` would respell numbers and escapes and drop repeated keys,
//! any of which may be the bug that a cassette is evidence of.

use std::io::{self, BufRead};

/// Reads JSON without the white space that [`indented`] adds.
///
/// No string holds a line break, so this can work by lines, at several times a parser's speed.
pub fn compact(mut json: impl BufRead, size: usize) -> io::Result<Vec<u8>> {
    let (mut compact, mut rest) = (Vec::with_capacity(size), Vec::new());
    loop {
        let buffer = json.fill_buf()?;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', buffer) {
            push_line(&buffer[start..end], &mut compact);
            start = end + 1;
        }
        json.consume(start);
        // The line that the buffer ends in.
        rest.clear();
        if json.read_until(b'\n', &mut rest)? == 0 {
            return Ok(compact);
        }
        push_line(&rest, &mut compact);
    }
}

fn push_line(line: &[u8], compact: &mut Vec<u8>) {
    let line = line.trim_ascii();
    let key = if line.starts_with(b"\"") { string_length(line) } else { 0 };
    if line[key..].starts_with(b": ") {
        compact.extend_from_slice(&line[..=key]);
        compact.extend_from_slice(&line[key + 2..]);
    } else {
        compact.extend_from_slice(line);
    }
}

/// The JSON indented to continue at `depth`; `None` if it is nested too deeply to be worth reading.
pub fn indented(json: &str, mut depth: usize) -> Option<String> {
    let mut text = String::with_capacity(json.len() * 2);
    let mut previous = "";
    for token in tokens(json) {
        let (opened, closes) = (matches!(previous, "{" | "["), matches!(token, "}" | "]"));
        depth = depth + usize::from(opened) - usize::from(closes);
        if depth > DEEPEST {
            return None;
        }
        if opened != closes || previous == "," {
            text.push('\n');
            text.extend(std::iter::repeat_n("  ", depth));
        } else if previous == ":" {
            text.push(' ');
        }
        text.push_str(token);
        previous = token;
    }
    Some(text)
}

fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let bytes = rest.as_bytes();
        let length = match bytes.first()? {
            b'{' | b'}' | b'[' | b']' | b',' | b':' => 1,
            b'"' => string_length(bytes),
            _ => bytes.iter().position(|byte| b",]} \t\r\n".contains(byte)).unwrap_or(bytes.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

fn string_length(bytes: &[u8]) -> usize {
    let mut end = 1;
    while let Some(found) = bytes.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        end += found + 1;
        if bytes[end - 1] == b'"' {
            return end;
        }
        end += 1;
    }
    bytes.len()
}

const DEEPEST: usize = 64;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_white_space_changes() {
        let json = r#"{"a":8.0,"a":[1e3,{},[],"x \"\\ \u0026 é"]}"#;
        let text = indented(json, 0).unwrap();
        assert_eq!(
            text,
            "{\n  \"a\": 8.0,\n  \"a\": [\n    1e3,\n    {},\n    [],\n    \"x \\\"\\\\ \\u0026 é\"\n  ]\n}"
        );
        for buffer in [1, 7, 1000] {
            let saved = text.replace('\n', "\r\n");
            assert_eq!(
                compact(io::BufReader::with_capacity(buffer, saved.as_bytes()), 0).unwrap(),
                json.as_bytes()
            );
        }
    }

    #[test]
    fn deep_nesting_is_not_indented() {
        assert_eq!(indented(&["[".repeat(100), "]".repeat(100)].concat(), 0), None);
    }
}
