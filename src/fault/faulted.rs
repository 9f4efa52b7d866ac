//! What effects do to an outcome.

use http::header::RETRY_AFTER;
use http::{HeaderName, StatusCode};

use super::rule::{Effect, Point, Rule, Wait};
use super::stale;
use super::template::Context;
use crate::exchange::{Cut, Delivery, Failure, Framing, Outcome, Response};

/// An outcome after the rules have had their turn.
#[derive(Debug, Clone, PartialEq)]
pub struct Faulted {
    pub delivery: Delivery,
    /// The names of the rules or presets that fired, each once.
    pub fired: Vec<String>,
    /// Headers that a rule set or removed, which pacing is to leave alone.
    pub set_headers: Vec<HeaderName>,
}

impl From<Outcome> for Faulted {
    fn from(outcome: Outcome) -> Self {
        Self { delivery: outcome.into(), fired: Vec::new(), set_headers: Vec::new() }
    }
}

impl Faulted {
    /// This after one more rule, unless the rule would change nothing.
    pub(super) fn after(&self, rule: &Rule, context: Context<'_>) -> Option<Self> {
        let mut next = self.clone();
        let delivery = &mut next.delivery;
        match &rule.0.effect {
            Effect::Reply(edit) | Effect::Edit(edit) => {
                if rule.0.effect.skips_backend() {
                    delivery.outcome = Response::new(StatusCode::OK).into();
                    // A bare reply has just the headers that it asks for.
                    if !edit.usual_headers {
                        next.set_headers.push(RETRY_AFTER);
                    }
                }
                edit.apply(delivery.outcome.response_mut()?, context);
                if edit.chunked && delivery.framing == Framing::Whole {
                    delivery.framing = Framing::Chunked;
                }
                next.set_headers.extend(edit.header_names());
            }
            Effect::Stale => {
                delivery.outcome = stale::answer(delivery.outcome.response()?, context)?.into();
            }
            Effect::Cut(cut) if cut.at == Point::Body => {
                delivery.outcome.response().filter(|answer| !answer.body.is_empty())?;
                delivery.framing = Framing::Broken(cut.by.unwrap_or(Cut::Reset));
            }
            Effect::Cut(cut) => {
                let failure = Failure::new(cut.by.unwrap_or(Cut::Reset), "a fault cut it");
                delivery.outcome = Outcome::Failure(failure);
            }
            Effect::None => {}
        }
        match rule.0.delay.and_then(|delay| delay.answer) {
            Some(Wait::For(span)) => delivery.delay = delivery.delay.saturating_add(span),
            Some(Wait::Forever) => delivery.outcome = Outcome::Unanswered,
            None => {}
        }
        if let Some(span) = rule.0.delay.and_then(|delay| delay.trickle)
            && !matches!(delivery.framing, Framing::Broken(_))
        {
            delivery.framing = Framing::Trickled(span.0);
        }
        // Retries that pacing hurried would all fall inside a window that is a span of time.
        if rule.0.trigger.lasts.is_some() {
            next.set_headers.push(RETRY_AFTER);
        }
        if !next.fired.contains(&rule.0.names.shown) {
            next.fired.push(rule.0.names.shown.clone());
        }
        let changed = next.delivery != self.delivery || rule.0.effect.skips_backend();
        changed.then_some(next)
    }
}
