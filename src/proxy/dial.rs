//! TCP connections to other hosts: direct, or through the proxy that armtape was started with.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;

use super::BoxError;
use crate::error::{Error, Result};

/// Reaches a host as the user's own programs would.
#[derive(Clone)]
pub struct Dialer(Arc<Matcher>);

impl Dialer {
    /// From the values of `HTTPS_PROXY` and `NO_PROXY`; `own` is where armtape itself listens.
    pub fn new(https_proxy: &str, no_proxy: &str, own: SocketAddr) -> Result<Self> {
        // The value is not shown, since it can hold a password.
        let unusable = |why| {
            Error::new(
                format_args!("HTTPS_PROXY {why}"),
                "set it to http://HOST:PORT of your company's proxy, or unset it",
            )
        };
        let matcher = |no_proxy| {
            Matcher::builder()
                .https(https_proxy)
                .no(no_proxy)
                .build_strict()
                .map_err(|_| unusable("is not a proxy's URL"))
        };
        if let Some(proxy) = matcher("")?.intercept(&Uri::from_static("https://any.invalid")) {
            let proxy = proxy.uri();
            if proxy.scheme_str() != Some("http") {
                return Err(unusable("is not an http:// proxy"));
            }
            let host = proxy.host().unwrap_or_default().trim_matches(['[', ']']);
            let is_local = host == "localhost"
                || host
                    .parse()
                    .is_ok_and(|ip: std::net::IpAddr| ip.is_loopback() || ip == own.ip());
            if is_local && proxy.port_u16() == Some(own.port()) {
                return Err(unusable("points at armtape itself"));
            }
        }
        Ok(Self(matcher(no_proxy)?.into()))
    }

    /// Whether this URL is reached through another proxy.
    pub fn is_chained(&self, to: &Uri) -> bool {
        self.0.intercept(to).is_some()
    }

    /// Connects to the host and port of an `https` URL.
    pub(super) async fn dial(&self, to: Uri) -> Result<TcpStream, BoxError> {
        let mut direct = HttpConnector::new();
        direct.enforce_http(false);
        direct.set_nodelay(true);
        let connect = async {
            let Some(proxy) = self.0.intercept(&to) else { return Ok(direct.call(to).await?) };
            let mut tunnel = Tunnel::new(proxy.uri().clone(), direct);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            tunnel.call(to).await.map_err(|error| {
                BoxError::from(format!("through {}: {}", proxy.uri(), super::causes(&error)))
            })
        };
        Ok(tokio::time::timeout(PATIENCE, connect).await??.into_inner())
    }
}

impl Service<Uri> for Dialer {
    type Response = TokioIo<TcpStream>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, to: Uri) -> Self::Future {
        let dialer = self.clone();
        Box::pin(async move { dialer.dial(to).await.map(TokioIo::new) })
    }
}

const PATIENCE: Duration = Duration::from_secs(30);
