//! Long-running operations: how one starts, how it is polled, and how a poll says that it is over.

use http::header::LOCATION;
use http::{HeaderName, StatusCode, Uri};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, ResourceId, Role, is_signature};
use crate::exchange::{Body, Outcome, Response};

pub const ASYNC_OPERATION: HeaderName = HeaderName::from_static("azure-asyncoperation");

/// An operation's number within one tracker, from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct OperationId(pub usize);

/// A write that was accepted but not finished at once.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Operation {
    pub id: OperationId,
    pub resource: ResourceId,
    pub started_by: Role,
    pub style: Style,
    pub ending: Option<Ending>,
}

/// How the first answer asks to be polled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    AsyncOperationAndLocation,
    AsyncOperation,
    Location,
    ProvisioningState,
    /// A 202 with no hint at all.
    Bare202,
}

impl Style {
    /// What the first answer offers to be polled by.
    pub fn name(self) -> &'static str {
        match self {
            Self::AsyncOperationAndLocation => "Azure-AsyncOperation and Location",
            Self::AsyncOperation => "Azure-AsyncOperation",
            Self::Location => "Location",
            Self::ProvisioningState => "provisioningState",
            Self::Bare202 => "no polling header",
        }
    }

    /// The style of the operation that this answer starts, if it starts one.
    pub fn of(call: &Call, response: &Response) -> Option<Self> {
        let may_start = call.role.is_write() || call.role == Role::Action;
        if !may_start || !matches!(response.status.as_u16(), 200..=202) {
            return None;
        }
        let accepted = response.status == StatusCode::ACCEPTED;
        let unfinished = || {
            matches!(call.role, Role::Create | Role::Update)
                && States::of(&response.body)
                    .provisioning
                    .is_some_and(|word| Ending::of(&word).is_none())
        };
        // A Location on a 200 or 201 often just names the resource.
        let elsewhere = |url: &str| {
            crate::exchange::url(url)
                .is_some_and(|url| ResourceId::new(url.path()) != call.resource)
        };
        match (response.header(ASYNC_OPERATION), response.header(LOCATION)) {
            (Some(_), Some(_)) => Some(Self::AsyncOperationAndLocation),
            (Some(_), None) => Some(Self::AsyncOperation),
            (None, Some(url)) if accepted || (elsewhere(url) && unfinished()) => {
                Some(Self::Location)
            }
            _ if unfinished() => Some(Self::ProvisioningState),
            _ => accepted.then_some(Self::Bare202),
        }
    }
}

/// Which URL a poll asks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PollStyle {
    /// The one in `Azure-AsyncOperation`.
    AsyncOperation,
    /// The one in `Location`.
    Location,
    /// The resource's own.
    Resource,
}

impl PollStyle {
    pub fn name(self) -> &'static str {
        match self {
            Self::AsyncOperation => "Azure-AsyncOperation",
            Self::Location => "Location",
            Self::Resource => "the resource",
        }
    }
}

/// How an operation ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Succeeded,
    Failed,
    Canceled,
}

impl Ending {
    /// The ending that a state word stands for, in any letter case.
    pub fn of(word: &str) -> Option<Self> {
        [
            ("succeeded", Self::Succeeded),
            ("failed", Self::Failed),
            ("canceled", Self::Canceled),
            ("cancelled", Self::Canceled),
        ]
        .into_iter()
        .find_map(|(known, ending)| word.eq_ignore_ascii_case(known).then_some(ending))
    }
}

/// What an answer says about the write that it belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// Nothing: it is a read, a refusal, or a poll that itself failed.
    Silent,
    /// The write was accepted, and this starts an operation.
    Started(Style),
    /// A poll that does not end the operation.
    Running,
    /// The write is over, at once or with this poll.
    Ended(Ending),
}

impl Progress {
    pub fn of(call: &Call, outcome: &Outcome) -> Self {
        let Some(response) = outcome.response() else {
            return Self::Silent;
        };
        let Some(poll) = call.poll else {
            return match Style::of(call, response) {
                Some(style) => Self::Started(style),
                None if call.changes_state() && response.status.is_success() => {
                    Self::Ended(Ending::Succeeded)
                }
                None => Self::Silent,
            };
        };
        let states = || States::of(&response.body);
        let or_running = |ending: Option<Ending>| ending.map_or(Self::Running, Self::Ended);
        match (poll.style, response.status.as_u16()) {
            (PollStyle::AsyncOperation, 200..=299) => or_running(states().ending()),
            (PollStyle::Location, 202) => Self::Running,
            (PollStyle::Location, 200..=299) => {
                Self::Ended(states().ending().unwrap_or(Ending::Succeeded))
            }
            (PollStyle::Location, 400 | 409) => Self::Ended(Ending::Failed),
            (PollStyle::Resource, 404) if poll.started_by == Role::Delete => {
                Self::Ended(Ending::Succeeded)
            }
            (PollStyle::Resource, 202) => Self::Running,
            (PollStyle::Resource, 200..=299) if poll.started_by == Role::Delete => Self::Running,
            (PollStyle::Resource, 200..=299) => or_running(
                states().provisioning.map_or(Some(Ending::Succeeded), |word| Ending::of(&word)),
            ),
            _ => Self::Silent,
        }
    }
}

/// The two fields in which a body gives its state.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct States {
    pub status: Option<String>,
    /// `properties.provisioningState`, or else the same at the top level.
    pub provisioning: Option<String>,
}

impl States {
    pub fn of(body: &Body) -> Self {
        #[derive(Deserialize, Default)]
        #[serde(rename_all = "camelCase", default)]
        struct Fields {
            status: Value,
            provisioning_state: Value,
            properties: Option<Box<Fields>>,
        }
        let fields: Fields = body.parse().unwrap_or_default();
        let word = |value: &Value| value.as_str().map(str::to_owned);
        let inner = fields.properties.and_then(|properties| word(&properties.provisioning_state));
        Self {
            status: word(&fields.status),
            provisioning: inner.or_else(|| word(&fields.provisioning_state)),
        }
    }

    /// `status` if there is one, otherwise the provisioning state.
    pub fn word(&self) -> Option<&str> {
        self.status.as_deref().or(self.provisioning.as_deref())
    }

    pub fn ending(&self) -> Option<Ending> {
        self.word().and_then(Ending::of)
    }
}

/// What identifies a polling URL. Clients drop its host and re-encode its query, and its signature
/// changes between polls, but a query parameter may be all that tells two URLs apart.
pub fn poll_key(url: &Uri) -> String {
    let mut parameters: Vec<String> =
        form_urlencoded::parse(url.query().unwrap_or_default().as_bytes())
            .filter(|(name, _)| !is_signature(name) && !name.eq_ignore_ascii_case("api-version"))
            .map(|(name, value)| format!("&{name}={value}").to_ascii_lowercase())
            .collect();
    parameters.sort_unstable();
    [ResourceId::new(url.path()).key(), &parameters.concat()].concat()
}
