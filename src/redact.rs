//! Replaces secrets and identities with stand-ins.
