//! Whether a live request means the same as a recorded one, and which bindings that takes.

mod open;

use std::borrow::Cow;

use serde_json::{Map, Value, json};

pub use open::Open;

use super::bindings::{Binding, Bindings, Bound};
use super::edits;
use super::substitution::{Escapes, Substitution};
use crate::arm::{Service, is_signature};
use crate::exchange::Request;

/// One place where two requests mean different things.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub place: String,
    pub recorded: Value,
    pub live: Value,
}

/// One attempt to match. Nothing is bound until its proposals are taken up.
#[derive(Clone)]
pub struct Comparison<'a> {
    bindings: &'a Bindings,
    open: &'a Open,
    pub proposed: Vec<Binding>,
    substitution: Substitution,
    pub differences: Vec<Difference>,
}

/// What a request says, apart from its method and path.
pub fn meaning(request: &Request) -> Value {
    let query: Map<_, _> = parameters(request)
        .into_iter()
        .map(|(name, value)| (name.to_ascii_lowercase(), value.into()))
        .collect();
    let is_file = Service::of(request).is_about_file(request);
    let json = if is_file { None } else { request.body.json() };
    let body = json.unwrap_or_else(|| match (request.body.omitted(), request.body.text()) {
        (Some(omitted), _) => format!("(left out because {})", omitted.because).into(),
        (None, Some("")) => Value::Null,
        (None, Some(text)) => text.into(),
        (None, None) => hex::encode(request.body.bytes()).into(),
    });
    json!({ "query": query, "body": body })
}

/// The query without its signature, in order, and the headers in which storage takes its settings.
pub fn parameters(request: &Request) -> Vec<(Cow<'_, str>, Cow<'_, str>)> {
    let is_signed = |name: &str| {
        is_signature(name)
            || matches!(name, "sig" | "st" | "se" | "skt" | "ske" | "skoid" | "sktid")
    };
    let mut parameters: Vec<_> =
        request.query_pairs().filter(|(name, _)| !is_signed(name)).collect();
    if request.headers.contains_key("x-ms-version") {
        let settings = [
            "x-ms-meta-",
            "x-ms-blob-public-access",
            "x-ms-blob-type",
            "x-ms-share-quota",
            "x-ms-access-tier",
            "x-ms-range",
            "range",
        ];
        let headers = request
            .headers
            .iter()
            .filter(|(name, _)| settings.iter().any(|setting| name.as_str().starts_with(setting)));
        parameters.extend(headers.map(|(name, value)| {
            (name.as_str().into(), String::from_utf8_lossy(value.as_bytes()))
        }));
    }
    parameters.sort_unstable();
    parameters
}

impl<'a> Comparison<'a> {
    pub fn new(bindings: &'a Bindings, open: &'a Open) -> Self {
        Self {
            bindings,
            open,
            proposed: Vec::new(),
            substitution: Substitution::default(),
            differences: Vec::new(),
        }
    }

    pub fn propose(&mut self, binding: Binding) {
        self.proposed.push(binding);
        // Timestamps stay open, so that one can stand for two in the same request.
        self.substitution = Substitution::new(
            self.proposed
                .iter()
                .filter(|binding| binding.bound != Bound::Timestamp)
                .map(Binding::to_live),
        );
    }

    #[must_use]
    pub fn of(mut self, recorded: &Value, live: &Value) -> Self {
        self.values("", recorded, live);
        self
    }

    pub fn matches(&self) -> bool {
        self.differences.is_empty()
    }

    pub fn differs_only_in_version(&self) -> bool {
        self.differences.iter().all(|difference| difference.place == "query.api-version")
    }

