//! CONNECT, TLS and the wire.
