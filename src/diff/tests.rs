use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::*;
use crate::arm::ASYNC_OPERATION;
use crate::cassette::{About, StandIn, StandInKind};
use crate::exchange::{Exchange, Origin, Request, Response};

/// What can differ between two runs that create one account.
#[derive(Clone)]
struct Run {
    subscription: &'static str,
    name: &'static str,
    password: &'static str,
    generated: u8,
    polls: usize,
    refusals: usize,
    version: &'static str,
    tier: &'static str,
    ending: &'static str,
}

const FIRST: Run = Run {
    subscription: "one",
    name: "accountabc",
    password: "Stand-in-1",
    generated: 1,
    polls: 0,
    refusals: 0,
    version: "2023-01-01",
    tier: "Hot",
    ending: "Succeeded",
};

fn cassette(run: &Run) -> Cassette {
    let Run { subscription, name, password, generated, version, tier, .. } = *run;
    let id = format!("/subscriptions/{subscription}/resourceGroups/g/providers/N/accounts/{name}");
    let poll = format!("https://management.azure.com/operations/{generated}?s={generated}");
    let url = format!("https://management.azure.com{id}?api-version={version}");
    let mut rules = [json!({ "name": "a", "port": 1 }), json!({ "name": "b", "port": 2 })];
    rules.rotate_left(usize::from(generated % 2));
    let exchange = |request: Request, status: u16, body: Value| {
        let response = Response::json(StatusCode::from_u16(status).unwrap(), &body);
        Exchange::new(request, response.with_header(ASYNC_OPERATION, &poll), Origin::Emulator)
    };
    let get = |url: &str| Request::new(Method::GET, url.parse().unwrap());
    let put = Request::new(Method::PUT, url.parse().unwrap()).with_json(
        &json!({ "properties": { "tier": tier, "password": password, "rules": rules } }),
    );
    let mut exchanges = vec![exchange(put.clone(), 409, json!({})); run.refusals];
    exchanges.push(exchange(put, 201, json!({})));
    exchanges.extend(vec![exchange(get(&poll), 200, json!({ "status": "Running" })); run.polls]);
    exchanges.push(exchange(get(&poll), 200, json!({ "status": run.ending })));
    let stored = json!({ "id": id, "etag": generated, "properties": {
        "endpoint": format!("https://{name}.example/"),
        "created": format!("2024-01-0{generated}T00:00:00.1Z"),
        "principal": format!("00000000-0000-4000-8000-00000000000{generated}"),
    }});
    exchanges.extend(vec![exchange(get(&url), 200, stored); usize::from(generated)]);
    let stand_ins = vec![StandIn { kind: StandInKind::Secret, value: password.to_owned() }];
    Cassette { about: About { stand_ins, ..About::default() }, exchanges }
}

fn changes(second: &Run) -> Vec<String> {
    let differences = differences(&cassette(&FIRST), &cassette(second));
    let steps = differences.iter().flat_map(|difference| &difference.steps);
    let text =
        |value: &Option<Value>| value.as_ref().and_then(Value::as_str).unwrap_or("-").to_owned();
    let changes = steps.flat_map(|step| step.changes.iter().map(move |change| (step, change)));
    changes
        .map(|(step, it)| {
            format!("{}: {} {} {}", step.step, it.what, text(&it.before), text(&it.after))
        })
        .collect()
}

#[test]
fn what_differs_between_any_two_runs_is_no_difference() {
    let second = Run {
        subscription: "two",
        name: "accountxyz",
        password: "Stand-in-2",
        generated: 2,
        polls: 3,
        ..FIRST
    };
    assert_eq!(changes(&second), [""; 0]);
    let [renamed] = &differences(&cassette(&FIRST), &cassette(&second))[..] else { panic!() };
    assert!(renamed.is_only_in_name() && renamed.paired_with.is_some());
}

#[test]
fn a_chosen_date_a_tag_s_letter_case_and_an_immediate_answer_are_differences() {
    let run = |end: &str, now: &str, tag: &str, size: u8| {
        let url = "https://management.azure.com/subscriptions/s/resourceGroups/g";
        let sent = json!({ "end": end, "now": now, "tags": { tag: "a" } });
        let request = Request::new(Method::PUT, url.parse().unwrap()).with_json(&sent);
        let response = Response::json(StatusCode::OK, &json!({ "size": size }));
        let exchanges = vec![Exchange::new(request, response, Origin::Emulator)];
        Cassette { exchanges, ..Cassette::default() }
    };
    let found = differences(
        &run("2025-01-01T00:00:00Z", "2024-03-04T05:06:07Z", "Env", 1),
        &run("2031-06-30T00:00:00Z", "2024-03-04T05:16:17Z", "env", 2),
    );
    let changed: Vec<_> = found[0].steps[0].changes.iter().map(|it| &it.what).collect();
    assert_eq!(changed, ["request end", "request tags.Env", "response size", "request tags.env"]);
}

#[test]
fn a_new_version_and_a_changed_field_are_found_under_a_generated_name() {
    let second = Run { name: "accountxyz", version: "2024-01-01", tier: "Cool", ..FIRST };
    assert_eq!(changes(&second), ["create: request properties.tier Hot Cool"]);
    let difference = &differences(&cassette(&FIRST), &cassette(&second))[0];
    assert_eq!(difference.paired_with.as_deref(), Some("accountxyz"));
    assert_eq!(
        json!(difference.api_versions),
        json!([{ "what": "api-version", "before": "2023-01-01", "after": "2024-01-01" }])
    );
}

#[test]
fn a_refused_attempt_does_not_shift_the_write_that_follows() {
    assert_eq!(
        changes(&Run { refusals: 1, ending: "Failed", ..FIRST }),
        [
            "create: last poll Succeeded Failed",
            "create: outcome succeeded failed",
            "attempt to create: status - 409",
            "attempt to create: outcome - refused",
        ]
    );
}

#[test]
fn a_resource_with_quite_another_name_is_another_resource() {
    let differences = differences(&cassette(&FIRST), &cassette(&Run { name: "other", ..FIRST }));
    let sides: Vec<_> = differences.iter().map(|it| (it.resource.name(), it.only_in)).collect();
    assert_eq!(sides, [("accountabc", Some(Side::Before)), ("other", Some(Side::After))]);
}
