//! Walks JSON as text. All that is not replaced stays byte for byte, and a body that was cut off
//! or is otherwise broken is still redacted by place as far as it goes.

use std::ops::Range;

use super::Redactor;
use super::escape::Escape;
use super::places::Place;
use super::rewrite::{Edit, Scope};
use super::rules::Class;
use crate::cassette::StandIn;

/// An object or an array that is open.
struct Open {
    place: Place,
    is_object: bool,
    /// The halves of a `{"name": ..., "value": ...}`, which may come in either order.
    name: Option<Quoted>,
    value: Option<(Quoted, Place)>,
}

/// What lies between two quotes.
#[derive(Clone)]
struct Quoted {
    range: Range<usize>,
    is_escaped: bool,
}

pub fn is_likely(text: &str) -> bool {
    text.trim_ascii_start().starts_with(['{', '[']) && text.contains('"')
}

impl Redactor {
    pub(super) fn json(&mut self, text: &str, root: Place) -> Vec<Edit> {
        let bytes = text.as_bytes();
        let (mut edits, mut open) = (Vec::new(), Vec::<Open>::new());
        // Where the next value belongs, and its name; no place while a name is expected.
        let (mut place, mut name) = (Some(root), "");
        let (mut at, mut settled) = (0, 0);
        while let Some(byte) = bytes.get(at) {
            match (byte, place) {
                (b' ' | b'\n' | b'\r' | b'\t' | b':', _) => {}
                // No service goes this far, so the rest is read as plain text, which takes no memory.
                (b'{' | b'[' | b',', _) if open.len() > 256 || self.places.is_full() => break,
                (b',', _) => {
                    if open.last().is_some_and(|it| it.is_object) {
                        place = None;
                    }
                }
                (b'{' | b'[', Some(here)) => {
                    let is_object = *byte == b'{';
                    let here = match open.last().and_then(|it| it.name.as_ref()) {
                        Some(kind) if name == "value" && is_secure(&text[kind.range.clone()]) => {
                            self.places.child(here, "secureSettings")
                        }
                        _ => here,
                    };
                    let here = if is_object { here } else { self.places.items(here) };
                    open.push(Open { place: here, is_object, name: None, value: None });
                    (place, name) = ((!is_object).then_some(here), "");
                }
                (b'}' | b']', _) => {
                    let Some(closed) = open.pop() else { break };
                    self.close(text, closed, &mut edits);
                    (place, name) = (Some(open.last().map_or(root, |it| it.place)), "");
                }
                (b'"', _) => {
                    let quoted = Quoted::after(bytes, at);
                    at = quoted.range.end;
                    settled = bytes.len().min(at + 1);
                    match (place, open.last_mut()) {
                        (None, Some(object)) => {
                            name = &text[quoted.range.clone()];
                            place = Some(self.field(text, &quoted, object.place, &mut edits));
                        }
                        (Some(here), Some(object))
                            if object.value.is_none() && name.eq_ignore_ascii_case("value") =>
                        {
                            object.value = Some((quoted, here));
                        }
                        (Some(here), Some(object)) => {
                            quoted.edit(text, &mut edits, |text| self.string(text, here));
                            if name == "type" && is_secure(&text[quoted.range.clone()]) {
                                object.name = Some(quoted);
                            } else if name.eq_ignore_ascii_case("name") || name == "key" {
                                object.name.get_or_insert(quoted);
                            } else if name == "location" {
                                self.note_name(&text[quoted.range]);
                            }
                        }
                        (_, None) => quoted.edit(text, &mut edits, |text| self.string(text, root)),
                    }
                }
                _ => {
                    let length = literal(&bytes[at..]);
                    if length == 0 {
                        break;
                    }
                    if let Some(here) = place.filter(|_| length >= 6) {
                        let stand_in = self.number(&text[at..at + length], here);
                        edits.extend(stand_in.map(|it| Edit::new(at..at + length, it)));
                    }
                    at += length - 1;
                }
            }
            at += 1;
        }
        let is_whole = at >= bytes.len() && open.is_empty();
        open.into_iter().for_each(|unclosed| self.close(text, unclosed, &mut edits));
        if !is_whole {
            edits.retain(|edit| edit.range.end <= settled);
            let rest = self.prose(&text[settled..], Scope::Anything);
            edits.extend(
                rest.into_iter().map(|it| Edit {
                    range: settled + it.range.start..settled + it.range.end,
                    ..it
                }),
            );
        }
        edits.sort_by_key(|edit| edit.range.start);
        edits
    }

    /// The place of a field. Its name can itself be private, as an ID that is a map's key is.
    fn field(&mut self, text: &str, name: &Quoted, object: Place, edits: &mut Vec<Edit>) -> Place {
        let place = self.places.child(object, &text[name.range.clone()]);
        let (generation, count) = (self.known.generation(), edits.len());
        if *self.places.clean_at(place) != generation {
            name.edit(text, edits, |text| self.prose(text, Scope::Name));
            if edits.len() == count {
                *self.places.clean_at(place) = generation;
            }
        }
        place
    }

    /// A secret that is written as a number gets another number.
    fn number(&mut self, number: &str, place: Place) -> Option<StandIn> {
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let class = self.places.class(place).filter(|it| *it == Class::Secret && is_number(number));
        let stand_in = match class {
            Some(class) if self.must_hide(class, number) => self.hide(class, number),
            _ => self.known.whole(number)?.replacement?,
        };
        (is_number(&stand_in.value) && !stand_in.value.starts_with('0')).then_some(stand_in)
    }

    fn close(&mut self, text: &str, object: Open, edits: &mut Vec<Edit>) {
        let Some((value, mut place)) = object.value else { return };
        if let Some(name) = object.name {
            place = self.places.named(object.place, &text[name.range], place);
        }
        value.edit(text, edits, |text| self.string(text, place));
    }
}

impl Quoted {
    fn after(bytes: &[u8], quote: usize) -> Self {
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

    /// Adds the edits that `find` makes to the unescaped string.
    fn edit(&self, text: &str, edits: &mut Vec<Edit>, find: impl FnOnce(&str) -> Vec<Edit>) {
        let (raw, start) = (&text[self.range.clone()], self.range.start);
        let view = if self.is_escaped { Escape::Backslash.view(raw) } else { None };
        for edit in find(view.as_ref().map_or(raw, |view| &view.text)) {
            let (range, text) = match &view {
                Some(view) => (view.source(&edit.range), Escape::Backslash.apply(&edit.text)),
                None => (edit.range, edit.text),
            };
            edits.push(Edit { range: start + range.start..start + range.end, text, ..edit });
        }
    }
}

fn is_secure(kind: &str) -> bool {
    kind.eq_ignore_ascii_case("secureString") || kind.eq_ignore_ascii_case("secureObject")
}

/// The length of the number or the keyword that `bytes` starts with, or zero.
fn literal(bytes: &[u8]) -> usize {
    match bytes {
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
        [b'f', b'a', b'l', b's', b'e', ..] => 5,
        _ => bytes
            .iter()
            .take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))
            .count(),
    }
}
