//! A head is a keyed hash of the first bytes of a value.

use crate::redact::spelling::fold;

/// The heads of `WIDTH` bytes, as bits in so many `WORDS`.
#[derive(Default)]
pub struct Heads<const WIDTH: usize, const WORDS: usize> {
    words: Option<Box<[u64; WORDS]>>,
    /// Whether some came from lessons, which keep too little of a hash for its second bit.
    has_short: bool,
}

/// A whole hash, of which a head is the first twenty bits.
#[derive(Clone, Copy)]
pub struct Hash(u64);

impl<const WIDTH: usize, const WORDS: usize> Heads<WIDTH, WORDS> {
    pub fn insert(&mut self, head: u32, whole: Option<Hash>) {
        let words = self.words.get_or_insert_with(|| Box::new([0; WORDS]));
        words[head as usize / 64 % WORDS] |= 1 << (head % 64) | whole.map_or(0, Hash::second_bit);
        self.has_short |= whole.is_none();
    }

    /// The first offset in `folded` that may have one of them, and the head there.
    pub fn next(&self, folded: &[u8], multiplier: u64) -> Option<(usize, u32)> {
        let words = self.words.as_ref()?;
        folded.array_windows::<WIDTH>().enumerate().find_map(|(offset, window)| {
            let mut padded = [0; 8];
            padded[..WIDTH].copy_from_slice(window);
            let hash = Hash(u64::from_le_bytes(padded).wrapping_mul(multiplier));
            let (head, word) = (hash.head(), words[hash.head() as usize / 64 % WORDS]);
            (word >> (head % 64) & 1 != 0 && (word & hash.second_bit() != 0 || self.has_short))
                .then_some((offset, head))
        })
    }
}

impl Hash {
    pub fn of(bytes: &[u8], multiplier: u64) -> Self {
        let window = bytes.iter().rfold(0, |window, byte| window << 8 | u64::from(fold(*byte)));
        Self(window.wrapping_mul(multiplier))
    }

    pub fn head(self) -> u32 {
        (self.0 >> 44) as u32
    }

    /// With thousands of values, one bit alone would match by chance in every other text.
    fn second_bit(self) -> u64 {
        1 << (self.0 >> 38 & 63)
    }
}
