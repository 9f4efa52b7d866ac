//! The emulator, with real providers and beside real traffic.

mod configurations;
mod corpus;
mod type_files;

use crate::support::assert_current;
