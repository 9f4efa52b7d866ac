//! What type files and data planes add to the general rules.

use super::*;

const NONE: Value = Value::Null;
const BLOBS: &str = "https://shop.blob.core.windows.net";
const SECRET: &str = "https://safe.vault.azure.net/secrets/word";

fn with_account() -> (Azure, String) {
    let (mut azure, id) = (Azure::new(), inside("Storage/storageAccounts/shop"));
    azure.put(&id, json!({ "location": "westeurope" }));
    (azure, id)
}

fn with_vault() -> (Azure, String) {
    let (mut azure, id) = (Azure::new(), inside("KeyVault/vaults/safe"));
    azure.put(&id, json!({ "location": "westeurope" }));
    (azure, id)
}

fn upload(azure: &mut Azure, path: &str, content: &str) -> u16 {
    let request = request(Method::PUT, &format!("{BLOBS}{path}"), &NONE);
    azure.exchange(&Request { body: content.to_owned().into(), ..request }).status.as_u16()
}

fn download(azure: &mut Azure, path: &str) -> String {
    azure.send(Method::GET, &format!("{BLOBS}{path}"), NONE).body.text().unwrap().to_owned()
}

#[test]
fn a_key_has_its_real_shape_and_changes_only_when_it_is_regenerated() {
    let (mut azure, id) = with_account();
    let keys = |azure: &mut Azure| azure.succeed(Method::POST, &format!("{id}/listKeys"), NONE);
    let before = keys(&mut azure);
    let first = fields::text(&before, "/keys/0/value");
    assert_eq!((first.len(), &first[76..80]), (88, "+ASt"));
    azure.succeed(Method::POST, &format!("{id}/regenerateKey"), json!({ "keyName": "Key2" }));
    azure.put(&id, json!({ "tags": {} }));
    let after = keys(&mut azure.restarted());
    assert_eq!(after["keys"][0], before["keys"][0]);
    assert_ne!(after["keys"][1], before["keys"][1]);
}

#[test]
fn an_accounts_name_is_taken_in_every_group() {
    let (mut azure, id) = with_account();
    azure.put(&format!("{GROUP}2"), json!({ "location": "westeurope" }));
    let twin = id.replace("Shop", "Shop2");
    assert_eq!(azure.verdict(Method::PUT, &twin, json!({})), "409 StorageAccountAlreadyTaken");
    let check = format!("{SUBSCRIPTION}/providers/Microsoft.Storage/checkNameAvailability");
    for (name, is_free) in [("SHOP", false), ("other", true)] {
        let asked = json!({ "name": name, "type": "Microsoft.Storage/storageAccounts" });
        assert_eq!(azure.succeed(Method::POST, &check, asked)["nameAvailable"], is_free);
    }
}

#[test]
fn a_container_is_one_resource_on_both_planes_and_takes_its_blobs_with_it() {
    let (mut azure, id) = with_account();
    let container = format!("{id}/blobServices/default/containers/files");
    assert_eq!(upload(&mut azure, "/files/a", "early"), 404);
    azure.put(&container, json!({}));
    assert_eq!(upload(&mut azure, "/files?restype=container", ""), 409);
    upload(&mut azure, "/files/a", "whole");
    upload(&mut azure, "/files/a/b&c?comp=block&blockid=MQ%3D%3D", "one ");
    upload(&mut azure, "/files/a/b&c?comp=block&blockid=Mg%3D%3D", "two");
    let list = "<BlockList><Latest>MQ==</Latest><Latest>Mg==</Latest></BlockList>";
    assert_eq!(upload(&mut azure, "/files/a/b&c?comp=blocklist", list), 201);
    azure.delete(&format!("{BLOBS}/files/a"));
    assert_eq!(download(&mut azure, "/files/a/b&c"), "one two");
    assert!(download(&mut azure, "/files?restype=container&comp=list").contains(">a/b&amp;c<"));
    azure.delete(&container);
    assert_eq!(azure.emulator.resources().count(), 2);
}

#[test]
fn a_blob_is_read_in_ranges_and_not_replaced_against_a_condition() {
    let mut azure = with_account().0;
    upload(&mut azure, "/files?restype=container", "");
    upload(&mut azure, "/files/a", "whole");
    let mut send = |method, name: &'static str, value: &str| {
        let mut request = Request::new(method, format!("{BLOBS}/files/a").parse().unwrap());
        request.headers.insert(name, value.parse().unwrap());
        let call = crate::arm::Tracker::default().classify(&request);
        azure.emulator.answer(&call, &request, jiff::Timestamp::UNIX_EPOCH)
    };
    let part = send(Method::GET, "x-ms-range", "bytes=1-99");
    assert_eq!(
        (part.body.text(), part.header("content-range")),
        (Some("hole"), Some("bytes 1-4/5"))
    );
    assert_eq!(send(Method::GET, "range", "bytes=5-").status, 416);
    assert_eq!(send(Method::PUT, "if-none-match", "*").status, 409);
}

#[test]
fn a_write_of_a_services_settings_keeps_the_sections_that_it_leaves_out() {
    let (mut azure, path) = (with_account().0, "/?restype=service&comp=properties");
    let site = "<StaticWebsite><Enabled>true</Enabled></StaticWebsite>";
    upload(&mut azure, path, &format!("<Settings>{site}</Settings>"));
    upload(&mut azure, path, "<Settings><Cors/></Settings>");
    assert!(download(&mut azure, path).contains(site));
    assert_eq!(upload(&mut azure, path, "<Settings><Cors>"), 400);
}

