//! The emulator, with real providers and beside real traffic.

mod corpus;
