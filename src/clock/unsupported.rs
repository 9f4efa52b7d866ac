//! Systems on which a provider's clock is out of reach.

use std::io;
use std::sync::Arc;

use super::timeline::Timeline;

pub(super) fn self_test() -> Result<(), String> {
    Err("skipping a provider's sleeps needs Linux on x86-64".to_owned())
}

pub(super) fn this_thread() -> i32 {
    0
}

#[derive(Debug)]
pub(super) enum Watcher {}

impl Watcher {
    pub fn start(_: Arc<Timeline>, _: u32) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
