//! How far to jump once everything is idle.

use std::time::Duration;

/// What everybody is waiting for.
#[derive(Debug, Default)]
pub(super) struct Outlook {
    /// The earliest timer of each provider that has one.
    pub timers: Vec<Timer>,
    /// The time left until the proxy's own next deadline.
    pub deadline: Option<Duration>,
    /// Whether the proxy is holding a request back on purpose.
    pub stalling: bool,
    pub skipped: Duration,
    /// The part of that since the last answer.
    pub skipped_in_lull: Duration,
    /// The real time since the last answer or jump.
    pub calm: Duration,
}

/// A provider's wait. The kernel shows the timeout as it was passed, and not what is left of it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Timer {
    pub timeout: Duration,
    /// The wait began no longer ago than this.
    pub age: Duration,
}

impl Outlook {
    /// The step to the earliest deadline and no further, so that timers fire in their own order.
    ///
    /// A step that falls short, even one of zero, makes the providers wait afresh, and the next
    /// one is then exact.
    pub fn step(&self) -> Option<Duration> {
        let timeouts = self.timers.iter().map(|timer| timer.timeout);
        let wanted = timeouts.clone().filter(|&timeout| self.stalling || timeout <= LONGEST_SLEEP);
        let nearest = wanted.chain(self.deadline).min()?;
        let step = self.timers.iter().map(Timer::left).chain(self.deadline).min()?;
        // Older providers have a 10 s ticker, which would be chased flat out while Terraform waits
        // for something else.
        let seems_aimless = !self.stalling && self.skipped_in_lull > LONGEST_SLEEP;
        let is_hasty = (step > LONG_STEP || seems_aimless) && self.calm < HESITATION;
        let is_in_range = self.skipped.saturating_add(step) <= MOST_SKIPPED;
        (nearest >= SHORTEST_SLEEP && !is_hasty && is_in_range).then_some(step)
    }
}

impl Timer {
    fn left(&self) -> Duration {
        // Go rounds a timeout down to whole milliseconds.
        (self.timeout + Duration::from_millis(1)).saturating_sub(self.age.saturating_sub(OVERSHOOT))
    }
}

/// Anything shorter is over before a jump would be.
const SHORTEST_SLEEP: Duration = Duration::from_millis(2);
/// A provider with nothing to do still has timers, hours away, that would be chased for ever.
const LONGEST_SLEEP: Duration = Duration::from_secs(60 * 60);
/// A timer may fire this late, as on a busy machine. It saves waking the provider twice a jump.
const OVERSHOOT: Duration = Duration::from_millis(50);
/// Such a step may end in a timeout, so bytes still inside the kernel get time to arrive first.
const LONG_STEP: Duration = Duration::from_secs(61);
const HESITATION: Duration = Duration::from_millis(50);
/// Keeps an endless stall far from overflowing Go's 64-bit nanoseconds.
const MOST_SKIPPED: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: u64 = 3_600_000;

    /// Timers as (timeout, age); all times are in milliseconds.
    fn outlook(timers: &[(u64, u64)], deadline: Option<u64>) -> Outlook {
        let millis = Duration::from_millis;
        let timer = |&(timeout, age)| Timer { timeout: millis(timeout), age: millis(age) };
        Outlook {
            timers: timers.iter().map(timer).collect(),
            deadline: deadline.map(millis),
            calm: Duration::from_secs(1),
            ..Outlook::default()
        }
    }

    fn step(outlook: Outlook) -> Option<u128> {
        outlook.step().map(|step| step.as_millis())
    }

    #[test]
    fn goes_to_the_earliest_deadline_of_any_provider_or_of_the_proxy() {
        assert_eq!(step(outlook(&[(30_000, 5), (10_000, 5)], None)), Some(10_001));
        assert_eq!(step(outlook(&[(30_000, 5)], Some(4_000))), Some(4_000));
        assert_eq!(step(outlook(&[(2 * HOUR, 5)], Some(4_000))), Some(4_000));
        assert_eq!(step(outlook(&[], None)), None);
    }

    #[test]
    fn falls_short_when_a_wait_may_be_old() {
        assert_eq!(step(outlook(&[(10_000, 3_050)], None)), Some(7_001));
        assert_eq!(step(outlook(&[(10_000, 20_000)], None)), Some(0));
        assert_eq!(step(outlook(&[(10_000, 5), (2 * HOUR, 2 * HOUR)], None)), Some(51));
    }

    #[test]
    fn waits_for_whatever_is_about_to_happen() {
        assert_eq!(step(outlook(&[(1, 0), (10_000, 0)], None)), None);
        assert_eq!(step(outlook(&[(10_000, 0)], Some(0))), None);
    }

    #[test]
    fn goes_beyond_an_hour_only_for_a_stalled_request() {
        assert_eq!(step(outlook(&[(HOUR, 0)], None)), Some(3_600_001));
        assert_eq!(step(outlook(&[(3 * HOUR, 0)], None)), None);
        let stalled = || Outlook { stalling: true, ..outlook(&[(3 * HOUR, 0)], None) };
        assert_eq!(step(stalled()), Some(10_800_001));
        assert_eq!(step(Outlook { skipped: MOST_SKIPPED, ..stalled() }), None);
    }

    #[test]
    fn hesitates_before_a_long_step_and_after_an_hour_without_a_request() {
        let at_once = |timeout| Outlook { calm: Duration::ZERO, ..outlook(&[(timeout, 0)], None) };
        assert_eq!(step(at_once(60_000)), Some(60_001));
        assert_eq!(step(at_once(300_000)), None);
        let ticking = || Outlook { skipped_in_lull: 2 * LONGEST_SLEEP, ..at_once(10_000) };
        assert_eq!(step(ticking()), None);
        assert_eq!(step(Outlook { calm: HESITATION, ..ticking() }), Some(10_001));
        assert_eq!(step(Outlook { stalling: true, ..ticking() }), Some(10_001));
    }
}
