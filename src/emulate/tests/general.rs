//! The rules that hold for every type.

use http::header::{ETAG, IF_MATCH, IF_NONE_MATCH, USER_AGENT};

use super::*;

const NONE: Value = Value::Null;

fn widget(name: &str) -> String {
    inside(&format!("Toys/widgets/{name}"))
}

#[test]
fn a_type_with_no_data_is_created_read_updated_and_deleted() {
    let (mut azure, id) = (Azure::new(), widget("One"));
    let body = json!({ "location": "West Europe", "properties": { "size": 1 } });
    assert_eq!(azure.verdict(Method::PUT, &id, body.clone()), "201");
    assert_eq!(
        azure.get(&id.to_uppercase()),
        json!({
            "id": id, "name": "One", "type": "Microsoft.Toys/widgets", "location": "westeurope",
            "properties": { "size": 1, "provisioningState": "Succeeded" }
        })
    );
    assert_eq!(azure.verdict(Method::PUT, &id, body), "200");
    assert_eq!(azure.verdict(Method::HEAD, &id, NONE), "204");
    assert_eq!(azure.verdict(Method::DELETE, &id, NONE), "200");
    assert_eq!(azure.verdict(Method::DELETE, &id, NONE), "204");
    assert_eq!(azure.verdict(Method::GET, &id, NONE), "404 ResourceNotFound");
    assert_eq!(azure.emulator.general_types(), ["Microsoft.Toys/widgets"]);
}

#[test]
fn azurerm_gets_the_statuses_that_most_types_have() {
    let mut azure = Azure::new();
    let statuses = [Method::PUT, Method::DELETE].map(|method| {
        let mut request = request(method, &widget("a"), &json!({}));
        request.headers.insert(USER_AGENT, "HashiCorp/go-azure-sdk".parse().unwrap());
        azure.exchange(&request).status.as_u16()
    });
    assert_eq!(statuses, [200, 204]);
}

#[test]
fn ids_are_spelled_as_azure_spells_them() {
    let sent = "//subscriptions/s/resourcegroups/SHOP/providers/microsoft.network/ROUTETABLES/Out";
    assert_eq!(Azure::new().put(sent, json!({}))["id"], inside("Network/routeTables/Out"));
}

#[test]
fn patch_merges_properties_and_replaces_tags() {
    let (mut azure, id) = (Azure::new(), widget("a"));
    azure.put(&id, json!({ "tags": { "a": "1" }, "properties": { "x": 1, "y": 2 } }));
    let changes = json!({ "tags": { "b": "2" }, "properties": { "y": null, "z": 3 } });
    let patched = azure.succeed(Method::PATCH, &id, changes);
    assert_eq!(patched["tags"], json!({ "b": "2" }));
    assert_eq!(patched["properties"], json!({ "x": 1, "z": 3, "provisioningState": "Succeeded" }));
}

#[test]
fn wrong_requests_get_arms_errors() {
    let mut azure = Azure::new();
    azure.put(&widget("a"), json!({ "location": "westeurope" }));
    let (arm, empty) = ("https://management.azure.com", json!({}));
    let elsewhere = widget("a").replace("Shop", "other");
    for (method, path, body, expected) in [
        (Method::PUT, elsewhere.clone(), &empty, "404 ResourceGroupNotFound"),
        (Method::DELETE, elsewhere, &NONE, "404 ResourceGroupNotFound"),
        (Method::PUT, widget("b/parts/c"), &empty, "404 ParentResourceNotFound"),
        (Method::GET, widget("b/parts"), &NONE, "404 ParentResourceNotFound"),
        (Method::PATCH, widget("b"), &empty, "404 ResourceNotFound"),
        (Method::PUT, widget("a"), &json!({ "location": "x" }), "409 InvalidResourceLocation"),
        (Method::PUT, widget("a"), &json!([1]), "400 InvalidRequestContent"),
        (Method::PUT, widget("a%3Cb"), &empty, "400 InvalidResourceName"),
        (Method::PUT, format!("{GROUP}2"), &empty, "400 LocationRequired"),
        (Method::PUT, format!("{GROUP}."), &empty, "400 InvalidResourceGroup"),
        (Method::GET, widget(&"a/".repeat(9001)), &NONE, "400 InvalidResourceId"),
        (Method::POST, widget("a/spin"), &NONE, "400 ArmtapeNotEmulated"),
        (Method::GET, inside("Toys/widgets?$filter=size gt 1"), &NONE, "400 ArmtapeNotEmulated"),
        (Method::GET, format!("{arm}{GROUP}"), &NONE, "400 MissingApiVersionParameter"),
        (
            Method::GET,
            format!("{arm}{GROUP}?api-version=1"),
            &NONE,
            "400 InvalidApiVersionParameter",
        ),
        (
            Method::GET,
            "https://graph.microsoft.com/v1.0/users".into(),
            &NONE,
            "400 ArmtapeNotEmulated",
        ),
    ] {
        assert_eq!(azure.verdict(method.clone(), &path, body.clone()), expected, "{method} {path}");
    }
}

