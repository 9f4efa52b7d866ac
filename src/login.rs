//! Offline answers to login and to the providers' start-up calls.
