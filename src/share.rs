//! From a recording to a bug report: a case that is redacted, known to replay, and scanned.

mod computed;
mod configuration;
mod mentions;
mod note;
mod overrides;
mod phantoms;
mod sources;
mod steps;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use serde_json::Value;
use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use self::computed::Computed;
use self::configuration::Editor;
use self::phantoms::{Evidence, Phantom};
use self::sources::Sources;
use crate::arm::Story;
use crate::case::{self, Case, Outcome, Spec, Stage, Step, Variant};
use crate::cassette::Cassette;
use crate::error::{Error, Explain, Result};
use crate::redact::{self, Key, Redacted, Redactor, Rules};
use crate::store::write_atomically;
use crate::terraform::{Invocation, Location};
use crate::text::count;
use crate::{run, scan};

/// What there is to share.
pub struct Material {
    pub cassette: Cassette,
    /// The redacted state that the recording started from.
    pub state: Option<Value>,
    /// The key that both were redacted with.
    pub key: Key,
    pub rules: Rules,
    /// The recorded command with its options, which a cassette does not keep. It may be empty.
    pub command: Vec<String>,
    /// Files that the configuration reads by a computed name.
    pub included: Vec<PathBuf>,
}

/// A redacted case in a scratch folder, which has not been run yet.
pub struct Draft {
    pub case: Case,
    cassette: Cassette,
    files: BTreeMap<String, String>,
    rules: Rules,
    terraform: Option<PathBuf>,
    _folder: TempDir,
}

/// A case that failed as the recording did, and in which the scan found nothing.
pub struct Report {
    pub zip: Vec<u8>,
    /// To paste into an issue.
    pub markdown: String,
    /// What was replaced and what remains, for its owner to read before posting it.
    pub inventory: String,
}

impl Draft {
    pub fn new(material: Material) -> Result<Self> {
        let Material { cassette, state, key, rules, command, included } = material;
        if cassette.about.key_id != Some(key.id()) {
            let problem = "it was not recorded with this folder's .armtape/key, so its secrets cannot be found in the configuration";
            return Err(Error::new(
                problem,
                "share it from the folder that recorded it, or attach the cassette alone",
            ));
        }
        let environment = run::inherited();
        let invocation = Invocation::new(&command, Path::new("."), environment.clone());
        let sources = Sources::read(&invocation, &environment)?;

        let mut redactor = Redactor::new(&key, &rules);
        redactor.learn_about(&cassette.about);
        redactor.learn_environment(&environment);
        invocation.sensitive_values().iter().for_each(|secret| redactor.learn_secret(secret));
        let is_local = matches!(invocation.location(), Location::Local(_));
        let real = is_local.then(|| invocation.pull_state()).flatten();
        real.iter().for_each(|state| redactor.learn_state(state));
        // Again, because there may now be more rules and more words.
        let calls = Story::of(&cassette.exchanges).calls;
        let exchanges = calls
            .iter()
            .zip(&cassette.exchanges)
            .filter_map(|(call, it)| redactor.exchange(call, it));
        let exchanges = exchanges.map(Redacted::into_inner).collect();

        state.iter().for_each(|state| redactor.learn_unseen_random(state, &cassette));
        let recorded = file_of(&cassette) + &state.as_ref().map_or_default(Value::to_string);
        let recorded: HashSet<&str> = recorded.split('"').collect();
        let computed = Computed::new(real.as_ref(), state.as_ref());
        let mut files = Editor::new(&mut redactor, &recorded, &computed, sources)
            .finish(&included, &cassette.about)?;
        let state = state.map(|state| redactor.state(&azure_part(state)));
        let command: Vec<String> =
            steps::arguments(&command).iter().map(|word| redactor.text(word)).collect();
        let cassette =
            redact::seal(&key, Cassette { exchanges, ..cassette }, &redactor.take_lessons())
                .into_inner();

        let spec = Spec {
            cassette: Some(CASSETTE.to_owned()),
            state: state.is_some().then(|| STATE.to_owned()),
            steps: steps::recorded(&cassette, &command),
            ..Spec::default()
        };
        files.insert(CASSETTE.to_owned(), file_of(&cassette));
        files.extend(state.map(|state| (STATE.to_owned(), format!("{:#}\n", *state))));
        files.insert(case::FILE.to_owned(), spec.to_toml()?);
        let folder = laid_out(&files, &invocation)?;
        let mut case = Case::load(folder.path())?;
        "the case".clone_into(&mut case.name);
        Ok(Self {
            case,
            cassette,
            files,
            rules,
            terraform: invocation.terraform(),
            _folder: folder,
        })
    }

    /// Scans the case and runs it offline. `name` is what the zip will be called.
    pub fn check(mut self, name: &str, stop: case::Stop) -> Result<Report> {
        // Before the run as well as after it, since this is much the quicker way to fail.
        self.scanned_zip()?;
        let options =
            case::Options { terraform: self.terraform.take(), stop, ..case::Options::default() };
        let mut outcome = self.run(&options)?;
        let may_have_phantoms = !outcome.passed() && self.case.spec.state.is_some();
        let phantoms =
            if may_have_phantoms { self.ignore_phantoms(&options)? } else { BTreeSet::new() };
        if !phantoms.is_empty() {
            outcome = self.run(&options)?;
        }
        steps::expect(&mut self.case.spec.steps, &outcome, &self.cassette)?;
        let versions =
            note::versions(&self.cassette, self.files.get(LOCK).map_or("", String::as_str));
        let [markdown, readme] = [name, "FILE.zip"].map(|name| {
            note::markdown(name, &self.cassette, &self.case.spec, &outcome, &versions, &phantoms)
        });
        self.files.insert(case::FILE.to_owned(), self.case.spec.to_toml()?);
        self.files.insert("README.md".to_owned(), readme);
        let inventory = note::inventory(&self.cassette, self.files.keys());
        Ok(Report { zip: self.scanned_zip()?, markdown, inventory })
    }

