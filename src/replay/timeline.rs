//! The recorded writes that bear on one resource or list.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use super::edits::{self, Edit};
use super::{Replay, Tape};
use crate::arm::{ResourceId, Role};
use crate::exchange::{Body, Response};

/// In the order of the tape.
pub struct Timeline {
    resource: ResourceId,
    pub events: Vec<Event>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub write: usize,
    pub bearing: Bearing,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bearing {
    /// It makes, changes or removes the resource itself: no answer from the other side of it will do.
    Own,
    /// It is to a child, a member, the parent or something that refers to the resource, or was refused.
    Side,
}

/// Where a run stands on a timeline, as places on the tape.
pub struct Standing {
    /// The last of the resource's own writes that has been repeated.
    pub own: Option<usize>,
    /// The last write of either bearing that has, short of `barrier`.
    pub latest: Option<usize>,
    /// The first write after `latest`. Answers between the two fit exactly.
    pub next: usize,
    /// The first own write after `own`.
    pub barrier: usize,
}

impl Replay {
    /// The timeline of a resource's body or, with `of_action`, of what actions such as `listKeys` answer.
    pub(super) fn timeline(&mut self, resource: &ResourceId, of_action: bool) -> Arc<Timeline> {
        let work_out = || Arc::new(Timeline::new(&self.tape, resource, of_action));
        self.timelines.entry((resource.clone(), of_action)).or_insert_with(work_out).clone()
    }
}

impl Timeline {
    fn new(tape: &Tape, resource: &ResourceId, of_action: bool) -> Self {
        let mut events = Vec::new();
        let mut add = |writes: &[usize], is_own: &dyn Fn(usize, Role) -> bool| {
            events.extend(writes.iter().map(|&write| {
                let was_refused = tape.status(write).is_some_and(|status| status >= 400);
                Event {
                    write,
                    bearing: if !was_refused && is_own(write, tape.calls[write].role) {
                        Bearing::Own
                    } else {
                        Bearing::Side
                    },
                }
            }));
        };
        add(tape.writes_to(resource), &|_, role| {
            role != if of_action { Role::Update } else { Role::Action }
        });
        for ancestor in resource.ancestors() {
            add(tape.writes_to(&ancestor), &|write, role| {
                role == Role::Delete
                    || (!resource.is_collection() && writes_child(tape, write, resource))
            });
        }
        if resource.is_collection() {
            let (scope, kind) = (resource.parent().unwrap_or(ResourceId::new("")), resource.kind());
            let lists_any = kind.eq_ignore_ascii_case("Microsoft.Resources/resources");
            for (written, writes) in tape.writes_under(&scope) {
                // A group's delete takes its members with it.
                if lists_any || written.is_group() || written.kind().eq_ignore_ascii_case(&kind) {
                    add(writes, &|_, _| false);
                }
            }
        } else if resource.segments().count() > 4 || resource.host().is_some() {
            tape.writes_under(resource).for_each(|(_, writes)| add(writes, &|_, _| false));
            tape.mentioning(resource).for_each(|other| add(tape.writes_to(other), &|_, _| false));
        }
        events.sort_unstable();
        events.dedup_by_key(|event| event.write);
        Self { resource: resource.clone(), events }
    }

    pub fn standing(&self, replayed: &BTreeSet<usize>) -> Standing {
        let is_own = |event: &Event| event.bearing == Bearing::Own;
        let own =
            self.events.iter().rposition(|event| is_own(event) && replayed.contains(&event.write));
        let after_own = own.map_or(0, |own| own + 1);
        let barrier = self.events[after_own..]
            .iter()
            .position(is_own)
            .map_or(self.events.len(), |offset| after_own + offset);
        let latest =
            self.events[..barrier].iter().rposition(|event| replayed.contains(&event.write));
        let place = |index: usize| self.events.get(index).map_or(usize::MAX, |event| event.write);
        Standing {
            own: own.map(place),
            latest: latest.map(place),
            next: place(latest.map_or(0, |latest| latest + 1)),
            barrier: place(barrier),
        }
    }

