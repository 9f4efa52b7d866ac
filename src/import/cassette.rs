//! From what a file held to what may be stored.

use std::collections::BTreeSet;

use super::Imported;
use super::harvest::Bodies;
use crate::arm::{Service, Tracker};
use crate::cassette::{About, Cassette};
use crate::redact::{self, Key, Redacted, Redactor, Rules};
use crate::text::{count, shortened};

impl Imported {
    /// The cassette that `record` would have made of this traffic, and all the notes about it.
    pub fn into_cassette(self, key: &Key, rules: &Rules) -> (Redacted<Cassette>, Vec<String>) {
        let (mut tracker, mut redactor) = (Tracker::default(), Redactor::new(key, rules));
        let (mut exchanges, mut bodies) = (Vec::new(), Bodies::default());
        let (mut private, mut foreign, mut hosts) = (0, 0, BTreeSet::new());
        for exchange in self.exchanges {
            let call = tracker.classify(&exchange.request);
            tracker.observe(&call, &exchange.outcome);
            // What is left out can still show the redactor a secret that recurs in the rest.
            match redactor.exchange(&call, &exchange).map(Redacted::into_inner) {
                None => private += 1,
                Some(exchange) if call.service == Service::Elsewhere => {
                    foreign += 1;
                    hosts.insert(exchange.request.host().to_owned());
                }
                Some(mut exchange) => {
                    exchange
                        .outcome
                        .response_mut()
                        .into_iter()
                        .for_each(|it| bodies.share(&mut it.body));
                    exchanges.push(exchange);
                }
            }
        }
        let mut notes = self.notes;
        if private > 0 {
            let private = count(private, "exchange");
            notes.push(format!(
                "{private} with a login host or the state backend left out, as in any recording"
            ));
        }
        if foreign > 0 {
            let (foreign, hosts) = (count(foreign, "exchange"), Vec::from_iter(hosts).join(", "));
            let hosts = shortened(&hosts, 200);
            notes.push(format!(
                "{foreign} left out for hosts that armtape does not stand in for: {hosts}"
            ));
        }
        let about =
            About { imported_from: Some(self.format.name().to_owned()), ..About::default() };
        (redact::seal(key, Cassette { about, exchanges }, &redactor.take_lessons()), notes)
    }
}
