//! The emulator's answers beside Azure's, for the public recordings in `ARMTAPE_CORPUS`.
//!
//! With `--nocapture` it prints the figures, each disagreement and the fields missed most often.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use armtape::arm::{Call, Identity, ResourceId, Role, Service, Story, Style};
use armtape::emulate::{Catalog, Emulator, Polls};
use armtape::exchange::{Exchange, Response};
use http::header::IF_MATCH;
use jiff::Timestamp;
use serde_json::{Value, json};

#[test]
#[ignore = "needs the corpus"]
fn corpus_requests_get_azures_status_style_and_fields() {
    let mut score = Score::default();
    let files = walkdir::WalkDir::new(std::env::var("ARMTAPE_CORPUS").unwrap()).min_depth(2);
    for file in files.sort_by_file_name() {
        let imported = armtape::import::read(File::open(file.unwrap().path()).unwrap()).unwrap();
        let mut trial = Trial::new();
        for (call, exchange) in Story::of(&imported.exchanges).calls.iter().zip(&imported.exchanges)
        {
            if let (true, Some(azure)) = (is_listed(call), exchange.outcome.response()) {
                trial.compare(call, exchange, azure, &mut score);
            }
        }
    }
    score.print();
    assert!(score.requests.all > 500, "only {} requests were compared", score.requests.all);
    assert!(score.requests.percent() >= 95.0);
    assert!(score.fields_with_nulls.percent() >= 80.0);
}

/// Whether the request is for a type with data, or for a data plane that goes with one. A poll
/// counts as part of the write that it follows.
fn is_listed(call: &Call) -> bool {
    let path = call.resource.key();
    let is_modelled = match call.service {
        Service::Arm => Catalog::builtin().knows(&call.resource.kind()),
        Service::Storage => path.contains(".blob.") || path.contains(".dfs."),
        Service::KeyVault => path.contains("secrets"),
        _ => false,
    };
    is_modelled && call.role != Role::Poll && call.startup.is_none()
}

/// One recording, sent to one emulator.
struct Trial {
    emulator: Emulator,
    /// What the recording itself wrote.
    written: BTreeSet<ResourceId>,
    /// Azure's ETags and backups, each with the emulator's for the same answer.
    tokens: BTreeMap<String, String>,
}

impl Trial {
    fn new() -> Self {
        let emulator = Emulator::new(Catalog::builtin(), 0, Identity::default(), Polls::Immediate);
        Self { emulator, written: BTreeSet::new(), tokens: BTreeMap::new() }
    }

    fn compare(&mut self, call: &Call, exchange: &Exchange, azure: &Response, score: &mut Score) {
        let id = &call.resource;
        self.provide_surroundings(id, azure);
        let is_own = exchange.request.method == "PUT" || self.has_written(id);
        if !is_own && azure.status.is_success() {
            // It was made before the recording began, so nothing here could have known it.
            match call.role {
                Role::Read if id.host().is_none() => self.emulator.adopt(id, azure.body.json()),
                Role::Delete | Role::Action => _ = self.send(call, exchange, azure),
                _ => {}
            }
            score.unknowable += 1;
            return;
        }
        // Key Vault's challenge to a request with no token is answered before the emulator.
        if azure.status == 401 && call.service == Service::KeyVault {
            return;
        }
        if exchange.request.method == "PUT" {
            self.written.insert(id.clone());
        }
        let ours = self.send(call, exchange, azure);
        let verdict = |it: &Response| (it.status.as_u16() / 100, Style::of(call, it));
        let agrees = verdict(&ours) == verdict(azure);
        score.requests.add(agrees);
        if !agrees {
            let describe = |it: &Response| {
                let code = it.body.json().and_then(|body| body.pointer("/error/code").cloned());
                format!("{} {:?} {}", it.status.as_u16(), verdict(it).1, code.unwrap_or_default())
            };
            let action = call.action.as_deref().unwrap_or_default();
            let (method, azure, ours) =
                (&exchange.request.method, describe(azure), describe(&ours));
            let line = format!("{method} {} {action}: Azure {azure}, emulator {ours}", id.kind());
            *score.disagreements.entry(line).or_default() += 1;
        }
        if azure.status.is_success() {
            score.add_fields(&id.kind(), &fields(azure), &fields(&ours));
        }
    }

