//! `armtape import`, on recorders' files that are written here and on logs of real clients.
//!
//! The files in `logs/` are what azurerm logged in a failing apply on the emulator.

use serde_json::{Value, json};

use crate::support::{Folder, checkout};

const URL: &str = "https://management.azure.com/subscriptions/5f1c8a52-77d3-4b1e-9c0a-3e6d2b9f4a17/resourceGroups/g";
const PASSWORD: &str = "Tr0ub4dor-and-3";

/// One PUT and its 201, as each recorder stores them.
fn recordings() -> [(&'static str, String); 6] {
    let sent = json!({ "adminPassword": PASSWORD }).to_string();
    let har_request = json!({
        "method": "PUT", "url": URL, "postData": { "text": sent },
        "headers": [{ "name": ":authority", "value": "x" }, { "name": "Content-Length", "value": 1 }],
    });
    let har_response =
        json!({ "status": 201, "content": { "text": "eyJuIjo4LjB9", "encoding": "base64" } });
    let entry = |uri: &str, sent: Value, answer: Value| {
        json!({ "Variables": {}, "Entries": [{
            "RequestUri": uri, "RequestMethod": "PUT", "RequestBody": sent,
            "RequestHeaders": { "Content-Type": ["application/json"] },
            "StatusCode": 201, "ResponseBody": answer, "ResponseHeaders": { "Content-Encoding": "gzip" },
        }]})
    };
    let pickled = format!(
        "!!python/object/new:_io.BytesIO\n      state: !!python/tuple\n      - '{sent}'\n      - 0"
    );
    let gzipped = "!!binary |\n        H4sIAAAAAAACA6tWylOy\n        stAzqAUA+Z9uowkAAAA=";
    [
        (
            "vcrpy",
            format!(
                "interactions:\n- request:\n    body: {pickled}\n    method: PUT\n    uri: {URL}\n  response:\n    \
             body:\n      string: {gzipped}\n    headers:\n      content-encoding: [gzip]\n    status: {{code: 201}}\n"
            ),
        ),
        (
            "vcrpy",
            json!({ "version": 1, "interactions": [{
                "request": { "method": "PUT", "uri": URL, "body": sent },
                "response": { "status": { "code": 201 }, "body": { "data": { "n": 8.0 } } },
            }]})
            .to_string(),
        ),
        (
            "go-vcr",
            format!(
                "---\nversion: 2\ninteractions:\n- request: {{body: '{sent}', method: PUT, url: '{URL}'}}\n  \
             response: {{body: '{{\"n\":8.0}}', code: 201, duration: 1.5s}}\n---\nenv: x\n"
            ),
        ),
        (
            "test-proxy",
            entry(URL, json!({ "adminPassword": PASSWORD }), json!({ "n": 8.0 })).to_string(),
        ),
        ("session-records", entry(&URL[28..], sent.into(), r#"{"n":8.0}"#.into()).to_string()),
        (
            "har",
            json!({ "log": { "entries": [{ "request": har_request, "response": har_response }] } })
                .to_string(),
        ),
    ]
}

#[test]
fn every_recorders_file_is_known_by_its_content_and_redacted() {
    for (format, file) in recordings() {
        let folder = Folder::new();
        folder.write("input", file);
        let imported = folder.sh("gzip < input | armtape import - -o it --json").succeeded().json();
        assert_eq!(
            (&imported["cassette"]["imported_from"], &imported["notes"]),
            (&json!(format), &json!([]))
        );
        let shown = folder.sh("armtape show it --json").json();
        let exchange = &shown["exchanges"][0];
        assert_eq!(
            exchange["response"],
            json!({ "status": 201, "body": { "json": { "n": 8.0 } } }),
            "{format}"
        );
        assert_eq!((&exchange["role"], &exchange["origin"]), (&json!("create"), &json!("import")));
        assert!(exchange["request"]["body"]["json"]["adminPassword"].is_string(), "{format}");
        for secret in [PASSWORD, "5f1c8a52"] {
            assert_eq!(folder.files_holding(secret), ["input"], "{format}");
        }
    }
}

#[test]
fn what_is_left_out_is_named() {
    let entry = |url: &str| json!({ "request": { "method": "GET", "url": url }, "response": { "status": 200 } });
    let urls =
        [URL, "https://example.com/", "https://login.microsoftonline.com/t/oauth2/token", "/a"];
    let folder = Folder::new();
    folder.write("portal.har", json!({ "log": { "entries": urls.map(entry) } }).to_string());
    (folder.sh("armtape import portal.har").succeeded())
        .said("1 exchange left out for want of a valid URL (entry 4)")
        .said("1 exchange with a login host or the state backend left out")
        .said("does not stand in for: example.com")
        .said("wrote cassettes/portal.json: 1 exchange, imported from har");
}

#[test]
fn nothing_is_replaced_unasked_or_by_a_failed_import() {
    let folder = Folder::new();
    folder.write("bug.json", &recordings()[5].1);
    folder.write("empty.yaml", "interactions: []\n");
    folder.write("cassettes/bug.json", "mine");
    folder.sh("armtape import bug.json").exited(125).said("--overwrite");
    folder
        .sh("armtape import empty.yaml -o bug --overwrite")
        .exited(125)
        .said("nothing in it can be used");
    folder
        .sh("armtape import absent.log -o bug --overwrite")
        .exited(125)
        .said("absent.log: cannot be opened");
    folder.sh("armtape import - < bug.json").exited(125).said("-o CASSETTE");
    assert_eq!(folder.read("cassettes/bug.json"), "mine");
    folder
        .sh("armtape import bug.json -o bug.json --overwrite")
        .exited(125)
        .said("that it is made from");
    folder.sh("armtape import bug.json --overwrite").succeeded();
}

#[test]
fn real_providers_logs_give_their_writes_and_stay_marked_as_emulated() {
    let folder = Folder::new();
    for log in [
        "azurerm-2.65.0.log",
        "azurerm-3.62.1.log",
        "azurerm-3.62.1.jsonl",
        "azurerm-4.74.0.log",
        "azurerm-4.74.0.jsonl",
    ] {
        let path = checkout(&format!("tests/product/reading/logs/{log}.gz"));
        let imported = folder.sh(&format!("armtape import {path:?} -o it --overwrite")).succeeded();
        assert!(!imported.has("because"), "{log}: {}", imported.stderr);
        imported.said("emulated (not Azure), imported from terraform-log, 1 answer changed by lro-failed-orphan");
        let shown = folder.sh("armtape show it --json").json();
        assert_eq!(shown["immediate_writes"][0]["outcome"], "succeeded", "{log}");
        let failed = &shown["operations"][0];
        assert_eq!(
            (&failed["outcome"], &failed["error"]["code"]),
            (&json!("failed"), &json!("InternalServerError"))
        );
    }
}

#[test]
fn a_gzipped_log_that_is_cut_off_gives_what_it_has() {
    let (folder, path) =
        (Folder::new(), checkout("tests/product/reading/logs/azurerm-3.62.1.log.gz"));
    let packed = std::fs::read(path).unwrap();
    folder.write("cut.log.gz", &packed[..packed.len() - 20]);
    folder
        .sh("armtape import cut.log.gz && armtape show cut")
        .succeeded()
        .said("create 201 failed");
}

#[test]
#[ignore = "needs Terraform"]
fn a_failing_applys_log_replays_to_the_same_error() {
    let (group_and_network, _) =
        crate::support::NETWORK.split_once("resource \"azurerm_subnet\"").unwrap();
    // The replay has the subscription's stand-in.
    let subscription =
        regex::Regex::new(r#"(Subscription: "|/subscriptions/)[0-9a-f-]{36}"#).unwrap();
    for (version, fault, error) in [
        ("2.65.0", "lro-failed-orphan", "did not complete"),
        ("3.62.1", "lro-canceled", "OperationPreempted"),
        ("4.74.0", "lro-failed-orphan", "polling failed"),
    ] {
        let folder = Folder::terraform(version, group_and_network);
        let apply = "terraform apply -auto-approve 2> error.txt";
        let logged = format!(
            "TF_LOG=DEBUG TF_LOG_PATH=apply.log armtape emulate --fault {fault} -- sh -c '{apply}'"
        );
        folder.sh(&logged).exited(1);
        let first = folder.read("error.txt");
        assert!(first.contains(error), "{version}: {first}");
        folder.sh("rm terraform.tfstate && armtape import apply.log").succeeded();
        let replayed = folder.sh(&format!("armtape replay apply -- sh -c '{apply}'")).exited(1);
        assert!(!replayed.has("miss"), "{version}: {}", replayed.stderr);
        let [again, first] = [folder.read("error.txt"), first]
            .map(|error| subscription.replace_all(&error, "").into_owned());
        assert_eq!(again, first, "{version}");
    }
}

#[test]
#[ignore = "needs the Azure CLI"]
fn the_azure_clis_debug_output_gives_what_was_on_the_wire() {
    let folder = Folder::new();
    let group =
        format!("{}/resourceGroups/shop?api-version=2023-07-01", crate::support::SUBSCRIPTION);
    let script = format!(
        "az group create --name shop --location westeurope --tags \"it=it's é\" --debug\n\
         az rest --method patch --url '{group}' --body '{{\"tags\": {{}}}}' --debug"
    );
    folder.write("run.sh", script);
    folder.sh("armtape emulate --record wire -- sh -e run.sh 2> az.log").succeeded();
    folder.sh("armtape import az.log").succeeded().said("imported from az-log");
    folder.sh("armtape show az").said("create 201 succeeded").said("update 200 succeeded");
    // Its check for updates is on the wire, and not in the log.
    let differences = folder.sh("armtape diff wire az --json").json()["differences"].take();
    let on_arm = |it: &&Value| it["resource"].as_str().unwrap().starts_with('/');
    assert_eq!(differences.as_array().unwrap().iter().find(on_arm), None);
}
