use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[test]
fn a_mistake_in_a_field_shows_its_line_its_cause_and_the_nearest_word() {
    for (line, expected) in [
        ("tims = 2", "did you mean `times`?"),
        ("role = 'pol'", "did you mean `poll`?"),
        ("role = ['read', 'lsit']", "did you mean `list`?"),
        ("where.answer.stats = 200", "did you mean `status`?"),
        ("where.poll_style = 'locaton'", "did you mean `location`?"),
        ("from = { role = 'create', is = 'finish' }", "did you mean `finished`?"),
        ("edit.json.a = '{{resource.nmae}}'", "did you mean `resource.name`?"),
        ("edit.body = '{{request.headers}}'", "needs a name after it"),
        ("edit.body = '{{now'", "has no `}}`"),
        ("edit.status = 99", "not a status from 200 to 999"),
        ("edit.status = 101", "not a status from 200 to 999"),
        ("edit.headers.'a b' = 'c'", "not a header's name"),
        ("edit.remove = 'tags.cost-centre'", "['like-this']"),
        ("edit.rewrite = { pattern = '(', with = '' }", "unclosed group"),
        ("edit.rewrite = { pattern = 'a' }", "either `with` or `case`"),
        ("edit.json.at = 2027-01-01", "put this one in quotes"),
        ("times = 0", "1 or more, or `always`"),
        ("times = -1", "whole number"),
        ("chance = 20", "one in five is 0.2"),
        ("lasts = 'soon'", "such as 500ms"),
        ("lasts = '99999h'", "longer than a year"),
        ("where.page = '3-1'", "not a number or a range"),
        ("on = ''", "expected a resource type"),
        ("from.on = 'a'", "needs a `role`"),
    ] {
        let rules = format!("[[rule]]\ndelay.answer = '1s'\n{line}\n");
        let error = parse("rules.toml", &rules).unwrap_err().to_string();
        assert!(error.contains("rules.toml:3:") && error.contains(expected), "{line}\n{error}");
    }
}

#[test]
fn fields_that_do_not_go_together_show_their_rule() {
    for (fields, expected) in [
        ("role = 'read'", "no effect"),
        ("reply.status = 500\nstale = true", "more than one"),
        ("stale = true", "this rule has none"),
        ("stale = true\nrole = 'create'\nfrom.role = 'create'", "only reads and lists"),
        ("reply = {}\nwhere.terminal = true", "use `edit` in place of `reply`"),
        ("reply.body = '{{answer.body}}'", "use `edit` in place of `reply`"),
        ("reply.body = '{{event.now}}'", "add `from`"),
        ("reply = { body = '', json = 1 }", "two bodies"),
        ("reply.headers.content-length = 5", "chunked = true"),
        ("reply = {}\nfrom.fired = 'frist'", "did you mean `first`?"),
        ("reply = {}\nname = 'first'", "two rules are named"),
        ("reply = {}\nname = 'a,b'", "commas"),
    ] {
        let rules = format!("[[rule]]\nname = 'first'\nreply = {{}}\n[[rule]]\n{fields}\n");
        let error = parse("rules.toml", &rules).unwrap_err().to_string();
        assert!(error.contains("rules.toml:4:") && error.contains(expected), "{fields}\n{error}");
    }
}

#[test]
fn a_mistake_in_a_preset_gives_the_nearest_word() {
    for (spec, expected) in [
        ("lro-never-end", "did you mean `lro-never-ends`?"),
        ("server-error:time=2", "did you mean `times`?"),
        ("server-error:at=afer", "did you mean `after`?"),
        ("server-error:role=craete", "did you mean `create`?"),
        ("server-error:times=often", "or `always`"),
        ("server-error:chance=NaN", "NaN"),
        ("server-error:times", "not key=value"),
        ("server-error:times=1,times=2", "given twice"),
        ("throttle:seconds=1.5", "whole number"),
        ("lro-failed-orphan:role=delete", "does not apply"),
    ] {
        let error = preset(spec).unwrap_err().to_string();
        assert!(error.contains(expected), "{spec}\n{error}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_path_placeholder_or_parameter_panics(text in r#"([$.\[\]*?@'"\\{},=:é0a -]|now|event\.|request\.body){0,12}"#) {
        let _ = preset(&format!("field-added:{text}"));
        if let Ok(rules) = preset(&format!("field-added:path={text},value={{{{{text}}}}}")).or_else(|_| preset(&format!("field-added:path={text}"))) {
            let mut run = Conversation::new("presets = ['page-empty']");
            run.faults.add(rules);
            prop_assert!(run.get(GROUP).body.json().is_some());
        }
    }
}
