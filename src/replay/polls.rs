//! Polls: each operation's own, in order, with the last one repeated for ever.

use super::{Miss, Played, Question, Replay, Tape};
use crate::arm::{PollStyle, Progress, States, poll_key};
use crate::pace::Pace;

impl Replay {
    /// `None` if the request is not for a polling URL.
    pub(super) fn poll(&mut self, question: &Question) -> Option<Result<Played, Box<Miss>>> {
        let tape = self.tape.clone();
        let is_poll = question.call.poll.is_some_and(|poll| poll.style != PollStyle::Resource);
        let polled = tape
            .has_polls()
            .then(|| {
                tape.polled_at(
                    &self
                        .position
                        .bindings
                        .to_recorded(&poll_key(&question.request.url))
                        .to_ascii_lowercase(),
                )
            })
            .flatten();
        // Some services hand out the same URL again when an operation is repeated.
        let Some(&(write, style)) =
            polled.into_iter().flatten().rfind(|(write, _)| self.position.replayed.contains(write))
        else {
            return is_poll.then(|| {
                Err(Miss::new(
                    question.request,
                    "the recording never polled this URL of the operation",
                ))
            });
        };
        let polls = &tape.operation(write)?.polls;
        let has_style =
            |place: &&usize| tape.calls[**place].poll.is_some_and(|poll| poll.style == style);
        let (&first, &last) = (polls.iter().find(has_style)?, polls.iter().rfind(has_style)?);
        let next = self.position.cursors.entry(first).or_default();
        let to_come = polls[polls.partition_point(|place| place < next)..].iter().filter(has_style);
        let place = to_come
            .copied()
            .find(|&place| self.pace == Pace::Recorded || !is_plainly_running(&tape, place))
            .unwrap_or(last);
        *next = place + 1;
        if style == PollStyle::Location {
            let resource = &tape.calls[write].resource;
            let timeline = self.timeline(resource, false);
            let undo = |replay: &Self, response: &mut _| {
                timeline.align(
                    &tape,
                    &replay.position.replayed,
                    &tape.reads_of(resource),
                    write,
                    response,
                )
            };
            return Some(self.play(question, place, undo));
        }
        Some(self.play(question, place, |_, _| {}))
    }

    /// Starts an operation's polls from the first again.
    pub(super) fn rewind_polls(&mut self, write: usize) {
        let by_url = |place: &&usize| {
            self.tape.calls[**place].poll.is_some_and(|poll| poll.style != PollStyle::Resource)
        };
        for poll in self
            .tape
            .operation(write)
            .into_iter()
            .flat_map(|operation| &operation.polls)
            .filter(by_url)
        {
            self.position.cursors.remove(poll);
        }
    }
}

/// Whether an exchange says nothing but "not yet", in a way that no client could trip over.
pub(super) fn is_plainly_running(tape: &Tape, place: usize) -> bool {
    let (exchange, call) = (&tape.exchanges[place], &tape.calls[place]);
    let Some(response) = exchange
        .outcome
        .response()
        .filter(|response| response.status.is_success() && exchange.faults.is_empty())
    else {
        return false;
    };
    let states = States::of(&response.body);
    let is_usual = |word: &str| {
        ["InProgress", "Running", "Accepted", "Creating", "Updating", "Deleting"]
            .iter()
            .any(|usual| word.eq_ignore_ascii_case(usual))
    };
    match call.poll {
        None => states.provisioning.as_deref().is_some_and(is_usual),
        Some(_) => {
            Progress::of(call, &exchange.outcome) == Progress::Running
                && (response.status == 202 || states.word().is_some_and(is_usual))
        }
    }
}
