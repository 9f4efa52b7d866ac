//! Each fault on each operation, judged.
