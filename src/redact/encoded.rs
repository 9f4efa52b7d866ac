//! Text inside base64.

use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::Redactor;
use super::places::Places;
use super::rewrite::{Edit, Scope, Sighting, What};
use super::rules::Class;
use crate::cassette::{StandIn, StandInKind};

/// Watches bytes go by for three groups of base64 that stand for ASCII, at any alignment.
#[derive(Default)]
pub struct Watch {
    now: u32,
    ever: u32,
}

impl Watch {
    /// How far back the groups start when [`Self::step`] says yes.
    const SPAN: usize = 11;

    pub fn step(&mut self, byte: u8) -> bool {
        self.now = (self.now << 1 | 1) & u32::from(FITS[usize::from(byte)]);
        self.ever |= self.now;
        self.now >> (Self::SPAN - 1) != 0
    }

    pub fn has_seen(&self) -> bool {
        self.ever >> (Self::SPAN - 1) != 0
    }
}

impl Redactor {
    /// Looks inside each run of base64 that seems to hold some text.
    pub(super) fn look_in_base64(&mut self, text: &str, sightings: &mut Vec<Sighting>) {
        let bytes = text.as_bytes();
        let (mut watch, mut run, mut tried) = (Watch::default(), 0..0, [false; 4]);
        let mut digits = 0;
        for (position, byte) in bytes.iter().enumerate() {
            digits = if is_digit(*byte) { digits + 1 } else { 0 };
            if !(watch.step(*byte) || (digits >= Watch::SPAN && self.known.goes_beyond_ascii())) {
                continue;
            }
            let groups = position + 1 - Watch::SPAN;
            if !run.contains(&groups) {
                (run, tried) = (widened(bytes, groups..groups, is_digit), [false; 4]);
            }
            if !std::mem::replace(&mut tried[groups % 4], true) {
                let start = run.start + (groups - run.start) % 4;
                sightings.extend(self.look_in_run(text, start..run.end));
            }
        }
    }

    fn look_in_run(&mut self, text: &str, run: Range<usize>) -> Option<Sighting> {
        let decoded = decode(&text[run.clone()])?;
        let edits = self.edits_in_bytes(&decoded)?;
        let (first, last) = (edits.first()?, edits.last()?);
        // A name or an ID in an operation's ID gives way to another of its length. Anything else
        // takes the whole run with it, since a client that sends its own could not match a part.
        if edits.iter().all(|edit| {
            matches!(edit.kind, StandInKind::Id | StandInKind::Word)
                && edit.text.len() == edit.range.len()
        }) {
            let value = spliced(&text[run.clone()], &decoded, &edits);
            return Some(Sighting::new(run, What::Known(StandIn { kind: first.kind, value })));
        }
        let touched =
            run.start + first.range.start * 4 / 3..run.start + (last.range.end * 4).div_ceil(3);
        let is_url = text.starts_with('/') || text.starts_with("https://");
        let range =
            widened(text.as_bytes(), touched, |byte| is_digit(byte) && !(is_url && byte == b'/'));
        let range = range.start
            ..range.end
                + text[range.end..].bytes().take(2).take_while(|byte| *byte == b'=').count();
        let what = What::Value(Class::Secret, text[range.clone()].to_owned());
        Some(Sighting::new(range, what))
    }

    /// The edits to the stretches of text among `bytes`.
    fn edits_in_bytes(&mut self, bytes: &[u8]) -> Option<Vec<Edit>> {
        self.nested(|redactor| {
            let (mut edits, mut offset) = (Vec::new(), 0);
            for chunk in bytes.utf8_chunks() {
                let text = chunk.valid();
                if text.len() >= 6 {
                    // PowerShell's encoded commands are UTF-16.
                    let narrow = text.replace('\0', "");
                    let found = redactor.document(&narrow, Places::ROOT, Scope::Certain);
                    edits.extend(found.into_iter().map(|edit| {
                        let range =
                            if narrow.len() == text.len() { edit.range } else { 0..text.len() };
                        Edit { range: offset + range.start..offset + range.end, ..edit }
                    }));
                }
                offset += text.len() + chunk.invalid().len();
            }
            edits
        })
    }
}

/// Decodes either alphabet, padded or not, whatever is left over at the end.
pub fn decode(text: &str) -> Option<Vec<u8>> {
    let standard = text.trim_end_matches('=').bytes().map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    });
    let mut digits: Vec<u8> = standard.collect();
    digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
    LENIENT.decode(digits).ok()
}

/// `run` with only those digits changed that the edits change.
fn spliced(run: &str, decoded: &[u8], edits: &[Edit]) -> String {
    let mut edited = decoded.to_vec();
    edits.iter().for_each(|edit| edited[edit.range.clone()].copy_from_slice(edit.text.as_bytes()));
    let (before, after) = (LENIENT.encode(decoded), LENIENT.encode(edited));
    let mut changes = before.chars().zip(after.chars());
    run.chars()
        .map(|digit| changes.next().filter(|(old, new)| old != new).map_or(digit, |(_, new)| new))
        .collect()
}

/// `range` together with the bytes on either side that `belongs` accepts.
pub fn widened(bytes: &[u8], range: Range<usize>, belongs: impl Fn(u8) -> bool) -> Range<usize> {
    let before = bytes[..range.start].iter().rev().take_while(|byte| belongs(**byte)).count();
    let after = bytes[range.end..].iter().take_while(|byte| belongs(**byte)).count();
    range.start - before..range.end + after
}

/// Whether a byte is a digit of either alphabet.
pub fn is_digit(byte: u8) -> bool {
    digit(byte).is_some()
}

const fn digit(byte: u8) -> Option<u8> {
    Some(match byte {
        b'A'..=b'Z' => byte - b'A',
        b'a'..=b'z' => byte - b'a' + 26,
        b'0'..=b'9' => byte - b'0' + 52,
        b'+' | b'-' => 62,
        b'/' | b'_' => 63,
        _ => return None,
    })
}

/// For each byte, the positions in three groups at which it keeps a byte's top bit clear.
static FITS: [u16; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 256 {
        if let Some(digit) = digit(byte as u8) {
            let first = matches!(digit, 0 | 2 | 3 | 8..32) as u16;
            let group = first | ((digit & 8 == 0) as u16) << 1 | ((digit & 2 == 0) as u16) << 2 | 8;
            table[byte] = (group | group << 4 | group << 8) & 0x7ff;
        }
        byte += 1;
    }
    table[b'=' as usize] = 1 << 10;
    table
};

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_encode_padding(false)
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
