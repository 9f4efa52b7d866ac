//! Real azurerm, with secrets: recorded from the emulator, replayed, and shared.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::support::Folder;

const BOOT: &str = "#!/bin/sh\necho planted-in-a-script\n";
const LOGIN: &str = "TF_VAR_login='Planted-p@ss;w0rd'";

fn shop() -> Folder {
    let folder = Folder::terraform("4.74.0", include_str!("secrets.tf"));
    folder.write("boot.sh", BOOT);
    folder
}

/// What only Terraform's state knows, and a part of everything that was planted.
fn secrets(folder: &Folder) -> Vec<String> {
    let state: Value = serde_json::from_str(&folder.read("terraform.tfstate")).unwrap();
    let attribute = |kind: &str, name: &str| {
        let resource = state["resources"].as_array().unwrap().iter().find(|it| it["type"] == kind);
        resource.unwrap()["instances"][0]["attributes"][name].as_str().unwrap().to_owned()
    };
    let planted =
        ["planted", "Planted", "w0rd", "quince", &BASE64_STANDARD.encode(BOOT)].map(String::from);
    let generated = [
        attribute("azurerm_storage_account", "primary_access_key"),
        attribute("azurerm_storage_account", "secondary_access_key"),
        attribute("random_password", "result"),
        attribute("azurerm_client_config", "subscription_id"),
    ];
    planted.into_iter().chain(generated).collect()
}

#[test]
#[ignore = "needs Terraform"]
fn secrets_stay_out_of_a_recording_that_replays_with_an_empty_plan() {
    let cycle = "sh -c 'terraform apply -auto-approve && terraform plan -detailed-exitcode'";
    let recorded = shop();
    let ran = recorded
        .sh(&format!("{LOGIN} armtape emulate -- armtape -v record tape -- {cycle} >/dev/null"))
        .succeeded();
    let secrets = secrets(&recorded);
    // The outer emulator's own memory is not the recording's.
    recorded.sh("rm -r main.tf boot.sh terraform.tfstate* .armtape/carry*").succeeded();
    for secret in &secrets {
        assert_eq!(recorded.files_holding(secret), [""; 0], "{secret}");
        assert!(!ran.has(secret), "{secret} is in {}", ran.stderr);
    }
    recorded.sh("armtape scan cassettes").succeeded();

    let replayed = shop();
    let cassette = recorded.path("cassettes/tape.json");
    replayed
        .sh(&format!("{LOGIN} armtape replay {} -- {cycle}", cassette.display()))
        .succeeded()
        .said("No changes.");
}
