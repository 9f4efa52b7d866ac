//! The presets about the shape of bodies, and about paging.

use super::*;

/// How a preset makes a route table with these properties read.
fn read_back(preset: &str, properties: Value) -> Answer {
    let azure = Azure::with(preset);
    azure.save(&table("a"), json!({ "properties": properties }));
    azure.get(&table("a"))
}

#[test]
fn id_casing() {
    let linked = || json!({ "peer": { "id": table("b") } });
    let body = read_back("id-casing", linked()).json();
    assert_eq!(body["id"], table("a").replace("Shop", "SHOP"));
    assert_eq!(body["properties"]["peer"]["id"], table("b"));

    let body = read_back("id-casing:spelling=lower-segments,in=all", linked()).json();
    assert_eq!(
        body["properties"]["peer"]["id"],
        table("b").replace("resourceGroups", "resourcegroups")
    );
}

#[test]
fn field_dropped() {
    for (to, left) in [("absent", json!({})), ("null", json!({ "channel": null }))] {
        let preset = format!("field-dropped:path=properties.profile.channel,to={to}");
        let body = read_back(&preset, json!({ "profile": { "channel": "stable" } })).json();
        assert_eq!(body["properties"]["profile"], left);
    }
}

#[test]
fn field_added() {
    assert_eq!(read_back("field-added", json!({})).json()["tags"]["created-by"], "policy");
    let body = read_back(r#"field-added:path=zones,value=["1",null]"#, json!({})).json();
    assert_eq!(body["zones"], json!(["1", null]));
}

#[test]
fn array_reordered() {
    let filters = || json!({ "filters": [1, 2, 3, 4, 5, 6] });
    assert!(read_back("array-reordered", filters()).text().contains("[6,5,4,3,2,1]"));
    let shuffled = || {
        read_back("array-reordered:order=shuffle", filters()).json()["properties"]["filters"].take()
    };
    let mut numbers: Vec<u8> = serde_json::from_value(shuffled()).unwrap();
    assert!(!numbers.is_sorted() && shuffled() == json!(numbers));
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 2, 3, 4, 5, 6]);
}

#[test]
fn field_retyped() {
    assert!(read_back("field-retyped", json!({})).text().contains(r#""provisioningState":0"#));
    let azure = Azure::with("field-retyped:path=properties.size,to=float");
    azure.save(&table("a"), json!({ "properties": { "size": 8 } }));
    for url in [table("a"), tables()] {
        assert!(azure.get(&url).text().contains(r#""size":8.0"#), "{url}");
    }
}

#[test]
fn page_fails() {
    let azure = Azure::with("page-fails:times=1");
    azure.save(&table("a"), json!({}));
    let first = azure.get(&tables()).json();
    assert_eq!(first["value"][0]["name"], "a");
    let link = first["nextLink"].as_str().unwrap();
    let second = azure.get(link);
    refused(&second, 502, "ProviderError", "'Microsoft.Network/routeTables'");
    assert_eq!(second.header("x-ms-failure-cause"), Some("service"));
    assert_eq!(azure.get(link).json(), json!({ "value": [] }));
}

#[test]
fn page_empty() {
    let azure = Azure::with("page-empty");
    azure.save(&table("a"), json!({}));
    let mut url = tables();
    for _ in 0..2 {
        let page = azure.get(&url).json();
        let link = page["nextLink"].as_str().unwrap();
        assert!(page["value"] == json!([]) && link.contains("%24skiptoken=") && link != url);
        url = link.to_owned();
    }
    assert_eq!(azure.names(&url), ["a"]);
}
