//! Takes the waiting out of an offline run, without letting a stuck operation spin.
//!
//! No one header suits every client, so the wait is spelled for the one that asked.

use std::time::Duration;

use foldhash::HashMap;
use http::header::RETRY_AFTER;
use http::{HeaderName, Method, StatusCode};
use serde::Deserialize;

use crate::arm::{Call, Client, Progress, ResourceId, Role, States};
use crate::exchange::{Delivery, Request, Response};

/// How much of the recorded waiting an offline run keeps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Pace {
    /// Remove waiting
    #[default]
    Fast,
    /// Keep every poll and every Retry-After as it was
    Recorded,
}

/// Whether a provider's sleeps take real time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sleeps {
    Real,
    Skipped,
}

/// Carries out [`Pace::Fast`].
#[derive(Debug)]
pub struct Pacer {
    sleeps: Sleeps,
    streaks: HashMap<ResourceId, Streak>,
}

/// A client getting the same answer about one resource again and again.
#[derive(Debug)]
struct Streak {
    answer: (StatusCode, Option<String>),
    repeats: u32,
    last: Duration,
}

impl Pacer {
    pub fn new(sleeps: Sleeps) -> Self {
        Self { sleeps, streaks: HashMap::default() }
    }

    /// Shortens the waits that a delivery asks for, unless a rule set one of those headers.
    pub fn pace(
        &mut self,
        call: &Call,
        request: &Request,
        delivery: &mut Delivery,
        set_by_rules: &[HeaderName],
        now: Duration,
    ) {
        let progress = Progress::of(call, &delivery.outcome);
        let Some(response) = delivery.outcome.response_mut() else { return };
        let is_retried = matches!(response.status.as_u16(), 408 | 424 | 429 | 500 | 502..=599);
        let is_polling = call.role == Role::Poll || matches!(progress, Progress::Started(_));
        if call.role != Role::Poll && progress != Progress::Silent {
            self.streaks.remove(&call.resource);
        }
        let client = Client::of(request);
        // The child is told to skip go-azure-sdk's polling delays, so only a held answer slows it.
        let ignores_waits = client == Client::GoAzureSdk;
        if !is_retried && !is_polling {
            if ignores_waits && request.method == Method::GET {
                delivery.delay += self.brake(call, response, now);
            }
            return;
        }
        // The clock skips a provider's own back-off, which keeps its retries exactly as they would be.
        let backs_off_freely = is_retried
            && self.sleeps == Sleeps::Skipped
            && matches!(client, Client::GoAzureSdk | Client::GoAutorest | Client::Azcore);
        // Only azapi retries without end, but any client may poll on after what should be the last answer.
        let may_stick = if is_retried { client == Client::Azcore } else { call.role == Role::Poll };
        let mut wait = if may_stick { self.patience(call, response, now) } else { 0 };
        if ignores_waits {
            delivery.delay += Duration::from_secs(std::mem::take(&mut wait));
        }
        if !backs_off_freely && !set_by_rules.iter().any(|name| WAITS.contains(name)) {
            ask_to_wait(response, client, wait, is_retried);
        }
    }

    /// In seconds: nothing at first, then doubling.
    fn patience(&mut self, call: &Call, response: &Response, now: Duration) -> u64 {
        let word = States::of(&response.body).word().map(str::to_owned);
        let repeats = self.streak(call, (response.status, word), now, Duration::MAX);
        let longest = if self.sleeps == Sleeps::Skipped { 60 } else { 10 };
        repeats
            .checked_sub(FREE_REPEATS)
            .map_or(0, |doublings| 2u64.saturating_pow(doublings).min(longest))
    }

    /// The providers' own pollers read a resource until it changes, and nothing marks those reads.
    fn brake(&mut self, call: &Call, response: &Response, now: Duration) -> Duration {
        let hold = if self.sleeps == Sleeps::Skipped {
            Duration::from_secs(30)
        } else {
            Duration::from_millis(250)
        };
        if self.streak(call, (response.status, None), now, Duration::from_millis(200)) < SPINNING {
            return Duration::ZERO;
        }
        self.streaks.entry(call.resource.clone()).and_modify(|streak| streak.last += hold);
        hold
    }

    fn streak(
        &mut self,
        call: &Call,
        answer: (StatusCode, Option<String>),
        now: Duration,
        longest_gap: Duration,
    ) -> u32 {
        let earlier = self.streaks.get(&call.resource).filter(|streak| {
            streak.answer == answer && now.saturating_sub(streak.last) < longest_gap
        });
        let repeats = earlier.map_or(0, |streak| streak.repeats.saturating_add(1));
        self.streaks.insert(call.resource.clone(), Streak { answer, repeats, last: now });
        repeats
    }
}

