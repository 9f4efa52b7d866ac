//! The control API.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::*;

impl Azure {
    pub(super) fn control(&self, method: &str, path: &str, body: &str) -> Answer {
        let token = &self.server.environment["ARMTAPE_CONTROL_TOKEN"];
        self.control_as(&format!("Bearer {token}"), method, path, body)
    }

    fn control_as(&self, credentials: &str, method: &str, path: &str, body: &str) -> Answer {
        let address = self.server.environment["ARMTAPE_CONTROL_URL"].trim_start_matches("http://");
        let mut socket = TcpStream::connect(address).unwrap();
        let headers =
            format!("Host: {address}\r\nAuthorization: {credentials}\r\nConnection: close");
        let length = body.len();
        let request = format!(
            "{method} {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        socket.write_all(request.as_bytes()).unwrap();
        let mut raw = Vec::new();
        socket.read_to_end(&mut raw).unwrap();
        Answer::parse(&raw).unwrap()
    }

    fn faults(&self) -> Value {
        self.control("GET", "/faults", "").json()["faults"].take()
    }
}

#[test]
fn nothing_is_shown_or_changed_without_the_token() {
    let azure = Azure::with("server-error");
    let token = &azure.server.environment["ARMTAPE_CONTROL_TOKEN"];
    for credentials in ["", "Bearer ", "Bearer wrong", &format!("Bearer {}", &token[1..]), token] {
        for (method, path) in [("GET", "/exchanges"), ("DELETE", "/faults"), ("POST", "/reset")] {
            let answer = azure.control_as(credentials, method, path, "");
            assert!(answer.status == 401 && !answer.text().contains(token.as_str()));
        }
    }
    assert_eq!(azure.faults(), json!([{ "name": "server-error", "fired": 0 }]));
}

#[test]
fn faults_come_and_go_while_it_runs() {
    let azure = Azure::with("html-5xx:on=resourceGroups/Shop,times=always");
    let rule = r#"{ "rule": [{ "name": "tea", "reply": { "status": 418, "json": null } }] }"#;
    assert_eq!(azure.control("POST", "/faults", rule).status, 200);
    assert_eq!(azure.statuses(&group()), [503]);
    let name = "/faults/html-5xx:on=resourceGroups%2FShop,times=always";
    assert_eq!([(); 2].map(|()| azure.control("DELETE", name, "").status), [200, 404]);
    assert_eq!(azure.statuses(&group()), [418, 418]);
    assert_eq!(azure.faults(), json!([{ "name": "tea", "fired": 2 }]));

    let firings = azure.control("GET", "/firings", "").json()["firings"].take();
    assert_eq!(firings.as_array().unwrap().len(), 3);
    assert_eq!(["rule", "role", "name"].map(|field| &firings[2][field]), ["tea", "read", "Shop"]);

    assert_eq!(azure.control("DELETE", "/faults", "").json(), json!({ "faults": [] }));
    assert_eq!(azure.statuses(&group()), [200]);
    azure.server.stop().succeeded();
}

#[test]
fn a_reset_starts_the_emulator_and_the_counters_again() {
    let azure = Azure::with("html-5xx");
    assert_eq!(azure.statuses(&group()), [503, 200]);
    assert_eq!(azure.control("POST", "/reset", "").json()["faults"][0]["fired"], 0);
    assert_eq!(azure.control("GET", "/exchanges", "").json(), json!({ "exchanges": [] }));
    assert_eq!(azure.statuses(&group()), [503, 404]);
}

#[test]
fn a_mistake_is_explained_and_adds_nothing() {
    let azure = Azure::start("emulate");
    for (body, words) in [
        ("presets = ['throttle']\n[[rule]]\nreply.stauts = 500", "did you mean `status`?"),
        (r#"{ "presets": ["throttle", "trottle"] }"#, "presets[1]"),
        (r#"{ "rule": [{ "role": "read" }] }"#, "no effect"),
        ("{", "line 1"),
        ("", "no rules"),
    ] {
        let answer = azure.control("POST", "/faults", body);
        assert!(answer.status == 400 && answer.text().contains(words), "{}", answer.text());
    }
    assert_eq!(azure.faults(), json!([]));
    assert_eq!(azure.control("GET", "/reset", "").header("allow"), Some("POST"));
    assert_eq!(azure.control("GET", "/fault", "").status, 404);
}

#[test]
fn exchanges_show_their_faults_and_no_secret() {
    let azure = Azure::with_rules(
        "[[rule]]\nname = 'echo'\nreply.body = 'bad {{request.body.properties.adminPassword}}'",
    );
    let (password, token) = ("Tr0ub4dor-and-3-horses", "opaque-3f9a1c77e2b04d6a");
    let body = json!({ "properties": { "adminPassword": password } }).to_string();
    let headers = [("Authorization", &*format!("Bearer {token}"))];
    let answer = azure.server.send("PUT", &table("a"), &headers, body.as_bytes()).unwrap();
    assert!(answer.text().contains(password));

    let listed = azure.control("GET", "/exchanges", "");
    let last = &listed.json()["exchanges"][1];
    assert_eq!((&last["request"]["method"], &last["faults"]), (&json!("PUT"), &json!(["echo"])));
    assert!(!listed.text().contains(password) && !listed.text().contains(token), "{last}");
}
