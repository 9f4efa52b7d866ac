//! Lists that come in pages.

use foldhash::HashSet;
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Severity::{Error, Note, Warning};
use super::refusals::status_and_code;
use super::rules::BROKEN_PAGING;
use super::{Linter, Seen, Severity};
use crate::arm::{Client, Role, poll_key};
use crate::exchange::Response;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    value: Vec<IgnoredAny>,
    next_link: Option<String>,
}

/// The pages of one list so far.
#[derive(Default)]
struct Chain {
    first: usize,
    links: HashSet<String>,
    empty_in_a_row: usize,
    /// The failed requests for its next page, and what they were told.
    failures: Vec<(usize, String)>,
}

pub fn check(linter: &mut Linter) {
    // By the link that continues each.
    let mut chains = IndexMap::<String, Chain>::new();
    for (seen, response) in linter.answers().filter(|(seen, _)| seen.call.role != Role::Poll) {
        let key = poll_key(&seen.exchange.request.url);
        if response.status.is_success() {
            let mut chain = chains
                .swap_remove(&key)
                .unwrap_or(Chain { first: seen.position, ..Chain::default() });
            chain.report_failures(linter, Warning);
            if let Some((link, chain)) = page(linter, seen, response, key, chain) {
                // A list that is started again gives up on the page that failed.
                chains.insert(link, chain).unwrap_or_default().report_failures(linter, Error);
            }
        } else if let Some(chain) = chains.get_mut(&key) {
            chain.failures.push((seen.position, status_and_code(response)));
        }
    }
    chains.values_mut().for_each(|chain| chain.report_failures(linter, Error));
}

impl Chain {
    fn report_failures(&mut self, linter: &mut Linter, severity: Severity) {
        for (position, answer) in self.failures.drain(..) {
            let (rule, summary) =
                (BROKEN_PAGING.like("page-fails"), format!("a later page was answered {answer}"));
            linter.add(rule, severity, linter.at(position), &summary).citing(self.first);
        }
    }
}

/// Checks one page, and returns the link by which its chain goes on.
fn page(
    linter: &mut Linter,
    seen: Seen,
    response: &Response,
    key: String,
    mut chain: Chain,
) -> Option<(String, Chain)> {
    let page: Page = response.body.parse()?;
    let link = page.next_link?;
    let first = chain.first;
    let mut add =
        |severity, summary| _ = linter.add(BROKEN_PAGING, severity, seen, summary).citing(first);
    if link.is_empty() {
        let severity = if seen.client() == Client::GoAzureSdk { Warning } else { Note };
        add(severity, "nextLink is an empty string, not null or absent");
        return None;
    }
    let Some(next) = crate::exchange::url(&link).filter(|url| url.scheme().is_some()) else {
        add(seen.for_providers(Error), "nextLink is not an absolute URL");
        return None;
    };
    let next = poll_key(&next);
    chain.links.insert(key);
    chain.empty_in_a_row = if page.value.is_empty() { chain.empty_in_a_row + 1 } else { 0 };
    match chain.empty_in_a_row {
        _ if chain.links.contains(&next) => add(Error, "nextLink leads back to an earlier page"),
        0 => {}
        1 => add(Note, "an empty page has a nextLink"),
        2..ENDLESS => add(seen.for_providers(Warning), "several pages in a row are empty"),
        _ => add(Error, "pages are empty, and each has one more nextLink"),
    }
    Some((next, chain))
}

const ENDLESS: usize = 20;
