//! Cases, and running them.
