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
    use measure::{Proxy, Reads, Selector, near_miss, other_role, other_type};

    let kinds: [(&str, Selector); 4] = [
        ("for other resource types", other_type),
        ("for other roles", other_role),
        ("that fail only on a header, the query or the body", near_miss),
        ("of those three kinds", |n| [other_type, other_role, near_miss][n % 3](n / 3)),
    ];
    let mut proxies = vec![Proxy::start(None)];
    proxies.extend(kinds.iter().map(|&(_, selector)| Proxy::start(Some(selector))));
    for (reads, title) in [(Reads::Same, "One resource"), (Reads::New, "A new resource each time")]
    {
        // In turns, so that a change in the machine's load falls on all alike.
        let mut round = || proxies.iter_mut().map(|proxy| proxy.microseconds(reads)).collect();
        let rounds: Vec<Vec<f64>> = (0..61).map(|_| round()).collect();
        let median = |of: &dyn Fn(&[f64]) -> f64| {
            let mut values: Vec<f64> = rounds.iter().map(|round| of(round)).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        println!("{title}: CPU a request\n{:6.1} µs with no rules", median(&|round| round[0]));
        for ((name, _), index) in kinds.iter().zip(1..) {
            let added = median(&|round| (round[index] / round[0] - 1.0) * 100.0);
            let each = median(&|round| round[index]);
            println!("{each:6.1} µs ({added:+.1}%) with 100 rules {name}");
        }
    }
}

#[cfg(target_os = "linux")]
mod measure {
    use std::fs;
    use std::io::{BufRead, BufReader, Read, Write};
    use std::net::TcpStream;

    use rustls::{ClientConnection, StreamOwned};
    use serde_json::json;

    use crate::product::support::{Folder, Server, group};

    /// The selector of the rule with this number.
    pub type Selector = fn(usize) -> String;

    #[derive(Clone, Copy)]
    pub enum Reads {
        Same,
        /// Patterns are tried once for each resource, so this is their worst case.
        New,
    }

    pub fn other_type(number: usize) -> String {
        format!("on = 'Microsoft.Example/kind{number}*'")
    }

    pub fn other_role(_: usize) -> String {
        "role = ['poll', 'delete']".to_owned()
    }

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
        sent: u32,
        _folder: Folder,
    }

    impl Proxy {
        pub fn start(selector: Option<Selector>) -> Self {
            let folder = Folder::new();
            let rules = (0..100).filter_map(|number| Some(selector?(number)));
            let rules: String =
                rules.map(|it| format!("[[rule]]\n{it}\nreply.status = 500\n")).collect();
            folder.write("rules.toml", &rules);
            let arguments =
                if rules.is_empty() { "emulate" } else { "emulate --faults rules.toml" };
            let server = Server::start(&folder, arguments);
            assert_eq!(server.put(&group(0), &json!({ "location": "westeurope" })).status, 201);
            let stream = BufReader::new(server.connect("management.azure.com").unwrap());
            Self { server, stream, sent: 0, _folder: folder }
        }

        /// The proxy's CPU time for each read of one round.
        pub fn microseconds(&mut self, reads: Reads) -> f64 {
            let before = self.cpu_nanoseconds();
            for _ in 0..ROUND {
                self.sent += 1;
                match reads {
                    Reads::Same => self.read(&group(0), "200"),
                    Reads::New => self.read(&group(self.sent), "404"),
                }
            }
            (self.cpu_nanoseconds() - before) as f64 / 1000.0 / f64::from(ROUND)
        }

        fn read(&mut self, url: &str, status: &str) {
            let request = format!(
                "GET {url} HTTP/1.1\r\nHost: management.azure.com\r\nUser-Agent: {AGENT}\r\n\r\n"
            );
            self.stream.get_mut().write_all(request.as_bytes()).unwrap();
            let lines = self.stream.by_ref().lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            assert!(head[0].contains(status), "{head:?}");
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

    const ROUND: u32 = 500;
    /// Not go-azure-sdk's, whose repeated reads are taken for a stuck poller and slowed down.
    const AGENT: &str = "Go/go1.20.5 (amd64-linux) go-autorest/v14.2.1 Azure-SDK-For-Go/v66.0.0 \
                         HashiCorp Terraform/1.15.5 terraform-provider-azurerm/3.62.1";
}
