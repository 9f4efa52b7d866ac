//! Rules that decide the very bytes, and the connection's fate.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use super::*;

#[test]
fn a_reply_has_nothing_that_was_not_asked_for() {
    let azure = Azure::with_rules(
        "[[rule]]\nreply = { status = 599, base64 = '/wDvu78=', headers.x-twice = ['a', 'b'] }",
    );
    let agent = [("User-Agent", "HashiCorp/go-azure-sdk terraform-provider-azurerm/4.74.0")];
    let answer = azure.server.send("GET", &group(), &agent, b"").unwrap();
    assert_eq!((answer.status, &answer.body[..]), (599, &b"\xff\0\xef\xbb\xbf"[..]));
    let mut headers: Vec<String> = (answer.headers.iter())
        .filter(|(name, _)| !name.starts_with("x-armtape-") && name != "connection")
        .map(|(name, value)| format!("{name}: {value}"))
        .collect();
    headers.sort();
    assert_eq!(headers, ["content-length: 5", "x-twice: a", "x-twice: b"]);
}

#[test]
fn an_empty_body_can_be_chunked() {
    let answer = Azure::with_rules("[[rule]]\nreply.chunked = true").get(&group());
    assert_eq!(answer.header("transfer-encoding"), Some("chunked"));
    assert_eq!((answer.header("content-length"), answer.text()), (None, "0\r\n\r\n"));
}

/// What arrives for a read of the group until the connection ends or stays silent this long.
fn raw_read(azure: &Azure, patience: Duration) -> (String, io::Result<usize>) {
    let mut stream = azure.server.connect("management.azure.com").unwrap();
    let host = "Host: management.azure.com\r\nConnection: close";
    write!(stream, "GET {}?{VERSION} HTTP/1.1\r\n{host}\r\n\r\n", group()).unwrap();
    stream.sock.set_read_timeout(Some(patience)).unwrap();
    let mut raw = Vec::new();
    let ending = stream.read_to_end(&mut raw);
    (String::from_utf8(raw).unwrap(), ending)
}

#[test]
fn a_body_can_break_off() {
    let azure = Azure::with_rules(
        "[[rule]]\ncut = { at = 'body', by = 'close' }\n[[rule]]\nedit.body = '12345678'",
    );
    let (raw, _) = raw_read(&azure, Duration::from_secs(60));
    assert!(raw.contains("content-length: 8\r\n") && raw.ends_with("\r\n\r\n1234"), "{raw}");
}

#[test]
fn an_answer_can_be_late_or_trickle_and_is_still_whole() {
    for delay in ["answer", "trickle"] {
        let azure =
            Azure::with_rules(&format!("[[rule]]\ndelay.{delay} = '300ms'\nedit.body = 'whole'"));
        let started = Instant::now();
        assert_eq!(azure.get(&group()).text(), "whole");
        assert!(started.elapsed() >= Duration::from_millis(200), "{delay}");
    }
}

#[test]
fn a_request_that_is_never_answered_holds_up_no_other() {
    let azure = Azure::with_rules("[[rule]]\ntimes = 1\ndelay.answer = 'forever'");
    let (raw, ending) = raw_read(&azure, Duration::from_millis(500));
    assert_eq!((&*raw, ending.unwrap_err().kind()), ("", io::ErrorKind::WouldBlock));
    assert_eq!(azure.statuses(&group()), [200]);
}

#[test]
fn faults_reach_traffic_that_is_forwarded_or_recorded() {
    let upstream = Azure::start("emulate");
    for (mode, name) in [("forward", "one"), ("record tape", "two")] {
        let folder = Folder::new();
        let arguments = format!("{mode} --fault server-error --fault field-added");
        let server = Server::start_with(&folder, &arguments, &upstream.server.environment);
        let (azure, url) = (Azure { server, _folder: folder }, format!("{}-{name}", group()));
        assert_eq!([azure.put(&url, json!({})).status, upstream.get(&url).status], [500, 404]);
        assert_eq!(azure.put(&url, json!({})).status, 201);
        assert_eq!(azure.get(&url).json()["tags"]["created-by"], "policy");
        azure.server.stop().succeeded().said("server-error");
    }
}
