//! What the proxy and the watcher share: the time, the deadlines, and what is in flight.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

#[derive(Debug)]
pub(super) struct Timeline {
    origin: Instant,
    skipped_nanos: AtomicU64,
    jumped: Notify,
    /// Two counts rather than their difference, so that a request that came and went shows too.
    begun: AtomicU64,
    ended: AtomicU64,
    stalls: AtomicU64,
    /// Real milliseconds from `origin` until which a tunnel may be awaiting an answer.
    tunnel_until: AtomicU64,
    deadlines: Mutex<BTreeSet<(Duration, u64)>>,
    /// The kernel's numbers for the threads that serve the proxy.
    threads: Mutex<Vec<i32>>,
    /// Watchers to wake when a request ends, and a flag that spares most requests the lock.
    dozers: Mutex<Vec<Thread>>,
    has_dozers: AtomicBool,
}

impl Timeline {
    pub fn new() -> Self {
        Self {
            origin: Instant::now(),
            skipped_nanos: 0.into(),
            jumped: Notify::new(),
            begun: 0.into(),
            ended: 0.into(),
            stalls: 0.into(),
            tunnel_until: 0.into(),
            deadlines: Mutex::default(),
            threads: Mutex::default(),
            dozers: Mutex::default(),
            has_dozers: false.into(),
        }
    }

    pub fn now(&self) -> Duration {
        self.origin.elapsed() + self.skipped()
    }

    pub fn skipped(&self) -> Duration {
        Duration::from_nanos(self.skipped_nanos.load(SeqCst))
    }

    /// At every moment either the deadline or one of the guards is there for the watcher to see.
    pub async fn sleep(self: &Arc<Self>, in_flight: Busy, duration: Duration) -> Busy {
        let at = self.now().saturating_add(duration);
        let _deadline = Deadline::set(self, at);
        drop(in_flight);
        loop {
            let jumped = self.jumped.notified();
            let left = at.saturating_sub(self.now());
            if left.is_zero() {
                return self.busy();
            }
            let _ = timeout(left, jumped).await;
        }
    }

    pub fn busy(self: &Arc<Self>) -> Busy {
        self.begun.fetch_add(1, SeqCst);
        Busy(Arc::clone(self))
    }

    pub fn stall(self: &Arc<Self>) -> Stall {
        self.stalls.fetch_add(1, SeqCst);
        Stall(Arc::clone(self))
    }

    pub fn touch(&self) {
        self.tunnel_until.fetch_max(self.real_millis() + TUNNEL_PATIENCE_MILLIS, SeqCst);
    }

    pub fn follow(&self, thread: i32) {
        self.threads.lock().push(thread);
    }

    pub fn followed(&self) -> Vec<i32> {
        self.threads.lock().clone()
    }

    /// If nothing is in flight, a number that stays the same for as long as that holds.
    pub fn lull(&self) -> Option<u64> {
        let ended = self.ended.load(SeqCst);
        let tunnels_are_quiet = self.tunnel_until.load(SeqCst) <= self.real_millis();
        (tunnels_are_quiet && self.begun.load(SeqCst) == ended).then_some(ended)
    }

    /// Parks the thread for `pause`, or until something has ended since `lull` was read.
    pub fn doze(&self, lull: Option<u64>, pause: Duration) {
        let me = thread::current();
        self.dozers.lock().push(me.clone());
        self.has_dozers.store(true, SeqCst);
        if self.lull() == lull {
            thread::park_timeout(pause);
        }
        let mut dozers = self.dozers.lock();
        dozers.retain(|dozer| dozer.id() != me.id());
        self.has_dozers.store(!dozers.is_empty(), SeqCst);
    }

    pub fn is_stalling(&self) -> bool {
        self.stalls.load(SeqCst) > 0
    }

    /// Zero while a sleeper is due and has not yet woken.
    pub fn until_next_deadline(&self) -> Option<Duration> {
        self.deadlines.lock().first().map(|(at, _)| at.saturating_sub(self.now()))
    }

