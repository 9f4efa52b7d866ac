//! Sharing work out: between threads, and between machines.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::run::Signals;

/// A request to end all work at once. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// One that Ctrl-C or a request to end sets, in place of ending this process.
    pub fn on_signal() -> Result<Self> {
        let (stop, mut signals) = (Self::default(), Signals::catch()?);
        let shared = stop.clone();
        thread::spawn(move || {
            signals.wait();
            shared.0.store(true, Ordering::Relaxed);
        });
        Ok(stop)
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_set() { Err(Error::new("interrupted", "run it again")) } else { Ok(()) }
    }
}

/// The result for each item, in their order, with `jobs` of them worked on at a time.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < items.len());
    let worker = || std::iter::from_fn(take).map(|at| (at, work(&items[at]))).collect::<Vec<_>>();
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.min(items.len())).map(|_| scope.spawn(worker)).collect();
        let finished = workers.into_iter().map(|worker| worker.join());
        finished
            .flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// One machine's part of the work: the `index`th of `count`, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    /// All of the work.
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    /// Whether the work with this number is its own.
    pub fn has(self, number: u64) -> bool {
        number % u64::from(self.count) + 1 == u64::from(self.index)
    }

    /// Checks that these are all the parts of one whole, each once.
    pub fn check_complete(shards: &[Self]) -> Result<()> {
        let mut shards = shards.to_vec();
        shards.sort();
        let count = shards.len() as u32;
        if shards.iter().copied().eq((1..=count).map(|index| Self { index, count })) {
            return Ok(());
        }
        let given: Vec<_> = shards.iter().map(Self::to_string).collect();
        Err(Error::new(
            format_args!("the shards {} do not make a whole", given.join(", ")),
            "give the results of every shard of one run, each once",
        ))
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = parse().filter(|shard| (1..=shard.count).contains(&shard.index));
        shard.ok_or("give I/N with I from 1 to N, such as 2/3")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_all_the_work_and_merge_only_when_whole() {
        let [a, b, c] = ["1/3", "2/3", "3/3"].map(|text| text.parse::<Shard>().unwrap());
        assert!((0..20).all(|number| [a, b, c].iter().filter(|it| it.has(number)).count() == 1));
        assert!(Shard::check_complete(&[c, a, b]).is_ok());
        assert!(
            Shard::check_complete(&[a, b]).is_err() && Shard::check_complete(&[a, b, b]).is_err()
        );
        assert!(["0/3", "4/3", "1/0", "1"].iter().all(|text| text.parse::<Shard>().is_err()));
    }
}
