//! The private key, and what is derived from it.

use aws_lc_rs::hmac;

/// The private key that stand-ins are made with. Without it, nobody can test a guess against one.
#[derive(Clone)]
pub struct Key(hmac::Key);

impl Key {
    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
    }

    /// Names the key, and says nothing about it.
    pub fn id(&self) -> String {
        hex::encode(&self.derive("key id", b"")[..8])
    }

    /// Bytes that depend on the key and the value, and are unrelated between purposes.
    pub(super) fn derive(&self, purpose: &str, value: &[u8]) -> [u8; 32] {
        let tag = hmac::sign(&self.0, &[purpose.as_bytes(), b"\0", value].concat());
        tag.as_ref().try_into().expect("SHA-256 gives 32 bytes")
    }
}
