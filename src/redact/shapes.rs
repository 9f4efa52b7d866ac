//! Values that are recognised by their looks: the patterns in the rules, and the few shapes that
//! are so common in traffic that they are found from their punctuation instead.

use std::net::IpAddr;
use std::ops::Range;
use std::sync::Arc;

use memchr::memchr_iter;

use super::Redactor;
use super::encoded::{self, widened};
use super::escape::Escape;
use super::rewrite::{Scope, Sighting, What};
use super::rules::{Class, introduces_id};
use super::signs::Signs;
use super::stand_in::is_guid;
use super::value::looks_generated;

impl Redactor {
    pub(super) fn look_for_shapes(
        &mut self,
        text: &str,
        signs: Signs,
        scope: Scope,
        sightings: &mut Vec<Sighting>,
    ) {
        if signs.has(b'-') && (signs.has(b' ') || signs.has(b'\n')) {
            self.look_at_flags(text, sightings);
        }
        if signs.has(b'-') && text.len() >= 36 {
            for range in guids(text) {
                let is_known = sightings.iter().rev().take(8).any(|it| it.range == range);
                let before =
                    &text[text.floor_char_boundary(range.start.saturating_sub(48))..range.start];
                if !is_known && introduces_id(before) {
                    self.sight(text, range, Class::Id, None, sightings);
                }
            }
        }
        if signs.has(b'@') {
            for (range, class) in around_at_signs(text) {
                let escape = (class == Class::Secret).then_some(Escape::Percent);
                self.sight(text, range, class, escape, sightings);
            }
        }
        let has_pairs = signs.has(b'=') || signs.has(b':') || signs.has(b'>');
        let public = if has_pairs { self.look_at_pairs(text, sightings) } else { Vec::new() };
        if scope != Scope::Certain && signs.has(b'0') {
            let mut guesses = Vec::new();
            if signs.has(b'.') {
                guesses.extend(ipv4(text).map(|range| (range, Class::Address)));
            }
            if signs.has(b':') {
                guesses.extend(ipv6(text).map(|range| (range, Class::Address)));
            }
            if signs.has(b'=') {
                guesses.extend(unmarked_keys(text).map(|range| (range, Class::Secret)));
            }
            for (range, class) in guesses {
                let next = public.partition_point(|it| it.end <= range.start);
                if public.get(next).is_none_or(|it| it.start > range.start) {
                    self.sight(text, range, class, None, sightings);
                }
            }
        }
        for (range, class, name) in self.patterns_in(text, signs) {
            let count = sightings.len();
            self.sight(text, range, class, None, sightings);
            sightings[count..].iter_mut().for_each(|it| it.shape = Some(name.clone()));
        }
    }

    fn patterns_in(&self, text: &str, signs: Signs) -> Vec<(Range<usize>, Class, Arc<str>)> {
        let mut found = Vec::new();
        for shape in self.rules.shapes_in(text, signs.marks()) {
            let values = shape
                .regex()
                .captures_iter(text.as_bytes())
                .filter_map(|it| it.name("value").or(it.get(0)));
            found.extend(values.map(|value| {
                let range =
                    text.floor_char_boundary(value.start())..text.ceil_char_boundary(value.end());
                (range, shape.is, shape.name.clone())
            }));
        }
        found
    }

    /// Adds a sighting, unless the value turns out to be harmless.
    pub(super) fn sight(
        &mut self,
        text: &str,
        range: Range<usize>,
        class: Class,
        escape: Option<Escape>,
        sightings: &mut Vec<Sighting>,
    ) {
        let raw = &text[range.clone()];
        let view = escape.and_then(|escape| escape.view(raw));
        let value = view.as_ref().map_or(raw, |view| &view.text);
        if class == Class::Public {
            sightings.push(Sighting::new(range, What::Stays));
        } else if self.must_hide(class, value) {
            let escapes = escape.filter(|_| view.is_some()).into_iter().collect();
            sightings.push(Sighting {
                escapes,
                ..Sighting::new(range, What::Value(class, value.to_owned()))
            });
        }
    }
}

fn guids(text: &str) -> impl Iterator<Item = Range<usize>> {
    let ranges =
        memchr_iter(b'-', text.as_bytes()).filter_map(|dash| Some(dash.checked_sub(8)?..dash + 28));
    ranges.filter(|range| {
        text.as_bytes().get(range.start + 23) == Some(&b'-')
            && text.get(range.clone()).is_some_and(is_guid)
    })
}

