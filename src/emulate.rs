//! A model of ARM that answers with no recording.
