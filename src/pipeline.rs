//! The life of a request.
//!
//! ```text
//! classify -> choose fault -> backend -> apply fault -> pace -> redact a copy -> journal -> deliver
//! ```

mod backend;
mod history;

mod offline;
mod tally;

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

pub use backend::{Azure, Backend};
pub use offline::{Carry, Offline};
pub use tally::{Source, Tally};

use self::backend::Answer;
use self::history::History;
use crate::arm::{Call, Tracker};
use crate::clock::Clock;
use crate::exchange::{Delivery, Exchange, Origin, Outcome, Request, marks};
use crate::fault::{Choice, Faults, Moment};
use crate::pace::Pacer;
use crate::proxy::{Reply, Verbatim};
use crate::redact::{Redacted, Redactor};
use crate::store::{Entry, Journal};
use crate::text::shortened;

/// Everything between an intercepted request and its answer.
pub struct Pipeline {
    backend: Backend,
    clock: Clock,
    journal: Option<Arc<Journal>>,
    redactor: Mutex<Redactor>,
    run: Mutex<Run>,
}

/// What a pipeline is made of.
pub struct Parts {
    pub backend: Backend,
    pub clock: Clock,
    pub faults: Faults,
    /// Absent where waits are left as they are.
    pub pacer: Option<Pacer>,
    pub redactor: Redactor,
    pub journal: Option<Arc<Journal>>,
    /// How many of the latest exchanges [`Pipeline::exchanges`] keeps.
    pub history: usize,
}

struct Run {
    tracker: Tracker,
    faults: Faults,
    pacer: Option<Pacer>,
    history: History,
    tally: Tally,
    last_firing: String,
}

impl Pipeline {
    pub fn new(parts: Parts) -> Self {
        let Parts { backend, clock, faults, pacer, redactor, journal, history } = parts;
        let run = Run {
            tracker: Tracker::default(),
            faults,
            pacer,
            history: History::new(history),
            tally: Tally::default(),
            last_firing: String::new(),
        };
        Self { backend, clock, journal, redactor: Mutex::new(redactor), run: Mutex::new(run) }
    }

    /// Takes one request through the whole sequence.
    pub async fn answer(&self, request: Request, sent: Option<Verbatim>) -> Reply {
        let arrived = self.now();
        let (call, choice) = self.run.lock().decide(&request, arrived);
        let mut answer = match choice.asks_backend() {
            true => {
                self.backend
                    .ask(&call, choice.request().unwrap_or(&request), sent, arrived.wall)
                    .await
            }
            false => self.backend.pass_over(sent).await,
        };
        if let Some(miss) = answer.miss.take() {
            answer.outcome = Some(self.explain(&call, &request, &miss));
        }
        let (mut delivery, exchange) =
            self.run.lock().shape(choice, &call, request, &mut answer, arrived, self.now());
        marks::put(&mut delivery.outcome, exchange.origin, &exchange.faults);
        self.narrate(&call, &exchange, &answer);
        if let Some(journal) =
            self.journal.as_ref().filter(|_| answer.source != Source::Unreachable)
        {
            journal.append(self.redact(|redactor| redactor.exchange(&call, &exchange))).await;
        }
        self.run.lock().history.push(call, exchange);
        Reply { delivery, received: answer.received }
    }

    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    pub fn now(&self) -> Moment {
        Moment { elapsed: self.clock.now(), wall: Timestamp::now() }
    }

    /// Looks at or changes the faults while the run goes on.
    pub fn with_faults<T>(&self, act: impl FnOnce(&mut Faults) -> T) -> T {
        act(&mut self.run.lock().faults)
    }

    /// Lets the redactor learn or work. What it learns reaches the journal.
    pub fn with_redactor<T>(&self, act: impl FnOnce(&mut Redactor) -> T) -> T {
        let result = act(&mut self.redactor.lock());
        let entry = self.redact(|_| None);
        if let Some(journal) = self.journal.as_ref().filter(|_| !entry.lessons.is_empty()) {
            drop(journal.append(entry));
        }
        result
    }

    /// The latest exchanges as the client saw them, oldest first.
    pub fn exchanges(&self) -> Vec<Redacted<Exchange>> {
        let latest = self.run.lock().history.latest();
        self.with_redactor(|redactor| {
            // Twice, so that what a later exchange teaches is gone from the earlier ones.
            latest.iter().for_each(|(call, exchange)| drop(redactor.exchange(call, exchange)));
            latest.iter().filter_map(|(call, exchange)| redactor.exchange(call, exchange)).collect()
        })
    }

