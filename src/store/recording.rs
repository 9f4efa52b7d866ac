//! From a journal to a cassette: at the end of a run, or after a crash.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::database::Database;
use super::journal::{self, Journal};
use super::{
    CassettePath, Store, WRITABLE, files, fingerprint, name_for, read_cassette, write_private,
};
use crate::cassette::{About, Cassette, Run};
use crate::error::{Error, Explain, Result};
use crate::exchange::Exchange;
use crate::redact::{self, Key, Lesson, Redacted};
use crate::text::count;

/// What to do if the cassette is already there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Existing {
    Refuse,
    Append,
    Overwrite,
}

/// A recording under way. Dropped without [`Self::seal`], it is recovered later.
pub struct Recording {
    claim: Claim,
    plan: Plan,
    key: Key,
    earlier: About,
    journal: Arc<Journal>,
}

/// A recording that is now a cassette.
#[derive(Debug, Clone)]
pub struct Sealed {
    /// Beside the cassette that was named, if replacing that would have lost something.
    pub path: CassettePath,
    pub exchanges: usize,
}

/// The sole right to one cassette's journal.
struct Claim {
    store: Store,
    cassette: CassettePath,
    folder: PathBuf,
    _lock: File,
}

/// What a journal is for, kept beside it for recovery.
#[derive(Serialize, Deserialize)]
struct Plan {
    cassette: String,
    existing: Existing,
    run: Run,
    /// The fingerprint of the cassette file when the recording began.
    found: Option<String>,
    /// The fingerprint of the sealed file, from just before it takes its name.
    sealed: Option<String>,
}

impl Store {
    /// Begins to record `command`. Whatever would stop the sealing is found now, before it runs.
    pub fn record(
        &self,
        cassette: &CassettePath,
        existing: Existing,
        command: String,
    ) -> Result<Recording> {
        let claim = Claim::take(self, cassette)?.ok_or_else(|| {
            Error::new(
                format_args!("another armtape is recording {cassette}"),
                "wait for it to end, or choose another name",
            )
        })?;
        claim.recover()?;
        let (key, found) = (self.key()?, file_fingerprint(cassette.path()));
        let earlier = match existing {
            Existing::Refuse if cassette.path().exists() => {
                return Err(Error::new(
                    format_args!("{cassette} already exists"),
                    "add --append to continue it, or --overwrite to replace it",
                ));
            }
            Existing::Append if cassette.path().exists() => read_cassette(cassette.path())?.about,
            _ => About::default(),
        };
        if earlier.key_id.as_ref().is_some_and(|id| *id != key.id()) {
            let problem = format!(
                "{cassette} was recorded with another .armtape/key, so one value would get two stand-ins"
            );
            return Err(Error::new(
                problem,
                "append from the folder that recorded it, or record under a new name",
            ));
        }
        if cassette.path().is_dir() {
            return Err(Error::new(
                format_args!("{cassette} is a folder"),
                "give a cassette's name, or the path of its file",
            ));
        }
        files::stage_cassette(cassette.path(), &redact::seal(&key, Cassette::default(), &[]))?;
        let plan = Plan {
            cassette: cassette.path().to_string_lossy().into(),
            existing,
            run: Run { command, ..Run::default() },
            found,
            sealed: None,
        };
        files::create_private_folder(&claim.folder).explain(claim.unusable(), WRITABLE)?;
        let journal =
            Journal::start(Database::open(&claim.folder).explain(claim.unusable(), WRITABLE)?)
                .into();
        claim.note(&plan)?;
        Ok(Recording { claim, plan, key, earlier, journal })
    }

    /// Seals every recording that was cut short.
    pub fn recover_all(&self) -> Result<()> {
        let journals = fs::read_dir(self.root.join(JOURNALS)).into_iter().flatten().flatten();
        let plans = journals.filter_map(|journal| fs::read(journal.path().join(PLAN)).ok());
        let mut plans = plans.filter_map(|plan| serde_json::from_slice::<Plan>(&plan).ok());
        plans.try_for_each(|plan| self.recover(&PathBuf::from(plan.cassette).into()))
    }

    /// Seals a recording of this cassette that was cut short, if there is one.
    pub(super) fn recover(&self, cassette: &CassettePath) -> Result<()> {
        if !self.root.join(JOURNALS).join(name_for(cassette.path())).exists() {
            return Ok(());
        }
        Claim::take(self, cassette)?.map_or(Ok(()), |claim| claim.recover())
    }
}

impl Recording {
    pub fn journal(&self) -> Arc<Journal> {
        self.journal.clone()
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    /// What the cassette that is being appended to says about itself.
    pub fn earlier(&self) -> &About {
        &self.earlier
    }

    /// Keeps the state that the run starts from. It takes effect when the recording is sealed.
    pub fn start_from(&self, state: &Redacted<Value>) -> Result<()> {
        write_private(&self.claim.folder.join(START), state.to_string().as_bytes())
    }

    /// Makes the cassette and deletes the journal. With no exchanges, nothing is written.
    pub fn seal(mut self, exit_status: Option<i32>) -> Result<Option<Sealed>> {
        let stopped = || {
            Error::new(
                "the journal's writer stopped",
                "name the cassette in any command to recover it",
            )
        };
        let closed = self.journal.close().ok_or_else(stopped)?;
        let (mut exchanges, mut lessons) =
            journal::read(&closed.database).explain(self.claim.unusable(), WRITABLE)?;
        let learned_more = closed.unwritten.iter().any(|entry| !entry.lessons.is_empty());
        for entry in closed.unwritten {
            exchanges.extend(entry.exchange.map(Redacted::into_inner));
            lessons.extend(entry.lessons);
        }
        drop(closed.database);
        self.plan.run.exit_status = exit_status;
        let sealed = self.claim.seal(self.plan, exchanges, &lessons);
        let Some(cause) = closed.failure else { return sealed };
        let fate = match sealed {
            Ok(Some(sealed)) => format!("{} was saved from memory, and is whole", sealed.path),
            // Without the last lessons, a recovery could keep a value that is known to be secret.
            _ if learned_more => self.claim.discard().map(|()| "nothing was saved".to_owned())?,
            _ => "the next command that names the cassette recovers what came before".to_owned(),
        };
        Err(Error::new(
            format_args!(
                "the journal failed during the run ({cause}); traffic went on, and {fate}"
            ),
            WRITABLE,
        ))
    }
}

impl Claim {
    /// `None` if another process holds it.
    fn take(store: &Store, cassette: &CassettePath) -> Result<Option<Self>> {
        let folder = store.folder(JOURNALS)?.join(name_for(cassette.path()));
        let lock = store.folder("locks")?.join(name_for(cassette.path()));
        let attempt = format_args!("cannot lock {}", lock.display());
        let file = File::create(&lock).explain(attempt, WRITABLE)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.explain(attempt, WRITABLE)?,
        }
        Ok(Some(Self { store: store.clone(), cassette: cassette.clone(), folder, _lock: file }))
    }

