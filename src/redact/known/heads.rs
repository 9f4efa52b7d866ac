//! A head is a keyed hash of the first bytes of a value.

use crate::redact::spelling::fold;

/// The heads of `WIDTH` bytes, as one bit each in so many `WORDS`.
#[derive(Default)]
pub struct Heads<const WIDTH: usize, const WORDS: usize>(Option<Box<[u64; WORDS]>>);

impl<const WIDTH: usize, const WORDS: usize> Heads<WIDTH, WORDS> {
    pub fn insert(&mut self, head: u32) {
        let bits = self.0.get_or_insert_with(|| Box::new([0; WORDS]));
        bits[head as usize / 64 % WORDS] |= 1 << (head % 64);
    }

    /// The first offset in `folded` that may have one of them, and the head there.
    pub fn next(&self, folded: &[u8], multiplier: u64) -> Option<(usize, u32)> {
        let bits = self.0.as_ref()?;
        folded.array_windows::<WIDTH>().enumerate().find_map(|(offset, window)| {
            let mut padded = [0; 8];
            padded[..WIDTH].copy_from_slice(window);
            let head = scrambled(u64::from_le_bytes(padded), multiplier);
            (bits[head as usize / 64 % WORDS] >> (head % 64) & 1 != 0).then_some((offset, head))
        })
    }
}

pub fn of(bytes: &[u8], multiplier: u64) -> u32 {
    scrambled(
        bytes.iter().rfold(0, |window, byte| window << 8 | u64::from(fold(*byte))),
        multiplier,
    )
}

/// Twenty bits.
fn scrambled(window: u64, multiplier: u64) -> u32 {
    (window.wrapping_mul(multiplier) >> 44) as u32
}
