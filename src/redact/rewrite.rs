//! Finds everything that must go in one piece of text, and settles what overlaps.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::escape::Escape;
use super::known::Reach;
use super::memo::Reading;
use super::places::{Place, Places};
use super::rules::Class;
use super::signs::Signs;
use super::{Purpose, Redactor, stand_in};
use crate::cassette::{StandIn, StandInKind};

/// One replacement in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: Arc<str>,
    pub kind: StandInKind,
    /// The name of the shape that it was recognised by.
    pub shape: Option<Arc<str>>,
}

impl Edit {
    pub(super) fn new(range: Range<usize>, stand_in: StandIn) -> Self {
        Self { range, text: stand_in.value.into(), kind: stand_in.kind, shape: None }
    }

    /// The same edit to a text that has `offset` more bytes before it.
    pub(super) fn shifted(self, offset: usize) -> Self {
        Self { range: offset + self.range.start..offset + self.range.end, ..self }
    }

    /// `text` with `edits` made. They are in order and do not overlap.
    pub fn apply(text: &str, edits: &[Self]) -> String {
        let added: usize = edits.iter().map(|edit| edit.text.len()).sum();
        let (mut edited, mut copied) = (String::with_capacity(text.len() + added), 0);
        for edit in edits {
            edited.extend([&text[copied..edit.range.start], &edit.text]);
            copied = edit.range.end;
        }
        edited + &text[copied..]
    }
}

/// How much suspicion a text deserves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Anything,
    /// No guesses from looks alone: here a version may look like an address, or a hash like a key.
    Certain,
    /// The name of a field, which a short secret matches only by chance.
    Name,
}

/// Something that may have to go. Nothing is learned from it unless it wins its place.
pub(super) struct Sighting {
    pub range: Range<usize>,
    pub what: What,
    /// What its replacement must be put through, innermost first.
    pub escapes: Vec<Escape>,
    pub shape: Option<Arc<str>>,
}

pub(super) enum What {
    /// A stand-in or an exempt value, which shields what lies within it.
    Stays,
    Known(StandIn),
    Value(Class, String),
}

impl Sighting {
    pub fn new(range: Range<usize>, what: What) -> Self {
        Self { range, what, escapes: Vec::new(), shape: None }
    }
}

impl Redactor {
    pub(super) fn rewritten(&mut self, text: &str) -> String {
        Edit::apply(text, &self.document(text, Places::ROOT, Scope::Anything))
    }

    /// The edits to a string that was found at `place`.
    #[inline]
    pub(super) fn string(&mut self, text: &str, place: Place) -> Vec<Edit> {
        match self.places.class(place) {
            Some(Class::Public) => self.document(text, place, Scope::Certain),
            Some(class) if self.must_hide(class, text) => {
                let stand_in = self.hide(class, text);
                let edit = (stand_in.value != text).then(|| Edit::new(0..text.len(), stand_in));
                edit.into_iter().collect()
            }
            _ => self.document(text, place, Scope::Anything),
        }
    }

    /// The edits to JSON or to any other text.
    #[inline]
    pub(super) fn document(&mut self, text: &str, place: Place, scope: Scope) -> Vec<Edit> {
        if super::json::is_likely(text)
            && self.known.whole(text).is_none()
            && let Some(edits) = self.nested(|redactor| redactor.json(text, place))
        {
            return edits;
        }
        self.prose(text, scope)
    }

    /// The edits to text of no known structure.
    #[inline]
    pub(super) fn prose(&mut self, text: &str, scope: Scope) -> Vec<Edit> {
        self.remembered(text, Reading::Prose(scope), |redactor| redactor.new_prose(text, scope))
    }

