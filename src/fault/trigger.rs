//! When a rule fires: one window of counters for each key.

use std::time::Duration;

use http::header::AUTHORIZATION;
use schemars::JsonSchema;
use serde::Deserialize;

use super::dice::Dice;
use super::event::{Cue, Event};
use super::scene::Scene;
use super::syntax::{Scalar, Span};

#[derive(Debug)]
pub struct Trigger {
    pub from: Option<Cue>,
    pub until: Option<Cue>,
    pub skip: Skip,
    pub times: Times,
    pub lasts: Option<Span>,
    pub reopen: bool,
    pub cycle: Vec<Beat>,
    pub chance: Option<Chance>,
    pub draw: Draw,
    pub key: Key,
}

/// The counters of one key.
#[derive(Debug, Default)]
pub struct Window {
    /// How many times it has opened.
    round: u32,
    /// The number of the event that opened it.
    event: u64,
    opened: Duration,
    skipped: u32,
    /// When skipping ended.
    active: Option<Duration>,
    turn: usize,
    hits: u32,
}

impl Window {
    fn open(&mut self, event: u64, opened: Duration) {
        *self = Self { round: self.round.wrapping_add(1), event, opened, ..Self::default() };
    }
}

impl Trigger {
    /// Counts one match, and says whether it is a hit. `dice` gives the draw for a window's round.
    pub fn admits(
        &self,
        window: &mut Window,
        event: Option<&Event>,
        now: Duration,
        dice: impl FnOnce(u32) -> Dice,
    ) -> bool {
        let number = event.map_or(0, |event| event.number);
        if window.round == 0 || window.event != number {
            window.open(number, event.map_or(now, |event| event.now.elapsed));
        }
        if self.reopen && self.is_spent(window, now) {
            window.open(number, now);
        }
        let active = match self.skip {
            Skip::Matches(0) => window.opened,
            Skip::Matches(count) if window.skipped < count => {
                window.skipped += 1;
                return false;
            }
            Skip::Matches(_) => now,
            Skip::Time(span) if now < window.opened + span => return false,
            Skip::Time(span) => window.opened + span,
        };
        window.active.get_or_insert(active);
        if self.is_spent(window, now) {
            return false;
        }
        let beat = window.turn.checked_rem(self.cycle.len()).map_or(Beat::Hit, |at| self.cycle[at]);
        window.turn += 1;
        let hit = beat == Beat::Hit
            && self.chance.is_none_or(|Chance(chance)| dice(window.round).wins(chance));
        window.hits = window.hits.saturating_add(hit.into());
        hit
    }

    fn is_spent(&self, window: &Window, now: Duration) -> bool {
        self.times.0.is_some_and(|times| window.hits >= times)
            || self.lasts.zip(window.active).is_some_and(|(lasts, since)| now >= since + lasts.0)
    }
}

/// What has its own window and counters.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Key {
    Run,
    #[default]
    Resource,
    Parent,
    Operation,
    Token,
}

impl Key {
    pub fn of(self, scene: &Scene<'_>) -> String {
        let resource = &scene.call.resource;
        match self {
            Self::Run => String::new(),
            Self::Resource => resource.key().to_owned(),
            Self::Parent => scene.parent_key(),
            Self::Operation => scene.operation_key(),
            // Hashed, so that no token is kept.
            Self::Token => {
                Dice::new(0).about(scene.request.header(AUTHORIZATION).unwrap_or_default()).guid()
            }
        }
    }
}

/// A count of matches, or a span of time such as "30s".
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
#[schemars(with = "Scalar")]
pub enum Skip {
    Matches(u32),
    Time(Duration),
}

impl TryFrom<Scalar> for Skip {
    type Error = String;

    fn try_from(written: Scalar) -> Result<Self, String> {
        let text = String::from(written);
        text.parse().map(Self::Matches).or_else(|_| Span::try_from(text).map(|it| Self::Time(it.0)))
    }
}

/// A count of 1 or more, or "always".
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
#[schemars(with = "Scalar")]
pub struct Times(Option<u32>);

impl TryFrom<Scalar> for Times {
    type Error = String;

    fn try_from(written: Scalar) -> Result<Self, String> {
        let text = String::from(written);
        match text.parse() {
            Ok(count @ 1..) => Ok(Self(Some(count))),
            _ if text == "always" => Ok(Self(None)),
            _ => Err(format!("`{text}` is not a count of 1 or more, or `always`")),
        }
    }
}

/// A probability from 0 to 1.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64")]
pub struct Chance(f64);

impl TryFrom<f64> for Chance {
    type Error = String;

    fn try_from(chance: f64) -> Result<Self, String> {
        match chance {
            0.0..=1.0 => Ok(Self(chance)),
            _ => Err(format!("`{chance}` is not a chance from 0 to 1; one in five is 0.2")),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Beat {
    Hit,
    Miss,
}

/// What `chance` is drawn for.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Draw {
    /// Each match anew.
    Request,
    /// Each window once: all of its matches hit, or none.
    Window,
}
