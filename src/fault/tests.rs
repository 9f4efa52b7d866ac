//! The language, as conversations with the emulator.

mod effects;
mod mistakes;
mod selectors;
mod triggers;

use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::*;
use crate::arm::{ASYNC_OPERATION, Identity, Tracker};
use crate::emulate::{Catalog, Emulator, Polls};
use crate::exchange::Response;

const GROUP: &str = "/subscriptions/00000000-0000-4000-8000-00000000000a/resourceGroups/g";

/// A client, the rules, and an emulated Azure that has one group.
struct Conversation {
    faults: Faults,
    tracker: Tracker,
    azure: Emulator,
    elapsed: Duration,
}

impl Conversation {
    fn new(rules: &str) -> Self {
        Self::seeded(rules, 0)
    }

    fn seeded(rules: &str, seed: u64) -> Self {
        let catalog = Catalog::builtin();
        let mut conversation = Self {
            faults: Faults::new(Vec::new(), seed),
            tracker: Tracker::default(),
            azure: Emulator::new(catalog, 0, Identity::default(), Polls::Immediate),
            elapsed: Duration::ZERO,
        };
        conversation.put(GROUP, json!({}));
        conversation.faults.add(parse("rules.toml", rules).unwrap_or_else(|it| panic!("{it}")));
        conversation
    }

    fn send(&mut self, request: &Request) -> Faulted {
        let now = Moment { elapsed: self.elapsed, wall: jiff::Timestamp::UNIX_EPOCH };
        let call = self.tracker.classify(request);
        let choice = self.faults.choose(&call, request, now);
        let asked = choice.request().unwrap_or(request);
        let truth = choice.asks_backend().then(|| self.azure.answer(&call, asked, now.wall).into());
        let faulted = self.faults.apply(choice, &call, request, truth, now);
        self.tracker.observe(&call, &faulted.delivery.seen());
        faulted
    }

    fn answer(&mut self, request: &Request) -> Response {
        self.send(request).delivery.outcome.response().unwrap().clone()
    }

    fn get(&mut self, path: &str) -> Response {
        self.answer(&request(Method::GET, path))
    }

    fn put(&mut self, path: &str, mut body: Value) -> Response {
        body["location"] = "westeurope".into();
        self.answer(&request(Method::PUT, path).with_json(&body))
    }

    fn poll(&mut self, accepted: &Response) -> Response {
        self.get(accepted.header(ASYNC_OPERATION).unwrap())
    }

    /// A write and its poll.
    fn save(&mut self, path: &str, body: Value) -> Response {
        let accepted = self.put(path, body);
        self.poll(&accepted)
    }

    /// One character for each of `count` reads: `x` if a rule fired, and `.` if none did.
    fn hits(&mut self, path: &str, count: usize) -> String {
        (0..count).map(|_| self.hit(&request(Method::GET, path))).collect()
    }

    fn hit(&mut self, request: &Request) -> char {
        if self.send(request).fired.is_empty() { '.' } else { 'x' }
    }

    fn wait(&mut self, seconds: u64) {
        self.elapsed += Duration::from_secs(seconds);
    }
}

fn request(method: Method, path: &str) -> Request {
    let url = match path.starts_with('/') {
        true => format!("https://management.azure.com{path}?api-version=2024-05-01"),
        false => path.to_owned(),
    };
    Request::new(method, url.parse().unwrap())
}

fn table(name: impl std::fmt::Display) -> String {
    format!("{GROUP}/providers/Microsoft.Network/routeTables/{name}")
}

/// A rule that answers 418 under these conditions.
fn teapot(conditions: &str) -> String {
    format!("[[rule]]\nreply.status = 418\n{conditions}")
}

#[test]
fn every_preset_builds_with_each_of_its_choices_and_the_common_keys() {
    let all = presets();
    assert!(all.len() >= 36);
    for it in &all {
        let choices = it.parameters.iter().flat_map(|(key, parameter)| {
            parameter.choices.iter().map(move |choice| format!("{key}={}", syntax::plain(choice)))
        });
        let common = "on=subnets|routeTables,times=always,chance=0.5,skip=1s,naming=a,key=run";
        for arguments in choices.chain([common.to_owned(), "started_by=create".to_owned()]) {
            preset(&format!("{}:{arguments}", it.name)).unwrap_or_else(|error| panic!("{error}"));
        }
        assert!(!it.roles().is_empty(), "{}", it.name);
    }
}

#[test]
fn a_value_can_hold_commas_and_equals_signs() {
    let (_, arguments) =
        Preset::with_arguments("field-dropped:path=a[?@.b=='c,d'],times=2").unwrap();
    assert_eq!(Vec::from_iter(arguments), [("path", "a[?@.b=='c,d']"), ("times", "2")]);
}

#[test]
fn a_preset_counts_once_for_an_exchange_and_under_what_was_typed() {
    let mut run = Conversation::new(r#"presets = ["throttle:skip=0", "throttle:on=subnets"]"#);
    assert_eq!(run.send(&request(Method::PUT, &table("a"))).fired, ["throttle"]);
    assert_eq!(run.faults.counts()["throttle:skip=0"], 1);
    assert_eq!(run.faults.never_fired(), ["throttle:on=subnets"]);
}

#[test]
fn the_rules_of_a_named_file_count_as_one_fault() {
    let rules = format!("name = 'tea'\n{}\n{}", teapot("role = 'poll'"), teapot("role = 'read'"));
    let mut run = Conversation::new(&rules);
    assert_eq!(run.faults.never_fired(), ["tea"]);
    assert_eq!(run.send(&request(Method::GET, GROUP)).fired, ["tea"]);
    assert!(run.faults.never_fired().is_empty());
}

#[test]
fn a_reset_keeps_the_rules_and_opens_their_windows_again() {
    let mut run = Conversation::new(&teapot("times = 1"));
    assert_eq!(run.hits(GROUP, 2), "x.");
    run.faults.reset();
    assert_eq!(run.faults.never_fired(), ["rules-1"]);
    assert_eq!(run.hits(GROUP, 2), "x.");
}
