//! The values learned so far, and the search for them.
//!
//! A window slides over the text, and a table says whether any value starts with what it shows. So
//! the cost does not depend on how many values there are, and learning one rebuilds nothing. The
//! same search works from [`Lesson`]s, which hold keyed hashes in place of the values.

mod heads;

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use self::heads::{Heads, Window};
use super::Key;
use super::spelling::{fold, folded, in_case_of, stands_alone, stands_apart};
use super::stand_in::is_receipt;
use crate::cassette::{StandIn, StandInKind};

/// Something learned, in a form that reveals no value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lesson(pub(super) Learned);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Learned {
    Value { outline: Outline, fingerprint: [u8; 16], reach: Reach, stand_in: StandIn },
    StandIn(StandIn),
    Caller(Part, String),
    BeyondAscii,
}

/// A part of the caller's identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    Subscription,
    Tenant,
    Client,
    Principal,
}

/// Where a value counts as itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reach {
    Anywhere,
    /// Not as part of a longer word: it is short enough to occur by chance.
    Alone,
    /// Not as part of a name or a path either: it may well be in a resource's.
    Apart,
}

/// Enough of a value to rule out nearly all other text, and too little to tell what it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Outline {
    head: u32,
    length: usize,
    /// Zero for a short value, whose two ends together would say too much.
    tail: u32,
}

/// One occurrence of something known.
pub(super) struct Hit {
    pub range: Range<usize>,
    pub reach: Reach,
    /// None for a stand-in or an exempt value, which stay.
    pub replacement: Option<StandIn>,
}

pub(super) struct Known {
    key: Key,
    multiplier: u64,
    wide: Heads<WIDEST, 4, { 1 << 14 }>,
    narrow: Heads<NARROW, 2, 256>,
    single: Heads<1, 1, 64>,
    /// By head, longest first.
    lengths: HashMap<u32, Vec<usize>>,
    outlines: HashSet<Outline>,
    by_value: HashMap<Vec<u8>, usize>,
    by_fingerprint: HashMap<[u8; 16], usize>,
    entries: Vec<(Entry, Reach)>,
    /// By length: how often what was found in such a text has been put in doubt. The last is for any.
    generations: [usize; 128],
    beyond_ascii: bool,
    lessons: Vec<Lesson>,
    /// The text that is being searched.
    folded: Vec<u8>,
}

enum Entry {
    Hidden(StandIn),
    StandIn { stand_in: StandIn, occurs: bool },
    Exempt,
}

impl Known {
    pub fn new(key: &Key) -> Self {
        let multiplier = key.derive("window", b"")[..8].try_into().expect("eight bytes");
        Self {
            key: key.clone(),
            multiplier: u64::from_le_bytes(multiplier) | 1,
            wide: Heads::default(),
            narrow: Heads::default(),
            single: Heads::default(),
            lengths: HashMap::default(),
            outlines: HashSet::default(),
            by_value: HashMap::default(),
            by_fingerprint: HashMap::default(),
            entries: Vec::new(),
            generations: [1; _],
            beyond_ascii: false,
            lessons: Vec::new(),
            folded: Vec::new(),
        }
    }

    /// Changes whenever there is a new value to replace, or one that now stays.
    pub fn generation(&self) -> usize {
        self.generation_within(usize::MAX)
    }

    /// The same, for the values that a text of this length could hold.
    pub fn generation_within(&self, length: usize) -> usize {
        self.generations[length.min(self.generations.len() - 1)]
    }

    /// Puts in doubt what was found in texts of this length or more.
    pub fn next_generation(&mut self, length: usize) {
        let from = length.min(self.generations.len() - 1);
        self.generations[from..].iter_mut().for_each(|it| *it += 1);
    }

    /// Whether some value is not ASCII. Its base64 then looks like noise, and all must be decoded.
    pub fn goes_beyond_ascii(&self) -> bool {
        self.beyond_ascii
    }

