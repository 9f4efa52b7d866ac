//! The cassette: one redacted, versioned, self-contained file of exchanges.

mod format;
mod layout;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use format::{exchange_from_json, schema};
pub use layout::indented;

use crate::arm::Identity;
use crate::exchange::{Exchange, Origin};

/// A recording. Exchanges are in the order in which they were answered.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cassette {
    pub about: About,
    pub exchanges: Vec<Exchange>,
}

/// What a cassette says about itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct About {
    /// The commands that were recorded, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Run>,
    /// The format that it was imported from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported_from: Option<String>,
    /// The stand-ins of the caller, which offline login presents again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    /// Names the private key that the stand-ins were made with, and says nothing about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_id: Option<String>,
    /// The values that redaction put in. Replay lets a client send its own value in place of any of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stand_ins: Vec<StandIn>,
}

/// One recorded command.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Run {
    /// The program and its verb, such as `terraform apply`. Options can hold secrets and are not kept.
    pub command: String,
    /// The position of its first exchange, from 0.
    pub first_exchange: usize,
    /// Absent for a server, and for a run that was killed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_status: Option<i32>,
}

/// A made-up value that took the place of a real one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct StandIn {
    pub kind: StandInKind,
    pub value: String,
}

/// What a stand-in hides.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum StandInKind {
    Secret,
    /// A subscription, tenant, principal or client ID.
    Id,
    Email,
    /// A public IP address.
    Address,
    /// A word that the user listed.
    Word,
}

impl Cassette {
    /// Who answered its exchanges, each once.
    pub fn origins(&self) -> Vec<Origin> {
        Origin::ALL
            .into_iter()
            .filter(|origin| self.exchanges.iter().any(|exchange| exchange.origin == *origin))
            .collect()
    }
}
