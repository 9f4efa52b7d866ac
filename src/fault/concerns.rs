//! Which rules can care about a resource, so that a request pays only for those.

use std::sync::Arc;

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

use super::armed::Armed;
use super::event::Cue;
use super::rule::Effect;
use super::selector::{ROLES, ResourceNames, Selector};
use crate::arm::ResourceId;

/// The [`Concerns`] of each resource, for one list of rules.
#[derive(Debug)]
pub struct Index {
    /// A piece of each `on` pattern. A resource that has none of them matches no pattern.
    literals: AhoCorasick,
    /// What concerns such a resource.
    unnamed: Arc<Concerns>,
    known: HashMap<ResourceId, Arc<Concerns>>,
}

impl Index {
    pub fn new(rules: &[Armed]) -> Self {
        let selectors = rules.iter().flat_map(|armed| {
            let (rule, trigger) = (&armed.rule.0, &armed.rule.0.trigger);
            trigger
                .from
                .iter()
                .chain(&trigger.until)
                .map(|cue| &cue.selector)
                .chain([&rule.selector])
        });
        Self {
            literals: AhoCorasick::new(selectors.flat_map(Selector::literals))
                .expect("only gigabytes of patterns are too many"),
            unnamed: Arc::new(Concerns::of(rules, |selector| !selector.names_resource())),
            known: HashMap::default(),
        }
    }

    /// `None` if no rule can care about this resource.
    pub fn concerns(&mut self, rules: &[Armed], resource: &ResourceId) -> Option<Arc<Concerns>> {
        let concerns = match self.known.get(resource) {
            Some(known) => known,
            None if self.literals.patterns_len() == 0 => &self.unnamed,
            None => {
                let names = ResourceNames::of(resource);
                let found = match names.0.iter().any(|name| self.literals.is_match(name)) {
                    true => Arc::new(Concerns::of(rules, |selector| selector.concerns(&names))),
                    false => self.unnamed.clone(),
                };
                self.known.entry(resource.clone()).or_insert(found)
            }
        };
        concerns.any.then(|| concerns.clone())
    }
}

/// The places, in the list of rules, of the rules that one resource concerns.
#[derive(Debug, Default)]
pub struct Concerns {
    pub before_backend: ByRole,
    /// Those that replace the answer come before those that change it.
    pub after_backend: ByRole,
    pub opening: Vec<usize>,
    pub closing: Vec<usize>,
    pub keep_bodies: bool,
    pub count_pages: bool,
    any: bool,
}

type ByRole = [Vec<usize>; ROLES.len()];

impl Concerns {
    fn of(rules: &[Armed], is_named: impl Fn(&Selector) -> bool) -> Self {
        let cued = |cue: &Option<Cue>| cue.as_ref().is_some_and(|cue| is_named(&cue.selector));
        let (mut concerns, mut changing) = (Self::default(), ByRole::default());
        for (index, armed) in rules.iter().enumerate() {
            let rule = &armed.rule.0;
            let selected = is_named(&rule.selector);
            let (opens, closes) = (cued(&rule.trigger.from), cued(&rule.trigger.until));
            let lists = match &rule.effect {
                effect if effect.skips_backend() => &mut concerns.before_backend,
                Effect::Stale | Effect::Cut(_) => &mut concerns.after_backend,
                _ => &mut changing,
            };
            for role in ROLES.into_iter().filter(|&role| selected && rule.selector.has_role(role)) {
                lists[role as usize].push(index);
            }
            concerns.opening.extend(opens.then_some(index));
            concerns.closing.extend(closes.then_some(index));
            concerns.keep_bodies |= rule.needs.bodies && (selected || opens);
            concerns.count_pages |= rule.needs.pages && selected;
            concerns.any |= selected || opens || closes;
        }
        for (list, changing) in concerns.after_backend.iter_mut().zip(changing) {
            list.extend(changing);
        }
        concerns
    }
}
