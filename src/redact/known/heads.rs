//! Where in a text a known value may start.
//!
//! A window is a few bytes of text. A head is a keyed hash of the window that a value starts with.

use crate::redact::spelling::fold;

/// The heads of windows of `WIDTH` bytes, as bits in so many `WORDS`.
///
/// The windows at `STRIDE` offsets in a row share a few bytes, their overlap. Whatever could be
/// that overlap for a known value has bits too, so one look rules out all of those offsets.
#[derive(Default)]
pub struct Heads<const WIDTH: usize, const STRIDE: usize, const WORDS: usize> {
    words: Option<Box<[u64; WORDS]>>,
    /// Whether some came from lessons, which do not keep the window.
    lacks_overlaps: bool,
}

#[derive(Clone, Copy)]
pub struct Window {
    /// Folded, the first of them lowest.
    bytes: u64,
    /// From one to eight.
    width: usize,
}

impl<const WIDTH: usize, const STRIDE: usize, const WORDS: usize> Heads<WIDTH, STRIDE, WORDS> {
    pub fn insert(&mut self, head: u32, window: Option<Window>, multiplier: u64) {
        let words = self.words.get_or_insert_with(|| Box::new([0; WORDS]));
        words[Self::word(head)] |= 1 << (head % 64);
        self.lacks_overlaps |= window.is_none();
        for (window, start) in window.into_iter().cycle().zip(0..STRIDE) {
            let (word, [one, other]) = Self::overlap(window, start, multiplier);
            words[word] |= 1 << one | 1 << other;
        }
    }

    /// The first offset in `folded` that may have one of them, and the head there.
    pub fn next(&self, folded: &[u8], multiplier: u64) -> Option<(usize, u32)> {
        let words = self.words.as_ref()?;
        let window_at = |offset: usize| {
            let mut padded = [0; 8];
            padded[..WIDTH].copy_from_slice(folded.get(offset..offset + WIDTH)?);
            Some(Window { bytes: u64::from_le_bytes(padded), width: WIDTH })
        };
        let mut first = 0;
        loop {
            let (word, bits) = Self::overlap(window_at(first)?, STRIDE - 1, multiplier);
            if self.lacks_overlaps || bits.iter().all(|bit| words[word] >> bit & 1 != 0) {
                for offset in first..first + STRIDE {
                    let head = window_at(offset)?.head(multiplier);
                    if words[Self::word(head)] >> (head % 64) & 1 != 0 {
                        return Some((offset, head));
                    }
                }
            }
            first += STRIDE;
        }
    }

    /// Two bits, because with thousands of values one would too often be set by chance.
    fn overlap(window: Window, start: usize, multiplier: u64) -> (usize, [u64; 2]) {
        let overlap = window.bytes >> (8 * start) & u64::MAX >> (64 - 8 * (WIDTH + 1 - STRIDE));
        let hash = overlap.wrapping_mul(multiplier);
        (Self::word((hash >> 44) as u32), [hash >> 44 & 63, hash >> 38 & 63])
    }

    fn word(head: u32) -> usize {
        head as usize / 64 % WORDS
    }
}

impl Window {
    pub fn of(text: &[u8]) -> Self {
        let bytes = text.iter().rfold(0, |bytes, byte| bytes << 8 | u64::from(fold(*byte)));
        Self { bytes, width: text.len() }
    }

    /// Twenty bits. Journals store them, so they must never be worked out in another way.
    pub fn head(self, multiplier: u64) -> u32 {
        let first_highest = self.bytes.swap_bytes() >> (64 - 8 * self.width);
        (first_highest.wrapping_mul(multiplier) >> 44) as u32
    }
}
