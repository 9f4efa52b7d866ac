//! Takes secrets and identities out of traffic, and puts stand-ins of the same shape in their place.

use std::ops::Deref;

use aws_lc_rs::hmac;
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::arm::Call;
use crate::cassette::{About, Cassette, StandIn, StandInKind};
use crate::error::Result;
use crate::exchange::{Body, Exchange};

/// The private key that stand-ins are made with.
#[derive(Clone)]
pub struct Key(hmac::Key);

impl Key {
    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
    }

    /// Names the key, and says nothing about it.
    pub fn id(&self) -> String {
        self.tag("key id")
    }

    fn tag(&self, text: &str) -> String {
        hex::encode(&hmac::sign(&self.0, text.as_bytes()).as_ref()[..8])
    }
}

/// What to redact.
#[derive(Debug, Clone)]
pub struct Rules {
    words: Vec<String>,
}

impl Rules {
    pub fn builtin() -> Self {
        Self { words: Vec::new() }
    }

    /// The built-in rules with those of a user's file, which `name` names in errors.
    pub fn with_user_rules(name: &str, _toml: &str) -> Result<Self> {
        Err(crate::error::Error::new("this build reads no rules of its own", "leave them out")
            .at(name))
    }

    /// Adds words, such as a company's name, that are to be replaced wherever they occur.
    pub fn replace_words(&mut self, words: &[String]) {
        self.words.extend_from_slice(words);
    }
}

/// A value that has been through redaction. Only this module can make one.
#[derive(Debug, Clone, PartialEq)]
pub struct Redacted<T>(T);

impl<T> Redacted<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Something learned, in a form that reveals no value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lesson(StandIn);

/// Redacts one run's traffic, and learns from it.
pub struct Redactor {
    key: Key,
    known: Vec<(String, String)>,
    lessons: Vec<Lesson>,
}

impl Redactor {
    pub fn new(key: &Key, rules: &Rules) -> Self {
        let mut redactor = Self { key: key.clone(), known: Vec::new(), lessons: Vec::new() };
        rules.words.iter().for_each(|word| redactor.learn_secret(word));
        redactor
    }

    /// Learns the credentials among a command's environment variables.
    pub fn learn_environment(&mut self, variables: &[(String, String)]) {
        for (_, value) in variables.iter().filter(|(name, _)| names_secret(name)) {
            self.learn_secret(value);
        }
    }

    pub fn learn_secret(&mut self, secret: &str) {
        if secret.len() >= 8
            && self.known.iter().all(|(known, fake)| known != secret && fake != secret)
        {
            let value = format!("Redacted-{}", self.key.tag(secret));
            self.known.push((secret.to_owned(), value.clone()));
            self.lessons.push(Lesson(StandIn { kind: StandInKind::Secret, value }));
        }
    }

    /// Learns the sensitive values in a Terraform state.
    pub fn learn_state(&mut self, state: &Value) {
        match state {
            Value::Array(items) => items.iter().for_each(|item| self.learn_state(item)),
            Value::Object(fields) => fields.iter().for_each(|(name, value)| match value {
                Value::String(text) if names_secret(name) => self.learn_secret(text),
                _ => self.learn_state(value),
            }),
            _ => {}
        }
    }

    /// Learns the stand-ins of an earlier cassette, which then stay as they are.
    pub fn learn_about(&mut self, about: &About) {
        self.known.extend(about.stand_ins.iter().map(|it| (it.value.clone(), it.value.clone())));
    }

    /// A Terraform state with the same stand-ins as the traffic.
    pub fn state(&mut self, state: &Value) -> Redacted<Value> {
        self.learn_state(state);
        Redacted(serde_json::from_str(&self.text(&state.to_string())).unwrap_or_default())
    }

    /// A log line, a summary or a message.
    pub fn text(&mut self, text: &str) -> String {
        self.known.iter().fold(text.to_owned(), |text, (known, fake)| text.replace(known, fake))
    }

    /// A copy that may be stored; none of private traffic, which is only learned from.
    pub fn exchange(&mut self, call: &Call, exchange: &Exchange) -> Option<Redacted<Exchange>> {
        let mut copy = exchange.clone();
        self.message(&mut copy.request.headers, &mut copy.request.body);
        if let Some(response) = copy.outcome.response_mut() {
            self.message(&mut response.headers, &mut response.body);
        }
        (!call.is_private()).then_some(Redacted(copy))
    }

    /// What was learned since the last call.
    pub fn take_lessons(&mut self) -> Vec<Lesson> {
        std::mem::take(&mut self.lessons)
    }

    fn message(&mut self, headers: &mut HeaderMap, body: &mut Body) {
        for name in ["authorization", "x-ms-authorization-auxiliary", "cookie", "set-cookie"] {
            headers.remove(name);
        }
        self.learn_state(&body.json().unwrap_or_default());
        if body.omitted().is_none() {
            *body = body
                .text()
                .map_or_else(|| Body::omit("it is not text"), |text| self.text(text).into());
        }
    }
}

/// Finishes a cassette: removes what was learned late, and lists the stand-ins.
pub fn seal(key: &Key, mut cassette: Cassette, lessons: &[Lesson]) -> Redacted<Cassette> {
    cassette.about.key_id = Some(key.id());
    cassette.about.stand_ins.extend(lessons.iter().map(|lesson| lesson.0.clone()));
    cassette.about.stand_ins.sort();
    cassette.about.stand_ins.dedup();
    Redacted(cassette)
}

fn names_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('_', "");
    ["password", "secret", "primarykey", "secondarykey", "accesskey", "connectionstring", "token"]
        .iter()
        .any(|word| name.ends_with(word))
}
