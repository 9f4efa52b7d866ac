//! Public recordings of real Azure traffic, in the folder that `ARMTAPE_CORPUS` names.

use std::fs::{self, File};
use std::path::PathBuf;

use armtape::arm::{Service, Story, Style};
use armtape::cassette::Cassette;
use armtape::exchange::Exchange;
use armtape::import;
use armtape::lint::{self, Severity};
use memchr::memmem;
use serde_json::Value;

use crate::support::{Folder, Server};

fn corpus(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("ARMTAPE_CORPUS").expect("ARMTAPE_CORPUS is set")).join(name)
}

/// Each recording's path and its entry in the manifest.
fn recordings() -> Vec<(PathBuf, Value)> {
    let manifest: Value =
        serde_json::from_slice(&fs::read(corpus("manifest.json")).unwrap()).unwrap();
    let files = manifest["files"].as_array().unwrap();
    assert!(!files.is_empty());
    files.iter().map(|entry| (corpus(entry["file"].as_str().unwrap()), entry.clone())).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn every_recording_imports_with_the_counts_in_its_manifest() {
    let mut wrong = Vec::new();
    for (path, entry) in recordings() {
        let imported = import::read(File::open(&path).unwrap()).unwrap();
        assert_eq!(imported.format.name(), entry["format"], "{path:?}");
        assert!(imported.notes.is_empty(), "{path:?}: {:?}", imported.notes);
        let story = Story::of(&imported.exchanges);
        let to_arm = |position: usize| story.calls[position].service == Service::Arm;
        let started = |style| {
            let operations = story.operations.iter();
            operations.filter(|told| to_arm(told.write) && told.operation.style == style).count()
        };
        // The manifest takes every URL without a host for ARM's; these are the directory's Graph.
        let graph = if path.ends_with("fluentnet-ManageKeyVaultTest.json") { 8 } else { 0 };
        for (pointer, counted) in [
            ("/interactions", imported.exchanges.len()),
            ("/arm_interactions", (0..story.calls.len()).filter(|&at| to_arm(at)).count() + graph),
            ("/lros_by_style/azure_async_operation", started(Style::AsyncOperation)),
            (
                "/lros_by_style/azure_async_operation_and_location",
                started(Style::AsyncOperationAndLocation),
            ),
            ("/lros_by_style/location", started(Style::Location)),
            ("/lros_by_style/provisioning_state", started(Style::ProvisioningState)),
            ("/lros_by_style/bare_202", started(Style::Bare202)),
        ] {
            let expected = entry.pointer(pointer).unwrap();
            if *expected != counted {
                wrong.push(format!("{}: {pointer} is {counted}, not {expected}", entry["file"]));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs the corpus"]
fn every_recording_replays_in_order_and_shuffled() {
    let (folder, mut wrong, mut moved) = (Folder::new(), Vec::new(), 0);
    for (seed, (path, entry)) in recordings().into_iter().enumerate() {
        folder.sh(&format!("armtape import {path:?} -o real --overwrite")).succeeded();
        // As the recorded client sent them, with its own subscription and secrets.
        let mut sent = import::read(File::open(&path).unwrap()).unwrap().exchanges;
        let mut calls = Story::of(&sent).calls.into_iter();
        sent.retain(|_| {
            calls.next().is_some_and(|it| !it.is_private() && it.service != Service::Elsewhere)
        });
        let stored = Cassette::from_json(&folder.read("cassettes/real.json")).unwrap().exchanges;
        assert_eq!(sent.len(), stored.len(), "{path:?}");
        let order = shuffled(&stored, seed as u64);
        moved += order.iter().enumerate().filter(|(now, was)| now != *was).count();

        let first = if path.ends_with(ORIGINAL_MISSES) { &stored } else { &sent };
        for (how, exchanges, order) in
            [("in order", first, (0..sent.len()).collect()), ("shuffled", &stored, order)]
        {
            let server = Server::start(&folder, "replay real --pace recorded");
            let mut problems =
                order.iter().filter_map(|&at| Some((at + 1, problem(&server, &exchanges[at])?)));
            wrong.extend(
                problems
                    .next()
                    .map(|(number, it)| format!("{} {how}, #{number}: {it}", entry["file"])),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(moved > 500, "only {moved} requests changed their place");
}

/// Its original requests have one value as a plain setting and again as a secret, which replay takes
/// for a difference from the stand-in. It is replayed with the cassette's requests alone.
const ORIGINAL_MISSES: &str = "fluentnet-CanCRUDSwapSlots.json";

/// Sends a recorded request, and says how the answer falls short.
fn problem(server: &Server, Exchange { request, outcome, .. }: &Exchange) -> Option<String> {
    let headers = request
        .headers
        .iter()
        .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let (method, url) = (request.method.as_str(), request.url.to_string());
    let answer =
        server.send(method, &url, &headers.collect::<Vec<_>>(), request.body.bytes()).unwrap();
    let expected = outcome.status().unwrap().as_u16();
    (answer.status != expected || answer.header("x-armtape-origin") == Some("miss")).then(|| {
        format!("{} for {expected}: {:.900}", answer.status, String::from_utf8_lossy(&answer.body))
    })
}

/// A random order in which each request still follows those that it may depend on.
fn shuffled(exchanges: &[Exchange], seed: u64) -> Vec<usize> {
    let calls = Story::of(exchanges).calls;
    let texts: Vec<String> = (exchanges.iter())
        .map(|it| [&it.request.body, &it.outcome.response().unwrap().body])
        .map(|bodies| {
            bodies.map(|body| body.text().unwrap_or_default()).concat().to_ascii_lowercase()
        })
        .collect();
    let reaches = |one: usize, other: usize| {
        let (call, target) = (&calls[one], &calls[other].resource);
        let scope = if call.resource.is_collection() {
            call.resource.parent()
        } else {
            Some(call.resource.clone())
        };
        scope.is_none_or(|scope| scope.contains(target))
            || call
                .resource
                .host()
                .is_some_and(|host| target.host().is_none_or(|other| other == host))
            || memmem::find(texts[one].as_bytes(), target.key().as_bytes()).is_some()
    };
    let only_reads = |at: usize| !calls[at].changes_state() && calls[at].poll.is_none();
    let depends = |later: usize, earlier: usize| {
        calls[later].resource == calls[earlier].resource
            || (!(only_reads(later) && only_reads(earlier))
                && (reaches(later, earlier) || reaches(earlier, later)))
    };
    let mut waiting: Vec<(usize, Vec<usize>)> = (0..exchanges.len())
        .map(|later| (later, (0..later).filter(|&earlier| depends(later, earlier)).collect()))
        .collect();
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::from_fn(|| {
        let ready: Vec<_> = (0..waiting.len()).filter(|&at| waiting[at].1.is_empty()).collect();
        let (next, _) = waiting.swap_remove(random.choice(ready)?);
        waiting.iter_mut().for_each(|(_, before)| before.retain(|&earlier| earlier != next));
        Some(next)
    })
    .collect()
}

#[test]
#[ignore = "needs the corpus"]
fn the_cause_comes_first_in_the_logs_beside_it() {
    let folder = Folder::new();
    for (log, rule, words) in [
        ("azurerm-3.111.0-elastic-san", "poll-without-status", "neither `status`"),
        ("azapi-1.13.0-forced-replacement", "field-added", "`location`"),
    ] {
        folder
            .sh(&format!("armtape import {:?}", corpus(&format!("../logs/{log}.log"))))
            .succeeded();
        let first = &folder.sh(&format!("armtape lint {log} --json")).json()["findings"][0];
        assert_eq!((&first["rule"], &first["severity"]), (&rule.into(), &"error".into()));
        assert!(first["summary"].as_str().unwrap().contains(words), "{first}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn lint_finds_the_failures_in_the_manifest_and_little_else() {
    let mut others = 0;
    for (path, entry) in recordings() {
        let exchanges = import::read(File::open(&path).unwrap()).unwrap().exchanges;
        let story = Story::of(&exchanges);
        let findings = lint::findings(&exchanges, &story);
        let (failures, rest): (Vec<_>, Vec<_>) =
            findings.iter().partition(|it| it.rule == "operation-failed");
        let cited = |write: usize| failures.iter().any(|it| it.exchanges.contains(&(write + 1)));
        let found = story.operations.iter().filter(|told| cited(told.write)).count() as u64;
        let known =
            ["lros_ended_failed", "lros_ended_canceled"].map(|key| entry[key].as_u64().unwrap());
        assert!(found >= known.iter().sum(), "{path:?}: {found} of {known:?}");
        // One of them has a polling URL with a space in it.
        assert!(rest.iter().all(|it| !it.summary.contains("not absolute")), "{path:?}");
        others += rest.iter().filter(|it| it.severity != Severity::Note).count();
    }
    assert!(others < recordings().len(), "{others} other errors and warnings");
}
