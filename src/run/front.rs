//! The proxy's handler: which hosts are let through, and what stands before the pipeline.

use std::sync::Arc;

use http::StatusCode;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;
use wildmatch::WildMatch;

use super::Mode;
use super::guard::Guard;
use crate::arm::{self, Cloud};
use crate::error::Error;
use crate::exchange::{Outcome, Request, Response};
use crate::pipeline::Pipeline;
use crate::proxy::{Handler, Reply, Route, Verbatim};

pub struct Front {
    pub pipeline: Pipeline,
    pub guard: Guard,
    pub troubles: Arc<Troubles>,
    /// The hosts that an offline run may reach. A live run has no list, and reaches any.
    allowed: Option<Vec<WildMatch>>,
    token: String,
    forwarding: TaskTracker,
}

impl Front {
    pub fn new(
        pipeline: Pipeline,
        guard: Guard,
        mode: &Mode,
        token: String,
        troubles: Arc<Troubles>,
    ) -> Self {
        let allowed = mode.offline().map(|mode| {
            let hosts = mode.allowed_hosts.iter().map(String::as_str).chain(REGISTRIES);
            hosts.map(WildMatch::new_case_insensitive).collect()
        });
        Self { pipeline, guard, troubles, allowed, token, forwarding: TaskTracker::new() }
    }

    /// Ends when no request is on its way to Azure.
    pub async fn settled(&self) {
        self.forwarding.close();
        self.forwarding.wait().await;
    }

    fn refuse(&self, host: &str) {
        self.trouble(Error::new(
            format_args!("refused a connection to {host}, because this run is offline"),
            format_args!("if it is safe to reach, add --allow-host {host}"),
        ));
    }
}

impl Handler for Front {
    fn route(&self, host: &str) -> Route {
        let is_allowed = self
            .allowed
            .as_ref()
            .map(|allowed| allowed.iter().any(|pattern| pattern.matches(host)));
        match (Cloud::of(host), is_allowed) {
            (Some(_), _) => Route::Intercept,
            (None, None | Some(true)) => Route::Tunnel,
            (None, Some(false)) => {
                self.refuse(host);
                Route::Refuse
            }
        }
    }

    async fn answer(self: &Arc<Self>, request: Request, sent: Option<Verbatim>) -> Reply {
        if let Err(refusal) = self.guard.check(&request, &self.pipeline) {
            let message = format!("armtape: {}; {}", refusal.problem(), refusal.remedy());
            return Reply {
                delivery: arm::error(StatusCode::BAD_REQUEST, "ArmtapeRefused", &message).into(),
                received: None,
            };
        }
        if self.allowed.is_some() {
            return self.pipeline.answer(request, sent).await;
        }
        // In a task of its own, or a write that Azure accepted would go unrecorded when the client leaves.
        let front = self.clone();
        let forwarded =
            self.forwarding.spawn(async move { front.pipeline.answer(request, sent).await });
        forwarded.await.unwrap_or(Reply { delivery: Outcome::Unanswered.into(), received: None })
    }

    fn answer_plain(&self, request: &Request) -> Response {
        match request.url.host() {
            Some(host) if !matches!(host, "127.0.0.1" | "localhost" | "[::1]") => {
                self.trouble(Error::new(
                    format_args!("refused a plain HTTP request to {host}"),
                    "armtape passes on HTTPS only",
                ));
                arm::error(StatusCode::FORBIDDEN, "ArmtapeRefused", "armtape passes on HTTPS only")
            }
            _ => crate::control::answer(&self.pipeline, &self.token, request),
        }
    }

    fn trouble(&self, trouble: Error) {
        self.troubles.report(self.pipeline.with_redactor(|redactor| {
            Error::new(redactor.text(trouble.problem()), redactor.text(trouble.remedy()))
        }));
    }
}

/// What went wrong around the traffic. Each is told once, as it happens.
#[derive(Default)]
pub struct Troubles(Mutex<Vec<Error>>);

impl Troubles {
    pub fn report(&self, trouble: Error) {
        let mut told = self.0.lock();
        if told.len() < TROUBLES_TOLD && !told.contains(&trouble) {
            tracing::warn!("{trouble}");
            told.push(trouble);
        }
    }

    pub fn told(&self) -> Vec<Error> {
        self.0.lock().clone()
    }
}

/// What `terraform init` and `tofu init` download public providers and modules from.
const REGISTRIES: [&str; 7] = [
    "registry.terraform.io",
    "releases.hashicorp.com",
    "registry.opentofu.org",
    "github.com",
    "codeload.github.com",
    "objects.githubusercontent.com",
    "release-assets.githubusercontent.com",
];
const TROUBLES_TOLD: usize = 20;
