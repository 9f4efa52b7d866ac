//! Cases on real Terraform and real providers.

use super::add_case;
use crate::support::{Folder, checkout};

fn on_reference_cases(options: &str) -> Vec<serde_json::Value> {
    let line = format!("armtape test '{}' --json {options}", checkout("cassettes").display());
    Folder::new().sh(&line).json()["cases"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs Terraform"]
fn every_reference_bug_reproduces_from_its_fault_and_from_its_cassette() {
    let cases = on_reference_cases("");
    assert_eq!(cases.len(), 16);
    for case in cases {
        // A step that armtape ended has no status, and its words were not checked.
        let steps = case["steps"].as_array().unwrap();
        assert!(case["passed"] == true && steps.iter().all(|it| it["status"].is_i64()), "{case:#}");
    }
}

#[test]
#[ignore = "needs Terraform"]
fn without_its_fault_each_reference_case_applies_cleanly() {
    let cases = on_reference_cases("--without-faults");
    assert_eq!(cases.len(), 8);
    for case in cases {
        let last = case["steps"].as_array().unwrap().last();
        assert!(case["passed"] == false && last.is_some_and(|it| it["status"] == 0), "{case:#}");
    }
}

#[test]
#[ignore = "needs Terraform"]
fn each_version_and_a_local_build_has_its_own_expectation() {
    let folder = Folder::new();
    let spec = r#"
        versions = ["3.62.1", "4.74.0"]
        faults = ["lro-no-status:on=routeTables"]

        [[step]]
        run = "apply"
        expect.hangs = true
        expect_on."3.62.1" = { status = 1, output = "both were empty", orphans = "routeTables" }
        expect_on.local = { status = 1, output = "both were empty" }
    "#;
    add_case(&folder, "case", spec);
    folder.write("case/main.tf", include_str!("../../../cassettes/b1-empty-status/main.tf"));
    folder.sh("armtape test case").succeeded().said("ok case on 3.62.1").said("ok case on 4.74.0");
    let mirror = checkout(".tools/mirror/registry.terraform.io/hashicorp/azurerm");
    let line = format!("armtape test case --provider '{}'/3.62.1/*/*", mirror.display());
    folder.sh(&line).succeeded().said("ok case on local").said("1 case");
    folder.sh(&format!("ls '{}'/4.74.0/*/", mirror.display())).said("azurerm_v4.74.0");
    assert_eq!(folder.sh("ls -A case").stdout, "case.toml\nmain.tf\n");
}

#[test]
#[ignore = "needs Terraform"]
fn a_plain_folder_with_a_local_module_is_a_case_on_opentofu_too() {
    let folder = Folder::new();
    folder.write("module/main.tf", "resource \"random_pet\" \"name\" {}");
    folder.write("example/main.tf", "module \"pet\" { source = \"../module\" }");
    let ran =
        folder.sh("TF_WORKSPACE=live armtape test example --terraform tofu --json").succeeded();
    let steps = ran.json()["cases"][0]["steps"].clone();
    for (step, words) in ["1 added", "No changes", "1 destroyed"].iter().enumerate() {
        assert!(steps[step]["output"].as_str().unwrap().contains(words), "{steps:#}");
    }
}
