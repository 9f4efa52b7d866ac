//! Cases: a Terraform configuration, the steps to run on it, and what each step should do.
//!
//! A [`Case`] is loaded once. Each of its [`Variant`]s gets a [`Stage`], which is initialised once,
//! and on which any number of [`Run`]s take place, each in a sandbox with a proxy of its own.

mod archive;
mod check;
mod crew;
mod expect;
mod outcome;
mod output;
mod results;
mod run;
mod spec;
mod stage;
mod stall;
mod world;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

pub use crew::{Shard, Stop, in_parallel};
pub use expect::{Expect, Plan, Requests};
pub use outcome::{Outcome, StepOutcome};
pub use output::Output;
pub use results::{CaseResult, Results};
pub use run::{Checkpoint, End, Ran, Run};
pub use spec::{OnMiss, Spec, Step, schema};
pub use stage::{Options, Stage, Variant};
pub use world::World;

use crate::error::{Error, Explain, Result};
use crate::run::sandbox::{is_copied, sources};
use crate::store::{fingerprint, read_text, write_atomically};
use crate::terraform::{Configuration, Invocation};
use crate::{fault, mistake};

/// The file that describes a case.
pub const FILE: &str = "case.toml";

/// A folder or a zip, with what its `case.toml` says.
#[derive(Debug)]
pub struct Case {
    /// The path that it was loaded from, for people.
    pub name: String,
    /// The folder that the paths in `spec` start from.
    pub root: PathBuf,
    pub spec: Spec,
    /// Where a zip was unpacked.
    unpacked: Option<TempDir>,
}