#[test]
fn etags_guard_writes() {
    let (mut azure, id) = (Azure::new(), widget("a"));
    let write = |azure: &mut Azure, header, value: &str| {
        let mut request = request(Method::PUT, &id, &json!({}));
        request.headers.insert(header, value.parse().unwrap());
        azure.exchange(&request).status.as_u16()
    };
    assert_eq!(write(&mut azure, IF_MATCH, "*"), 412);
    assert_eq!(write(&mut azure, IF_NONE_MATCH, "*"), 201);
    assert_eq!(write(&mut azure, IF_NONE_MATCH, "*"), 412);
    let read = azure.send(Method::GET, &id, NONE);
    assert_eq!(write(&mut azure, IF_MATCH, read.header(ETAG).unwrap()), 200);
    assert_eq!(write(&mut azure, IF_MATCH, read.header(ETAG).unwrap()), 412);
}

#[test]
fn deleting_a_group_takes_what_is_in_it_and_nothing_else() {
    let mut azure = Azure::new();
    let neighbour = format!("{GROUP}-2");
    azure.put(&neighbour, json!({ "location": "westeurope" }));
    for id in ["a", "a/parts/b", "a/providers/Microsoft.Insights/diagnosticSettings/c"] {
        azure.put(&widget(id), json!({}));
    }
    azure.delete(GROUP);
    let left: Vec<String> = azure.emulator.resources().map(|(id, _)| id.into()).collect();
    assert_eq!(left, [neighbour]);
}

#[test]
fn pages_neither_skip_nor_repeat_while_others_delete() {
    let mut azure = Azure::new();
    for name in ["a", "a-1", "b", "c", "d"] {
        azure.put(&widget(name), json!({}));
    }
    let (mut next, mut seen) = (json!(inside("Toys/widgets?$top=2")), Vec::new());
    while let Some(link) = next.as_str() {
        let page = azure.get(link);
        seen.push(names(&page["value"]).join(" "));
        azure.delete(fields::text(&page, "/value/0/id"));
        next = page["nextLink"].clone();
    }
    assert_eq!(seen, ["a a-1", "b c", "d"]);
}

#[test]
fn the_list_of_all_resources_is_filtered() {
    let mut azure = Azure::new();
    azure.put(&widget("it's"), json!({ "location": "a", "tags": { "Team": "web" } }));
    azure.put(&widget("it's/parts/untracked"), json!({}));
    azure.put(&inside("Toys/kites/kite"), json!({ "location": "b", "tags": { "team": "db" } }));
    for (filter, expected) in [
        ("", "kite it's"),
        ("resourceType eq 'microsoft.toys/KITES'", "kite"),
        ("resourceGroup eq 'shop' and name eq 'it''s'", "it's"),
        ("tagName eq 'team' and tagValue eq 'web'", "it's"),
        ("location ne 'a'", "kite"),
        ("substringof('KIT', name) or location eq 'a'", "kite it's"),
        ("resourceGroup eq 'other'", ""),
    ] {
        let found = azure.names(&format!("{SUBSCRIPTION}/resources?$filter={filter}"));
        assert_eq!(found.join(" "), expected, "{filter}");
    }
}