    fn recover(&self) -> Result<()> {
        // The plan is the last thing made and the first deleted, so without it there is nothing to keep.
        let Ok(plan) = fs::read(self.folder.join(PLAN)) else { return self.discard() };
        let give_up = format!("to give that recording up, delete {}", self.folder.display());
        let mut plan: Plan = serde_json::from_slice(&plan).explain(self.unusable(), &give_up)?;
        if plan.sealed.is_some() && plan.sealed == file_fingerprint(self.cassette.path()) {
            return self.discard();
        }
        let (exchanges, lessons) = Database::open(&self.folder)
            .and_then(|database| journal::read(&database))
            .explain(self.unusable(), &give_up)?;
        // Part of a recording must not replace a whole one.
        if plan.existing == Existing::Overwrite && plan.sealed.is_none() {
            plan.found = None;
        }
        if let Some(sealed) = self.seal(plan, exchanges, &lessons)? {
            tracing::warn!(
                "a recording was cut short; recovered its {} into {}",
                count(sealed.exchanges, "exchange"),
                sealed.path
            );
        }
        Ok(())
    }

    fn seal(
        &self,
        mut plan: Plan,
        exchanges: Vec<Exchange>,
        lessons: &[Lesson],
    ) -> Result<Option<Sealed>> {
        if exchanges.is_empty() {
            return self.discard().map(|()| None);
        }
        let now_there = file_fingerprint(self.cassette.path());
        let undisturbed = now_there.is_none() || now_there == plan.found;
        let path = if undisturbed { self.cassette.clone() } else { self.cassette.beside() };
        let appends = plan.existing == Existing::Append && path.path().exists();
        let earlier = if appends { read_cassette(path.path())? } else { Cassette::default() };
        let sealed = Sealed { path, exchanges: exchanges.len() };
        let key = self.store.key()?;
        let cassette = redact::seal(&key, continued(earlier, plan.run.clone(), exchanges), lessons);
        let staged = files::stage_cassette(sealed.path.path(), &cassette)?;
        let kept = self.store.starting_state_file(&sealed.path);
        let start = if appends { kept.clone() } else { self.folder.join(START) };
        Self::keep_starting_state(&start, &kept, &key, lessons)?;
        plan.sealed = file_fingerprint(staged.written());
        // This only spares a second copy after a crash just here, so a full disk need not stop the sealing.
        let _ = self.note(&plan);
        staged.commit()?;
        self.discard().map(|()| Some(sealed))
    }

    /// `source` is this run's own, or the one already kept if this run is appended.
    fn keep_starting_state(
        source: &Path,
        kept: &Path,
        key: &Key,
        lessons: &[Lesson],
    ) -> Result<()> {
        match fs::read(source).ok().and_then(|state| serde_json::from_slice(&state).ok()) {
            Some(state) => {
                write_private(kept, redact::seal_state(key, &state, lessons).to_string().as_bytes())
            }
            None if kept.exists() && source != kept => fs::remove_file(kept)
                .explain(format_args!("cannot delete {}", kept.display()), WRITABLE),
            None => Ok(()),
        }
    }

    fn note(&self, plan: &Plan) -> Result<()> {
        write_private(
            &self.folder.join(PLAN),
            &serde_json::to_vec(plan).expect("a plan has string keys"),
        )
    }

    fn discard(&self) -> Result<()> {
        let _ = fs::remove_file(self.folder.join(PLAN));
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder).explain(
                format_args!("cannot delete {}", self.folder.display()),
                "delete it by hand",
            )?;
        }
        Ok(())
    }

    fn unusable(&self) -> String {
        format!("cannot use the journal of {}", self.cassette)
    }
}

fn continued(mut cassette: Cassette, run: Run, exchanges: Vec<Exchange>) -> Cassette {
    let ends = cassette.exchanges.iter().map(|exchange| exchange.at.saturating_add(exchange.took));
    let start = ends.max().unwrap_or(Duration::ZERO);
    cassette.about.runs.push(Run { first_exchange: cassette.exchanges.len(), ..run });
    cassette.exchanges.extend(
        exchanges
            .into_iter()
            .map(|exchange| Exchange { at: start.saturating_add(exchange.at), ..exchange }),
    );
    cassette
}

fn file_fingerprint(path: &Path) -> Option<String> {
    fs::read(path).ok().map(|content| fingerprint(&content))
}

const JOURNALS: &str = "journals";
const PLAN: &str = "plan.json";
const START: &str = "start.json";
