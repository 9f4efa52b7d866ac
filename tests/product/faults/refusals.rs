//! The presets about refusals and transport.

use super::*;

#[test]
fn operation_in_progress() {
    let azure = Azure::with("operation-in-progress");
    for _ in 0..2 {
        let answer = azure.put(&table("a"), json!({}));
        let error = refused(&answer, 409, "AnotherOperationInProgress", "use uri: https://");
        assert_eq!(error["details"], json!([]));
    }
    assert_eq!(azure.put(&table("a"), json!({})).status, 201);

    let azure = Azure::with("operation-in-progress:when=overlapping");
    let open = azure.put(&table("a"), json!({}));
    let url = open.header("azure-asyncoperation").unwrap();
    refused(&azure.put(&table("b"), json!({})), 409, "AnotherOperationInProgress", url);
    azure.poll(&open);
    assert_eq!(azure.put(&table("b"), json!({})).status, 201);
}

#[test]
fn retryable_error() {
    let azure = Azure::with("retryable-error");
    for _ in 0..2 {
        let error = refused(&azure.put(&table("a"), json!({})), 429, "RetryableError", "retryable");
        assert_eq!(error["details"][0]["code"], "ReferencedResourceNotProvisioned");
        assert!(error["details"][0]["message"].as_str().unwrap().contains("Updating state"));
    }
    assert_eq!(azure.put(&table("a"), json!({})).status, 201);

    let poll = Azure::with("retryable-error:in=poll").save(&table("a"), json!({}));
    refused(&poll, 200, "RetryableError", "retryable");
    assert_eq!(poll.json()["status"], "Failed");
}

#[test]
fn throttle() {
    let azure = Azure::with("throttle:seconds=600");
    assert_eq!(azure.statuses(&group()), [200, 200]);
    for (answer, remaining) in [
        (azure.get(&group()), [Some("0"), None]),
        (azure.put(&group(), json!({})), [None, Some("0")]),
    ] {
        refused(&answer, 429, "TooManyRequests", "after '600' seconds");
        assert_eq!(answer.header("retry-after"), Some("600"));
        let quota = |kind| answer.header(&format!("x-ms-ratelimit-remaining-subscription-{kind}"));
        assert_eq!(["reads", "writes"].map(quota), remaining);
    }
    assert_eq!(Azure::with("throttle:skip=0,times=2").statuses(&group()), [429, 429, 200, 200]);
}

#[test]
fn server_error() {
    let azure = Azure::with("server-error");
    refused(
        &azure.put(&table("a"), json!({})),
        500,
        "InternalServerError",
        "internal server error",
    );
    assert_eq!(azure.statuses(&table("a")), [404]);
    assert_eq!(azure.put(&table("a"), json!({})).status, 201);

    let azure = Azure::with("server-error:status=504,at=after");
    let answer = azure.put(&table("a"), json!({}));
    refused(&answer, 504, "GatewayTimeout", "'Microsoft.Network'");
    assert_eq!(answer.header("azure-asyncoperation"), None);
    assert_eq!(azure.statuses(&table("a")), [200]);
}

#[test]
fn html_5xx() {
    for (preset, status, words) in [
        ("html-5xx", 503, "services aren't available right now"),
        ("html-5xx:status=500", 500, "<title>Runtime Error</title>"),
    ] {
        let azure = Azure::with(preset);
        let page = azure.get(&group());
        assert_eq!((page.status, page.header("content-type")), (status, Some("text/html")));
        assert!(page.text().starts_with("<!DOCTYPE html") && page.text().contains(words));
        assert_eq!(azure.statuses(&group()), [200]);
    }
}

#[test]
fn connection_reset() {
    for (preset, error, then) in [
        ("connection-reset", io::ErrorKind::ConnectionReset, 200),
        ("connection-reset:at=before", io::ErrorKind::ConnectionReset, 404),
        ("connection-reset:by=close", io::ErrorKind::UnexpectedEof, 200),
    ] {
        let azure = Azure::with(preset);
        let failure = azure.try_send("PUT", &table("a"), Some(json!({}))).unwrap_err();
        assert_eq!((failure.kind(), azure.get(&table("a")).status), (error, then), "{preset}");
    }
}

#[test]
fn token_expired() {
    let azure = Azure::with("token-expired:skip=1");
    let log_in = || {
        let form = b"grant_type=client_credentials&client_id=a&scope=https://management.azure.com/.default";
        let url = "https://login.microsoftonline.com/tenant/oauth2/v2.0/token";
        let issued = azure.server.send("POST", url, &[], form).unwrap().json();
        format!("Bearer {}", issued["access_token"].as_str().unwrap())
    };
    let url = format!("{}?{VERSION}", group());
    let read =
        |token: &str| azure.server.send("GET", &url, &[("Authorization", token)], b"").unwrap();
    let old = log_in();
    assert_eq!(read(&old).status, 200);
    let expired = read(&old);
    refused(&expired, 401, "ExpiredAuthenticationToken", "is earlier than current UTC time");
    assert!(expired.header("www-authenticate").unwrap().contains(r#"error="invalid_token""#));
    assert_eq!([read(&log_in()).status, read(&old).status], [200, 401]);
}

#[test]
fn scope_locked() {
    let azure = Azure::with("scope-locked");
    let lock = resource("Microsoft.Authorization/locks", "keep");
    azure.put(&table("early"), json!({}));
    assert_eq!(azure.delete(&table("early")).status, 202);
    azure.put(&table("a"), json!({}));
    azure.put(&lock, json!({ "properties": { "level": "CanNotDelete" } }));
    assert_eq!(azure.delete(&lock).status, 200);
    for _ in 0..2 {
        refused(&azure.delete(&table("a")), 409, "ScopeLocked", &format!("locked: '{}'", group()));
    }
    assert_eq!(azure.delete(&table("a")).status, 202);

    let standing = Azure::with("scope-locked:lock=standing");
    refused(&standing.delete(&group()), 409, "ScopeLocked", "cannot perform delete operation");
}

#[test]
fn policy_denied() {
    let answer = Azure::with("policy-denied").put(&table("a"), json!({}));
    let error = refused(&answer, 403, "RequestDisallowedByPolicy", "disallowed by policy");
    let violation = &error["additionalInfo"][0];
    assert_eq!([&error["target"], &violation["type"]], ["a", "PolicyViolation"]);
    assert_eq!(violation["info"]["policyDefinitionEffect"], "deny");
    assert!(violation["info"]["evaluationDetails"]["evaluatedExpressions"].is_array());

    for (preset, expected) in [
        ("policy-denied:when=missing", [403, 201, 201]),
        ("policy-denied:when=equals,path=tags.owner,value=nobody", [201, 403, 201]),
    ] {
        let azure = Azure::with(preset);
        let tags = [
            ("a", json!({})),
            ("b", json!({ "owner": "nobody" })),
            ("c", json!({ "owner": "web" })),
        ];
        assert_eq!(
            tags.map(|(name, tags)| azure.put(&table(name), json!({ "tags": tags })).status),
            expected
        );
    }
}