#[test]
fn locks_hold_above_and_below_until_they_are_removed() {
    let (mut azure, id) = (Azure::new(), widget("a"));
    let (part, lock) = (widget("a/parts/b"), widget("a/providers/Microsoft.Authorization/locks/l"));
    azure.put(&id, json!({}));
    azure.put(&lock, json!({ "properties": { "level": "CanNotDelete" } }));
    azure.put(&part, json!({}));
    for locked in [GROUP, &id, &part] {
        assert_eq!(azure.verdict(Method::DELETE, locked, NONE), "409 ScopeLocked");
    }
    azure.put(&lock, json!({ "properties": { "level": "ReadOnly" } }));
    assert_eq!(azure.verdict(Method::PUT, &part, json!({})), "409 ScopeLocked");
    azure.put(&widget("beside"), json!({}));
    azure.delete(&lock);
    azure.delete(&id);
}

#[test]
fn a_child_is_the_same_inside_its_parent_and_alone() {
    let (mut azure, network) = (Azure::new(), inside("Network/virtualNetworks/n"));
    let with_subnets = |names: &[&str]| {
        let subnets: Value = names.iter().map(|name| json!({ "name": name })).collect();
        json!({ "properties": { "subnets": subnets } })
    };
    let first = azure.put(&network, with_subnets(&["z", "m"]));
    azure.put(&format!("{network}/subnets/a"), json!({}));
    let read = azure.get(&network);
    assert_eq!(names(&read["properties"]["subnets"]), ["z", "m", "a"]);
    assert_eq!(read["properties"]["subnets"][0], azure.get(&format!("{network}/subnets/z")));
    assert_ne!(read["etag"], first["etag"]);
    azure.succeed(Method::PATCH, &network, json!({ "tags": {} }));
    assert_eq!(azure.names(&format!("{network}/subnets")).len(), 3);
    azure.put(&network, with_subnets(&["m"]));
    assert_eq!(azure.names(&format!("{network}/subnets")), ["m"]);
}

#[test]
fn a_resource_in_use_names_its_users_and_cannot_be_deleted() {
    let mut azure = Azure::new();
    let (table, network) = (inside("Network/routeTables/t"), inside("Network/virtualNetworks/n"));
    let subnet = format!("{network}/subnets/s");
    azure.put(&table, json!({}));
    azure.put(&network, json!({}));
    azure.put(&subnet, json!({ "properties": { "routeTable": { "id": table.to_lowercase() } } }));
    let read = azure.get(&table);
    assert_eq!(read["properties"]["subnets"], json!([{ "id": subnet }]));
    assert_eq!(azure.verdict(Method::DELETE, &table, NONE), "400 InUseRouteTableCannotBeDeleted");
    azure.put(&table, read);
    azure.put(&subnet, json!({}));
    assert_eq!(azure.get(&table)["properties"].get("subnets"), None);
    azure.delete(&table);
}

#[test]
fn generated_values_follow_the_seed_and_not_the_order() {
    let made = |seed, order: [&str; 2]| {
        let mut azure = Azure::with(Catalog::builtin(), seed, Polls::Immediate);
        let body = json!({ "properties": { "publicIPAllocationMethod": "Static" } });
        for name in order {
            azure.put(&inside(&format!("Network/publicIPAddresses/{name}")), body.clone());
        }
        serde_json::to_string(azure.emulator.state()).unwrap()
    };
    assert_eq!(made(1, ["a", "b"]), made(1, ["b", "a"]));
    assert_ne!(made(1, ["a", "b"]), made(2, ["a", "b"]));
}

#[test]
fn an_adopted_resource_reads_as_it_was_replayed_and_gets_its_parents() {
    let mut azure = Azure::new();
    let id = widget("a/parts/b").replace("Shop", "replayed");
    let body = json!({ "id": id, "location": "West US", "properties": { "odd": true } });
    azure.emulator.adopt(&ResourceId::new(&id), Some(body.clone()));
    assert_eq!(azure.get(&id), body);
    azure.put(&format!("{id}2"), json!({}));
    azure.emulator.adopt(&ResourceId::new(&id), None);
    assert_eq!(azure.verdict(Method::GET, &id, NONE), "404 ResourceNotFound");
}
