//! Finds where Azure broke its own contract, or otherwise gave a client trouble.
//!
//! Real traffic is full of small departures. A finding's severity therefore depends on what the
//! client that saw it does with it, and like findings are told once.

mod bodies;
mod casing;
mod consistency;
mod operations;
mod paging;
mod refusals;
mod rules;

use http::header::USER_AGENT;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

pub use self::rules::{RULES, Rule};
use crate::arm::story::Complaint;
use crate::arm::{Call, Client, ResourceId, Service, Story};
use crate::exchange::{Exchange, Origin, Response};
use crate::text::shortened;

/// One thing that is wrong, wherever it occurs.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub summary: String,
    /// Azure's own words, from one of the exchanges.
    pub message: Option<String>,
    pub resources: IndexSet<ResourceId>,
    /// Exchange numbers, from 1.
    pub exchanges: Vec<usize>,
    /// What providers do with it.
    pub effect: &'static str,
    /// The preset that reproduces it, if it is Azure's doing.
    pub preset: Option<&'static str>,
    /// The fault rules that made it, if it is armtape's doing.
    pub faults: IndexSet<String>,
}

/// How much a finding matters. The gravest sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It fails or hangs a run, or forces a replacement.
    Error,
    /// The client got over it, or it troubles only some versions or resources.
    Warning,
    /// Common in healthy traffic.
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// Every finding, the likeliest cause of trouble first.
pub fn findings(exchanges: &[Exchange], story: &Story) -> Vec<Finding> {
    let mut linter = Linter { exchanges, story, findings: IndexMap::new() };
    for check in
        [operations::check, refusals::check, consistency::check, casing::check, paging::check]
    {
        check(&mut linter);
    }
    let mut findings: Vec<Finding> = linter.findings.into_values().collect();
    for finding in &mut findings {
        finding.exchanges.sort_unstable();
        finding.exchanges.dedup();
    }
    findings.sort_by_key(|finding| {
        let rank = RULES.iter().position(|rule| rule.name == finding.rule);
        (finding.severity, rank, finding.exchanges.first().copied())
    });
    findings
}

/// A finding before it is placed: its rule, its severity and its summary.
type Flaw = (Rule, Severity, String);

struct Linter<'a> {
    exchanges: &'a [Exchange],
    story: &'a Story,
    /// By rule, severity and summary.
    findings: IndexMap<(&'static str, Severity, String), Finding>,
}

impl<'a> Linter<'a> {
    fn at(&self, position: usize) -> Seen<'a> {
        Seen { position, exchange: &self.exchanges[position], call: &self.story.calls[position] }
    }

    fn all(&self) -> impl DoubleEndedIterator<Item = Seen<'a>> + use<'a> {
        let pairs = self.exchanges.iter().zip(&self.story.calls).enumerate();
        pairs.map(|(position, (exchange, call))| Seen { position, exchange, call })
    }

    /// ARM's own answers: other services have contracts of their own, and a miss is not an answer.
    fn answers(&self) -> impl Iterator<Item = (Seen<'a>, &'a Response)> + use<'a> {
        self.all()
            .filter(|seen| seen.call.service == Service::Arm)
            .filter_map(|seen| Some((seen, seen.response()?)))
    }

    /// `summary` does not name the resource, so that like findings fall together.
    fn add(&mut self, rule: Rule, severity: Severity, seen: Seen, summary: &str) -> &mut Finding {
        let summary = shortened(summary, 400).replace('\n', " ");

        let key = (rule.name, severity, summary.clone());
        let finding = self.findings.entry(key).or_insert_with(|| Finding {
            rule: rule.name,
            severity,
            summary,
            message: None,
            resources: IndexSet::new(),
            exchanges: Vec::new(),
            effect: rule.effect,
            preset: rule.preset,
            faults: IndexSet::new(),
        });
        if finding.exchanges.is_empty() {
            let complaint = seen.exchange.outcome.response().and_then(|it| Complaint::of(&it.body));
            let message = complaint.map(|it| shortened(&it.message, 600).into_owned());
            finding.message = message.filter(|it| !it.is_empty());
        }
        finding.resources.insert(seen.call.resource.clone());
        finding.faults.extend(seen.exchange.faults.iter().cloned());
        finding.citing(seen.position)
    }
}

impl Finding {
    fn citing(&mut self, position: usize) -> &mut Self {
        self.exchanges.push(position + 1);
        self
    }
}

/// An exchange with its place and meaning.
#[derive(Clone, Copy)]
struct Seen<'a> {
    position: usize,
    exchange: &'a Exchange,
    call: &'a Call,
}

impl<'a> Seen<'a> {
    fn response(self) -> Option<&'a Response> {
        self.exchange.outcome.response().filter(|_| self.exchange.origin != Origin::Miss)
    }

    fn client(self) -> Client {
        Client::of(&self.exchange.request)
    }

    /// `severity` for a Terraform provider or an injected fault, and a step less for other tools,
    /// which keep no state that could go wrong.
    fn for_providers(self, severity: Severity) -> Severity {
        let agent = self.exchange.request.header(USER_AGENT).unwrap_or_default();
        match severity {
            _ if agent.contains("terraform-provider-") || !self.exchange.faults.is_empty() => {
                severity
            }
            Severity::Error => Severity::Warning,
            _ => Severity::Note,
        }
    }
}

/// An error if the client never got past it.
fn unless_recovered(recovered: bool) -> Severity {
    if recovered { Severity::Warning } else { Severity::Error }
}
