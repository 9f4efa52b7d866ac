//! How operations start, what their polls say, and how they end.

use foldhash::HashMap;
use http::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use http::{StatusCode, Uri};
use serde::de::IgnoredAny;

use super::Severity::{Error, Note, Warning};
use super::refusals::status_and_code;
use super::rules::*;
use super::{Flaw, Linter, Seen, unless_recovered};
use crate::arm::story::{Complaint, brief};
use crate::arm::{
    ASYNC_OPERATION, Client, Ending, PollStyle, Progress, Role, Service, States, Style,
    ToldOperation,
};
use crate::exchange::Response;
use crate::text::count;

pub fn check(linter: &mut Linter) {
    let operations = linter.story.operations.iter();
    let succeeded = operations.filter(|told| told.operation.ending == Some(Ending::Succeeded));
    let latest_success: HashMap<_, _> = succeeded
        .map(|told| {
            ((&told.operation.resource, told.operation.started_by == Role::Delete), told.write)
        })
        .collect();
    for told in &linter.story.operations {
        let key = (&told.operation.resource, told.operation.started_by == Role::Delete);
        let was_redone = latest_success.get(&key).is_some_and(|&write| write > told.write);
        let write = linter.at(told.write);
        if let Some(response) = write.response().filter(|_| write.call.service == Service::Arm) {
            start(linter, write, response, told);
            polls(linter, told, was_redone);
        }
    }
}

fn start(linter: &mut Linter, write: Seen, response: &Response, told: &ToldOperation) {
    if told.operation.style == Style::Bare202 {
        let severity = unless_recovered(
            told.operation.ending.is_some() || write.for_providers(Error) != Error,
        );
        let summary = "a 202 has neither Azure-AsyncOperation nor Location";
        linter.add(POLLING_HEADER_MISSING, severity, write, summary);
    }
    let header = response.header(ASYNC_OPERATION).or(response.header(LOCATION));
    let is_polled_by_url = !matches!(told.operation.style, Style::ProvisioningState);
    if let Some(url) = header.filter(|_| is_polled_by_url) {
        let url = crate::exchange::url(url);
        match url.as_ref().filter(|url| url.scheme().is_some()).and_then(Uri::authority) {
            None => {
                let rule = POLLING_HEADER_ODD.like("lro-url-relative");
                linter.add(rule, Error, write, "the polling URL is not absolute");
            }
            Some(other) if other != write.exchange.request.host() => {
                let only_port = other.host().eq_ignore_ascii_case(write.exchange.request.host());
                let is_usual = only_port && write.exchange.faults.is_empty();
                let severity = if is_usual { Note } else { write.for_providers(Warning) };
                let summary = format!("the polling URL is on {other}, unlike the request");
                linter.add(POLLING_HEADER_ODD, severity, write, &summary);
            }
            Some(_) => {}
        }
    }
    retry_after(linter, write, response);
}

fn retry_after(linter: &mut Linter, seen: Seen, response: &Response) {
    if response.header(RETRY_AFTER).is_some_and(|wait| wait.parse::<u64>().is_err()) {
        let rule = Rule { preset: None, ..POLLING_HEADER_ODD };
        linter.add(rule, Warning, seen, "Retry-After is not a number of seconds");
    }
}

/// `was_redone` says that a later operation did what this one was to do.
fn polls(linter: &mut Linter, told: &ToldOperation, was_redone: bool) {
    let mut is_explained = false;
    for &position in &told.polls {
        let poll = linter.at(position);
        let Some(response) = poll.response() else {
            // The refusals have it, as a miss or as a request with no answer.
            is_explained = true;
            continue;
        };
        retry_after(linter, poll, response);
        let progress = Progress::of(poll.call, &poll.exchange.outcome);
        let flaw = flaw(poll, response, progress, told);
        // An unknown word leaves the question open; any other flaw in the last poll is why it is the last.
        is_explained = flaw.as_ref().is_some_and(|(rule, severity, _)| {
            *severity == Error || rule.name != UNKNOWN_STATE.name
        });
        if let Some((rule, severity, summary)) = flaw {
            let severity = if was_redone { severity.max(Warning) } else { severity };
            linter.add(rule, severity, poll, &summary).citing(told.write);
        }
        // What a client fetches after the end is its result, no longer its state.
        if matches!(progress, Progress::Ended(_)) {
            return;
        }
    }
    if let Some(&last) = told.polls.last().filter(|_| !is_explained) {
        never_ended(linter, told, linter.at(last));
    }
}

fn never_ended(linter: &mut Linter, told: &ToldOperation, last: Seen) {
    let Some(response) = last.response() else { return };
    let state = States::of(&response.body);
    let state = state.word().map_or_else(|| brief(&last.exchange.outcome), str::to_owned);
    let summary = format!(
        "the {} had not ended after {}; the last said {state}",
        told.operation.started_by.name(),
        count(told.polls.len(), "poll"),
    );
    let accepted = response.status == StatusCode::ACCEPTED;
    let rule = if accepted { NEVER_ENDED.like("lro-202-forever") } else { NEVER_ENDED };
    // Other tools often stop polling on purpose.
    let severity = match last.for_providers(Error) {
        Warning if told.polls.len() < MANY => Note,
        severity => severity,
    };
    linter.add(rule, severity, last, &summary).citing(told.write);
}

