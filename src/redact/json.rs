//! Walks JSON as text. All that is not replaced stays byte for byte, and a body that was cut off
//! or is otherwise broken is still redacted by place as far as it goes.

mod tokens;

use std::ops::Range;

use self::tokens::{Quoted, end_of_nest, literal, skip_separators};
use super::Redactor;
use super::memo::Reading;
use super::pairs::could_follow_flag;
use super::places::{Field, Place, Places};
use super::rewrite::{Edit, Scope};
use super::rules::Class;
use crate::cassette::StandIn;

/// One walk over a text.
struct Walk<'a> {
    redactor: &'a mut Redactor,
    text: &'a str,
    edits: Vec<Edit>,
    /// The values of open objects that wait for a `name` or a `type`, which may come after them.
    held: Vec<(Held, Place)>,
    /// How many held values enclose the text.
    depth: usize,
}

/// An object or an array that is open.
struct Open {
    place: Place,
    is_object: bool,
    last_field: Option<Place>,
    name: Option<Range<usize>>,
    kind: Option<Range<usize>>,
    /// Where its own part of [`Walk::held`] starts.
    held_from: usize,
}

enum Held {
    String(Quoted),
    Nest(Range<usize>),
}

#[inline]
pub fn is_likely(text: &str) -> bool {
    text.trim_ascii_start().starts_with(['{', '[']) && text.contains('"')
}

impl Redactor {
    pub(super) fn json(&mut self, text: &str, root: Place) -> Vec<Edit> {
        self.remembered(text, Reading::Json(root), |redactor| Walk::over(redactor, text, root, 0))
    }
}

impl<'a> Walk<'a> {
    fn over(redactor: &'a mut Redactor, text: &'a str, root: Place, depth: usize) -> Vec<Edit> {
        let mut walk = Self { redactor, text, edits: Vec::new(), held: Vec::new(), depth };
        if let Some(settled) = walk.until_broken(root) {
            walk.edits.retain(|edit| edit.range.end <= settled);
            let rest = walk.redactor.prose(&text[settled..], Scope::Anything);
            walk.edits.extend(rest.into_iter().map(|edit| edit.shifted(settled)));
        }
        walk.edits.sort_by_key(|edit| edit.range.start);
        walk.edits
    }

    /// If the text is not whole JSON, gives the offset up to which it has been dealt with.
    fn until_broken(&mut self, root: Place) -> Option<usize> {
        let (bytes, mut open) = (self.text.as_bytes(), Vec::<Open>::with_capacity(8));
        // Where the next value belongs; nowhere while a name is expected.
        let mut place = Some(root);
        let (mut at, mut settled) = (0, 0);
        loop {
            let follows_comma = skip_separators(bytes, &mut at);
            let Some(&byte) = bytes.get(at) else { break };
            if follows_comma && open.last().is_some_and(|it| it.is_object) {
                place = None;
            }
            // No service goes this far, so the rest is read as plain text, which takes no memory.
            if (place.is_none() || byte != b'"')
                && (open.len() > 256 || self.redactor.places.is_full())
            {
                break;
            }
            at = match (byte, place, open.last_mut()) {
                (b'"', None, Some(object)) => {
                    let (field, end) = self.field(at, object);
                    (place, settled) = (Some(field), end);
                    end
                }
                (b'"', _, outer) => {
                    let quoted = Quoted::after(bytes, at);
                    settled = quoted.end(bytes);
                    place = Some(self.string(quoted, place.unwrap_or(root), outer));
                    settled
                }
                (b'{' | b'[', Some(here), Some(outer)) if self.must_wait(byte, here, outer) => {
                    settled = end_of_nest(bytes, at);
                    self.held.push((Held::Nest(at..settled), here));
                    settled
                }
                (b'{' | b'[', Some(here), _) => {
                    let is_object = byte == b'{';
                    let here = if is_object { here } else { self.redactor.places.items(here) };
                    open.push(Open::new(here, is_object, self.held.len()));
                    place = (!is_object).then_some(here);
                    at + 1
                }
                (b'}' | b']', ..) => {
                    let Some(closed) = open.pop() else { break };
                    self.close(&closed);
                    place = Some(open.last().map_or(root, |it| it.place));
                    at + 1
                }
                _ => {
                    let Some(length) = literal(&bytes[at..]) else { break };
                    if let Some(here) = place.filter(|_| length >= 6) {
                        self.number(at..at + length, here);
                    }
                    at + length
                }
            };
        }
        open.iter().rev().for_each(|unclosed| self.close(unclosed));
        (at < bytes.len() || !open.is_empty()).then_some(settled)
    }

    /// Reads the name that starts at `quote`, and gives its place and its end.
    fn field(&mut self, quote: usize, object: &mut Open) -> (Place, usize) {
        let (bytes, places) = (self.text.as_bytes(), &mut self.redactor.places);
        let expected = places.expected(object.place, object.last_field);
        let (place, name) = expected
            .and_then(|place| Some((place, Quoted::exactly(bytes, quote, places.spelling(place))?)))
            .unwrap_or_else(|| {
                let name = Quoted::after(bytes, quote);
                let place = places.child(object.place, &self.text[name.range.clone()]);
                if !name.is_escaped {
                    places.expect(object.place, object.last_field, place);
                }
                (place, name)
            });
        object.last_field = Some(place);

        // A name can itself be private, as an ID that is a map's key is.
        let generation = self.redactor.known.generation_within(name.range.len());
        if *places.clean_at(place) != generation {
            let count = self.edits.len();
            name.edit(self.text, &mut self.edits, |text| self.redactor.prose(text, Scope::Name));
            if self.edits.len() == count && self.redactor.searches_fully() {
                *self.redactor.places.clean_at(place) = generation;
            }
        }
        (place, name.end(bytes))
    }

