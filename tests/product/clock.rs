//! The virtual clock under real providers.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod stand_in;

use std::time::Duration;

use crate::support::{Folder, Ran};

const ADDRESS: &str = include_str!("clock/address.tf");
const APPLY: &str = "terraform apply -auto-approve";
const MINUTE: Duration = Duration::from_secs(60);

/// The limit turns a clock that does not skip into a failure, and not into half an hour's wait.
fn emulate(folder: &Folder, arguments: &str) -> Ran {
    folder.sh(&format!("timeout -k 5 90 armtape emulate {arguments}"))
}

/// The time that the summary says was skipped.
fn skipped(ran: &Ran) -> Duration {
    let said = regex::Regex::new(r"skipped ((?:\d+[hms] )+)").unwrap().captures(&ran.stderr);
    said.map_or(Duration::ZERO, |said| {
        said[1].trim().parse::<jiff::SignedDuration>().unwrap().unsigned_abs()
    })
}

#[track_caller]
fn assert_skipped(ran: &Ran, minutes: std::ops::Range<u32>) {
    let expected = MINUTE * minutes.start..MINUTE * minutes.end;
    assert!(expected.contains(&skipped(ran)), "not {minutes:?} minutes:\n{}", ran.stderr);
}

fn delay_creation(folder: &Folder, wait: &str) {
    let rule = include_str!("clock/slow.toml").replace("3s", wait);
    folder.write("delay.toml", rule);
}

#[test]
#[ignore = "needs Terraform"]
fn a_stuck_operation_reaches_the_default_timeout() {
    let folder = Folder::terraform("4.74.0", ADDRESS);
    let ran = emulate(&folder, &format!("--fault lro-never-ends -- {APPLY}"));
    assert_skipped(&ran.exited(1).said("context deadline exceeded"), 28..32);
}

#[test]
#[ignore = "needs Terraform"]
fn a_configuration_s_own_sleep_is_skipped() {
    let sleep = "resource \"time_sleep\" \"wait\" {\n  create_duration = \"10m\"\n}\n";
    let folder = Folder::terraform("4.74.0", &[ADDRESS, sleep].concat());
    assert_skipped(&emulate(&folder, &format!("-- {APPLY}")).succeeded(), 9..11);
}

#[test]
#[ignore = "needs Terraform"]
fn an_old_provider_goes_through_its_whole_back_off() {
    let folder = Folder::terraform("2.65.0", ADDRESS);
    let ran = emulate(&folder, &format!("--fault lro-poll-404:times=always -- {APPLY}"));
    assert_skipped(&ran.exited(1).said("the number of retries has been exceeded"), 3..5);
}

#[test]
#[ignore = "needs Terraform"]
fn a_poll_that_is_never_answered_reaches_a_timeout_of_hours() {
    let patient = ADDRESS.replace("\"Standard\"", "\"Standard\"\n  timeouts { create = \"3h\" }");
    let folder = Folder::terraform("4.74.0", &patient);
    folder.write("rules.toml", include_str!("clock/unanswered.toml"));
    let ran = emulate(&folder, &format!("--faults rules.toml -- {APPLY}"));
    assert_skipped(&ran.exited(1).said("context deadline exceeded"), 178..183);
}

#[test]
#[ignore = "needs Terraform"]
fn a_delayed_answer_and_a_timeout_come_in_their_true_order() {
    let folder = Folder::terraform("4.74.0", ADDRESS);
    let arguments = format!("--faults delay.toml -- {APPLY}");
    delay_creation(&folder, "29m");
    assert_skipped(&emulate(&folder, &arguments).succeeded(), 28..31);

    let folder = Folder::terraform("4.74.0", ADDRESS);
    delay_creation(&folder, "31m");
    assert_skipped(&emulate(&folder, &arguments).exited(1), 29..31);
}

#[test]
#[ignore = "needs Terraform"]
fn an_answer_that_an_inner_armtape_delays_causes_no_timeout() {
    let folder = Folder::terraform("4.74.0", ADDRESS);
    delay_creation(&folder, "1s");
    let ran = emulate(&folder, &format!("-- armtape forward --faults delay.toml -- {APPLY}"));
    assert_skipped(&ran.succeeded(), 0..1);
}

#[test]
#[ignore = "needs Terraform"]
fn time_stands_still_for_a_provisioner() {
    let configuration = include_str!("clock/provisioner.tf").replace("sleep 3", "sleep 1");
    let folder = Folder::terraform("4.74.0", &configuration);
    assert_skipped(&emulate(&folder, &format!("-- {APPLY}")).succeeded(), 0..1);
}

#[test]
#[ignore = "needs Terraform"]
fn the_real_clock_gives_the_same_requests() {
    // Each recording has stand-ins of its own.
    let guid = regex::Regex::new("[0-9a-f-]{36}").unwrap();
    let requests = |clock: &str| {
        let folder = Folder::terraform("4.74.0", ADDRESS);
        let faults = "--fault server-error:on=publicIPAddresses,times=2";
        let ran = emulate(&folder, &format!("--clock {clock} {faults} --record seen -- {APPLY}"));
        let cassette = folder.sh("armtape show --json seen").succeeded().json();
        let line = |exchange: &serde_json::Value| {
            let (request, status) = (&exchange["request"], &exchange["response"]["status"]);
            let path = request["url"].as_str().unwrap().split("/operations/").next().unwrap();
            format!("{} {} {status}", request["method"], guid.replace_all(path, "GUID"))
        };
        let lines: Vec<_> = cassette["exchanges"].as_array().unwrap().iter().map(line).collect();
        (skipped(&ran.succeeded()).is_zero(), lines)
    };
    let (real, skipping) = (requests("real"), requests("auto"));
    assert_eq!((real.0, skipping.0), (true, false));
    assert_eq!(real.1, skipping.1);
}
