//! The run's clock, which can skip a provider's sleeps.
//!
//! A skipping clock is the real one plus an offset that only grows. While a command is watched and
//! nothing at all is happening, the offset is raised to the next deadline, both here and inside
//! the command's providers. `docs/clock.md` describes how.

mod timeline;

use std::sync::Arc;
use std::time::Duration;

use timeline::Timeline;
pub use timeline::{Busy, Stall};

/// Time as a run sees it. Clones share one time.
#[derive(Debug, Clone)]
pub struct Clock {
    timeline: Arc<Timeline>,
    skipping: bool,
}

impl Clock {
    /// A clock that never skips.
    pub fn real() -> Self {
        Self { timeline: Arc::new(Timeline::new()), skipping: false }
    }

    /// A clock that skips, or one line that says why this system cannot have one.
    ///
    /// Only for runs whose traffic cannot reach Azure: waiting that the proxy does not see looks
    /// like sleep.
    pub fn skipping() -> Result<Self, String> {
        Err("this build cannot skip a provider's sleeps".to_owned())
    }

    /// Whether time may be skipped.
    pub fn is_skipping(&self) -> bool {
        self.skipping
    }

    /// The time since the clock was made, skipped time included.
    pub fn now(&self) -> Duration {
        self.timeline.now()
    }

    /// How much of [`now`](Self::now) was skipped.
    pub fn skipped(&self) -> Duration {
        self.timeline.skipped()
    }

    /// Waits until a deadline that the clock may jump to. Cancel-safe.
    pub async fn sleep(&self, duration: Duration) {
        self.timeline.sleep(duration).await;
    }

    /// Holds a request back on purpose, and returns with it in flight again.
    ///
    /// Unlike [`sleep`](Self::sleep) followed by [`busy`](Self::busy), this leaves no moment in
    /// which the clock could jump past the answer.
    pub async fn delay(&self, in_flight: Busy, duration: Duration) -> Busy {
        let _stall = self.stall();
        drop(in_flight);
        self.timeline.sleep(duration).await
    }

    /// Marks a handshake or a request as in flight: no time is skipped while the guard lives.
    pub fn busy(&self) -> Busy {
        self.timeline.busy()
    }

    /// Marks a request as delayed or left unanswered on purpose, so that the clock may go all the
    /// way to the client's timeout, however far that is.
    pub fn stall(&self) -> Stall {
        self.timeline.stall()
    }

    /// Notes that a tunnel has just carried traffic.
    pub fn touch(&self) {
        self.timeline.touch();
    }

    /// Skips the sleeps of the providers under this child process, until the result is dropped.
    pub fn watch(&self, _pid: u32) -> Watch {
        Watch {}
    }
}

/// A command being watched.
#[derive(Debug)]
#[must_use = "the watch ends when this is dropped"]
pub struct Watch {}
