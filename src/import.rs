//! Other recorders' files and debug logs, read as exchanges.
//!
//! Each format hands what it finds to a `Harvest`, which is where they are all made alike.

mod cassette;
mod dotnet;
mod har;
mod harvest;
mod log;
mod vcr;
mod yaml;

use std::io::{self, Cursor, Read};
use std::sync::LazyLock;

use flate2::read::MultiGzDecoder;
use regex::bytes::Regex;

use self::harvest::Harvest;
use crate::error::{Error, Explain, Result};
use crate::exchange::Exchange;
use crate::text;

/// What a file held.
#[derive(Debug, PartialEq)]
pub struct Imported {
    pub format: Format,
    /// In the order in which they were answered, to any host, and **not yet redacted**.
    pub exchanges: Vec<Exchange>,
    /// What could not be used, and why.
    pub notes: Vec<String>,
}

/// A kind of file that can be imported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    TerraformLog,
    AzLog,
    Vcrpy,
    GoVcr,
    TestProxy,
    SessionRecords,
    Har,
}

impl Format {
    /// What a cassette's `imported_from` says.
    pub fn name(self) -> &'static str {
        match self {
            Self::TerraformLog => "terraform-log",
            Self::AzLog => "az-log",
            Self::Vcrpy => "vcrpy",
            Self::GoVcr => "go-vcr",
            Self::TestProxy => "test-proxy",
            Self::SessionRecords => "session-records",
            Self::Har => "har",
        }
    }
}

/// Reads a file of any known [`Format`], gzipped or not, telling which from its content.
pub fn read(source: impl Read) -> Result<Imported> {
    let (magic, source) = peek(source, GZIP.len())?;
    let plain: Box<dyn Read> =
        if magic == GZIP { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
    let (head, source) = peek(text::decoded(plain), HEAD)?;
    let mut harvest = Harvest::default();
    let format = match telling_key(&head) {
        Some(b"armtape_cassette") => {
            return Err(Error::new("this is a cassette already", "read it with `armtape show`"));
        }
        Some(b"Entries") => dotnet::read(&whole(source)?, &mut harvest)?,
        Some(b"log") => har::read(&whole(source)?, &mut harvest)?,
        Some(_) => vcr::read(&whole(source)?, &mut harvest)?,
        None => log::read(source, &mut harvest)?,
    };
    if harvest.is_overfull() { Err(too_large()) } else { Ok(harvest.finish(format)) }
}

fn too_large() -> Error {
    Error::new(
        format_args!("unpacked, this recording is larger than {} MiB", LARGEST >> 20),
        "record a shorter session, or split the file",
    )
}

/// The first bytes of a stream, and the stream with them still in it.
fn peek(mut source: impl Read, length: usize) -> Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    match source.by_ref().take(length as u64).read_to_end(&mut head) {
        Err(cause) if !is_cut_off(&cause) => return Err(unreadable(&cause)),
        _ => {}
    }
    Ok((head.clone(), Cursor::new(head).chain(source)))
}

/// The top-level key that gives a recorder's file away. Anything else is taken for a log.
fn telling_key(head: &[u8]) -> Option<&[u8]> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        // A log in JSON starts with a key such as "@level".
        let json = r#"\A\s*\{\s*(?:"[^@](?s:.*?))??"(armtape_cassette|Entries|interactions)"\s*:\s*[\d\[]"#;
        let har = r#"\A\s*\{\s*"(log)"\s*:\s*\{"#;
        let yaml = r"\A(?:(?:#.*|---|version:.*)?\r?\n)*(interactions):";
        Regex::new(&format!("(?-u){har}|{json}|{yaml}")).expect("the pattern is fixed")
    });
    Some(KEY.captures(head)?.iter().skip(1).flatten().next()?.as_bytes())
}

/// A file that has to be parsed as one document.
fn whole(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(LARGEST + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(&cause))?;
    if bytes.len() as u64 > LARGEST {
        return Err(too_large());
    }
    String::from_utf8(bytes).explain("this recording is not text", AGAIN)
}

/// Whether a compressed stream ended early.
fn is_cut_off(cause: &io::Error) -> bool {
    cause.kind() == io::ErrorKind::UnexpectedEof
}

fn unreadable(cause: &io::Error) -> Error {
    Error::new(format_args!("cannot be read: {cause}"), AGAIN)
}

const AGAIN: &str = "get a whole, unedited copy of the file and import that";
const GZIP: &[u8] = b"\x1f\x8b";
const HEAD: usize = 4096;
/// Logs are streamed and have no limit.
const LARGEST: u64 = 512 << 20;
