//! armtape round a command: its environment, signals, exit status and error messages.

use std::net::TcpListener;

#[cfg(target_os = "linux")]
use rustix::process::{Pid, Signal, kill_process_group};

#[cfg(target_os = "linux")]
use crate::support::{ARMTAPE, eventually};
use crate::support::{Folder, Server, group};

#[test]
fn the_exit_status_and_stdout_are_the_child_s() {
    let folder = Folder::new();
    assert_eq!(
        folder.sh("armtape emulate -- sh -c 'echo mine; exit 7'").exited(7).stdout,
        "mine\n"
    );
    folder.sh("armtape forward -- sh -c 'kill -9 $$'").exited(137);
}

#[test]
fn a_run_that_proves_nothing_fails() {
    let folder = Folder::new();
    folder.sh("armtape record idle -- true").exited(125).said("saw no traffic");
    folder
        .sh("armtape emulate --fault server-error -- true")
        .exited(125)
        .said("server-error never fired");
    folder.write("empty.json", r#"{"armtape_cassette": 1, "exchanges": []}"#);
    let replay = Server::start(&folder, "replay empty.json");
    let answer = replay.get(&group("a"));
    assert_eq!(
        (answer.status, answer.json()["error"]["code"].as_str()),
        (400, Some("ArmtapeMiss"))
    );
    replay.stop().exited(125).said("1 miss");
}

#[test]
fn each_mistake_gets_one_message_with_a_remedy() {
    let folder = Folder::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    folder.write("cut.json", r#"{"armtape_cassette": 1, "exchanges": [{"or"#);
    folder.write("new.json", r#"{"armtape_cassette": 99, "exchanges": 1}"#);
    for (line, cause, remedy) in [
        (
            format!("armtape record a --listen {} -- true", taken.local_addr().unwrap()),
            "cannot listen on 127.0.0.1",
            "port 0 picks a free one",
        ),
        ("armtape record a -- terrafrom apply".into(), "cannot run terrafrom", "on the PATH"),
        (
            "armtape replay absent -- true".into(),
            "no cassette at cassettes/absent.json",
            "armtape record",
        ),
        (
            "armtape replay cut.json -- true".into(),
            "cut.json: the cassette is damaged",
            "restore it",
        ),
        (
            "armtape record cut.json --append -- true".into(),
            "cut.json: the cassette is damaged",
            "restore it",
        ),
        ("armtape replay new.json".into(), "has format 99", "upgrade armtape"),
        (
            "HTTPS_PROXY=http://localhost:40404 armtape forward --listen 40404".into(),
            "points at armtape itself",
            "or unset it",
        ),
        (
            "HTTPS_PROXY=socks5://me:hidden@proxy armtape forward".into(),
            "is not an http:// proxy",
            "or unset it",
        ),
    ] {
        let ran = folder.sh(&line).exited(125).said(cause).said(remedy);
        assert!(ran.stderr.lines().count() == 2 && !ran.has("hidden"), "{}", ran.stderr);
    }
    assert!(!folder.path("cassettes/a.json").exists() && folder.read("cut.json").ends_with("\"or"));
}

#[test]
fn an_offline_child_gets_no_real_credential() {
    let real = "ARM_CLIENT_SECRET=real-1 ARM_OIDC_TOKEN=real-2 ARM_ACCESS_KEY=real-3 AZURE_CLIENT_SECRET=real-4 AZURE_CONFIG_DIR=/real-5 \
                ARM_CLIENT_CERTIFICATE_PATH=/real-6 ACTIONS_ID_TOKEN_REQUEST_TOKEN=real-7 ARM_CLIENT_ID=real-8 no_proxy='real-9,*'";
    let folder = Folder::new();
    let offline = folder.sh(&format!("{real} armtape emulate -- env")).said("ARM_USE_MSI=false");
    assert!(!offline.has("real-"), "{}", offline.stdout);
    folder
        .sh(&format!("{real} armtape forward -- env"))
        .said("ARM_CLIENT_SECRET=real-1")
        .said("NO_PROXY=localhost,127.0.0.1,::1,real-9 ");
}

#[test]
#[cfg(target_os = "linux")]
fn an_interrupt_to_the_whole_group_reaches_the_child_once() {
    let folder = Folder::new();
    folder.write("child.sh", "trap 'echo interrupted >>log' INT\ntouch ready\nuntil [ -e done ]; do sleep 0.02; done\nexit 3\n");
    let mut armtape = folder.command("setsid");
    armtape.stderr(std::process::Stdio::null());
    // With no terminal, as in a CI job.
    let mut armtape = armtape.args([ARMTAPE, "emulate", "--", "sh", "child.sh"]).spawn().unwrap();
    eventually(|| folder.path("ready").exists());
    kill_process_group(Pid::from_child(&armtape), Signal::INT).unwrap();
    eventually(|| folder.path("log").exists());
    std::thread::sleep(std::time::Duration::from_millis(200));
    folder.write("done", "");
    assert_eq!(armtape.wait().unwrap().code(), Some(3));
    assert_eq!(folder.read("log"), "interrupted\n");
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_terminated_script_leaves_running_is_interrupted_and_waited_for() {
    let folder = Folder::new();
    folder.write("inner.sh", "trap 'sleep 0.2; touch saved; exit' INT\ntouch ready\nfor i in $(seq 500); do sleep 0.02; done\n");
    let mut armtape = folder.command("setsid");
    let mut armtape = armtape
        .args([ARMTAPE, "emulate", "--", "sh", "-c", "sh inner.sh; true"])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| folder.path("ready").exists());
    rustix::process::kill_process(Pid::from_child(&armtape), Signal::TERM).unwrap();
    assert_eq!(armtape.wait().unwrap().code(), Some(143));
    assert!(folder.path("saved").exists());
}

#[test]
fn a_persistent_ca_is_private_and_used_by_later_runs() {
    let folder = Folder::new();
    let certificate = std::path::PathBuf::from(folder.sh("armtape ca").succeeded().stdout.trim());
    let key = certificate.with_extension("key").metadata().unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&key) & 0o777, 0o600);
    let server = Server::start(&folder, "emulate");
    let bundle = std::fs::read_to_string(&server.environment["SSL_CERT_FILE"]).unwrap();
    assert!(
        bundle.starts_with(&std::fs::read_to_string(certificate).unwrap())
            && !bundle.contains("PRIVATE")
    );
    assert_eq!(server.get(&group("a")).status, 404);
}

#[test]
#[ignore = "needs curl"]
fn curl_verifies_the_certificate_and_is_helped_when_it_cannot() {
    let folder = Folder::new();
    let url = format!("https://management.azure.com{}", group("a"));
    folder
        .sh(&format!("armtape emulate -- curl -sS '{url}'"))
        .succeeded()
        .said("ResourceGroupNotFound");
    folder
        .sh(&format!("armtape emulate -- curl -sS --cacert $(armtape ca --dir other) '{url}'"))
        .exited(60)
        .said("a client rejected armtape's certificate");
}

#[test]
#[ignore = "needs the Azure CLI"]
fn the_azure_cli_logs_in_and_its_recording_replays() {
    let folder = Folder::new();
    let create = "az group create --name shop --location westeurope";
    folder.write("run.sh", format!("az login --service-principal -u $ARM_CLIENT_ID -p own-secret-value --tenant $ARM_TENANT_ID && {create}"));
    folder
        .sh("armtape emulate -- armtape record cli -- sh run.sh")
        .succeeded()
        .said(r#""provisioningState": "Succeeded""#);
    assert!(!folder.read("cassettes/cli.json").contains("own-secret-value"));
    folder.sh(&format!("armtape replay cli -- {create}")).succeeded().said("resourceGroups/shop");
}
