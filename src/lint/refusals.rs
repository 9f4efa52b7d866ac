//! Requests that got an error, or no answer at all.

use foldhash::HashSet;
use serde::de::IgnoredAny;

use super::Severity::{Error, Warning};
use super::rules::*;
use super::{Flaw, Linter, Seen, Severity, unless_recovered};
use crate::arm::story::{Complaint, brief};
use crate::arm::{Role, Service};
use crate::exchange::{Origin, Outcome, Response};

pub fn check(linter: &mut Linter) {
    // Going backwards, it is known at each failure whether the same request got through later.
    let mut got_through = HashSet::default();
    let mut flaws = Vec::new();
    for seen in linter.all().rev() {
        let key = (&seen.exchange.request.method, &seen.call.resource, &seen.call.action);
        match flaw(seen, unless_recovered(got_through.contains(&key))) {
            Some(flaw) => flaws.push((seen, flaw)),
            None => _ = got_through.insert(key),
        }
    }
    for (seen, (rule, severity, summary)) in flaws.into_iter().rev() {
        linter.add(rule, severity, seen, &summary);
    }
}

fn flaw(seen: Seen, severity: Severity) -> Option<Flaw> {
    let what = match (&seen.call.action, seen.call.role) {
        (Some(action), _) => action.clone(),
        (None, Role::Update) => "an update".to_owned(),
        (None, role) => format!("a {}", role.name()),
    };
    let response = match &seen.exchange.outcome {
        _ if seen.exchange.origin == Origin::Miss => {
            return Some((MISS, Error, format!("{what} is not in the cassette that was replayed")));
        }
        Outcome::Response(response) => response,
        Outcome::Unanswered => {
            return Some((
                Rule { preset: None, ..NO_ANSWER },
                severity,
                format!("{what} was never answered"),
            ));
        }
        cut => return Some((NO_ANSWER, severity, format!("{what} ended in a {}", brief(cut)))),
    };
    let status = response.status.as_u16();
    if status < 400 {
        return None;
    }
    let is_arm = seen.call.service == Service::Arm;
    let answered = format!("{what} was answered {}", status_and_code(response));
    let complaint = Complaint::of(&response.body).unwrap_or_default();
    let known = CODES.iter().find(|(code, _)| complaint.code.starts_with(code)).map(|it| it.1);
    let has_text =
        !response.body.bytes().is_empty() && response.body.parse::<IgnoredAny>().is_none();
    let is_look = !seen.call.changes_state() && status == 404;
    Some(match status {
        _ if is_arm && has_text && !is_look => {
            (ERROR_NOT_JSON, severity, format!("{answered} with a body that is not JSON"))
        }
        429 => {
            let summary = format!("a request was answered {}", status_and_code(response));
            (THROTTLED.like(known.unwrap_or("throttle")), severity, summary)
        }
        // The operation's own check has the rest of what a poll can be told.
        _ if seen.call.role == Role::Poll => return None,
        500.. => (SERVER_ERROR, severity, answered),
        // Asking whether something exists, and deleting what is gone, are everyday business.
        404 if is_look || seen.call.role == Role::Delete => return None,
        // Data planes challenge every new client, and refuse until a permission has spread.
        _ if !is_arm && (status == 401 || severity == Warning) => return None,
        _ if known.is_some() => (Rule { preset: known, ..REFUSED }, severity, answered),
        _ if seen.call.changes_state() => (REFUSED, severity, answered),
        _ => (REFUSED, seen.for_providers(Warning), answered),
    })
}

/// "404 ResourceNotFound".
pub fn status_and_code(response: &Response) -> String {
    let code = Complaint::of(&response.body).unwrap_or_default().code;
    format!("{} {code}", response.status.as_str()).trim_end().to_owned()
}

/// The start of an error's code, and the preset that gives it.
const CODES: [(&str, &str); 6] = [
    ("AnotherOperationInProgress", "operation-in-progress"),
    ("ExpiredAuthenticationToken", "token-expired"),
    ("PrincipalNotFound", "principal-not-found"),
    ("RequestDisallowedByPolicy", "policy-denied"),
    ("RetryableError", "retryable-error"),
    ("ScopeLocked", "scope-locked"),
];
