//! Takes secrets and identities out of traffic, and puts stand-ins of the same shape in their place.
//!
//! A value is recognised by its place (`places`, `pairs`), by its shape (`shapes`), or because
//! Terraform knows it (`terraform`). From then on it is `known`, and `rewrite` replaces it wherever
//! it recurs, under any `escape` and inside base64 (`encoded`). `seal` does the same for the
//! exchanges that came before. The rules are data, in `builtin.toml`.

mod configuration;
mod deployment;
mod encoded;
mod escape;
mod json;
mod key;
mod known;
mod memo;
mod name;
mod names;
mod pairs;
mod places;
mod rewrite;
mod rules;
mod seal;
mod shapes;
mod signs;
mod spelling;
mod stand_in;
mod terraform;
mod traffic;
mod value;

use std::net::IpAddr;
use std::ops::Deref;

use foldhash::HashMap;
use http::HeaderValue;

pub use configuration::PART;
pub use key::Key;
pub use known::Lesson;
pub use rewrite::Edit;
pub use rules::Rules;
pub use seal::{seal, seal_state};
pub use stand_in::{is_guid, is_receipt, is_stand_in};
pub use value::looks_generated;

use self::known::{Known, Part, Reach};
use self::memo::Memo;
use self::names::Names;
use self::places::Places;
use self::rewrite::Scope;
use self::rules::Class;
use crate::cassette::{About, StandIn, StandInKind};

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

/// Redacts one run's traffic, and learns from it.
pub struct Redactor {
    key: Key,
    rules: Rules,
    purpose: Purpose,
    known: Known,
    places: Places,
    memo: Memo,
    names: Names,
    /// The stand-ins of addresses, which recur in long lists and take three HMACs each.
    addresses: HashMap<IpAddr, StandIn>,
    /// The last `Authorization` header, from which there is nothing more to learn.
    authorization: Option<HeaderValue>,
    /// The parts of the caller's identity that have been seen.
    caller: Vec<Part>,
    /// How many strings within strings enclose the one being rewritten.
    depth: usize,
    /// What it was told before its first redaction. A replay without a miss never needs it.
    deferred: Option<Vec<Told>>,
}

enum Told {
    StandIns(Vec<StandIn>),
    Environment(Vec<(String, String)>),
    Secret(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Redact,
    /// Replace what is known, and look for nothing new.
    Sweep,
    /// Report what is surely private, and learn nothing from it.
    Inspect,
}

impl Redactor {
    pub fn new(key: &Key, rules: &Rules) -> Self {
        let mut redactor = Self {
            key: key.clone(),
            rules: rules.clone(),
            purpose: Purpose::Redact,
            known: Known::new(key),
            places: Places::new(rules),
            memo: Memo::default(),
            names: Names::default(),
            addresses: HashMap::default(),
            authorization: None,
            caller: Vec::new(),
            depth: 0,
            deferred: Some(Vec::new()),
        };
        rules.kept().iter().for_each(|value| redactor.known.exempt(value));
        rules.words().iter().for_each(|word| redactor.learn_word(word));
        redactor
    }

    /// One whose [`Self::edits`] say what is private in a text that should have nothing private.
    pub fn inspector(rules: &Rules) -> Self {
        Self { purpose: Purpose::Inspect, ..Self::new(&Key::from_bytes([0; 32]), rules) }
    }

    /// Learns the stand-ins of an earlier cassette, which then stay as they are.
    pub fn learn_about(&mut self, about: &About) {
        self.hear(Told::StandIns(about.stand_ins.clone()));
    }

    /// Learns the credentials and the IDs among a command's environment variables.
    pub fn learn_environment(&mut self, variables: &[(String, String)]) {
        self.hear(Told::Environment(variables.to_vec()));
    }

    /// Learns the value of a sensitive variable.
    pub fn learn_secret(&mut self, secret: &str) {
        self.hear(Told::Secret(secret.to_owned()));
    }

    /// A log line, a summary or a message.
    pub fn text(&mut self, text: &str) -> String {
        self.until_settled(|redactor| redactor.rewritten(text))
    }

    /// What [`Self::text`] would change, in order.
    pub fn edits(&mut self, text: &str) -> Vec<Edit> {
        self.until_settled(|redactor| redactor.document(text, Places::ROOT, Scope::Anything))
    }

    /// Whether the rules exempt a value, or whatever goes by its name, as they do a hash.
    pub fn is_public(&mut self, name: &str, value: &str) -> bool {
        self.places.class_in(Places::TEXT, name) == Some(Class::Public)
            || self.known.whole(value).is_some_and(|hit| hit.replacement.is_none())
            || self.rules.has_public_shape(value)
    }

    /// What was learned since the last call.
    pub fn take_lessons(&mut self) -> Vec<Lesson> {
        self.known.take_lessons()
    }

    fn hear(&mut self, told: Told) {
        match (&mut self.deferred, told) {
            (Some(deferred), told) => deferred.push(told),
            (None, Told::StandIns(listed)) => listed.iter().for_each(|it| self.known.list(it)),
            (None, Told::Environment(variables)) => self.environment(&variables),
            (None, Told::Secret(secret)) => drop(self.judge(Class::Secret, &secret)),
        }
    }

    fn catch_up(&mut self) {
        self.deferred.take().into_iter().flatten().for_each(|told| self.hear(told));
    }

    /// Runs `pass` again if it learned something, which may have occurred earlier in its input.
    fn until_settled<T>(&mut self, mut pass: impl FnMut(&mut Self) -> T) -> T {
        self.catch_up();
        self.forget_if_large();
        let before = self.known.generation();
        let first = pass(self);
        if self.known.generation() == before { first } else { pass(self) }
    }

    /// Keeps memory bounded. No place may be held across this.
    fn forget_if_large(&mut self) {
        if self.places.is_large() {
            (self.places, self.memo) = (Places::new(&self.rules), Memo::default());
        }
    }

    fn learn_word(&mut self, word: &str) {
        let reach = if word.len() < 3 { Reach::Alone } else { Reach::Anywhere };

        // Names cannot hold spaces, so "Acme Corp" turns up in them in these forms.
        for joint in [" ", "", "-", "_"] {
            let word = word.split_whitespace().collect::<Vec<_>>().join(joint);
            let receipt = stand_in::receipt(&self.key, &word);
            self.known.list(&StandIn { kind: StandInKind::Word, value: receipt });
            let value = stand_in::word(&self.key, &word);
            self.known.learn(&word, &StandIn { kind: StandInKind::Word, value }, reach);
        }
    }
}
