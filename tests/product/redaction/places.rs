//! Each place and shape in which Azure's traffic is known to hold something private, and each that
//! only seems to.

use armtape::arm::{Story, poll_key};
use armtape::cassette::StandInKind;
use armtape::exchange::{Body, Exchange};
use armtape::redact::{Rules, is_receipt, seal_state};
use armtape::scan;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use http::HeaderName;
use serde_json::{Value, json};

use super::recording::{Recording, SUBSCRIPTION, answer, exchange, file, key};

const THING: &str = "PUT Microsoft.Test/things/a";
const GUID: &str = "c9a41f07-2b6e-4d35-a7c8-90e1d2f3b4a5";
/// With no shape of its own, so that only its place gives it away.
const PLAIN: &str = "plain-marmalade";
const RANDOM: &str = "q7ZtK2mXv9Lp4RbN8cWd";

/// Neither the journal nor the cassette has `private`, and `scan` agrees that nothing is left.
#[track_caller]
fn assert_gone(exchange: &Exchange, private: &str) {
    let shown = serde_json::to_string(exchange).unwrap();
    assert!(shown.contains(private), "{private} was never in {shown}");
    let mut recording = Recording::new();
    let (journal, cassette) = (recording.add(exchange).journal(), file(&recording.seal()));
    assert!(!journal.contains(private) && !cassette.contains(private), "{private} is in {journal}");
    assert_eq!(scan::file("", cassette.as_bytes(), &Rules::builtin()).unwrap(), [], "{cassette}");
}

fn with_header(name: &str, value: &str) -> Exchange {
    let mut exchange = exchange(THING, "", "");
    let name = HeaderName::try_from(name).unwrap();
    exchange.request.headers.insert(&name, value.parse().unwrap());
    exchange.outcome.response_mut().unwrap().headers.insert(name, value.parse().unwrap());
    exchange
}

/// `a.b[].c` with `value` at its end.
fn nested(path: &str, value: &str) -> Value {
    path.rsplit('.').fold(json!(value), |inner, name| match name.strip_suffix("[]") {
        Some(name) => json!({ name: [inner] }),
        None => json!({ name: inner }),
    })
}

fn redacted(line: &str, body: &Value) -> Value {
    answer(&Recording::new().add(&exchange(line, "", body)).seal().exchanges[0]).json().unwrap()
}

