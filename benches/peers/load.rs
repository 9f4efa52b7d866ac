//! The clients: one that asks for every URL and compares every body, and hey for Go's handshakes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::servers::{Peer, Server};
use crate::traffic::{HOST, Traffic};

pub struct Connections(pub usize);

type Stream = BufReader<StreamOwned<ClientConnection, TcpStream>>;

/// Asks for random URLs for a while, and returns how many it asked for.
pub fn kept_alive(
    server: &Server,
    traffic: &Traffic,
    Connections(connections): Connections,
    time: Duration,
) -> usize {
    let choices = if server.peer == Peer::Nginx { 1 } else { traffic.answers.len() };
    let client = || {
        let (mut stream, started) = (connect(server, traffic).unwrap(), Instant::now());
        let answers = std::iter::repeat_with(|| &traffic.answers[fastrand::usize(..choices)]);
        answers
            .take_while(|_| started.elapsed() < time)
            .map(|answer| ask(&mut stream, answer).unwrap())
            .count()
    };
    std::thread::scope(|scope| {
        (0..connections)
            .map(|_| scope.spawn(client))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|client| client.join().unwrap())
            .sum()
    })
}

/// The same with a new connection each time, as azurerm 4.x makes. hey knows one URL, and counts bytes.
pub fn handshakes(server: &Server, traffic: &Traffic, time: Duration) -> usize {
    let (path, body) = &traffic.answers[0];
    let mut hey = Command::new("hey");
    hey.args([
        "-z",
        &format!("{}ms", time.as_millis()),
        "-c",
        "10",
        "-disable-compression",
        "-disable-keepalive",
    ]);
    match server.peer {
        Peer::Nginx => hey.arg(format!("https://127.0.0.1:{}{path}", server.port)),
        _ => hey.args([
            "-x",
            &format!("http://127.0.0.1:{}", server.port),
            &format!("https://{HOST}{path}"),
        ]),
    };
    let report = String::from_utf8(hey.output().expect("hey is installed").stdout).unwrap();
    let number_after = |label| {
        report
            .split(label)
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next()?.parse::<usize>().ok())
            .unwrap_or(0)
    };
    let requests = number_after("[200]");
    assert!(
        requests > 0
            && number_after("Total data:") == requests * body.len()
            && !report.contains("Error distribution"),
        "{report}"
    );
    requests
}

pub fn first_answer(server: &Server, traffic: &Traffic) -> io::Result<()> {
    ask(&mut connect(server, traffic)?, &traffic.answers[0])
}

fn connect(server: &Server, traffic: &Traffic) -> io::Result<Stream> {
    let mut socket = TcpStream::connect(("127.0.0.1", server.port))?;
    socket.set_nodelay(true)?;
    if server.peer != Peer::Nginx {
        socket.write_all(
            format!("CONNECT {HOST}:443 HTTP/1.1\r\nHost: {HOST}:443\r\n\r\n").as_bytes(),
        )?;
        read_head(&mut BufReader::new(&socket))?;
    }
    let mut roots = RootCertStore::empty();
    let certificate =
        CertificateDer::from_pem_file(server.certificate(traffic).ok_or(io::ErrorKind::NotFound)?);
    roots.add(certificate.map_err(io::Error::other)?).unwrap();
    let builder =
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let tls = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(BufReader::new(StreamOwned::new(
        ClientConnection::new(tls.into(), HOST.try_into().unwrap()).unwrap(),
        socket,
    )))
}

fn ask(stream: &mut Stream, (path, expected): &(String, String)) -> io::Result<()> {
    stream.get_mut().write_all(
        format!("GET {path} HTTP/1.1\r\nHost: {HOST}\r\nUser-Agent: benchmark\r\n\r\n").as_bytes(),
    )?;
    let head = read_head(stream)?.to_ascii_lowercase();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "))
        .map_or(0, |length| length.parse().unwrap());
    let mut body = vec![0; length];
    stream.read_exact(&mut body)?;
    assert!(
        head.starts_with("http/1.1 200") && body == expected.as_bytes(),
        "{path} got {head}{}",
        String::from_utf8_lossy(&body)
    );
    Ok(())
}

fn read_head(source: &mut impl BufRead) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if source.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}
