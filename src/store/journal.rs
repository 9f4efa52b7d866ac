//! The journal: each exchange is in it before the client sees its answer.

use std::io;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

use super::database::Database;
use crate::cassette::exchange_from_json;
use crate::exchange::Exchange;
use crate::redact::{Lesson, Redacted};

/// What one exchange adds. Deleting does not erase, so nothing unredacted may ever be written.
pub struct Entry {
    /// Absent where there was only something to learn.
    pub exchange: Option<Redacted<Exchange>>,
    pub lessons: Vec<Lesson>,
}

/// Writes on a thread of its own, and flushes once for all the entries that are waiting.
pub struct Journal {
    writer: Mutex<Option<Writer>>,
}

struct Writer {
    /// Each connection waits for its entry, so the number of connections bounds this.
    queue: mpsc::UnboundedSender<(Entry, oneshot::Sender<()>)>,
    thread: JoinHandle<Closed>,
}

/// A journal that takes no more entries.
pub(super) struct Closed {
    pub database: Database,
    /// Why writing stopped, if it did.
    pub failure: Option<io::Error>,
    /// What came after that.
    pub unwritten: Vec<Entry>,
}

impl Journal {
    pub(super) fn start(database: Database) -> Self {
        let (queue, mut waiting) = mpsc::unbounded_channel();
        let thread = thread::spawn(move || {
            let mut journal = Closed { database, failure: None, unwritten: Vec::new() };
            let mut batch = Vec::new();
            while waiting.blocking_recv_many(&mut batch, 256) > 0 {
                let (entries, receipts): (Vec<Entry>, Vec<oneshot::Sender<()>>) =
                    batch.drain(..).unzip();
                journal.write(entries);
                receipts.into_iter().for_each(|receipt| _ = receipt.send(()));
            }
            journal
        });
        Self { writer: Mutex::new(Some(Writer { queue, thread })) }
    }

    /// Queues an entry at once; the future ends when it is safe, or when the journal has failed, so
    /// that a full disk never cuts off a live apply.
    pub fn append(&self, entry: Entry) -> impl Future<Output = ()> + use<> {
        let (receipt, written) = oneshot::channel();
        if let Some(writer) = &*self.writer.lock() {
            let _ = writer.queue.send((entry, receipt));
        }
        async { _ = written.await }
    }

    pub(super) fn close(&self) -> Option<Closed> {
        let Writer { queue, thread } = self.writer.lock().take()?;
        drop(queue);
        thread.join().ok()
    }
}

/// The database must be closed before anything can recover it.
impl Drop for Journal {
    fn drop(&mut self) {
        self.close();
    }
}

impl Closed {
    fn write(&mut self, entries: Vec<Entry>) {
        if self.failure.is_none() {
            let record = Record {
                exchanges: entries.iter().filter_map(|entry| entry.exchange.as_deref()).collect(),
                lessons: entries.iter().flat_map(|entry| &entry.lessons).collect(),
            };
            let record = serde_json::to_vec(&record).expect("a record has string keys");
            self.failure = self.database.append(&record).err();
        }
        if self.failure.is_some() {
            self.unwritten.extend(entries);
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Record<E, L> {
    exchanges: Vec<E>,
    lessons: Vec<L>,
}

/// Everything in a journal's database.
pub(super) fn read(database: &Database) -> io::Result<(Vec<Exchange>, Vec<Lesson>)> {
    let (mut exchanges, mut lessons) = (Vec::new(), Vec::new());
    for record in database.records() {
        let record = record?;
        let record: Record<&RawValue, Lesson> = serde_json::from_slice(record.as_ref())?;
        for exchange in record.exchanges {
            exchanges.push(
                exchange_from_json(exchange.get())
                    .map_err(|error| io::Error::other(error.problem()))?,
            );
        }
        lessons.extend(record.lessons);
    }
    Ok((exchanges, lessons))
}
