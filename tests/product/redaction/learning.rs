//! What is learned from the caller, from Terraform and from an earlier run.

use armtape::redact::{is_receipt, seal_state};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::recording::{Recording, SUBSCRIPTION, answer, exchange, file, key};
use super::samples::{GUID, PLAIN, RANDOM, THING, jwt, nested, random, with_header};

#[test]
fn the_caller_is_named_by_stand_ins_and_the_login_is_not_stored() {
    let token = jwt(
        &json!({"tid": GUID, "oid": SUBSCRIPTION.replace('5', "6"), "appid": SUBSCRIPTION.replace('5', "7")}),
    );
    let login = exchange(
        &format!("POST https://login.microsoftonline.com/{GUID}/oauth2/token"),
        format!("a=b&client_secret={PLAIN}"),
        "",
    );
    let mut call = with_header("authorization", &format!("Bearer {token}"));
    call.outcome.response_mut().unwrap().body = format!("{GUID} {PLAIN}").into();
    let cassette = Recording::new().add(&login).add(&call).seal();

    let identity = cassette.about.identity.as_ref().unwrap();
    assert_eq!(cassette.exchanges.len(), 1);
    assert!(cassette.exchanges[0].request.url.path().contains(&identity.subscription));
    assert!(
        answer(&cassette.exchanges[0])
            .text()
            .unwrap()
            .starts_with(&format!("{} redacted-", identity.tenant))
    );
    assert_eq!(cassette.about.stand_ins.iter().filter(|it| !is_receipt(&it.value)).count(), 3);
}

#[test]
fn appending_gives_the_same_stand_ins_and_sweeps_the_earlier_run() {
    let first = exchange(THING, nested("password", RANDOM), nested("note", PLAIN));
    let earlier = Recording::new().add(&first).seal();
    assert_eq!(
        Recording::after(earlier.clone()).add(&earlier.exchanges[0]).seal().exchanges[1],
        earlier.exchanges[0]
    );

    let both = Recording::after(earlier)
        .add(&first)
        .add(&exchange(THING, nested("password", PLAIN), ""))
        .seal();
    assert_eq!(both.exchanges[0], both.exchanges[1]);
    assert!(!file(&both).contains(PLAIN));
}

#[test]
fn what_terraform_knows_is_learned() {
    let state = json!({
        "outputs": {"a": {"value": ["from-an-output"], "sensitive": true}},
        "resources": [{"type": "a", "instances": [{
            "attributes": {"name": "kept-name", "list": [{"a/b": "from-an-attribute"}]},
            "sensitive_attributes": [[
                {"type": "get_attr", "value": "list"},
                {"type": "index", "value": {"value": 0, "type": "number"}},
                {"type": "index", "value": {"value": "a/b", "type": "string"}},
            ]],
        }]}, {"type": "random_password", "instances": [{"attributes": {"result": "from-a-rule"}}]}],
    });
    let mut recording = Recording::new();
    let variables = [
        ("ARM_CLIENT_SECRET", "from-the-environment"),
        ("ARM_TENANT_ID", GUID),
        ("PWD", "/kept/folder"),
    ];
    recording
        .redactor
        .learn_environment(&variables.map(|(name, value)| (name.to_owned(), value.to_owned())));
    recording.redactor.learn_secret("from-a-variable");
    let text = format!(
        "from-an-output from-an-attribute from-a-rule from-the-environment from-a-variable {GUID} kept-name /kept/folder"
    );
    recording.add(&exchange(THING, "", text));
    let state = recording.redactor.state(&state);

    let cassette = file(&recording.seal());
    assert!(
        !cassette.contains("from-")
            && !cassette.contains(GUID)
            && cassette.contains("kept-name /kept/folder"),
        "{cassette}"
    );
    assert!(!state.to_string().contains("from-"));
    assert!(cassette.contains(state["outputs"]["a"]["value"][0].as_str().unwrap()));
}

#[test]
fn the_starting_state_loses_what_is_learned_after_it() {
    let mut recording = Recording::new();
    let state =
        recording.redactor.state(&nested("resources[].instances[].attributes.result", RANDOM));
    assert!(state.to_string().contains(RANDOM));
    recording.add(&exchange(THING, nested("adminPassword", RANDOM), ""));
    let sealed = seal_state(&key(), &state, &recording.redactor.take_lessons());
    assert!(!sealed.to_string().contains(RANDOM));
}

#[test]
fn a_text_that_was_harmless_is_read_again_once_a_value_in_it_is_known() {
    for secret in ["abc-12", PLAIN, &random(200)[..].to_lowercase()] {
        let repeated =
            exchange(THING, "", json!({"note": secret, "long": format!("saw {secret}")}));
        let mut recording = Recording::new();
        recording.add(&repeated).add(&exchange(THING, nested("password", secret), ""));
        let before = recording.journal().matches(secret).count();
        assert_eq!((before, recording.add(&repeated).journal().matches(secret).count()), (2, 2));
    }
}

#[test]
fn a_name_that_was_first_met_inside_a_secret_is_still_judged_outside() {
    let users = json!({"users": {"kim@firm.test": "rw"}});
    let script = BASE64_STANDARD.encode(format!("{users:#}"));
    let mut recording = Recording::new();
    recording
        .add(&exchange(THING, nested("customData", &script), ""))
        .add(&exchange(THING, users, ""));
    assert!(!file(&recording.seal()).contains("kim@"));
}

/// The file is never regenerated: it stands for a journal that a crash left before an upgrade.
#[test]
fn stored_lessons_still_find_their_values() {
    let lessons = include_str!("lessons.jsonl").lines().map(|it| serde_json::from_str(it).unwrap());
    let note = "qx zqv pl4nt3 Planted-hunter Planted-and-long-enough-to-have-a-tail-too";
    let cassette = Recording::new().add(&exchange(THING, "", json!({ "note": note }))).seal();
    assert_eq!(answer(&cassette.exchanges[0]).json().unwrap()["note"], note);
    let sealed = armtape::redact::seal(&key(), cassette, &lessons.collect::<Vec<_>>());
    assert_eq!(
        answer(&sealed.exchanges[0]).json().unwrap()["note"],
        "hp vgq redacted038546c71449 Redacted-0310eaadea9f Redacted-09022fffdc63"
    );
}
