//! The requests and answers that every peer is given, in the file that each reads.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use armtape::cassette::Cassette;
use armtape::exchange::{Exchange, Origin, Request, Response};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Traffic {
    /// Each path, with the body that it must get.
    pub answers: Vec<(String, String)>,
    folder: TempDir,
}

impl Traffic {
    /// Load balancers of 2 KB each, shaped as ARM's are.
    pub fn uniform(exchanges: usize) -> Self {
        Self::of((0..exchanges).map(|number| {
            let id = id(number);
            let rule = |port: u16| {
                let properties = json!({
                    "provisioningState": "Succeeded", "protocol": "Tcp", "frontendPort": port, "backendPort": port, "idleTimeoutInMinutes": 4,
                    "frontendIPConfiguration": { "id": format!("{id}/frontendIPConfigurations/front") },
                });
                json!({ "name": format!("rule-{port}"), "id": format!("{id}/loadBalancingRules/rule-{port}"), "properties": properties })
            };
            json!({
                "name": format!("balancer-{number:06}"), "id": id, "type": "Microsoft.Network/loadBalancers", "location": "westeurope",
                "sku": { "name": "Standard", "tier": "Regional" }, "tags": { "stage": "benchmark" },
                "properties": { "provisioningState": "Succeeded", "loadBalancingRules": ([80, 443, 8080].map(rule)) },
            })
        }))
    }

    /// The JSON answers in a folder of real recordings.
    pub fn real(corpus: &Path) -> Self {
        let files =
            walkdir::WalkDir::new(corpus).min_depth(2).sort_by_file_name().into_iter().flatten();
        let exchanges = files.flat_map(|file| {
            armtape::import::read(File::open(file.path()).unwrap()).unwrap().exchanges
        });
        Self::of(exchanges.filter_map(|exchange| {
            exchange.outcome.response()?.body.json().filter(Value::is_object)
        }))
    }

    fn of(bodies: impl Iterator<Item = Value>) -> Self {
        let answers = bodies.enumerate().map(|(number, body)| {
            (format!("{}?api-version=2024-05-01", id(number)), body.to_string())
        });
        let traffic = Self { answers: answers.collect(), folder: TempDir::new().unwrap() };
        // As in any real cassette, the subscription is a stand-in, so each answer has to be rewritten.
        let cassette = Cassette { exchanges: traffic.exchanges(STAND_IN), ..Cassette::default() };
        cassette
            .write_json(BufWriter::new(File::create(traffic.file("cassette.json")).unwrap()))
            .unwrap();
        traffic
    }

    fn exchanges(&self, subscription: &str) -> Vec<Exchange> {
        let exchange = |(path, body): &(String, String)| {
            let url = format!("https://{HOST}{}", path.replace(SUBSCRIPTION, subscription));
            let response = Response {
                body: body.replace(SUBSCRIPTION, subscription).into(),
                ..Response::json(StatusCode::OK, &Value::Null)
            };
            Exchange::new(
                Request::new(Method::GET, url.parse().unwrap()),
                response,
                Origin::Emulator,
            )
        };
        self.answers.iter().map(exchange).collect()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A file that is made when it is first wanted.
    pub fn made(&self, name: &str, make: impl FnOnce(&Path)) -> PathBuf {
        let path = self.file(name);
        if !path.exists() {
            make(&path);
        }
        path
    }

    pub fn har(&self) -> PathBuf {
        self.made("traffic.har", |path| {
            fs::write(path, armtape::har::export(&self.exchanges(SUBSCRIPTION), "")).unwrap()
        })
    }
}

fn id(number: usize) -> String {
    format!(
        "/subscriptions/{SUBSCRIPTION}/resourceGroups/benchmark/providers/Microsoft.Network/loadBalancers/balancer-{number:06}"
    )
}

pub const HOST: &str = "management.azure.com";
const SUBSCRIPTION: &str = "5e5e5e5e-1234-4321-8888-0123456789ab";
const STAND_IN: &str = "7a7a7a7a-5678-4765-9999-ba9876543210";
