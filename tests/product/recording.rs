//! The journal and the cassette file: crashes, full disks, and runs that meet.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Folder, Server, group};

fn create(server: &Server, name: impl std::fmt::Display) -> bool {
    let answer = server.send(
        "PUT",
        &group(name),
        &[("Content-Type", "application/json")],
        br#"{"location":"westeurope"}"#,
    );
    answer.is_ok_and(|answer| answer.status == 201)
}

fn cassette(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(&format!("cassettes/{name}.json"))).unwrap()
}

fn record(folder: &Folder, options: &str, names: &[&str]) -> Server {
    let server = Server::start(folder, &format!("emulate --record tape {options}"));
    assert!(names.iter().all(|name| create(&server, name)));
    server
}

#[test]
fn answered_exchanges_survive_kill_9_and_no_credential_is_on_disk() {
    let folder = Folder::new();
    let azure = Server::start(&Folder::new(), "emulate");
    let mut recorder = Server::start_with(&folder, "--verbose record crash", &azure.environment);
    let form = b"grant_type=client_credentials&client_secret=my-client-secret-value";
    let token = recorder
        .send("POST", "https://login.microsoftonline.com/t/oauth2/v2.0/token", &[], form)
        .unwrap()
        .json()["access_token"]
        .clone();
    let bearer = format!("Bearer {}", token.as_str().unwrap());
    assert_eq!(
        recorder.send("GET", &group("a"), &[("Authorization", &bearer)], b"").unwrap().status,
        404
    );
    assert!(create(&recorder, "a"));
    recorder.child.kill().unwrap();
    let log = recorder.stop();

    let secrets = ["my-client-secret-value", &bearer[60..120]];
    assert!(
        secrets.iter().all(|secret| folder.files_holding(secret).is_empty() && !log.has(secret))
    );
    let replay = Server::start(&folder, "replay crash");
    assert!(replay.get(&group("a")).status == 404 && create(&replay, "a"));
    replay.stop().succeeded().said("recovered its 2 exchanges");
    assert!(secrets.iter().all(|secret| folder.files_holding(secret).is_empty()));
    assert_eq!(cassette(&folder, "crash")["origins"], json!(["emulator"]));
    assert_eq!(folder.path(".armtape/journals").read_dir().unwrap().count(), 0);
}

/// `ARMTAPE_KILLS=200` makes this the soak.
#[test]
fn nothing_answered_is_lost_or_doubled_whenever_the_kill_comes() {
    let kills = std::env::var("ARMTAPE_KILLS").map_or(20, |kills| kills.parse().unwrap());
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    let mut answered = Vec::new();
    for round in 0..kills {
        let server = Arc::new(Server::start(&folder, "emulate --record tape --append"));
        let client = server.clone();
        let client = thread::spawn(move || {
            (0..8)
                .map(|number| format!("g{round}-{number}"))
                .take_while(|name| create(&client, name))
                .collect::<Vec<_>>()
        });
        thread::sleep(Duration::from_micros(rng.u64(0..30_000)));
        let pid = rustix::process::Pid::from_child(&server.child);
        // Every other kill lands in the sealing.
        if round % 2 == 1 {
            rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
            thread::sleep(Duration::from_micros(rng.u64(0..20_000 + 400 * answered.len() as u64)));
        }
        rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
        answered.extend(client.join().unwrap());
    }
    record(&folder, "--append", &["last"]).stop().succeeded();
    let recorded = cassette(&folder, "tape");
    let names: Vec<_> = recorded["exchanges"]
        .as_array()
        .unwrap()
        .iter()
        .map(|exchange| &exchange["response"]["body"]["json"]["name"])
        .collect();
    assert!(!answered.is_empty());
    for name in answered {
        assert_eq!(names.iter().filter(|recorded| ***recorded == name).count(), 1, "{name}");
    }
    assert_eq!(folder.path("cassettes").read_dir().unwrap().count(), 1);
}

#[test]
fn an_existing_cassette_needs_append_or_overwrite_before_the_command_starts() {
    let folder = Folder::new();
    record(&folder, "", &["a"]).stop().succeeded();
    folder
        .sh("armtape record tape -- touch started")
        .exited(125)
        .said("add --append to continue it, or --overwrite");
    assert!(!folder.path("started").exists());
    record(&folder, "--append", &["b"]).stop().succeeded();
    assert_eq!(cassette(&folder, "tape")["exchanges"].as_array().unwrap().len(), 2);
    record(&folder, "--overwrite", &["c"]).stop().succeeded();
    assert_eq!(cassette(&folder, "tape")["exchanges"].as_array().unwrap().len(), 1);
}

