//! A recording without a proxy: exchanges go through the redactor, the journal's form and sealing.

use armtape::arm::Tracker;
use armtape::cassette::{About, Cassette};
use armtape::exchange::{Body, Exchange, Origin, Request, Response};
use armtape::redact::{Key, Lesson, Redactor, Rules, seal};
use http::StatusCode;

pub const SUBSCRIPTION: &str = "5d2c7a1e-93b4-4f6a-b8d0-1e7c44a9f2b3";

pub struct Recording {
    pub redactor: Redactor,
    tracker: Tracker,
    earlier: About,
    journal: Vec<Exchange>,
}

impl Recording {
    pub fn new() -> Self {
        Self::with(&Rules::builtin())
    }

    pub fn with(rules: &Rules) -> Self {
        let redactor = Redactor::new(&key(), rules);
        Self {
            redactor,
            tracker: Tracker::default(),
            earlier: About::default(),
            journal: Vec::new(),
        }
    }

    /// As with `--append`: another run, which knows only the key and the cassette.
    pub fn after(cassette: Cassette) -> Self {
        let mut recording = Self { journal: cassette.exchanges, ..Self::new() };
        recording.redactor.learn_about(&cassette.about);
        Self { earlier: cassette.about, ..recording }
    }

    pub fn add(&mut self, exchange: &Exchange) -> &mut Self {
        let call = self.tracker.classify(&exchange.request);
        self.journal.extend(self.redactor.exchange(&call, exchange).map(|it| it.into_inner()));
        self.tracker.observe(&call, &exchange.outcome);
        self
    }

    /// The exchanges as they were first written.
    pub fn journal(&self) -> String {
        serde_json::to_string(&self.journal).unwrap()
    }

    pub fn lessons(&mut self) -> String {
        serde_json::to_string(&self.redactor.take_lessons()).unwrap()
    }

    pub fn seal(&mut self) -> Cassette {
        let lessons: Vec<Lesson> = serde_json::from_str(&self.lessons()).unwrap();
        let cassette = Cassette { about: self.earlier.clone(), exchanges: self.journal.clone() };
        seal(&key(), cassette, &lessons).into_inner()
    }
}

pub fn key() -> Key {
    Key::from_bytes([7; 32])
}

/// `line` is a method and a URL, or a method and a path under a resource group's `providers`.
pub fn exchange(line: &str, sent: impl ToString, answered: impl ToString) -> Exchange {
    let (method, target) = line.split_once(' ').unwrap();
    let url = if target.starts_with("https://") {
        target.to_owned()
    } else {
        format!(
            "https://management.azure.com/subscriptions/{SUBSCRIPTION}/resourceGroups/shop/providers/{target}"
        )
    };
    let request = Request {
        body: sent.to_string().into(),
        ..Request::new(method.parse().unwrap(), url.parse().unwrap())
    };
    let response = Response { body: answered.to_string().into(), ..Response::new(StatusCode::OK) };
    Exchange::new(request, response, Origin::Emulator)
}

pub fn answer(exchange: &Exchange) -> &Body {
    &exchange.outcome.response().unwrap().body
}

pub fn file(cassette: &Cassette) -> String {
    let mut file = Vec::new();
    cassette.write_json(&mut file).unwrap();
    String::from_utf8(file).unwrap()
}
