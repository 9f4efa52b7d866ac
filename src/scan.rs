//! Looks for secrets, independently of the redactor.
