//! Record, replay and break the traffic between Terraform and Azure Resource Manager.

// Each group imports only from the groups above it.

// Values
pub mod arm;
pub mod cassette;
pub mod error;
pub mod exchange;
pub mod mistake;
pub mod text;

// Decisions
pub mod diff;
pub mod emulate;
pub mod fault;
pub mod har;
pub mod import;
pub mod lint;
pub mod login;
pub mod pace;
pub mod redact;
pub mod replay;
pub mod report;
pub mod scan;

// I/O
pub mod clock;
pub mod processes;
pub mod proxy;
pub mod store;
pub mod terraform;

// Composition
pub mod pipeline;

// Drivers
pub mod case;
pub mod control;
pub mod run;
pub mod share;
pub mod sweep;

// Entry
pub mod cli;
