//! The values that Azure makes up. Each depends on the seed, a resource's ID and a label, and on
//! nothing else, so parallel requests get the same values in any order.

use std::net::Ipv4Addr;

use aws_lc_rs::digest::{SHA512, digest};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};

use crate::arm::ResourceId;

#[derive(Debug, Clone, Copy)]
pub struct Seed(u64);

/// The form of a secret. The marks are those by which scanners know Azure's keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyShape {
    Storage,
    Registry,
    Function,
    Bytes32,
    Bytes64,
}

impl KeyShape {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "storage" => Self::Storage,
            "registry" => Self::Registry,
            "function" => Self::Function,
            "32" => Self::Bytes32,
            "64" => Self::Bytes64,
            _ => return None,
        })
    }
}

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    fn bytes<const N: usize>(self, id: &ResourceId, label: &str) -> [u8; N] {
        let hash = digest(&SHA512, format!("{}\n{}\n{label}", self.0, id.key()).as_bytes());
        std::array::from_fn(|index| hash.as_ref()[index])
    }

    pub fn number(self, id: &ResourceId, label: &str) -> u32 {
        u32::from_be_bytes(self.bytes(id, label))
    }

    pub fn guid(self, id: &ResourceId, label: &str) -> String {
        uuid::Builder::from_random_bytes(self.bytes(id, label)).into_uuid().to_string()
    }

    /// Up to 128 hexadecimal digits.
    pub fn hex(self, id: &ResourceId, label: &str, digits: usize) -> String {
        let mut hex = hex::encode(self.bytes::<64>(id, label));
        hex.truncate(digits);
        hex
    }

    pub fn key(self, id: &ResourceId, label: &str, shape: KeyShape) -> String {
        let (engine, length, position, mark) = match shape {
            KeyShape::Storage => (&BASE64_STANDARD, 64, 76, "+ASt"),
            KeyShape::Registry => (&BASE64_STANDARD, 39, 42, "+ACR"),
            KeyShape::Function => (&BASE64_URL_SAFE, 40, 44, "AzFu"),
            KeyShape::Bytes32 => (&BASE64_STANDARD, 32, 0, ""),
            KeyShape::Bytes64 => (&BASE64_STANDARD, 64, 0, ""),
        };
        let mut key = engine.encode(&self.bytes::<64>(id, label)[..length]);
        key.replace_range(position..position + mark.len(), mark);
        key
    }

    /// An address in the range kept for benchmarks (RFC 2544), which leads to nobody's machine.
    pub fn public_address(self, id: &ResourceId, label: &str) -> Ipv4Addr {
        self.address(id, label, Ipv4Addr::new(198, 18, 0, 0), 15)
    }

    /// An address in a prefix such as `10.0.1.0/24`.
    pub fn private_address(self, id: &ResourceId, prefix: &str) -> Option<Ipv4Addr> {
        let (network, length) = prefix.split_once('/')?;
        let length = length.parse().ok().filter(|length| (1..=29).contains(length))?;
        Some(self.address(id, "private address", network.parse().ok()?, length))
    }

    /// Azure keeps the first four addresses of a subnet and the last.
    fn address(self, id: &ResourceId, label: &str, network: Ipv4Addr, length: u32) -> Ipv4Addr {
        let last = u32::MAX >> length;
        Ipv4Addr::from_bits((network.to_bits() & !last) + 4 + self.number(id, label) % (last - 4))
    }
}
