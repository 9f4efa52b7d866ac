//! Redaction of real recordings: what must stay, stays, and nothing is left for `scan`.

use std::collections::BTreeSet;
use std::fs::File;

use armtape::arm::Story;
use armtape::cassette::Cassette;
use armtape::exchange::Exchange;
use armtape::redact::Rules;
use armtape::{import, scan};
use regex::Regex;

use super::recording::{Recording, file};

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_keeps_its_false_alarms_and_its_operations_and_scans_clean() {
    let false_alarm = Regex::new(
        r#"(?i)"(x-ms-content-sha256|ocp-aad-diagnostics-server-name|publicKeyHash|etag|creationToken|max\w*Token|vmAgentVersion|clusterHdpVersion|contentVersion|provisioningState|code)": "(?:[^"\\]|\\.)*"|"ekus": \[[^\]]*|"tags": \{[^}]*"key\d?": "\w*"|/roleDefinitions/[\w-]+|/operationresults/eyJ\w+"#,
    )
    .unwrap();
    let alarms = |text: &str| {
        false_alarm.find_iter(text).map(|it| it.as_str().to_owned()).collect::<BTreeSet<_>>()
    };
    let (mut kept, mut findings) = (0, Vec::new());
    for (name, exchanges) in corpus() {
        let mut recording = Recording::new();
        exchanges.iter().for_each(|exchange| _ = recording.add(exchange));
        let cassette = recording.seal();
        let story = Story::of(&exchanges);
        let stored = exchanges.into_iter().zip(&story.calls).filter(|(_, call)| !call.is_private());
        let raw = Cassette {
            exchanges: stored.map(|(exchange, _)| exchange).collect(),
            ..Cassette::default()
        };
        let (before, after) = (file(&raw), file(&cassette));
        findings.extend(
            scan::file(&name, after.as_bytes(), &Rules::builtin())
                .unwrap()
                .iter()
                .map(ToString::to_string),
        );
        if alarms(&after) != alarms(&before) {
            findings
                .push(format!("{name}: lost {:?}", alarms(&before).difference(&alarms(&after))));
        }
        kept += alarms(&after).len();
        let polls = |cassette: &Cassette| {
            Story::of(&cassette.exchanges).calls.iter().map(|call| call.poll).collect::<Vec<_>>()
        };
        assert_eq!(polls(&cassette), polls(&raw), "{name}");
    }
    assert!(findings.is_empty(), "{}", findings.join("\n"));
    assert!(kept > 200, "only {kept} false alarms were met");
}

fn corpus() -> impl Iterator<Item = (String, Vec<Exchange>)> {
    let files = walkdir::WalkDir::new(std::env::var("ARMTAPE_CORPUS").unwrap()).min_depth(2);
    files.sort_by_file_name().into_iter().map(|entry| {
        let entry = entry.unwrap();
        let imported = import::read(File::open(entry.path()).unwrap()).unwrap();
        (entry.file_name().to_string_lossy().into_owned(), imported.exchanges)
    })
}
