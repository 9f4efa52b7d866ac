//! `armtape lint` against the presets that it names, and against the reference cases.

use armtape::arm::Story;
use armtape::lint::{self, RULES, Severity};
use armtape::store::read_cassette;
use serde_json::{Value, json};

use super::{NETWORK, bad_run};
use crate::support::{Answer, Folder, SUBSCRIPTION, Server, checkout};

/// A client that names itself as azurerm does, and gives up after a few tries.
struct Client<'a>(&'a Server);

impl Client<'_> {
    fn send(&self, method: &str, url: &str, body: &str) -> Option<Answer> {
        let agent = ("User-Agent", "HashiCorp/go-azure-sdk terraform-provider-azurerm/4.74.0");
        let headers = [agent, ("Content-Type", "application/json"), ("Authorization", "Bearer a")];
        let tries = (0..4).filter_map(|_| self.0.send(method, url, &headers, body.as_bytes()).ok());
        tries.into_iter().find(|answer| answer.status < 400 || answer.status == 404)
    }

    fn write(&self, method: &str, url: &str, body: &str) -> Option<Answer> {
        let answer = self.send(method, url, body)?;
        let url = answer.header("azure-asyncoperation").or(answer.header("location"))?;
        (0..4).map_while(|_| self.send("GET", url, "")).find(|poll| {
            let has = |word| poll.text().contains(word);
            poll.status == 200
                && (poll.body.is_empty()
                    || ["Succeeded", "Failed", "Canceled"].into_iter().any(has))
        })
    }

    fn read(&self, url: &str, list: &str) {
        (0..4).for_each(|_| _ = self.send("GET", url, ""));
        let next = |page: &Answer| self.send("GET", page.json()["nextLink"].as_str()?, "");
        std::iter::successors(self.send("GET", list, ""), next).take(4).for_each(drop);
    }
}