    pub fn tally(&self) -> Tally {
        let run = self.run.lock();
        Tally { operations: run.tracker.operations().len(), ..run.tally.clone() }
    }

    /// Takes the backend, the faults' counters and the history back to the start.
    pub fn reset(&self) {
        let mut run = self.run.lock();
        run.tracker = Tracker::default();
        run.faults.reset();
        run.history.clear();
        self.backend.with_offline(Offline::reset);
    }

    fn redact(&self, act: impl FnOnce(&mut Redactor) -> Option<Redacted<Exchange>>) -> Entry {
        let mut redactor = self.redactor.lock();
        Entry { exchange: act(&mut redactor), lessons: redactor.take_lessons() }
    }

    /// Words about a request, with none of its secrets, nor any from the exchanges before it.
    fn safe_words(&self, call: &Call, request: &Request, words: &str) -> String {
        let unseen =
            if self.journal.is_none() { self.run.lock().history.unseen() } else { Vec::new() };
        let exchange = Exchange::new(request.clone(), Outcome::Unanswered, Origin::Miss);
        let words = self.with_redactor(|redactor| {
            unseen.iter().for_each(|(call, exchange)| drop(redactor.exchange(call, exchange)));
            drop(redactor.exchange(call, &exchange));
            redactor.text(words)
        });
        words.lines().map(|line| shortened(line, 400)).collect::<Vec<_>>().join("\n")
    }

    /// A miss is a 400: a 404 makes Terraform forget the resource, and a 5xx is retried for minutes.
    fn explain(&self, call: &Call, request: &Request, miss: &str) -> Outcome {
        let miss = self.safe_words(call, request, miss);
        let response = crate::arm::error(
            http::StatusCode::BAD_REQUEST,
            "ArmtapeMiss",
            &format!("armtape cannot answer {miss}"),
        );
        self.run.lock().tally.miss(miss);
        response.into()
    }

    fn narrate(&self, call: &Call, exchange: &Exchange, answer: &Answer) {
        let status = || {
            exchange
                .outcome
                .status()
                .map_or("no answer".to_owned(), |status| status.as_u16().to_string())
        };
        if !answer.fired.is_empty() && tracing::enabled!(tracing::Level::INFO) {
            let (role, kind, name) = (call.role.name(), call.resource.kind(), call.resource.name());
            let words = format!(
                "fault {} on the {role} of {kind} {name}: {}",
                answer.fired.join(" and "),
                status()
            );
            // A stuck operation would fill the screen with one line. The summary has the count.
            let is_repeat =
                std::mem::replace(&mut self.run.lock().last_firing, words.clone()) == words;
            if !is_repeat || tracing::enabled!(tracing::Level::DEBUG) {
                tracing::info!("{}", self.safe_words(call, &exchange.request, &words));
            }
        }
        if tracing::enabled!(tracing::Level::DEBUG) {
            let request = &exchange.request;
            let path = if call.is_private() { "" } else { request.url.path() };
            tracing::debug!(
                "{}",
                self.safe_words(
                    call,
                    request,
                    &format!("{} {} {}{path}", status(), request.method, request.host())
                )
            );
        }
    }
}

impl Run {
    fn decide(&mut self, request: &Request, now: Moment) -> (Call, Choice) {
        let call = self.tracker.classify(request);
        let choice = self.faults.choose(&call, request, now);
        (call, choice)
    }

    /// Applies faults and pacing to the backend's answer, and takes note of what the client will see.
    fn shape(
        &mut self,
        choice: Choice,
        call: &Call,
        request: Request,
        answer: &mut Answer,
        arrived: Moment,
        now: Moment,
    ) -> (Delivery, Exchange) {
        let truth = answer.outcome.take();
        let delivery = match (answer.origin, truth) {
            // A fault must not hide a miss.
            (Origin::Miss, Some(explanation)) => Delivery::from(explanation),
            (_, truth) => {
                let mut faulted = self.faults.apply(choice, call, &request, truth, now);
                if let Some(pacer) = &mut self.pacer {
                    pacer.pace(
                        call,
                        &request,
                        &mut faulted.delivery,
                        &faulted.set_headers,
                        now.elapsed,
                    );
                }
                answer.fired = faulted.fired;
                faulted.delivery
            }
        };
        let outcome = delivery.seen();
        self.tracker.observe(call, &outcome);
        self.tally.count(call, answer.source);
        let faults = [&answer.earlier_faults[..], &answer.fired].concat();
        let took = (now.elapsed + delivery.delay).saturating_sub(arrived.elapsed);
        (
            delivery,
            Exchange { request, outcome, at: arrived.elapsed, took, origin: answer.origin, faults },
        )
    }
}