    /// Deals with a string at `here`, and gives the place of a value that follows with no name.
    fn string(&mut self, quoted: Quoted, mut here: Place, outer: Option<&mut Open>) -> Place {
        let (raw, mut next) = (&self.text[quoted.range.clone()], here);
        match (outer, self.redactor.places.field(here)) {
            (None, _) => {}
            (Some(array), _) if !array.is_object => {
                if here != array.place && !could_follow_flag(raw) {
                    here = array.place;
                }
                let is_flag = self.redactor.is_secret_flag(raw);
                next = if is_flag {
                    self.redactor.places.child(Places::ROOT, "secureString")
                } else {
                    array.place
                };
            }
            (_, Field::Value) => {
                self.held.push((Held::String(quoted), here));
                return next;
            }
            (Some(object), Field::Name) => _ = object.name.get_or_insert(quoted.range.clone()),
            (Some(object), Field::Type) => object.kind = Some(quoted.range.clone()),
            (_, Field::Location) => self.redactor.note_name(raw),
            (_, Field::Properties | Field::Other) => {}
        }
        quoted.edit(self.text, &mut self.edits, |text| self.redactor.string(text, here));
        next
    }

    /// A secret that is written as a number gets another number.
    fn number(&mut self, range: Range<usize>, place: Place) {
        let (redactor, number) = (&mut *self.redactor, &self.text[range.clone()]);
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let stand_in = match redactor.places.class(place) {
            Some(class @ (Class::Secret | Class::Content | Class::Setting))
                if is_number(number) && redactor.must_hide(class, number) =>
            {
                Some(redactor.hide(class, number))
            }
            _ => redactor.known.whole(number).and_then(|hit| hit.replacement),
        };
        let fits = |it: &StandIn| is_number(&it.value) && !it.value.starts_with('0');
        self.edits.extend(stand_in.filter(fits).map(|it| Edit::new(range, it)));
    }

    /// Whether the object or array that opens with `bracket` depends on the fields beside it.
    fn must_wait(&self, bracket: u8, here: Place, outer: &Open) -> bool {
        let depends = match self.redactor.places.field(here) {
            // Every list of resources is a `value`, and has no `type`.
            Field::Value => bracket == b'{' || outer.kind.is_some(),
            field => field == Field::Properties,
        };
        // Each level of waiting reads the text once more.
        depends && outer.is_object && self.depth < 16
    }

    fn close(&mut self, object: &Open) {
        let text = self.text;
        let label = |range: &Option<Range<usize>>| {
            let label = &text[range.clone()?];
            Some(&label[label.ceil_char_boundary(label.len().saturating_sub(LONGEST_LABEL))..])
        };
        while self.held.len() > object.held_from
            && let Some((held, place)) = self.held.pop()
        {
            let (name, kind) = (label(&object.name), label(&object.kind));
            match held {
                Held::String(value) => {
                    let place = kind.filter(|it| is_secure(it)).or(name).map_or(place, |name| {
                        self.redactor.places.named(object.place, name, place)
                    });
                    value.edit(text, &mut self.edits, |text| self.redactor.string(text, place));
                }
                Held::Nest(range) => {
                    let place = self.place_of_nest(place, name, kind);
                    let edits =
                        Walk::over(self.redactor, &text[range.clone()], place, self.depth + 1);
                    self.edits.extend(edits.into_iter().map(|edit| edit.shifted(range.start)));
                }
            }
        }
    }

    fn place_of_nest(&mut self, place: Place, name: Option<&str>, kind: Option<&str>) -> Place {
        let class = self.redactor.places.class(place);
        let is_hidden = matches!(class, Some(Class::Secret | Class::Content | Class::Setting));
        match (self.redactor.places.field(place), kind) {
            (Field::Value, Some(kind)) if is_secure(kind) => {
                self.redactor.places.child(place, "secureSettings")
            }
            (Field::Properties, Some(kind)) if !is_hidden => {
                // A template may compute the name, and give a child only the last word of its type.
                let mut words = name.unwrap_or_default().rsplit(|it: char| !it.is_alphanumeric());
                let name = words.find(|word| !word.is_empty()).unwrap_or_default();
                let parent = if kind.contains('.') { "" } else { "/" };
                // One that an action exported stays under the suspicion of every action's answer.
                let action = if class == Some(Class::Suspect) { "export" } else { "" };
                match self.redactor.places.top(format!("{parent}{kind}/{name}"), action) {
                    Places::ROOT => place,
                    top => self.redactor.places.child(top, "properties"),
                }
            }
            _ => place,
        }
    }
}

impl Open {
    fn new(place: Place, is_object: bool, held_from: usize) -> Self {
        Self { place, is_object, last_field: None, name: None, kind: None, held_from }
    }
}

fn is_secure(kind: &str) -> bool {
    kind.eq_ignore_ascii_case("secureString") || kind.eq_ignore_ascii_case("secureObject")
}

/// A `name` or a `type` is read again for each value beside it, so only its end counts.
const LONGEST_LABEL: usize = 1024;