    pub(super) fn new_prose(&mut self, text: &str, scope: Scope) -> Vec<Edit> {
        let mut sightings = Vec::new();
        self.look(text, scope, ESCAPES_DEEP, &mut sightings);
        if sightings.is_empty() {
            return Vec::new();
        }
        sightings.sort_by_key(|it| {
            let is_new = matches!(it.what, What::Value(..));
            (it.range.start, Reverse(it.range.end), is_new, Reverse(it.escapes.len()))
        });
        let (mut edits, mut settled) = (Vec::new(), 0);
        for Sighting { range, what, escapes, shape } in sightings {
            if range.end <= settled {
                continue;
            }
            let range = range.start.max(settled)..range.end;
            settled = range.end;
            let mut stand_in = match what {
                What::Stays => continue,
                What::Known(stand_in) => stand_in,
                What::Value(class, value) => match self.hide(class, &value) {
                    same if same.value == value => continue,
                    stand_in => stand_in,
                },
            };
            stand_in.value =
                escapes.iter().fold(stand_in.value, |text, escape| escape.apply(&text));
            edits.push(Edit { shape, ..Edit::new(range, stand_in) });
        }
        edits
    }

    /// Runs `inner` unless strings are already nested deeper than any service nests them.
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.depth < 8).then(|| {
            self.depth += 1;
            let result = inner(self);
            self.depth -= 1;
            result
        })
    }

    fn look(&mut self, text: &str, scope: Scope, layers: usize, sightings: &mut Vec<Sighting>) {
        let signs = Signs::of(text);
        if signs.has(b'&')
            && memchr::memrchr_iter(b'&', text.as_bytes()).any(|at| text[at..].starts_with("&h="))
        {
            // Signatures are most of a polling URL, so they go before anything else reads it.
            let signatures = super::pairs::signatures(text);
            if !signatures.is_empty() {
                return self.look_between(text, &signatures, scope, layers, sightings);
            }
        }
        self.known.find(text, |hit| {
            let is_name = || self.names.has(&text[hit.range.clone()]);
            let counts = match hit.reach {
                Reach::Anywhere => true,
                Reach::Alone => scope != Scope::Name,
                Reach::Apart => scope != Scope::Name && !is_name(),
            };
            if counts {
                sightings.push(Sighting::new(
                    hit.range,
                    hit.replacement.map_or(What::Stays, What::Known),
                ));
            }
        });
        if self.purpose != Purpose::Sweep {
            self.look_for_shapes(text, signs, scope, sightings);
        }
        if signs.base64 || self.known.goes_beyond_ascii() {
            self.look_in_base64(text, sightings);
        }
        for escape in
            Escape::ALL.into_iter().filter(|escape| layers > 0 && signs.has(escape.sign()))
        {
            let Some(view) = escape.view(text) else { continue };
            let mut inner = Vec::new();
            self.look(&view.text, scope, layers - 1, &mut inner);
            sightings.extend(inner.into_iter().map(|mut sighting| {
                let range = view.source(&sighting.range);
                if range.len() != sighting.range.len() {
                    sighting.escapes.push(escape);
                }
                Sighting { range, ..sighting }
            }));
        }
    }

    fn look_between(
        &mut self,
        text: &str,
        signatures: &[Range<usize>],
        scope: Scope,
        layers: usize,
        sightings: &mut Vec<Sighting>,
    ) {
        let mut start = 0;
        for gap in signatures.iter().chain([&(text.len()..text.len())]) {
            let mut inner = Vec::new();
            self.look(&text[start..gap.start], scope, layers, &mut inner);
            sightings.extend(
                inner.into_iter().map(|it| Sighting {
                    range: start + it.range.start..start + it.range.end,
                    ..it
                }),
            );
            if !gap.is_empty() && &text[gap.clone()] != stand_in::BLANK {
                let blank =
                    StandIn { kind: StandInKind::Secret, value: stand_in::BLANK.to_owned() };
                let shape = Some("the signature of a polling URL".into());
                sightings
                    .push(Sighting { shape, ..Sighting::new(gap.clone(), What::Known(blank)) });
            }
            start = gap.end;
        }
    }
}

/// A URL in a query in a quoted message has three layers of escapes.
const ESCAPES_DEEP: usize = 3;
