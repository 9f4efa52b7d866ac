//! Puts a provider's messages together again from the records that Terraform made of them.
//!
//! Some provider versions give a message one record for each of its lines, and only the first has
//! a level tag of its own. The others give it one record, whose later lines are bare. In both, a
//! line above 64 KiB is cut into several records.

use std::mem;

use indexmap::IndexMap;
use jiff::Timestamp;

use super::lines::{LONGEST, Margin};
use super::record::{Entry, Record, after_tag, moment, without_fields};
use crate::import::harvest::Place;

/// What a provider, or Terraform, logged with one call.
pub struct Message {
    pub place: Place,
    pub time: Option<Timestamp>,
    /// A number for the binary that logged it.
    pub source: usize,
    pub text: Vec<u8>,
    /// False if its run's log ends in it, so that some of it may be missing.
    pub whole: bool,
}

/// How a run's log ends.
#[derive(Clone, Copy)]
pub struct End {
    /// Of its last record.
    pub time: Option<Timestamp>,
    /// When a provider last exited.
    pub latest_exit: Option<Timestamp>,
}

/// Whoever the messages are for.
pub trait Reader {
    /// Most of a log is of no interest, and is then not even copied.
    fn wants(&self, first_line: &[u8]) -> bool;
    fn read(&mut self, message: &Message);
    /// `TF_LOG_PATH` appends, so one log often holds several runs of Terraform.
    fn end_run(&mut self, end: End);
}

#[derive(Default)]
pub struct Messages {
    sources: IndexMap<Vec<u8>, Source, foldhash::fast::RandomState>,
    /// The source whose message goes on in bare lines.
    in_block: Option<usize>,
    margin: Margin,
    latest_time: Vec<u8>,
    /// Where and when a provider last exited.
    latest_exit: Option<(Place, Option<Timestamp>)>,
}

#[derive(Default)]
struct Source {
    open: Option<Message>,
    /// Whether `open` goes on in this source's next records.
    per_line: bool,
    /// The start of a line that was cut.
    pieces: Vec<u8>,
    latest_record: Option<Place>,
}

impl Messages {
    /// Takes the next line, and says whether it was Terraform's.
    pub fn take(&mut self, number: usize, line: &[u8], reader: &mut impl Reader) -> bool {
        match (Record::parse(line), self.in_block) {
            (Some(record), _) => self.take_record(Place::Line(number), &record, reader),
            (None, Some(index)) => {
                let (line, source) = (self.margin.strip(line), &mut self.sources[index]);
                let last = without_fields(line);
                source.add_line(last.unwrap_or(line));
                if last.is_some() {
                    source.close(reader);
                    self.in_block = None;
                }
            }
            (None, None) => return false,
        }
        true
    }

    pub fn saw_records(&self) -> bool {
        !self.latest_time.is_empty()
    }

    /// Hands over what is still open.
    pub fn end_run(&mut self, reader: &mut impl Reader) {
        let (exit, latest_exit) = self.latest_exit.take().unzip();
        for source in mem::take(&mut self.sources).into_values() {
            let whole = exit > source.latest_record;
            source.open.into_iter().for_each(|open| reader.read(&Message { whole, ..open }));
        }
        reader.end_run(End { time: moment(&self.latest_time), latest_exit: latest_exit.flatten() });
    }

    fn take_record(&mut self, place: Place, record: &Record, reader: &mut impl Reader) {
        if let Some(index) = self.in_block.take() {
            self.sources[index].close(reader);
        }
        if record.source.is_empty() {
            let says = |start: &&str| record.text.starts_with(start.as_bytes());
            if NEW_RUNS.iter().any(says) {
                self.end_run(reader);
            } else if EXITS.iter().any(says) {
                self.latest_exit = Some((place, moment(record.time)));
            }
        }
        record.time.clone_into(&mut self.latest_time);
        let index = (self.sources.get_index_of(record.source))
            .unwrap_or_else(|| self.sources.insert_full(record.source.into(), Source::default()).0);
        let source = &mut self.sources[index];
        source.latest_record = Some(place);
        let is_cut = !record.whole && CUT_AT.contains(&record.text.len());
        if (is_cut || !source.pieces.is_empty()) && source.pieces.len() < LONGEST {
            source.pieces.extend_from_slice(&record.text);
        }
        if is_cut {
            return;
        }
        let joined = mem::take(&mut source.pieces);
        let text = if joined.is_empty() { &record.text } else { &joined[..] };
        // Terraform logs a provider's entry as it came if it was cut, and so could not be parsed.
        let entry = Entry::parse(text).map(Entry::text);
        let text = entry.as_deref().unwrap_or(text);
        let bare = without_fields(text);
        let whole = record.whole || entry.is_some() || bare.is_some();
        let tagged = after_tag(bare.unwrap_or(text));
        if source.per_line && !whole && tagged.is_none() {
            return source.add_line(text);
        }
        source.close(reader);
        let text = tagged.or(bare).unwrap_or(text);
        if !reader.wants(text) {
            return;
        }
        let (time, text) = (moment(record.time), text.to_vec());
        source.open = Some(Message { place, time, source: index, text, whole: true });
        if whole {
            source.close(reader);
        } else if tagged.is_some() {
            source.per_line = true;
        } else {
            self.in_block = Some(index);
            self.margin.learn(record.margin);
        }
    }
}

impl Source {
    fn add_line(&mut self, line: &[u8]) {
        if let Some(message) = self.open.as_mut().filter(|message| message.text.len() < LONGEST) {
            message.text.push(b'\n');
            message.text.extend_from_slice(line);
        }
    }

    fn close(&mut self, reader: &mut impl Reader) {
        self.per_line = false;
        if let Some(message) = self.open.take() {
            reader.read(&message);
        }
    }
}

/// go-plugin's buffer, less a carriage return, or plus the marks that replace a halved character.
const CUT_AT: std::ops::RangeInclusive<usize> = 65535..=65548;
const NEW_RUNS: [&str; 2] = ["Terraform version: ", "OpenTofu version: "];
const EXITS: [&str; 3] = ["provider: plugin exited", "plugin: plugin exited", "plugin exited"];
