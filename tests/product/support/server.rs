//! armtape in server mode, and a client plain enough to see the bytes on the wire.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;
use tempfile::TempDir;

use super::{ARMTAPE, Folder, Ran};

/// A running server, killed when dropped.
pub struct Server {
    pub child: Child,
    /// What its `--env-file` holds.
    pub environment: HashMap<String, String>,
    tls: Arc<ClientConfig>,
    scratch: TempDir,
}

impl Server {
    /// Starts `armtape ARGUMENTS` and waits until it is ready.
    pub fn start(folder: &Folder, arguments: &str) -> Self {
        Self::start_with(folder, arguments, &HashMap::new())
    }

    /// With another server's [`Self::environment`], that server stands in for Azure.
    pub fn start_with(
        folder: &Folder,
        arguments: &str,
        environment: &HashMap<String, String>,
    ) -> Self {
        Self::spawn(folder.command(ARMTAPE).envs(environment), arguments)
    }

    /// After a line of shell, such as `ulimit`.
    pub fn start_limited(folder: &Folder, limits: &str, arguments: &str) -> Self {
        Self::spawn(
            folder.command("sh").args(["-c", &format!("{limits}; exec \"$0\" \"$@\""), ARMTAPE]),
            arguments,
        )
    }

    fn spawn(command: &mut Command, arguments: &str) -> Self {
        let scratch = TempDir::new().unwrap();
        let (ready, log) = (scratch.path().join("env"), scratch.path().join("stderr"));
        let mut child = command
            .env("TMPDIR", scratch.path())
            .args(shlex::split(arguments).unwrap())
            .arg("--env-file")
            .arg(&ready)
            .stdout(File::create(scratch.path().join("stdout")).unwrap())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let started = Instant::now();
        while !ready.exists() {
            let stuck = child.try_wait().unwrap().is_some() || started.elapsed() > PATIENCE;
            assert!(
                !stuck,
                "armtape {arguments} did not start:\n{}",
                fs::read_to_string(&log).unwrap()
            );
            std::thread::sleep(Duration::from_millis(2));
        }
        let lines = fs::read_to_string(ready).unwrap();
        let environment: HashMap<String, String> = lines
            .lines()
            .map(|line| line.split_once('=').unwrap())
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(&environment["SSL_CERT_FILE"]).unwrap()).unwrap();
        let tls = Arc::new(
            ClientConfig::builder_with_provider(
                rustls::crypto::aws_lc_rs::default_provider().into(),
            )
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth(),
        );
        Self { child, environment, tls, scratch }
    }

    /// `host:port`.
    pub fn address(&self) -> &str {
        self.environment["HTTPS_PROXY"].trim_start_matches("http://")
    }

    pub fn get(&self, url: &str) -> Answer {
        self.send("GET", url, &[], b"").unwrap()
    }

    pub fn put(&self, url: &str, body: &Value) -> Answer {
        self.send("PUT", url, &[("Content-Type", "application/json")], body.to_string().as_bytes())
            .unwrap()
    }

    /// One request on a new connection. A URL that starts with a slash is on ARM.
    pub fn send(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> io::Result<Answer> {
        let url: http::Uri = url.parse().unwrap();
        let host = url.host().unwrap_or("management.azure.com");
        let mut stream = self.connect(host)?;
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (path, length) = (url.path_and_query().unwrap(), body.len());
        let head = format!(
            "{method} {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
        );
        stream.write_all(&[head.as_bytes(), body].concat())?;
        let mut raw = Vec::new();
        stream.read_to_end(&mut raw)?;
        Answer::parse(&raw)
    }

    /// A TLS connection through the proxy, with the certificate verified.
    pub fn connect(&self, host: &str) -> io::Result<StreamOwned<ClientConnection, TcpStream>> {
        let mut socket = TcpStream::connect(self.address())?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.write_all(
            format!("CONNECT {host}:443 HTTP/1.1\r\nHost: {host}:443\r\n\r\n").as_bytes(),
        )?;
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            let mut byte = [0];
            socket.read_exact(&mut byte)?;
            head.extend(byte);
        }
        if !head.starts_with(b"HTTP/1.1 200") {
            return Err(io::Error::other(String::from_utf8_lossy(&head)));
        }
        let connection =
            ClientConnection::new(self.tls.clone(), host.to_owned().try_into().unwrap()).unwrap();
        Ok(StreamOwned::new(connection, socket))
    }

    /// Ends it with SIGTERM, as a CI job would.
    pub fn stop(mut self) -> Ran {
        let pid = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
        let status = self.child.wait().unwrap().code();
        let read = |name| fs::read_to_string(self.scratch.path().join(name)).unwrap();
        Ran { status, stdout: read("stdout"), stderr: read("stderr") }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A response as it came: a chunked body still has its chunk sizes.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn parse(raw: &[u8]) -> io::Result<Self> {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(length) = response.parse(raw).map_err(io::Error::other)?
        else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        let pair = |header: &httparse::Header| {
            (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into())
        };
        Ok(Self {
            status: response.code.unwrap(),
            headers: response.headers.iter().map(pair).collect(),
            body: raw[length..].to_vec(),
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|error| panic!("{error}: {} {}", self.status, self.text()))
    }
}

const PATIENCE: Duration = Duration::from_secs(60);
