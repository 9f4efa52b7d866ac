//! What only seems private, and what must keep its form for a cassette to replay and to show its bug.

use armtape::arm::{Story, poll_key};
use armtape::cassette::StandInKind;
use armtape::redact::Rules;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::json;

use super::recording::{Recording, SUBSCRIPTION, answer, exchange};
use super::samples::{GUID, PLAIN, RANDOM, THING, random, redacted, with_header};

#[test]
fn false_alarms_and_evidence_stay() {
    let hash = format!("{}A=", random(42));
    let body = json!({
        "tags": {"key": RANDOM, "key1": "value1", "key2": "value2", "owner": "terraform"},
        "etag": hash, "publicKeyHash": hash, "creationToken": "volume-one", "maxOutputToken": "4096",
        "vmAgentVersion": "2.9.1.1", "clusterHdpVersion": "4.1.8.29", "ekus": ["1.3.6.1.5.5.7.3.1"],
        "roleDefinitionId": "/providers/Microsoft.Authorization/roleDefinitions/b24988ac-6180-42a0-ab88-20f7382dd24c",
        "addresses": ["10.0.0.0/16", "0.0.0.0/0", "168.63.129.16"], "permissions": {"secrets": ["Get"], "keys": ["List"]},
        "error": {"code": "InvalidPassword", "message": "Invalid password: must be longer"},
        "appSettings": [{"name": "FUNCTIONS_WORKER_RUNTIME", "value": "dotnet"}, {"name": "GROUP", "value": "shop"}],
    });
    assert_eq!(redacted(THING, &body), body);
    for name in ["x-ms-content-sha256", "ocp-aad-diagnostics-server-name"] {
        assert!(Recording::new().add(&with_header(name, &hash)).journal().contains(&hash));
    }
    let challenge = "Bearer authorization=\"https://login.microsoftonline.com/common\", resource=\"https://vault.azure.net\"";
    let recorded = Recording::new().add(&with_header("www-authenticate", challenge)).seal();
    assert_eq!(recorded.exchanges[0].request.headers["www-authenticate"], challenge);
    let ids = redacted(THING, &json!([SUBSCRIPTION, SUBSCRIPTION.to_uppercase()]));
    assert_ne!(ids[0], ids[1]);
    assert_eq!(ids[0].as_str().unwrap().to_uppercase(), ids[1]);
}

#[test]
fn what_clients_take_apart_keeps_its_parts() {
    let key =
        BASE64_STANDARD.encode(random(64).bytes().map(|byte| byte ^ 0x80).collect::<Vec<_>>());
    let kubeconfig = |kind: &str| {
        let users = format!("users:\n- user:\n    token: {PLAIN}\n");
        BASE64_STANDARD.encode(format!("apiVersion: v1\n{kind}clusters:\n- name: a\n{users}"))
    };
    let keys = redacted(
        "POST Microsoft.Test/things/a/listKeys",
        &json!({
            "key": key,
            "connectionString": format!("AccountName=a;AccountKey={key};Unheard={PLAIN}-too"),
            "kubeconfig": kubeconfig(""),
            "reordered": kubeconfig("kind: Config\n"),
            "sasUri": format!("https://a.blob.core.windows.net/b?sv=1&sig={RANDOM}&sp=r"),
        }),
    );
    let text = |name: &str| keys[name].as_str().unwrap();
    assert_eq!(BASE64_STANDARD.decode(text("key")).unwrap().len(), 64);
    assert!(
        text("connectionString")
            .starts_with(&format!("AccountName=a;AccountKey={};Unheard=redacted-", text("key")))
    );
    assert!(
        text("sasUri").starts_with("https://a.blob.core.windows.net/b?sv=1&sig=Redacted")
            && text("sasUri").ends_with("&sp=r")
    );
    for name in ["kubeconfig", "reordered"] {
        let kubeconfig = String::from_utf8(BASE64_STANDARD.decode(text(name)).unwrap()).unwrap();
        let parsed = &yaml_rust2::YamlLoader::load_from_str(&kubeconfig).unwrap()[0];
        assert!(parsed["users"][0]["user"]["token"].as_str().unwrap().starts_with("redacted-"));
    }
}

