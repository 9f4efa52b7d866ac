//! A head is a keyed hash of the first bytes of a value.

use crate::redact::spelling::fold;

/// The heads of `WIDTH` bytes, as bits in so many `WORDS`.
///
/// The windows at `STRIDE` offsets in a row overlap in a few bytes. Each such part of a head's
/// window has bits too, so that one look at the overlap rules out all of those offsets.
#[derive(Default)]
pub struct Heads<const WIDTH: usize, const STRIDE: usize, const WORDS: usize> {
    words: Option<Box<[u64; WORDS]>>,
    /// Whether some came from lessons, which do not keep the window.
    lacks_parts: bool,
}

/// Up to eight folded bytes, the first of them lowest.
#[derive(Clone, Copy)]
pub struct Window(u64);

impl<const WIDTH: usize, const STRIDE: usize, const WORDS: usize> Heads<WIDTH, STRIDE, WORDS> {
    pub fn insert(&mut self, head: u32, window: Option<Window>, multiplier: u64) {
        let words = self.words.get_or_insert_with(|| Box::new([0; WORDS]));
        words[Self::word(head)] |= 1 << (head % 64);
        self.lacks_parts |= window.is_none();
        for (window, start) in window.into_iter().cycle().zip(0..STRIDE) {
            let (word, [one, other]) = Self::part(window, start, multiplier);
            words[word] |= 1 << one | 1 << other;
        }
    }

    /// The first offset in `folded` that may have one of them, and the head there.
    pub fn next(&self, folded: &[u8], multiplier: u64) -> Option<(usize, u32)> {
        let words = self.words.as_ref()?;
        let window_at = |offset: usize| {
            let mut padded = [0; 8];
            padded[..WIDTH].copy_from_slice(folded.get(offset..offset + WIDTH)?);
            Some(Window(u64::from_le_bytes(padded)))
        };
        let mut first = 0;
        loop {
            let (word, bits) = Self::part(window_at(first)?, STRIDE - 1, multiplier);
            if self.lacks_parts || bits.iter().all(|bit| words[word] >> bit & 1 != 0) {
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
    fn part(window: Window, start: usize, multiplier: u64) -> (usize, [u64; 2]) {
        let part = window.0 >> (8 * start) & u64::MAX >> (64 - 8 * (WIDTH + 1 - STRIDE));
        let hash = part.wrapping_mul(multiplier);
        (Self::word((hash >> 44) as u32), [hash >> 44 & 63, hash >> 38 & 63])
    }

    fn word(head: u32) -> usize {
        head as usize / 64 % WORDS
    }
}

impl Window {
    pub fn of(bytes: &[u8]) -> Self {
        Self(bytes.iter().rfold(0, |window, byte| window << 8 | u64::from(fold(*byte))))
    }

    /// Twenty bits.
    pub fn head(self, multiplier: u64) -> u32 {
        (self.0.wrapping_mul(multiplier) >> 44) as u32
    }
}
