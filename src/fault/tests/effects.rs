use http::header::RETRY_AFTER;

use super::*;
use crate::exchange::Framing;

/// What an edit makes of a body.
fn edited(body: &str, edit: &str) -> String {
    let rules = format!("[[rule]]\nreply.body = '{body}'\n[[rule]]\n[rule.edit]\n{edit}");
    Conversation::new(&rules).get(GROUP).body.text().unwrap().to_owned()
}

#[test]
fn each_edit_changes_only_what_it_names() {
    let body = r#"{"n":1.50,"a":[{"k":"x","v":8},{"k":"y","v":"9"}]}"#;
    for (edit, from, to) in [
        (r#"set."a[?@.k == 'y'].v" = '{{null}}'"#, r#""9""#, "null"),
        (r#"set."b['c.d']" = '{{answer.status}}'"#, "]}", r#"],"b":{"c.d":200}}"#),
        ("append.a = { k = 'z' }", "]}", r#",{"k":"z"}]}"#),
        ("remove = 'a[?@.v == 8]'", r#"{"k":"x","v":8},"#, ""),
        ("retype.'a[0].v' = 'float'", "8", "8.0"),
        ("retype.'a[0].v' = 'string'", "8", r#""8""#),
        ("retype.'a[1].v' = 'number'", r#""9""#, "9"),
        ("retype.'a[0].k' = 'number'", r#""x""#, "0"),
        ("within = 'a[1]'\nretype.k = 'array'", r#""y""#, r#"["y"]"#),
        ("rewrite = { path = 'a', pattern = '[kx]', case = 'upper' }", "x", "X"),
        ("rewrite = { pattern = '(\\d)\\.', with = '${1}${1}.' }", "1.50", "11.50"),
        ("reorder.a = 'shuffle'", r#"x","v":8},{"k":"y","v":"9""#, r#"y","v":"9"},{"k":"x","v":8"#),
    ] {
        assert_eq!(edited(body, edit), body.replace(from, to), "{edit}");
    }
}

#[test]
fn a_placeholder_cannot_break_out_of_json_or_of_a_replacement() {
    let mut run = Conversation::new(
        "[[rule]]\nreply.json.said = 'it was {{request.body.word}}'
         [[rule]]\nedit.rewrite = { path = 'said', pattern = '^(it)', with = '{{request.body.word}}' }",
    );
    let answer = run.put(GROUP, json!({ "word": "\"$1{{now}}" }));
    assert_eq!(answer.body.json(), Some(json!({ "said": "\"$1{{now}} was \"$1{{now}}" })));
}

#[test]
fn times_can_be_moved_and_braces_can_be_sent() {
    let text = edited("", "body = '{{braces}}a}} {{now - 1m}} {{ now + 1h }}'");
    assert_eq!(text, "{{a}} 1969-12-31T23:59:00Z 1970-01-01T01:00:00Z");
}

#[test]
fn an_edit_that_changes_nothing_has_not_fired_and_is_not_counted() {
    let mut run =
        Conversation::new("[[rule]]\nrole = 'read'\ntimes = 1\nedit.remove = 'tags.team'");
    assert_eq!(run.hits(GROUP, 2), "..");
    assert_eq!(run.faults.never_fired(), ["rules-1"]);
    run.put(GROUP, json!({ "tags": { "team": "blue" } }));
    assert_eq!(run.hits(GROUP, 2), "x.");
}

#[test]
fn the_first_reply_wins_and_every_edit_follows_in_order() {
    let mut run = Conversation::new(
        "[[rule]]\nname = 'b'\nedit.append.'$' = 'b'
         [[rule]]\nname = 'a'\nreply.json = ['a']
         [[rule]]\nname = 'late'\nreply.json = []
         [[rule]]\nname = 'cut'\ncut.at = 'after'
         [[rule]]\nname = 'c'\nedit.append.'$' = 'c'",
    );
    assert_eq!(run.get(GROUP).body.json(), Some(json!(["a", "b", "c"])));
    assert_eq!(run.faults.never_fired(), ["late", "cut"]);
}

#[test]
fn delays_add_up_and_combine_with_other_effects() {
    let mut run = Conversation::new(
        "[[rule]]\nreply.status = 503\ndelay.answer = '1m'
         [[rule]]\ndelay = { answer = '500ms', trickle = '2s' }
         [[rule]]\non = 'routeTables'\ndelay.answer = 'forever'",
    );
    let slow = run.send(&request(Method::GET, GROUP)).delivery;
    assert_eq!(slow.outcome.status().unwrap(), 503);
    assert_eq!(slow.delay, Duration::from_millis(60_500));
    assert_eq!(slow.framing, Framing::Trickled(Duration::from_secs(2)));
    assert_eq!(run.send(&request(Method::GET, &table("a"))).delivery.outcome, Outcome::Unanswered);
}

#[test]
fn pacing_is_kept_off_bare_replies_and_windows_of_time() {
    for (rule, is_kept_off) in [
        ("", true),
        ("reply.usual_headers = true", false),
        ("reply.usual_headers = true\nlasts = '1m'", true),
    ] {
        let faulted = Conversation::new(&teapot(rule)).send(&request(Method::GET, GROUP));
        assert_eq!(faulted.set_headers.contains(&RETRY_AFTER), is_kept_off, "{rule}");
    }
}

#[test]
fn rules_can_invent_an_operation_that_the_backend_never_sees() {
    let mut run = Conversation::new(
        "[[rule]]
         name = 'accept'
         role = 'create'
         reply = { status = 202, headers.azure-asyncoperation = 'https://{{request.host}}/ops/{{guid}}' }
         [[rule]]
         role = 'poll'
         from = { fired = 'accept', reaches = 'operation' }
         times = 1
         reply.json.status = 'Running'
         [[rule]]
         role = 'poll'
         from = { fired = 'accept', reaches = 'operation' }
         reply.json = { status = 'Succeeded', name = '{{operation.id}}', tags = '{{write.body.tags}}' }",
    );
    let accepted = run.put(&table("a"), json!({ "tags": { "a": "b" } }));
    assert_eq!(run.poll(&accepted).body.json(), Some(json!({ "status": "Running" })));
    let name = accepted.header(ASYNC_OPERATION).unwrap().rsplit('/').next();
    let done = json!({ "status": "Succeeded", "name": name, "tags": { "a": "b" } });
    assert_eq!(run.poll(&accepted).body.json(), Some(done));
    assert_eq!(run.get(&table("a")).status, 404);
}

#[test]
fn a_stale_read_needs_to_have_seen_the_past() {
    let mut run = Conversation::new("presets = ['read-stale-after-update']");
    run.faults.clear();
    run.save(&table("a"), json!({}));
    run.faults.add(preset("read-stale-after-update").unwrap());
    run.save(&table("a"), json!({ "tags": { "v": "2" } }));
    assert_eq!(run.hits(&table("a"), 1), ".");
    run.save(&table("a"), json!({ "tags": { "v": "3" } }));
    assert_eq!(run.get(&table("a")).body.json().unwrap()["tags"]["v"], "2");
}

#[test]
fn an_invented_link_gives_the_backend_its_own_token_back() {
    let second = "https://management.azure.com/list?api-version=1&%24skipToken=a%2Bb-c&$top=2";
    let invented = page::invented_link(&request(Method::GET, second), 2);
    let again = page::invented_link(&request(Method::GET, &invented), 3);
    assert_ne!(invented, again);
    let asked = page::for_backend(&request(Method::GET, &again)).unwrap();
    assert_eq!(asked.url.query(), Some("api-version=1&$top=2&%24skiptoken=a%2Bb-c"));
}
