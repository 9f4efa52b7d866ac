//! What answers a request: Azure, or something offline that has no way to reach it.

use std::sync::atomic::{AtomicBool, Ordering};

use http::StatusCode;
use http::header::RETRY_AFTER;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Offline, Source};
use crate::arm::{self, Call, Service};
use crate::error::Error;
use crate::exchange::{Cut, Failure, Origin, Outcome, Request, marks};
use crate::proxy::{Upstream, Verbatim};

pub enum Backend {
    Azure(Box<Azure>),
    Offline(Box<Mutex<Offline>>),
}

/// What the backend made of a request.
pub(super) struct Answer {
    /// Absent if the backend was not asked, or missed.
    pub outcome: Option<Outcome>,
    /// Why the request cannot be answered, not yet redacted.
    pub miss: Option<String>,
    pub source: Source,
    pub origin: Origin,
    /// The rules that changed the answer in a recording, or further upstream.
    pub earlier_faults: Vec<String>,
    /// This run's rules that did.
    pub fired: Vec<String>,
    pub received: Option<Verbatim>,
}

impl Answer {
    pub fn new(outcome: Option<Outcome>, source: Source, origin: Origin) -> Self {
        Self {
            outcome,
            miss: None,
            source,
            origin,
            earlier_faults: Vec::new(),
            fired: Vec::new(),
            received: None,
        }
    }

    pub fn miss(why: String) -> Self {
        Self { miss: Some(why), ..Self::new(None, Source::Miss, Origin::Miss) }
    }
}

impl Backend {
    pub(super) async fn ask(
        &self,
        call: &Call,
        request: &Request,
        sent: Option<Verbatim>,
        now: Timestamp,
    ) -> Answer {
        match self {
            // Boxed, so that an offline request does not carry room for a network exchange.
            Self::Azure(azure) => Box::pin(azure.ask(call, request, sent)).await,
            Self::Offline(offline) => {
                discard(sent).await;
                offline.lock().answer(call, request, now)
            }
        }
    }

    /// For a request that a fault answers in the backend's place.
    pub(super) async fn pass_over(&self, sent: Option<Verbatim>) -> Answer {
        discard(sent).await;
        let origin = match self {
            Self::Azure(azure) => *azure.origin.lock(),
            Self::Offline(offline) => offline.lock().origin(),
        };
        Answer::new(None, Source::Fault, origin)
    }

    /// Acts on the backend if it is offline.
    pub fn with_offline<T>(&self, act: impl FnOnce(&mut Offline) -> T) -> Option<T> {
        match self {
            Self::Azure(_) => None,
            Self::Offline(offline) => Some(act(&mut offline.lock())),
        }
    }
}

async fn discard(sent: Option<Verbatim>) {
    if let Some(sent) = sent {
        Box::pin(sent.discard()).await;
    }
}

/// Whatever is upstream: Azure, or an offline armtape that stands in for it.
pub struct Azure {
    upstream: Upstream,
    /// Who answered last. A cut connection carries no mark of its own.
    origin: Mutex<Origin>,
    was_reached: AtomicBool,
    giving_up: CancellationToken,
    report: Box<dyn Fn(Error) + Send + Sync>,
}

impl Azure {
    /// Once `giving_up` is cancelled, requests that still wait count as never answered.
    pub fn new(
        upstream: Upstream,
        origin: Origin,
        giving_up: CancellationToken,
        report: impl Fn(Error) + Send + Sync + 'static,
    ) -> Self {
        Self {
            upstream,
            origin: Mutex::new(origin),
            was_reached: AtomicBool::new(false),
            giving_up,
            report: Box::new(report),
        }
    }

    async fn ask(&self, call: &Call, request: &Request, sent: Option<Verbatim>) -> Answer {
        let (mut outcome, received) =
            match self.giving_up.run_until_cancelled(self.upstream.send(request, sent)).await {
                Some(Ok(answered)) => answered,
                Some(Err(error)) => return self.unreachable(call, error),
                None => (Outcome::Unanswered, None),
            };
        self.was_reached.store(true, Ordering::Relaxed);
        let mut last_origin = self.origin.lock();
        let (origin, earlier_faults) =
            marks::take(&mut outcome).unwrap_or((*last_origin, Vec::new()));
        if origin != Origin::Miss {
            *last_origin = origin;
        }
        Answer { earlier_faults, received, ..Answer::new(Some(outcome), Source::Upstream, origin) }
    }

    fn unreachable(&self, call: &Call, error: Error) -> Answer {
        let (origin, was_reached) = (*self.origin.lock(), self.was_reached.load(Ordering::Relaxed));
        // Providers probe a new account's host until it resolves, and would take any HTTP answer for a yes.
        if was_reached
            && matches!(
                call.service,
                Service::Storage | Service::KeyVault | Service::OtherDataPlane
            )
        {
            return Answer::new(
                Some(Outcome::Failure(Failure::new(Cut::Close, error.problem()))),
                Source::Upstream,
                origin,
            );
        }
        // The request never left, so a 502, which every client retries, is safe even for a write.
        let response = arm::error(
            StatusCode::BAD_GATEWAY,
            "ArmtapeUpstreamUnreachable",
            &format!("armtape: {}; {}", error.problem(), error.remedy()),
        );
        (self.report)(error);
        let response = if was_reached { response } else { response.with_header(RETRY_AFTER, "0") };
        Answer::new(Some(response.into()), Source::Unreachable, Origin::Miss)
    }
}
