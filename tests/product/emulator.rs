//! The emulator, with real providers and beside real traffic.

mod configurations;
mod corpus;
mod type_files;

use std::fs;

use crate::support::checkout;

/// Fails if a generated file differs from `fresh`, or rewrites it if `ARMTAPE_UPDATE` is set.
fn assert_current(path: &str, fresh: &str) {
    if std::env::var_os("ARMTAPE_UPDATE").is_some() {
        fs::write(checkout(path), fresh).unwrap();
    }
    let is_current = fs::read_to_string(checkout(path)).is_ok_and(|saved| saved == fresh);
    assert!(is_current, "{path} is stale: run this test with ARMTAPE_UPDATE=1");
}
