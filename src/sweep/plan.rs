//! Which trials there are.
//!
//! No table says where a preset applies. Each is aimed at each class of request and rehearsed on the
//! healthy run's traffic, without Terraform, and becomes a trial if it fires.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::fields::Sent;
use super::healthy::Healthy;
use crate::arm::{Call, Role, Service};
use crate::error::{Error, Result};
use crate::exchange::Exchange;
use crate::fault::{self, Family, Faults, Moment, Preset, ResourcePattern};
use crate::store::fingerprint;

/// One fault, on one class of request, in one step.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Trial {
    /// From 1.
    pub step: usize,
    /// The step's verb.
    pub command: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// Such as `read` or `poll after create`.
    pub request: String,
    /// The preset, with the parameters that say what it does.
    pub preset: String,
    /// The same, aimed: what `--fault` takes.
    pub fault: String,
}

impl Trial {
    /// Depends on the trial alone, so that every machine agrees on its shard.
    pub fn number(&self) -> u64 {
        let print = fingerprint(format!("{} {}", self.step, self.fault.to_lowercase()).as_bytes());
        u64::from_str_radix(&print[..16], 16).expect("a fingerprint is hexadecimal")
    }

    /// The preset without its parameters.
    pub fn preset_name(&self) -> &str {
        self.preset.split(':').next().unwrap_or_default()
    }

    /// Where the fault was, such as `apply, Microsoft.Network/routeTables, create`.
    pub fn place(&self) -> String {
        format!("{}, {}, {}", self.command, self.kind, self.request)
    }
}

/// Which trials are wanted. An empty list wants all.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
pub struct Filter {
    /// Try only these presets; * stands for any text (repeatable)
    #[arg(long = "preset", value_name = "NAME")]
    presets: Vec<String>,
    /// Try only these resource types, or their last segments; * stands for any text (repeatable)
    #[arg(long, value_name = "TYPE")]
    on: Vec<String>,
}

impl Filter {
    /// Finds a misspelled preset before anything is run.
    pub fn check(&self) -> Result<()> {
        let known = fault::presets();
        for name in self.presets.iter().map(|it| it.split(':').next().unwrap_or_default()) {
            if !known.iter().any(|preset| matches(name, preset.name)) {
                Preset::with_arguments(name)?;
                return Err(Error::new(
                    format_args!("no preset is `{name}`"),
                    "`armtape faults` lists them",
                ));
            }
        }
        Ok(())
    }

    fn wants(&self, trial: &Trial) -> bool {
        let is_preset =
            |it: &String| matches(it, trial.preset_name()) || matches(it, &trial.preset);
        let is_kind = |it: &String| ResourcePattern::new(it).names_type(&trial.kind);
        (self.presets.is_empty() || self.presets.iter().any(is_preset))
            && (self.on.is_empty() || self.on.iter().any(is_kind))
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    WildMatch::new_case_insensitive(pattern).matches(text)
}

/// Requests that one piece of a provider's code makes.
#[derive(PartialEq, Eq, Hash)]
struct Class {
    kind: String,
    role: Role,
    started_by: Option<Role>,
}

/// A preset with one setting of its parameters.
struct Candidate {
    preset: String,
    family: Family,
    roles: Vec<Role>,
    /// The one type that it is about, if it is not about any.
    kind: Option<String>,
    /// Keys that only make it fire within the few requests of one class.
    at_once: &'static str,
}

/// In an order that mixes presets and types, so that a sweep cut short has tried some of each.
pub(super) fn trials(steps: &[Healthy], seed: u64, filter: &Filter) -> Vec<Trial> {
    let (candidates, mut sent) = (candidates(), Sent::default());
    let (mut trials, mut tried) = (Vec::new(), BTreeSet::new());
    for (healthy, number) in steps.iter().zip(1..) {
        let added = sent.added(&healthy.traffic);
        if !matches!(&*healthy.step.verb(), "apply" | "plan" | "destroy") {
            continue;
        }
        // With `once`, a trial is not repeated in other steps: a type is read by the same code in all.
        let mut consider = |candidate: &Candidate, class: &Class, once: Option<bool>| {
            let trial = candidate.aimed(class, number, healthy);
            let at = once.ok_or((number, class.started_by));
            let role =
                if once.is_some() && class.role.is_write() { Role::Create } else { class.role };
            let key = (candidate.preset.clone(), class.kind.to_lowercase(), role, at);
            if filter.wants(&trial)
                && !tried.contains(&key)
                && fires(&trial, &healthy.traffic, seed)
            {
                tried.insert(key);
                trials.push(trial);
            }
        };
        for class in classes(&healthy.traffic) {
            let reads = matches!(class.role, Role::Read | Role::List);
            for candidate in candidates.iter().filter(|it| it.suits(&class)) {
                match (candidate.family, reads, healthy.is_plan()) {
                    // Only in a plan can a changed body show as drift.
                    (Family::Bodies, true, is_plan) => consider(candidate, &class, Some(is_plan)),
                    (Family::Bodies, false, _) => {}
                    // A refusal that any request can get is the HTTP client's to handle.
                    (Family::Refusals, ..) if candidate.roles.contains(&Role::Read) => {
                        consider(candidate, &class, Some(false))
                    }
                    _ => consider(candidate, &class, None),
                }
            }
        }
        // What a read shows half-way through a destroy depends on which delete came first.
        for (kind, path) in added.into_iter().filter(|_| number == 1 || !healthy.destroys()) {
            let preset = format!("field-dropped:path={path}");
            let loss = Candidate {
                preset,
                family: Family::Bodies,
                roles: vec![Role::Read],
                kind: None,
                at_once: "",
            };
            let class = Class { kind, role: Role::Read, started_by: None };
            consider(&loss, &class, Some(healthy.is_plan()));
        }
    }
    trials.sort_by_key(Trial::number);
    trials
}

fn candidates() -> Vec<Candidate> {
    let candidates = fault::presets().into_iter().flat_map(|preset| {
        let roles = preset.roles();
        let rules = preset.expand(&Default::default()).unwrap_or_default();
        let kind = rules.first().and_then(|rule| rule["on"].as_str());
        let at_once = AT_ONCE.iter().find(|it| it.0 == preset.name).map_or("", |it| it.1);
        let variants = VARIANTS.into_iter().filter(|it| it.split(':').next() == Some(preset.name));
        let candidate = |name: &str| Candidate {
            preset: name.to_owned(),
            family: preset.family,
            roles: roles.clone(),
            kind: kind.map(str::to_owned),
            at_once,
        };
        [preset.name].into_iter().chain(variants).map(candidate).collect::<Vec<_>>()
    });
    candidates.collect()
}

fn classes(traffic: &[(Call, Exchange)]) -> IndexSet<Class> {
    let calls = traffic.iter().map(|(call, _)| call);
    let calls = calls.filter(|call| call.startup.is_none() && call.service != Service::Login);
    let classes = calls.flat_map(|call| {
        let class = |role, started_by| Class { kind: call.resource.kind(), role, started_by };
        // A list that lags behind a write is aimed at the write's type, whatever it is a list of.
        let listing = call.role.is_write().then(|| class(Role::List, None));
        [class(call.role, call.poll.map(|poll| poll.started_by))].into_iter().chain(listing)
    });
    classes.filter(|class| !class.kind.is_empty()).collect()
}

impl Candidate {
    fn suits(&self, class: &Class) -> bool {
        self.roles.contains(&class.role)
            && self.kind.as_ref().is_none_or(|it| matches(it, &class.kind))
    }

