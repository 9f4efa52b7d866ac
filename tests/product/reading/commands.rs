//! `list`, `show`, `diff` and `export`, on cassettes that are written here.

use serde_json::{Value, json};

use super::{ADDRESS, NETWORK, bad_run, exchange, hostile_run, operation, save};
use crate::support::SUBSCRIPTION;

#[test]
fn show_tells_each_resources_writes_and_how_they_ended() {
    let expected = "\
cassettes/bad.json: 7 exchanges in 6.0s, emulated (not Azure), 1 answer changed by lro-failed-orphan

shop/net (Microsoft.Network/virtualNetworks)
  #1         0ms  create  201  succeeded in 3.0s, 3 polls of Azure-AsyncOperation: InProgress ×2, Succeeded
  #5        4.0s  read    200

shop/front (Microsoft.Network/publicIPAddresses)
  #6        5.0s  create  201  failed after 1.0s, 1 poll of Azure-AsyncOperation: Failed [fault lro-failed-orphan] (#7)
                               Full: No room.
  ! operation-failed: the create failed with Full
";
    assert_eq!(bad_run().sh("armtape show bad").succeeded().stdout, expected);
}

#[test]
fn show_filters_by_resource_type_and_failure() {
    let folder = bad_run();
    for (options, numbers, writes) in [
        ("", vec![1, 2, 3, 4, 5, 6, 7], vec![1, 6]),
        ("--failed", vec![6, 7], vec![6]),
        ("--resource SHOP/NET", vec![1, 2, 3, 4, 5], vec![1]),
        ("--type publicipaddresses", vec![6, 7], vec![6]),
        ("--type 'Microsoft.Network/*' --resource 'fr*t'", vec![6, 7], vec![6]),
        ("--type Networks", vec![], vec![]),
        ("--exchange 3", vec![3], vec![1]),
    ] {
        let shown = folder.sh(&format!("armtape show bad --json {options}")).json();
        let each = |list: &str, key: &str| -> Value {
            shown[list].as_array().unwrap().iter().map(|item| item[key].clone()).collect()
        };
        assert_eq!(
            (each("exchanges", "number"), each("operations", "write")),
            (json!(numbers), json!(writes)),
            "{options}"
        );
    }
}

#[test]
fn show_opens_one_exchange_with_its_body_as_it_was_spelled() {
    let folder = bad_run();
    folder.sh("armtape show bad --exchange 5").said("200 OK").said(r#""cost": 8.0,"#);
    folder.sh("armtape show bad --exchange 7").said("#7 poll shop/front, started by #6");
    folder.sh("armtape show bad --flat").said("#2 1.0s poll 200 GET shop/net");
    folder.sh("armtape show bad --exchange 8").exited(125).said("as it has 7 exchanges");
}

#[test]
fn every_command_says_where_the_cassette_came_from() {
    let folder = bad_run();
    for command in ["list", "show bad", "lint bad", "diff bad bad", "export bad", "report bad"] {
        let ran = folder.sh(&format!("armtape {command}")).succeeded();
        ran.said("emulated (not Azure), 1 answer changed by lro-failed-orphan");
    }
    assert_eq!(folder.files_holding("emulated (not Azure)").len(), 2);
}

#[test]
fn a_strangers_text_cannot_drive_the_terminal() {
    let folder = hostile_run();
    let commands =
        ["list", "show hostile", "show hostile --exchange 1", "lint hostile", "diff bad hostile"];
    let as_json = commands.map(|command| format!("{command} --json"));
    let others = ["show hostile --flat", "export hostile -o -"];
    for command in commands.into_iter().chain(others).chain(as_json.iter().map(String::as_str)) {
        let ran = folder.sh(&format!("armtape {command}")).succeeded().said("</script>");
        let drives = |it: char| (it.is_control() && it != '\n') || it == '\u{202e}';
        assert!(!ran.stdout.contains(drives) && !ran.stderr.contains(drives), "{command}");
    }
}

#[test]
fn list_finds_cassettes_in_folders_and_is_not_stopped_by_a_damaged_one() {
    let folder = bad_run();
    save(&folder, "case/cassette", operation(NETWORK, &["Succeeded"]));
    folder.write("cassettes/case/state.json", "{}");
    let listed = folder.sh("armtape list --json").succeeded().json();
    let rows = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["name"], row["operations"], row["failed_writes"]]));
    assert_eq!(
        rows.collect::<Value>(),
        json!([["cassettes/bad.json", 2, 1], ["cassettes/case/cassette.json", 1, 0]])
    );
    folder.write("cassettes/a.json", r#"{"armtape_cassette": 1, "exch"#);
    folder
        .sh("armtape list")
        .exited(125)
        .said("a.json: the cassette is damaged")
        .said("cassettes/bad.json 7 2 1");
}