/// The password of a URL, or an e-mail address.
fn around_at_signs(text: &str) -> impl Iterator<Item = (Range<usize>, Class)> {
    let bytes = text.as_bytes();
    memchr_iter(b'@', bytes).filter_map(|at| {
        let back = |belongs: fn(u8) -> bool| {
            at - bytes[..at].iter().rev().take(512).take_while(|byte| belongs(**byte)).count()
        };
        if let Some(found) = credentials(text, back(|byte| !b"\"<> \t\r\n".contains(&byte))..at) {
            return Some(found);
        }
        let mut start = back(|byte| {
            byte.is_ascii_alphanumeric() || b"._+-#'".contains(&byte) || !byte.is_ascii()
        });
        // A quote is part of an address only in the middle of a word, as in `o'brien`.
        let is_in_word = |quote: usize| quote > start && bytes[quote - 1].is_ascii_alphabetic();
        let opening = (start..at).rfind(|&it| bytes[it] == b'\'' && !is_in_word(it));
        start = opening.map_or(start, |quote| quote + 1);
        // After a sign, the first characters belong to an escape, and the unescaped view will do.
        if start > 0 && b"\\%".contains(&bytes[start - 1]) {
            return None;
        }
        start = text.ceil_char_boundary(start);
        let length = bytes[at + 1..]
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte))
            .count();
        let domain = text[at + 1..at + 1 + length].trim_end_matches(['.', '-']);
        let (_, top) = domain.rsplit_once('.')?;
        let is_address =
            start < at && top.len() >= 2 && top.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_address.then_some((start..at + 1 + domain.len(), Class::Email))
    })
}

/// The password, or else the user, if the `word` before an `@` ends in the start of a URL.
fn credentials(text: &str, word: Range<usize>) -> Option<(Range<usize>, Class)> {
    let start = word.start + memchr::memmem::rfind(&text.as_bytes()[word.clone()], b"://")? + 3;
    let Some((user, password)) = text[start..word.end].split_once(':') else {
        return (!text[start..word.end].contains('/')).then_some((start..word.end, Class::Suspect));
    };
    // People leave a password's slashes unescaped, but digits before a slash are a port.
    let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let host = password.split_once('@').and_then(|(_, rest)| rest.split_once('/'));
    let is_past_host = host.is_some_and(|(host, _)| host.contains(['.', ':']));
    (!user.contains('/') && !is_port && !is_past_host)
        .then_some((word.end - password.len()..word.end, Class::Secret))
}

fn ipv4(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text, b'.', |byte| byte.is_ascii_digit() || byte == b'.').filter(|range| {
        // `2.0.0.0` is a version unless a prefix length follows.
        let is_round = text[range.clone()].ends_with(".0.0") && !text[range.end..].starts_with('/');
        let before = &text.as_bytes()[..range.start];
        let is_version = before
            .trim_ascii_end()
            .last_chunk::<7>()
            .is_some_and(|word| word.eq_ignore_ascii_case(b"version"));
        !is_round && !is_version
    })
}

fn ipv6(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text, b':', |byte| byte.is_ascii_hexdigit() || byte == b':')
}

/// The public addresses among the runs of `belongs` that have a `separator`.
fn runs(text: &str, separator: u8, belongs: fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut seen) = (text.as_bytes(), 0);
    memchr_iter(separator, bytes).filter_map(move |at| {
        (at >= seen && at > 0 && belongs(bytes[at - 1])).then_some(())?;
        let run = widened(bytes, at..at, belongs);
        seen = run.end;
        let found = text[run.clone()].trim_end_matches('.');
        let touches = |at: Option<usize>| {
            at.and_then(|at| bytes.get(at)).is_some_and(u8::is_ascii_alphabetic)
        };
        let is_apart =
            !touches(run.start.checked_sub(1)) && !touches(Some(run.start + found.len()));
        (found.len() >= 7 && is_apart && found.parse().is_ok_and(is_public))
            .then_some(run.start..run.start + found.len())
    })
}

pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            let is_shared = matches!(address.octets(), [100, 64..128, ..]);
            let is_special = matches!(address.octets(), [0 | 224.., ..] | [128, 0, 0, 0]);
            !(address.is_private()
                || address.is_loopback()
                || address.is_link_local()
                || is_shared
                || is_special)
        }
        IpAddr::V6(address) => {
            matches!(address.segments(), [0x2000..0x4000, ..])
                && address.segments()[..2] != [0x2001, 0xdb8]
        }
    }
}

/// Older keys are 32 or 64 random bytes in base64, and nothing more.
fn unmarked_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    memchr_iter(b'=', bytes).filter_map(|at| {
        let digits = bytes[..at]
            .iter()
            .rev()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte))
            .count();
        let padding = bytes[at..].iter().take(3).take_while(|byte| **byte == b'=').count();
        let range = at - digits..at + padding;
        let is_inside = range.start > 0 && b"-_\\%".contains(&bytes[range.start - 1]);
        (matches!((digits, padding), (43, 1) | (86, 2)) && !is_inside).then_some(())?;
        let key = &text[range.clone()];
        (looks_generated(key) && !encoded::decode(key)?.is_ascii()).then_some(range)
    })
}