/// What is wrong with one poll's answer.
fn flaw(poll: Seen, response: &Response, progress: Progress, told: &ToldOperation) -> Option<Flaw> {
    let style = poll.call.poll?.style;
    let unless_ended = unless_recovered(told.operation.ending.is_some());
    match (progress, response.status.as_u16()) {
        (Progress::Ended(ending @ (Ending::Failed | Ending::Canceled)), _) => {
            Some(failed(ending, style, response, told))
        }
        (Progress::Silent, 429) => None,
        (Progress::Silent, status) => {
            let preset = match status {
                401 => "token-expired",
                403 => "lro-poll-403",
                500.. => "server-error",
                _ => "lro-poll-404",
            };
            let summary = format!("a poll was answered {}", status_and_code(response));
            Some((POLL_REFUSED.like(preset), unless_ended, summary))
        }
        (_, 202 | 404) => None,
        _ if response.body.omitted().is_some() => None,
        _ => state_flaw(poll, style, response, told),
    }
}

fn failed(ending: Ending, style: PollStyle, response: &Response, told: &ToldOperation) -> Flaw {
    let (how, preset) = match (ending, style) {
        (Ending::Canceled, _) => ("was canceled", "lro-canceled"),
        (_, PollStyle::Location) => ("failed", "lro-failed-as-200"),
        _ => ("failed", "lro-failed-orphan"),
    };
    let code = Complaint::of(&response.body).unwrap_or_default().code;
    let why = if code.is_empty() { code } else { format!(" with {code}") };
    let summary = format!("the {} {how}{why}", told.operation.started_by.name());
    (OPERATION_FAILED.like(preset), Error, summary)
}

/// What is wrong with the state that a 200 gives, or does not.
fn state_flaw(
    poll: Seen,
    style: PollStyle,
    response: &Response,
    told: &ToldOperation,
) -> Option<Flaw> {
    // By the contract only Azure-AsyncOperation owes a status. azurerm expects one at Location too.
    let is_azurerm = poll.client() == Client::GoAzureSdk;
    let owes_status = match style {
        PollStyle::AsyncOperation => true,
        PollStyle::Location => is_azurerm && told.operation.started_by != Role::Delete,
        PollStyle::Resource => false,
    };
    let states = States::of(&response.body);
    let word =
        [&states.status, &states.provisioning].into_iter().flatten().find(|it| !it.is_empty());
    let Some(word) = word else {
        return if owes_status {
            stateless(response, style, is_azurerm)
        } else {
            let summary = "a poll has an empty provisioningState".to_owned();
            let severity = unless_recovered(told.operation.ending.is_some());
            states.provisioning.map(|_| (POLL_WITHOUT_STATUS, severity, summary))
        };
    };
    if !owes_status && style == PollStyle::Location {
        return None;
    }
    let word = states.provisioning.as_ref().filter(|_| !owes_status).unwrap_or(word);
    let among = |words: &str| words.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    let is_stuck = told.operation.ending.is_none();
    if ["Succeeded", "Failed", "Canceled"].contains(&word.as_str()) {
        None
    } else if Ending::of(word).is_some() {
        Some((ODD_TERMINAL_STATE, Note, format!("an operation ends in {word:?}")))
    } else if among(SOUND_FINAL) {
        let summary = format!("a poll says {word:?}, which sounds final but ends no operation");
        Some((ODD_TERMINAL_STATE, if is_stuck { poll.for_providers(Error) } else { Note }, summary))
    } else if among(IN_PROGRESS) || !owes_status {
        None
    } else {
        // azurerm gives up at the first such word, so its operation has no poll after it.
        let gave_up = is_stuck && is_azurerm && told.polls.last() == Some(&poll.position);
        let severity = if gave_up { Error } else { poll.for_providers(Warning) };
        let word = word
            .split(|it: char| !it.is_alphabetic())
            .next()
            .filter(|it| !it.is_empty())
            .unwrap_or(word);
        Some((UNKNOWN_STATE, severity, format!("a poll has the unusual state {word:?}")))
    }
}

fn stateless(response: &Response, style: PollStyle, is_azurerm: bool) -> Option<Flaw> {
    let content_type = response.header(CONTENT_TYPE).unwrap_or("no content type");
    if response.body.is_empty() {
        let is_text = content_type.starts_with("text/");
        // Later versions of azurerm take a 200 of length 0 for success, and a Location often ends so.
        let severity = match is_azurerm && response.status == StatusCode::OK {
            true if style == PollStyle::Location && !is_text => Note,
            true => Warning,
            false => Error,
        };
        let summary = format!("a poll was answered {} with no body", response.status.as_str());
        return Some((
            if is_text { POLL_NOT_JSON } else { POLL_WITHOUT_STATUS },
            severity,
            summary,
        ));
    }
    Some(if response.body.parse::<IgnoredAny>().is_some() {
        let summary = "a poll's answer has neither `status` nor `properties.provisioningState`";
        (POLL_WITHOUT_STATUS, Error, summary.to_owned())
    } else {
        (POLL_NOT_JSON, Error, format!("a poll's answer is not JSON ({content_type})"))
    })
}

/// The general ones among the words that azurerm 3.111 waits on.
const IN_PROGRESS: &str = "InProgress Accepted Active CancelInProgress Created Creating Dequeued \
    Patching Pausing Pending Provisioning ProvisioningResources Resuming Running Scaling Updating \
    Working";
const SOUND_FINAL: &str = "Completed Complete Done Finished Success Successful Succeed Ready \
    Provisioned Deleted Error Failure Aborted TimedOut";
/// Nine in ten real operations take fewer polls.
const MANY: usize = 12;
