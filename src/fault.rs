//! Rules that make ARM misbehave.
//!
//! A rule is a selector (which exchanges), a trigger (when) and an effect (what happens). Each
//! exchange passes through [`Faults::choose`] before the backend and [`Faults::apply`] after it.
//! Both only decide: the time and the seed are passed in, and the proxy does the waiting.

mod armed;
mod concerns;
mod dice;
mod edit;
mod event;
mod faulted;
mod file;
mod firings;
mod history;
mod json;
mod page;
mod preset;
mod reshape;
mod rule;
mod scene;
mod selector;
mod stale;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod trigger;
mod variable;

use std::sync::Arc;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use armed::Armed;
use concerns::{Concerns, Index};
use event::Stage;
pub use faulted::Faulted;
pub use file::{joined, parse, parse_json, schema};
pub use firings::{Firing, Firings};
use history::{History, Record};
pub use preset::{COMMON_KEYS, CommonKey, Family, Parameter, Preset, preset, presets};
use rule::Effect;
pub use rule::Rule;
use scene::Scene;
pub use selector::ResourcePattern;
pub use syntax::{Many, Span};
use template::Context;

use crate::arm::{Call, Progress, Role, Service};
use crate::exchange::{Outcome, Request};

/// The rules of one run, with all that they have counted and seen.
#[derive(Debug)]
pub struct Faults {
    rules: Vec<Armed>,
    seed: u64,
    index: Index,
    history: History,
    events: u64,
    firings: Firings,
}

/// A point in a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    /// The run's clock, which is virtual where the provider's is.
    pub elapsed: Duration,
    pub wall: jiff::Timestamp,
}

/// What was decided before the backend.
#[derive(Debug, Default)]
pub struct Choice {
    /// The rule that stands in for the backend, and what it made.
    instead: Option<Box<(Rule, Faulted)>>,
    request: Option<Box<Request>>,
}

impl Choice {
    pub fn asks_backend(&self) -> bool {
        self.instead.is_none()
    }

    /// What to send to the backend, if not the client's own request.
    pub fn request(&self) -> Option<&Request> {
        self.request.as_deref()
    }
}

impl Faults {
    pub fn new(rules: Vec<Rule>, seed: u64) -> Self {
        let mut faults = Self {
            rules: Vec::new(),
            seed,
            index: Index::new(&[]),
            history: History::default(),
            events: 0,
            firings: Firings::default(),
        };
        faults.add(rules);
        faults
    }

    /// Lets the first matching `reply`, or cut `before`, stand in for the backend.
    pub fn choose(&mut self, call: &Call, request: &Request, now: Moment) -> Choice {
        let mut choice = Choice::default();
        if call.role == Role::List {
            choice.request = page::for_backend(request).map(Box::new);
        }
        let role = call.role as usize;
        let Some(concerns) = self.concerns(call).filter(|it| !it.before_backend[role].is_empty())
        else {
            return choice;
        };
        let record = self.history.recall(call, request, now);
        let scene = Scene::of(call, request, &record, now);
        let nothing = Faulted::from(Outcome::Unanswered);
        choice.instead = concerns.before_backend[role].iter().find_map(|&index| {
            let faulted = self.try_rule(index, &scene, &nothing)?;
            Some(Box::new((self.rules[index].rule.clone(), faulted)))
        });
        choice
    }

    /// Notes the exchange's events, then applies the first matching `stale` or `cut`, and every
    /// matching `edit` and `delay`. `truth` is the backend's outcome, if it was asked.
    pub fn apply(
        &mut self,
        choice: Choice,
        call: &Call,
        request: &Request,
        truth: Option<Outcome>,
        now: Moment,
    ) -> Faulted {
        let (mut fired, faulted) = match choice.instead {
            Some(instead) => (vec![instead.0], instead.1),
            None => (Vec::new(), truth.unwrap_or(Outcome::Unanswered).into()),
        };
        let Some(concerns) = self.concerns(call) else {
            return faulted;
        };
        let mut replaced = !fired.is_empty();
        if let Some(truth) = faulted.delivery.outcome.response()
            && concerns.keep_bodies
            && !replaced
            && !call.changes_state()
        {
            self.history.note_body(call, truth);
        }
        let record = self.history.recall(call, request, now);
        let progress = Progress::of(call, &faulted.delivery.outcome);
        let scene = Scene {
            answer: faulted.delivery.outcome.response(),
            terminal: matches!(progress, Progress::Ended(_)),
            ..Scene::of(call, request, &record, now)
        };
        if let Some(truth) = scene.answer.filter(|_| concerns.keep_bodies && !replaced)
            && call.changes_state()
        {
            self.history.note_body(call, truth);
        }
        self.note_milestones(&concerns, &scene, &record, progress);

        let mut changed = None;
        for &index in &concerns.after_backend[call.role as usize] {
            let replaces =
                matches!(self.rules[index].rule.0.effect, Effect::Stale | Effect::Cut(_));
            if !(replaces && replaced)
                && let Some(next) =
                    self.try_rule(index, &scene, changed.as_ref().unwrap_or(&faulted))
            {
                changed = Some(next);
                replaced |= replaces;
                fired.push(self.rules[index].rule.clone());
            }
        }
        self.log(&fired, &scene);
        let faulted = changed.unwrap_or(faulted);
        let sent = faulted.delivery.outcome.response();
        for rule in &fired {
            let scene = Scene { answer: sent, ..Scene::of(call, request, &record, now) };
            self.note_firing(&concerns, rule, &scene, &record);
        }
        if let Some(write) = record.write.as_ref().filter(|_| call.changes_state())
            && (progress != Progress::Silent || faulted.delivery.outcome.is_success())
        {
            self.history.note_write(call, write, sent);
        }
        if let Some(sent) = sent.filter(|_| concerns.count_pages && call.role == Role::List) {
            self.history.note_page(record.page, sent);
        }
        faulted
    }

