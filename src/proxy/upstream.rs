//! The client that takes requests on to their real host, with its certificate always verified.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use http::{HeaderValue, Method, StatusCode};
use http_body_util::{Either, Full};
use hyper::body::Body as _;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;

use super::{BoxError, Dialer, Verbatim, causes, incoming};
use crate::error::{Error, Explain, Result};
use crate::exchange::{Cut, Failure, Outcome, Request, Response};

/// A pool of HTTP/1.1 and HTTP/2 connections.
pub struct Upstream(Client<HttpsConnector<Dialer>, Either<Full<Bytes>, Verbatim>>);

impl Upstream {
    /// Trusts the system's roots and those in `bundle`.
    pub fn new(dialer: Dialer, bundle: Option<&Path>) -> Result<Self> {
        let tls = tls(bundle).explain(
            "cannot load the certificates to verify Azure with",
            "point SSL_CERT_FILE at a readable PEM bundle",
        )?;
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_only()
            .enable_all_versions()
            .wrap_connector(dialer);
        Ok(Self(
            Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector),
        ))
    }

    /// Sends a request once. An error means that it never left; a failure, that it may have arrived.
    pub async fn send(
        &self,
        request: &Request,
        sent: Option<Verbatim>,
    ) -> Result<(Outcome, Option<Verbatim>)> {
        let (mut head, body) = match self.0.request(outgoing(request, sent)).await {
            Ok(response) => response.into_parts(),
            Err(error) if error.is_connect() => return Err(unreachable(request.host(), &error)),
            Err(error) => {
                return Ok((Outcome::Failure(Failure::new(Cut::Reset, causes(&error))), None));
            }
        };
        let length_is_unknown = body.size_hint().exact().is_none();
        Ok(match incoming::read(&mut head.headers, body).await {
            Ok((body, received)) => {
                if request.method != Method::HEAD {
                    head.headers.remove(CONTENT_LENGTH);
                }
                // To go-azure-sdk an empty body of unknown length is an error, and one of length 0 a success.
                if length_is_unknown && body.is_empty() && head.status != StatusCode::NO_CONTENT {
                    head.headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
                }
                (Response { status: head.status, headers: head.headers, body }.into(), received)
            }
            Err(error) => {
                let failure = Failure {
                    after_status: Some(head.status.as_u16()),
                    ..Failure::new(Cut::Close, causes(&error))
                };
                (Outcome::Failure(failure), None)
            }
        })
    }
}

fn outgoing(
    request: &Request,
    sent: Option<Verbatim>,
) -> http::Request<Either<Full<Bytes>, Verbatim>> {
    let mut headers = request.headers.clone();
    // The client names the host from the URL, in the way that the connection's HTTP version wants.
    headers.remove(HOST);
    let body = match sent.and_then(|sent| sent.in_place_of(&request.body, &mut headers)) {
        Some(sent) => Either::Right(sent),
        None => {
            // ARM answers 411 to an empty POST that has lost its `Content-Length: 0`.
            if let Some(length) = headers.get_mut(CONTENT_LENGTH) {
                *length = request.body.bytes().len().into();
            }
            Either::Left(Full::new(request.body.bytes().clone()))
        }
    };
    let mut outgoing = http::Request::new(body);
    (*outgoing.method_mut(), *outgoing.uri_mut(), *outgoing.headers_mut()) =
        (request.method.clone(), request.url.clone(), headers);
    outgoing
}

fn tls(bundle: Option<&Path>) -> Result<ClientConfig, BoxError> {
    let crypto = Arc::new(super::crypto());
    let extra_roots: Vec<_> = match bundle {
        Some(bundle) => CertificateDer::pem_file_iter(bundle)?.collect::<Result<_, _>>()?,
        None => Vec::new(),
    };
    let verifier = Verifier::new_with_extra_roots(extra_roots, crypto.clone())?;
    let builder =
        ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions()?;
    // `dangerous` is only how rustls takes any verifier but its own.
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

pub(super) fn unreachable(host: &str, error: &(dyn std::error::Error + 'static)) -> Error {
    let cause = causes(error);
    let cause = cause.trim_start_matches("client error (Connect): ");
    if cause.contains("certificate") {
        let remedy = "if a company proxy inspects TLS, start armtape with SSL_CERT_FILE naming that proxy's CA";
        return Error::new(format_args!("the certificate of {host} was refused: {cause}"), remedy);
    }
    Error::new(
        format_args!("cannot reach {host}: {cause}"),
        "check the network, and the HTTPS_PROXY and NO_PROXY that armtape was started with",
    )
}
