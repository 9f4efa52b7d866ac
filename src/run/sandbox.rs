//! A scratch copy of a configuration, with local state of its own.

mod providers;
mod tether;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;
use std::{fs, io};

use parking_lot::Mutex;
use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

pub use self::tether::Tethered;

use self::providers::drop_hashes;
use crate::error::{Error, Explain, Result};
use crate::store::{read_text, scratch_folder, write_private};
use crate::terraform::{Configuration, Invocation, steers_terraform};

/// Removed when dropped.
pub struct Sandbox {
    root: TempDir,
    /// The folder that `root` stands for: the nearest that holds everything copied.
    base: PathBuf,
}

impl Sandbox {
    /// Copies `folders`, and the local modules and files that their configurations reach by `../`.
    pub fn copy(folders: &[&Path]) -> Result<Self> {
        let copy = || {
            let sources = sources(folders)?;
            let holds_all = |base: &&Path| sources.iter().all(|source| source.starts_with(base));
            let base = sources
                .first()
                .and_then(|first| first.ancestors().find(holds_all))
                .unwrap_or(Path::new("/"))
                .to_owned();
            let sandbox = Self { root: scratch_folder(PREFIX)?, base };
            let mut budget = SIZE_LIMIT;
            sources.iter().try_for_each(|source| {
                copy_tree(source, &sandbox.path_of(source), is_copied, &mut budget)
            })?;
            io::Result::Ok(sandbox)
        };
        copy().explain(
            "cannot copy the configuration to a sandbox",
            "run from a folder that holds just the configuration, and check TMPDIR",
        )
    }

    /// The folder that holds the whole copy.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// Where a copied file or folder is in the sandbox.
    pub fn path_of(&self, original: &Path) -> PathBuf {
        let original = original.canonicalize().unwrap_or(original.to_owned());
        self.root().join(original.strip_prefix(&self.base).unwrap_or(Path::new("")))
    }

    /// Makes the copy of a command's folder ready to use: local state, and the same workspace,
    /// modules and providers. What is not installed yet is fetched as the user's Terraform would.
    /// It is given up as soon as `gives_up` says so.
    pub fn initialise(
        &self,
        original: &Invocation,
        terraform: Option<PathBuf>,
        gives_up: &dyn Fn() -> bool,
    ) -> Result<()> {
        let folder = self.path_of(&original.folder);
        if Configuration::files(&folder).is_empty() {
            return Ok(());
        }
        let (installed, data) = (original.data_folder(), folder.join(".terraform"));
        let prepare = || {
            fs::write(folder.join(BACKEND_OVERRIDE), "terraform {\n  backend \"local\" {}\n}\n")?;
            fs::create_dir_all(&data)?;
            if installed.join("modules").exists() {
                copy_tree(
                    &installed.join("modules"),
                    &data.join("modules"),
                    |entry| entry.file_name() != ".git",
                    &mut { SIZE_LIMIT },
                )?;
            }
            if let Some(workspace) = original.workspace() {
                fs::create_dir_all(folder.join("terraform.tfstate.d").join(&workspace))?;
                fs::write(data.join("environment"), workspace)?;
            }
            drop_hashes(&folder)
        };
        prepare()
            .explain("cannot prepare the sandbox", "check TMPDIR, and that the disk is not full")?;
        let terraform = terraform.ok_or_else(|| {
            Error::new("a sandbox needs terraform or tofu", "install one, and put it on the PATH")
        })?;
        let providers = installed.join("providers");
        if !providers.exists() || init(&terraform, &folder, Some(&providers), gives_up).is_err() {
            init(&terraform, &folder, None, gives_up)?;
        }
        // Without hashes, Terraform does not read every provider through before each command.
        drop_hashes(&folder)
            .explain("cannot prepare the sandbox", "check that the disk is not full")
    }

    /// Another copy of this initialised sandbox. It uses the providers of `folder`'s copy where they
    /// are, and so must not outlive this one.
    pub fn fork(&self, folder: &Path) -> Result<Self> {
        let fork = || {
            let fork = Self { root: scratch_folder(PREFIX)?, base: self.base.clone() };
            let is_own = |entry: &DirEntry| !entry.path().ends_with(PROVIDERS);
            copy_tree(self.root(), fork.root(), is_own, &mut { SIZE_LIMIT })?;
            let providers = self.path_of(folder).join(PROVIDERS);
            if providers.exists() {
                providers::link(&providers, &fork.path_of(folder).join(PROVIDERS))?;
            }
            io::Result::Ok(fork)
        };
        fork().explain("cannot copy a sandbox", "check TMPDIR, and that the disk is not full")
    }

    /// Puts a state where the copy of a command's folder will find it.
    pub fn start_from(&self, original: &Invocation, state: &Value) -> Result<()> {
        let folder = self.path_of(&original.folder);
        let folder = original
            .workspace()
            .map_or(folder.clone(), |workspace| folder.join("terraform.tfstate.d").join(workspace));
        write_private(&folder.join("terraform.tfstate"), state.to_string().as_bytes())
    }

