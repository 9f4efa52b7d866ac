//! `armtape scan`, and the rules file.

use std::io::{Cursor, Write};

use armtape::redact::Rules;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

use crate::support::{Folder, assert_current};

const LOG: &str = "started\n\
    [DEBUG] GET https://a.blob.core.windows.net/b?sv=1&sig=planted%2Bone HTTP/1.1\n\
    said q7ZtK2mXv9Lp4RbN8cWdq1YsJ3hGf6Da\n\
    from kim@planted.test\n";

#[test]
fn it_says_where_and_never_what_however_the_file_is_packed() {
    let folder = Folder::new();
    let wide = [0xfeff]
        .into_iter()
        .chain(LOG.replace('\n', "\r\n").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(LOG.as_bytes()).unwrap();
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("inner.gz", SimpleFileOptions::default()).unwrap();
    zip.write_all(&gzip.finish().unwrap()).unwrap();
    folder.write("logs/plain.log", LOG);
    folder.write("logs/wide.log", wide);
    folder.write("logs/packed.zip", zip.finish().unwrap().into_inner());
    folder.write("logs/.terraform/skipped.log", LOG);

    let ran = folder.sh("armtape scan logs").exited(1).said("9 findings in 3 files");
    for file in ["plain.log", "wide.log", "packed.zip!inner.gz"] {
        for finding in [
            "2:56: a password or a key",
            "3:6: a string that looks random",
            "4:6: an e-mail address",
        ] {
            assert!(ran.has(&format!("logs/{file}:{finding}")), "{}", ran.stdout);
        }
    }
    assert!(!ran.has("planted") && !ran.has("q7Zt"));
}

#[test]
fn findings_can_be_narrowed_exempted_and_read_as_json() {
    let folder = Folder::new();
    folder.write("a.log", LOG);
    folder.write("rules.toml", "keep = ['planted+one', 'q7ZtK2mXv9Lp4RbN8cWdq1YsJ3hGf6Da']");
    let findings = folder.sh("armtape scan --json --redact rules.toml a.log").exited(1).json();
    assert_eq!(
        findings,
        serde_json::json!([{"file": "a.log", "line": 4, "column": 6, "kind": "email", "what": "an e-mail address"}])
    );
    folder.sh("armtape scan --secrets-only --redact rules.toml a.log").succeeded();
    folder.sh("armtape scan absent.log").exited(125).said("cannot read absent.log");
    folder.write("cut.zip", b"PK\x03\x04");
    folder.sh("armtape scan cut.zip").exited(125).said("whole file");
}

#[test]
fn the_schema_of_the_rules_file_is_current() {
    let current = serde_json::to_string_pretty(&Rules::schema()).unwrap() + "\n";
    assert_current("schemas/redaction.schema.json", &current);
}
