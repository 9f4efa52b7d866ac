//! Users' own type files, given with `--types`.

use std::fs;

use armtape::emulate::Model;
use serde_json::json;

use super::assert_current;
use crate::support::{Folder, Server, checkout, group};

/// The first TOML block of the manual.
fn example() -> String {
    let page = fs::read_to_string(checkout("docs/emulator.md")).unwrap();
    page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

#[test]
fn the_schema_is_current() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Model)).unwrap();
    assert_current("schemas/type.schema.json", &(schema + "\n"));
}

#[test]
fn the_manuals_example_works_however_it_was_saved() {
    let windows = format!("\u{feff}{}", example().replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [example().into_bytes(), windows.into_bytes(), utf16] {
        let folder = Folder::new();
        folder.write("types/maps.toml", saved);
        let server = Server::start(&folder, "emulate --types types");
        server.put(&group("g"), &json!({ "location": "westeurope" }));
        let account = group("g").replace('?', "/providers/microsoft.maps/ACCOUNTS/atlas?");
        let created = server.put(&account, &json!({ "location": "westeurope" })).json();
        assert_eq!(created["type"], "Microsoft.Maps/accounts");
        assert_eq!(created["properties"]["uniqueId"].as_str().map(str::len), Some(36));
        assert!(!server.stop().has("general rules"));
    }
}

#[test]
fn a_mistake_is_refused_with_its_place_before_the_command_starts() {
    for (text, words) in [
        ("type = \"A.B/c\"\ndefalts.size = 1", "`defaults`"),
        ("type = \"A.B/c\"\n[computed]\nhost = \"${nmae}\"", "${nmae} is not a placeholder"),
        ("type = \"A.B/c\"\noperations.create.status = 99", "not a status from 200 to 599"),
        ("type = \"A.B/c/d\"", "not a top-level resource type"),
        ("", "not a top-level resource type"),
    ] {
        let folder = Folder::new();
        folder.write("mine.toml", text);
        folder
            .sh("armtape emulate --types mine.toml -- touch ran")
            .exited(125)
            .said("mine.toml")
            .said(words);
        assert!(!folder.path("ran").exists());
    }
}