    pub fn skip(&self, step: Duration) {
        self.skipped_nanos.fetch_add(step.as_nanos() as u64, SeqCst);
        self.jumped.notify_waiters();
    }

    fn real_millis(&self) -> u64 {
        self.origin.elapsed().as_millis() as u64
    }
}

/// Something in flight.
#[derive(Debug)]
pub struct Busy(Arc<Timeline>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, SeqCst);
        if self.0.has_dozers.load(SeqCst) {
            self.0.dozers.lock().iter().for_each(Thread::unpark);
        }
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

struct Deadline<'a> {
    timeline: &'a Timeline,
    key: (Duration, u64),
}

impl<'a> Deadline<'a> {
    fn set(timeline: &'a Timeline, at: Duration) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let key = (at, SERIAL.fetch_add(1, SeqCst));
        timeline.deadlines.lock().insert(key);
        Self { timeline, key }
    }
}

impl Drop for Deadline<'_> {
    fn drop(&mut self) {
        self.timeline.deadlines.lock().remove(&self.key);
    }
}

/// What a tunnel carries is opaque, so any traffic may be a request that awaits its answer.
const TUNNEL_PATIENCE_MILLIS: u64 = 5_000;

#[cfg(test)]
mod tests {
    use tokio::task::yield_now;
    use tokio::time::advance;

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    async fn sleeper(timeline: &Arc<Timeline>, time: Duration) -> tokio::task::JoinHandle<Busy> {
        let timeline = Arc::clone(timeline);
        let task = tokio::spawn(async move { timeline.sleep(timeline.busy(), time).await });
        yield_now().await;
        task
    }

    #[tokio::test(start_paused = true)]
    async fn a_sleep_takes_in_real_time_only_what_was_not_skipped() {
        let (timeline, start) = (Arc::new(Timeline::new()), Instant::now());
        let sleep = sleeper(&timeline, 3 * MINUTE).await;
        timeline.skip(2 * MINUTE);
        sleep.await.unwrap();
        assert_eq!((start.elapsed(), timeline.now()), (MINUTE, 3 * MINUTE));
    }

    #[tokio::test(start_paused = true)]
    async fn a_due_sleeper_holds_the_clock_until_it_is_in_flight_again() {
        let timeline = Arc::new(Timeline::new());
        let sleep = sleeper(&timeline, MINUTE).await;
        assert!(timeline.lull().is_some());
        timeline.skip(MINUTE);
        assert_eq!(timeline.until_next_deadline(), Some(Duration::ZERO));
        let _in_flight = sleep.await.unwrap();
        assert_eq!((timeline.until_next_deadline(), timeline.lull()), (None, None));
    }

    #[tokio::test(start_paused = true)]
    async fn a_cancelled_sleep_takes_only_its_own_deadline_away() {
        let timeline = Arc::new(Timeline::new());
        let _endless = sleeper(&timeline, Duration::MAX).await;
        let twins = [sleeper(&timeline, MINUTE).await, sleeper(&timeline, MINUTE).await];
        for twin in twins {
            assert_eq!(timeline.until_next_deadline(), Some(MINUTE));
            twin.abort();
            twin.await.unwrap_err();
        }
        assert_eq!(timeline.until_next_deadline(), Some(Duration::MAX));
    }

    #[test]
    fn a_request_that_came_and_went_ends_the_lull() {
        let timeline = Arc::new(Timeline::new());
        let before = timeline.lull().unwrap();
        let request = timeline.busy();
        assert_eq!(timeline.lull(), None);
        drop(request);
        assert_ne!(timeline.lull().unwrap(), before);
    }

    #[tokio::test(start_paused = true)]
    async fn a_tunnel_counts_as_in_flight_for_five_real_seconds() {
        let timeline = Timeline::new();
        timeline.touch();
        timeline.skip(MINUTE);
        advance(Duration::from_millis(4_999)).await;
        assert_eq!(timeline.lull(), None);
        advance(Duration::from_millis(1)).await;
        assert!(timeline.lull().is_some());
    }
}
