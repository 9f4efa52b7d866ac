//! Redaction, `armtape scan` and `armtape share`.

mod corpus;
mod places;
mod planted;
mod recording;
mod terraform;
