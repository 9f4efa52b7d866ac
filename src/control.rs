//! The control API: plain HTTP on the proxy's own port, for tests that steer a run as it goes.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use http::header::{ALLOW, AUTHORIZATION, WWW_AUTHENTICATE};
use http::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, Explain, Result};
use crate::exchange::{Exchange, Request, Response};
use crate::fault::{self, Rule};
use crate::pipeline::Pipeline;
use crate::store::fingerprint;
use crate::text;

/// Answers one request. `token` is the run's, and every request must bear it.
pub fn answer(pipeline: &Pipeline, token: &str, request: &Request) -> Response {
    if !bears(request, token) {
        let error = Error::new(
            "this is armtape's control API, and the request does not have this run's token",
            "send `Authorization: Bearer $ARMTAPE_CONTROL_TOKEN`; to reach Azure, use this address as HTTPS_PROXY",
        );
        return refusal(StatusCode::UNAUTHORIZED, &error).with_header(WWW_AUTHENTICATE, "Bearer");
    }
    let path = request.url.path().trim_matches('/');
    let (endpoint, name) = path.split_once('/').map_or((path, None), |(it, name)| (it, Some(name)));
    match (&request.method, endpoint, name) {
        (&Method::GET, "faults", None) => faults(pipeline),
        (&Method::POST, "faults", None) => add(pipeline, request),
        (&Method::DELETE, "faults", None) => {
            pipeline.with_faults(|faults| faults.clear());
            faults(pipeline)
        }
        (&Method::DELETE, "faults", Some(name)) => remove(pipeline, name),
        (&Method::GET, "firings", None) => firings(pipeline),
        (&Method::GET, "exchanges", None) => exchanges(pipeline),
        (&Method::POST, "reset", None) => {
            pipeline.reset();
            faults(pipeline)
        }
        (_, "faults", None) => wrong_method("GET, POST, DELETE"),
        (_, "faults", Some(_)) => wrong_method("DELETE"),
        (_, "firings" | "exchanges", None) => wrong_method("GET"),
        (_, "reset", None) => wrong_method("POST"),
        _ => {
            let remedy = "use /faults, /faults/NAME, /firings, /exchanges or /reset";
            refusal(StatusCode::NOT_FOUND, &Error::new("there is no such endpoint", remedy))
        }
    }
}

fn bears(request: &Request, token: &str) -> bool {
    let credentials = request.header(AUTHORIZATION).and_then(|value| value.split_once(' '));
    credentials.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer")
            && verify_slices_are_equal(given.trim().as_bytes(), token.as_bytes()).is_ok()
    })
}

fn faults(pipeline: &Pipeline) -> Response {
    let counts = pipeline.with_faults(|faults| faults.counts());
    let faults = counts.iter().map(|(name, fired)| json!({ "name": name, "fired": fired }));
    data(&json!({ "faults": faults.collect::<Value>() }))
}

fn add(pipeline: &Pipeline, request: &Request) -> Response {
    match rules(request) {
        Ok(rules) => {
            pipeline.with_faults(|faults| faults.add(rules));
            faults(pipeline)
        }
        Err(error) => refusal(StatusCode::BAD_REQUEST, &error),
    }
}

fn rules(request: &Request) -> Result<Vec<Rule>> {
    let sent = request.body.bytes();
    let text = std::io::read_to_string(text::decoded(&sent[..]))
        .explain("cannot read the request's body", "send a rule file, in TOML or JSON, as UTF-8")?;
    // Unnamed rules are called after this, so that they replace only their own earlier selves.
    let name = format!("posted-{}", &fingerprint(sent)[..8]);
    // No TOML document starts with a brace, and curl labels everything as a form.
    match text.trim_start().starts_with('{') {
        true => fault::parse_json(&name, &text),
        false => fault::parse(&name, &text),
    }
}

fn remove(pipeline: &Pipeline, name: &str) -> Response {
    let name = percent_decode_str(name).decode_utf8_lossy();
    if pipeline.with_faults(|faults| faults.remove(&name)) {
        return faults(pipeline);
    }
    refusal(StatusCode::NOT_FOUND, &Error::new("no fault has that name", "GET /faults lists them"))
}

fn firings(pipeline: &Pipeline) -> Response {
    let mut log = pipeline.with_faults(|faults| faults.firings().log.clone());
    // A name can be an identity, which the redactor learns by going through the exchanges.
    drop(pipeline.exchanges());
    pipeline.with_redactor(|redactor| {
        log.iter_mut().for_each(|firing| firing.name = redactor.text(&firing.name));
    });
    data(&json!({ "firings": log }))
}

fn exchanges(pipeline: &Pipeline) -> Response {
    #[derive(Serialize)]
    struct Listed<'a> {
        exchanges: Vec<&'a Exchange>,
    }
    let redacted = pipeline.exchanges();
    data(&Listed { exchanges: redacted.iter().map(|exchange| &**exchange).collect() })
}

fn data(data: &impl Serialize) -> Response {
    let json = serde_json::to_string(data).expect("the data has string keys");
    // It is as likely to be read on a terminal as by a program.
    let body = (text::printable_json(&json) + "\n").into();
    Response { body, ..Response::json(StatusCode::OK, &Value::Null) }
}

fn refusal(status: StatusCode, error: &Error) -> Response {
    Response { status, ..data(&json!({ "error": error.problem(), "help": error.remedy() })) }
}

fn wrong_method(allowed: &str) -> Response {
    let error =
        Error::new("this endpoint does not take that method", format_args!("use {allowed}"));
    refusal(StatusCode::METHOD_NOT_ALLOWED, &error).with_header(ALLOW, allowed)
}