    pub fn learn(&mut self, value: &str, stand_in: &StandIn, reach: Reach) {
        self.list(stand_in);
        let mut spellings = vec![folded(value)];
        let is_ascii = value.is_ascii();
        if !is_ascii {
            if !std::mem::replace(&mut self.beyond_ascii, true) {
                self.note(Learned::BeyondAscii);
            }
            spellings.extend([value.to_lowercase(), value.to_uppercase()].map(|it| folded(&it)));
        }
        for value in spellings {
            let fingerprint = self.fingerprint(&value);
            if let Some(outline) = self.insert(value, Entry::Hidden(stand_in.clone()), reach) {
                // One that is not ASCII changes how all base64 is read.
                self.next_generation(if is_ascii { outline.length } else { 0 });
                self.note(Learned::Value {
                    outline,
                    fingerprint,
                    reach,
                    stand_in: stand_in.clone(),
                });
            }
        }
    }

    /// Notes a stand-in, which is then left alone and can be listed in the cassette.
    pub fn list(&mut self, stand_in: &StandIn) {
        let is_number = stand_in.value.bytes().all(|byte| byte.is_ascii_digit());
        let is_short =
            is_number || stand_in.kind == StandInKind::Address || stand_in.value.len() < 3;
        let reach = if is_short { Reach::Alone } else { Reach::Anywhere };
        let entry =
            Entry::StandIn { stand_in: stand_in.clone(), occurs: is_receipt(&stand_in.value) };
        if self.insert(folded(&stand_in.value), entry, reach).is_some() {
            self.note(Learned::StandIn(stand_in.clone()));
        }
    }

    pub fn exempt(&mut self, value: &str) {
        self.insert(folded(value), Entry::Exempt, Reach::Alone);
    }

    pub fn note(&mut self, learned: Learned) {
        self.lessons.push(Lesson(learned));
    }

    pub fn take_lessons(&mut self) -> Vec<Lesson> {
        std::mem::take(&mut self.lessons)
    }

    /// Learns again what another run of the program learned.
    pub fn recall(&mut self, lesson: &Lesson) {
        match &lesson.0 {
            Learned::Value { outline, fingerprint, reach, stand_in } if outline.length > 0 => {
                self.list(stand_in);
                self.by_fingerprint.entry(*fingerprint).or_insert(self.entries.len());
                self.entries.push((Entry::Hidden(stand_in.clone()), *reach));
                self.index(*outline, None);
            }
            Learned::StandIn(stand_in) => self.list(stand_in),
            Learned::BeyondAscii => self.beyond_ascii = true,
            Learned::Value { .. } | Learned::Caller(..) => {}
        }
    }

    /// The stand-ins that a search has met, and the receipts for words.
    pub fn occurring(&self) -> impl Iterator<Item = &StandIn> {
        self.entries.iter().filter_map(|(entry, _)| match entry {
            Entry::StandIn { stand_in, occurs: true } => Some(stand_in),
            _ => None,
        })
    }

    /// The hit that is the whole of `text`.
    pub fn whole(&mut self, text: &str) -> Option<Hit> {
        // Most texts are ruled out by their start and their length, and some are long.
        let head = self.hash(text.as_bytes().get(..width_for(text.len()))?);
        self.lengths.get(&head)?.binary_search_by(|other| text.len().cmp(other)).ok()?;
        self.load(text);
        self.confirm(text, 0..text.len(), head)
    }

    /// Calls `found` with the longest hit at each position that has one.
    pub fn find(&mut self, text: &str, mut found: impl FnMut(Hit)) {
        self.load(text);
        self.find_by(text, |known, rest| known.wide.next(rest, known.multiplier), &mut found);
        self.find_by(text, |known, rest| known.narrow.next(rest, known.multiplier), &mut found);
        self.find_by(text, |known, rest| known.single.next(rest, known.multiplier), &mut found);
    }

    fn load(&mut self, text: &str) {
        self.folded.clear();
        self.folded.extend(text.bytes().map(fold));
    }

    fn find_by(
        &mut self,
        text: &str,
        next: impl Fn(&Self, &[u8]) -> Option<(usize, u32)>,
        found: &mut impl FnMut(Hit),
    ) {
        let mut from = 0;
        while let Some((offset, head)) = next(self, &self.folded[from..]) {
            let start = from + offset;
            from = start + 1;
            let count = self.lengths.get(&head).map_or(0, Vec::len);
            let hit = (0..count).find_map(|choice| {
                self.confirm(text, start..start + self.lengths[&head][choice], head)
            });
            if let Some(hit) = hit {
                // Another value may overlap its end, but not lie within it.
                from = from.max(hit.range.end.saturating_sub(WIDEST));
                found(hit);
            }
        }
    }

