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

fn unzipped(folder: &Folder) -> String {
    let mut zip =
        zip::ZipArchive::new(std::fs::File::open(folder.path("bug.zip")).unwrap()).unwrap();
    (0..zip.len()).map(|it| std::io::read_to_string(zip.by_index(it).unwrap()).unwrap()).collect()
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

#[test]
#[ignore = "needs Terraform"]
fn a_failed_update_is_shared_and_fails_in_the_same_way_from_the_zip() {
    let folder = shop();
    folder.write(
        "larger.tfvars",
        "\u{feff}size = \"Standard_B2s\"\r\nundeclared = \"planted-too\"\r\n",
    );
    folder.write("notes.txt", "planted in a file that the configuration does not read");
    let update = "terraform apply -auto-approve -var-file=larger.tfvars";
    folder.sh(&format!("{LOGIN} armtape emulate -- terraform apply -auto-approve")).succeeded();
    folder
        .sh(&format!("{LOGIN} armtape emulate --fault policy-denied:on=virtualMachines -- armtape record bug --replace Fabrikam -- {update}"))
        .exited(1);

    // Without its options the update changes nothing, which is not what was recorded.
    folder
        .sh(&format!("{LOGIN} armtape share bug"))
        .exited(125)
        .said("the exit status is 0, not 1");
    assert!(!folder.path("bug.zip").exists());
    let shared = folder.sh(&format!("{LOGIN} armtape share bug -- {update}")).succeeded();
    let shared = shared
        .said("RequestDisallowedByPolicy")
        .said("azurerm 4.74.0")
        .said("shop-vault")
        .said("not Azure");

    let text = unzipped(&folder);
    for secret in secrets(&folder).iter().map(String::as_str).chain(["fabrikam", "Fabrikam"]) {
        assert!(!text.contains(secret) && !shared.has(secret), "{secret}");
    }
    assert!(
        text.contains(
            r#"output = ["updating Linux Virtual Machine", "RequestDisallowedByPolicy"]"#
        )
    );
    let zip = folder.path("bug.zip");
    Folder::new()
        .sh(&format!("armtape test --trust {}", zip.display()))
        .succeeded()
        .said("1 passed");
}

#[test]
#[ignore = "needs Terraform"]
fn a_configuration_with_naming_conventions_is_shared_from_scratch_and_on_existing_state() {
    let folder = Folder::terraform("4.74.0", include_str!("conventions.tf"));
    for (name, options) in [("first", ""), ("second", "-var release=2")] {
        let apply = format!("terraform apply -auto-approve {options}");
        folder.sh(&format!("armtape emulate -- armtape record {name} -- {apply}")).succeeded();
        folder.sh(&format!("armtape share {name} -- {apply}")).succeeded().said("rg-ledger");
        let cassette = folder.read(&format!("cassettes/{name}.json"));
        assert!(!cassette.contains("planted") && !cassette.contains("on call"));
    }
}

#[test]
#[ignore = "needs Terraform"]
fn secrets_that_a_module_computes_for_each_instance_do_not_keep_an_update_from_being_shared() {
    let folder = Folder::terraform("4.74.0", "");
    folder.write("main.tf", include_str!("computed.tf"));
    folder.write("machine/main.tf", include_str!("machine.tf"));
    folder.write("machine/boot.sh", "#!/bin/sh\njoin --name ${name} --token ${token}\n");
    let update = "terraform apply -auto-approve -var size=Standard_B2s";
    folder.sh("terraform get && armtape emulate -- terraform apply -auto-approve").succeeded();
    folder
        .sh(&format!("armtape emulate --fault policy-denied:on=virtualMachines -- armtape record bug -- {update}"))
        .exited(1);
    folder
        .sh(&format!("armtape share bug -- {update}"))
        .succeeded()
        .said("RequestDisallowedByPolicy")
        .said("Added to ignore_changes: azurerm_linux_virtual_machine.agent.admin_password")
        .said("machine/zz_redacted_override.tf");

    let text = unzipped(&folder);
    assert!(
        text.contains("ignore_changes = [tags, admin_password, custom_data]")
            && !text.contains("lanted")
    );
    let zip = folder.path("bug.zip");
    Folder::new()
        .sh(&format!("armtape test --trust {}", zip.display()))
        .succeeded()
        .said("1 passed");
}
