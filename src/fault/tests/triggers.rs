use std::collections::BTreeSet;

use super::*;

#[test]
fn counts_shape_a_window() {
    for (trigger, expected) in [
        ("", "xxxxxxxx"),
        ("times = 2", "xx......"),
        ("skip = '1'\ntimes = '2'", ".xx....."),
        ("skip = 3", "...xxxxx"),
        ("skip = 1\ntimes = 2\nreopen = true", ".xx.xx.x"),
        ("cycle = ['hit', 'miss', 'miss']", "x..x..x."),
        ("cycle = ['miss', 'hit']\ntimes = 2", ".x.x...."),
        ("chance = 0", "........"),
        ("chance = 1", "xxxxxxxx"),
    ] {
        assert_eq!(Conversation::new(&teapot(trigger)).hits(GROUP, 8), expected, "{trigger}");
    }
}

#[test]
fn spans_of_time_shape_a_window() {
    for (trigger, expected) in [
        ("skip = '25s'", "...xxxxx"),
        ("lasts = '20s'", "xx......"),
        ("skip = '15s'\nlasts = '20s'", "..xx...."),
        ("skip = 1\nlasts = '20s'\nreopen = true", ".xx.xx.x"),
    ] {
        let mut run = Conversation::new(&teapot(trigger));
        let every_ten_seconds = (0..8).map(|_| {
            run.wait(10);
            run.hits(GROUP, 1)
        });
        assert_eq!(every_ten_seconds.collect::<String>(), expected, "{trigger}");
    }
}

#[test]
fn each_key_has_its_own_counters() {
    let route = format!("{}/routes/r", table("a"));
    for (key, expected) in [("run", "x..."), ("parent", "x.x."), ("resource", "xxx.")] {
        let mut run = Conversation::new(&teapot(&format!("times = 1\nkey = '{key}'")));
        let hits = [&table("a"), &table("b"), &route, &table("A")].map(|path| run.hits(path, 1));
        assert_eq!(hits.concat(), expected, "{key}");
    }
}

#[test]
fn an_operation_has_its_own_counters() {
    let mut run = Conversation::new(&teapot("role = 'poll'\ntimes = 1\nkey = 'operation'"));
    for _ in 0..2 {
        let accepted = run.put(&table("a"), json!({}));
        assert_eq!([run.poll(&accepted).status, run.poll(&accepted).status], [418, 200]);
    }
}

#[test]
fn a_write_is_accepted_once_and_finished_once() {
    for (moment, expected) in [("accepted", "x.."), ("finished", ".x.")] {
        let from =
            format!("role = 'read'\ntimes = 1\nfrom = {{ role = 'create', is = '{moment}' }}");
        let mut run = Conversation::new(&teapot(&from));
        let accepted = run.put(&table("a"), json!({}));
        let between_polls = (0..3).map(|_| {
            let hit = run.hits(&table("a"), 1);
            run.poll(&accepted);
            hit
        });
        assert_eq!(between_polls.collect::<String>(), expected, "{moment}");
    }
}

#[test]
fn an_update_finishes_for_a_client_that_reads_instead_of_polling() {
    let mut run = Conversation::new("presets = ['read-stale-after-update']");
    run.save(&table("a"), json!({}));
    run.put(&table("a"), json!({ "tags": { "v": "2" } }));
    assert_eq!(run.hits(&table("a"), 3), "xx.");
}

#[test]
fn an_event_on_another_resource_opens_a_window_and_can_be_quoted() {
    let mut run = Conversation::new(
        "[[rule]]
         role = 'read'
         on = 'resourceGroups'
         from = { role = 'create', on = 'routeTables', where.body.has = 'tags.team' }
         until = { role = 'update', on = 'routeTables' }
         lasts = '1m'
         reply.body = '{{resource.name}} waits for {{event.resource.name}} of {{event.request.body.tags.team}}'",
    );
    run.save(&table("plain"), json!({}));
    assert_eq!(run.hits(GROUP, 1), ".");
    run.save(&table("a"), json!({ "tags": { "team": "blue" } }));
    assert_eq!(run.get(GROUP).body.text(), Some("g waits for a of blue"));
    run.wait(60);
    assert_eq!(run.hits(GROUP, 1), ".");
    run.save(&table("b"), json!({ "tags": { "team": "red" } }));
    assert_eq!(run.hits(GROUP, 2), "xx");
    run.save(&table("b"), json!({}));
    assert_eq!(run.hits(GROUP, 1), ".");
}

#[test]
fn an_event_reaches_as_far_as_it_says() {
    let other = "/subscriptions/s/resourceGroups/other".to_owned();
    let paths = [table("a"), table("b"), format!("{}/routes/r", table("b")), other];
    for (reach, expected) in
        [("resource", "x..."), ("siblings", "xx.."), ("parent", "xxx."), ("run", "xxxx")]
    {
        let from = format!("role = 'read'\nfrom = {{ role = 'create', reaches = '{reach}' }}");
        let mut run = Conversation::new(&teapot(&from));
        run.save(&table("a"), json!({}));
        assert_eq!(paths.iter().map(|it| run.hits(it, 1)).collect::<String>(), expected, "{reach}");
    }
}

/// Writes and polls 100 resources in an order of its own, and returns what was hit.
fn hit_resources(rules: &str, seed: u64, order: u64) -> BTreeSet<(String, Role)> {
    let mut run = Conversation::seeded(rules, seed);
    let mut numbers: Vec<u32> = (0..100).collect();
    let mut shuffler = fastrand::Rng::with_seed(order);
    shuffler.shuffle(&mut numbers);
    let mut answers: Vec<_> = numbers.iter().map(|it| run.put(&table(it), json!({}))).collect();
    shuffler.shuffle(&mut answers);
    for accepted in answers.iter().filter(|answer| answer.status.is_success()) {
        run.poll(accepted);
    }
    run.faults.firings().log.iter().map(|firing| (firing.name.clone(), firing.role)).collect()
}

#[test]
fn draws_follow_the_seed_and_not_the_order_of_arrival() {
    let rules =
        "presets = ['server-error:chance=0.2,key=run,times=always', 'lro-poll-404:chance=0.25']";
    let first = hit_resources(rules, 1, 0);
    for role in [Role::Create, Role::Poll] {
        let hits = first.iter().filter(|(_, hit)| *hit == role).count();
        assert!((10..=30).contains(&hits), "{hits} hits where 20 are likely");
    }
    assert!((1..4).all(|order| hit_resources(rules, 1, order) == first));
    assert_ne!(hit_resources(rules, 2, 0), first);
}

#[test]
fn a_draw_for_a_window_hits_all_of_it_or_none() {
    let mut run = Conversation::new(&teapot("chance = 0.5\ndraw = 'window'"));
    let patterns: BTreeSet<String> = (0..20).map(|name| run.hits(&table(name), 4)).collect();
    assert_eq!(Vec::from_iter(patterns), ["....", "xxxx"]);
}
