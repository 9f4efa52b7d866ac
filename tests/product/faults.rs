//! Faults, from the command line to the bytes on the wire.

mod bodies;
mod command;
mod consistency;
mod control;
mod operations;
mod providers;
mod refusals;
mod wire;

use std::io;

use serde_json::{Value, json};

use crate::support::{Answer, Folder, SUBSCRIPTION, Server};

const VERSION: &str = "api-version=2024-05-01";
const TABLES: &str = "Microsoft.Network/routeTables";
const JSON: &str = "application/json; charset=utf-8";

/// The emulator behind some faults.
struct Azure {
    server: Server,
    _folder: Folder,
}

impl Azure {
    /// With one preset, and a group that was made before the preset could touch it.
    fn with(preset: &str) -> Self {
        Self::with_rules(&json!({ "presets": [preset] }).to_string())
    }

    fn with_rules(rules: &str) -> Self {
        let azure = Self::start("emulate");
        assert_eq!(azure.put(&group(), json!({})).status, 201);
        let added = azure.control("POST", "/faults", rules);
        assert_eq!(added.status, 200, "{}", added.text());
        azure
    }

    fn start(arguments: &str) -> Self {
        let folder = Folder::new();
        Self { server: Server::start(&folder, arguments), _folder: folder }
    }

    fn try_send(&self, method: &str, url: &str, body: Option<Value>) -> io::Result<Answer> {
        let url = if url.contains('?') { url.to_owned() } else { format!("{url}?{VERSION}") };
        let body = body.map(|mut body| {
            body["location"] = "westeurope".into();
            body.to_string()
        });
        let headers = [("Content-Type", "application/json")];
        self.server.send(method, &url, &headers, body.unwrap_or_default().as_bytes())
    }

    fn get(&self, url: &str) -> Answer {
        self.try_send("GET", url, None).unwrap()
    }

    fn put(&self, url: &str, body: Value) -> Answer {
        self.try_send("PUT", url, Some(body)).unwrap()
    }

    fn delete(&self, url: &str) -> Answer {
        self.try_send("DELETE", url, None).unwrap()
    }

    #[track_caller]
    fn poll(&self, accepted: &Answer) -> Answer {
        let url = accepted.header("azure-asyncoperation").or(accepted.header("location"));
        self.get(url.unwrap_or_else(|| panic!("nothing to poll: {}", accepted.text())))
    }

    /// A write, and its first poll.
    #[track_caller]
    fn save(&self, url: &str, body: Value) -> Answer {
        self.poll(&self.put(url, body))
    }

    fn statuses<const N: usize>(&self, url: &str) -> [u16; N] {
        std::array::from_fn(|_| self.get(url).status)
    }

    /// The names in a list.
    fn names(&self, url: &str) -> Vec<String> {
        let items = self.get(url).json()["value"].as_array().unwrap().clone();
        items.iter().map(|item| item["name"].as_str().unwrap().to_owned()).collect()
    }
}

fn group() -> String {
    format!("{SUBSCRIPTION}/resourceGroups/Shop")
}

fn resource(kind: &str, name: &str) -> String {
    format!("{}/providers/{kind}/{name}", group())
}

fn table(name: &str) -> String {
    resource(TABLES, name)
}

fn tables() -> String {
    format!("{}/providers/{TABLES}", group())
}

/// Checks that an answer is one of ARM's errors, and returns the error.
#[track_caller]
fn refused(answer: &Answer, status: u16, code: &str, words: &str) -> Value {
    let error = answer.json()["error"].take();
    assert_eq!((answer.status, &error["code"]), (status, &json!(code)), "{error}");
    assert!(error["message"].as_str().unwrap().contains(words), "{error}");
    assert_eq!(answer.header("content-type"), Some(JSON));
    assert!(answer.header("x-ms-request-id").is_some(), "{:?}", answer.headers);
    error
}
