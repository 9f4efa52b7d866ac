//! Real Terraform, recorded against the emulator and replayed in another folder.

use crate::support::{Folder, NETWORK};

const CYCLE: &str = "terraform apply -auto-approve && terraform plan -detailed-exitcode && terraform destroy -auto-approve";

/// Records a script, and returns the folder with the path of its cassette.
fn record(azurerm: &str, configuration: &str, script: &str) -> (Folder, String) {
    let folder = Folder::terraform(azurerm, configuration);
    folder.sh(&format!("armtape emulate -- armtape record tape -- sh -c '{script}'")).succeeded();
    let cassette = folder.path("cassettes/tape.json").display().to_string();
    (folder, cassette)
}

#[test]
#[ignore = "needs Terraform"]
fn the_network_replays_on_old_and_new_providers() {
    for azurerm in ["3.62.1", "4.74.0"] {
        let (_recorded, cassette) = record(azurerm, NETWORK, CYCLE);
        let replayed = Folder::terraform(azurerm, NETWORK)
            .sh(&format!("armtape replay {cassette} -- sh -c '{CYCLE}'"));
        assert!(!replayed.succeeded().said("No changes").said("6 destroyed").has("emulated"));
    }
}

#[test]
#[ignore = "needs OpenTofu"]
fn opentofu_records_and_replays() {
    let (folder, cycle) = (Folder::new(), CYCLE.replace("terraform", "tofu"));
    folder.write("main.tf", NETWORK);
    folder.pin("4.74.0");
    folder
        .sh(&format!("tofu init && armtape emulate -- armtape record tape -- sh -c '{cycle}'"))
        .succeeded();
    folder
        .sh(&format!("armtape replay tape --sandbox --clock real -- sh -c '{cycle}'"))
        .succeeded()
        .said("No changes")
        .said("6 destroyed");
}

/// `ARMTAPE_REPLAYS=20` makes this the soak.
#[test]
#[ignore = "needs Terraform"]
fn rules_and_probes_replay_in_whatever_order_they_come() {
    let configuration = [NETWORK, include_str!("replaying/rules.tf")].concat();
    let (folder, _) = record("4.74.0", &configuration, CYCLE);
    for _ in 0..std::env::var("ARMTAPE_REPLAYS").map_or(1, |replays| replays.parse().unwrap()) {
        for parallelism in [1, 3, 10] {
            let cycle = CYCLE
                .replace("-auto-approve", &format!("-auto-approve -parallelism={parallelism}"));
            folder
                .sh(&format!("armtape replay tape --sandbox -- sh -c '{cycle}'"))
                .succeeded()
                .said("No changes")
                .said("17 destroyed");
        }
    }
}

#[test]
#[ignore = "needs Terraform"]
fn generated_values_bind_across_commands_and_under_another_subscription() {
    let configuration = include_str!("replaying/generated.tf");
    let recorded = Folder::terraform("4.74.0", configuration);
    for verb in ["apply", "destroy"] {
        recorded
            .sh(&format!(
                "armtape emulate -- armtape record tape --append -- terraform {verb} -auto-approve"
            ))
            .succeeded();
    }
    let folder = Folder::terraform("4.74.0", configuration);
    let subscription = "5e5e5e5e-1234-4321-8888-0123456789ab";
    let replay = |command: &str| {
        let cassette = recorded.path("cassettes/tape.json");
        folder.sh(&format!("ARM_SUBSCRIPTION_ID={subscription} ARM_CLIENT_SECRET=another armtape replay {} -- terraform {command}", cassette.display())).succeeded()
    };
    replay("apply -auto-approve")
        .said("bound: subscription")
        .said("bound: name shop-")
        .said("bound: UUID")
        .said("bound: timestamp");
    assert!(folder.read("terraform.tfstate").contains(subscription));
    replay("plan -detailed-exitcode");
    replay("plan -detailed-exitcode");
    replay("destroy -auto-approve").said("8 destroyed");
}

#[test]
#[ignore = "needs Terraform"]
fn a_changed_configuration_is_a_miss_that_shows_both_values_and_can_be_emulated() {
    let (_recorded, cassette) = record("4.74.0", NETWORK, "terraform apply -auto-approve");
    let folder = Folder::terraform("4.74.0", NETWORK);
    let extra = NETWORK[NETWORK.find("resource \"azurerm_subnet\"").unwrap()
        ..NETWORK.find("resource \"azurerm_public_ip\"").unwrap()]
        .replace("web", "extra")
        .replace(".1.0", ".2.0");
    let changed = NETWORK.replace("\"Tcp\"", "\"Udp\"") + &extra;
    for (configuration, words) in [
        (
            NETWORK.replacen("\"Standard\"", "\"StandardV2\"", 1),
            vec![r#"sku.name: recorded "Standard", now "StandardV2""#],
        ),
        (
            changed.clone(),
            vec![r#"protocol: recorded "Tcp", now "Udp""#, "subnets/extra", "2 misses"],
        ),
    ] {
        folder.write("main.tf", configuration);
        let ran = folder
            .sh(&format!("armtape replay {cassette} --sandbox -- terraform apply -auto-approve"))
            .exited(1)
            .said("ArmtapeMiss");
        words.into_iter().fold(ran, |ran, words| ran.said(words));
    }
    let ran = folder.sh(&format!("armtape replay {cassette} --on-miss emulate -- sh -c '{CYCLE}'"));
    ran.succeeded().said("7 destroyed").said("replayed although they differed").said("emulated");
}

#[test]
#[ignore = "needs Terraform"]
fn an_old_provider_s_cassette_runs_on_a_new_one_and_its_fault_still_fires() {
    let (recorded, healthy) = record("3.62.1", NETWORK, CYCLE);
    let fault = "--fault lro-failed-orphan:on=publicIPAddresses";
    recorded
        .sh(&format!(
            "armtape emulate {fault} -- armtape record faulty -- terraform apply -auto-approve"
        ))
        .exited(1);
    let folder = Folder::terraform("4.74.0", NETWORK);
    let replay = |cassette: &str, script| {
        folder.sh(&format!(
            "armtape replay {cassette} --on-miss emulate --sandbox -- sh -c '{script}'"
        ))
    };
    replay(&healthy, CYCLE).succeeded().said("6 destroyed");
    replay(&healthy.replace("tape.json", "faulty.json"), CYCLE)
        .exited(1)
        .said("polling failed")
        .said("shop-address");
}
