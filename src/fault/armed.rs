//! A rule in use: its windows and its events.

use std::sync::Arc;

use foldhash::HashMap;

use super::dice::Dice;
use super::event::{Event, Events};
use super::rule::Rule;
use super::scene::Scene;
use super::trigger::{Draw, Window};
use crate::arm::{ResourceId, Role};

#[derive(Debug)]
pub struct Armed {
    pub rule: Rule,
    pub opening: Events,
    pub closing: Events,
    dice: Dice,
    windows: HashMap<String, Window>,
    /// Draws count by resource and role whatever the key, so that arrival order cannot move them.
    matches: HashMap<(ResourceId, Role), u64>,
}

/// A request that a rule selects while its window is open.
pub struct Match {
    pub event: Option<Arc<Event>>,
    pub dice: Dice,
}

impl Armed {
    pub fn new(rule: Rule, seed: u64) -> Self {
        let dice = Dice::new(seed).about(&rule.0.names.shown).about(&rule.0.names.local);
        Self {
            rule,
            opening: Events::default(),
            closing: Events::default(),
            dice,
            windows: HashMap::default(),
            matches: HashMap::default(),
        }
    }

    pub fn select(&mut self, scene: &Scene<'_>) -> Option<Match> {
        let trigger = &self.rule.0.trigger;
        if !self.rule.0.selector.matches(scene) {
            return None;
        }
        let event = match &trigger.from {
            Some(cue) => Some(self.opening.latest(cue, scene)?.clone()),
            None => None,
        };
        let closed = trigger.until.as_ref().and_then(|cue| self.closing.latest(cue, scene));
        if closed.is_some_and(|closed| event.as_ref().is_none_or(|it| it.number < closed.number)) {
            return None;
        }
        let resource = &scene.call.resource;
        let count = self.matches.entry((resource.clone(), scene.role)).or_default();
        *count += 1;
        let dice = self.dice.about(format!("{} {} {count}", resource.key(), scene.role.name()));
        Some(Match { event, dice })
    }

    /// Counts a match in its window, and says whether the rule fires.
    pub fn fires(&mut self, scene: &Scene<'_>, found: &Match) -> bool {
        let trigger = &self.rule.0.trigger;
        let key = trigger.key.of(scene);
        let window = self.windows.entry(key.clone()).or_default();
        let dice = |round| match trigger.draw {
            Draw::Request => found.dice,
            Draw::Window => self.dice.about(format!("{key} {round}")),
        };
        trigger.admits(window, found.event.as_deref(), scene.now.elapsed, dice)
    }
}
