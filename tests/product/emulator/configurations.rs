//! Each folder of types goes through its whole life on real providers, with default settings.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use super::assert_current;
use crate::support::{Folder, NETWORK, Ran, checkout};

/// Declares a test for each configuration and version, and lists them for the table in the docs.
macro_rules! lives {
    ($($test:ident: $configuration:literal on $azurerm:literal,)*) => {
        const LIVES: &[(&str, &str)] = &[$(($configuration, $azurerm)),*];
        $(
            #[test]
            #[ignore = "needs Terraform"]
            fn $test() {
                live($configuration, $azurerm);
            }
        )*
    };
}

lives! {
    governance_on_azurerm_4: "governance" on "4.74.0",
    networking_on_azurerm_3: "networking" on "3.62.1",
    networking_on_azurerm_4: "networking" on "4.74.0",
    storage_on_azurerm_3: "storage" on "3.62.1",
    storage_on_azurerm_4: "storage" on "4.74.0",
    web_on_azurerm_3: "web" on "3.62.1",
    web_on_azurerm_4: "web" on "4.74.0",
    data_on_azurerm_4: "data" on "4.74.0",
    compute_on_azurerm_4: "compute" on "4.74.0",
    options_on_azurerm_4: "options" on "4.74.0",
    general_on_azurerm_4: "general" on "4.74.0",
}

/// Applies, plans, updates, plans and destroys. Each step is a command of its own.
fn live(configuration: &str, azurerm: &str) {
    let source = source(configuration);
    let (folder, types) = (Folder::terraform(azurerm, &source), Types::of(&source));
    let terraform = |words| folder.sh(&format!("armtape emulate -- terraform {words}")).succeeded();

    let applied = terraform("apply -auto-approve -json");
    assert_eq!(changed(&applied, "create"), types.all);
    let summary = applied.stderr.lines().find(|line| line.contains("general rules"));
    let general = summary.map_or(0, |line| line.matches("Microsoft.").count());
    // Only the resource group has a data file there.
    assert_eq!(
        general,
        if configuration == "general" { types.all.len() - 1 } else { 0 },
        "{summary:?}"
    );
    terraform("plan -detailed-exitcode");

    let updated = terraform("apply -auto-approve -json -var revision=2");
    assert_eq!(changed(&updated, "update"), types.revised);
    terraform("plan -detailed-exitcode -var revision=2");

    let destroyed = terraform("destroy -auto-approve -json -var revision=2");
    assert_eq!(changed(&destroyed, "delete"), types.all);
}

#[test]
#[ignore = "needs Terraform"]
fn a_network_lives_on_azurerm_2() {
    let with_group = "resource_group_name = azurerm_resource_group.main.name\n  loadbalancer_id";
    let folder = Folder::terraform("2.65.0", &NETWORK.replace("loadbalancer_id", with_group));
    for step in ["apply -auto-approve", "plan -detailed-exitcode", "destroy -auto-approve"] {
        folder.sh(&format!("armtape emulate -- terraform {step}")).succeeded();
    }
}

#[test]
fn the_table_of_types_is_current() {
    const START: &str =
        "| Configuration | azurerm | Changed in place | Not changed |\n| --- | --- | --- | --- |\n";
    let list = |types: Vec<&String>| {
        let short = types.iter().map(|kind| format!("`{}`", kind.trim_start_matches("azurerm_")));
        short.collect::<Vec<_>>().join(", ")
    };
    let row = |lives: &[(&str, &str)]| {
        let (name, versions) = (lives[0].0, lives.iter().map(|life| life.1).collect::<Vec<_>>());
        let Types { all, revised } = Types::of(&source(name));
        let (changed, unchanged) =
            (list(revised.iter().collect()), list(all.difference(&revised).collect()));
        format!(
            "| [{name}](../tests/configurations/{name}/main.tf) | {} | {changed} | {unchanged} |\n",
            versions.join(", ")
        )
    };
    let rows: String = LIVES.chunk_by(|a, b| a.0 == b.0).map(row).collect();
    let page = fs::read_to_string(checkout("docs/emulator.md")).unwrap();
    let (before, table) = page.split_once(START).unwrap();
    let after = &table[table.find("\n#").unwrap()..];
    assert_current("docs/emulator.md", &[before, START, &rows, after].concat());
}

fn source(configuration: &str) -> String {
    fs::read_to_string(checkout(&format!("tests/configurations/{configuration}/main.tf"))).unwrap()
}

/// The resource types of a configuration.
struct Types {
    all: BTreeSet<String>,
    /// Those with a resource that depends on `var.revision`.
    revised: BTreeSet<String>,
}

impl Types {
    fn of(source: &str) -> Self {
        let body = hcl_edit::parser::parse_body(source).unwrap();
        let holding = |words| {
            let blocks =
                body.get_blocks("resource").filter(|block| block.body.to_string().contains(words));
            blocks.map(|block| block.labels[0].as_str().to_owned()).collect()
        };
        Self { all: holding(""), revised: holding("var.revision") }
    }
}

/// The types of the resources that a run changed, all of which must have had this action.
fn changed(ran: &Ran, action: &str) -> BTreeSet<String> {
    let events = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events
        .filter(|event| event["type"] == "planned_change" && event["change"]["action"] != "read")
        .inspect(|event| assert_eq!(event["change"]["action"], action, "{event}"))
        .map(|event| event["change"]["resource"]["resource_type"].as_str().unwrap().to_owned())
        .collect()
}