/// The errors and warnings from one network's life under these options.
fn findings(options: &str) -> Vec<Value> {
    let folder = Folder::new();
    let server = Server::start(&folder, &format!("emulate --record life {options}"));
    let url =
        |path: &str| format!("{SUBSCRIPTION}/resourceGroups/shop{path}?api-version=2024-05-01");
    let (client, network, list) =
        (Client(&server), url(NETWORK), url(NETWORK.trim_end_matches("/net")));
    client.write("PUT", &url(""), r#"{"location":"westeurope"}"#);
    for stage in ["new", "updated"] {
        let space = json!({ "addressPrefixes": ["10.0.0.0/16", "10.1.0.0/16"] });
        let properties = json!({ "addressSpace": space, "flowTimeoutInMinutes": 5 });
        let body = json!({ "location": "westeurope", "tags": { "stage": stage }, "properties": properties });
        client.write("PUT", &network, &body.to_string());
        client.read(&network, &list);
    }
    client.write("DELETE", &network, "");
    client.read(&network, &list);
    server.stop();
    let all = folder.sh("armtape lint life --json").json()["findings"].as_array().unwrap().clone();
    all.into_iter().filter(|finding| finding["severity"] != "note").collect()
}

#[test]
fn a_healthy_run_has_no_error_or_warning() {
    assert_eq!(findings(""), [Value::Null; 0]);
}

#[test]
fn each_presets_doing_comes_first_and_is_traced_back_to_it() {
    let mut wrong = Vec::new();
    for (fault, rule) in PRESETS {
        let preset = fault.split(':').next().unwrap();
        let findings = findings(&format!("--fault '{fault}'"));
        let first = findings.first().unwrap_or(&Value::Null);
        if first["rule"] != rule || findings.iter().all(|it| it["preset"] != preset) {
            wrong.push(format!(
                "{fault}: {} {} {}",
                first["rule"], first["preset"], first["summary"]
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let untried: Vec<_> =
        RULES.iter().filter(|rule| PRESETS.iter().all(|it| it.1 != rule.name)).collect();
    assert_eq!(Vec::from_iter(untried.iter().map(|rule| rule.name)), ["miss"]);
}

#[test]
fn the_cause_comes_first_in_each_reference_case() {
    for (case, rule, words) in [
        ("b1-empty-status", "poll-without-status", "neither `status`"),
        ("b1-elastic-san-hang", "poll-without-status", "neither `status`"),
        ("b2-hung-poll", "operation-never-ended", "InProgress"),
        ("b3-poll-404", "poll-refused", "404 InvalidResourceType"),
        ("b3-never-ends", "operation-never-ended", "Running"),
        ("b4-id-casing", "id-casing", "`serverfarms`"),
        ("b4-slot-500", "server-error", "500"),
        ("b5-server-fields", "field-changed", "`location`"),
    ] {
        let mut exchanges =
            read_cassette(&checkout(&format!("cassettes/{case}/cassette.json"))).unwrap().exchanges;
        // A recording of the real bug has no marks to go by.
        exchanges.iter_mut().for_each(|exchange| exchange.faults.clear());
        let first = &lint::findings(&exchanges, &Story::of(&exchanges))[0];
        assert!(first.rule == rule && first.summary.contains(words), "{case}: {first:?}");
        assert_ne!(first.severity, Severity::Note, "{case}");
    }
}

#[test]
fn a_miss_is_not_blamed_on_azure() {
    let folder = bad_run();
    let server = Server::start(&folder, "replay bad --record again");
    server.put(&crate::support::group("other"), &json!({}));
    server.stop();
    let findings = &folder.sh("armtape lint again --json").json()["findings"];
    assert_eq!(
        (&findings[0]["rule"], &findings[0]["preset"], &findings[1]),
        (&json!("miss"), &Value::Null, &Value::Null)
    );
}

#[test]
fn lint_fails_only_when_asked_to() {
    let folder = bad_run();
    (folder.sh("armtape lint bad").succeeded())
        .said("error operation-failed: the create failed with Full")
        .said("exchanges #6, #7 message No room. made by lro-failed-orphan")
        .said("reproduce --fault lro-failed-orphan");
    folder.sh("armtape lint bad --fail-on warning").exited(1);
}

const PRESETS: [(&str, &str); 35] = [
    ("lro-no-status", "poll-without-status"),
    ("lro-text-body", "poll-not-json"),
    ("lro-poll-404", "poll-refused"),
    ("lro-poll-403", "poll-refused"),
    ("lro-odd-terminal", "odd-terminal-state"),
    ("lro-unknown-status", "unknown-state"),
    ("lro-failed-orphan", "operation-failed"),
    ("lro-failed-as-200", "operation-failed"),
    ("lro-canceled", "operation-failed"),
    ("lro-never-ends", "operation-never-ended"),
    ("lro-202-forever", "operation-never-ended"),
    ("lro-no-headers", "polling-header-missing"),
    ("lro-url-relative", "polling-header-odd"),
    ("lro-url-other-host", "polling-header-odd"),
    ("connection-reset", "no-answer"),
    ("html-5xx", "error-not-json"),
    ("server-error", "server-error"),
    ("operation-in-progress", "refused"),
    ("policy-denied", "refused"),
    ("scope-locked:lock=standing", "refused"),
    ("token-expired", "refused"),
    ("throttle", "throttled"),
    ("retryable-error", "throttled"),
    ("read-404-after-create", "missing-after-create"),
    ("read-flapping", "missing-after-create"),
    ("read-alive-after-delete", "alive-after-delete"),
    ("list-stale", "stale-list"),
    ("read-stale-after-update", "stale-read"),
    ("page-empty", "broken-paging"),
    ("page-fails", "broken-paging"),
    ("array-reordered", "field-changed"),
    ("field-retyped", "field-changed"),
    ("field-added", "field-added"),
    ("field-dropped", "field-dropped"),
    ("id-casing", "id-casing"),
];

#[test]
fn the_manual_has_every_rule() {
    let rows = RULES.iter().map(|rule| {
        let presets =
            PRESETS.iter().filter(|it| it.1 == rule.name).map(|it| it.0.split(':').next().unwrap());
        let presets = Vec::from_iter(presets.map(|preset| format!("`{preset}`")));
        format!("| `{}` | {} | {} |\n", rule.name, rule.effect, presets.join(", "))
    });
    let path = checkout("docs/reading-cassettes.md");
    let manual = std::fs::read_to_string(&path).unwrap();
    let head = "| Rule | What providers do | Presets |\n|---|---|---|\n";
    let (before, rest) = manual.split_once(head).unwrap();
    let (_, after) = rest.split_once("\n\n").unwrap();
    let current = format!("{before}{head}{}\n{after}", rows.collect::<String>());
    crate::support::assert_current("docs/reading-cassettes.md", &current);
}