    /// Keeps a command from using the original's data folder or backend settings.
    pub fn confine(command: &mut Command) {
        command.env_remove("TF_DATA_DIR").env_remove("TF_CLI_ARGS_init");
    }
}

/// Takes from a command of armtape's own the variables by which the user steers Terraform.
pub fn unsteer(command: &mut Command) {
    for (name, _) in super::inherited().iter().filter(|(name, _)| steers_terraform(name)) {
        command.env_remove(name);
    }
}

/// The folders themselves, and what they reach outside, with nothing listed inside another.
pub fn sources(folders: &[&Path]) -> io::Result<BTreeSet<PathBuf>> {
    static OUTSIDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:\$\{path\.\w+\}/|\./)?(\.\./[^"$*]*)"#).expect("the pattern is fixed")
    });
    let mut waiting: Vec<PathBuf> =
        folders.iter().map(|folder| folder.canonicalize()).collect::<io::Result<_>>()?;
    let mut sources = BTreeSet::<PathBuf>::new();
    while let Some(source) = waiting.pop() {
        if sources.iter().any(|known| source.starts_with(known)) {
            continue;
        }
        for folder in WalkDir::new(&source)
            .into_iter()
            .filter_entry(is_copied)
            .flatten()
            .filter(|entry| entry.file_type().is_dir())
        {
            for text in
                Configuration::files(folder.path()).iter().filter_map(|file| read_text(file).ok())
            {
                waiting.extend(
                    OUTSIDE
                        .captures_iter(&text)
                        .filter_map(|found| folder.path().join(&found[1]).canonicalize().ok()),
                );
            }
        }
        sources.retain(|known| !known.starts_with(&source));
        sources.insert(source);
    }
    Ok(sources)
}

/// Everything but state, and what tools keep for themselves.
pub fn is_copied(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_tool_s =
        [".git", ".terraform", ".armtape", ".terragrunt-cache", "node_modules"].contains(&&*name);
    entry.depth() == 0 || !(is_tool_s || name.contains(".tfstate"))
}

/// Links are followed, so that nothing in the copy leads back to an original.
fn copy_tree(
    from: &Path,
    to: &Path,
    wanted: fn(&DirEntry) -> bool,
    budget: &mut u64,
) -> io::Result<()> {
    for entry in WalkDir::new(from).follow_links(true).into_iter().filter_entry(wanted).flatten() {
        let target = entry
            .path()
            .strip_prefix(from)
            .map(|inner| to.iter().chain(inner).collect::<PathBuf>())
            .map_err(io::Error::other)?;
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)?;
        } else if entry.file_type().is_file() {
            let too_large = || {
                io::Error::other(format!(
                    "{} holds more than {} MiB",
                    from.display(),
                    SIZE_LIMIT >> 20
                ))
            };
            *budget = budget.checked_sub(entry.metadata()?.len()).ok_or_else(too_large)?;
            fs::create_dir_all(target.parent().unwrap_or(to))?;
            fs::copy(entry.path(), &target)?;
        }
    }
    Ok(())
}

fn init(
    terraform: &Path,
    folder: &Path,
    providers: Option<&Path>,
    gives_up: &dyn Fn() -> bool,
) -> Result<()> {
    // Terraform's plugin cache is not safe for two at once.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let mut command = Command::new(terraform);
    command.args(["init", "-input=false", "-no-color"]).current_dir(folder);
    command.args(providers.map(|providers| format!("-plugin-dir={}", providers.display())));
    command.env("CHECKPOINT_DISABLE", "1").env("GIT_TERMINAL_PROMPT", "0");
    unsteer(&mut command);
    // Or else the cache is used only for a provider whose hashes are in the lock file.
    command.env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "true");
    let run = || {
        let _turn = ONE_AT_A_TIME.lock();
        let mut child = Tethered::spawn(command)?;
        while !gives_up() {
            if let Some(status) = child.wait(Duration::from_millis(100))? {
                return Ok((status, child.finish()?));
            }
        }
        Err(io::Error::from(io::ErrorKind::Interrupted))
    };
    let remedy = "check that `terraform init` works in the configuration's own folder";
    let (status, output) =
        run().explain(format_args!("cannot run {}", terraform.display()), remedy)?;
    if status == 0 {
        return Ok(());
    }
    let errors = output.find("Error: ").map_or(&*output, |first| &output[first..]);
    Err(Error::new(format_args!("`init` failed in the sandbox:\n{}", errors.trim()), remedy))
}

const PREFIX: &str = "armtape-sandbox-";
const PROVIDERS: &str = ".terraform/providers";
/// Sorts last, so that it outweighs the user's own override files.
const BACKEND_OVERRIDE: &str = "zz_armtape_override.tf";
const SIZE_LIMIT: u64 = 1 << 30;
