//! Reading users' files, and writing files so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Take, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use tempfile::{NamedTempFile, TempDir};

use super::WRITABLE;
use crate::cassette::Cassette;
use crate::error::{Error, Explain, Result};
use crate::redact::Redacted;
use crate::text;

/// Reads a cassette file, without a lock.
pub fn read_cassette(path: &Path) -> Result<Cassette> {
    if !path.exists() {
        let remedy = "check the name (`armtape list` shows the cassettes here), or make it with `armtape record`";
        return Err(Error::new(format_args!("there is no cassette at {}", path.display()), remedy));
    }
    let quickly = open(path)
        .ok()
        .and_then(|(text, size)| Cassette::read(BufReader::with_capacity(1 << 16, text), size));
    quickly.map_or_else(
        || Cassette::from_json(&read_text(path)?).map_err(|error| error.at(path.display())),
        Ok,
    )
}

/// Reads a text file however it was saved; one named `.gz` is decompressed.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || {
        let (mut source, size) = open(path)?;
        let mut text = String::with_capacity(size + 1);
        source.read_to_string(&mut text)?;
        if source.limit() == 0 { Err(too_large(path)) } else { Ok(text) }
    };
    read().explain(
        format_args!("cannot read {}", path.display()),
        "check that it is the right file, that you may read it, and that it is saved as UTF-8",
    )
}

/// A file's text, which ends just past its limit, and its size on disk.
fn open(path: &Path) -> io::Result<(Take<impl Read>, usize)> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit(path) {
        return Err(too_large(path));
    }
    let source: Box<dyn Read> =
        if is_gzip(path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    Ok((text::decoded(source).take(limit(path) + 1), size as usize))
}

fn limit(path: &Path) -> u64 {
    if is_gzip(path) { UNPACKED_LIMIT } else { FILE_LIMIT }
}

fn too_large(path: &Path) -> io::Error {
    io::Error::other(format!("it holds more than {} MiB", limit(path) >> 20))
}

/// Replaces a file, whole or not at all. Missing folders are made.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    Staged::new(path, None, Readers::Usual, |file| file.write_all(content))?.commit()
}

/// The same, for a file that only its owner may read.
pub fn write_private(path: &Path, content: &[u8]) -> Result<()> {
    Staged::new(path, None, Readers::Owner, |file| file.write_all(content))?.commit()
}

pub(super) fn stage_cassette(path: &Path, cassette: &Redacted<Cassette>) -> Result<Staged> {
    Staged::new(path, cassette.about.key_id.as_deref(), Readers::Usual, |file| {
        if is_gzip(path) {
            let mut packed = BufWriter::new(GzEncoder::new(&mut *file, Compression::default()));
            cassette.write_json(&mut packed)?;
            packed.into_inner()?.finish()?;
        } else {
            let mut plain = BufWriter::with_capacity(1 << 16, &mut *file);
            cassette.write_json(&mut plain)?;
            plain.flush()?;
        }
        file.sync_data()
    })
}

/// A file that is written, but not yet under its name.
pub(super) struct Staged {
    file: NamedTempFile,
    path: PathBuf,
}

#[derive(Clone, Copy)]
enum Readers {
    Usual = 0o666,
    Owner = 0o600,
}

impl Staged {
    /// An `owner` always stages under one name, so that what a kill left is cleared by its next try.
    #[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
    fn new(
        path: &Path,
        owner: Option<&str>,
        readers: Readers,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<Self> {
        let stage = || {
            let folder = path
                .parent()
                .filter(|folder| !folder.as_os_str().is_empty())
                .unwrap_or(Path::new("."));
            fs::create_dir_all(folder)?;
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(readers as u32));
            let name = format!(
                ".{}.{}",
                path.file_name().unwrap_or_default().display(),
                owner.unwrap_or_default()
            );
            if owner.is_some() {
                let _ = fs::remove_file(folder.join(&name));
                builder.rand_bytes(0);
            }
            let mut file = builder.prefix(&name).tempfile_in(folder)?;
            write(file.as_file_mut())?;
            io::Result::Ok(Self { file, path: path.to_owned() })
        };
        stage().explain(format_args!("cannot write {}", path.display()), WRITABLE)
    }

    pub(super) fn written(&self) -> &Path {
        self.file.path()
    }

    pub(super) fn commit(self) -> Result<()> {
        self.file
            .persist(&self.path)
            .map(drop)
            .explain(format_args!("cannot write {}", self.path.display()), WRITABLE)
    }
}

/// A temporary folder that only its owner may enter.
pub fn scratch_folder(prefix: &str) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir()
}

pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

const FILE_LIMIT: u64 = 2 << 30;
/// Lower, because a small file from a stranger can unpack to this.
const UNPACKED_LIMIT: u64 = 256 << 20;