    fn values(&mut self, place: &str, recorded: &Value, live: &Value) {
        match (recorded, live) {
            (Value::Object(recorded), Value::Object(live)) => self.objects(place, recorded, live),
            (Value::Array(recorded), Value::Array(live))
                if is_ordered(place) && recorded.len() == live.len() =>
            {
                std::iter::zip(recorded, live).enumerate().for_each(|(index, (recorded, live))| {
                    self.values(&format!("{place}.{index}"), recorded, live)
                });
            }
            (Value::Array(recorded), Value::Array(live)) => self.arrays(place, recorded, live),
            (Value::String(recorded), Value::String(live))
                if self.strings(place, recorded, live) => {}
            (Value::Number(recorded), Value::Number(live))
                if recorded == live
                    || (recorded.is_f64() != live.is_f64()
                        && recorded.as_f64() == live.as_f64())
                    || self.strings(place, &recorded.to_string(), &live.to_string()) => {}
            (Value::Null, Value::Null) => {}
            (Value::Bool(recorded), Value::Bool(live)) if recorded == live => {}
            _ => self.differences.push(Difference {
                place: place.to_owned(),
                recorded: recorded.clone(),
                live: live.clone(),
            }),
        }
    }

    fn objects(&mut self, place: &str, recorded: &Map<String, Value>, live: &Map<String, Value>) {
        let within =
            |key: &str| if place.is_empty() { key.to_owned() } else { format!("{place}.{key}") };
        let mut unpaired: Vec<(&String, &Value)> = live.iter().collect();
        for (key, value) in recorded {
            // Identities are listed under their IDs.
            let expected = if key.starts_with('/') { self.expected(key) } else { key.clone() };
            let pair = unpaired
                .iter()
                .position(|(live, _)| live.eq_ignore_ascii_case(&expected))
                .map(|index| unpaired.remove(index));
            if !edits::is_volatile(key) {
                self.values(&within(key), value, pair.map_or(&Value::Null, |(_, live)| live));
            }
        }
        for (key, value) in unpaired.into_iter().filter(|(key, _)| !edits::is_volatile(key)) {
            self.values(&within(key), &Value::Null, value);
        }
    }

    /// In any order: providers fill arrays from maps and sets.
    fn arrays(&mut self, place: &str, recorded: &[Value], live: &[Value]) {
        let mut unpaired: Vec<&Value> = live.iter().collect();
        let mut unmatched = Vec::new();
        for item in recorded {
            match unpaired
                .iter()
                .position(|live| *live == item)
                .or_else(|| unpaired.iter().position(|live| self.try_pair(place, item, live)))
            {
                Some(index) => _ = unpaired.remove(index),
                None => unmatched.push(item),
            }
        }
        let within =
            |item: &Value| format!("{place}[{}]", item["name"].as_str().unwrap_or_default());
        for item in unmatched {
            let pair = unpaired
                .iter()
                .position(|live| live["name"] == item["name"])
                .map(|index| unpaired.remove(index));
            self.values(&within(item), item, pair.unwrap_or(&Value::Null));
        }
        unpaired.into_iter().for_each(|item| self.values(&within(item), &Value::Null, item));
    }

    /// Takes up what pairing two items proposes, if they match.
    fn try_pair(&mut self, place: &str, recorded: &Value, live: &Value) -> bool {
        let mut trial = Self {
            differences: Vec::new(),
            proposed: self.proposed.clone(),
            substitution: self.substitution.clone(),
            ..*self
        };
        // A child that is written inside its parent has its name there, and nowhere else.
        if let (Some(recorded), Some(live)) = (recorded["name"].as_str(), live["name"].as_str())
            && !trial.strings("name", recorded, live)
        {
            return false;
        }
        trial.values(place, recorded, live);
        let matches = trial.matches();
        if matches {
            (self.proposed, self.substitution) = (trial.proposed, trial.substitution);
        }
        matches
    }

