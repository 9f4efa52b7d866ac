//! From a cassette to a bug report.
