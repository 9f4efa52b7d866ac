//! Faults against the real azurerm provider.

use std::collections::BTreeSet;

use super::*;

const ROUTE_TABLES: &str = r#"
provider "azurerm" {
  features {}
}

variable "tables" {
  default = 1
}

resource "azurerm_resource_group" "main" {
  name     = "shop"
  location = "westeurope"
}

resource "azurerm_route_table" "each" {
  count               = var.tables
  name                = "table-${count.index}"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
}
"#;

/// Applies from nothing.
fn apply(folder: &Folder, arguments: &str) -> crate::support::Ran {
    folder.sh(&format!(
        "rm -f terraform.tfstate*; armtape {arguments} -- terraform apply -auto-approve"
    ))
}

#[test]
#[ignore = "needs Terraform"]
fn four_faults_make_the_provider_print_its_own_errors() {
    let folder = Folder::terraform("3.62.1", ROUTE_TABLES);
    for (preset, words) in [
        ("lro-no-status", "to be returned from the LRO API but both were empty"),
        ("lro-poll-404", "polling after CreateOrUpdate"),
        ("server-error", "InternalServerError"),
        ("lro-never-ends", "context deadline exceeded"),
    ] {
        let fault = format!("emulate --fault {preset}:on=routeTables,times=always");
        apply(&folder, &fault).exited(1).said("Error: creating/updating Route Table").said(words);
    }
}

#[test]
#[ignore = "needs Terraform"]
fn a_healthy_cassette_and_a_preset_give_the_bug_and_retries_find_their_answers() {
    let folder = Folder::terraform("3.62.1", ROUTE_TABLES);
    apply(&folder, "emulate --record healthy").succeeded();
    apply(&folder, "replay healthy --fault lro-no-status").exited(1).said("but both were empty");
    let retried =
        "--fault server-error:on=routeTables,times=2 --fault html-5xx --fault throttle:times=1";
    apply(&folder, &format!("replay healthy {retried}")).succeeded();
    apply(&folder, "replay healthy --fault server-error:at=after").succeeded();
}

#[test]
#[ignore = "needs Terraform"]
fn one_seed_hits_the_same_resources_in_parallel_runs() {
    let folder = Folder::terraform("4.74.0", ROUTE_TABLES);
    folder.write("terraform.tfvars", "tables = 20");
    let hit = |seed| -> BTreeSet<String> {
        let faults = "--fault server-error:chance=0.3 --fault lro-unknown-status:chance=0.3";
        let ran = apply(&folder, &format!("emulate {faults} --seed {seed}")).succeeded();
        ran.stderr.lines().filter(|line| line.contains(" on the ")).map(str::to_owned).collect()
    };
    let first = hit(7);
    assert!((4..30).contains(&first.len()), "{first:#?}");
    let runs = std::env::var("ARMTAPE_SEEDED_RUNS").map_or(2, |runs| runs.parse().unwrap());
    for _ in 1..runs {
        assert_eq!(hit(7), first);
    }
    assert_ne!(hit(8), first);
}
