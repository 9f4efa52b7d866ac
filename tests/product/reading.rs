//! `import`, `export`, `list`, `show`, `lint`, `diff` and `report`.

mod browser;
mod commands;
mod corpus;
mod importing;
mod linting;
mod report;

use serde_json::{Value, json};

use crate::support::{Folder, SUBSCRIPTION};

/// An exchange with ARM as a cassette stores it. `path` is under a group called `shop`.
fn exchange(method: &str, path: &str, status: u16, answer: Value) -> Value {
    let url = format!("https://management.azure.com{SUBSCRIPTION}/resourceGroups/shop{path}");
    json!({
        "origin": "emulator",
        "request": { "method": method, "url": url },
        "response": { "status": status, "body": { "json": answer } },
    })
}

/// A write that is polled once for each of `states`.
fn operation(path: &str, states: &[&str]) -> Vec<Value> {
    let poll = |state: &&str| {
        let error = (*state == "Failed").then(|| json!({ "code": "Full", "message": "No room." }));
        exchange(
            "GET",
            &format!("{path}/operations/1"),
            200,
            json!({ "status": state, "error": error }),
        )
    };
    let mut write = exchange("PUT", path, 201, json!({}));
    write["response"]["headers"] = json!({ "azure-asyncoperation": poll(&"")["request"]["url"] });
    [write].into_iter().chain(states.iter().map(poll)).collect()
}

/// Saves exchanges, a second apart, as the cassette `name`.
fn save(folder: &Folder, name: &str, mut exchanges: Vec<Value>) {
    for (second, exchange) in exchanges.iter_mut().enumerate() {
        exchange["at_ms"] = (second * 1000).into();
    }
    let cassette = json!({ "armtape_cassette": 1, "exchanges": exchanges });
    folder.write(&format!("cassettes/{name}.json"), cassette.to_string());
}

/// A folder with the cassette `bad`: a network that is made, and an address that is not.
fn bad_run() -> Folder {
    let mut exchanges = operation(NETWORK, &["InProgress", "InProgress", "Succeeded"]);
    exchanges.push(exchange(
        "GET",
        NETWORK,
        200,
        json!({ "properties": { "cost": 8.0, "note": "needle" } }),
    ));
    exchanges.extend(operation(ADDRESS, &["Failed"]));
    exchanges[6]["faults"] = json!(["lro-failed-orphan"]);
    let folder = Folder::new();
    save(&folder, "bad", exchanges);
    folder
}

const NETWORK: &str = "/providers/Microsoft.Network/virtualNetworks/net";
const ADDRESS: &str = "/providers/Microsoft.Network/publicIPAddresses/front";
/// Markup and terminal escapes, as a stranger might put them anywhere in a cassette.
const HOSTILE: &str =
    "</script><img src=x onerror=alert(1)><!--\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}0m\u{202e}";

/// A cassette called `hostile`, with that text in every place that takes any.
fn hostile_run() -> Folder {
    let name = percent_encoding::utf8_percent_encode(HOSTILE, percent_encoding::NON_ALPHANUMERIC);
    let path = format!("/providers/N/things/{name}");
    let mut exchanges = operation(&path, &[HOSTILE]);
    exchanges[0]["faults"] = json!([HOSTILE]);
    exchanges[0]["request"]["body"] = json!({ "text": HOSTILE });
    exchanges[0]["response"]["headers"]["via"] = "</script><b>".into();
    let error = json!({ "error": { "code": HOSTILE, "message": HOSTILE } });
    exchanges.push(exchange("POST", &format!("{path}/{name}"), 500, error));
    let about = json!({ "imported_from": HOSTILE, "runs": [{ "command": HOSTILE }] });
    let folder = bad_run();
    let cassette = json!({ "armtape_cassette": 1, "about": about, "exchanges": exchanges });
    folder.write("cassettes/hostile.json", cassette.to_string());
    folder
}
