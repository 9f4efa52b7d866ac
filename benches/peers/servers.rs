//! Starts each peer as its users would, and reads what it costs from `/proc`.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::load;
use crate::traffic::{HOST, Traffic};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    Armtape,
    /// The floor: direct TLS, one fixed answer and no look-up.
    Nginx,
    Mitmproxy,
    Mockttp,
}

impl Peer {
    pub const ALL: [Self; 4] = [Self::Armtape, Self::Nginx, Self::Mitmproxy, Self::Mockttp];

    pub fn name(self) -> &'static str {
        match self {
            Self::Armtape => "armtape",
            Self::Nginx => "nginx",
            Self::Mitmproxy => "mitmproxy",
            Self::Mockttp => "mockttp",
        }
    }
}

pub struct Server {
    pub peer: Peer,
    pub port: u16,
    /// From the start of the process to its first right answer.
    pub start: Duration,
    child: Child,
    folder: TempDir,
}

impl Server {
    pub fn replaying(peer: Peer, traffic: &Traffic) -> Self {
        Self::launch(peer, traffic, |port| match peer {
            Peer::Armtape => {
                armtape(&["replay", traffic.file("cassette.json").to_str().unwrap()], port)
            }
            Peer::Nginx => nginx(traffic, port),
            Peer::Mitmproxy => {
                // Making its own file and its CA is not part of its start.
                let flows = traffic.made("flows", |flows| {
                    assert!(
                        mitmdump(traffic, port)
                            .arg("-nr")
                            .arg(traffic.har())
                            .arg("-w")
                            .arg(flows)
                            .status()
                            .unwrap()
                            .success()
                    )
                });
                let mut command = mitmdump(traffic, port);
                command
                    .args([
                        "--set",
                        "server_replay_reuse=true",
                        "--set",
                        "server_replay_extra=400",
                        "-S",
                    ])
                    .arg(flows);
                command
            }
            Peer::Mockttp => {
                let answers = traffic.made("answers.json", |path| {
                    fs::write(path, serde_json::to_vec(&traffic.answers).unwrap()).unwrap()
                });
                let mut command = Command::new("node");
                command
                    .arg(checkout("benches/peers/mockttp.cjs"))
                    .arg(answers)
                    .arg(port.to_string())
                    .env("NODE_PATH", checkout(".tools/npm/node_modules"));
                command
            }
        })
    }

    pub fn recording(peer: Peer, azure: &Self, traffic: &Traffic) -> Self {
        let upstream = format!("http://127.0.0.1:{}", azure.port);
        Self::launch(peer, traffic, |port| {
            if peer == Peer::Armtape {
                let mut command = armtape(&["record", "benchmark"], port);
                command
                    .env("HTTPS_PROXY", upstream)
                    .env("NO_PROXY", "")
                    .env("SSL_CERT_FILE", azure.certificate(traffic).unwrap());
                return command;
            }
            let trust = format!(
                "ssl_verify_upstream_trusted_ca={}",
                azure.certificate(traffic).unwrap().display()
            );
            let mut command = mitmdump(traffic, port);
            command.args([
                "--mode",
                &format!("upstream:{upstream}"),
                "--set",
                &trust,
                "-w",
                "flows",
            ]);
            command
        })
    }

    fn launch(peer: Peer, traffic: &Traffic, command: impl FnOnce(u16) -> Command) -> Self {
        let (port, folder) = (
            TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
            TempDir::new().unwrap(),
        );
        let mut command = command(port);
        command
            .current_dir(folder.path())
            .env("TMPDIR", folder.path())
            .stdout(Stdio::null())
            .stderr(fs::File::create(folder.path().join("log")).unwrap());
        let started = Instant::now();
        let child = command.spawn().unwrap_or_else(|error| {
            panic!("{}: {error}; scripts/bench installs the peers", peer.name())
        });
        let mut server = Self { peer, port, start: Duration::ZERO, child, folder };
        while load::first_answer(&server, traffic).is_err() {
            let is_stuck = server.child.try_wait().unwrap().is_some()
                || started.elapsed() > Duration::from_secs(120);
            assert!(
                !is_stuck,
                "{} did not start: {}",
                peer.name(),
                fs::read_to_string(server.folder.path().join("log")).unwrap()
            );
            std::thread::sleep(Duration::from_micros(500));
        }
        server.start = started.elapsed();
        server
    }

    /// The file whose first certificate its clients must trust, once that is known.
    pub fn certificate(&self, traffic: &Traffic) -> Option<PathBuf> {
        Some(match self.peer {
            Peer::Armtape => fs::read_to_string(self.folder.path().join("env"))
                .ok()?
                .lines()
                .find_map(|line| line.strip_prefix("SSL_CERT_FILE="))?
                .into(),
            Peer::Nginx => traffic.file("nginx.pem"),
            Peer::Mitmproxy => traffic.file("mitmproxy/mitmproxy-ca-cert.pem"),
            Peer::Mockttp => self.folder.path().join("ca.pem"),
        })
    }

    /// User and system time, of all its threads.
    pub fn cpu(&self) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap();
        let ticks: u64 = stat
            .rsplit(") ")
            .next()
            .unwrap()
            .split(' ')
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().unwrap())
            .sum();
        Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second())
    }

    pub fn peak_megabytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap()
            .trim()
            .trim_end_matches(" kB")
            .parse::<u64>()
            .unwrap()
            / 1000
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn armtape(arguments: &[&str], port: u16) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_armtape"));
    command.args(arguments).args(["--listen", &port.to_string(), "--env-file", "env"]);
    command
}

fn mitmdump(traffic: &Traffic, port: u16) -> Command {
    let mut command = Command::new(checkout(".tools/bin/mitmdump"));
    command.args([
        "-q",
        "--listen-host",
        "127.0.0.1",
        "-p",
        &port.to_string(),
        "--set",
        &format!("confdir={}", traffic.file("mitmproxy").display()),
    ]);
    // Without these it would connect to the real host.
    command.args(["--set", "connection_strategy=lazy", "--set", "upstream_cert=false"]);
    command
}

fn nginx(traffic: &Traffic, port: u16) -> Command {
    let pem = traffic.made("nginx.pem", |path| {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let certificate =
            rcgen::CertificateParams::new([HOST.to_owned()]).unwrap().self_signed(&key).unwrap();
        fs::write(path, certificate.pem() + &key.serialize_pem()).unwrap();
    });
    let (pem, body, file) = (pem.display(), &traffic.answers[0].1, traffic.file("nginx.conf"));
    let configuration = format!(
        "daemon off; master_process off; pid {pem}.pid; events {{}}
         http {{ access_log off; keepalive_requests 100000000; default_type application/json;
           server {{ listen 127.0.0.1:{port} ssl; ssl_protocols TLSv1.3; ssl_session_tickets off; ssl_certificate {pem}; ssl_certificate_key {pem};
             location / {{ return 200 '{body}'; }} }} }}"
    );
    fs::write(&file, configuration).unwrap();
    let mut command = Command::new("nginx");
    command.args(["-e", "stderr", "-c"]).arg(file);
    command
}

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
