//! Which recorded resource a live name stands for.

use std::borrow::Cow;
use std::cmp::Reverse;

use serde_json::Value;

use super::bindings::{self, Binding, Bound};
use super::compare::{Comparison, generated_part, meaning, shared_ends};
use super::substitution::Substitution;
use super::writes::{Fit, Match};
use super::{Miss, Played, Question, Replay, Tape, Tolerance};
use crate::arm::{Call, Identity, ResourceId, Role};
use crate::exchange::Request;

impl Replay {
    pub(super) fn comparison(&self) -> Comparison<'_> {
        Comparison::new(&self.position.bindings, self.tape.open())
    }

    pub(super) fn bind_identity(&mut self, live: &Identity) {
        let Some(recorded) = &self.tape.about().identity else { return };
        let pairs = [
            (&recorded.tenant, &live.tenant),
            (&recorded.client, &live.client),
            (&recorded.principal, &live.principal),
        ];
        let differing = pairs.into_iter().filter(|(recorded, live)| recorded != live);
        self.position.bindings.extend(
            &ResourceId::new(""),
            differing.map(|(recorded, live)| Binding::new(Bound::StandIn, recorded, live)),
        );
    }

    /// Pairs a subscription, when it is first seen, with a recorded one that is still free.
    pub(super) fn bind_subscription(&mut self, call: &Call) {
        let Some(live) = call.resource.subscription() else { return };
        let bound = || self.position.bindings.of_kind(Bound::Subscription);
        if bound().any(|binding| binding.live.eq_ignore_ascii_case(live)) {
            return;
        }
        let is_free = |recorded: &&String| {
            !bound().any(|binding| binding.recorded.eq_ignore_ascii_case(recorded))
        };
        let free: Vec<&String> = self.tape.subscriptions.iter().filter(is_free).collect();
        let has_resource = |recorded: &&String| {
            let moved = self
                .position
                .bindings
                .to_recorded(call.resource.as_str())
                .replacen(live, recorded, 1);
            self.tape.knows(&moved.into())
        };
        // Start-up calls look alike in every subscription, so they cannot choose among several.
        let guess = || {
            free.iter()
                .copied()
                .find(has_resource)
                .or(free.first().copied())
                .filter(|_| free.len() == 1 || call.startup.is_none())
        };
        if let Some(recorded) =
            free.iter().copied().find(|recorded| recorded.eq_ignore_ascii_case(live)).or_else(guess)
        {
            let binding = Binding::new(Bound::Subscription, recorded, live);
            self.position.bindings.extend(&call.resource, [binding]);
        }
    }

    /// The request's resource as the cassette names it.
    pub(super) fn recorded_name(
        &self,
        call: &Call,
        request: &Request,
    ) -> Result<ResourceId, Box<Miss>> {
        let bindings = &self.position.bindings;
        let recorded = bindings.to_recorded(call.resource.as_str());
        let back = bindings.to_live(&recorded);
        if call.startup.is_none() && !back.eq_ignore_ascii_case(call.resource.as_str()) {
            return Err(Miss::new(
                request,
                format!(
                    "this run already uses the recording of that name for {back}, so this is one more than the cassette holds"
                ),
            ));
        }
        Ok(match recorded {
            Cow::Borrowed(_) => call.resource.clone(),
            Cow::Owned(recorded) => recorded.into(),
        })
    }

    /// Binds what was redacted out of a recorded path, such as a company's name, if that makes it this one.
    pub(super) fn bind_stand_ins(&mut self, question: &Question) -> bool {
        if self.tape.about().stand_ins.is_empty() || self.tape.knows(&question.resource) {
            return false;
        }
        let (live, depth) = (&question.call.resource, question.resource.segments().count());
        let found =
            self.tape.resources().filter(|recorded| recorded.segments().count() == depth).find_map(
                |recorded| {
                    let mut compared = self.comparison();
                    let fits = compared.strings("id", recorded.as_str(), live.as_str());
                    let only_stand_ins = !compared.proposed.is_empty()
                        && compared.proposed.iter().all(|binding| binding.bound == Bound::StandIn);
                    (fits && only_stand_ins).then_some(compared.proposed)
                },
            );
        found.map(|bindings| self.position.bindings.extend(live, bindings)).is_some()
    }

    /// Finds the recorded create that a write under a new name repeats.
    pub(super) fn match_new_name(
        &self,
        question: &Question,
        live: &Value,
    ) -> Result<Match, Box<Miss>> {
        let Question { request, resource, .. } = question;
        let mut nearest: Option<(usize, Comparison)> = None;
        // A binding renames everywhere, so it cannot take a name that this run uses as it is.
        let is_free = |recorded: &&ResourceId| {
            !resource
                .without_last(1)
                .segments()
                .any(|segment| segment.eq_ignore_ascii_case(recorded.name()))
        };
        let candidates = self.unclaimed_beside(&self.tape, resource).into_iter().filter(is_free);
        for recorded in candidates.filter(|_| request.method == http::Method::PUT) {
            let write = self.tape.writes_to(recorded)[0];
            let mut compared = self.comparison();
            compared.propose(name_binding(recorded.name(), question.call.resource.name()));
            let compared = compared.of(&meaning(&self.tape.exchanges[write].request), live);
            if compared.matches() {
                return Ok(Match { write, bindings: compared.proposed, fit: Fit::Whole });
            }
            if nearest
                .as_ref()
                .is_none_or(|(_, nearest)| compared.differences.len() < nearest.differences.len())
            {
                nearest = Some((write, compared));
            }
        }
        match nearest {
            Some((write, nearest))
                if question.tolerance == Tolerance::Lenient
                    && is_same_but_for_version(&nearest) =>
            {
                Ok(Match { write, bindings: nearest.proposed, fit: Fit::Adapted })
            }
            Some((write, nearest)) => Err(Miss::differs(
                request,
                &self.tape.exchanges[write].request,
                nearest.differences,
            )),
            None => Err(self.unrecorded(question)),
        }
    }

    /// Answers the check that a client makes before it creates something under a new name. Any
    /// recorded check of a name that is still unclaimed will do, so nothing is bound yet.
    pub(super) fn check_new_name(&mut self, question: &Question) -> Option<Played> {
        let Question { call, request, resource, tolerance } = question;
        let (tape, live) = (self.tape.clone(), meaning(request));
        let name = live["body"]["name"].as_str().filter(|_| call.action.is_some());
        if name.is_none() && tape.knows(resource) {
            return None;
        }
        let checked: Vec<&ResourceId> = match name {
            Some(_) => vec![resource],
            None => match self.unclaimed_beside(&tape, resource) {
                // Soft-deleted vaults and the like are looked for under a path of their own.
                none if none.is_empty() => tape
                    .resources()
                    .filter(|known| {
                        known.without_last(1) == resource.without_last(1)
                            && self.is_unclaimed_name(known.name())
                    })
                    .collect(),
                unclaimed => unclaimed,
            },
        };
        let threads = checked.into_iter().flat_map(|checked| {
            tape.threads_like(checked, &request.method, call.action.as_deref())
        });
        let (place, binding) = threads.map(|thread| thread[0]).find_map(|place| {
            let recorded = meaning(&tape.exchanges[place].request);
            let binding = match name {
                Some(name) => name_binding(
                    recorded["body"]["name"]
                        .as_str()
                        .filter(|recorded| self.is_unclaimed_name(recorded))?,
                    name,
                ),
                None => (tape.status(place) == Some(404)).then(|| {
                    name_binding(tape.calls[place].resource.name(), call.resource.name())
                })?,
            };
            let mut compared = self.comparison();
            compared.propose(binding.clone());
            let compared = compared.of(&recorded, &live);
            (compared.matches()
                || (*tolerance == Tolerance::Lenient && compared.differs_only_in_version()))
            .then_some((place, binding))
        })?;
        self.play(question, place, |_, response| {
            bindings::rewrite(&Substitution::new([binding.to_live()]), response)
        })
        .ok()
    }

    /// The recorded resources that a new name could stand for, likeliest first.
    fn unclaimed_beside<'t>(&self, tape: &'t Tape, resource: &ResourceId) -> Vec<&'t ResourceId> {
        let bindings = &self.position.bindings;
        let is_unclaimed = |recorded: &&ResourceId| {
            !self.position.replayed.contains(&tape.writes_to(recorded)[0])
                && !bindings.involves(recorded.name())
        };
        let mut unclaimed: Vec<_> =
            tape.created_beside(resource).iter().filter(is_unclaimed).collect();
        let parts: Vec<_> = bindings
            .of_kind(Bound::Name)
            .filter_map(|name| generated_part(&name.recorded, &name.live))
            .collect();
        unclaimed.sort_by_cached_key(|recorded| {
            let (recorded, live) = (recorded.name(), resource.name());
            let has_known_part = parts
                .iter()
                .any(|(from, to)| recorded.contains(from) && recorded.replace(from, to) == live);
            let (start, end) = shared_ends(recorded, live);
            Reverse((has_known_part, start + end, recorded.len() == live.len()))
        });
        unclaimed
    }

    /// Whether the recording creates something of this name, and this run has not.
    fn is_unclaimed_name(&self, name: &str) -> bool {
        let creates = |write: &&usize| {
            self.tape.calls[**write].role == Role::Create
                && self.tape.calls[**write].resource.name().eq_ignore_ascii_case(name)
        };
        self.tape
            .all_writes
            .iter()
            .filter(creates)
            .any(|write| !self.position.replayed.contains(write))
            && !self.position.bindings.involves(name)
    }
}

fn name_binding(recorded: &str, live: &str) -> Binding {
    let are_uuids = [recorded, live].iter().all(|name| uuid::Uuid::try_parse(name).is_ok());
    Binding::new(if are_uuids { Bound::Uuid } else { Bound::Name }, recorded, live)
}

/// Another provider version sends other defaults, but a value that both send must agree.
fn is_same_but_for_version(compared: &Comparison) -> bool {
    compared.differences.iter().all(|difference| {
        difference.place == "query.api-version"
            || difference.recorded.is_null()
            || difference.live.is_null()
    })
}