#[test]
fn diff_tells_a_bad_run_from_a_good_one_whatever_their_order() {
    let folder = bad_run();
    let mut good = operation(ADDRESS, &["InProgress", "Succeeded"]);
    good.extend(operation(NETWORK, &["Succeeded"]));
    good.push(exchange(
        "GET",
        NETWORK,
        200,
        json!({ "properties": { "note": "needle", "cost": 8.0 } }),
    ));
    save(&folder, "good", good);
    let ran = folder.sh("armtape diff good bad --exit-code").exited(1);
    let expected = r#"
~ shop/front (Microsoft.Network/publicIPAddresses)
  ~ create (#1 → #6)
      ~ last poll: "Succeeded" → "Failed"
      ~ outcome: "succeeded" → "failed"
      + error: "Full"

differences in 1 resource
"#;
    assert!(ran.stdout.ends_with(expected), "{}", ran.stdout);
    folder.sh("armtape diff bad bad --exit-code").succeeded().said("no differences");
}

#[test]
fn an_exported_cassette_imports_to_the_same_exchanges() {
    let folder = bad_run();
    let mut exchanges =
        folder.sh("armtape show bad --json").json()["exchanges"].as_array().unwrap().clone();
    exchanges[1]["response"].take();
    exchanges[1]["failure"] = json!({ "cut": "reset", "after_status": 200, "cause": "by peer" });
    exchanges[2]["response"].take();
    exchanges[4]["response"]["body"] = json!({ "omitted": { "because": "it is too large" } });
    save(&folder, "odd", exchanges);
    folder.sh("armtape export odd && armtape import odd.har -o again").succeeded();
    let [before, after] =
        ["odd", "again"].map(|name| folder.sh(&format!("armtape show {name} --json")).json());
    // Import redacts again, under this folder's key.
    let stand_in = &after["exchanges"][0]["resource"].as_str().unwrap()[..SUBSCRIPTION.len()];
    assert_eq!(
        before["exchanges"].to_string().replace(SUBSCRIPTION, stand_in),
        after["exchanges"].to_string()
    );
}

#[test]
fn a_case_s_cassette_goes_by_the_name_of_its_folder() {
    let folder = bad_run();
    folder.sh("mkdir a b && cp cassettes/bad.json a/cassette.json && cp a/* b").succeeded();
    folder.sh("armtape export a/cassette.json && armtape export ./b && ls a.har b.har").succeeded();
}

#[test]
fn export_and_report_replace_only_what_they_wrote() {
    let folder = bad_run();
    for (command, file) in [("export", "bad.har"), ("report", "bad.html")] {
        folder.write(file, "mine");
        folder.sh(&format!("armtape {command} bad")).exited(125).said("--overwrite");
        assert_eq!(folder.read(file), "mine");
        folder
            .sh(&format!("armtape {command} bad --overwrite && armtape {command} bad"))
            .succeeded();
        folder.sh(&format!("armtape {command} bad -o cassettes/bad.json")).exited(125);
    }
}
