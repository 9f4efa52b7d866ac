//! Strings that no rule knows, but that look drawn at random.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;

use crate::redact::{Redactor, is_stand_in, looks_generated};

/// The random words in `text`, less those whose names say that they are public.
pub fn random_words(text: &str, inspector: &mut Redactor) -> Vec<Range<usize>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            format!(r"(?-u)(?:{})|(?<word>[\w+/-]{{32,}}={{0,2}})", PASSED_OVER.join("|"));
        Regex::new(&pattern).expect("the pattern is fixed")
    });
    let mut found = Vec::new();
    for word in WORD.captures_iter(text).filter_map(|found| found.name("word")) {
        // Neither alphabet of base64 has both, so this is a path.
        let is_path = word.as_str().contains('/') && word.as_str().contains(['-', '_']);
        let mut start = word.start();
        for part in word.as_str().split(|it| is_path && it == '/') {
            if is_random(part) && !inspector.is_public(name_before(&text[..word.start()]), part) {
                found.push(start..start + part.len());
            }
            start += part.len() + 1;
        }
    }
    found
}

fn is_random(word: &str) -> bool {
    let classes = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    // Base64 of text was decoded and read already.
    let is_text = || {
        word.get(..24)
            .and_then(|start| BASE64_STANDARD.decode(start).ok())
            .is_some_and(|it| it.is_ascii())
    };
    (32..=256).contains(&word.len())
        && classes.iter().all(|is| word.bytes().filter(is).count() >= 3)
        && word.matches(['-', '_']).count() * 10 < word.len()
        && looks_generated(word)
        && !is_stand_in(word)
        && !is_text()
}

fn name_before(text: &str) -> &str {
    let is_name = |it: char| it.is_ascii_alphanumeric() || it == '-' || it == '_';
    let named = text.trim_end_matches(['"', '\'', '\\', ':', '=', '>', '[', ' ', '\n', '\r', '\t']);
    &named[named.trim_end_matches(is_name).len()..]
}

/// What is full of random digits by nature. The other searches still read it.
const PASSED_OVER: &[&str] = &[
    r"\\[nrt]|%\w\w",
    r"-----BEGIN [A-Z ]*(?:CERTIFICATE|PUBLIC KEY)-----[\w\s+/=\\]*",
    r"(?: AAAA|h1:|MI[IG])[\w+/\\]+",
    r"(?:https://[\w.-]*management\.[\w.:-]+|/subscriptions|/providers)/[\w/.:%=+()-]+",
    r"(?i:skiptoken|continuationtoken|marker)=[\w%+/=-]+",
    r#"(?i:name|id)\\?": ?\\?"[\w+/=.()-]+|"user-agent": "[ !\x23-~]*"#,
];
