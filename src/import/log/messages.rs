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
    /// False if the log ends in it, so that some of it may be missing.
    pub whole: bool,
}

/// Whoever the messages are for.
pub trait Reader {
    /// Most of a log is of no interest, and is then not even copied.
    fn wants(&self, first_line: &[u8]) -> bool;
    fn read(&mut self, message: &Message);
}

#[derive(Default)]
pub struct Messages {
    sources: IndexMap<Vec<u8>, Source, foldhash::fast::RandomState>,
    /// The source whose message goes on in bare lines.
    in_block: Option<usize>,
    margin: Margin,
    latest_time: Vec<u8>,
}

#[derive(Default)]
struct Source {
    open: Option<Message>,
    /// Whether `open` goes on in this source's next records.
    per_line: bool,
    /// The start of a line that was cut.
    pieces: Vec<u8>,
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

    /// Hands over what is still open, and returns the time of the last record.
    pub fn finish(self, reader: &mut impl Reader) -> Option<Timestamp> {
        for message in self.sources.into_values().filter_map(|source| source.open) {
            reader.read(&Message { whole: false, ..message });
        }
        moment(&self.latest_time)
    }

    fn take_record(&mut self, place: Place, record: &Record, reader: &mut impl Reader) {
        record.time.clone_into(&mut self.latest_time);
        if let Some(index) = self.in_block.take() {
            self.sources[index].close(reader);
        }
        let index = (self.sources.get_index_of(record.source))
            .unwrap_or_else(|| self.sources.insert_full(record.source.into(), Source::default()).0);
        let source = &mut self.sources[index];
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
