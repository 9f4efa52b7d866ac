//! A run: the proxy, and the command that it wraps.
