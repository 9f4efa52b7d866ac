//! A rule, as it is written and as it is used.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::Edit;
use super::event::{Cue, Stage};
use super::selector::{ResourcePattern, Roles, Selector, Where};
use super::syntax::{Many, Span};
use super::template::Needs;
use super::trigger::{Beat, Chance, Draw, Key, Skip, Times, Trigger};
use crate::arm::Role;
use crate::error::{Error, Result};
use crate::exchange::Cut;

/// A selector, a trigger and an effect. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Rule(pub(super) Arc<Parts>);

#[derive(Debug)]
pub(super) struct Parts {
    pub names: Names,
    pub assists: bool,
    pub selector: Selector,
    pub trigger: Trigger,
    pub effect: Effect,
    pub delay: Option<Delay>,
    pub needs: Needs,
}

#[derive(Debug)]
pub(super) struct Names {
    /// What marks an exchange: the preset's name, or the rule's.
    pub shown: String,
    /// What the user asked for: the preset with its parameters, or the rule's name.
    pub label: String,
    /// The file or preset within which `fired` looks for a rule.
    pub source: String,
    /// What `fired` calls it there.
    pub local: String,
}

impl Rule {
    /// The rule's name, or the preset's with the parameters that it was given.
    pub fn label(&self) -> &str {
        &self.0.names.label
    }

    /// The rules that its events wait for.
    pub(super) fn follows(&self) -> impl Iterator<Item = &str> {
        let trigger = &self.0.trigger;
        trigger.from.iter().chain(&trigger.until).filter_map(|cue| match &cue.stage {
            Stage::Fired(name) => Some(name.as_str()),
            Stage::Accepted | Stage::Finished => None,
        })
    }
}

#[derive(Debug)]
pub(super) enum Effect {
    Reply(Edit),
    Edit(Edit),
    Stale,
    Cut(Cutting),
    /// The rule has only its delay.
    None,
}

impl Effect {
    pub fn skips_backend(&self) -> bool {
        matches!(self, Self::Reply(_) | Self::Cut(Cutting { at: Point::Before, .. }))
    }
}

/// A selector (`role`, `on`, `where`), a trigger and an effect.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Rule")]
pub(super) struct Written {
    /// What logs, cassettes and other rules call it.
    pub name: Option<String>,
    /// The default is `any`.
    #[serde(default)]
    role: Many<Roles>,
    /// The default is every resource. A poll has the resource of its write.
    #[serde(default)]
    on: Many<ResourcePattern>,
    /// It only prepares for another rule, so it need not fire, and its firings are not counted.
    #[serde(default)]
    assists: bool,
    r#where: Option<Where>,

    /// The event that opens the window, each time it happens. The default is the first match.
    from: Option<Cue>,
    /// What to let through first.
    skip: Option<Skip>,
    /// How many hits close the window. The default is "always".
    #[serde(default)]
    times: Times,
    /// How long the window stays open after `skip`.
    lasts: Option<Span>,
    /// The event that closes the window.
    until: Option<Cue>,
    /// Start again, with `skip`, after `times` or `lasts` has closed the window.
    #[serde(default)]
    reopen: bool,
    /// A pattern that matches follow, over and over.
    #[serde(default)]
    cycle: Vec<Beat>,
    /// The probability of a hit, drawn from the seed.
    chance: Option<Chance>,
    /// The default is `window` if `key` is `operation`, and `request` otherwise.
    draw: Option<Draw>,
    /// The default is `resource`.
    #[serde(default)]
    key: Key,

    /// Answer without asking the backend. The status is 200 unless one is given.
    reply: Option<Edit>,
    /// Change the backend's answer.
    edit: Option<Edit>,
    /// Answer a read or a list as it stood before the write in `from`.
    #[serde(default)]
    stale: bool,
    /// End the connection.
    cut: Option<Cutting>,
    /// Slow the answer down, alone or with another effect.
    delay: Option<Delay>,
}

