//! Public recordings of real Azure traffic, in the folder that `ARMTAPE_CORPUS` names.

use std::fs::{self, File};
use std::path::PathBuf;

use armtape::arm::{Service, Story, Style};
use armtape::import;
use serde_json::Value;

fn corpus(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("ARMTAPE_CORPUS").expect("ARMTAPE_CORPUS is set")).join(name)
}

/// Each recording's path and its entry in the manifest.
fn recordings() -> Vec<(PathBuf, Value)> {
    let manifest: Value =
        serde_json::from_slice(&fs::read(corpus("manifest.json")).unwrap()).unwrap();
    let files = manifest["files"].as_array().unwrap();
    assert!(!files.is_empty());
    files.iter().map(|entry| (corpus(entry["file"].as_str().unwrap()), entry.clone())).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn every_recording_imports_with_the_counts_in_its_manifest() {
    let mut wrong = Vec::new();
    for (path, entry) in recordings() {
        let imported = import::read(File::open(&path).unwrap()).unwrap();
        assert_eq!(imported.format.name(), entry["format"], "{path:?}");
        assert!(imported.notes.is_empty(), "{path:?}: {:?}", imported.notes);
        let story = Story::of(&imported.exchanges);
        let to_arm = |position: usize| story.calls[position].service == Service::Arm;
        let started = |style| {
            let operations = story.operations.iter();
            operations.filter(|told| to_arm(told.write) && told.operation.style == style).count()
        };
        // The manifest takes every URL without a host for ARM's; these are the directory's Graph.
        let graph = if path.ends_with("fluentnet-ManageKeyVaultTest.json") { 8 } else { 0 };
        for (pointer, counted) in [
            ("/interactions", imported.exchanges.len()),
            ("/arm_interactions", (0..story.calls.len()).filter(|&at| to_arm(at)).count() + graph),
            ("/lros_by_style/azure_async_operation", started(Style::AsyncOperation)),
            (
                "/lros_by_style/azure_async_operation_and_location",
                started(Style::AsyncOperationAndLocation),
            ),
            ("/lros_by_style/location", started(Style::Location)),
            ("/lros_by_style/provisioning_state", started(Style::ProvisioningState)),
            ("/lros_by_style/bare_202", started(Style::Bare202)),
        ] {
            let expected = entry.pointer(pointer).unwrap();
            if *expected != counted {
                wrong.push(format!("{}: {pointer} is {counted}, not {expected}", entry["file"]));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
