//! What changed between two cassettes, by resource.