fn ask_to_wait(response: &mut Response, client: Client, seconds: u64, is_retried: bool) {
    let had_wait = response.headers.contains_key(RETRY_AFTER);
    let value = match (client, seconds) {
        (Client::Other, _) if !had_wait => return,
        // Python retries any error that has the header, so one must not be added to an error.
        (Client::Python, _) if !had_wait && !response.status.is_success() => return,
        // These three take 0 to mean their default of 10 s or more.
        (Client::Python, 0) => "0.01".to_owned(),
        (Client::GoAutorest, 0) if is_retried => "1".to_owned(),
        (Client::Azcore, 0) => "1".to_owned(),
        (_, seconds) => seconds.to_string(),
    };
    WAITS.iter().for_each(|name| _ = response.headers.remove(name));
    response.headers.insert(RETRY_AFTER, crate::exchange::header_value(&value));
    if (client, seconds) == (Client::Azcore, 0) {
        response.headers.insert(RETRY_AFTER_MS, 1.into());
    }
}

const RETRY_AFTER_MS: HeaderName = HeaderName::from_static("retry-after-ms");
static WAITS: [HeaderName; 3] =
    [RETRY_AFTER, RETRY_AFTER_MS, HeaderName::from_static("x-ms-retry-after-ms")];
/// How often an unchanged answer comes at once before the operation counts as stuck.
const FREE_REPEATS: u32 = 5;
/// Higher, because each rule of a load balancer reads the same one in a refresh.
const SPINNING: u32 = 100;

#[cfg(test)]
mod tests {
    use http::header::USER_AGENT;
    use serde_json::json;

    use super::*;
    use crate::arm::{ASYNC_OPERATION, Tracker};

    struct Conversation {
        pacer: Pacer,
        tracker: Tracker,
        agent: &'static str,
    }

    impl Conversation {
        fn new(agent: &'static str, sleeps: Sleeps) -> Self {
            Self { pacer: Pacer::new(sleeps), tracker: Tracker::default(), agent }
        }

        fn exchange(
            &mut self,
            method: Method,
            path: &str,
            response: Response,
            set_by_rules: &[HeaderName],
        ) -> Delivery {
            let mut request = Request::new(
                method,
                format!("https://management.azure.com{path}").parse().unwrap(),
            );
            request.headers.insert(USER_AGENT, self.agent.parse().unwrap());
            let call = self.tracker.classify(&request);
            let mut delivery = Delivery::from(response.with_header(RETRY_AFTER, "15"));
            self.pacer.pace(&call, &request, &mut delivery, set_by_rules, Duration::ZERO);
            self.tracker.observe(&call, &delivery.outcome);
            delivery
        }

        fn write(&mut self, status: u16, set_by_rules: &[HeaderName]) -> Delivery {
            let response = Response::new(status.try_into().unwrap())
                .with_header(ASYNC_OPERATION, "/operations/1");
            self.exchange(Method::PUT, "/subscriptions/s/resourceGroups/g", response, set_by_rules)
        }

        fn stuck_polls(&mut self) -> Vec<Delivery> {
            self.write(201, &[]);
            let running = Response::json(StatusCode::OK, &json!({ "status": "InProgress" }));
            (0..13)
                .map(|_| self.exchange(Method::GET, "/operations/1", running.clone(), &[]))
                .collect()
        }
    }

    fn wait(delivery: &Delivery) -> &str {
        delivery.outcome.response().unwrap().header(RETRY_AFTER).unwrap()
    }

    #[test]
    fn each_client_is_told_not_to_wait_in_a_way_that_it_understands() {
        for (agent, polling, retrying) in [
            ("HashiCorp/go-azure-sdk", "0", "0"),
            ("go-autorest/v14", "0", "1"),
            ("terraform-provider-azapi", "1", "1"),
            ("AZURECLI/2", "0.01", "0.01"),
        ] {
            let mut conversation = Conversation::new(agent, Sleeps::Real);
            assert_eq!(
                [201, 500].map(|status| wait(&conversation.write(status, &[])).to_owned()),
                [polling, retrying],
                "{agent}"
            );
        }
    }

    #[test]
    fn a_client_that_polls_on_after_the_end_is_slowed_too() {
        let mut conversation = Conversation::new("HashiCorp/go-azure-sdk", Sleeps::Real);
        conversation.write(201, &[]);
        let done = Response::json(StatusCode::OK, &json!({ "status": "Succeeded" }));
        let held = [(); 7].map(|()| {
            conversation.exchange(Method::GET, "/operations/1", done.clone(), &[]).delay.as_secs()
        });
        assert_eq!(held, [0, 0, 0, 0, 0, 1, 2]);
    }

    #[test]
    fn a_wait_that_a_rule_set_stays() {
        assert_eq!(
            wait(&Conversation::new("go-autorest/v14", Sleeps::Real).write(429, &[RETRY_AFTER])),
            "15"
        );
    }

    #[test]
    fn a_stuck_operation_is_polled_ever_more_slowly() {
        let told = Conversation::new("go-autorest/v14", Sleeps::Skipped).stuck_polls();
        assert_eq!(
            told.iter().map(wait).collect::<Vec<_>>(),
            ["0", "0", "0", "0", "0", "1", "2", "4", "8", "16", "32", "60", "60"]
        );
        let held = Conversation::new("HashiCorp/go-azure-sdk", Sleeps::Real).stuck_polls();
        assert_eq!(
            held.iter().map(|poll| poll.delay.as_secs()).collect::<Vec<_>>(),
            [0, 0, 0, 0, 0, 1, 2, 4, 8, 10, 10, 10, 10]
        );
    }
}
