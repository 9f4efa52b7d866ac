use http::header::USER_AGENT;

use super::*;

#[test]
fn a_resource_is_named_by_its_type_its_id_or_their_last_segments() {
    for (pattern, expected) in [
        ("microsoft.network/ROUTETABLES", "x"),
        ("routeTables", "x"),
        ("Microsoft.Network/*", "x"),
        ("routeTables/main", "x"),
        ("*/resourceGroups/g/*", "x"),
        (&table("ma?n"), "x"),
        ("Tables", "."),
        ("Microsoft.Network", "."),
        ("routeTables/mai", "."),
        (GROUP, "."),
    ] {
        let mut run = Conversation::new(&teapot(&format!("on = '{pattern}'")));
        assert_eq!(run.hits(&table("main"), 1), expected, "{pattern}");
    }
}

#[test]
fn each_test_of_a_request_can_pass_and_fail() {
    let body = json!({ "tags": { "a.b": "Blue" }, "rules": [{ "name": "http", "port": 80 }], "none": null });
    let mut put = request(Method::PUT, &table("a")).with_json(&body);
    put.headers.insert(USER_AGENT, "go-autorest/v14".parse().unwrap());
    for (field, passing, failing) in [
        ("role", "'write'", "['update', 'read']"),
        ("where.method", "'put'", "'PATCH'"),
        ("where.host", "'management.*'", "'*.vault.azure.net'"),
        ("where.path", "'*/routeTables/a'", "'*api-version*'"),
        ("where.query.API-version", "'2024-*'", "''"),
        ("where.headers.User-Agent", "'*autorest*'", "'*azure-sdk*'"),
        ("where.started_by", "'create'", "'delete'"),
        ("where.body.contains", "'Blue'", "'blue'"),
        ("where.body.has", r#""rules[?@.name == 'http']""#, "'none'"),
        ("where.body.lacks", "['none', 'absent']", "['absent', 'tags']"),
        (r#"where.body.equals."tags['a.b']""#, "'b*'", "'red'"),
        ("where.body.equals.'rules[*].port'", "80", "443"),
    ] {
        let hits = [passing, failing]
            .map(|value| Conversation::new(&teapot(&format!("{field} = {value}"))).hit(&put));
        assert_eq!(hits, ['x', '.'], "{field}");
    }
}

#[test]
fn an_action_is_selected_by_its_name() {
    let mut run = Conversation::new(&teapot("where.action = 'listKeys'"));
    let hits = ["listkeys", "start"]
        .map(|action| run.hit(&request(Method::POST, &format!("{}/{action}", table("a")))));
    assert_eq!(hits, ['x', '.']);
}

#[test]
fn a_poll_is_selected_by_the_body_of_its_own_write() {
    let mut run = Conversation::new(&teapot("role = 'poll'\nwhere.write.has = 'tags.stuck'"));
    let first = run.put(&table("a"), json!({ "tags": { "stuck": "yes" } }));
    let second = run.put(&table("a"), json!({ "tags": {} }));
    assert_eq!([run.poll(&second).status, run.poll(&first).status], [200, 418]);
}

#[test]
fn the_true_answer_is_tested_whatever_earlier_rules_made_of_it() {
    let mut run = Conversation::new(
        "[[rule]]\nedit.status = 500
         [[rule]]\nwhere.answer = { status = '400-499', body.equals.'error.code' = '*NotFound' }
         edit.headers.x-was = '{{answer.status}}'",
    );
    assert_eq!(run.get(&table("absent")).header("x-was"), Some("404"));
    assert_eq!(run.get(GROUP).header("x-was"), None);
}

#[test]
fn private_and_start_up_calls_get_no_fault_by_accident() {
    let mut state = request(Method::GET, "https://a.blob.core.windows.net/c/x.tfstate");
    state.headers.insert(USER_AGENT, "HashiCorp Terraform/1.15.5".parse().unwrap());
    let calls = [
        request(Method::POST, "https://login.microsoftonline.com/t/oauth2/v2.0/token"),
        state,
        request(Method::GET, "/subscriptions/s/providers"),
        request(Method::GET, GROUP),
    ];
    for (conditions, expected) in [
        ("", "...x"),
        ("on = '*'\nrole = 'any'", "...x"),
        ("role = 'token'", "x..."),
        ("where.startup = true", "..x."),
        ("where.host = '*.blob.*'", "...."),
    ] {
        let mut run = Conversation::new(&teapot(conditions));
        assert_eq!(
            calls.iter().map(|it| run.hit(it)).collect::<String>(),
            expected,
            "{conditions}"
        );
    }
}
