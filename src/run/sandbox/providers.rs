//! Which providers a sandbox uses: its lock file, and what is installed.

use std::path::Path;
use std::{fs, io};

use hcl_edit::structure::{Block, Body};
use walkdir::WalkDir;

use super::{PROVIDERS, Sandbox};
use crate::error::{Error, Explain, Result};
use crate::store::read_text;

impl Sandbox {
    /// Frees the copy of `folder` to take another version of the provider from this source.
    pub fn unlock(&self, folder: &Path, source: &str) -> Result<()> {
        let is_other = |provider: &Block| {
            !provider.labels.iter().any(|label| label.as_str().ends_with(&source.to_lowercase()))
        };
        let unlock = |lock: Body| lock.into_blocks().filter(is_other).collect();
        edit_lock(&self.path_of(folder), unlock)
            .explain("cannot prepare the sandbox", "check that the disk is not full")
    }

    /// Puts a locally built provider in the place of the one that `init` installed for `folder`.
    pub fn install(&self, folder: &Path, built: &Path) -> Result<()> {
        let remedy = "give the program that `go build` made, such as ./terraform-provider-azurerm";
        let file = built.file_name().unwrap_or_default();
        let name = file.to_str().and_then(|file| file.strip_prefix("terraform-provider-"));
        let name = name.and_then(|rest| rest.split(['_', '.']).next()).filter(|_| built.is_file());
        let name = name.ok_or_else(|| {
            Error::new(format_args!("{} is not a provider", built.display()), remedy)
        })?;
        // HOST/NAMESPACE/NAME/VERSION/PLATFORM, of which only the last is ever a link.
        let packages = WalkDir::new(self.path_of(folder).join(PROVIDERS)).min_depth(5).max_depth(5);
        let mut packages = packages.into_iter().flatten().map(walkdir::DirEntry::into_path);
        let is_named =
            |package: &Path| package.ancestors().nth(2).is_some_and(|it| it.ends_with(name));
        let package = packages.find(|it| it.is_dir() && is_named(it)).ok_or_else(|| {
            Error::new(format_args!("the configuration does not use the provider {name}"), remedy)
        })?;
        let install = || {
            // This removes a link itself, and never what it leads to.
            fs::remove_dir_all(&package)?;
            fs::create_dir(&package)?;
            link(&built.canonicalize()?, &package.join(file))
        };
        install().explain(format_args!("cannot use {}", built.display()), remedy)
    }
}

/// A lock file's hashes differ between platforms and builds; its versions stay.
pub fn drop_hashes(folder: &Path) -> io::Result<()> {
    edit_lock(folder, |mut lock| {
        lock.blocks_mut().for_each(|provider| drop(provider.body.remove_attribute("hashes")));
        lock
    })
}

fn edit_lock(folder: &Path, edit: impl FnOnce(Body) -> Body) -> io::Result<()> {
    let path = folder.join(".terraform.lock.hcl");
    let Some(lock) = read_text(&path).ok().and_then(|text| text.parse::<Body>().ok()) else {
        return Ok(());
    };
    fs::remove_file(&path)?;
    fs::write(path, edit(lock).to_string())
}

/// Shares a file or folder without copying it.
#[cfg(unix)]
pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

/// Symbolic links need a privilege here; hard ones need only the same drive.
#[cfg(not(unix))]
pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    if original.is_file() {
        return fs::hard_link(original, link).or_else(|_| fs::copy(original, link).map(drop));
    }
    fs::create_dir(link)?;
    original.read_dir()?.try_for_each(|entry| {
        entry.and_then(|entry| self::link(&entry.path(), &link.join(entry.file_name())))
    })
}
