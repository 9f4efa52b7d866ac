//! Where Azure broke its own contract.
