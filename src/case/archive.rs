//! Unpacks a stranger's zip: plain files only, inside one folder, and within limits.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use zip::ZipArchive;

use crate::error::{Explain, Result};
use crate::store::scratch_folder;

/// The case's folder, and the scratch folder that holds it.
pub fn unpack(zip: &Path) -> Result<(PathBuf, TempDir)> {
    let unpack = || {
        let scratch = scratch_folder("armtape-case-")?;
        let mut root = scratch.path().canonicalize()?;
        extract(File::open(zip)?, &root)?;
        // Zipping a folder puts that folder around everything.
        let mut top = root.read_dir()?.flatten().map(|entry| entry.path());
        if let (Some(only), None) = (top.next().filter(|it| it.is_dir()), top.next()) {
            root = only;
        }
        io::Result::Ok((root, scratch))
    };
    unpack().explain(
        format_args!("cannot unpack {}", zip.display()),
        "give a zip that `armtape share` made, or a case's folder",
    )
}

fn extract(file: File, root: &Path) -> io::Result<()> {
    let too_large = || io::Error::other(format!("it holds more than {} MiB", SIZE_LIMIT >> 20));
    if file.metadata()?.len() > SIZE_LIMIT {
        return Err(too_large());
    }
    let mut archive = ZipArchive::new(io::BufReader::new(file))?;
    if archive.len() > FILE_LIMIT {
        return Err(io::Error::other(format!("it holds more than {FILE_LIMIT} files")));
    }
    if archive.decompressed_size().is_some_and(|size| size > SIZE_LIMIT.into()) {
        return Err(too_large());
    }
    let mut room = SIZE_LIMIT;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = entry.name()?.replace('\\', "/");
        let parts: Vec<&str> = name.split('/').collect();
        if name.starts_with('/') || name.contains(':') || parts.contains(&"..") {
            return Err(io::Error::other(format!("{name} would lie outside its folder")));
        }
        if parts.iter().any(|part| LEFT_OUT.iter().any(|it| part.eq_ignore_ascii_case(it))) {
            continue;
        }
        if entry.is_symlink() {
            return Err(io::Error::other(format!("{name} is a link")));
        }
        if !entry.is_dir() {
            let target = root.join(&name);
            fs::create_dir_all(target.parent().unwrap_or(root))?;
            // The sizes that a zip declares need not be true.
            let written =
                io::copy(&mut (&mut entry).take(room + 1), &mut File::create_new(target)?)?;
            room = room.checked_sub(written).ok_or_else(too_large)?;
        }
    }
    Ok(())
}

/// `.terraform` could hold a stranger's programs under a provider's name.
const LEFT_OUT: [&str; 5] = [".terraform", ".armtape", ".git", "__MACOSX", ".DS_Store"];
const SIZE_LIMIT: u64 = 256 << 20;
const FILE_LIMIT: usize = 5000;
