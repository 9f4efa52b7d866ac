//! The presets about long-running operations.

use super::*;

#[test]
fn lro_unknown_status() {
    let azure = Azure::with("lro-unknown-status");
    let accepted = azure.put(&table("a"), json!({}));
    let polls = [(); 3].map(|()| azure.poll(&accepted).json());
    assert_eq!(
        polls.each_ref().map(|poll| &poll["status"]),
        ["Requested", "Requested", "Succeeded"]
    );
    assert_eq!(polls[0]["name"], polls[2]["name"]);
    assert!(polls[0]["startTime"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
}

#[test]
fn lro_odd_terminal() {
    let azure = Azure::with("lro-odd-terminal");
    assert_eq!(azure.save(&table("a"), json!({})).json()["status"], "Completed");
}

#[test]
fn lro_never_ends() {
    let azure = Azure::with("lro-never-ends");
    let accepted = azure.put(&table("a"), json!({}));
    for _ in 0..3 {
        let poll = azure.poll(&accepted);
        assert_eq!((poll.status, &poll.json()["status"]), (200, &json!("InProgress")));
        assert!(
            poll.text().contains(r#""percentComplete":100.0"#) && !poll.text().contains("endTime")
        );
    }
    assert_eq!(azure.get(&table("a")).json()["properties"]["provisioningState"], "Succeeded");

    let deleting = azure.delete(&table("a"));
    assert_eq!(azure.poll(&deleting).json()["status"], "Deleting");
    assert_eq!(azure.get(deleting.header("location").unwrap()).status, 202);
    assert_eq!(azure.get(&table("a")).json()["properties"]["provisioningState"], "Deleting");
    assert!(azure.names(&tables()).is_empty());
}

#[test]
fn a_preset_can_be_aimed_at_the_write_that_names_something() {
    let azure = Azure::with("lro-never-ends:on=routeTables/a,role=update,naming=stuck");
    let stuck = || json!({ "tags": { "stuck": "yes" } });
    let writes = [("a", stuck()), ("b", stuck()), ("b", stuck()), ("a", json!({})), ("a", stuck())];
    let ends =
        writes.map(|(name, body)| azure.save(&table(name), body).json()["status"] == "Succeeded");
    assert_eq!(ends, [true, true, true, true, false]);
}

#[test]
fn lro_202_forever() {
    let azure = Azure::with("lro-202-forever");
    let accepted = azure.put(&table("a"), json!({}));
    let again = azure.poll(&azure.poll(&accepted));
    assert_eq!((again.status, again.text(), again.header("retry-after")), (202, "", Some("10")));
    assert_eq!(again.header("location"), accepted.header("azure-asyncoperation"));
}

#[test]
fn lro_no_status() {
    let azure = Azure::with("lro-no-status");
    let deeper = json!({ "status": "Running", "provisioningState": "Succeeded" });
    let poll = azure.save(&table("a"), json!({ "properties": { "target": deeper } }));
    let body = poll.json();
    assert_eq!((poll.status, &body["id"]), (200, &json!(table("a"))));
    assert_eq!((body.get("status"), body["properties"].get("provisioningState")), (None, None));
    assert_eq!(body["properties"]["target"], deeper);
    assert_eq!(poll.header("x-armtape-fault"), Some("lro-no-status"));
}

#[test]
fn lro_text_body() {
    for (preset, text) in [("lro-text-body", ""), ("lro-text-body:body=Published", "Published")] {
        let poll = Azure::with(preset).save(&table("a"), json!({}));
        assert_eq!((poll.status, poll.text()), (200, text));
        assert_eq!(poll.header("content-type"), Some("text/plain; charset=utf-8"));
        assert_eq!(poll.header("content-length"), Some(&*text.len().to_string()));
    }
}

#[test]
fn lro_poll_404() {
    let azure = Azure::with("lro-poll-404");
    let accepted = azure.put(&table("a"), json!({}));
    let error = refused(&azure.poll(&accepted), 404, "ResourceNotFound", "routeTables/a");
    assert_eq!(error.get("details"), Some(&Value::Null));
    assert_eq!(azure.poll(&accepted).json()["status"], "Succeeded");

    let azure = Azure::with("lro-poll-404:code=InvalidResourceType");
    let accepted = azure.put(&table("a"), json!({}));
    for _ in 0..4 {
        let words = "in the namespace 'Microsoft.Network' for api version '2024-05-01'";
        refused(&azure.poll(&accepted), 404, "InvalidResourceType", words);
    }
}

#[test]
fn lro_poll_403() {
    let azure = Azure::with("lro-poll-403");
    let action = "'Microsoft.Network/routeTables/operationStatuses/read'";
    refused(&azure.save(&table("a"), json!({})), 403, "AuthorizationFailed", action);
    assert_eq!(azure.get(&table("a")).status, 200);
}

#[test]
fn lro_url_other_host() {
    for (preset, start) in [
        ("lro-url-other-host", "https://management.azure.com:443/subscriptions/"),
        ("lro-url-other-host:host=west.management.azure.com", "https://west.management.azure.com/"),
    ] {
        let azure = Azure::with(preset);
        let accepted = azure.put(&table("a"), json!({}));
        assert!(accepted.header("azure-asyncoperation").unwrap().starts_with(start));
        assert_eq!(azure.poll(&accepted).json()["status"], "Succeeded");
    }
}

#[test]
fn lro_url_relative() {
    let azure = Azure::with("lro-url-relative");
    azure.put(&table("a"), json!({}));
    let accepted = azure.delete(&table("a"));
    for header in ["azure-asyncoperation", "location"] {
        assert!(accepted.header(header).unwrap().starts_with("/subscriptions/"), "{header}");
    }
}

#[test]
fn lro_no_headers() {
    for (preset, left) in
        [("lro-no-headers", [false, false]), ("lro-no-headers:header=location", [true, false])]
    {
        let azure = Azure::with(preset);
        azure.put(&table("a"), json!({}));
        let accepted = azure.delete(&table("a"));
        assert_eq!(accepted.status, 202);
        assert_eq!(
            ["azure-asyncoperation", "location"].map(|it| accepted.header(it).is_some()),
            left
        );
    }
}

#[test]
fn lro_failed_as_200() {
    let azure = Azure::with("lro-failed-as-200");
    let account = resource("Microsoft.Storage/storageAccounts", "shopfiles");
    let body = || json!({ "kind": "StorageV2", "sku": { "name": "Standard_LRS" } });
    for (url, code) in [(table("a"), "ResourceNotFound"), (account, "StorageAccountNotFound")] {
        let accepted = azure.put(&url, body());
        assert_eq!((accepted.status, accepted.header("azure-asyncoperation")), (202, None));
        let poll = azure.poll(&accepted);
        refused(&poll, 200, "NetworkAclsValidationFailure", "rolled back");
        assert_eq!(poll.json()["status"], "Failed");
        let read = azure.get(&url);
        assert_eq!((read.status, &read.json()["error"]["code"]), (404, &json!(code)));
    }
    assert!(azure.names(&tables()).is_empty());
    assert_eq!(azure.save(&table("a"), json!({})).json()["status"], "Succeeded");
    assert_eq!(azure.get(&table("a")).status, 200);
}

#[test]
fn lro_failed_orphan() {
    let azure = Azure::with("lro-failed-orphan:code=ApplianceProvisioningFailed");
    let state = || azure.get(&table("a")).json()["properties"]["provisioningState"].take();
    let poll = azure.save(&table("a"), json!({}));
    refused(&poll, 200, "ApplianceProvisioningFailed", "did not complete");
    assert_eq!([poll.json()["status"].take(), state(), state()], ["Failed"; 3]);
    assert_eq!(
        [azure.save(&table("a"), json!({})).json()["status"].take(), state()],
        ["Succeeded"; 2]
    );
}

#[test]
fn lro_canceled() {
    let azure = Azure::with("lro-canceled");
    let accepted = azure.put(&table("a"), json!({}));
    for poll in [azure.poll(&accepted), azure.poll(&accepted)] {
        refused(&poll, 200, "OperationPreempted", "preempted");
        assert!(poll.json()["status"] == "Canceled" && poll.json()["endTime"].is_string());
    }
    assert_eq!(azure.save(&table("a"), json!({})).json()["status"], "Succeeded");
}
