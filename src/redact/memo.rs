//! The edits to recent texts. Half of ARM's bodies have been seen before, and most of its strings.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::RandomState;

use super::Redactor;
use super::places::Place;
use super::rewrite::{Edit, Scope};

/// Each text has one slot, and takes it from whatever was there.
#[derive(Default)]
pub struct Memo {
    /// Of each text, of how it was read, and of what was known. Bodies are too large to keep,
    /// so the chance that two agree in 63 randomly seeded bits is accepted.
    hashes: Vec<u64>,
    /// By slot. Few texts have any, and the lowest bit of a hash says so.
    edits: HashMap<usize, Box<[Edit]>>,
    hasher: RandomState,
}

#[derive(Hash)]
pub enum Reading {
    Prose(Scope),
    Json(Place),
}

impl Redactor {
    /// What `find` gave for this reading of a text, unless something has been learned since.
    #[inline]
    pub(super) fn remembered(
        &mut self,
        text: &str,
        reading: Reading,
        find: impl FnOnce(&mut Self) -> Vec<Edit>,
    ) -> Vec<Edit> {
        if !self.searches_fully() {
            return find(self);
        }
        let mut hasher = self.memo.hasher.build_hasher();
        hasher.write(text.as_bytes());
        (reading, self.known.generation_within(text.len())).hash(&mut hasher);
        let hash = hasher.finish() & !1;
        let slot = (hash >> 1) as usize % SLOTS;
        match self.memo.hashes.get(slot).map(|it| it ^ hash) {
            Some(0) => Vec::new(),
            Some(1) => self.memo.edits[&slot].to_vec(),
            _ => {
                let edits = find(self);
                self.memo.put(slot, hash, &edits);
                edits
            }
        }
    }

    /// Whether a result may be remembered. Deeper down a search may be cut short, or be only a sweep.
    pub(super) fn searches_fully(&self) -> bool {
        self.depth <= 1
    }
}

impl Memo {
    fn put(&mut self, slot: usize, hash: u64, edits: &[Edit]) {
        if edits.iter().map(|it| size_of::<Edit>() + it.text.len()).sum::<usize>() > MOST_BYTES {
            return;
        }
        self.hashes.resize(SLOTS, 0);
        self.hashes[slot] = hash | u64::from(!edits.is_empty());
        if !edits.is_empty() {
            self.edits.insert(slot, edits.into());
        }
    }
}

const SLOTS: usize = 16384;
/// For one text's edits.
const MOST_BYTES: usize = 2048;
