//! Record, replay and break the traffic between Terraform and Azure Resource Manager.
//!
//! Most people want the `armtape` command. The library starts the same proxy inside a Rust test:
//!
//! ```no_run
//! use std::process::Command;
//!
//! use armtape::{Session, Settings};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let faults = armtape::preset("server-error:on=routeTables,times=always")?;
//! let session = Session::start(Settings { faults, ..Settings::emulate() })?;
//!
//! let output = session.output(Command::new("terraform").args(["apply", "-auto-approve"]))?;
//! assert!(!output.status.success());
//! assert!(session.finish(None).never_fired.is_empty());
//! # Ok(())
//! # }
//! ```
//!
//! The items on this page are the API. The hidden modules serve the command, its tests and its
//! benchmarks, and may change in any release.

pub use cassette::Cassette;
pub use clock::Clock;
pub use error::{Error, Result};
pub use fault::{Rule, parse as parse_rules, preset};
pub use pace::Pace;
pub use run::{Environment, Mode, OfflineMode, Session, Settings, Summary};
pub use store::read_cassette;

// Each group imports only from itself and the groups above it, and never in a circle.

// Values
#[doc(hidden)]
pub mod arm;
#[doc(hidden)]
pub mod cassette;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod exchange;
#[doc(hidden)]
pub mod mistake;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod wildcard;

// Decisions
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod emulate;
#[doc(hidden)]
pub mod fault;
#[doc(hidden)]
pub mod har;
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod lint;
#[doc(hidden)]
pub mod login;
#[doc(hidden)]
pub mod pace;
#[doc(hidden)]
pub mod redact;
#[doc(hidden)]
pub mod replay;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod scan;

// I/O
#[doc(hidden)]
pub mod clock;
#[doc(hidden)]
pub mod processes;
#[doc(hidden)]
pub mod proxy;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod terraform;

// Composition
#[doc(hidden)]
pub mod pipeline;

// Drivers
#[doc(hidden)]
pub mod case;
#[doc(hidden)]
pub mod control;
#[doc(hidden)]
pub mod run;
#[doc(hidden)]
pub mod share;
#[doc(hidden)]
pub mod sweep;

// Entry
#[doc(hidden)]
pub mod cli;
