//! The presets about eventual consistency.

use super::*;

#[test]
fn read_404_after_create() {
    let azure = Azure::with("read-404-after-create");
    azure.save(&table("a"), json!({}));
    let first = azure.get(&table("a"));
    let words = "'Microsoft.Network/routeTables/a' under resource group 'Shop'";
    refused(&first, 404, "ResourceNotFound", words);
    assert_eq!(first.header("x-ms-failure-cause"), Some("gateway"));
    assert_eq!(azure.statuses(&table("a")), [200, 200]);
}

#[test]
fn read_flapping() {
    let azure = Azure::with("read-flapping:on=routeTables/a");
    azure.save(&table("a"), json!({}));
    assert_eq!(azure.statuses(&table("a")), [404, 404, 200, 404, 200, 200]);
    assert_eq!([(); 5].map(|()| azure.names(&tables()).len()), [0, 0, 1, 0, 1]);
}

#[test]
fn read_stale_after_update() {
    let azure = Azure::with("read-stale-after-update");
    azure.save(&table("a"), json!({ "tags": { "version": "1" } }));
    let before = azure.get(&table("a"));
    azure.save(&table("a"), json!({ "tags": { "version": "2" } }));
    for _ in 0..2 {
        assert_eq!(azure.get(&table("a")).text(), before.text());
    }
    assert_eq!(azure.get(&table("a")).json()["tags"]["version"], "2");
}

#[test]
fn principal_not_found() {
    let azure = Azure::with("principal-not-found");
    let guid = "6f1c2f0e-55d4-4c59-8f4e-0d6a1f0c7b11";
    let assignment = resource("Microsoft.Authorization/roleAssignments", guid);
    let reader =
        "/providers/Microsoft.Authorization/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7";
    let body = json!({ "properties": { "principalId": guid, "roleDefinitionId": reader } });
    for _ in 0..3 {
        let words = format!("{guid} does not exist in the directory");
        refused(&azure.put(&assignment, body.clone()), 400, "PrincipalNotFound", &words);
        assert_eq!(azure.get(&assignment).status, 404);
    }
    assert_eq!([&assignment, &table("a")].map(|url| azure.put(url, body.clone()).status), [201; 2]);
}

#[test]
fn read_alive_after_delete() {
    let azure = Azure::with("read-alive-after-delete");
    // One client polls the operation, and another only reads the resource.
    for (name, polls) in [("a", true), ("b", false)] {
        azure.save(&table(name), json!({}));
        let before = azure.get(&table(name));
        let accepted = azure.delete(&table(name));
        if polls {
            assert_eq!(azure.poll(&accepted).json()["status"], "Succeeded");
        }
        assert_eq!(azure.get(&table(name)).text(), before.text());
        assert_eq!(azure.statuses(&table(name)), [200, 200, 404, 404]);
    }
}

#[test]
fn list_stale() {
    let azure = Azure::with("list-stale:on=routeTables");
    azure.save(&table("a"), json!({}));
    assert_eq!(azure.statuses(&table("a")), [200]);
    assert_eq!([(); 4].map(|()| azure.names(&tables()).len()), [0, 0, 0, 1]);

    azure.poll(&azure.delete(&table("a")));
    assert_eq!(azure.statuses(&table("a")), [404]);
    let never_asked_before = format!("{}/resources", group());
    assert_eq!([(); 4].map(|()| azure.names(&never_asked_before).concat()), ["a", "a", "a", ""]);
}