    /// A rule that would change nothing does not fire, and is not counted in its window.
    fn try_rule(&mut self, index: usize, scene: &Scene<'_>, so_far: &Faulted) -> Option<Faulted> {
        let armed = &mut self.rules[index];
        let found = armed.select(scene)?;
        let event = found.event.as_ref().map(|event| event.scene());
        let context = Context { scene, event: event.as_ref(), dice: found.dice };
        let faulted = so_far.after(&armed.rule, context)?;
        armed.fires(scene, &found).then_some(faulted)
    }

    /// A preset counts once for an exchange, however many of its rules fired.
    fn log(&mut self, fired: &[Rule], scene: &Scene<'_>) {
        let labels: IndexSet<&str> =
            fired.iter().filter(|rule| !rule.0.assists).map(Rule::label).collect();
        for label in labels {
            self.firings.note(label, scene);
        }
    }

    fn note_milestones(
        &mut self,
        concerns: &Concerns,
        scene: &Scene<'_>,
        record: &Record,
        progress: Progress,
    ) {
        let Some(answer) = scene.answer else { return };
        if concerns.opening.is_empty() && concerns.closing.is_empty() {
            return;
        }
        let writes = scene.call.changes_state();
        if !writes {
            self.note_event(concerns, scene, record, |_, stage| !matches!(stage, Stage::Fired(_)));
        } else if progress != Progress::Silent {
            self.note_event(concerns, scene, record, |_, stage| *stage == Stage::Accepted);
        }
        if let Some(write) =
            scene.write.filter(|write| write.finishes(scene.call, progress, answer))
        {
            let ending = Scene {
                role: write.role,
                answer: scene.answer,
                terminal: true,
                ..Scene::of(scene.call, &write.request, record, scene.now)
            };
            self.note_event(concerns, &ending, record, |_, stage| *stage == Stage::Finished);
        }
    }

    fn note_firing(
        &mut self,
        concerns: &Concerns,
        rule: &Rule,
        scene: &Scene<'_>,
        record: &Record,
    ) {
        let names = &rule.0.names;
        self.note_event(concerns, scene, record, |waiting, stage| {
            matches!(stage, Stage::Fired(name) if *name == names.local)
                && waiting.0.names.source == names.source
        });
    }

    /// Opens, then closes, the windows of the rules that wait for this.
    fn note_event(
        &mut self,
        concerns: &Concerns,
        scene: &Scene<'_>,
        record: &Record,
        is_awaited: impl Fn(&Rule, &Stage) -> bool,
    ) {
        let opening = concerns.opening.iter().map(|&index| (index, true));
        for (index, opens) in opening.chain(concerns.closing.iter().map(|&index| (index, false))) {
            let armed = &mut self.rules[index];
            let trigger = &armed.rule.0.trigger;
            let (cue, events) = match opens {
                true => (&trigger.from, &mut armed.opening),
                false => (&trigger.until, &mut armed.closing),
            };
            if let Some(cue) = cue
                && is_awaited(&armed.rule, &cue.stage)
                && cue.selector.matches(scene)
            {
                self.events += 1;
                events.note(cue, scene, record, self.events);
            }
        }
    }

    /// `None` if no rule can care about this call, which is then not remembered either.
    fn concerns(&mut self, call: &Call) -> Option<Arc<Concerns>> {
        if self.rules.is_empty() || call.service == Service::StateBackend {
            return None;
        }
        self.index.concerns(&self.rules, &call.resource)
    }

    pub fn firings(&self) -> &Firings {
        &self.firings
    }

    /// The labels of the rules, and of the presets, that have not fired at all.
    pub fn never_fired(&self) -> Vec<String> {
        let unused = self.counts().into_iter().filter(|(_, count)| *count == 0);
        unused.map(|(label, _)| label).collect()
    }

    /// Every rule or preset in force, by its label, with how often it fired.
    pub fn counts(&self) -> IndexMap<String, u64> {
        self.firings.counts.clone()
    }

    /// Adds rules after the others. Any with the same label are replaced, counters and all.
    pub fn add(&mut self, rules: Vec<Rule>) {
        let labels: IndexSet<&str> = rules.iter().map(Rule::label).collect();
        self.remove_where(|rule| labels.contains(rule.label()));
        let counted = rules.iter().filter(|rule| !rule.0.assists);
        self.firings.counts.extend(counted.map(|rule| (rule.label().to_owned(), 0)));
        self.rules.extend(rules.into_iter().map(|rule| Armed::new(rule, self.seed)));
        self.index = Index::new(&self.rules);
    }

    /// Takes out the rules with this label or this preset's name, and says whether there were any.
    pub fn remove(&mut self, name: &str) -> bool {
        self.remove_where(|rule| rule.label() == name || rule.0.names.shown == name)
    }

    /// Takes out every rule.
    pub fn clear(&mut self) {
        self.remove_where(|_| true);
    }

    fn remove_where(&mut self, unwanted: impl Fn(&Rule) -> bool) -> bool {
        let mut any = false;
        for removed in self.rules.extract_if(.., |armed| unwanted(&armed.rule)) {
            self.firings.counts.shift_remove(removed.rule.label());
            any = true;
        }
        self.index = Index::new(&self.rules);
        any
    }

    /// Keeps the rules, and forgets their counters, the history and the firings.
    pub fn reset(&mut self) {
        *self = Self::new(self.rules.drain(..).map(|armed| armed.rule).collect(), self.seed);
    }
}
