//! The journal and cassette files.
