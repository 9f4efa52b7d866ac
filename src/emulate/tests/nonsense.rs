//! Whatever a client sends, it gets an answer and the state stays usable.

use super::*;

const PATHS: &[&str] = &[
    "Network/virtualNetworks/a",
    "Network/loadBalancers/a",
    "Network/networkInterfaces/a",
    "Network/privateEndpoints/a",
    "Network/dnszones/a",
    "Storage/storageAccounts/a",
    "KeyVault/vaults/a",
    "Web/sites/a",
    "Compute/virtualMachines/a",
    "ContainerService/managedClusters/a",
    "Sql/servers/a",
    "Insights/components/a",
    "Authorization/roleDefinitions/a",
];
const HOSTS: &[&str] = &[
    "management.azure.com",
    "a.vault.azure.net",
    "a.blob.core.windows.net",
    "a.dfs.core.windows.net",
    "a.queue.core.windows.net",
];
const WORDS: &str = "a providers subscriptions locations subnets slots config web list listKeys \
    slotsswap accessPolicies add secrets deletedsecrets restore recover agentPools resources \
    currentbillingfeatures regenerateKey %C3%A9 %00 %2F";
const QUERIES: &str = "a comp=list comp=acl comp=metadata comp=block comp=properties \
    resource=filesystem resource=file $top=0 $skipToken=_w $filter=name";
const FIELDS: &str = "properties id name location tags identity type value subnets siteConfig \
    appSettings agentPoolProfiles accessPolicies permissions attributes storageProfile osDisk \
    userAssignedIdentities targetSlot keyName sku";

fn word(random: &mut fastrand::Rng, words: &'static str) -> &'static str {
    random.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
}

fn body(random: &mut fastrand::Rng, depth: u8) -> Value {
    match if depth == 0 { 0 } else { random.u8(..8 + depth) } {
        0..3 => {
            (0..random.u8(..6)).map(|_| (word(random, FIELDS), body(random, depth + 1))).collect()
        }
        3 => (0..random.u8(..3)).map(|_| body(random, depth + 1)).collect(),
        4 => inside(random.choice(PATHS).unwrap()).into(),
        5 => Value::Null,
        6 => random.i8(..).into(),
        _ => word(random, "a é UserAssigned production /").into(),
    }
}

#[test]
fn no_request_breaks_the_emulator() {
    let methods = [
        Method::PUT,
        Method::PUT,
        Method::PUT,
        Method::GET,
        Method::PATCH,
        Method::POST,
        Method::DELETE,
        Method::HEAD,
    ];
    let (mut azure, mut random) = (Azure::new(), fastrand::Rng::with_seed(1));
    let mut accepted = 0;
    for _ in 0..6000 {
        let mut url = match random.bool() {
            true => format!("https://{}{}", HOSTS[0], inside(random.choice(PATHS).unwrap())),
            false => format!("https://{}", random.choice(HOSTS).unwrap()),
        };
        for _ in 0..random.choice([0, 0, 1, 1, 2, 2, 3, 4]).unwrap() {
            url.extend(["/", word(&mut random, WORDS)]);
        }
        url.extend(["?api-version=2024-01-01&", word(&mut random, QUERIES)]);
        let method = random.choice(&methods).unwrap().clone();
        let response = azure.send(method, &url, body(&mut random, 0));
        assert!(!response.status.is_server_error(), "{url}");
        accepted += usize::from(response.status.is_success());
    }
    assert!(accepted > 1000, "only {accepted} requests got past the checks");
    let ids = |azure: &Azure| azure.emulator.resources().map(|(id, _)| id).collect::<Vec<_>>();
    assert_eq!(ids(&azure.restarted()), ids(&azure));
}
