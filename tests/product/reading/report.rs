//! The HTML report, in a real browser.

use serde_json::json;

use super::browser::Browser;
use super::{bad_run, hostile_run, operation, save};
use crate::support::Folder;

fn report(folder: &Folder, name: &str) -> Browser {
    folder.sh(&format!("armtape report {name}")).succeeded();
    Browser::open(folder, &format!("{name}.html"))
}

/// Nothing was fetched but the page, nothing was blocked, and nothing was thrown.
#[track_caller]
fn assert_quiet(page: &Browser) {
    let counts = ["Network.requestWillBeSent", "Log.entryAdded", "Runtime.exceptionThrown"];
    assert_eq!(counts.map(|event| page.count(event)), [1, 0, 0], "{:#?}", page.events);
}

#[test]
#[ignore = "needs Chromium"]
fn a_report_is_read_by_keyboard_alone() {
    let folder = bad_run();
    let mut page = report(&folder, "bad");
    assert!(page.text("#findings").contains("error operation-failed: the create failed with Full"));
    let shapes =
        "[...document.querySelectorAll('.track .bar, .track .fault')].map((it) => it.className)";
    assert_eq!(page.value(shapes), json!(["bar succeeded", "bar failed", "mark fault"]));

    page.press("Tab Enter");
    assert_eq!(page.text("aside h2"), "#6 create shop/front");
    page.press("j");
    assert!(page.text("aside").contains("Changed by lro-failed-orphan."));
    page.press("Escape");
    assert_eq!(page.text(":focus"), "#6");

    page.press("/ N e e d l e");
    assert_eq!(page.text("#count"), "1 of 7 exchanges");
    page.press("Tab Tab Tab Enter Tab Enter");
    assert!(page.text("aside").contains("\"cost\": 8.0,\n    \"note\": \"needle\""));
    assert_quiet(&page);
}

#[test]
#[ignore = "needs Chromium"]
fn a_strangers_markup_stays_text() {
    let folder = hostile_run();
    let mut page = report(&folder, "hostile");
    page.value("document.querySelectorAll('details').forEach((it) => (it.open = true))");
    for number in 1..=3 {
        page.value(&format!("(location.hash = {number})"));
        let elements = "['img', 'script'].map((tag) => document.querySelectorAll(tag).length)";
        assert_eq!(page.value(elements), json!([0, 2]));
        for part in ["header", "#findings", "#resources", "aside"] {
            assert!(page.text(part).contains("</script><img src=x"), "{part}");
        }
    }
    assert_quiet(&page);
}

#[test]
#[ignore = "needs Chromium"]
fn a_long_run_is_laid_out_a_batch_at_a_time_and_searched_whole() {
    let folder = Folder::new();
    let states = ["InProgress", "InProgress", "InProgress", "Succeeded"];
    let each = |number| operation(&format!("/providers/N/things/thing{number}x"), &states);
    save(&folder, "long", (0..2000).flat_map(each).collect());
    let mut page = report(&folder, "long");
    assert_eq!(page.text("#count"), "10000 of 10000 exchanges");
    assert!(page.value("document.querySelectorAll('*').length").as_u64().unwrap() < 2000);
    page.value("document.querySelector('#resources > button').click()");
    assert!(page.text(":focus").starts_with("thing100x"));
    page.press("/ 1 9 9 9 x");
    assert_eq!(page.text("#count"), "5 of 10000 exchanges");
    assert_quiet(&page);
}
