//! `armtape test`. Where Terraform itself is not the point, a script stands in for it.

mod ci;
mod files;
mod processes;
mod providers;

use std::os::unix::fs::PermissionsExt;

use crate::support::{Folder, SUBSCRIPTION, checkout};

/// A folder whose `./terraform` runs this script for every step, and has `put NAME` to make a group.
pub fn scripted(script: &str) -> Folder {
    let folder = Folder::new();
    let url = format!("https://management.azure.com{SUBSCRIPTION}/resourceGroups");
    let put = format!(
        r#"put() {{ curl -sS -X PUT -H 'Content-Type: application/json' -d '{{"location":"westeurope"}}' "{url}/$1?api-version=2023-07-01"; }}"#
    );
    folder.write("terraform", format!("#!/bin/sh\n[ \"$1\" = init ] && exit\n{put}\n{script}\n"));
    std::fs::set_permissions(folder.path("terraform"), PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

pub fn add_case(folder: &Folder, name: &str, spec: &str) {
    folder.write(&format!("{name}/main.tf"), "");
    folder.write(&format!("{name}/case.toml"), spec);
}

const TEST: &str = "armtape test --terraform ./terraform";
const REFUSED: &str = r#"
faults = ["policy-denied"]

[[step]]
run = "apply"
expect.output = "RequestDisallowedByPolicy"
expect.requests = [{ role = "create", status = 403, count = 1 }]

[[step]]
run = "apply"
faults = []
expect.requests = [{ status = 403, count = 0 }, { status = 201, count = 1 }]
"#;

#[test]
fn a_failure_says_what_differed_and_keeps_its_traffic() {
    let folder = scripted("put shop");
    add_case(&folder, "cases/refused", REFUSED);
    add_case(
        &folder,
        "cases/wrong",
        "[[step]]\nrun = 'apply'\nexpect = { status = 1, output = '<boom>' }",
    );
    (folder.sh(&format!("{TEST} cases --junit junit.xml")).exited(1))
        .said("ok cases/refused")
        .said("step 1, apply: the exit status is 0, not 1")
        .said("2 cases: 1 passed, 1 failed");
    folder.sh("armtape show armtape-failures/cases-wrong.json").succeeded().said("shop");
    assert!(!folder.path("armtape-failures/cases-refused.json").exists());
    let junit = folder.read("junit.xml");
    assert!(junit.contains(r#"tests="2""#) && junit.contains(r#"failures="1""#), "{junit}");
    assert!(junit.contains("the output lacks: &lt;boom&gt;"), "{junit}");
}

#[test]
fn a_fault_that_never_fires_or_a_miss_fails_the_case() {
    let folder = scripted("for name in $NAME; do put $name; done");
    add_case(&folder, "idle", "faults = ['lro-canceled']");
    folder.sh(&format!("NAME=a {TEST} idle")).exited(1).said("lro-canceled never fired");
    folder.sh("NAME=a armtape emulate --record taped/a.json -- ./terraform apply").succeeded();
    add_case(&folder, "taped", "cassette = 'a.json'\n[[step]]\nrun = 'apply'");
    folder.sh(&format!("NAME=a {TEST} taped")).succeeded();
    folder.sh(&format!("NAME='a b' {TEST} taped")).exited(1).said("1 miss");
    folder.sh(&format!("NAME='a b' {TEST} taped --on-miss emulate")).succeeded();
}

#[test]
fn a_recording_is_written_on_request_and_then_replayed_too() {
    let folder = scripted("put shop");
    add_case(&folder, "case", &format!("recording = 'cassette.json'\n{REFUSED}"));
    folder.sh(&format!("{TEST} case")).exited(125).said("there is no cassette");
    folder.sh(&format!("{TEST} case --record")).succeeded();
    folder.sh(&format!("{TEST} case")).succeeded().said("ok case, replayed");
    folder.sh(&format!("{TEST} case --without-faults")).exited(1).said("1 case: 0 passed");
}

#[test]
fn secrets_and_escape_codes_in_the_output_reach_no_report() {
    let folder = scripted("printf '\\033]0;title\\007Error: %s\\n' \"$DB_PASSWORD\"; exit 1");
    add_case(&folder, "case", "");
    let line = format!("DB_PASSWORD=Xk29-not-for-reports {TEST} case --junit junit.xml");
    let ran = folder.sh(&line).exited(1).said("Error:");
    assert!(!ran.has("Xk29-not") && !ran.has("\x1b"), "{ran:?}");
    assert_eq!(folder.files_holding("Xk29-not"), [""; 0]);
}

#[test]
fn shards_of_a_test_merge_into_the_whole() {
    let folder = scripted("");
    for (name, status) in [("a", 0), ("b", 1), ("c", 0)] {
        let spec = format!("[[step]]\nrun = 'plan'\nexpect.status = {status}");
        add_case(&folder, &format!("cases/{name}"), &spec);
    }
    folder.sh(&format!("{TEST} cases --json --shard 1/2 > 1.json")).succeeded().said("2 cases");
    folder.sh(&format!("{TEST} cases --json --shard 2/2 > 2.json")).exited(1);
    folder
        .sh("armtape merge 2.json 1.json")
        .exited(1)
        .said("FAIL cases/b")
        .said("3 cases: 2 passed");
    folder.sh("armtape merge 1.json").exited(125).said("the shards 1/2 do not make a whole");
    folder.sh("armtape merge 1.json terraform").exited(125).said("is not a shard's results");
}

#[test]
fn the_schema_is_current() {
    let current = serde_json::to_string_pretty(&armtape::case::schema()).unwrap() + "\n";
    let path = checkout("schemas/case.schema.json");
    if std::env::var_os("ARMTAPE_UPDATE").is_some() {
        std::fs::write(&path, &current).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == current, "run this with ARMTAPE_UPDATE=1");
}
