//! Logs and other recorders' files as exchanges.
