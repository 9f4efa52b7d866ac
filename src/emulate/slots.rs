//! Swapping two of an app's slots, which data cannot describe.

use http::{Method, StatusCode};
use serde_json::{Map, Value, json};

use super::model::{Poll, Reply};
use super::refusal::content;
use super::reply::Write;
use super::write::Source;
use super::{Answer, Emulator, fields};
use crate::arm::ResourceId;
use crate::exchange::Request;

const SITES: &str = "Microsoft.Web/sites";
const PRODUCTION: &str = "Production";

/// The parts of the configuration that move, each with the list of its entries that stay.
const SWAPPED: [(&str, &str); 3] = [
    ("appsettings", "appSettingNames"),
    ("connectionstrings", "connectionStringNames"),
    ("web", ""),
];

impl Emulator {
    /// The answer, if the request is a `slotsswap` of an app or of one of its slots.
    pub(super) fn slot_swap(&mut self, path: &ResourceId, request: &Request) -> Option<Answer> {
        if request.method != Method::POST || !path.name().eq_ignore_ascii_case("slotsswap") {
            return None;
        }
        let app = path.ancestors().find(|id| id.kind().eq_ignore_ascii_case(SITES))?;
        Some(self.swap(&self.canonical(&app), &self.canonical(&path.without_last(1)), request))
    }

    fn swap(&mut self, app: &ResourceId, from: &ResourceId, request: &Request) -> Answer {
        let to = match fields::text(&content(request)?, "/targetSlot") {
            name if name.eq_ignore_ascii_case(PRODUCTION) => app.clone(),
            name => format!("{app}/slots/{name}").into(),
        };
        let sides = [self.require(from)?, self.require(&to)?];
        let sticky = self.configuration(app, "slotConfigNames");
        for (part, list) in SWAPPED {
            let stays = |name: &String| {
                sticky.get(list).into_iter().flat_map(fields::members).any(|it| it == name)
            };
            let [first, second] = sides.each_ref().map(|side| self.configuration(&side.id, part));
            for (side, own, other) in [(&sides[0], &first, &second), (&sides[1], &second, &first)] {
                let kept = own.clone().into_iter().filter(|(name, _)| stays(name));
                let moved = other.clone().into_iter().filter(|(name, _)| !stays(name));
                let body = json!({ "properties": kept.chain(moved).collect::<Value>() });
                self.save(&format!("{}/config/{part}", side.id).into(), body, Source::Put);
            }
        }
        // Azure names production as the destination, whichever side was asked.
        let (source, destination) = if from == app { (&to, from) } else { (from, &to) };
        let destination = if destination == app { PRODUCTION } else { destination.name() };
        let status = json!({ "timestampUtc": self.now, "sourceSlotName": source.name(), "destinationSlotName": destination });
        for side in &sides {
            self.state.set_note(&side.id, "swap", status.clone());
            self.state.revise(&side.id);
        }
        let reply = Reply { poll: Some(Poll::Location), retry_after: Some(15), ..Reply::default() };
        Ok(self.reply(from, &reply, StatusCode::ACCEPTED, Write::Action(None), request))
    }

    fn configuration(&self, site: &ResourceId, part: &str) -> Map<String, Value> {
        let found = self.find(&format!("{site}/config/{part}").into());
        found.and_then(|it| it.body["properties"].as_object().cloned()).unwrap_or_default()
    }
}
