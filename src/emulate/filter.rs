//! The `$filter` of a list: clauses such as `name eq 'a'` and `atScope()`, joined by `and` or `or`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Refusal, fields};
use crate::arm::ResourceId;

/// Alternatives, each of which holds if all its clauses do.
#[derive(Debug, Default)]
pub struct Filter(Vec<Vec<Clause>>);

#[derive(Debug, PartialEq)]
enum Clause {
    Equals(String, String),
    Differs(String, String),
    Contains(String, String),
    AtScope,
}

static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
    let text = "'((?:[^']|'')*)'";
    let forms = format!(
        r"([A-Za-z/]+) +(eq|ne) +{text}|substringof\({text}, *([A-Za-z]+)\)|assignedTo\({text}\)|atScope(?:AndBelow)?\(\)"
    );
    Regex::new(&format!("^ *(?i:{forms}) *(?i:(and|or) |$)")).expect("the pattern is valid")
});

impl Filter {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let (mut alternatives, mut clauses, mut rest) = (Vec::new(), Vec::new(), text.trim());
        while !rest.is_empty() {
            let found = CLAUSE.captures(rest).ok_or_else(|| {
                let remedy =
                    "It knows eq, ne, substringof, assignedTo and atScope, with and and or";
                Refusal::unknown(&format!("the $filter \"{text}\""), remedy)
            })?;
            let part = |group| found.get(group).map(|part| part.as_str().replace("''", "'"));
            let is = |group, word| part(group).is_some_and(|part| part.eq_ignore_ascii_case(word));
            clauses.extend(match (part(1).zip(part(3)), part(5).zip(part(4)), part(6)) {
                (Some((field, value)), ..) if is(2, "eq") => Some(Clause::Equals(field, value)),
                (Some((field, value)), ..) => Some(Clause::Differs(field, value)),
                (_, Some((field, value)), _) => Some(Clause::Contains(field, value)),
                (.., Some(principal)) => Some(Clause::Equals("principalId".into(), principal)),
                _ if found[0].to_ascii_lowercase().contains("below") => None,
                _ => Some(Clause::AtScope),
            });
            if is(7, "or") {
                alternatives.push(std::mem::take(&mut clauses));
            }
            rest = &rest[found[0].len()..];
        }
        alternatives.push(clauses);
        Ok(Self(alternatives))
    }

    /// Whether what lies below the list's scope is left out.
    pub fn is_at_scope(&self) -> bool {
        self.0.iter().flatten().any(|clause| *clause == Clause::AtScope)
    }

    /// The value that a field must have, whichever alternative holds.
    pub fn required(&self, field: &str) -> Option<&str> {
        match self.0.as_slice() {
            [clauses] => equated(clauses, field),
            _ => None,
        }
    }

    pub fn accepts(&self, body: &Value) -> bool {
        self.0.iter().any(|clauses| {
            let tag = equated(clauses, "tagName");
            let equals = |field: &str, wanted: &str| match field.to_ascii_lowercase().as_str() {
                "tagname" => member(&body["tags"], wanted).is_some(),
                "resourcegroup" => ResourceId::new(fields::text(body, "/id"))
                    .group()
                    .is_some_and(|group| group.eq_ignore_ascii_case(wanted)),
                "tagvalue" => {
                    tag.and_then(|tag| member(&body["tags"], tag)).is_some_and(|it| it == wanted)
                }
                _ => values(body, field).any(|value| fields::is(value, wanted)),
            };
            clauses.iter().all(|clause| match clause {
                Clause::Equals(field, wanted) => equals(field, wanted),
                Clause::Differs(field, unwanted) => !equals(field, unwanted),
                Clause::Contains(field, part) => values(body, field)
                    .filter_map(Value::as_str)
                    .any(|text| text.to_lowercase().contains(&part.to_lowercase())),
                Clause::AtScope => true,
            })
        })
    }
}

fn equated<'a>(clauses: &'a [Clause], field: &str) -> Option<&'a str> {
    clauses.iter().find_map(|clause| match clause {
        Clause::Equals(name, value) if name.eq_ignore_ascii_case(field) => Some(value.as_str()),
        _ => None,
    })
}

/// A filter names a field without saying whether it is among the `properties`.
fn values<'a>(body: &'a Value, field: &'a str) -> impl Iterator<Item = &'a Value> {
    let field = if field.eq_ignore_ascii_case("resourceType") { "type" } else { field };
    let roots = [body, &body["properties"]].into_iter();
    roots.filter_map(move |root| field.split('/').try_fold(root, member))
}

fn member<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut fields = object.as_object()?.iter();
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}