    fn run(&self, options: &case::Options) -> Result<Outcome> {
        self.case.run(&Variant::default(), options, None)
    }

    /// Adds overrides until a plan shows no new phantom. One that replaces a resource makes the
    /// values that depend on it unknown, and so hides others.
    fn ignore_phantoms(&mut self, options: &case::Options) -> Result<BTreeSet<Phantom>> {
        let text = self.files[CASSETTE].clone();
        let (evidence, mut phantoms) = (Evidence::new(&self.cassette, &text), BTreeSet::new());
        loop {
            let count = phantoms.len();
            phantoms.extend(evidence.phantoms(&self.plan(options)?));
            if phantoms.len() == count {
                return Ok(phantoms);
            }
            for (name, text) in overrides::ignoring(&phantoms, &self.files) {
                write_atomically(&self.case.path(&name), text.as_bytes())?;
                self.files.insert(name, text);
            }
        }
    }

    /// How the configuration differs from the starting state, in JSON; null if Terraform cannot say.
    fn plan(&self, options: &case::Options) -> Result<Value> {
        let stage = Stage::new(&self.case, Variant::default(), options)?;
        let mut run = stage.start(stage.on_miss(), None)?;
        run.step(&Step::new("plan -refresh=false -out=armtape.tfplan"), &[])?;
        let shown = run.step(&Step::new("show -json armtape.tfplan"), &[])?.output;
        Ok(shown.text().lines().find_map(|it| serde_json::from_str(it).ok()).unwrap_or_default())
    }

    fn scanned_zip(&self) -> Result<Vec<u8>> {
        let zip = zipped(&self.files).expect("a zip in memory has no way to fail");
        if zip.len() > LARGEST {
            let problem = format!(
                "the zip would be {} MB, and GitHub takes {} MB",
                zip.len() / 1_000_000,
                LARGEST / 1_000_000
            );
            return Err(Error::new(problem, "record a run with fewer resources, as with -target"));
        }
        let findings = scan::file("case", &zip[..], &self.rules)?;
        if findings.is_empty() {
            return Ok(zip);
        }
        let places: String = findings
            .iter()
            .take(20)
            .map(|it| format!("\n  {}", it.to_string().trim_start_matches("case!")))
            .collect();
        Err(Error::new(
            format_args!(
                "nothing was written, because the scan still has {}:{places}",
                count(findings.len(), "finding")
            ),
            "for each, add a rule or an exemption to a file for --redact (see docs/redaction.md)",
        ))
    }
}

/// The rest belongs to other providers, whose secrets the rules do not know.
fn azure_part(mut state: Value) -> Value {
    let is_wanted = |resource: &Value| {
        let kind = resource["type"].as_str().unwrap_or_default();
        resource["mode"] != "data"
            && ["azurerm_", "azapi_", "azuread_", "random_"].iter().any(|it| kind.starts_with(it))
    };
    if let Some(fields) = state.as_object_mut() {
        fields.retain(|name, _| {
            ["version", "terraform_version", "serial", "lineage", "resources"].contains(&&**name)
        });
        fields
            .values_mut()
            .filter_map(Value::as_array_mut)
            .for_each(|resources| resources.retain(is_wanted));
    }
    state
}

/// The files in a scratch folder, which borrows the providers and the modules already installed.
fn laid_out(files: &BTreeMap<String, String>, original: &Invocation) -> Result<TempDir> {
    let folder = TempDir::with_prefix("armtape-share-")
        .explain("cannot make a temporary folder", "check TMPDIR")?;
    for (name, text) in files {
        write_atomically(&folder.path().join(name), text.as_bytes())?;
    }
    #[cfg(unix)]
    if let Ok(installed) = original.data_folder().canonicalize() {
        let link = || {
            let data = folder.path().join(".terraform");
            std::fs::create_dir(&data)?;
            ["providers", "modules"]
                .iter()
                .try_for_each(|it| std::os::unix::fs::symlink(installed.join(it), data.join(it)))
        };
        link().explain("cannot prepare the case", "check TMPDIR")?;
    }
    #[cfg(not(unix))]
    let _ = original;
    Ok(folder)
}

fn zipped(files: &BTreeMap<String, String>) -> io::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(
            name,
            SimpleFileOptions::default().compression_method(CompressionMethod::Deflated),
        )?;
        zip.write_all(text.as_bytes())?;
    }
    Ok(zip.finish()?.into_inner())
}

fn file_of(cassette: &Cassette) -> String {
    let mut file = Vec::new();
    cassette.write_json(&mut file).expect("writing to memory cannot fail");
    String::from_utf8(file).expect("JSON is UTF-8")
}

const CASSETTE: &str = "cassette.json";
const LOCK: &str = ".terraform.lock.hcl";
const STATE: &str = "state.json";
/// GitHub's limit for a file in an issue.
const LARGEST: usize = 25_000_000;
