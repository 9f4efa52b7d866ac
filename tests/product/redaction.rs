//! Redaction, `armtape scan` and `armtape share`.

mod corpus;
mod messages;
mod places;
mod planted;
mod recording;
mod scanning;
mod sharing;
mod terraform;
