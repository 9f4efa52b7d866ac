//! Whether reads agree with the writes before them.

use std::mem;

use foldhash::HashMap;
use http::{Method, StatusCode};
use serde::Deserialize;

use super::Severity::{Error, Warning};
use super::rules::{ALIVE_AFTER_DELETE, MISSING_AFTER_CREATE, STALE_LIST, STALE_READ};
use super::{Linter, Seen, bodies};
use crate::arm::{Ending, Progress, ResourceId, Role};
use crate::exchange::{Body, Response};

/// What is known of each resource so far.
#[derive(Default)]
struct Ledger<'a>(HashMap<ResourceId, Account<'a>>);

#[derive(Default)]
struct Account<'a> {
    /// The latest request that may have changed it.
    touched: Option<usize>,
    /// The same, if it is a write that is known to have succeeded.
    settled: Option<Seen<'a>>,
    /// Whether a write to one of its children may have changed its body since.
    diluted: bool,
    /// The latest body that was read, and the one before the latest write.
    read: Option<&'a Body>,
    outdated: Option<&'a Body>,
    /// Whether a read has agreed with `settled` on whether it exists.
    confirmed: bool,
    /// The reads since then that did not.
    doubts: Vec<Seen<'a>>,
    /// Whether there were doubts before, which a read put right.
    wavered: bool,
}

pub fn check(linter: &mut Linter) {
    let mut ledger = Ledger::default();
    for (seen, response) in linter.answers() {
        if seen.call.changes_state() && !response.status.is_client_error() {
            ledger.touch(linter, seen);
        }
        if Progress::of(seen.call, &seen.exchange.outcome) == Progress::Ended(Ending::Succeeded) {
            let operation = seen.call.poll.map(|poll| &linter.story.operations[poll.operation.0]);
            ledger.settle(operation.map_or(seen, |told| linter.at(told.write)));
        }
        match seen.call.role {
            Role::Read if seen.exchange.request.method == Method::GET => {
                ledger.read(linter, seen, response);
            }
            Role::List => ledger.list(linter, seen, response),
            _ => {}
        }
    }
    let mut accounts: Vec<_> = ledger.0.into_values().collect();
    accounts.sort_by_key(|account| account.touched);
    accounts.iter_mut().for_each(|account| account.report(linter, false));
}

impl<'a> Ledger<'a> {
    fn touch(&mut self, linter: &mut Linter, write: Seen<'a>) {
        let account = self.0.entry(write.call.resource.clone()).or_default();
        account.report(linter, false);
        let outdated = account.read;
        *account = Account { touched: Some(write.position), outdated, ..Account::default() };
        for parent in write.call.resource.ancestors().take(DEEPEST).filter(|it| !it.is_group()) {
            self.0.entry(parent).and_modify(|account| account.diluted = true);
        }
    }

    fn settle(&mut self, write: Seen<'a>) {
        if let Some(account) = self.0.get_mut(&write.call.resource)
            && account.touched == Some(write.position)
            && write.call.role.is_write()
        {
            account.settled = Some(write);
        }
    }

    /// The write that says how a resource stands, unless one to a parent has come since.
    fn standing(&self, resource: &ResourceId) -> Option<Seen<'a>> {
        let write = self.0.get(resource)?.settled?;
        let mut parents = resource.ancestors().take(DEEPEST).filter_map(|it| self.0.get(&it));
        parents.all(|parent| parent.touched < Some(write.position)).then_some(write)
    }

    fn read(&mut self, linter: &mut Linter, read: Seen<'a>, response: &'a Response) {
        let write = self.standing(&read.call.resource);
        let account = self.0.entry(read.call.resource.clone()).or_default();
        let exists = match response.status {
            StatusCode::OK => true,
            StatusCode::NOT_FOUND => false,
            _ => return,
        };
        let earlier = if exists { account.read.replace(&response.body) } else { None };
        let Some(write) = write else { return };
        if exists == (write.call.role == Role::Delete) {
            return account.doubts.push(read);
        }
        account.report(linter, true);
        let is_first = !mem::replace(&mut account.confirmed, true);
        let is_new = is_first || earlier != Some(&response.body);
        if !exists || !is_new || account.diluted {
            return;
        }
        if account.outdated == Some(&response.body) && bodies::contradicts(write, response) {
            let summary = "a read after an update has the body from before it";
            linter.add(STALE_READ, Warning, read, summary).citing(write.position);
        } else {
            bodies::compare(linter, write, read, response);
        }
    }

    fn list(&self, linter: &mut Linter, list: Seen, response: &Response) {
        #[derive(Deserialize)]
        struct Page {
            value: Vec<Item>,
        }
        #[derive(Deserialize)]
        struct Item {
            id: String,
        }
        let items = response.body.parse::<Page>().into_iter().flat_map(|page| page.value);
        for write in items.filter_map(|item| self.standing(&ResourceId::new(&item.id))) {
            if write.call.role == Role::Delete {
                let summary = format!("a list still has a deleted {}", write.call.resource.kind());
                linter
                    .add(STALE_LIST, list.for_providers(Warning), list, &summary)
                    .citing(write.position);
            }
        }
    }
}

impl Account<'_> {
    /// Tells of the doubts, once it is known whether a later read put them right.
    fn report(&mut self, linter: &mut Linter, recovered: bool) {
        let doubts = mem::take(&mut self.doubts);
        // Confirmed, and then different for good: somebody else has deleted or made it.
        let Some(write) = self.settled.filter(|_| recovered || !self.confirmed || self.wavered)
        else {
            return;
        };
        self.wavered |= !doubts.is_empty();
        for read in doubts {
            let (rule, severity, summary) = match write.call.role {
                Role::Delete => (
                    ALIVE_AFTER_DELETE,
                    if recovered { Warning } else { read.for_providers(Error) },
                    "a read finds a resource whose delete had succeeded",
                ),
                _ => (
                    MISSING_AFTER_CREATE,
                    read.for_providers(Error),
                    "a read gets 404 for a resource whose write had succeeded",
                ),
            };
            let (rule, summary) = match self.confirmed {
                true => (rule.like("read-flapping"), "reads go back and forth between 200 and 404"),
                false => (rule, summary),
            };
            linter.add(rule, severity, read, summary).citing(write.position);
        }
    }
}

/// No real resource lies deeper, and walking further would take quadratic time.
const DEEPEST: usize = 12;
