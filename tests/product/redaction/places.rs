//! Each place and shape in which Azure's traffic is known to hold something private.

use armtape::exchange::Body;
use armtape::redact::Rules;
use serde_json::json;

use super::recording::{Recording, SUBSCRIPTION, answer, exchange};
use super::samples::{GUID, PLAIN, RANDOM, THING, assert_gone, jwt, nested, random, with_header};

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
        deliveryAttributeMappings[].properties.value settings.script secretInfo.value sendKeyValue credentials.key \
        credentials.keys.chosen authentication.value servicePrincipalKey sharedAccessPolicyKey developerAppInsightKey \
        fieldDefinitionValues.chosen parameterValueSet.values.a.value destination.properties.endpointUrl script[] \
        startTask.commandLine principalName objectIdAlias principal.displayName \
        appSettings.NEXT_TOKEN protectedSettings.a.etag STATUSPAGE_TOKEN MAXMIND_TOKEN";
    for path in secret.split_whitespace() {
        assert_gone(&exchange(THING, nested(path, PLAIN), ""), PLAIN);
    }
    for name in
        "tenantId clientId principalId applicationId createdBy customerId objectId subscriptionId msaAppId \
            requestorId allowedAudiences[] visibility.subscriptions[] primaryApprovers[].id"
            .split(' ')
    {
        assert_gone(&exchange(THING, "", nested(name, GUID)), GUID);
    }
    assert_gone(&exchange(THING, json!({"password": 48_151_623}), ""), "48151623");
    assert_gone(&exchange(THING, json!({"protectedSettings": {"a": 48_151_623}}), ""), "48151623");
    for name in ["key1", "key2", "primary", "secondary", "value", "content", "matchValue[]"] {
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
        ("POST Microsoft.Web/staticSites/a/listAppSettings", nested("properties.CHOSEN", PLAIN)),
        ("POST Microsoft.Web/sites/a/functions/b/listKeys", nested("automation", PLAIN)),
        (
            "PUT Microsoft.Logic/workflows/a",
            serde_json::from_str(&deployment.to_string().replace("template", "definition"))
                .unwrap(),
        ),
        ("PUT Microsoft.Resources/deploymentStacks/a", deployment.clone()),
        ("PUT Microsoft.Solutions/applications/a", nested("properties.parameters.a.value", PLAIN)),
        (
            "PUT Microsoft.ApiManagement/service/a/workspaces/b/namedValues/c",
            nested("properties.value", PLAIN),
        ),
        ("PUT Microsoft.Sql/servers/a/administrators/b", nested("properties.login", PLAIN)),
        ("PUT Microsoft.Web/sites/a/config/appsettings", nested("properties.PAGE_TOKEN", PLAIN)),
        (
            "PUT https://a.vault.azure.net/secrets/a",
            nested("value", &format!("https://a.azurewebsites.net/{PLAIN}")),
        ),
        (
            "PUT https://a.vault.azure.net/secrets/a",
            nested("value", &format!("Endpoint=https://a.test/?k={PLAIN};A=1")),
        ),
        (
            "PUT https://a.vault.azure.net/secrets/a",
            nested("value", &format!("https://a.test/?chosen={PLAIN}&sv=1&sig=a")),
        ),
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
fn places_that_depend_on_the_fields_beside_them_in_either_order() {
    let secret = json!({"value": PLAIN});
    for (path, object) in [
        ("chosen", json!({"type": "SecureString", "value": PLAIN})),
        ("chosen", json!({"type": "securestring", "defaultValue": PLAIN})),
        ("chosen", json!({"type": "SecureObject", "value": {"a": [PLAIN], "b": "}"}})),
        ("chosen", json!({"type": "secureObject", "defaultValue": {"value": {"a": PLAIN}}})),
        ("env[]", json!({"name": "NEXT_TOKEN", "value": PLAIN})),
        ("environmentSettings[]", json!({"name": "chosen", "value": PLAIN})),
        ("step.arguments[]", json!({"name": "chosen", "value": PLAIN})),
        ("parameters", json!({"headerName": "X-Origin-Secret", "value": PLAIN})),
        (
            "requestHeaderConfigurations[]",
            json!({"headerName": "Authorization", "headerValue": PLAIN}),
        ),
        (
            "resources[]",
            json!({"type": "Microsoft.KeyVault/vaults/secrets", "name": "a/b", "properties": secret}),
        ),
        ("resources[].resources[]", json!({"type": "secrets", "name": "b", "properties": secret})),
        (
            "resources[]",
            json!({"type": "Microsoft.Resources/deployments", "properties": {"parameters": {"a": secret}}}),
        ),
        (
            "resources.symbol",
            json!({
                "type": "Microsoft.Web/sites/config",
                "name": "[format('{0}/{1}', parameters('site'), 'appsettings')]",
                "properties": {"CHOSEN": PLAIN},
            }),
        ),
    ] {
        let reversed = object.as_object().unwrap().clone().into_iter().rev().collect();
        for object in [object, reversed] {
            let body = nested(path, "here").to_string().replace("\"here\"", &object.to_string());
            assert_gone(&exchange(THING, body, ""), PLAIN);
        }
    }
    assert_gone(&exchange(THING, json!({"args": ["--db-password", PLAIN]}), ""), PLAIN);
    assert_gone(&exchange(THING, json!({"args": ["--db-password", "$ecr3t!pw"]}), ""), "ecr3t");
    let config = |name| json!({"type": "Microsoft.Web/sites/config", "name": name, "properties": {"a": PLAIN, "b": RANDOM}});
    for (name, private) in [("a/appsettings", PLAIN), ("a/authsettings", RANDOM)] {
        let exported = json!({"template": {"resources": [config(name)]}});
        assert_gone(&exchange("POST Microsoft.Test/things/a/export", "", exported), private);
    }
    let typed = json!({"type": "certificates", "name": "a", "properties": {"chosen": PLAIN}});
    assert_gone(&exchange(THING, json!({"protectedSettings": {"resources": [typed]}}), ""), PLAIN);
    let by_key = json!({RANDOM: "shop"}).to_string();
    assert_gone(&exchange(THING, nested("appSettings.CALLERS", &by_key), ""), RANDOM);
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
        (format!("<add key=\"DbPassword\" value=\"{PLAIN}\"/>"), PLAIN),
        (format!("<Header Name=\"x-api-key\" Value=\"{PLAIN}\"/>"), PLAIN),
        (format!("java -jar app.jar --db-password {PLAIN} --verbose"), PLAIN),
        (format!("Add-User -Password 'two {PLAIN}'"), PLAIN),
        (format!("args:\n  - --client-secret\n  - {PLAIN}\n"), PLAIN),
        (format!("ConvertTo-SecureString -String \"{PLAIN}\" -AsPlainText"), PLAIN),
        (format!("glpat-{RANDOM}"), RANDOM),
        (format!("https://kim:{PLAIN}/more@git.test/a.git"), PLAIN),
        (format!("postgres://app:Xy@9k/{PLAIN}@db:5432/x"), PLAIN),
        ("to 'siobhan.o'brien@firm.test'".to_owned(), "siobhan"),
        (format!("user::rwx,group:{GUID}:r-x"), GUID),
        (format!("/flexibleServers/a/administrators/{GUID}"), GUID),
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
    assert_gone(&exchange(THING, "", format!(r#"{{"a":,"password":"{PLAIN}"}}"#)), PLAIN);
    let unclosed = format!(r#"{}{{"password":"{PLAIN}"#, r#"{"value":"#.repeat(40));
    assert_gone(&exchange(THING, "", unclosed), PLAIN);
    assert_gone(&exchange(THING, "", format!(r#"{{"a":oops,"password":"{PLAIN}"}}"#)), PLAIN);
}

#[test]
fn users_add_and_exempt() {
    let rules = r#"
        keep = ["81.2.69.160"]
        place = [{ is = "secret", names = ["licence.code"] }, { is = "public", names = ["demoPassword"] },
            { is = "secret", on = ["queue.core.windows.net/people"], names = ["badge"] }]
        shape = [{ name = "a ticket", pattern = 'TICKET-(?<value>\d{4}[a-z])' }]
    "#;
    let body = json!({"licence": {"code": PLAIN}, "demoPassword": RANDOM, "note": "TICKET-1234x 81.2.69.160"});
    let rules = Rules::with_user_rules("rules.toml", rules).unwrap();
    let journal = Recording::with(&rules).add(&exchange(THING, body, "")).journal();
    assert!(!journal.contains(PLAIN) && journal.contains("TICKET-Redacted"), "{journal}");
    assert!(journal.contains(RANDOM) && journal.contains("81.2.69.160"), "{journal}");
    let posted =
        exchange("POST https://a.queue.core.windows.net/people", nested("badge", PLAIN), "");
    assert!(!Recording::with(&rules).add(&posted).journal().contains(PLAIN));
}

#[test]
fn a_parameter_that_is_declared_oddly_is_still_hidden() {
    for (declared, echo) in [
        (r#"{"type": "string", "type": "secureString"}"#, "x-Planted-pw-1-y"),
        (r#"["string"]"#, "Planted-pw-1"),
    ] {
        let sent = format!(
            r#"{{"properties": {{"parameters": {{"a": {{"value": "Planted-pw-1"}}}},
                "template": {{"parameters": {{"a": {declared}}}}}}}}}"#
        );
        let answered = json!({ "note": echo });
        assert_gone(
            &exchange("PUT Microsoft.Resources/deployments/a", sent, answered),
            "Planted-pw",
        );
    }
}