fn jwt(claims: &Value) -> String {
    format!("eyJhbGciOiJSUzI1NiJ9.{}.{RANDOM}", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
}

fn random(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(length as u64);
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}

#[test]
fn headers() {
    let secret = "Authorization x-ms-authorization-auxiliary Cookie Set-Cookie x-ms-encryption-key api-key subscription-key \
        SupplementaryAuthorization aeg-sas-key aeg-sas-token x-ms-copy-source-authorization \
        x-ms-file-rename-source-authorization x-ms-request-id x-ms-correlation-request-id x-ms-routing-request-id \
        x-ms-client-request-id x-msedge-ref request-context MS-CV X-Azure-Ref";
    for name in secret.split_whitespace() {
        for value in [PLAIN.to_owned(), format!("Bearer {PLAIN}"), format!("SharedKey a:{PLAIN}")] {
            assert_gone(&with_header(name, &value), PLAIN);
        }
    }
    for name in ["Location", "x-ms-copy-source", "x-ms-rename-source", "x-ms-file-rename-source"] {
        assert_gone(
            &with_header(name, &format!("https://a.blob.core.windows.net/b?sv=1&sig={PLAIN}")),
            PLAIN,
        );
    }
    for (name, value, private) in [
        (
            "x-ms-operation-identifier",
            format!("tenantId={GUID},objectId={SUBSCRIPTION}/westus/1"),
            GUID,
        ),
        (
            "x-ms-operation-identifier",
            format!("tenantId={SUBSCRIPTION},objectId={GUID}/westus/1"),
            GUID,
        ),
        (
            "x-ms-keyvault-network-info",
            "conn_type=Ipv4;addr=81.2.69.160;act=a;".to_owned(),
            "81.2.69",
        ),
        ("x-ms-keyvault-network-info", "addr=2a02:8108:4c0:1::7;act=a;".to_owned(), "8108:4c0"),
        (
            "x-ms-arm-resource-system-data",
            json!({"createdBy": "kim@firm.test"}).to_string(),
            "kim@",
        ),
        (
            "WWW-Authenticate",
            format!("Bearer authorization=\"https://login.microsoftonline.com/{GUID}\""),
            GUID,
        ),
        ("WWW-Authenticate", format!("Bearer challenge=\"{}\"", jwt(&json!({"a": 1}))), RANDOM),
        (
            "Azure-AsyncOperation",
            format!("https://management.azure.com/subscriptions/{GUID}/a"),
            GUID,
        ),
        ("Content-Location", format!("/subscriptions/{GUID}"), GUID),
    ] {
        assert_gone(&with_header(name, &value), private);
    }
}

#[test]
fn urls_and_forms() {
    for (query, private) in [
        (format!("sv=1&sig={PLAIN}%3D&se=2"), PLAIN),
        (format!("skoid={GUID}"), GUID),
        (format!("sktid={GUID}"), GUID),
        (format!("code={PLAIN}"), PLAIN),
        (format!("%24filter=principalId+eq+%27{GUID}%27"), GUID),
        (format!("$filter=assignedTo('{GUID}')"), GUID),
        (format!("t=1&c={PLAIN}&s={PLAIN}&h={PLAIN}"), PLAIN),
    ] {
        assert_gone(&exchange(&format!("GET Microsoft.Test/things?{query}"), "", ""), private);
        let link =
            format!(r#"{{"link":"https://a.test/?a=b\u0026{}"}}"#, query.replace('&', r"\u0026"));
        assert_gone(&exchange(THING, "", link), private);
    }
    for name in ["client_secret", "client_assertion", "refresh_token", "password", "client_id"] {
        assert_gone(&exchange(THING, format!("{name}={GUID}&scope=a"), ""), GUID);
        assert_gone(&exchange(THING, format!("scope=a&{name}={GUID}"), ""), GUID);
    }
}

#[test]
fn json_names() {
    let secret = "adminPassword administratorLoginPassword password sqlAdministratorLoginPassword publishingPassword \
        clientSecret pwd secretText primaryKey secondaryKey sharedKey primarySharedKey secondarySharedKey \
        primaryMasterKey secondaryReadonlyMasterKey accountKey storageAccountAccessKey serviceKey authorizationKey apiKey \
        keys[].value passwords[].value kubeconfigs[].value key.d ConnectionString primaryConnectionString \
        aliasSecondaryConnectionString connectionStrings[].connectionString atlasKafkaPrimaryEndpoint AzureWebJobsStorage \
        WEBSITE_CONTENTAZUREFILECONNECTIONSTRING APPINSIGHTS_INSTRUMENTATIONKEY MACHINEKEY_DecryptionKey \
        WEBSITE_AUTH_ENCRYPTION_KEY DOCKER_REGISTRY_SERVER_PASSWORD access_token token accessToken refresh_token id_token \
        accessTokenString registrationInfo.token sshKeyPair.privateKey pfxBlob certificateValue fairPlayPfx \
        protectedSettings.a.b[] customData parameters.adminPassword.value sshPassword runAsPassword applicationSecret \
        encryptedCredential functionKey acrToken scriptUrlSasToken storageContainerWriteSas authHeader decryptionKey \
        activationCode pat triggerUri scriptContent tags.Creator tags.owner systemData.createdBy \
        administratorLogin volumes[].secret.chosen credentials.authorization.parameter customHeaders.Chosen \
        deliveryAttributeMappings[].properties.value settings.script";
    for path in secret.split_whitespace() {
        assert_gone(&exchange(THING, nested(path, PLAIN), ""), PLAIN);
    }
    for name in
        "tenantId clientId principalId applicationId createdBy customerId objectId subscriptionId"
            .split(' ')
    {
        assert_gone(&exchange(THING, "", nested(name, GUID)), GUID);
    }
    assert_gone(&exchange(THING, json!({"password": 48_151_623}), ""), "48151623");
    for name in ["key1", "key2", "primary", "secondary", "value", "content"] {
        assert_gone(&exchange(THING, "", nested(name, RANDOM)), RANDOM);
    }
}

#[test]
fn places_that_depend_on_the_request() {
    let deployment = json!({"properties": {
        "parameters": {"a": {"value": PLAIN}, "size": {"value": "Large_v3"}},
        "template": {"parameters": {"a": {"type": "secureString"}, "size": {"type": "string"}}},
    }});
    for (line, body) in [
        ("POST Microsoft.Test/things/a/listKeys", nested("key1", PLAIN)),
        ("POST Microsoft.Test/things/a/listAdminCredentials", nested("value[].unheardOf", PLAIN)),
        ("POST Microsoft.Test/things/a/regenerateKey", nested("primary", PLAIN)),
        ("POST Microsoft.Test/things/a/listSecrets", json!(PLAIN)),
        ("POST Microsoft.Web/sites/a/config/appsettings/list", nested("properties.CHOSEN", PLAIN)),
        (
            "PUT Microsoft.Web/sites/a/config/connectionstrings",
            nested("properties.db.value", PLAIN),
        ),
        ("PUT Microsoft.Web/sites/a", json!({"appSettings": [{"value": PLAIN, "name": "CHOSEN"}]})),
        ("PUT Microsoft.Web/certificates/a", nested("properties.data", PLAIN)),
        ("PUT Microsoft.Resources/deployments/a", deployment.clone()),
        ("PUT Microsoft.Resources/deployments/a", nested("properties.parameters.a.value", PLAIN)),
        ("PUT https://a.vault.azure.net/secrets/a", nested("value", PLAIN)),
        ("PUT https://a.blob.core.windows.net/box/a.json", json!({PLAIN: 1})),
        ("GET https://a.file.core.windows.net/share/a.txt", json!(PLAIN)),
        ("PUT https://a.table.core.windows.net/orders", nested("Chosen", PLAIN)),
        ("PUT Microsoft.Web/sites/a/config/appsettings", nested("properties.clientId", PLAIN)),
        ("POST Microsoft.Web/sites/a/host/default/listkeys", nested("functionKeys.myname", PLAIN)),
        ("GET Microsoft.Network/connections/a/sharedkey", nested("value", PLAIN)),
        (THING, json!({"chosen": {"value": PLAIN, "type": "SecureString"}})),
        (THING, json!({"chosen": {"type": "SecureObject", "value": {"a": [PLAIN]}}})),
        ("PUT Microsoft.Resources/deploymentScripts/a", nested("properties.arguments", PLAIN)),
        (
            "PUT Microsoft.Compute/virtualMachines/a/runCommands/b",
            json!({"properties": {"parameters": [{"name": "chosen", "value": PLAIN}]}}),
        ),
        ("GET https://graph.microsoft.com/v1.0/me", nested("displayName", PLAIN)),
    ] {
        let sent = if line.starts_with("PUT") { body.to_string() } else { String::new() };
        assert_gone(&exchange(line, sent, body), PLAIN);
    }
    let recorded = Recording::new()
        .add(&exchange("PUT Microsoft.Resources/deployments/a", deployment, ""))
        .journal();
    assert!(recorded.contains("Large_v3"));
    let short = nested("properties.parameters.a.value", "pin");
    assert_gone(&exchange("PUT Microsoft.Resources/deployments/a", short, ""), "pin");
}

#[test]
fn shapes_under_any_name() {
    let marked = |before, mark: &str, after, padding: &str| {
        format!("{}{mark}{}{padding}", random(before), random(after))
    };
    let mut shapes = vec![
        marked(52, "JQQJ", 28, ""),
        marked(52, "JQQJ", 30, "=="),
        marked(44, "AzFu", 6, "=="),
        marked(3, "8Q~", 34, ""),
        marked(3, "7Q~", 31, ""),
        format!("dapi{}", "3f9c".repeat(8)),
        marked(42, "A", 0, "="),
        marked(85, "A", 0, "=="),
        jwt(&json!({"sub": "a"})),
        format!("MIIKxg{}", marked(0, "IBAzCC", 60, "")),
    ];
    shapes.extend(["+ASt", "ACDb", "+ABa", "APIM", "+AMC"].map(|mark| marked(76, mark, 6, "==")));
    shapes.extend(
        ["+ASb", "+AEh", "+ARm", "AIoT", "AzCa", "AZEG"].map(|mark| marked(33, mark, 6, "=")),
    );
    shapes.extend(["+ACR", "AzSe"].map(|mark| marked(42, mark, 6, "")));
    for shape in &shapes {
        assert_gone(&exchange(THING, "", nested("note", &format!("saw {shape} today"))), shape);
    }
    let parts =
        ["AccountKey", "SharedAccessKey", "AccessKey", "Secret", "Password", "InstrumentationKey"];
    let mut texts =
        Vec::from(parts.map(|part| (format!("Endpoint=sb://a/;{part}={PLAIN};B=c"), PLAIN)));
    texts.extend([
        (
            format!(
                "-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\nabcd\n-----END RSA PRIVATE KEY-----\n"
            ),
            RANDOM,
        ),
        (format!("https://$site:{PLAIN}@site.scm.azurewebsites.net"), PLAIN),
        (format!("The client 'x' with object id '{GUID}' does not have authorization"), GUID),
        ("ssh-rsa AAAAB3NzaC1yc2E= kim-laptop".to_owned(), "kim-laptop"),
        ("/home/kimlee/.ssh/authorized_keys".to_owned(), "kimlee"),
        ("kim_firm.test#EXT#@other.onmicrosoft.com".to_owned(), "firm.test"),
        (format!("https://hooks.slack.com/services/T0/B0/{RANDOM}"), RANDOM),
        ("in fabrikam.onmicrosoft.com".to_owned(), "fabrikam"),
        (format!("User Id = a; Password = {PLAIN}; B = c"), PLAIN),
        (format!("user: a\npassword: {PLAIN} # rotate it\n"), PLAIN),
        (format!("<set-header name=\"x-api-key\">\n<value>{PLAIN}</value></set-header>"), PLAIN),
        ("20.50.2.1,20.50.2.19".to_owned(), "20.50.2"),
    ]);
    for (text, private) in texts {
        assert_gone(&exchange(THING, "", nested("note", &text)), private);
    }
}

#[test]
fn xml() {
    for (xml, private) in [
        (format!("<Keys><PrimaryKey>{PLAIN}</PrimaryKey></Keys>"), PLAIN),
        (format!("<a:SecondaryKey x=\"y\">{PLAIN}</a:SecondaryKey>"), PLAIN),
        ("<ClientIp>81.2.69.160</ClientIp>".to_owned(), "81.2.69"),
        (format!("<UserDelegationKey><SignedOid>{GUID}</SignedOid></UserDelegationKey>"), GUID),
        (format!("<UserDelegationKey><Value>{RANDOM}</Value></UserDelegationKey>"), RANDOM),
        (
            format!(
                "<publishData><publishProfile userName=\"$a\" userPWD=\"{PLAIN}\"/></publishData>"
            ),
            PLAIN,
        ),
    ] {
        assert_gone(
            &exchange("POST Microsoft.Web/sites/a/publishxml", "", format!("\u{feff}{xml}")),
            private,
        );
    }
}

#[test]
fn a_body_that_is_not_text_is_not_stored_and_a_broken_one_is_redacted() {
    let mut zip = exchange(THING, "", "");
    zip.outcome.response_mut().unwrap().body = Body::from(b"PK\x03\x04\0\0".to_vec());
    assert!(answer(&Recording::new().add(&zip).seal().exchanges[0]).omitted().is_some());
    assert_gone(&exchange(THING, "", format!(r#"{{"keys":[{{"value":"{PLAIN}"#)), PLAIN);
    assert_gone(
        &exchange(THING, "", format!(r#"{}{{"password":"{PLAIN}"}}"#, "[".repeat(1000))),
        PLAIN,
    );
    assert_gone(&exchange(THING, "", format!(r#"{{"a":oops,"password":"{PLAIN}"}}"#)), PLAIN);
}

#[test]
fn false_alarms_and_evidence_stay() {
    let hash = format!("{}A=", random(42));
    let body = json!({
        "tags": {"key": RANDOM, "key1": "value1", "key2": "value2", "owner": "terraform"},
        "etag": hash, "publicKeyHash": hash, "creationToken": "volume-one", "maxOutputToken": "4096",
        "vmAgentVersion": "2.9.1.1", "clusterHdpVersion": "4.1.8.29", "ekus": ["1.3.6.1.5.5.7.3.1"],
        "roleDefinitionId": "/providers/Microsoft.Authorization/roleDefinitions/b24988ac-6180-42a0-ab88-20f7382dd24c",
        "addresses": ["10.0.0.0/16", "0.0.0.0/0", "168.63.129.16"], "permissions": {"secrets": ["Get"], "keys": ["List"]},
        "error": {"code": "InvalidPassword", "message": "Invalid password: must be longer"},
        "appSettings": [{"name": "FUNCTIONS_WORKER_RUNTIME", "value": "dotnet"}, {"name": "GROUP", "value": "shop"}],
    });
    assert_eq!(redacted(THING, &body), body);
    for name in ["x-ms-content-sha256", "ocp-aad-diagnostics-server-name"] {
        assert!(Recording::new().add(&with_header(name, &hash)).journal().contains(&hash));
    }
    let challenge = "Bearer authorization=\"https://login.microsoftonline.com/common\", resource=\"https://vault.azure.net\"";
    let recorded = Recording::new().add(&with_header("www-authenticate", challenge)).seal();
    assert_eq!(recorded.exchanges[0].request.headers["www-authenticate"], challenge);
    let ids = redacted(THING, &json!([SUBSCRIPTION, SUBSCRIPTION.to_uppercase()]));
    assert_ne!(ids[0], ids[1]);
    assert_eq!(ids[0].as_str().unwrap().to_uppercase(), ids[1]);
}

#[test]
fn what_clients_take_apart_keeps_its_parts() {
    let key =
        BASE64_STANDARD.encode(random(64).bytes().map(|byte| byte ^ 0x80).collect::<Vec<_>>());
    let kubeconfig =
        format!("apiVersion: v1\nclusters:\n- name: a\nusers:\n- user:\n    token: {PLAIN}\n");
    let keys = redacted(
        "POST Microsoft.Test/things/a/listKeys",
        &json!({
            "key": key,
            "connectionString": format!("AccountName=a;AccountKey={key};Unheard={PLAIN}-too"),
            "kubeconfig": BASE64_STANDARD.encode(kubeconfig),
            "sasUri": format!("https://a.blob.core.windows.net/b?sv=1&sig={RANDOM}&sp=r"),
        }),
    );
    let text = |name: &str| keys[name].as_str().unwrap();
    assert_eq!(BASE64_STANDARD.decode(text("key")).unwrap().len(), 64);
    assert!(
        text("connectionString")
            .starts_with(&format!("AccountName=a;AccountKey={};Unheard=Redacted-", text("key")))
    );
    assert!(
        text("sasUri").starts_with("https://a.blob.core.windows.net/b?sv=1&sig=Redacted")
            && text("sasUri").ends_with("&sp=r")
    );
    let kubeconfig =
        String::from_utf8(BASE64_STANDARD.decode(text("kubeconfig")).unwrap()).unwrap();
    let parsed = &yaml_rust2::YamlLoader::load_from_str(&kubeconfig).unwrap()[0];
    assert!(parsed["users"][0]["user"]["token"].as_str().unwrap().starts_with("Redacted-"));
}

#[test]
fn a_listed_word_changes_alike_in_names_and_in_a_polling_url() {
    let mut rules = Rules::builtin();
    rules.replace_words(&["Fabrikam".to_owned()]);
    let job =
        BASE64_URL_SAFE_NO_PAD.encode(r#"{"jobId":"RESOURCEGROUPDELETIONJOB-FABRIKAM-WESTUS"}"#);
    let url = format!(
        "https://management.azure.com/subscriptions/{SUBSCRIPTION}/operationresults/{job}?api-version=1&t=1&c=2&s=3&h="
    );
    let mut delete = exchange("DELETE Microsoft.Storage/storageAccounts/fabrikamlogs", "", "");
    let accepted = armtape::exchange::Response::new(http::StatusCode::ACCEPTED);
    delete.outcome = accepted.with_header("location", &format!("{url}4")).into();
    let cassette =
        Recording::with(&rules).add(&delete).add(&exchange(&format!("GET {url}5"), "", "")).seal();

    let word = &cassette
        .about
        .stand_ins
        .iter()
        .find(|it| it.kind == StandInKind::Word && it.value.len() == 8)
        .unwrap()
        .value;
    assert!(cassette.exchanges[0].request.url.path().ends_with(&format!("/{word}logs")));
    assert!(
        Story::of(&cassette.exchanges).calls[1].poll.is_some(),
        "{}",
        poll_key(&cassette.exchanges[1].request.url)
    );
    let job = BASE64_URL_SAFE_NO_PAD
        .decode(cassette.exchanges[1].request.url.path().rsplit('/').next().unwrap());
    assert!(
        String::from_utf8(job.unwrap())
            .unwrap()
            .contains(&format!("JOB-{}-WESTUS", word.to_uppercase()))
    );
}

#[test]
fn the_caller_is_named_by_stand_ins_and_the_login_is_not_stored() {
    let token = jwt(
        &json!({"tid": GUID, "oid": SUBSCRIPTION.replace('5', "6"), "appid": SUBSCRIPTION.replace('5', "7")}),
    );
    let login = exchange(
        &format!("POST https://login.microsoftonline.com/{GUID}/oauth2/token"),
        format!("a=b&client_secret={PLAIN}"),
        "",
    );
    let mut call = with_header("authorization", &format!("Bearer {token}"));
    call.outcome.response_mut().unwrap().body = format!("{GUID} {PLAIN}").into();
    let cassette = Recording::new().add(&login).add(&call).seal();

    let identity = cassette.about.identity.as_ref().unwrap();
    assert_eq!(cassette.exchanges.len(), 1);
    assert!(cassette.exchanges[0].request.url.path().contains(&identity.subscription));
    assert!(
        answer(&cassette.exchanges[0])
            .text()
            .unwrap()
            .starts_with(&format!("{} Redacted-", identity.tenant))
    );
    assert_eq!(cassette.about.stand_ins.iter().filter(|it| !is_receipt(&it.value)).count(), 3);
}

#[test]
fn appending_gives_the_same_stand_ins_and_sweeps_the_earlier_run() {
    let first = exchange(THING, nested("password", RANDOM), nested("note", PLAIN));
    let earlier = Recording::new().add(&first).seal();
    assert_eq!(
        Recording::after(earlier.clone()).add(&earlier.exchanges[0]).seal().exchanges[1],
        earlier.exchanges[0]
    );

    let both = Recording::after(earlier)
        .add(&first)
        .add(&exchange(THING, nested("password", PLAIN), ""))
        .seal();
    assert_eq!(both.exchanges[0], both.exchanges[1]);
    assert!(!file(&both).contains(PLAIN));
}

#[test]
fn what_terraform_knows_is_learned() {
    let state = json!({
        "outputs": {"a": {"value": ["from-an-output"], "sensitive": true}},
        "resources": [{"type": "a", "instances": [{
            "attributes": {"name": "kept-name", "list": [{"a/b": "from-an-attribute"}]},
            "sensitive_attributes": [[
                {"type": "get_attr", "value": "list"},
                {"type": "index", "value": {"value": 0, "type": "number"}},
                {"type": "index", "value": {"value": "a/b", "type": "string"}},
            ]],
        }]}, {"type": "random_password", "instances": [{"attributes": {"result": "from-a-rule"}}]}],
    });
    let mut recording = Recording::new();
    let variables = [
        ("ARM_CLIENT_SECRET", "from-the-environment"),
        ("ARM_TENANT_ID", GUID),
        ("PWD", "/kept/folder"),
    ];
    recording
        .redactor
        .learn_environment(&variables.map(|(name, value)| (name.to_owned(), value.to_owned())));
    recording.redactor.learn_secret("from-a-variable");
    let text = format!(
        "from-an-output from-an-attribute from-a-rule from-the-environment from-a-variable {GUID} kept-name /kept/folder"
    );
    recording.add(&exchange(THING, "", text));
    let state = recording.redactor.state(&state);

    let cassette = file(&recording.seal());
    assert!(
        !cassette.contains("from-")
            && !cassette.contains(GUID)
            && cassette.contains("kept-name /kept/folder"),
        "{cassette}"
    );
    assert!(!state.to_string().contains("from-"));
    assert!(cassette.contains(state["outputs"]["a"]["value"][0].as_str().unwrap()));
}

#[test]
fn a_setting_that_is_part_of_a_name_leaves_the_name_alone() {
    let settings =
        json!({"properties": {"A": "managedidentity", "B": "orders-api", "C": "orders-in"}});
    let named =
        json!({"name": "orders-in", "type": "Microsoft.ManagedIdentity/a", "b": "rg-orders-api"});
    let line = "PUT Microsoft.ManagedIdentity/orders-api-1/queues/orders-in";
    let cassette = Recording::new()
        .add(&exchange("PUT Microsoft.Web/sites/a/config/appsettings", settings, ""))
        .add(&exchange(line, "", &named))
        .add(&exchange(THING, "", "'orders-api' is not valid"))
        .seal();

    let [settings, resource, error] = &cassette.exchanges[..] else { panic!() };
    assert_eq!(settings.request.body.text().unwrap().matches("Redacted").count(), 3);
    assert!(resource.request.url.path().ends_with(&line[4..]));
    assert_eq!(answer(resource).json().unwrap(), named);
    assert!(answer(error).text().unwrap().starts_with("'Redacted"));
}

#[test]
fn what_is_only_marked_sensitive_keeps_the_evidence() {
    let account = json!({"id": "/a", "account_kind": "StorageV2"});
    let mut recording = Recording::new();
    recording.redactor.learn_secret(GUID);
    recording.redactor.learn_state(&json!({
        "outputs": {"all": {"value": {"main": account}, "sensitive": true}},
        "resources": [{"type": "a", "instances": [{"attributes": account}]}],
    }));
    let text = format!("StorageV2 {GUID} {}", GUID.to_uppercase());
    let cassette = recording.add(&exchange(THING, "", text)).seal();
    let words: Vec<_> = answer(&cassette.exchanges[0]).text().unwrap().split(' ').collect();
    assert_eq!(words, ["StorageV2", &words[1].to_lowercase(), &words[1].to_uppercase()]);
    assert_ne!(words[1], GUID);
}

#[test]
fn the_starting_state_loses_what_is_learned_after_it() {
    let mut recording = Recording::new();
    let state =
        recording.redactor.state(&nested("resources[].instances[].attributes.result", RANDOM));
    assert!(state.to_string().contains(RANDOM));
    recording.add(&exchange(THING, nested("adminPassword", RANDOM), ""));
    let sealed = seal_state(&key(), &state, &recording.redactor.take_lessons());
    assert!(!sealed.to_string().contains(RANDOM));
}

#[test]
fn users_add_and_exempt() {
    let rules = r#"
        keep = ["81.2.69.160"]
        place = [{ is = "secret", names = ["licence.code"] }, { is = "public", names = ["demoPassword"] }]
        shape = [{ name = "a ticket", pattern = 'TICKET-(?<value>\d{4}[a-z])' }]
    "#;
    let body = json!({"licence": {"code": PLAIN}, "demoPassword": RANDOM, "note": "TICKET-1234x 81.2.69.160"});
    let rules = Rules::with_user_rules("rules.toml", rules).unwrap();
    let journal = Recording::with(&rules).add(&exchange(THING, body, "")).journal();
    assert!(!journal.contains(PLAIN) && journal.contains("TICKET-Redacted"), "{journal}");
    assert!(journal.contains(RANDOM) && journal.contains("81.2.69.160"), "{journal}");
}
