//! Cassettes as HTTP Archive files.
