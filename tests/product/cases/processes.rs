//! However a case ends, nothing that it started goes on.

use std::process::Stdio;

use super::{TEST, add_case, scripted};
use crate::support::{Folder, SUBSCRIPTION, eventually};

/// Leaves a grandchild that ignores polite requests, and its ID in `$HOME/pid`.
const LINGERS: &str = r#"sh -c 'trap "" INT TERM; echo $$ > "$HOME/new"; mv "$HOME/new" "$HOME/pid"; exec sleep 600' & wait"#;

fn is_gone(folder: &Folder) -> bool {
    let state = folder.sh("ps -o stat= -p $(cat \"$HOME/pid\")");
    assert_eq!(state.stderr, "");
    state.stdout.trim().chars().next().is_none_or(|state| state == 'Z')
}

#[test]
fn the_time_limit_ends_the_whole_tree() {
    let folder = scripted(LINGERS);
    add_case(&folder, "case", "time_limit = '2s'");
    folder.sh(&format!("{TEST} case")).exited(1).said("ended at the case's time limit");
    eventually(|| is_gone(&folder));
}

#[test]
fn so_does_the_end_of_armtape_by_any_signal() {
    for signal in ["INT", "TERM", "KILL"] {
        let folder = scripted(LINGERS);
        add_case(&folder, "case", "");
        let line = format!("mkdir tmp; TMPDIR=$PWD/tmp exec {TEST} case");
        let mut armtape =
            folder.command("sh").args(["-c", &line]).stderr(Stdio::null()).spawn().unwrap();
        eventually(|| folder.path("../home/pid").exists());
        assert!(!is_gone(&folder));
        folder.sh(&format!("kill -s {signal} {}", armtape.id())).succeeded();
        assert!(!armtape.wait().unwrap().success());
        eventually(|| is_gone(&folder));
        assert!(signal == "KILL" || folder.sh("ls -A tmp").stdout.is_empty(), "{signal}");
    }
}

#[test]
fn without_the_virtual_clock_an_unchanged_poll_ends_the_step_as_hung() {
    let table = format!(
        "https://management.azure.com{SUBSCRIPTION}/resourceGroups/shop/providers/Microsoft.Network/routeTables/a?api-version=2023-07-01"
    );
    let folder = scripted(&format!(
        r#"put shop
        poll=$(curl -si -X PUT -H 'Content-Type: application/json' -d '{{"location":"westeurope"}}' '{table}' | tr -d '\r' | sed -n 's/^azure-asyncoperation: //ip')
        until curl -s "$poll" | grep Succeeded; do sleep 0.1; done"#
    ));
    let spec = "patience = '1s'\nfaults = ['lro-never-ends']\n[[step]]\nrun = 'apply'";
    add_case(&folder, "case", spec);
    folder.sh(&format!("{TEST} case --clock real")).exited(1).said("it hung");
    add_case(&folder, "case", &format!("{spec}\nexpect.hangs = true"));
    folder.sh(&format!("{TEST} case --clock real")).succeeded().said("ended as hung");
    folder
        .sh(&format!("{TEST} case --clock real --without-faults"))
        .exited(1)
        .said("it did not hang");
}
