//! How resources, times, writes and bodies are put to a reader.

use std::time::Duration;

use http::HeaderMap;
use serde::de::IgnoredAny;

use crate::arm::story::{Conclusion, Write};
use crate::arm::{Call, PollStyle, ResourceId, Role, Service};
use crate::cassette::indented;
use crate::exchange::{Body, Exchange, Origin};
use crate::text::{count, shortened};

/// The names in a resource's path, without its subscription: `group/network/subnet`. A list ends in `*`.
pub fn label(resource: &ResourceId) -> String {
    let mut names = Vec::new();
    let mut segments = resource.segments().peekable();
    while let Some(word) = segments.next().filter(|_| resource.host().is_none()) {
        let name = segments.next().unwrap_or("*");
        let is_scope =
            ["subscriptions", "providers"].iter().any(|it| word.eq_ignore_ascii_case(it));
        if !is_scope || segments.peek().is_none() {
            names.push(name);
        }
    }
    let label = if names.is_empty() { resource.to_string() } else { names.join("/") };
    shortened(&label, 200).replace(['\n', '\t'], " ")
}

/// "40ms", "2.5s", "12s", "3m 10s", "1h 02m".
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        seconds @ 1..10 => format!("{seconds}.{}s", time.subsec_millis() / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// "succeeded in 12s, 3 polls of Location: 202 ×2, 200".
pub fn told(write: &Write) -> String {
    let (conclusion, took) = (write.conclusion.name(), duration(write.took));
    let mut told = match write.conclusion {
        _ if write.took.as_millis() == 0 => conclusion.to_owned(),
        Conclusion::Succeeded => format!("{conclusion} in {took}"),
        Conclusion::Failed
        | Conclusion::Canceled
        | Conclusion::NoAnswer
        | Conclusion::Unfinished => format!("{conclusion} after {took}"),

        _ => conclusion.to_owned(),
    };
    if !write.polls.is_empty() {
        let skipped = write.states.len().saturating_sub(LATEST_STATES);
        let states = write.states[skipped..].iter().map(|(state, times)| match times {
            1 => state.clone(),
            _ => format!("{state} ×{times}"),
        });
        let states: Vec<String> =
            (skipped > 0).then(|| "…".to_owned()).into_iter().chain(states).collect();
        let by = write.polled.iter().map(|style| style.name()).collect::<Vec<_>>().join(" and ");
        told += &format!(", {} of {by}: {}", count(write.polls.len(), "poll"), states.join(", "));
    }
    told.replace(['\n', '\t'], " ")
}

/// Whether an exchange went wrong in itself. A 404 is how clients learn that something is absent,
/// and a 401 how they learn to log in to a data plane.
pub fn is_trouble(exchange: &Exchange, call: &Call) -> bool {
    let status = exchange.outcome.status().map(|status| status.as_u16());
    exchange.origin == Origin::Miss
        || match status {
            Some(..=399) => false,
            Some(401) => call.service == Service::Arm,
            Some(404) => {
                let follows_url = call.poll.is_some_and(|poll| poll.style != PollStyle::Resource);
                follows_url || (call.changes_state() && call.role != Role::Delete)
            }
            _ => true,
        }
}

/// One to a line, sorted by name.
pub fn headers(headers: &HeaderMap) -> String {
    let mut pairs: Vec<_> = headers.iter().collect();
    pairs.sort_by_key(|(name, _)| name.as_str());
    let line = |(name, value): (_, &http::HeaderValue)| {
        format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()))
    };
    pairs.into_iter().map(line).collect()
}

/// JSON indented, other text as it is, and a word about anything else.
pub fn readable(body: &Body) -> String {
    match (body.omitted(), body.text()) {
        (Some(omitted), _) => format!("(the body was left out because {})", omitted.because),
        (None, None) => format!("({}, not text)", count(body.bytes().len(), "byte")),
        (None, Some(text)) => {
            let json = body.parse::<IgnoredAny>().and_then(|_| indented(text, 0));
            json.unwrap_or_else(|| text.replace("\r\n", "\n"))
        }
    }
}

const LATEST_STATES: usize = 6;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_has_the_names_that_people_chose() {
        let group = "/subscriptions/s/resourceGroups/g";
        for (path, expected) in [
            (format!("{group}/providers/Microsoft.Network/virtualNetworks/n/subnets/a"), "g/n/a"),
            (format!("{group}/providers/Microsoft.Network/virtualNetworks"), "g/*"),
            ("/subscriptions/s/providers/Microsoft.Web".into(), "Microsoft.Web"),
            ("/subscriptions/s".into(), "s"),
        ] {
            assert_eq!(label(&ResourceId::new(&path)), expected);
        }
        assert_eq!(
            label(&ResourceId::under("a.vault.azure.net", "/keys/k")),
            "a.vault.azure.net/keys/k"
        );
    }

    #[test]
    fn a_duration_has_two_units_at_most() {
        let worded =
            [40, 2500, 12_900, 190_000, 3_720_000].map(Duration::from_millis).map(duration);
        assert_eq!(worded, ["40ms", "2.5s", "12s", "3m 10s", "1h 02m"]);
    }
}
