//! A company proxy with a stand-in for Azure behind it, which a test scripts down to the byte.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::Folder;

pub type Connection = BufReader<StreamOwned<ServerConnection, TcpStream>>;

pub struct Upstream {
    /// Makes armtape go through it and trust it.
    pub environment: HashMap<String, String>,
    /// The head of each CONNECT.
    pub connects: Arc<Mutex<Vec<String>>>,
}

impl Upstream {
    /// Calls `answer` with the head of each HTTP/1.1 request; it reads the body and writes the rest.
    pub fn start(
        folder: &Folder,
        answer: impl Fn(&str, &mut Connection) + Send + Sync + 'static,
    ) -> Self {
        Self::serving(folder, "http/1.1", move |socket, tls| {
            let mut connection =
                BufReader::new(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket));
            while let Some(head) = read_head(&mut connection) {
                answer(&head, &mut connection);
            }
        })
    }

    /// Hands over each socket once its CONNECT is answered.
    pub fn serving(
        folder: &Folder,
        protocol: &str,
        serve: impl Fn(TcpStream, Arc<ServerConfig>) + Send + Sync + 'static,
    ) -> Self {
        let own = rcgen::generate_simple_self_signed(
            ["management.azure.com", "login.microsoftonline.com", "a.blob.core.windows.net"]
                .map(String::from),
        )
        .unwrap();
        folder.write("upstream.pem", own.cert.pem());
        let builder = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
        let mut tls = builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![own.cert.into()], key)
            .unwrap();
        tls.alpn_protocols = vec![protocol.into()];
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let environment = HashMap::from([
            (
                "HTTPS_PROXY".into(),
                format!("http://staff:open-sesame@{}", listener.local_addr().unwrap()),
            ),
            ("SSL_CERT_FILE".into(), folder.path("upstream.pem").display().to_string()),
        ]);
        let connects = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::new((serve, Arc::new(tls), connects.clone()));
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || {
                    let Some(head) = read_head(&mut BufReader::new(&socket)) else { return };
                    shared.2.lock().unwrap().push(head);
                    socket.set_nodelay(true).unwrap();
                    socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                    shared.0(socket, shared.1.clone());
                });
            }
        });
        Self { environment, connects }
    }
}

fn read_head(source: &mut impl BufRead) -> Option<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        source.read_line(&mut head).ok().filter(|length| *length > 0)?;
    }
    Some(head)
}

/// Reads the body that `head` announces.
pub fn read_body(head: &str, connection: &mut Connection) -> Vec<u8> {
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "))
        .map_or(0, |length| length.parse().unwrap());
    let mut body = vec![0; length];
    connection.read_exact(&mut body).unwrap();
    body
}

/// Writes a 200. `headers` are whole lines.
pub fn respond(connection: &mut Connection, headers: &str, body: &[u8]) {
    let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
    let _ = connection.get_mut().write_all(&[head.as_bytes(), body].concat());
}