#[test]
fn a_crashed_overwrite_is_recovered_beside_the_good_cassette() {
    let folder = Folder::new();
    record(&folder, "", &["a", "b"]).stop().succeeded();
    let good = folder.read("cassettes/tape.json");
    drop(record(&folder, "--overwrite", &["c"]));
    folder.sh("armtape replay tape -- true").succeeded().said("cassettes/tape.recovered-1.json");
    assert_eq!(folder.read("cassettes/tape.json"), good);
    assert_eq!(cassette(&folder, "tape.recovered-1")["exchanges"].as_array().unwrap().len(), 1);
}

#[test]
fn a_secret_recognised_just_before_a_kill_leaves_the_earlier_exchanges_too() {
    let (folder, secret) = (Folder::new(), "plain-marmalade");
    let server = record(&folder, "", &[]);
    for (name, field) in [("a", "note"), ("b", "password")] {
        let body = json!({ "location": "westeurope", "tags": { field: secret } });
        assert_eq!(server.put(&group(name), &body).status, 201);
    }
    drop(server);
    folder.sh("armtape show tape").succeeded().said("recovered its 2 exchanges");
    assert_eq!(folder.files_holding(secret), [""; 0]);
}

#[test]
fn a_recording_that_was_killed_is_listed() {
    let folder = Folder::new();
    drop(record(&folder, "", &["a"]));
    assert!(folder.sh("armtape list").succeeded().stdout.contains("tape"));
}

#[test]
fn two_recorders_on_one_name_lose_nothing() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    let first = record(&folder, "", &["a"]);
    folder
        .sh("armtape record ./cassettes/tape.json -- true")
        .exited(125)
        .said("another armtape is recording");
    let second = Server::start(
        &elsewhere,
        &format!("emulate --record {}", folder.path("cassettes/tape.json").display()),
    );
    assert!(create(&second, "b"));
    first.stop().succeeded();
    second.stop().said("tape.recovered-1.json");
    assert!(
        folder.read("cassettes/tape.json").contains("resourceGroups/a")
            && folder.read("cassettes/tape.recovered-1.json").contains("resourceGroups/b")
    );
}

#[test]
fn a_full_disk_cuts_off_no_traffic_and_ends_in_a_clear_error() {
    let folder = Folder::new();
    record(&folder, "", &["a"]).stop().succeeded();
    let good = folder.read("cassettes/tape.json");
    let server = Server::start_limited(
        &folder,
        "trap '' XFSZ; ulimit -f 1200",
        "emulate --record tape --overwrite",
    );
    let tags: serde_json::Map<_, _> =
        (0..40).map(|tag| (format!("t{tag}"), json!("some words ".repeat(20)))).collect();
    assert!((0..80).all(|name| {
        server.put(&group(name), &json!({ "location": "westeurope", "tags": tags })).status == 201
    }));
    server
        .stop()
        .exited(125)
        .said("the journal failed")
        .said("traffic went on")
        .said("disk is not full");
    assert_eq!(folder.read("cassettes/tape.json"), good);
}

#[test]
fn twenty_replays_share_one_file_and_write_nothing() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    record(&folder, "", &["a"]).stop().succeeded();
    let arguments = format!("replay {}", folder.path("cassettes/tape.json").display());
    let servers: Vec<_> = (0..20).map(|_| Server::start(&elsewhere, &arguments)).collect();
    assert!(servers.iter().all(|server| create(server, "a")));
    assert_eq!(elsewhere.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_cassette_saved_by_another_system_replays_the_same() {
    let folder = Folder::new();
    record(&folder, "", &["a"]).stop().succeeded();
    let windows = folder.read("cassettes/tape.json").replace('\n', "\r\n");
    folder.write("mes données/bom.json", format!("\u{feff}{windows}"));
    folder.write(
        "UTF-16.JSON",
        format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    folder.sh("gzip -k cassettes/tape.json").succeeded();
    let body = |cassette: &str| {
        Server::start(&folder, &format!("replay {cassette}"))
            .put(&group("a"), &json!({ "location": "westeurope" }))
            .body
    };
    assert_eq!(
        ["'mes données/bom.json'", "UTF-16.JSON", "cassettes/tape.json.gz"].map(body),
        [(); 3].map(|()| body("tape"))
    );
}

#[test]
fn the_private_folder_is_private_and_ignores_itself() {
    let folder = Folder::new();
    record(&folder, "", &["a"]).stop().succeeded();
    let mode =
        |path| std::os::unix::fs::MetadataExt::mode(&folder.path(path).metadata().unwrap()) & 0o777;
    assert_eq!(
        (mode(".armtape"), mode(".armtape/key"), folder.read(".armtape/.gitignore").as_str()),
        (0o700, 0o600, "*\n")
    );
}