    fn aimed(&self, class: &Class, step: usize, healthy: &Healthy) -> Trial {
        let role = class.role.name();
        let mut keys = vec![format!("on={}", class.kind)];
        keys.extend((self.roles.len() > 1).then(|| format!("role={role}")));
        keys.extend(class.started_by.map(|write| format!("started_by={}", write.name())));
        keys.extend((!self.at_once.is_empty()).then(|| self.at_once.to_owned()));
        let joint = if self.preset.contains(':') { ',' } else { ':' };
        Trial {
            step,
            command: healthy.step.verb(),
            kind: class.kind.clone(),
            request: class
                .started_by
                .map_or(role.to_owned(), |it| format!("{role} after {}", it.name())),
            preset: self.preset.clone(),
            fault: format!("{}{joint}{}", self.preset, keys.join(",")),
        }
    }
}

/// Until a fault first fires, a trial's traffic is the healthy run's.
fn fires(trial: &Trial, traffic: &[(Call, Exchange)], seed: u64) -> bool {
    let Ok(rules) = fault::preset(&trial.fault) else { return false };
    let mut faults = Faults::new(rules, seed);
    traffic.iter().any(|(call, exchange)| {
        let now = Moment { elapsed: exchange.at, wall: Timestamp::UNIX_EPOCH };
        let choice = faults.choose(call, &exchange.request, now);
        let truth = choice.asks_backend().then(|| exchange.outcome.clone());
        !faults.apply(choice, call, &exchange.request, truth, now).fired.is_empty()
    })
}

/// Settings that make a preset another fault, and are tried beside its default.
const VARIANTS: [&str; 3] =
    ["server-error:at=after", "scope-locked:lock=standing", "id-casing:spelling=lower-segments"];
/// These two let several requests through first.
const AT_ONCE: [(&str, &str); 2] =
    [("throttle", "skip=0,times=2"), ("token-expired", "skip=0,times=1,key=resource")];

#[cfg(test)]
mod tests {
    use http::{Method, StatusCode};
    use serde_json::json;

    use super::*;
    use crate::arm::Story;
    use crate::case::Step;
    use crate::exchange::{Origin, Request, Response};

    #[test]
    fn a_preset_is_tried_only_where_it_fires_and_each_added_field_is_lost() {
        let url =
            "https://management.azure.com/subscriptions/s/resourceGroups/g?api-version=2023-07-01";
        let body = json!({ "id": "/g", "location": "a", "properties": { "rules": [{ "port": 1, "etag": "e" }] } });
        let sent = json!({ "Location": "a", "properties": { "rules": [{ "port": 1 }] } });
        let exchanges = [
            Request::new(Method::PUT, url.parse().unwrap()).with_json(&sent),
            Request::new(Method::GET, url.parse().unwrap()),
        ]
        .map(|request| {
            Exchange::new(request, Response::json(StatusCode::OK, &body), Origin::Emulator)
        });
        let traffic = Story::of(&exchanges).calls.into_iter().zip(exchanges).collect();
        let steps = [Healthy { step: Step::new("apply"), traffic, ..Healthy::default() }];

        let all = trials(&steps, 0, &Filter::default());
        let presets: BTreeSet<_> = all.iter().map(|trial| &*trial.preset).collect();
        for tried in ["connection-reset", "read-404-after-create", "throttle", "token-expired"] {
            assert!(presets.contains(tried), "{tried}");
        }
        assert!(!presets.contains("lro-no-status") && !presets.contains("array-reordered"));
        let lost: Vec<_> =
            presets.iter().filter_map(|it| it.strip_prefix("field-dropped:path=")).collect();
        assert_eq!(lost, ["$.id", "$.properties.rules[*].etag"]);

        let filter = |on: &str| Filter { presets: vec!["conn*".into()], on: vec![on.into()] };
        assert_eq!(
            ["resourceGroups", "Groups"].map(|on| trials(&steps, 0, &filter(on)).len()),
            [1, 0]
        );
    }
}
