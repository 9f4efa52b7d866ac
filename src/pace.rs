//! Takes the waiting out of an offline run.
