//! Which rules can care about a resource. This is worked out once for each.

use super::armed::Armed;
use super::event::Cue;
use super::rule::Effect;
use super::selector::ResourceNames;
use crate::arm::ResourceId;

/// The places, in the list of rules, of the rules that one resource concerns.
#[derive(Debug, Default)]
pub struct Concerns {
    pub before_backend: Vec<usize>,
    /// Those that replace the answer come before those that change it.
    pub after_backend: Vec<usize>,
    pub opening: Vec<usize>,
    pub closing: Vec<usize>,
    pub keep_bodies: bool,
    pub count_pages: bool,
}

impl Concerns {
    pub fn of(rules: &[Armed], resource: &ResourceId) -> Self {
        let names = ResourceNames::of(resource);
        let cued =
            |cue: &Option<Cue>| cue.as_ref().is_some_and(|cue| cue.selector.concerns(&names));
        let mut concerns = Self::default();
        let mut changing = Vec::new();
        for (index, armed) in rules.iter().enumerate() {
            let rule = &armed.rule.0;
            let (selected, opens) = (rule.selector.concerns(&names), cued(&rule.trigger.from));
            match &rule.effect {
                _ if !selected => {}
                effect if effect.skips_backend() => concerns.before_backend.push(index),
                Effect::Stale | Effect::Cut(_) => concerns.after_backend.push(index),
                _ => changing.push(index),
            }
            concerns.opening.extend(opens.then_some(index));
            concerns.closing.extend(cued(&rule.trigger.until).then_some(index));
            concerns.keep_bodies |= rule.needs.bodies && (selected || opens);
            concerns.count_pages |= rule.needs.pages && selected;
        }
        concerns.after_backend.extend(changing);
        concerns
    }

    pub fn is_empty(&self) -> bool {
        [&self.before_backend, &self.after_backend, &self.opening, &self.closing]
            .iter()
            .all(|rules| rules.is_empty())
    }
}
