//! Rules that make ARM misbehave.
