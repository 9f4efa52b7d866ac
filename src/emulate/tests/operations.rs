//! Long-running operations.

use http::header::{LOCATION, RETRY_AFTER};

use super::*;
use crate::arm::ASYNC_OPERATION;

fn realistic() -> Azure {
    Azure::with(Catalog::builtin(), 0, Polls::Realistic)
}

/// What four GETs in a row find.
fn four(azure: &mut Azure, url: &str, describe: fn(&Response) -> String) -> Vec<String> {
    (0..4).map(|_| describe(&azure.send(Method::GET, url, Value::Null))).collect()
}

fn status_word(response: &Response) -> String {
    fields::text(&response.body.json().unwrap(), "/status").to_owned()
}

#[test]
fn the_first_poll_finishes_an_operation_and_repeats_in_later_commands() {
    let mut azure = Azure::new();
    let first = azure.send(Method::PUT, &inside("Network/virtualNetworks/n"), json!({}));
    assert_eq!((first.status.as_u16(), first.header(RETRY_AFTER)), (201, Some("3")));
    assert_eq!(first.body.json().unwrap()["properties"]["provisioningState"], "Updating");
    let url = first.header(ASYNC_OPERATION).unwrap();
    assert_eq!(four(&mut azure, url, status_word), ["Succeeded"; 4]);
    assert_eq!(four(&mut azure.restarted(), url, status_word), ["Succeeded"; 4]);
}

#[test]
fn realistic_operations_run_for_one_or_two_polls_in_every_style() {
    let (mut azure, id) = (realistic(), inside("Network/routeTables/t"));
    let first = azure.send(Method::PUT, &id, json!({}));
    let polls = four(&mut azure, first.header(ASYNC_OPERATION).unwrap(), status_word);
    assert_eq!([&polls[0], &polls[2], &polls[3]], ["InProgress", "Succeeded", "Succeeded"]);

    azure.delete(&id);
    let reads = four(&mut azure, &id, verdict);
    assert_eq!([&reads[0], &reads[2]], ["200", "404 ResourceNotFound"]);

    let first = azure.send(Method::DELETE, GROUP, Value::Null);
    let polls = four(&mut azure, first.header(LOCATION).unwrap(), verdict);
    assert_eq!([&polls[0], &polls[2], &polls[3]], ["202", "200", "200"]);
}

#[test]
fn a_write_whose_answer_was_lost_shows_as_done() {
    let (mut azure, id) = (realistic(), inside("Network/routeTables/t"));
    azure.put(&id, json!({}));
    azure.tracker = Tracker::default();
    assert_eq!(azure.get(&id)["properties"]["provisioningState"], "Succeeded");
    azure.delete(&id);
    azure.tracker = Tracker::default();
    assert_eq!(azure.verdict(Method::GET, &id, Value::Null), "404 ResourceNotFound");
}

#[test]
fn a_new_write_ends_the_reads_that_showed_a_delete() {
    let (mut azure, id) = (realistic(), inside("Network/routeTables/t"));
    azure.put(&id, json!({}));
    azure.delete(&id);
    azure.put(&id, json!({}));
    assert_eq!(azure.get(&id)["properties"]["provisioningState"], "Succeeded");
}

#[test]
fn polling_urls_stay_in_the_requests_cloud() {
    let url = format!("https://management.chinacloudapi.cn{GROUP}?api-version=2024-01-01");
    let first = Azure::new().send(Method::DELETE, &url, Value::Null);
    assert!(first.header(LOCATION).unwrap().starts_with("https://management.chinacloudapi.cn/"));
}
