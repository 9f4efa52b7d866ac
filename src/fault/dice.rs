//! Random choices that depend only on the seed and on what they are about.

use aws_lc_rs::digest::{Context, SHA256};

/// A source of draws. A generator shared by requests would make them depend on arrival order.
#[derive(Debug, Clone, Copy)]
pub struct Dice([u8; 16]);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(u128::from(seed).to_le_bytes())
    }

    /// Other dice, for this subject.
    #[must_use]
    pub fn about(self, subject: impl AsRef<[u8]>) -> Self {
        let mut hash = Context::new(&SHA256);
        hash.update(&self.0);
        hash.update(subject.as_ref());
        Self(*hash.finish().as_ref().first_chunk().expect("SHA-256 has 32 bytes"))
    }

    pub fn number(self) -> u64 {
        u128::from_le_bytes(self.0) as u64
    }

    /// True with this probability.
    pub fn wins(self, chance: f64) -> bool {
        ((self.number() >> 11) as f64) < chance * (1u64 << 53) as f64
    }

    pub fn guid(self) -> String {
        uuid::Builder::from_random_bytes(self.0).into_uuid().to_string()
    }
}
