//! `armtape faults`, `--fault` and `--faults`.

use super::*;
use crate::support::{SUBSCRIPTION, assert_current, checkout};

#[test]
fn every_preset_is_listed_and_shows_as_a_rule_file_that_can_be_used() {
    let folder = Folder::new();
    let listed = folder.sh("armtape faults").succeeded().stdout;
    let presets = folder.sh("armtape faults --json").succeeded().json();
    let table = std::fs::read_to_string(checkout("docs/presets.md")).unwrap();
    for preset in presets.as_array().unwrap() {
        let name = preset["name"].as_str().unwrap();
        assert!(listed.contains(&format!("  {name} ")), "{name}");
        let row = format!("| `{name}` | {} | ", preset["summary"].as_str().unwrap());
        assert!(table.contains(&row), "run scripts/preset-table {name}");
        folder
            .sh(&format!("armtape faults {name} > own.toml && armtape faults --check own.toml"))
            .succeeded();
    }
}

#[test]
fn neither_an_assistant_nor_a_namesake_fires_for_a_rule() {
    let folder = Folder::new();
    let list =
        format!("https://management.azure.com{SUBSCRIPTION}/resourceGroups?api-version=2023-07-01");
    let line = format!("armtape emulate --fault page-fails -- curl -s '{list}'");
    folder.sh(&line).exited(125).said("nextLink").said("never fired");

    for file in ["a/own.toml", "b/own.toml"] {
        folder.write(file, "[[rule]]\nreply.status = 500");
    }
    let line = "armtape emulate --faults a/own.toml --faults b/own.toml -- true";
    folder.sh(line).exited(125).said("both have a rule called `own-1`");
}

#[test]
fn a_preset_shows_its_reports_its_parameters_and_its_rules_as_aimed() {
    (Folder::new().sh("armtape faults server-error:status=504,on=subnets").succeeded())
        .said("https://github.com/hashicorp/terraform-provider-azurerm/issues/4480")
        .said("(default 500, or 504)")
        .said(r#"on = "subnets""#)
        .said(r#"code = "GatewayTimeout""#);
}

#[test]
fn the_schema_in_the_repository_is_current() {
    let current = Folder::new().sh("armtape faults --schema").succeeded().stdout;
    assert_current("schemas/faults.schema.json", &current);
}

#[test]
fn every_rule_file_in_the_manual_is_valid() {
    let (folder, manual) = (Folder::new(), include_str!("../../../docs/faults.md"));
    let examples = manual.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let files: Vec<&str> = examples.filter(|example| !example.contains("family =")).collect();
    assert!(files.len() > 5);
    for file in files {
        folder.write("example.toml", file);
        folder.sh("armtape faults --check example.toml").succeeded();
    }
}

#[test]
fn a_mistake_stops_the_run_before_its_command() {
    let folder = Folder::new();
    folder.write("rules.toml", "\u{feff}[[rule]]\r\nrole = \"pol\"\r\n");
    (folder.sh("armtape emulate --faults rules.toml -- touch ran").exited(125))
        .said("rules.toml:2:8")
        .said("did you mean `poll`?");
    folder.sh("armtape emulate --fault trottle -- touch ran").exited(125).said("`throttle`");
    assert!(!folder.path("ran").exists());
}

#[test]
fn firings_are_logged_and_a_fault_that_never_fired_fails_the_run() {
    let azure = Azure::start("emulate --fault html-5xx --fault lro-canceled:on=subnets");
    azure.get(&group());
    (azure.server.stop().exited(125))
        .said("fault html-5xx on the read of Microsoft.Resources/resourceGroups Shop: 503")
        .said("lro-canceled:on=subnets");
}