#[test]
fn a_listed_word_changes_alike_in_names_and_in_a_polling_url() {
    let mut rules = Rules::builtin();
    rules.replace_words(&["Fabrikam".to_owned()]);
    let job =
        BASE64_URL_SAFE_NO_PAD.encode(r#"{"jobId":"RESOURCEGROUPDELETIONJOB-FABRIKAM-WESTUS"}"#);
    let url = format!(
        "https://management.azure.com/subscriptions/{SUBSCRIPTION}/operationresults/{job}?api-version=1&t=1&c=2&s=3&h="
    );
    let mut delete = exchange("DELETE Microsoft.Storage/storageAccounts/fabrikamlogs", "", "");
    let accepted = armtape::exchange::Response::new(http::StatusCode::ACCEPTED);
    delete.outcome = accepted.with_header("location", &format!("{url}4")).into();
    let cassette =
        Recording::with(&rules).add(&delete).add(&exchange(&format!("GET {url}5"), "", "")).seal();

    let word = &cassette
        .about
        .stand_ins
        .iter()
        .find(|it| it.kind == StandInKind::Word && it.value.len() == 8)
        .unwrap()
        .value;
    assert!(cassette.exchanges[0].request.url.path().ends_with(&format!("/{word}logs")));
    assert!(
        Story::of(&cassette.exchanges).calls[1].poll.is_some(),
        "{}",
        poll_key(&cassette.exchanges[1].request.url)
    );
    let job = BASE64_URL_SAFE_NO_PAD
        .decode(cassette.exchanges[1].request.url.path().rsplit('/').next().unwrap());
    assert!(
        String::from_utf8(job.unwrap())
            .unwrap()
            .contains(&format!("JOB-{}-WESTUS", word.to_uppercase()))
    );
}

#[test]
fn a_setting_that_is_part_of_a_name_leaves_the_name_alone() {
    let settings =
        json!({"properties": {"A": "managedidentity", "B": "orders-api", "C": "orders-in"}});
    let named =
        json!({"name": "orders-in", "type": "Microsoft.ManagedIdentity/a", "b": "rg-orders-api"});
    let line = "PUT Microsoft.ManagedIdentity/orders-api-1/queues/orders-in";
    let cassette = Recording::new()
        .add(&exchange("PUT Microsoft.Web/sites/a/config/appsettings", settings, ""))
        .add(&exchange(THING, "", json!({"before it is a name": "orders-in"})))
        .add(&exchange(line, "", &named))
        .add(&exchange(THING, "", "'orders-api' is not valid"))
        .seal();

    let [settings, _, resource, error] = &cassette.exchanges[..] else { panic!() };
    assert_eq!(settings.request.body.text().unwrap().matches("redacted").count(), 3);
    assert!(resource.request.url.path().ends_with(&line[4..]));
    assert_eq!(answer(resource).json().unwrap(), named);
    assert!(answer(error).text().unwrap().starts_with("'redacted"));
}

#[test]
fn what_is_only_marked_sensitive_keeps_the_evidence() {
    let account = json!({"id": "/a", "account_kind": "StorageV2"});
    let mut recording = Recording::new();
    recording.redactor.learn_secret(GUID);
    recording.redactor.learn_state(&json!({
        "outputs": {"all": {"value": {"main": account}, "sensitive": true}},
        "resources": [{"type": "a", "instances": [{"attributes": account}]}],
    }));
    let text = format!("StorageV2 {GUID} {}", GUID.to_uppercase());
    let cassette = recording.add(&exchange(THING, "", text)).seal();
    let words: Vec<_> = answer(&cassette.exchanges[0]).text().unwrap().split(' ').collect();
    assert_eq!(words, ["StorageV2", &words[1].to_lowercase(), &words[1].to_uppercase()]);
    assert_ne!(words[1], GUID);
}

#[test]
fn a_setting_that_is_a_url_a_type_or_a_region_leaves_other_requests_alone() {
    let settings = json!({"properties": {
        "A": "https://graph.microsoft.com/v1.0", "B": "/providers", "C": "Microsoft.Test/things",
        "D": "West Europe", "E": "https://shop.firm.test",
    }});
    let shown = json!({"location": "West Europe", "redirect": "https://shop.firm.test/in"});
    let cassette = Recording::new()
        .add(&exchange("PUT Microsoft.Web/sites/a/config/appsettings", settings, ""))
        .add(&exchange(THING, "", &shown))
        .add(&exchange("GET https://graph.microsoft.com/v1.0/applications", "", ""))
        .seal();

    let [_, thing, graph] = &cassette.exchanges[..] else { panic!() };
    assert!(thing.request.url.path().ends_with("/providers/Microsoft.Test/things/a"));
    assert_eq!(answer(thing).json().unwrap(), shown);
    assert_eq!(graph.request.url, "https://graph.microsoft.com/v1.0/applications");
}

#[test]
fn error_codes_expressions_and_harmless_flags_stay() {
    let failure = json!({"error": {"code": "Ipv4AndIpv6Mismatch", "details": [{"code": "NicInUseByVmScaleSet"}]}});
    assert_eq!(redacted("POST Microsoft.Test/things/a/start", &failure), failure);
    let body = json!({
        "password": "@parameters('login')", "sasToken": "@linkedService().signature",
        "command": "run --password $LOGIN --token --verbose -name kept",
        "args": ["--use-token", "--verbose"],
        "link": "https://registry.test:8443/app@sha256", "note": "token: optional(string)",
        "resources": [{"type": "Microsoft.Web/sites", "name": "a", "properties": {"kept": "as-it-is"}}],
    });
    assert_eq!(redacted(THING, &body), body);
    let url = json!({"note": format!("mongodb://a:{PLAIN}@a.test:10255/?ssl=true&appName=@a@")});
    assert!(redacted(THING, &url).to_string().contains("@a.test:10255/?ssl=true&appName=@a@"));
}

#[test]
fn an_owner_stays_only_if_names_show_its_every_word() {
    let tags = json!({"tags": {"owner": "Shop", "contact": "shop-prod", "creator": "shop-kim", "author": "anna", "in": "shop.onmicrosoft.com"}});
    let shown = redacted("PUT Microsoft.Test/things/savannah-shop-prod", &tags).to_string();
    assert!(shown.contains(r#""owner":"Shop","contact":"shop-prod""#), "{shown}");
    assert!(["kim", "anna", "shop.on"].iter().all(|it| !shown.contains(it)), "{shown}");
}

#[test]
fn a_template_keeps_its_text_when_a_parameter_beside_it_is_hidden() {
    let template = r#"{ "parameters": { "a": { "type": "secureString" } }, "n": 1.50 }"#;
    let sent = format!(
        r#"{{ "properties": {{ "parameters": {{"a": {{"value": "{PLAIN}"}}}}, "template": {template} }} }}"#
    );
    let mut recording = Recording::new();
    let cassette =
        recording.add(&exchange("PUT Microsoft.Resources/deployments/a", sent, "")).seal();
    let body = &cassette.exchanges[0].request.body;
    assert!(body.text().unwrap().ends_with(&format!(r#", "template": {template} }} }}"#)));
    let hidden = &body.json().unwrap()["properties"]["parameters"]["a"]["value"];
    assert!(armtape::redact::is_stand_in(hidden.as_str().unwrap()), "{hidden}");
}
