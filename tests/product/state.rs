//! Real state and invented state never mix.

use crate::support::Folder;

const REAL: &str = r#"{"version":4,"terraform_version":"1.5.0","serial":3,"lineage":"real","outputs":{},"resources":[{"mode":"managed","type":"azurerm_resource_group","name":"main","provider":"provider[\"registry.terraform.io/hashicorp/azurerm\"]","instances":[{"schema_version":0,"attributes":{"id":"/subscriptions/5e5e5e5e-1234-4321-8888-0123456789ab/resourceGroups/shop","name":"shop","location":"westeurope"}}]}]}"#;
const GROUP: &str = "provider \"azurerm\" {\n  features {}\n}\nresource \"azurerm_resource_group\" \"main\" {\n  name = \"shop\"\n  location = \"westeurope\"\n}\n";

#[test]
fn an_offline_run_stops_before_a_command_that_would_use_real_state() {
    for (file, content, command) in [
        ("terraform.tfstate", REAL, "terraform apply"),
        ("terraform.tfstate", "cut off {", "make"),
        ("infra/terraform.tfstate", REAL, "terraform -chdir=infra destroy"),
        ("live.json", REAL, "tofu apply -state=live.json"),
        ("terraform.tfstate.d/live/terraform.tfstate", REAL, "make"),
        (".terraform/terraform.tfstate", r#"{"backend":{"type":"azurerm"}}"#, "terraform plan"),
        ("main.tf", "\u{feff}terraform {\r\n  cloud {}\r\n}\r\n", "terraform init"),
    ] {
        let folder = Folder::new();
        folder.write(file, content);
        let workspace = if file.contains(".d/") { "TF_WORKSPACE=live" } else { "" };
        folder
            .sh(&format!("{workspace} armtape emulate -- {command}"))
            .exited(125)
            .said("--sandbox");
        assert_eq!(folder.read(file), content);
    }
}

#[test]
fn a_state_is_invented_only_while_it_is_exactly_what_an_offline_run_left() {
    let folder = Folder::new();
    folder.write("made-up", REAL);
    folder.write("bin/terraform", "#!/bin/sh\ncp made-up terraform.tfstate\n");
    folder.sh("chmod +x bin/terraform && armtape emulate -- bin/terraform apply").succeeded();
    folder.sh("armtape emulate -- true").succeeded();
    folder.sh("armtape forward -- true").exited(125).said("invented resources");
    folder.write("terraform.tfstate", REAL.replace("\"serial\":3", "\"serial\":4"));
    folder.sh("armtape emulate -- true").exited(125).said("--sandbox");
    folder.sh("armtape forward -- true").succeeded();
}

#[test]
#[ignore = "needs Terraform"]
#[cfg(target_os = "linux")]
fn real_state_that_a_script_fetches_is_neither_used_nor_called_invented() {
    let folder = Folder::terraform("4.74.0", GROUP);
    folder.write("fetched", REAL);
    let script =
        "terraform plan && cp fetched terraform.tfstate && terraform destroy -auto-approve";
    folder.sh(&format!("armtape emulate -- sh -c '{script}'")).exited(125).said("--sandbox");
    assert_eq!(folder.read("terraform.tfstate"), REAL);
    folder.sh("rm terraform.tfstate; armtape emulate -- cp fetched terraform.tfstate && armtape forward -- true").succeeded();
}

#[test]
#[ignore = "needs Terraform"]
#[cfg(target_os = "linux")]
fn a_sandbox_is_private_and_holds_whatever_the_command_reaches_for() {
    let folder = Folder::terraform("4.74.0", GROUP);
    folder
        .sh("mkdir -p live/infra && mv *.tf .terraform* live/infra && touch dev.tfvars")
        .succeeded();
    folder.write("live/infra/terraform.tfstate", REAL);
    let sandboxed =
        |command: &str| folder.sh(&format!("cd live && armtape emulate --sandbox -- {command}"));
    sandboxed("terraform -chdir=$PWD/infra plan -var-file=../../dev.tfvars")
        .succeeded()
        .said("1 to add");
    sandboxed("sh -c 'stat -c mode:%a . && cd infra && terraform plan'")
        .succeeded()
        .said("mode:700")
        .said("1 to add");
    sandboxed("terraform -chdir=infra apply -state=$PWD/new.tfstate")
        .exited(125)
        .said("outside the sandbox");
    assert_eq!(folder.read("live/infra/terraform.tfstate"), REAL);
}

#[test]
#[ignore = "needs Terraform"]
#[cfg(target_os = "linux")]
fn a_terraform_that_a_script_starts_elsewhere_is_checked_too() {
    let folder = Folder::terraform("4.74.0", GROUP);
    folder.sh("mkdir infra && mv *.tf .terraform* infra").succeeded();
    let in_infra = |verb: &str| {
        folder.sh(&format!("armtape emulate -- sh -c 'cd infra && terraform {verb} -auto-approve'"))
    };
    in_infra("apply").succeeded();
    in_infra("apply").succeeded().said("No changes");
    let used_for_real = folder.read("infra/terraform.tfstate").replace("shop", "real");
    for state in [REAL, &used_for_real] {
        folder.write("infra/terraform.tfstate", state);
        for verb in ["apply", "destroy"] {
            in_infra(verb).exited(125).said("--sandbox");
            assert_eq!(folder.read("infra/terraform.tfstate"), state);
        }
    }
}

#[test]
#[ignore = "needs Terraform"]
fn a_sandbox_has_local_modules_and_starts_from_the_recording_s_state() {
    let folder = Folder::new();
    let module = |tag: &str| {
        GROUP[GROUP.find("resource").unwrap()..].replace(
            "\"westeurope\"\n",
            &format!("\"westeurope\"\n  tags = {{ stage = \"{tag}\" }}\n"),
        )
    };
    folder.write("modules/group/main.tf", module("old"));
    folder.write("live/main.tf", "provider \"azurerm\" {\n  features {}\n}\nmodule \"group\" {\n  source = \"../modules/group\"\n}\n");
    folder
        .sh("cd live && terraform init && armtape emulate -- terraform apply -auto-approve")
        .succeeded();
    folder.write("modules/group/main.tf", module("new"));
    folder
        .sh("cd live && armtape emulate -- armtape record update -- terraform apply -auto-approve")
        .succeeded();
    folder.write("live/terraform.tfstate", REAL);
    folder.write("live/backend.tf", "terraform {\n  backend \"azurerm\" {}\n}\n");
    folder
        .sh("cd live && armtape replay update --sandbox -- terraform apply -auto-approve")
        .succeeded()
        .said("0 added, 1 changed, 0 destroyed");
    assert_eq!(folder.read("live/terraform.tfstate"), REAL);
}