    /// The writes before `place` that this run has not made, latest first.
    pub fn skipped<'a>(
        &'a self,
        place: usize,
        replayed: &'a BTreeSet<usize>,
    ) -> impl Iterator<Item = usize> {
        let earlier = &self.events[..self.events.partition_point(|event| event.write < place)];
        earlier.iter().rev().map(|event| event.write).filter(|write| !replayed.contains(write))
    }

    /// Brings the answer at `place` into line with this run: without the effect of the writes that
    /// it skipped, and with that of later ones that it has made, as far as `answers` show them.
    pub fn align(
        &self,
        tape: &Tape,
        replayed: &BTreeSet<usize>,
        answers: &[usize],
        place: usize,
        response: &mut Response,
    ) {
        let skipped: Vec<usize> = self.skipped(place, replayed).collect();
        let ahead: Vec<usize> = self
            .events
            .iter()
            .map(|event| event.write)
            .filter(|write| *write > place && replayed.contains(write))
            .collect();
        let is_in_line = (skipped.is_empty() && ahead.is_empty()) || !response.status.is_success();
        let Some(recorded) = (!is_in_line).then(|| response.body.json()).flatten() else { return };
        let mut body = recorded.clone();
        // After its last write nobody may have read the resource, but the write's own answer shows it.
        let written = tape
            .writes_to(&self.resource)
            .iter()
            .filter(|&&write| tape.shows_resource(place) && tape.shows_resource(write));
        let mut answers: Vec<usize> = answers.iter().chain(written).copied().collect();
        answers.sort_unstable();
        let answers = &answers;
        skipped
            .into_iter()
            .flat_map(|write| self.effect(tape, answers, write))
            .for_each(|edit| edit.revert(&mut body));
        ahead
            .into_iter()
            .flat_map(|write| self.effect(tape, answers, write))
            .for_each(|edit| edit.make(&mut body));
        if body != recorded {
            response.body = Body::from(&body);
        }
    }

    /// How the answers on either side of a write differ because of it.
    fn effect(&self, tape: &Tape, answers: &[usize], write: usize) -> Vec<Edit> {
        let written = &tape.calls[write].resource;
        let next = self
            .events
            .iter()
            .map(|event| event.write)
            .find(|&other| other > write)
            .unwrap_or(usize::MAX);
        let first_later = || {
            answers
                .iter()
                .find(|&&answer| answer > write && tape.exchanges[answer].outcome.is_success())
                .and_then(|&answer| Some((answer, tape.body(answer)?)))
        };
        let Some((end, after)) = tape
            .body_before(answers, next)
            .filter(|(answer, _)| *answer >= write)
            .or_else(first_later)
        else {
            return Vec::new();
        };
        let before = tape.body_before(answers, write);
        let start = before.as_ref().map(|(answer, _)| *answer);
        let mut edits = edits::between(&before.map_or(json!({}), |(_, body)| body), &after);
        let is_rival = |other: usize| {
            other != write
                && (*written != self.resource || tape.calls[other].resource == self.resource)
        };
        let acted_alone = start.is_some_and(|start| {
            !self
                .events
                .iter()
                .any(|event| (start..end).contains(&event.write) && is_rival(event.write))
        });
        if !acted_alone {
            edits.retain(|edit| !written.contains(&self.resource) && edit.concerns(written));
        }
        edits
    }
}

/// What a recorded write changed of the resource as it had last been read.
pub fn recorded_change(tape: &Tape, write: usize) -> Option<Vec<Edit>> {
    let (_, read) = tape.body_before(&tape.reads_of(&tape.calls[write].resource), write)?;
    Some(edits::requested(&read, &tape.exchanges[write].request.body.json()?))
}

/// Whether a write to a parent, such as a load balancer, is what makes or removes this child.
fn writes_child(tape: &Tape, write: usize, child: &ResourceId) -> bool {
    let (request, written) = (&tape.exchanges[write].request, &tape.calls[write].resource);
    if request.method != Method::PUT || written.is_group() || child.without_last(2) != *written {
        return false;
    }
    let created = || {
        Some(edits::between(
            &json!({ "properties": {} }),
            &request.body.json().unwrap_or(Value::Null),
        ))
    };
    recorded_change(tape, write)
        .or_else(created)
        .is_some_and(|edits| edits.iter().any(|edit| edit.is_to_item(child.name())))
}