impl Written {
    pub fn build(self, names: Names) -> Result<Rule> {
        let effect = match (self.reply, self.edit, self.stale, self.cut) {
            (Some(reply), None, false, None) => Effect::Reply(reply),
            (None, Some(edit), false, None) => Effect::Edit(edit),
            (None, None, true, None) => Effect::Stale,
            (None, None, false, Some(cut)) => Effect::Cut(cut),
            (None, None, false, None) => Effect::None,
            _ => {
                return Err(Error::new(
                    "this rule has more than one of `reply`, `edit`, `stale` and `cut`",
                    "give each a rule of its own",
                ));
            }
        };
        let selector = Selector::new(&self.role, self.on, self.r#where);
        let mut needs = match &effect {
            Effect::Reply(edit) | Effect::Edit(edit) => edit.needs(),
            Effect::Stale => Needs { event: true, bodies: true, pages: true, answer: true },
            Effect::Cut(_) | Effect::None => Needs::default(),
        };
        needs.answer |= selector.needs_answer();
        needs.pages |= selector.needs_pages();
        let per_operation = matches!(self.key, Key::Operation);
        let trigger = Trigger {
            from: self.from,
            until: self.until,
            skip: self.skip.unwrap_or(Skip::Matches(0)),
            times: self.times,
            lasts: self.lasts,
            reopen: self.reopen,
            cycle: self.cycle,
            chance: self.chance,
            draw: self.draw.unwrap_or(if per_operation { Draw::Window } else { Draw::Request }),
            key: self.key,
        };
        let parts = Parts {
            names,
            assists: self.assists,
            selector,
            trigger,
            effect,
            delay: self.delay,
            needs,
        };
        match parts.mistake() {
            Some((problem, remedy)) => Err(Error::new(problem, remedy)),
            None => Ok(Rule(Arc::new(parts))),
        }
    }
}

impl Parts {
    /// What the fields get wrong together, and the remedy.
    fn mistake(&self) -> Option<(&'static str, &'static str)> {
        let delays = self.delay.is_some_and(|it| it.answer.is_some() || it.trickle.is_some());
        let reads = [Role::Read, Role::List, Role::Poll].map(|role| self.selector.has_role(role));
        match &self.effect {
            Effect::None if !delays => Some((
                "this rule has no effect",
                "add `reply`, `edit`, `stale`, `cut`, `delay.answer` or `delay.trickle`",
            )),
            Effect::Stale if self.trigger.from.is_none() => Some((
                "`stale` answers as things stood before an event, and this rule has none",
                "add one, such as `from.role = \"update\"`",
            )),
            Effect::Stale if !reads.contains(&true) => {
                Some(("only reads and lists can be stale", "use `role = [\"read\", \"list\"]`"))
            }
            _ if self.needs.event && self.trigger.from.is_none() => Some((
                "a placeholder quotes the event, and this rule has none",
                "add `from`, or take `event.` out of the placeholder",
            )),
            effect if self.needs.answer && effect.skips_backend() => Some((
                "this rule looks at the answer, but its effect comes before the backend is asked",
                "use `edit` in place of `reply`, or cut `after`",
            )),
            Effect::Reply(edit) | Effect::Edit(edit) => edit.mistake(),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Cutting {
    pub at: Point,
    /// The default is `reset`.
    pub by: Option<Cut>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Point {
    /// The backend never sees the request.
    Before,
    /// The request takes effect, and no answer arrives.
    After,
    /// Half of the body arrives.
    Body,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delay {
    /// How long to hold the answer back.
    pub answer: Option<Wait>,
    /// How long to take over sending the body.
    pub trickle: Option<Span>,
}

/// A span of time such as "30s", or "forever".
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) enum Wait {
    For(Duration),
    Forever,
}

impl TryFrom<String> for Wait {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "forever" {
            return Ok(Self::Forever);
        }
        Span::try_from(text).map(|span| Self::For(span.0)).map_err(|it| it + ", or `forever`")
    }
}
