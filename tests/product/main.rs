//! The real binary in temporary folders, on loopback only.
//!
//! Tests that need Terraform or another client are ignored unless `scripts/test` runs them.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

mod cases;
mod clock;
mod emulator;
mod faults;
mod fuzzing;
mod project;
mod proxying;
mod reading;
mod recording;
mod redaction;
mod replaying;
mod state;
mod support;
mod sweeps;
mod wrapping;
