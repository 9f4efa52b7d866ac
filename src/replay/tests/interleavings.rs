//! A made-up Terraform applies and destroys in a random valid order. The emulator gives the
//! recording, and then says what each answer of the replay should have been.

use std::collections::BTreeSet;

use fastrand::Rng;
use jiff::Timestamp;

use super::*;
use crate::emulate::{Catalog, Emulator, Polls};

struct Resource {
    /// What is written: for a rule, its load balancer.
    path: String,
    rule: Option<String>,
    body: Value,
    needs: Vec<usize>,
}

fn configuration(rng: &mut Rng, subscription: u8, suffix: &str) -> (Vec<Resource>, Vec<String>) {
    let group = format!(
        "/subscriptions/00000000-0000-4000-8000-00000000000{subscription}/resourceGroups/shop-{suffix}"
    );
    let network = |path: &str| format!("{group}/providers/Microsoft.Network/{path}");
    let located = |properties: Value| json!({ "location": "westeurope", "properties": properties });
    let plain = |path, body, needs| Resource { path, rule: None, body, needs };
    let mut resources = vec![
        plain(group.clone(), located(json!({})), vec![]),
        plain(
            network("virtualNetworks/main"),
            located(json!({ "addressSpace": { "addressPrefixes": ["10.0.0.0/16"] } })),
            vec![0],
        ),
        plain(network("loadBalancers/main"), located(json!({})), vec![0]),
    ];
    for number in 0..rng.u8(1..5) {
        let subnet = json!({ "properties": { "addressPrefix": format!("10.0.{number}.0/24") } });
        resources.push(plain(
            network(&format!("virtualNetworks/main/subnets/s{number}")),
            subnet,
            vec![1],
        ));
    }
    for number in 0..rng.u8(1..4) {
        resources.push(plain(
            network(&format!("publicIPAddresses/address{number}-{suffix}")),
            located(json!({ "idleTimeoutInMinutes": 4 + number })),
            vec![0],
        ));
    }
    for number in 0..rng.u8(1..6) {
        let body = json!({ "name": format!("r{number}"), "properties": { "protocol": "Tcp", "port": number } });
        resources.push(Resource {
            path: network("loadBalancers/main"),
            rule: Some(format!("r{number}")),
            body,
            needs: vec![2],
        });
    }
    (
        resources,
        vec![
            network("virtualNetworks/main"),
            network("virtualNetworks/main/subnets"),
            network("publicIPAddresses"),
            network("loadBalancers/main"),
        ],
    )
}

/// Each resource is a read, a write, its polls and a read, and those of different resources interleave.
fn run(
    resources: &[Resource],
    watched: &[String],
    rng: &mut Rng,
    mut send: impl FnMut(Request) -> Response,
) {
    let mut call = |method: &str, path: &str, body: &Value| {
        send(request(&format!("{method} {path}?api-version=2024-01-01"), body))
    };
    for is_destroy in [false, true] {
        let mut steps = vec![0; resources.len()];
        let (mut reads, mut polls) =
            (vec![Value::Null; resources.len()], vec![None; resources.len()]);
        loop {
            let waits_for = |one: usize, other: usize| {
                if is_destroy {
                    resources[other].needs.contains(&one)
                } else {
                    resources[one].needs.contains(&other)
                }
            };
            let is_locked_by = |one: usize, other: usize| {
                one != other
                    && resources[one].path == resources[other].path
                    && (1..4).contains(&steps[other])
            };
            let is_ready = |&one: &usize| {
                steps[one] < 4
                    && (0..resources.len()).all(|other| {
                        (steps[other] == 4 || !waits_for(one, other)) && !is_locked_by(one, other)
                    })
            };
            let Some(index) = rng.choice((0..resources.len()).filter(is_ready).collect::<Vec<_>>())
            else {
                break;
            };
            let Resource { path, rule, body, .. } = &resources[index];
            match (steps[index], &polls[index]) {
                (3, _) if is_destroy => {}
                (0 | 3, _) => reads[index] = call("GET", path, &Value::Null).body.json().unwrap(),
                (1, _) => {
                    let response = match rule {
                        Some(rule) => {
                            let probes =
                                reads[index]["properties"]["probes"].as_array_mut().unwrap();
                            probes.retain(|probe| probe["name"] != **rule);
                            probes.extend((!is_destroy).then(|| body.clone()));
                            call("PUT", path, &reads[index])
                        }
                        None if is_destroy => call("DELETE", path, &Value::Null),
                        None => call("PUT", path, body),
                    };
                    let url = response.header(ASYNC_OPERATION).or(response.header("location"));
                    polls[index] =
                        url.map(|url| url.parse::<http::Uri>().unwrap().path().to_owned());
                }
                (_, Some(url)) => drop(call("GET", url, &Value::Null)),
                (_, None) => {}
            }
            steps[index] += 1;
        }
        for _ in 0..if is_destroy { 0 } else { rng.u8(1..4) } {
            watched.iter().for_each(|path| drop(call("GET", path, &Value::Null)));
        }
    }
}

fn emulator() -> impl FnMut(&Request) -> Response {
    let (mut emulator, tracker) = (
        Emulator::new(Catalog::builtin(), 0, Identity::default(), Polls::Immediate),
        Tracker::default(),
    );
    move |request| emulator.answer(&tracker.classify(request), request, Timestamp::UNIX_EPOCH)
}

/// The status, and the IDs of the resource and of everything listed in it.
fn gist(response: &Response) -> (StatusCode, BTreeSet<String>) {
    let ids =
        response.body.text().unwrap().split('"').filter(|text| text.contains("/resourceGroups/"));
    (response.status, ids.map(str::to_owned).collect())
}

#[test]
fn any_valid_order_replays_as_azure_would_have_answered() {
    for seed in 0..60 {
        let (mut exchanges, mut azure) = (Vec::new(), emulator());
        let (resources, watched) = configuration(&mut Rng::with_seed(seed), 1, "k3v9x");
        run(&resources, &watched, &mut Rng::with_seed(seed), |request| {
            let response = azure(&request);
            assert!(response.status.is_success() || response.status == 404, "{response:?}");
            exchanges.push(Exchange::new(request, response.clone(), Origin::Emulator));
            response
        });

        let (mut client, mut azure) = (Client::of(exchanges), emulator());
        let (resources, watched) = configuration(&mut Rng::with_seed(seed), 2, "p7q2m");
        let mut true_poll = HashMap::default();
        run(&resources, &watched, &mut Rng::with_seed(!seed), |request| {
            let outcome = client.ask(&request).unwrap_or_else(|miss| panic!("seed {seed}: {miss}"));
            let response = outcome.response().unwrap().clone();
            let polling_url = |response: &Response| {
                Some(
                    response
                        .header(ASYNC_OPERATION)
                        .or(response.header("location"))?
                        .parse::<http::Uri>()
                        .unwrap(),
                )
            };
            let url = true_poll.get(request.url.path()).cloned().unwrap_or(request.url.clone());
            let truth = azure(&Request { url, ..request.clone() });
            true_poll.extend(
                polling_url(&response).map(|url| url.path().to_owned()).zip(polling_url(&truth)),
            );
            assert_eq!(
                gist(&response),
                gist(&truth),
                "seed {seed}: {} {}",
                request.method,
                request.url
            );
            response
        });
    }
}
