//! Writes: finding the recorded one that a request repeats, in whatever order it comes.

use std::hash::BuildHasher;

use http::Method;
use serde_json::{Value, json};

use super::bindings::Binding;
use super::compare::{Comparison, meaning};
use super::timeline::recorded_change;
use super::{Miss, Played, Question, Replay, Tape, Tolerance, edits};
use crate::arm::{ResourceId, Role};

/// A recorded write that a request is taken to be.
pub(super) struct Match {
    pub write: usize,
    pub bindings: Vec<Binding>,
    pub fit: Fit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    /// The requests say the same.
    Whole,
    /// They make the same change to a parent that holds other children.
    Change,
    /// They differ, which only [`Tolerance::Lenient`] lets pass.
    Adapted,
}

impl Replay {
    pub(super) fn write(&mut self, question: &Question) -> Result<Played, Box<Miss>> {
        let tape = self.tape.clone();
        let live = meaning(question.request);
        if let Some(omitted) = question.request.body.omitted() {
            return Err(Miss::new(
                question.request,
                format!("its body cannot be compared because {}", omitted.because),
            ));
        }
        let Match { write, bindings, fit } = match tape.writes_to(&question.resource) {
            [] => self.match_new_name(question, &live)?,
            writes => self.match_write(question, writes, &live)?,
        };
        let resource = &tape.calls[write].resource;
        if let Some(parent) =
            self.absent_parent(write).filter(|_| question.request.method != Method::DELETE)
        {
            return Err(Miss::new(
                question.request,
                format!(
                    "{} does not exist at this point, as it did in the recording",
                    parent.name()
                ),
            ));
        }
        self.position.bindings.extend(resource, bindings);
        self.note_difference(write, fit, &live["body"]);
        self.advance(write, fit);
        self.position.latest.insert(resource.clone(), (write, hash(question)));
        self.rewind_polls(write);
        let timeline = self.timeline(resource, false);
        let played = self.play(question, write, |replay, response| {
            if tape.shows_resource(write) {
                timeline.align(
                    &tape,
                    &replay.position.replayed,
                    &tape.reads_of(resource),
                    write,
                    response,
                );
            }
        });
        played.map(|played| Played { adapted: fit == Fit::Adapted, ..played })
    }

    fn match_write(
        &self,
        question: &Question,
        writes: &[usize],
        live: &Value,
    ) -> Result<Match, Box<Miss>> {
        let Question { call, request, resource, tolerance } = question;
        let (tape, replayed) = (&*self.tape, &self.position.replayed);
        let is_like = |write: &usize| tape.is_like(*write, &request.method, call.action.as_deref());
        let waiting: Vec<usize> = this_life(tape, writes, self)
            .iter()
            .copied()
            .filter(|write| is_like(write) && !replayed.contains(write))
            .collect();
        let latest =
            self.position.latest.get(resource).copied().filter(|(write, _)| is_like(write));
        let whole =
            |write: usize| self.comparison().of(&meaning(&tape.exchanges[write].request), live);
        let found = |write, compared: Comparison, fit| {
            compared.matches().then_some(Match { write, bindings: compared.proposed, fit })
        };
        let in_order = waiting.first().copied().filter(|&next| {
            latest.is_none_or(|(latest, _)| latest < next)
                && !writes.iter().any(|write| *write > next && replayed.contains(write))
        });

        if let Some(matched) = in_order.and_then(|write| found(write, whole(write), Fit::Whole)) {
            return Ok(matched);
        }
        let changes = self.compare_changes(question, live, &waiting);
        let by_change = changes
            .iter()
            .filter(|(write, _)| Some(*write) != in_order)
            .find(|(_, compared)| compared.matches());
        let is_retry =
            |&(write, sent): &(usize, u64)| sent == hash(question) || whole(write).matches();
        let matched = (by_change
            .and_then(|(write, compared)| found(*write, compared.clone(), Fit::Change)))
        .or_else(|| {
            latest.filter(is_retry).map(|(write, _)| Match {
                write,
                bindings: whole(write).proposed,
                fit: Fit::Change,
            })
        })
        .or_else(|| waiting.iter().find_map(|&write| found(write, whole(write), Fit::Whole)));
        if let Some(matched) = matched {
            return Ok(matched);
        }
        // What a write changes is the clearer explanation, and the better guide, where there are several.
        let by_change = changes
            .into_iter()
            .filter(|(_, compared)| !compared.matches() || in_order.is_none())
            .min_by_key(|(_, compared)| distance(compared));
        let by_whole = || {
            waiting
                .iter()
                .chain(latest.iter().map(|(write, _)| write))
                .map(|&write| (write, whole(write)))
                .min_by_key(|(_, compared)| distance(compared))
        };
        let Some((write, nearest)) =
            by_change.filter(|_| waiting.len() > 1 || in_order.is_none()).or_else(by_whole)
        else {
            return Err(self.unrecorded(question));
        };
        let is_same_write = !replayed.contains(&write)
            && !changes_other_items(&nearest)
            && !nearest
                .differences
                .iter()
                .any(|it| it.place.starts_with("query.") && it.place != "query.api-version");
        if *tolerance == Tolerance::Lenient && is_same_write {
            return Ok(Match { write, bindings: nearest.proposed, fit: Fit::Adapted });
        }
        Err(Miss::differs(request, &tape.exchanges[write].request, nearest.differences))
    }

