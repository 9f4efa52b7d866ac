//! A cassette as JSON. `docs/cassette-format.md` describes it for users.

mod headers;
mod stored;

use std::io::{self, BufRead, Write};

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::stored::{Repeats, StoredExchange};
use super::{About, Cassette, layout};
use crate::error::{Error, Explain, Result};
use crate::exchange::{Exchange, Origin};

/// The version of the file format that this release writes, and the newest that it reads.
const FORMAT: u32 = 1;

/// A recording of traffic to Azure Resource Manager.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(title = "armtape cassette")]
struct File<Exchanges> {
    /// The version of the format.
    armtape_cassette: u32,
    /// Who answered; a summary of the exchanges' own `origin`.
    #[serde(default)]
    origins: Vec<Origin>,
    #[serde(default)]
    about: About,
    exchanges: Exchanges,
}

impl Cassette {
    /// Parses a cassette file.
    pub fn from_json(json: &str) -> Result<Self> {
        // The quick way loses the line numbers, so a failure is looked at again.
        Self::read(json.as_bytes(), json.len())
            .map_or_else(|| Self::parse(&Bytes::copy_from_slice(json.as_bytes())), Ok)
    }

    /// Reads a cassette file of about `size` bytes without holding it whole. If this fails,
    /// [`Self::from_json`] says why.
    pub fn read(file: impl BufRead, size: usize) -> Option<Self> {
        Self::parse(&layout::compact(file, size).ok()?.into()).ok()
    }

    /// The bodies are slices of `source`.
    fn parse(source: &Bytes) -> Result<Self> {
        let json = str::from_utf8(source).explain("the cassette is damaged", RESTORE)?;
        let file: File<Vec<StoredExchange>> =
            serde_json::from_str(json).map_err(|cause| unreadable(json, &cause))?;
        check_version(file.armtape_cassette)?;
        let mut repeats = Repeats::default();
        let exchanges = file.exchanges.into_iter().enumerate().map(|(position, stored)| {
            stored
                .load(source, &mut repeats)
                .explain(format_args!("exchange {} is damaged", position + 1), RESTORE)
        });
        Ok(Self { about: file.about, exchanges: exchanges.collect::<Result<_>>()? })
    }

    /// Writes the cassette file: indented, with bodies readable in place.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        let file = File {
            armtape_cassette: FORMAT,
            origins: self.origins(),
            about: self.about.clone(),
            exchanges: Laid(&self.exchanges),
        };
        serde_json::to_writer_pretty(&mut out, &file)?;
        out.write_all(b"\n")
    }
}

/// Exchanges laid out one at a time, so that a second copy of them all is never in memory.
struct Laid<'a>(&'a [Exchange]);

impl Serialize for Laid<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut repeats = Repeats::among(self.0);
        serializer.collect_seq(
            self.0.iter().map(|exchange| StoredExchange::laid_out(exchange, &mut repeats)),
        )
    }
}

/// An exchange on its own has the form that it has in a cassette.
impl Serialize for Exchange {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredExchange::alone(self).serialize(serializer)
    }
}

/// Reads back one exchange that was serialized on its own.
pub fn exchange_from_json(json: &str) -> Result<Exchange> {
    let source = Bytes::copy_from_slice(json.as_bytes());
    let stored: StoredExchange =
        serde_json::from_slice(&source).explain("an exchange is damaged", RESTORE)?;
    stored.load(&source, &mut Repeats::default()).explain("an exchange is damaged", RESTORE)
}

/// The JSON Schema of a cassette file.
pub fn schema() -> schemars::Schema {
    schemars::schema_for!(File<Vec<StoredExchange>>)
}

fn check_version(version: u32) -> Result<()> {
    if version > FORMAT {
        let problem =
            format!("this cassette has format {version}, and this armtape reads up to {FORMAT}");
        return Err(Error::new(problem, "upgrade armtape"));
    }
    Ok(())
}

/// Tells a newer format, and a file that is no cassette, from a damaged one.
fn unreadable(json: &str, cause: &serde_json::Error) -> Error {
    #[derive(Deserialize)]
    struct Version {
        armtape_cassette: u32,
    }
    if !json.contains("\"armtape_cassette\"") {
        return Error::new(
            "this is not an armtape cassette",
            "if it is a log or another recorder's file, convert it with `armtape import`",
        );
    }
    let newer = serde_json::from_str(json)
        .ok()
        .and_then(|file: Version| check_version(file.armtape_cassette).err());
    newer.unwrap_or_else(|| Error::new(format_args!("the cassette is damaged: {cause}"), RESTORE))
}

const RESTORE: &str =
    "restore it from version control or its sender, or record it again with --overwrite";

#[cfg(test)]
mod tests {
    use http::{Method, StatusCode};
    use serde_json::json;

    use super::*;
    use crate::exchange::{Body, Cut, Failure, Outcome, Request, Response};

    fn written(outcomes: Vec<Outcome>) -> (Cassette, String) {
        let request =
            Request::new(Method::PUT, "https://management.azure.com/a?b=c".parse().unwrap())
                .with_json(&json!({ "a": [1] }));
        let exchanges = outcomes
            .into_iter()
            .map(|outcome| Exchange::new(request.clone(), outcome, Origin::Emulator))
            .collect();
        let cassette = Cassette { about: About::default(), exchanges };
        let mut file = Vec::new();
        cassette.write_json(&mut file).unwrap();
        (cassette, String::from_utf8(file).unwrap())
    }

    fn answer(body: impl Into<Body>) -> Outcome {
        let mut response = Response { body: body.into(), ..Response::new(StatusCode::OK) }
            .with_header("via", "one");
        response.headers.append("via", "två".as_bytes().try_into().unwrap());
        response.into()
    }

    #[test]
    fn every_kind_of_outcome_comes_back() {
        let (cassette, file) = written(vec![
            answer(r#"{"n":8.0}"#.to_owned()),
            answer("null".to_owned()),
            answer("<html>".to_owned()),
            answer(vec![0xff, 0]),
            answer(Body::omit("it is too large")),
            answer(Body::default()),
            Outcome::Failure(Failure::new(Cut::Reset, "by peer")),
            Outcome::Unanswered,
        ]);
        assert_eq!(Cassette::from_json(&file).unwrap(), cassette);
        for exchange in cassette.exchanges {
            assert_eq!(
                exchange_from_json(&serde_json::to_string(&exchange).unwrap()).unwrap(),
                exchange
            );
        }
    }

    #[test]
    fn a_large_repeated_body_is_stored_once() {
        let large = "x".repeat(5000);
        let (cassette, file) = written(vec![answer(large.clone()); 3]);
        assert_eq!(file.matches(&large).count(), 1);
        assert_eq!(Cassette::from_json(&file).unwrap(), cassette);
    }

    #[test]
    fn each_unreadable_file_gets_its_own_advice() {
        for (file, advice) in [
            (r#"{"armtape_cassette": 2, "exchanges": {}}"#, "upgrade armtape"),
            (r#"{"armtape_cassette": 2, "exchanges": []}"#, "upgrade armtape"),
            (r#"{"armtape_cassette": 1, "exch"#, "restore it"),
            (r#"{"log": {}}"#, "armtape import"),
        ] {
            assert!(Cassette::from_json(file).unwrap_err().remedy().contains(advice), "{file}");
        }
    }
}
