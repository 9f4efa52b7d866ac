//! What the proxy and the watcher share: the time, the deadlines, and what is in flight.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

#[derive(Debug)]
pub(super) struct Timeline {
    origin: Instant,
    in_flight: AtomicU64,
    stalls: AtomicU64,
    touched: AtomicU64,
}

impl Timeline {
    pub fn new() -> Self {
        Self { origin: Instant::now(), in_flight: 0.into(), stalls: 0.into(), touched: 0.into() }
    }

    pub fn now(&self) -> Duration {
        self.origin.elapsed()
    }

    pub fn skipped(&self) -> Duration {
        Duration::ZERO
    }

    pub async fn sleep(self: &Arc<Self>, duration: Duration) -> Busy {
        tokio::time::sleep(duration).await;
        self.busy()
    }

    pub fn busy(self: &Arc<Self>) -> Busy {
        self.in_flight.fetch_add(1, SeqCst);
        Busy(Arc::clone(self))
    }

    pub fn stall(self: &Arc<Self>) -> Stall {
        self.stalls.fetch_add(1, SeqCst);
        Stall(Arc::clone(self))
    }

    pub fn touch(&self) {
        self.touched.fetch_add(1, SeqCst);
    }
}

/// Something in flight.
#[derive(Debug)]
pub struct Busy(Arc<Timeline>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, SeqCst);
    }
}

/// A request that is held back on purpose.
#[derive(Debug)]
pub struct Stall(Arc<Timeline>);

impl Drop for Stall {
    fn drop(&mut self) {
        self.0.stalls.fetch_sub(1, SeqCst);
    }
}