impl Case {
    /// A folder with a `case.toml`, that file itself, a plain Terraform folder, or a zip of either.
    pub fn load(path: &Path) -> Result<Self> {
        let is_spec = path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(FILE));
        let path = if is_spec { path.parent().unwrap_or(path) } else { path };
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        let name = path.components().as_path().to_string_lossy().replace('\\', "/");
        let (root, unpacked) = if path.is_file() {
            archive::unpack(path).map(|(root, scratch)| (root, Some(scratch)))?
        } else {
            let root = path.canonicalize().explain(format_args!("cannot open {name}"), WHAT)?;
            (root, None)
        };
        let mut case = Self { name, root, spec: Spec::default(), unpacked };
        match spec_file(&case.root) {
            Some(file) => case.read_spec(&read_text(&file)?)?,
            None => case.spec.steps = Step::usual(),
        }
        case.check_configuration().map_err(|error| error.at(&case.name))?;
        Ok(case)
    }

    /// The case at `path`, or else every folder under it that has a `case.toml`, and every zip.
    pub fn find(path: &Path) -> Result<Vec<PathBuf>> {
        if !path.is_dir() || spec_file(path).is_some() || !Configuration::files(path).is_empty() {
            return Ok(vec![path.to_owned()]);
        }
        let mut entries =
            WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_copied);
        let mut found = Vec::new();
        while let Some(entry) = entries.next() {
            let entry = entry.explain(format_args!("cannot search {}", path.display()), WHAT)?;
            let is_case = spec_file(entry.path()).is_some();
            if is_case && entry.file_type().is_dir() {
                entries.skip_current_dir();
            }
            if is_case || entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("zip"))
            {
                found.push(entry.into_path());
            }
        }
        if found.is_empty() {
            return Err(Error::new(format_args!("there is no case in {}", path.display()), WHAT));
        }
        Ok(found)
    }

    pub fn is_zip(&self) -> bool {
        self.unpacked.is_some()
    }

    /// Copies its files to a folder in `parent` that is named after them, so that no two cases mix.
    pub fn copy_into(&self, parent: &Path) -> Result<PathBuf> {
        let entries = WalkDir::new(&self.root).sort_by_file_name().into_iter().flatten();
        let (mut files, mut prints) = (Vec::new(), String::new());
        for entry in entries.filter(|it| it.file_type().is_file()) {
            let content = std::fs::read(entry.path())
                .explain(format_args!("cannot read {}", self.name), WHAT)?;
            let inner = entry.path().strip_prefix(&self.root).unwrap_or(entry.path()).to_owned();
            prints.extend([&*inner.to_string_lossy(), &fingerprint(&content)]);
            files.push((inner, content));
        }
        let folder = parent.join(format!("case-{}", &fingerprint(prints.as_bytes())[..8]));
        files
            .iter()
            .try_for_each(|(inner, content)| write_atomically(&folder.join(inner), content))?;
        Ok(folder)
    }

    /// The folder of the root module.
    pub fn folder(&self) -> PathBuf {
        self.path(self.spec.folder.as_deref().unwrap_or_default())
    }

    /// Where a file that the spec names is.
    pub fn path(&self, named: &str) -> PathBuf {
        path_clean::clean(self.root.join(named.replace('\\', "/")))
    }

    /// Whatever the case could do outside the proxy, a line for each.
    pub fn risks(&self) -> Vec<String> {
        let state = self.spec.state.as_ref().and_then(|file| read_text(&self.path(file)).ok());
        let state = state.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let mut risks = Configuration::risks(&self.folder(), &state);
        if self.folder().join("terraform.d").exists() {
            risks.insert("terraform.d, from which Terraform installs providers".to_owned());
        }
        risks.extend(self.spec.steps.iter().flat_map(|step| self.risks_of(step)));
        risks.into_iter().collect()
    }

    fn risks_of(&self, step: &Step) -> Vec<String> {
        let (words, folder) = (step.words(), self.folder());
        let command = Invocation::new(&words, &folder, Vec::new());
        let written = ["out", "backup", "backup-out", "generate-config-out"];
        let outside = written.into_iter().flat_map(|name| command.options(name)).filter(|file| {
            Path::new(file).has_root() || !path_clean::clean(folder.join(file)).starts_with(&folder)
        });
        let is_plan = |word: &&String| {
            step.verb() == "apply"
                && folder.join(word).is_file()
                && command.options("var-file").all(|file| file != *word)
        };
        let plans = words.iter().filter(is_plan);
        let plans = plans
            .map(|file| format!("the saved plan {file}, which has a configuration of its own"));
        outside.map(|file| format!("a step that writes to {file}")).chain(plans).collect()
    }

    /// The rules for a list of presets and rule files.
    pub fn rules(&self, faults: &[String]) -> Result<Vec<fault::Rule>> {
        let rules = faults.iter().map(|fault| match spec::is_rule_file(fault) {
            true => fault::parse(fault, &read_text(&self.path(fault))?),
            false => fault::preset(fault),
        });
        fault::joined(rules)
    }

    fn read_spec(&mut self, text: &str) -> Result<()> {
        let name = format!("{}/{FILE}", self.name);
        self.spec = mistake::parse_toml(&name, text)?;
        if self.spec.steps.is_empty() {
            self.spec.steps = Step::usual();
        }
        check::spec(self).map_err(|(words, error)| {
            let start = text.find(&format!("{words}\"")).or_else(|| text.find(&words));
            match start.filter(|_| !error.problem().contains('\n')) {
                Some(at) => {
                    mistake::at(&name, text, at..at + words.len(), error.problem(), error.remedy())
                }
                None => error.at(&name),
            }
        })
    }

    fn check_configuration(&self) -> Result<()> {
        let folder = self.folder();
        if Configuration::files(&folder).is_empty() {
            return Err(Error::new("it has no Terraform files", WHAT));
        }
        if !self.is_zip() {
            return Ok(());
        }
        let sources: BTreeSet<_> = sources(&[&folder]).explain("cannot read it", WHAT)?;
        match sources.iter().all(|source| source.starts_with(&self.root)) {
            true => Ok(()),
            false => Err(Error::new("its configuration reaches outside the zip", check::WHOLE)),
        }
    }
}

/// Any text as a file's name.
pub fn slug(text: &str) -> String {
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-");
    match slug.floor_char_boundary(100) {
        0 => "case".to_owned(),
        end if end == slug.len() => slug,
        end => format!("{}-{}", &slug[..end], &fingerprint(text.as_bytes())[..8]),
    }
}

/// A folder's `case.toml`, in any letter case.
fn spec_file(folder: &Path) -> Option<PathBuf> {
    let mut entries = folder.read_dir().ok()?.flatten();
    entries.find(|entry| entry.file_name().eq_ignore_ascii_case(FILE)).map(|entry| entry.path())
}

const WHAT: &str = "give a folder with a case.toml or Terraform files, or a zip of one";
