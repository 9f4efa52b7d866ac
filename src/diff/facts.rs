//! A resource's traffic as named steps, each with the facts that are worth comparing.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::spelling::{Spelling, is_generated};
use super::{Run, fields};
use crate::arm::is_signature;
use crate::arm::story::{Chapter, Write, brief};
use crate::exchange::{Body, Exchange, Request};
use crate::text::shortened;

pub const API_VERSION: &str = "api-version";

/// By name, in lower case except for tags.
pub type Facts = IndexMap<String, Fact>;

#[derive(Clone)]
pub struct Fact {
    pub name: String,
    pub value: Value,
    /// The value without what differs between any two runs.
    pub meaning: String,
}

pub struct Step {
    pub name: String,
    pub position: usize,
    pub facts: Facts,
}

/// Writes pair up as the first create, the second update and so on. A refused attempt is counted
/// apart, so that a retry does not shift the rest. Reads are taken together between writes.
pub fn steps(run: &Run, chapter: &Chapter) -> IndexMap<String, Step> {
    let exchanges = &run.cassette.exchanges;
    let mut steps = Vec::new();
    let mut times = foldhash::HashMap::<String, usize>::default();
    // Where each write is, and how the reads after it are known.
    let mut epochs = Vec::new();
    for (index, write) in chapter.writes.iter().enumerate() {
        let next = chapter.writes.get(index + 1);
        let is_retried = !exchanges[write.position].outcome.is_success()
            && next.is_some_and(|next| next.verb == write.verb);
        let name =
            if is_retried { format!("attempt to {}", write.verb) } else { write.verb.clone() };
        let number = times.entry(name.to_lowercase()).or_default();
        *number += 1;
        let name = if *number == 1 { name } else { format!("{name} {number}") };
        if !is_retried {
            epochs.push((write.position, format!(" after {name}")));
        }
        steps.push(Step::write(name, write, exchanges, &run.spelling));
    }
    let mut reads = IndexMap::<String, Vec<usize>>::new();
    for &position in &chapter.reads {
        let epoch = epochs.partition_point(|(start, _)| *start < position).checked_sub(1);
        let name = format!(
            "{}{}{}",
            run.story.verb(position),
            query(&exchanges[position].request, &run.spelling),
            epoch.map_or("", |epoch| &epochs[epoch].1),
        );
        reads.entry(name).or_default().push(position);
    }
    steps.extend(
        reads.into_iter().map(|(name, all)| Step::reads(name, &all, exchanges, &run.spelling)),
    );
    steps.sort_by_key(|step| step.position);
    steps.into_iter().map(|step| (step.name.to_lowercase(), step)).collect()
}

impl Step {
    fn write(name: String, write: &Write, exchanges: &[Exchange], spelling: &Spelling) -> Self {
        let exchange = &exchanges[write.position];
        let mut step = Self::of(name, write.position, exchange, spelling);
        step.add("status", brief(&exchange.outcome));
        step.add("method", exchange.request.method.as_str());
        step.add("query", query(&exchange.request, spelling));
        step.add("polled by", write.style.map_or("", |style| style.name()));
        // Whether a poll caught the operation still running is a matter of timing.
        let is_error = |state: &&str| state.parse::<u16>().is_ok_and(|status| status >= 400);
        let states = write.states.iter().rev().map(|(state, _)| state.as_str());
        step.add("failed polls", joined(states.clone().skip(1).filter(is_error)));
        step.add("last poll", states.clone().next().unwrap_or_default());
        step.add("outcome", write.conclusion.name());
        step.add("error", write.complaint.as_ref().map_or("", |complaint| &complaint.code));
        // What the start of an operation answers depends on how far it has come.
        let answer = exchange.outcome.response().filter(|it| it.status.is_success());
        if let Some(response) = answer.filter(|_| write.style.is_none()) {
            step.add_body("response", &response.body, spelling);
        }
        step
    }

    fn reads(
        name: String,
        positions: &[usize],
        exchanges: &[Exchange],
        spelling: &Spelling,
    ) -> Self {
        let outcome = |position: &usize| &exchanges[*position].outcome;
        let last = positions.iter().rfind(|it| outcome(it).is_success()).or(positions.last());
        let last = *last.expect("a kind of read is known by a read of that kind");
        let mut step = Self::of(name, last, &exchanges[last], spelling);
        step.add("status", joined(positions.iter().map(|it| brief(outcome(it)))));
        if let Some(response) = outcome(&last).response().filter(|it| it.status.is_success()) {
            step.add_body("response", &response.body, spelling);
        }
        step
    }

    fn of(name: String, position: usize, exchange: &Exchange, spelling: &Spelling) -> Self {
        let mut step = Self { name, position, facts: Facts::new() };
        step.add(API_VERSION, exchange.request.query(API_VERSION).unwrap_or_default());
        step.add_body("request", &exchange.request.body, spelling);
        step
    }

    /// Just the facts that say how a step came out.
    pub fn summary(step: Option<&Self>) -> Facts {
        let facts = step.into_iter().flat_map(|step| &step.facts);
        let kept = facts.filter(|(key, _)| matches!(key.as_str(), "status" | "outcome" | "error"));
        kept.map(|(key, fact)| (key.clone(), fact.clone())).collect()
    }

    fn add(&mut self, name: &str, text: impl Into<String>) {
        let text = text.into();
        if !text.is_empty() {
            self.insert(name.to_owned(), text.clone().into(), text);
        }
    }

    fn insert(&mut self, name: String, value: Value, meaning: String) {
        // To Terraform, tags that differ in letter case are different tags.
        let key = if name.contains(" tags.") { name.clone() } else { name.to_lowercase() };
        self.facts.insert(key, Fact { name, value, meaning });
    }

    fn add_body(&mut self, side: &str, body: &Body, spelling: &Spelling) {
        let Some(json) = body.json() else {
            let text = String::from_utf8_lossy(body.bytes());
            if !text.is_empty() {
                self.insert(side.to_owned(), shortened(&text, 200).into(), spelling.plain(&text));
            }
            return;
        };
        for field in fields(&json, &|name| spelling.plain(name)).into_values() {
            let meaning = match field.value {
                _ if field.is_bookkeeping() => continue,
                Value::String(text) if is_generated(text, side == "response") => String::new(),
                _ if field.name() == "nextlink" => field.is_blank().to_string(),
                value => spelling.plain(&value.to_string()),
            };
            self.insert(format!("{side} {}", field.path), field.value.clone(), meaning);
        }
    }
}

/// The query without its version, signature and page token, in a fixed order.
fn query(request: &Request, spelling: &Spelling) -> String {
    let kept = request.query_pairs().filter(|(name, _)| {
        let lower = name.to_ascii_lowercase();
        !is_signature(name) && !matches!(&*lower, API_VERSION | "$skiptoken" | "sig" | "st" | "se")
    });
    let pairs: BTreeSet<_> =
        kept.map(|(name, value)| format!("{name}={}", spelling.plain(&value))).collect();
    pairs
        .iter()
        .enumerate()
        .map(|(at, pair)| format!("{}{pair}", if at == 0 { " ?" } else { "&" }))
        .collect()
}

/// The distinct words, sorted.
fn joined(words: impl Iterator<Item = impl Into<String>>) -> String {
    Vec::from_iter(words.map(Into::into).collect::<BTreeSet<String>>()).join(", ")
}
