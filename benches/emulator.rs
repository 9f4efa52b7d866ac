//! Whether a request to the emulator slows as resources pile up, and armtape's share of the CPU
//! time of an apply of 500 resources. The second part needs Linux and `scripts/tools`.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use armtape::arm::{Call, Identity, Tracker};
use armtape::emulate::{Catalog, Emulator, Polls};
use armtape::exchange::Request;
use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

/// Each group holds a storage account, a network and its subnets.
const SUBNETS: usize = 7;
const PER_GROUP: usize = SUBNETS + 3;
const NETWORK: &str = "/providers/Microsoft.Network/virtualNetworks/n";

/// One group, and 499 resources in it.
const CONFIGURATION: &str = r#"
terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "4.74.0" }
  }
}

provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "main" {
  name     = "bench"
  location = "westeurope"
}

resource "azurerm_virtual_network" "main" {
  count               = 166
  name                = "network-${count.index}"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.0.0.0/16"]
}

resource "azurerm_subnet" "main" {
  count                = 166
  name                 = "subnet"
  resource_group_name  = azurerm_resource_group.main.name
  virtual_network_name = azurerm_virtual_network.main[count.index].name
  address_prefixes     = ["10.0.1.0/24"]
}

resource "azurerm_public_ip" "main" {
  count               = 167
  name                = "address-${count.index}"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  allocation_method   = "Static"
}
"#;

/// The requests to send to the group with this number.
type Requests<'a> = &'a dyn Fn(usize) -> Vec<(Call, Request)>;

fn main() {
    request_cost();
    share_of_an_apply();
}

/// Each figure is the best of several rounds on one thread. The first two columns visit the same
/// ten groups; the third visits 500 far apart, and so also pays for misses of the processor's cache.
fn request_cost() {
    let (mut few, mut many) = (fill(100 / PER_GROUP), fill(50_000 / PER_GROUP));
    let subnet = json!({ "properties": { "addressPrefix": "10.0.9.0/24" } });
    let extra = format!("{NETWORK}/subnets/extra");
    let cases: [(&str, Requests); 5] = [
        ("read a subnet", &|at| vec![call(Method::GET, at, &format!("{NETWORK}/subnets/0"), None)]),
        ("read a network", &|at| vec![call(Method::GET, at, NETWORK, None)]),
        ("list a group", &|at| vec![call(Method::GET, at, "/resources", None)]),
        ("list keys", &|at| {
            vec![call(Method::POST, at, &format!("{}/listKeys", account(at)), None)]
        }),
        ("create and delete", &|at| {
            vec![
                call(Method::PUT, at, &extra, Some(&subnet)),
                call(Method::DELETE, at, &extra, None),
            ]
        }),
    ];
    println!("request           | 100 resources | 50,000 resources | 50,000, scattered");
    for (name, requests) in cases {
        let few = microseconds(&mut few, requests, 100 / PER_GROUP);
        let same = microseconds(&mut many, requests, 100 / PER_GROUP);
        let scattered = microseconds(&mut many, requests, 50_000 / PER_GROUP);
        println!("{name:17} | {few:10.1} µs | {same:13.1} µs | {scattered:14.1} µs");
    }
}

/// The time of one request, when they are spread over this many groups.
fn microseconds(emulator: &mut Emulator, requests: Requests, groups: usize) -> f64 {
    let calls: Vec<_> = (0..500).flat_map(|turn| requests(turn * 7919 % groups)).collect();
    let round = |_| {
        let start = Instant::now();
        calls.iter().for_each(|call| send(emulator, call));
        start.elapsed()
    };
    let best: Duration = (0..15).map(round).min().unwrap_or_default();
    best.as_secs_f64() * 1e6 / calls.len() as f64
}

fn fill(groups: usize) -> Emulator {
    let mut emulator = Emulator::new(Catalog::builtin(), 0, Identity::default(), Polls::Immediate);
    let subnets: Value = (0..SUBNETS).map(|number| json!({ "name": number.to_string() })).collect();
    let plain = json!({ "location": "westeurope" });
    let network = json!({ "location": "westeurope", "properties": { "subnets": subnets } });
    for at in 0..groups {
        for (path, body) in [("", &plain), (&account(at), &plain), (NETWORK, &network)] {
            send(&mut emulator, &call(Method::PUT, at, path, Some(body)));
        }
    }
    assert_eq!(emulator.resources().count(), groups * PER_GROUP);
    emulator
}

fn account(group: usize) -> String {
    format!("/providers/Microsoft.Storage/storageAccounts/account{group}")
}

fn call(method: Method, group: usize, path: &str, body: Option<&Value>) -> (Call, Request) {
    let url = format!(
        "https://management.azure.com/subscriptions/s/resourceGroups/g{group}{path}?api-version=2024-01-01"
    );
    let mut request = Request::new(method, url.parse().expect("a URL"));
    if let Some(body) = body {
        request = request.with_json(body);
    }
    (Tracker::default().classify(&request), request)
}

fn send(emulator: &mut Emulator, (call, request): &(Call, Request)) {
    assert!(black_box(emulator.answer(call, request, Timestamp::UNIX_EPOCH)).status.is_success());
}

/// armtape's time is all that its process tree used, less what the command's did.
fn share_of_an_apply() {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools");
    if !cfg!(target_os = "linux") || !tools.join("bin/terraform").exists() {
        return println!(
            "the apply is skipped: it needs Linux and `scripts/tools terraform azurerm=4.74.0`"
        );
    }
    let folder = tempfile::tempdir().expect("a temporary folder");
    fs::write(folder.path().join("main.tf"), CONFIGURATION).expect("a writable folder");
    let run = |line: &str| {
        let status = Command::new("sh")
            .args(["-c", line])
            .current_dir(&folder)
            .env("ARMTAPE", env!("CARGO_BIN_EXE_armtape"))
            .env("TERRAFORM", tools.join("bin/terraform"))
            .env("TF_CLI_CONFIG_FILE", tools.join("terraformrc"))
            .env("CHECKPOINT_DISABLE", "1")
            .stdout(Stdio::null())
            .status();
        assert!(status.is_ok_and(|status| status.success()), "{line} failed");
    };
    run(r#""$TERRAFORM" init"#);
    run(
        r#""$ARMTAPE" emulate -- sh -c '"$TERRAFORM" apply -auto-approve && cat /proc/$$/stat >command' && cat /proc/$$/stat >all"#,
    );
    let [command, all] = ["command", "all"].map(|name| children_seconds(&folder.path().join(name)));
    let own = all - command;
    println!(
        "an apply of 500 resources: {all:.2} s of CPU, of which armtape {own:.2} s ({:.1}%)",
        100.0 * own / all
    );
}

/// `cutime` and `cstime` in a copy of `/proc/PID/stat`, which counts in hundredths of a second.
fn children_seconds(stat: &Path) -> f64 {
    let stat = fs::read_to_string(stat).expect("the shell wrote it");
    let ticks =
        stat.split(' ').skip(15).take(2).map(|ticks| ticks.parse::<f64>().expect("a number"));
    ticks.sum::<f64>() / 100.0
}
