//! When two spellings are one value, and when a match is only chance.

use std::ops::Range;

use super::stand_in::is_guid;
use crate::cassette::{StandIn, StandInKind};

/// A value without the differences that do not make it another: letter case, and a form's `+`.
pub fn folded(value: &str) -> Vec<u8> {
    value.bytes().map(fold).collect()
}

#[inline]
pub fn fold(byte: u8) -> u8 {
    if byte == b' ' { b'+' } else { byte.to_ascii_lowercase() }
}

/// A plain word does not stand alone in `Microsoft.Network` or `rg-prod`, nor a number in `1.2.3`.
pub fn stands_alone(text: &str, range: &Range<usize>) -> bool {
    match &text.as_bytes()[range.clone()] {
        word if word.len() > 2 && word.iter().all(u8::is_ascii_alphabetic) => {
            stands_apart(text, range)
        }
        mixed if mixed.iter().any(u8::is_ascii_alphabetic) => is_unjoined(text, range, b""),
        _ => is_unjoined(text, range, b"."),
    }
}

/// Whether it is no part of a longer name, host or path.
pub fn stands_apart(text: &str, range: &Range<usize>) -> bool {
    is_unjoined(text, range, b"-_./")
}

fn is_unjoined(text: &str, range: &Range<usize>, joiners: &[u8]) -> bool {
    let bytes = text.as_bytes();
    let joins = |near: Option<&u8>, far: Option<&u8>| {
        near.is_some_and(|near| {
            near.is_ascii_alphanumeric()
                || (joiners.contains(near) && far.is_some_and(u8::is_ascii_alphanumeric))
        })
    };
    let (mut before, mut after) = (bytes[..range.start].iter().rev(), bytes[range.end..].iter());
    !joins(before.next(), before.next()) && !joins(after.next(), after.next())
}

/// The letter case of an ID or a name is often the very bug, so it carries over.
pub fn in_case_of(found: &str, stand_in: &StandIn) -> StandIn {
    let value = match stand_in.kind {
        // A sensitive variable makes a secret of a subscription's ID.
        kind if (kind == StandInKind::Id || is_guid(found))
            && found.bytes().any(|byte| byte.is_ascii_uppercase()) =>
        {
            stand_in.value.to_ascii_uppercase()
        }
        StandInKind::Word if found.chars().count() == stand_in.value.len() => {
            let pairs = found.chars().zip(stand_in.value.chars());
            pairs
                .map(|(real, made)| match real {
                    '+' | ' ' => real,
                    _ if real.is_uppercase() => made.to_ascii_uppercase(),
                    _ => made,
                })
                .collect()
        }
        _ => stand_in.value.clone(),
    };
    StandIn { kind: stand_in.kind, value }
}
