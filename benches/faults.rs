//! What 100 rules that do not match add to the proxy's CPU time for a request.
//!
//! The request is the cheapest there is, a read of the emulator on a kept-alive connection, so the
//! share is the largest that a user could see. Linux only: CPU time comes from `/proc`.

#![allow(clippy::unwrap_used, reason = "a failed step should stop the benchmark")]

#[cfg(target_os = "linux")]
#[allow(dead_code, unused_imports, reason = "the harness has more than this needs")]
#[path = "../tests/product"]
mod product {
    pub mod support;
}

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
fn main() {
    let kinds: [(&str, fn(usize) -> String); 4] = [
        ("for other resource types", |n| format!("on = 'Microsoft.Example/kind{n}*'")),
        ("for other roles", |_| "role = ['poll', 'write']".to_owned()),
        ("for this request, but for a header or a body", measure::near_miss),
        ("of those three kinds", |n| match n % 3 {
            0 => format!("on = 'Microsoft.Example/kind{n}*'"),
            1 => "role = ['poll', 'write']".to_owned(),
            _ => measure::near_miss(n / 3),
        }),
    ];
    let mut proxies = vec![measure::Proxy::start(None)];
    proxies.extend(kinds.iter().map(|&(_, selector)| measure::Proxy::start(Some(selector))));
    // In turns, so that a change in the machine's load falls on all alike.
    let rounds: Vec<Vec<f64>> = (0..41)
        .map(|_| proxies.iter_mut().map(|proxy| proxy.microseconds(2000)).collect())
        .collect();
    let median = |of: &dyn Fn(&[f64]) -> f64| {
        let mut values: Vec<f64> = rounds.iter().map(|round| of(round)).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    println!("{:6.1} µs of CPU a request with no rules", median(&|round| round[0]));
    for ((name, _), index) in kinds.iter().zip(1..) {
        let added = median(&|round| (round[index] / round[0] - 1.0) * 100.0);
        println!("{:6.1} µs ({added:+.1}%) with 100 rules {name}", median(&|round| round[index]));
    }
}

#[cfg(target_os = "linux")]
mod measure {
    use std::fs;
    use std::io::{BufRead, BufReader, Read, Write};
    use std::net::TcpStream;

    use rustls::{ClientConnection, StreamOwned};
    use serde_json::json;

    use crate::product::support::{Folder, SUBSCRIPTION, Server};

    /// A selector that passes on role and resource, and fails on its last test.
    pub fn near_miss(number: usize) -> String {
        match number % 3 {
            0 => format!("where.headers.user-agent = '*client-{number}*'"),
            1 => format!("where.query.api-version = '19{number:02}-*'"),
            _ => format!("where.body.has = 'properties.field{number}'"),
        }
    }

    pub struct Proxy {
        server: Server,
        stream: BufReader<StreamOwned<ClientConnection, TcpStream>>,
        request: String,
        _folder: Folder,
    }

    impl Proxy {
        pub fn start(selector: Option<fn(usize) -> String>) -> Self {
            let folder = Folder::new();
            let rules = (0..100).filter_map(|number| Some(selector?(number)));
            let rules: String =
                rules.map(|it| format!("[[rule]]\n{it}\nreply.status = 500\nskip = 1\n")).collect();
            folder.write("rules.toml", &rules);
            let server = Server::start(
                &folder,
                if rules.is_empty() { "emulate" } else { "emulate --faults rules.toml" },
            );
            let url = format!("{SUBSCRIPTION}/resourceGroups/shop?api-version=2024-05-01");
            // The rules for writes skip this one.
            assert_eq!(server.put(&url, &json!({ "location": "westeurope" })).status, 201);
            let agent = "HashiCorp/go-azure-sdk (Go-http-Client/1.1 resourcegroups/2023-07-01) HashiCorp Terraform/1.15.5 terraform-provider-azurerm/4.74.0";
            let request = format!(
                "GET {url} HTTP/1.1\r\nHost: management.azure.com\r\nUser-Agent: {agent}\r\n\r\n"
            );
            let stream = BufReader::new(server.connect("management.azure.com").unwrap());
            Self { server, stream, request, _folder: folder }
        }

        /// The proxy's CPU time for each of this many reads.
        pub fn microseconds(&mut self, reads: u32) -> f64 {
            let before = self.cpu_nanoseconds();
            (0..reads).for_each(|_| self.read());
            (self.cpu_nanoseconds() - before) as f64 / 1000.0 / f64::from(reads)
        }

        fn read(&mut self) {
            self.stream.get_mut().write_all(self.request.as_bytes()).unwrap();
            let lines = self.stream.by_ref().lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            assert!(head[0].contains("200"), "{head:?}");
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            self.stream.read_exact(&mut vec![0; length.unwrap().parse().unwrap()]).unwrap();
        }

        fn cpu_nanoseconds(&self) -> u64 {
            let threads = fs::read_dir(format!("/proc/{}/task", self.server.child.id())).unwrap();
            let stats =
                threads.filter_map(|it| fs::read_to_string(it.ok()?.path().join("schedstat")).ok());
            stats.map(|stat| stat.split(' ').next().unwrap().parse::<u64>().unwrap()).sum()
        }
    }
}