#[test]
fn a_secret_keeps_its_versions_through_a_soft_delete() {
    let (mut azure, deleted) = (with_vault().0, SECRET.replace("secrets", "deletedsecrets"));
    let first = azure.put(SECRET, json!({ "value": "one" }));
    azure.put(SECRET, json!({ "value": "two" }));
    azure.delete(SECRET);
    assert_eq!(azure.verdict(Method::GET, SECRET, NONE), "404 SecretNotFound");
    assert_eq!(azure.verdict(Method::PUT, SECRET, json!({ "value": "" })), "409 Conflict");
    azure.succeed(Method::POST, &format!("{deleted}/recover"), NONE);
    assert_eq!(azure.get(SECRET)["value"], "two");
    assert_eq!(azure.get(fields::text(&first, "/id"))["value"], "one");
    azure.delete(SECRET);
    azure.delete(&deleted);
    assert_eq!(azure.verdict(Method::GET, &deleted, NONE), "404 SecretNotFound");
}

#[test]
fn a_vault_deleted_with_its_group_is_recovered_with_its_secrets_or_purged() {
    let (mut azure, id) = with_vault();
    let plain = json!({ "location": "westeurope" });
    azure.put(SECRET, json!({ "value": "kept" }));
    azure.delete(GROUP);
    assert_eq!(azure.emulator.resources().count(), 0);
    azure.put(GROUP, plain.clone());
    assert_eq!(azure.verdict(Method::PUT, &id, plain.clone()), "409 ConflictError");
    azure.put(&id, json!({ "location": "westeurope", "properties": { "createMode": "recover" } }));
    assert_eq!(azure.get(SECRET)["value"], "kept");
    azure.delete(&id);
    let purge = "providers/Microsoft.KeyVault/locations/westeurope/deletedVaults/safe/purge";
    azure.succeed(Method::POST, &format!("{SUBSCRIPTION}/{purge}"), NONE);
    azure.put(&id, plain);
    assert_eq!(azure.verdict(Method::GET, SECRET, NONE), "404 SecretNotFound");
}

#[test]
fn access_policies_gain_and_lose_permissions() {
    let (mut azure, id) = with_vault();
    let mut change = |verb: &str, secrets: Value| {
        let policies = json!([{ "objectId": "me", "permissions": { "secrets": secrets } }]);
        azure.put(
            &format!("{id}/accessPolicies/{verb}"),
            json!({ "properties": { "accessPolicies": policies } }),
        );
        azure.get(&id)["properties"]["accessPolicies"].take()
    };
    change("add", json!(["Get"]));
    assert_eq!(
        change("add", json!(["get", "Set"]))[0]["permissions"]["secrets"],
        json!(["get", "Set"])
    );
    assert_eq!(change("remove", json!(["GET"]))[0]["permissions"]["secrets"], json!(["Set"]));
    assert_eq!(change("remove", json!(["Set"])), json!([]));
}

#[test]
fn roles_are_found_under_every_scope_and_assigned_once() {
    let mut azure = Azure::new();
    let found = azure.get(&inside("Authorization/roleDefinitions?$filter=roleName eq 'Reader'"));
    let role = fields::text(&found, "/value/0/id");
    assert!(role.starts_with("/subscriptions/s/providers/"), "{role}");
    let assignment = json!({ "properties": { "roleDefinitionId": role, "principalId": "me" } });
    let at = |scope: &str, rest: &str| {
        format!("{scope}/providers/Microsoft.Authorization/roleAssignments{rest}")
    };
    azure.put(&at(SUBSCRIPTION, "/above"), assignment.clone());
    azure.put(&at(GROUP, "/below"), assignment.clone());
    assert_eq!(
        azure.verdict(Method::PUT, &at(GROUP, "/again"), assignment),
        "409 RoleAssignmentExists"
    );
    assert_eq!(azure.names(&at(GROUP, "?$filter=principalId eq 'me'")), ["above", "below"]);
    assert_eq!(azure.names(&at(SUBSCRIPTION, "?$filter=atScope()")), ["above"]);
}

#[test]
fn a_swap_moves_settings_except_the_sticky_ones() {
    let (mut azure, app) = (Azure::new(), inside("Web/sites/app"));
    let slot = format!("{app}/slots/staging");
    for (id, value) in [(&app, "old"), (&slot, "new")] {
        let settings = ["moves", "stays"].map(|name| json!({ "name": name, "value": value }));
        azure.put(id, json!({ "properties": { "siteConfig": { "appSettings": settings } } }));
    }
    azure.put(
        &format!("{app}/config/slotConfigNames"),
        json!({ "properties": { "appSettingNames": ["stays"] } }),
    );
    azure.succeed(
        Method::POST,
        &format!("{slot}/slotsswap"),
        json!({ "targetSlot": "production" }),
    );
    let settings = azure.succeed(Method::POST, &format!("{app}/config/appsettings/list"), NONE);
    assert_eq!(settings["properties"], json!({ "moves": "new", "stays": "old" }));
    assert_eq!(azure.get(&app)["properties"]["slotSwapStatus"]["sourceSlotName"], "staging");
}

#[test]
fn a_users_file_is_laid_over_a_built_in_type() {
    let file = "type = 'microsoft.network/ROUTETABLES'\ndefaults.properties.mine = '${name|upper}'";
    let catalog = Catalog::with_user_types(&[("mine.toml".into(), file.into())]).unwrap();
    let mut azure = Azure::with(catalog, 0, Polls::Immediate);
    let table = azure.put(&inside("Network/routeTables/out"), json!({}));
    assert_eq!(table["type"], "Microsoft.Network/routeTables");
    assert_eq!(table["properties"]["mine"], "OUT");
    assert_eq!(table["properties"]["routes"], json!([]));
}