    pub fn strings(&mut self, place: &str, recorded: &str, live: &str) -> bool {
        let field = place.rsplit('.').next().unwrap_or_default();
        let ignores_case = recorded.starts_with('/')
            || place.starts_with("query")
            || (matches!(field, "name" | "type" | "id") && !place.contains("tags"));
        let expected = self.expected(recorded);
        if expected == live || (ignores_case && expected.eq_ignore_ascii_case(live)) {
            return true;
        }
        if recorded == live {
            // A stand-in that login presented is as good as the client's own value. But where a
            // renamed resource's old name is still in use, the answer would rename that too.
            return !recorded.starts_with('/')
                && !self.names().any(|name| recorded.contains(&name.recorded));
        }
        if field == "location" {
            return expected.replace(' ', "").eq_ignore_ascii_case(&live.replace(' ', ""));
        }
        let is_taken = |value: &str| {
            self.bindings.involves(value)
                || self
                    .proposed
                    .iter()
                    .any(|binding| binding.bound != Bound::Timestamp && binding.live == value)
        };
        let found = self
            .by_generated_part(recorded, &expected, live)
            .or_else(|| {
                content_share(place, recorded, &expected, live).filter(|_| !is_taken(recorded))
            })
            .or_else(|| self.open.fill(&expected, live, ignores_case, is_taken));
        found
            .map(|bindings| bindings.into_iter().for_each(|binding| self.propose(binding)))
            .is_some()
    }

    /// A value such as a DNS label that holds the same random part as a name that is already bound.
    fn by_generated_part(
        &self,
        recorded: &str,
        expected: &str,
        live: &str,
    ) -> Option<Vec<Binding>> {
        let mut parts = self.names().filter_map(|name| generated_part(&name.recorded, &name.live));
        let explained = !recorded.starts_with('/')
            && parts
                .any(|(from, to)| expected.contains(from) && expected.replace(from, to) == live);
        explained.then(|| vec![Binding::new(Bound::Name, recorded, live)])
    }

    fn names(&self) -> impl Iterator<Item = &Binding> {
        self.bindings
            .of_kind(Bound::Name)
            .chain(self.proposed.iter().filter(|binding| binding.bound == Bound::Name))
    }

    fn expected(&self, recorded: &str) -> String {
        self.substitution.apply(&self.bindings.to_live(recorded), Escapes::None).into_owned()
    }
}

/// azurerm names a function app's file share after the app and four random hexadecimal digits.
fn content_share(place: &str, recorded: &str, expected: &str, live: &str) -> Option<Vec<Binding>> {
    fn stem(name: &str) -> Option<&str> {
        let (stem, digits) = name.split_at_checked(name.len().checked_sub(4)?)?;
        digits.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(stem)
    }
    (place.contains("WEBSITE_CONTENTSHARE") && stem(expected)? == stem(live)?)
        .then(|| vec![Binding::new(Bound::Name, recorded, live)])
}

/// The arrays whose order means something.
fn is_ordered(place: &str) -> bool {
    let field = place.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    field.ends_with("dnsservers")
        || matches!(
            &*field,
            "command" | "args" | "arguments" | "defaultdocuments" | "steps" | "customize"
        )
}

/// What differs between two names, unless that is so short that it could be anything.
pub fn generated_part<'a>(recorded: &'a str, live: &'a str) -> Option<(&'a str, &'a str)> {
    let (mut start, mut from_end) = shared_ends(recorded, live);
    // Random parts can begin or end alike by chance, so a short one is widened to its word.
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric();
    if recorded.len() - start - from_end < SHORTEST_PART {
        start -= recorded.as_bytes()[..start].iter().rev().take_while(in_word).count();
        from_end -=
            recorded.as_bytes()[recorded.len() - from_end..].iter().take_while(in_word).count();
    }
    let part = |name: &'a str| name.get(start..name.len() - from_end);
    Some((part(recorded)?, part(live)?)).filter(|(recorded, _)| recorded.len() >= SHORTEST_PART)
}

/// How many bytes two texts share at the start, and how many more at the end.
pub fn shared_ends(one: &str, other: &str) -> (usize, usize) {
    let same = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
    let (one, other) = (one.as_bytes(), other.as_bytes());
    let start = one.iter().zip(other).take_while(same).count();
    (start, one[start..].iter().rev().zip(other[start..].iter().rev()).take_while(same).count())
}

const SHORTEST_PART: usize = 4;
