//! Headless Chromium, driven through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::Folder;

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    /// Everything that it said unasked: requests, dialogs, errors.
    pub events: Vec<Value>,
}

impl Browser {
    pub fn open(folder: &Folder, page: &str) -> Self {
        // It expects the pipe on descriptors 3 and 4. Its sandbox does not run as root.
        let line = "exec chromium --headless $([ $(id -u) = 0 ] && echo --no-sandbox) \
                    --disable-gpu --remote-debugging-pipe \
                    --disable-background-networking --proxy-server=127.0.0.1:9 --user-data-dir=profile \
                    3<&0 4>&1 >/dev/null 2>&1";
        let mut command = folder.command("sh");
        let mut child = command
            .args(["-c", line])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, replies, session: None, events: Vec::new() };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Network", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        browser.call(
            "Page.navigate",
            json!({ "url": format!("file://{}", folder.path(page).display()) }),
        );
        while browser.count("Page.loadEventFired") == 0 {
            let event = browser.receive();
            browser.events.push(event);
        }
        browser
    }

    /// The value of an expression, once the page has handled what came before.
    pub fn value(&mut self, expression: &str) -> Value {
        let expression = format!(
            "new Promise((go) => requestAnimationFrame(() => setTimeout(go))).then(() => {expression})"
        );
        let options =
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut reply = self.call("Runtime.evaluate", options);
        assert!(reply.get("exceptionDetails").is_none(), "{reply}");
        reply["result"]["value"].take()
    }

    pub fn text(&mut self, selector: &str) -> String {
        let text = self.value(&format!("document.querySelector({selector:?}).textContent"));
        text.as_str().unwrap().to_owned()
    }

    /// Presses keys, which are separated by spaces.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (code, text) = match key {
                "Tab" => (9, ""),
                "Enter" => (13, "\r"),
                "Escape" => (27, ""),
                letter => (0, letter),
            };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code });
                self.call("Input.dispatchKeyEvent", event);
            }
            self.value("0");
        }
    }

    pub fn count(&self, event: &str) -> usize {
        self.events.iter().filter(|it| it["method"] == event).count()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut call = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        self.child.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.receive();
            if message.get("id").is_some() {
                assert!(message.get("error").is_none(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.replies.read_until(0, &mut message).unwrap();
        assert_eq!(message.pop(), Some(0), "chromium is not installed, or has stopped");
        let message: Value = serde_json::from_slice(&message).unwrap();
        assert_ne!(message["method"], "Page.javascriptDialogOpening");
        message
    }
}

impl Drop for Browser {
    /// It leaves when its pipe closes, which waiting does.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