    /// Sends a request as its client would have, had it been talking to the emulator all along.
    fn send(&mut self, call: &Call, exchange: &Exchange, azure: &Response) -> Response {
        let (mut request, before) = (exchange.request.clone(), self.emulator.state().clone());
        if let Some(ours) = request.header(IF_MATCH).and_then(|azures| self.tokens.get(azures)) {
            request.headers.insert(IF_MATCH, ours.parse().unwrap());
        }
        let backup = request.body.json().and_then(|body| self.tokens.get(body["value"].as_str()?));
        if let (Some(ours), Role::Action) = (backup, call.role) {
            request = request.with_json(&json!({ "value": ours }));
        }
        let ours = self.emulator.answer(call, &request, Timestamp::UNIX_EPOCH);
        for field in ["etag", "value"] {
            let token = |it: &Response| Some(it.body.json()?[field].as_str()?.to_owned());
            self.tokens.extend(token(azure).zip(token(&ours)));
        }
        // A write that Azure refused is one disagreement, and not another at each later read.
        if !azure.status.is_success() {
            self.emulator.restore(before);
        }
        ours
    }

    /// Whether the recording wrote this resource, or one other than a group that it lies under.
    fn has_written(&self, id: &ResourceId) -> bool {
        let parents = id.ancestors().filter(|parent| !parent.is_group());
        parents.chain([id.clone()]).any(|id| self.written.contains(&id))
    }

    /// Makes the parents that Azure evidently had, although the recording did not write them.
    fn provide_surroundings(&mut self, id: &ResourceId, azure: &Response) {
        let parents: Vec<ResourceId> = match id.host().and_then(|host| host.split_once('.')) {
            Some((account, domain)) => {
                let kind = match domain.starts_with("vault") {
                    true => "KeyVault/vaults",
                    false => "Storage/storageAccounts",
                };
                let group = "/subscriptions/s/resourceGroups/g";
                vec![format!("{group}/providers/Microsoft.{kind}/{account}").into()]
            }
            None if azure.body.text().is_some_and(|text| text.contains("GroupNotFound")) => vec![],
            None if azure.status.is_success() => id.ancestors().collect(),
            None => id.ancestors().filter(ResourceId::is_group).collect(),
        };
        for parent in parents.iter().filter(|parent| parent.segments().count() > 2) {
            let is_new = |(known, _): (ResourceId, Value)| known.name() != parent.name();
            if !self.has_written(parent) && self.emulator.resources().all(is_new) {
                self.emulator.adopt(parent, Some(json!({})));
            }
        }
    }
}

/// The path of each innermost field, and whether it has a value. Array elements share a path.
fn fields(response: &Response) -> BTreeMap<String, bool> {
    let mut unseen: Vec<_> =
        response.body.json().map(|body| (String::new(), body)).into_iter().collect();
    let mut found = BTreeMap::new();
    while let Some((path, value)) = unseen.pop() {
        match value {
            Value::Object(inner) if !inner.is_empty() => unseen.extend(
                inner
                    .into_iter()
                    .map(|(key, value)| (format!("{path}/{}", key.to_lowercase()), value)),
            ),
            Value::Array(inner) if inner.iter().any(Value::is_object) => {
                unseen.extend(inner.into_iter().map(|value| (path.clone(), value)));
            }
            leaf => *found.entry(path).or_default() |= !leaf.is_null(),
        }
    }
    found
}

#[derive(Default)]
struct Score {
    requests: Share,
    fields: Share,
    fields_with_nulls: Share,
    unknowable: usize,
    disagreements: BTreeMap<String, usize>,
    missed: BTreeMap<String, usize>,
}

impl Score {
    fn add_fields(
        &mut self,
        kind: &str,
        azure: &BTreeMap<String, bool>,
        ours: &BTreeMap<String, bool>,
    ) {
        for (path, &has_value) in azure {
            let is_there = ours.contains_key(path);
            self.fields_with_nulls.add(is_there);
            if has_value {
                self.fields.add(is_there);
                *self.missed.entry(format!("{kind} {path}")).or_default() += usize::from(!is_there);
            }
        }
    }

    fn print(&self) {
        for counts in [&self.disagreements, &self.missed] {
            let mut lines: Vec<_> = counts.iter().filter(|(_, count)| **count > 0).collect();
            lines.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            lines.iter().take(50).for_each(|(line, count)| println!("{count:4} {line}"));
        }
        println!("left out, as made before the recording: {} requests", self.unknowable);
        for (name, share) in [
            ("status class and operation style", &self.requests),
            ("fields with a value", &self.fields),
            ("fields, null ones included", &self.fields_with_nulls),
        ] {
            println!("{name}: {} of {}, {:.1}%", share.same, share.all, share.percent());
        }
    }
}

#[derive(Default)]
struct Share {
    same: u32,
    all: u32,
}

impl Share {
    fn add(&mut self, is_same: bool) {
        self.same += u32::from(is_same);
        self.all += 1;
    }

    fn percent(&self) -> f64 {
        100.0 * f64::from(self.same) / f64::from(self.all)
    }
}
