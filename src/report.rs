//! A cassette for people to read.
