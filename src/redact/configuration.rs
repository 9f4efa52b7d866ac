//! What sharing needs in order to give a configuration the stand-ins of its cassette.
//!
//! By then the recording's secrets are forgotten. But a stand-in depends only on the key and the
//! value, so the key's holder can ask of any value whether it was one of them.

use std::cell::LazyCell;

use foldhash::HashSet;
use serde_json::Value;

use super::known::Reach;
use super::places::{Place, Places};
use super::rewrite::Edit;
use super::rules::{Class, Sort};
use super::{Redactor, stand_in};
use crate::cassette::{About, Cassette, StandIn, StandInKind};
use crate::exchange::Body;

impl Redactor {
    /// A value that a configuration has at `path`, such as `azurerm_key_vault_secret`, `value`.
    pub fn value_at(&mut self, path: &[String], value: &str) -> String {
        self.until_settled(|redactor| {
            let place = redactor.place_of(path);
            Edit::apply(value, &redactor.string(value, place))
        })
    }

    /// Whether the rules expect something private at `path`.
    pub fn is_private_at(&mut self, path: &[String]) -> bool {
        let place = self.place_of(path);
        !matches!(self.places.class(place), None | Some(Class::Public | Class::Suspect))
    }

    /// Learns `value` again if its stand-in, and not the value itself, is among `recorded`.
    pub fn recall_value(&mut self, value: &str, recorded: &HashSet<&str>) {
        self.catch_up();
        if value.len() < 4 || recorded.contains(value) {
            return;
        }
        let was_hidden =
            |stand_in: String| recorded.contains(&*stand_in) && !Sort::Common.has(value);
        let like = stand_in::like(&self.key, value);
        if was_hidden(stand_in::secret_receipt(&self.key, &like)) || was_hidden(like) {
            self.judge(Class::Secret, value);
        } else if was_hidden(stand_in::person(&self.key, value)) {
            self.judge(Class::Person, value);
        }
    }

    /// Learns again those words in `text` that were listed when the cassette was recorded.
    pub fn recall_words(&mut self, text: &str, about: &About) {
        for receipt in about.stand_ins.iter().map(|it| &it.value) {
            let Some(length) = stand_in::receipt_length(receipt) else { continue };
            let windows: HashSet<&str> = (0..text.len())
                .filter_map(|start| text.get(start..start.checked_add(length)?))
                .collect();
            let is_listed = |word: &&str| stand_in::receipt(&self.key, word) == *receipt;
            if let Some(word) = windows.into_iter().find(is_listed) {
                self.learn_word(word);
            }
        }
    }

    /// Learns the random values in a state that the traffic does not show. Each may be a part of a
    /// password, or another spelling of one.
    pub fn learn_unseen_random(&mut self, state: &Value, cassette: &Cassette) {
        let paths = LazyCell::new(|| {
            let paths = cassette.exchanges.iter().map(|it| it.request.url.path());
            paths.collect::<String>().to_lowercase()
        });
        let bodies = LazyCell::new(|| {
            let sent = cassette.exchanges.iter().map(|it| &it.request.body);
            let answered =
                cassette.exchanges.iter().filter_map(|it| Some(&it.outcome.response()?.body));
            sent.chain(answered).filter_map(Body::text).collect::<String>().to_lowercase()
        });
        for value in random_values(state).filter(|it| it.len() >= 8 && !stand_in::is_stand_in(it)) {
            let lower = value.to_lowercase();
            // A name often takes only the start of one.
            let is_named = lower.get(..4).is_some_and(|start| paths.contains(start));
            if !is_named && !bodies.contains(&lower) {
                let made = stand_in::word(&self.key, value);
                let stand_in = StandIn { kind: StandInKind::Word, value: made };
                self.known.learn(value, &stand_in, Reach::Anywhere);
            }
        }
    }

    fn place_of(&mut self, path: &[String]) -> Place {
        path.iter().fold(Places::ROOT, |place, name| self.places.child(place, name))
    }
}

/// Every spelling of each `random_string` and `random_id` in a state.
fn random_values(state: &Value) -> impl Iterator<Item = &str> {
    let resources = state["resources"].as_array().into_iter().flatten();
    let random = resources.filter(|it| it["type"] == "random_string" || it["type"] == "random_id");
    let instances = random.filter_map(|it| it["instances"].as_array()).flatten();
    let spellings = ["id", "hex", "b64_url", "b64_std", "dec"];
    instances.flat_map(move |it| spellings.map(|name| it["attributes"][name].as_str())).flatten()
}
