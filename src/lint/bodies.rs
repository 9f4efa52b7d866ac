//! What a read returns, against what was written.

use std::collections::BTreeSet;

use http::Method;
use serde_json::Value;

use super::Severity::{Error, Note, Warning};
use super::rules::{FIELD_ADDED, FIELD_CHANGED, FIELD_DROPPED};
use super::{Flaw, Linter, Seen};
use crate::arm::Client;
use crate::diff::{Field, Fields, fields};
use crate::exchange::Response;
use crate::text::shortened;

/// Whether the answer has another value for something that the write set.
pub fn contradicts(write: Seen, answer: &Response) -> bool {
    with_fields(write, answer, |sent, got| {
        let mut set = sent.iter().filter(|(_, field)| is_readable(field));
        set.any(|(key, field)| got.get(key).is_none_or(|other| !alike(field.value, other.value)))
    })
    .unwrap_or(false)
}

pub fn compare(linter: &mut Linter, write: Seen, read: Seen, answer: &Response) {
    let found = with_fields(write, answer, |sent, got| {
        let mut found = changed(sent, got, read);
        found.extend(dropped(sent, got, read));
        found.extend(retyped_state(got, read));
        // A PATCH names only what is to change.
        if write.exchange.request.method == Method::PUT {
            found.extend(added(sent, got, read));
        }
        found
    });
    for (rule, severity, summary) in found.unwrap_or_default() {
        linter.add(rule, severity, read, &summary).citing(write.position);
    }
}

fn with_fields<T>(
    write: Seen,
    answer: &Response,
    then: impl Fn(&Fields, &Fields) -> T,
) -> Option<T> {
    let sent = write.exchange.request.body.json().filter(Value::is_object)?;
    let got = answer.body.json().filter(Value::is_object)?;
    Some(then(&fields(&sent, &str::to_owned), &fields(&got, &str::to_owned)))
}

fn changed(sent: &Fields, got: &Fields, read: Seen) -> Vec<Flaw> {
    let pairs = sent.iter().filter_map(|(key, field)| Some((field, got.get(key)?)));
    let differing = pairs.filter(|(field, other)| {
        is_readable(field) && !other.is_blank() && !alike(field.value, other.value)
    });
    let flaws = differing.take(MOST).map(|(field, other)| {
        let (was, is) = (field.value, other.value);
        let (rule, severity) = match (was, is) {
            _ if field.path == "location" => (FIELD_CHANGED, Error),
            (Value::Array(was), Value::Array(is)) if sorted(was) == sorted(is) => {
                (FIELD_CHANGED.like("array-reordered"), Warning)
            }
            _ if std::mem::discriminant(was) != std::mem::discriminant(is) => {
                (FIELD_CHANGED.like("field-retyped"), Warning)
            }
            _ => (FIELD_CHANGED, Warning),
        };
        let summary =
            format!("`{}` was written as {} and reads {}", field.path, shown(was), shown(is));
        (rule, read.for_providers(severity), summary)
    });
    flaws.collect()
}

fn retyped_state(got: &Fields, read: Seen) -> Option<Flaw> {
    let state = got.get("properties.provisioningstate")?.value;
    let summary = format!("`properties.provisioningState` is {}, not a string", shown(state));
    let flaw = (FIELD_CHANGED.like("field-retyped"), read.for_providers(Error), summary);
    (!state.is_string() && !state.is_null()).then_some(flaw)
}

fn dropped(sent: &Fields, got: &Fields, read: Seen) -> Option<Flaw> {
    // Services commonly leave out a default, and providers read its absence as that default.
    let is_default = |field: &Field| *field.value == false || *field.value == 0;
    let lost = sent.iter().filter(|(key, field)| {
        is_readable(field) && !is_default(field) && got.get(*key).is_none_or(Field::is_blank)
    });
    let paths = listed(lost.map(|(_, field)| field))?;
    Some((
        FIELD_DROPPED,
        read.for_providers(Warning),
        format!("a read drops {paths} from what was written"),
    ))
}

fn added(sent: &Fields, got: &Fields, read: Seen) -> Vec<Flaw> {
    let extra = || {
        let new = got.iter().filter(|(key, field)| !sent.contains_key(*key) && is_readable(field));
        new.map(|(_, field)| field)
    };
    let flaw = |severity, what| {
        (
            FIELD_ADDED,
            read.for_providers(severity),
            format!("a read adds {what} to what was written"),
        )
    };
    // azurerm knows which types have a location; azapi takes any that it reads.
    let location = extra().find(|field| field.path == "location").map(|field| {
        let is_azurerm = matches!(read.client(), Client::GoAzureSdk | Client::GoAutorest);
        let severity = if is_azurerm && read.exchange.faults.is_empty() { Note } else { Error };
        flaw(severity, format!("`location` {}", shown(field.value)))
    });
    let is_tag = |field: &&Field| field.path.starts_with("tags.");
    let tags = listed(extra().filter(is_tag)).map(|paths| flaw(Warning, paths));
    let others = extra().filter(|field| !is_tag(field) && field.path != "location");
    let others = listed(others).map(|paths| flaw(Note, paths));
    [location, tags, others].into_iter().flatten().collect()
}

/// Whether it is something that a client sets and expects to read back.
fn is_readable(field: &Field) -> bool {
    let name = field.name();
    let is_tag = field.path.starts_with("tags.");
    let is_arms = matches!(name.as_str(), "id" | "name" | "type" | "provisioningstate");
    let path = field.path.to_ascii_lowercase();
    let is_write_only = WRITE_ONLY.iter().any(|word| path.contains(word)) || name.ends_with("key");
    !field.is_blank() && !field.is_bookkeeping() && (is_tag || !(is_arms || is_write_only))
}

/// ARM respells locations, enums and times, and providers expect it.
fn alike(sent: &Value, got: &Value) -> bool {
    match (sent, got) {
        (Value::String(sent), Value::String(got)) => {
            let plain = |text: &str| text.replace(' ', "").to_lowercase();
            let moment = |text: &str| text.parse::<jiff::Timestamp>().ok();
            plain(sent) == plain(got) || moment(sent).is_some_and(|sent| Some(sent) == moment(got))
        }
        (Value::Number(sent), Value::Number(got)) => sent.as_f64() == got.as_f64(),
        (Value::Array(sent), Value::Array(got)) => {
            sent.len() == got.len() && sent.iter().zip(got).all(|(sent, got)| alike(sent, got))
        }
        _ => sent == got,
    }
}

fn sorted(items: &[Value]) -> BTreeSet<String> {
    items.iter().map(|item| item.to_string().to_lowercase()).collect()
}

fn shown(value: &Value) -> String {
    shortened(&value.to_string(), 60).into_owned()
}

/// "`a`, `b`, `c` and 2 more", if there are any.
fn listed<'a>(fields: impl Iterator<Item = &'a Field<'a>>) -> Option<String> {
    let paths: Vec<_> = fields.map(|field| format!("`{}`", shortened(&field.path, 90))).collect();
    let (named, more) = paths.split_at(paths.len().min(MOST));
    let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
    (!named.is_empty()).then(|| named.join(", ") + &more)
}

/// The most fields that are named for one read.
const MOST: usize = 3;
const WRITE_ONLY: [&str; 9] = [
    "password",
    "secret",
    "token",
    "connectionstring",
    "customdata",
    "protected",
    "createmode",
    "properties.template.",
    "properties.parameters.",
];