    /// A parent that the recording had created before a write, and this run has not, or has deleted since.
    fn absent_parent(&self, write: usize) -> Option<ResourceId> {
        let (tape, replayed) = (&self.tape, &self.position.replayed);
        tape.calls[write].resource.ancestors().find(|parent| {
            let (before, after): (Vec<usize>, Vec<usize>) = tape
                .writes_to(parent)
                .iter()
                .filter(|&&other| tape.exchanges[other].outcome.is_success())
                .partition(|&&other| other < write);
            let has_role = |other: &&usize, role| tape.calls[**other].role == role;
            let was_new = |create: &&usize| {
                has_role(create, Role::Create) && tape.status(**create) != Some(200)
            };
            before.iter().rfind(was_new).is_some_and(|create| !replayed.contains(create))
                || after
                    .iter()
                    .any(|other| has_role(&other, Role::Delete) && replayed.contains(other))
        })
    }

    /// Compares what the request changes of the resource with what each waiting write did.
    fn compare_changes(
        &self,
        question: &Question,
        live: &Value,
        waiting: &[usize],
    ) -> Vec<(usize, Comparison<'_>)> {
        let read = self
            .seen
            .get(&question.resource)
            .filter(|_| question.request.method == Method::PUT)
            .and_then(|body| body.json());
        let Some(change) = read
            .map(|read| edits::requested(&read, &live["body"]))
            .filter(|change| !change.is_empty())
        else {
            return Vec::new();
        };
        let live = json!({ "query": live["query"], "body": edits::summary(&change) });
        let compare = |&write: &usize| {
            let query = &meaning(&self.tape.exchanges[write].request)["query"];
            let recorded = json!({ "query": query, "body": edits::summary(&recorded_change(&self.tape, write)?) });
            Some((write, self.comparison().of(&recorded, &live)))
        };
        waiting.iter().filter_map(compare).collect()
    }

    fn note_difference(&mut self, write: usize, fit: Fit, live: &Value) {
        let (resource, request) =
            (&self.tape.calls[write].resource, &self.tape.exchanges[write].request);
        if fit != Fit::Adapted || request.method == Method::DELETE {
            if fit == Fit::Whole && request.method != Method::PATCH {
                self.position.overlays.remove(resource);
            }
            return;
        }
        let recorded = serde_json::from_str(
            &self.position.bindings.to_live(request.body.text().unwrap_or_default()),
        )
        .unwrap_or_default();
        let mut overlay = edits::requested(&recorded, live);
        // Out of order, the bodies also differ in the children that others have written.
        if self
            .tape
            .writes_to(resource)
            .iter()
            .any(|other| (*other < write) != self.position.replayed.contains(other))
        {
            overlay.retain(|edit| !edit.is_of_whole_item());
        }
        self.position.overlays.insert(resource.clone(), overlay);
    }

    fn advance(&mut self, write: usize, fit: Fit) {
        let (tape, position) = (&self.tape, &mut self.position);
        let resource: &ResourceId = &tape.calls[write].resource;
        position.replayed.insert(write);
        // A delete, or a PUT of the whole state, leaves nothing of the writes that it jumped over.
        let method = &tape.exchanges[write].request.method;
        let is_readable = || tape.threads_like(resource, &Method::GET, None).next().is_some();
        if method == Method::DELETE
            || (fit == Fit::Whole
                && method == Method::PUT
                && resource.host().is_none()
                && is_readable())
        {
            position.replayed.extend(
                tape.writes_to(resource)
                    .iter()
                    .take_while(|&&earlier| earlier < write)
                    .filter(|&&earlier| tape.calls[earlier].action.is_none()),
            );
        }
        while tape
            .all_writes
            .get(position.unbroken)
            .is_some_and(|next| position.replayed.contains(next))
        {
            position.unbroken += 1;
        }
    }
}

/// A resource's writes up to and including its next delete: those after it belong to its next life.
fn this_life<'a>(tape: &Tape, writes: &'a [usize], replay: &Replay) -> &'a [usize] {
    let ends_life = |write: &usize| {
        tape.exchanges[*write].request.method == Method::DELETE
            && tape.exchanges[*write].outcome.is_success()
    };
    let end = writes
        .iter()
        .position(|write| ends_life(write) && !replay.position.replayed.contains(write));
    &writes[..end.map_or(writes.len(), |end| end + 1)]
}

/// Whether one side changes an array item that the other leaves alone.
fn changes_other_items(compared: &Comparison) -> bool {
    let whole_items = || {
        compared.differences.iter().filter(|difference| {
            difference.place.ends_with(']') && !difference.place.ends_with("[]")
        })
    };
    whole_items().any(|difference| difference.recorded.is_null())
        && whole_items().any(|difference| difference.live.is_null())
}

fn distance(compared: &Comparison) -> (bool, usize) {
    (changes_other_items(compared), compared.differences.len())
}

fn hash(question: &Question) -> u64 {
    foldhash::quality::FixedState::default()
        .hash_one((question.request.url.query(), question.request.body.bytes()))
}