    /// `text` is the one that was loaded.
    fn confirm(&mut self, text: &str, range: Range<usize>, head: u32) -> Option<Hit> {
        let (found, folded) = (text.get(range.clone())?, &self.folded[range.clone()]);
        let outline = Outline { head, length: folded.len(), tail: self.tail(folded) };
        self.outlines.contains(&outline).then_some(())?;
        let position = match self.by_value.get(folded) {
            Some(position) => *position,
            None if self.by_fingerprint.is_empty() => return None,
            None => {
                let position = *self.by_fingerprint.get(&self.fingerprint(folded))?;
                self.by_value.insert(folded.to_vec(), position);
                position
            }
        };
        let (entry, reach) = &mut self.entries[position];
        match reach {
            Reach::Anywhere => true,
            Reach::Alone => stands_alone(text, &range),
            Reach::Apart => stands_apart(text, &range),
        }
        .then_some(())?;
        let replacement = match entry {
            Entry::Hidden(stand_in) => Some(in_case_of(found, stand_in)),
            Entry::StandIn { occurs, .. } => {
                *occurs = true;
                None
            }
            Entry::Exempt => None,
        };
        Some(Hit { range, reach: *reach, replacement })
    }

    /// Gives the outline of a value that is new.
    fn insert(&mut self, value: Vec<u8>, entry: Entry, reach: Reach) -> Option<Outline> {
        let window = Window::of(value.get(..width_for(value.len()))?);
        let outline = Outline {
            head: window.head(self.multiplier),
            length: value.len(),
            tail: self.tail(&value),
        };
        let position = self.entries.len();
        (*self.by_value.entry(value).or_insert(position) == position).then_some(())?;
        self.entries.push((entry, reach));
        self.index(outline, Some(window));
        Some(outline)
    }

    fn index(&mut self, outline: Outline, window: Option<Window>) {
        let Outline { head, length, .. } = outline;
        match width_for(length) {
            WIDEST => self.wide.insert(head, window, self.multiplier),
            NARROW => self.narrow.insert(head, window, self.multiplier),
            _ => self.single.insert(head, window, self.multiplier),
        }
        let lengths = self.lengths.entry(head).or_default();
        if let Err(position) = lengths.binary_search_by(|other| length.cmp(other)) {
            lengths.insert(position, length);
        }
        self.outlines.insert(outline);
    }

    fn tail(&self, value: &[u8]) -> u32 {
        if value.len() < 32 { 0 } else { self.hash(&value[value.len() - WIDEST..]) }
    }

    fn hash(&self, window: &[u8]) -> u32 {
        Window::of(window).head(self.multiplier)
    }

    fn fingerprint(&self, folded: &[u8]) -> [u8; 16] {
        self.key.derive("fingerprint", folded)[..16].try_into().expect("sixteen bytes")
    }
}

fn width_for(length: usize) -> usize {
    match length {
        WIDEST.. => WIDEST,
        NARROW.. => NARROW,
        _ => 1,
    }
}

/// The heads in journals depend on these.
const WIDEST: usize = 8;
const NARROW: usize = 3;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_of_any_length_is_found_anywhere_also_from_its_lesson() {
        let key = Key::from_bytes([1; 32]);
        let stand_in = StandIn { kind: StandInKind::Secret, value: "0".repeat(20) };
        for length in 1..40 {
            let value: String = "Qx z7".chars().cycle().take(length).collect();
            let (mut taught, mut reminded) = (Known::new(&key), Known::new(&key));
            taught.learn(&value, &stand_in, Reach::Anywhere);
            taught.take_lessons().iter().for_each(|lesson| reminded.recall(lesson));
            let respelled = value.to_uppercase().replace(' ', "+");
            for known in [&mut taught, &mut reminded] {
                assert!(known.whole(&respelled).is_some(), "{value}");
                assert!(known.whole(&format!("{value}!")).is_none(), "{value}");
                for (before, after) in [("", ""), ("é-", ""), ("", "-é"), ("--------", "--------")]
                {
                    let mut found = Vec::new();
                    known.find(&[before, &respelled, after].concat(), |hit| found.push(hit.range));
                    found.dedup();
                    let expected = before.len()..before.len() + length;
                    assert_eq!(found, std::slice::from_ref(&expected), "{value}");
                }
            }
        }
    }
}
