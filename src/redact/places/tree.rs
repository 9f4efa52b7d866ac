//! The paths met so far, with something kept for each.
//!
//! Nodes and names lie in the order in which they were met, which is the order in which the next
//! body of the same kind asks for them.

use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZero;
use std::ops::{Index, IndexMut};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::redact::name::{ITEMS, push_normalised};

/// A path from the top of a body, a header section or a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place(NonZero<u32>);

pub struct Tree<T> {
    nodes: Vec<Node<T>>,
    /// Each node's name as it was spelled, and then normalised.
    names: String,
    /// Each with the hash of its parent and its spelling.
    children: HashTable<(Place, u32)>,
    hasher: RandomState,
}

struct Node<T> {
    parent: Option<Place>,
    /// Where its two names start in [`Tree::names`], and where the second ends.
    offsets: [u32; 3],
    kept: T,
}

/// How the step into an array is spelled. No JSON name is a bare quote.
pub const INTO_ITEMS: &str = "\"";

impl Place {
    /// The place that a tree gives out after so many others.
    pub(super) const fn after(count: usize) -> Self {
        Self(NonZero::<u32>::MIN.saturating_add(count as u32))
    }

    fn position(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl<T: Default> Tree<T> {
    pub fn with_capacity(nodes: usize) -> Self {
        Self {
            nodes: Vec::with_capacity(nodes),
            names: String::with_capacity(32 * nodes),
            children: HashTable::with_capacity(nodes),
            hasher: RandomState::default(),
        }
    }

    pub fn child(&self, parent: Place, spelled: &str) -> Option<Place> {
        let hash = self.hash(parent, spelled);
        let is_it = |&(place, other): &(Place, u32)| {
            other == hash
                && self.parent(place) == Some(parent)
                && self.spelling(place) == spelled.as_bytes()
        };
        self.children.find(widened(hash), is_it).map(|&(place, _)| place)
    }

    /// Adds a child that is not there yet, or a new top.
    pub fn add(&mut self, parent: Option<Place>, spelled: &str) -> Place {
        let place = Place::after(self.nodes.len());
        let start = self.names.len();
        self.names.push_str(spelled);
        match spelled {
            INTO_ITEMS => self.names.push_str(ITEMS),
            _ => push_normalised(&mut self.names, spelled),
        }
        let offsets = [start, start + spelled.len(), self.names.len()].map(|it| it as u32);
        self.nodes.push(Node { parent, offsets, kept: T::default() });
        if let Some(parent) = parent {
            let hash = self.hash(parent, spelled);
            self.children.insert_unique(widened(hash), (place, hash), |it| widened(it.1));
        }
        place
    }

    /// Takes back the last [`Self::add`], which gave `child`.
    pub fn take_back(&mut self, parent: Place, child: Place) {
        let hash = self.hash(parent, self.spelling(child));
        if let Ok(entry) = self.children.find_entry(widened(hash), |it| it.0 == child) {
            entry.remove();
        }
        self.names.truncate(self.node(child).offsets[0] as usize);
        self.nodes.truncate(child.position());
    }

    /// Roughly the bytes that it takes.
    pub fn size(&self) -> usize {
        self.nodes.len() * size_of::<Node<T>>() + self.names.len()
    }

    pub fn parent(&self, place: Place) -> Option<Place> {
        self.node(place).parent
    }

    pub fn spelling(&self, place: Place) -> &[u8] {
        let [start, end, _] = self.node(place).offsets;
        &self.names.as_bytes()[start as usize..end as usize]
    }

    /// The last step of a path, normalised.
    pub fn name(&self, place: Place) -> &str {
        let [_, start, end] = self.node(place).offsets;
        &self.names[start as usize..end as usize]
    }

    fn node(&self, place: Place) -> &Node<T> {
        &self.nodes[place.position()]
    }

    fn hash(&self, parent: Place, spelled: impl AsRef<[u8]>) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(spelled.as_ref());
        parent.hash(&mut hasher);
        hasher.finish() as u32
    }
}

impl<T> Index<Place> for Tree<T> {
    type Output = T;

    fn index(&self, place: Place) -> &T {
        &self.nodes[place.position()].kept
    }
}

impl<T> IndexMut<Place> for Tree<T> {
    fn index_mut(&mut self, place: Place) -> &mut T {
        &mut self.nodes[place.position()].kept
    }
}

/// The table looks at both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
