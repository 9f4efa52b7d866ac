//! The classification of one request.

use http::Method;
use http::header::USER_AGENT;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cloud, OperationId, PollStyle, ResourceId, Service};
use crate::exchange::Request;

/// What a request does, and to what.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub service: Service,
    pub role: Role,
    /// The resource or collection. An action has the resource that it acts on, and a poll has the
    /// resource of the write that started it.
    pub resource: ResourceId,
    /// The last segment of a POST to ARM, such as `listKeys`.
    pub action: Option<String>,
    /// Present exactly when the role is [`Role::Poll`].
    pub poll: Option<Poll>,
    pub startup: Option<Startup>,
}

/// The part that a request plays.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Create,
    Update,
    Delete,
    Action,
    Read,
    List,
    Poll,
    /// Anything sent to a login host.
    Token,
}

impl Role {
    pub fn is_write(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Delete)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Action => "action",
            Self::Read => "read",
            Self::List => "list",
            Self::Poll => "poll",
            Self::Token => "token",
        }
    }
}

/// A poll's link to its operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Poll {
    pub operation: OperationId,
    pub style: PollStyle,
    pub started_by: Role,
}

/// A call that a client makes before it looks at any resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Startup {
    /// ARM's description of the cloud.
    Metadata,
    Tenants,
    Subscriptions,
    /// The subscription's list of resource providers.
    Providers,
    /// The registration of one resource provider, or a look at it.
    Registration,
    /// A look-up of the caller in Graph.
    Principal,
}

impl Call {
    /// What the request alone says. The tracker adds what depends on earlier exchanges.
    pub(super) fn of(request: &Request) -> Self {
        let service = Service::of(request);
        let path = request.url.path();
        let mut resource = match service {
            Service::Arm => ResourceId::new(path),
            _ => ResourceId::under(request.host(), path),
        };
        let startup = Startup::of(service, request, &resource);
        let mut action = None;
        let role = match request.method {
            _ if service == Service::Login => Role::Token,
            Method::PUT => Role::Create,
            Method::PATCH => Role::Update,
            Method::DELETE => Role::Delete,
            Method::GET | Method::HEAD | Method::OPTIONS if resource.is_collection() => Role::List,
            Method::GET | Method::HEAD | Method::OPTIONS => Role::Read,
            _ => {
                action = Some(resource.name().to_owned());
                resource =
                    resource.without_last(if service != Service::Arm || resource.is_collection() {
                        1
                    } else {
                        2
                    });
                Role::Action
            }
        };
        Self { service, role, resource, action, poll: None, startup }
    }

    /// Whether it can change anything. Actions such as `listKeys` only read, and run on every refresh.
    pub fn changes_state(&self) -> bool {
        match &self.action {
            Some(action) => !only_reads(action),
            None => self.role.is_write(),
        }
    }

    /// Whether it is a token exchange or the state backend's traffic, neither of which is ever stored.
    pub fn is_private(&self) -> bool {
        matches!(self.service, Service::Login | Service::StateBackend)
    }
}

fn only_reads(action: &str) -> bool {
    let action = action.to_ascii_lowercase();
    action == "readonlykeys"
        || ["list", "check", "validate", "get"].iter().any(|verb| action.starts_with(verb))
}

impl Service {
    pub fn of(request: &Request) -> Self {
        match Cloud::of(request.host()) {
            Some((_, service @ (Self::Arm | Self::Storage)))
                if is_state_backend(request, service) =>
            {
                Self::StateBackend
            }
            Some((_, service)) => service,
            None => Self::Elsewhere,
        }
    }

    /// Whether the bodies are a user's own content rather than a service's description of something.
    pub fn is_about_file(self, request: &Request) -> bool {
        let path = request.url.path();
        match self {
            Self::Storage
                if [".blob.", ".file.", ".dfs.", ".web."]
                    .iter()
                    .any(|it| request.host().contains(it)) =>
            {
                match request.query("comp") {
                    Some(part) => {
                        ["block", "appendblock", "page", "range", "query"].contains(&&*part)
                    }
                    None => {
                        request.query("restype").is_none() && request.query("resource").is_none()
                    }
                }
            }
            Self::Arm => {
                path.ends_with("/content")
                    && path.to_ascii_lowercase().contains("/microsoft.automation/")
            }
            _ => request.host().contains(".scm.") && path.starts_with("/api/vfs/"),
        }
    }
}

/// Providers name themselves in `User-Agent`; Terraform's own backend does not.
fn is_state_backend(request: &Request, service: Service) -> bool {
    let agent = request.header(USER_AGENT).unwrap_or_default();
    if agent.contains("terraform-provider-") {
        return false;
    }
    let from_core = agent.contains("Terraform") || agent.contains("OpenTofu");
    let holds_state =
        || request.url.path_and_query().is_some_and(|path| path.as_str().contains(".tfstate"));
    from_core || (service == Service::Storage && holds_state())
}

impl Startup {
    fn of(service: Service, request: &Request, path: &ResourceId) -> Option<Self> {
        let mut words = path.key().split('/').skip(1);
        let words: [Option<&str>; 6] = std::array::from_fn(|_| words.next());
        let reads = request.method == Method::GET;
        Some(match (service, words) {
            (Service::Arm, [Some("metadata"), Some("endpoints"), None, ..]) if reads => {
                Self::Metadata
            }
            (Service::Arm, [Some("tenants"), None, ..]) if reads => Self::Tenants,
            (Service::Arm, [Some("subscriptions"), _, None, ..]) if reads => Self::Subscriptions,
            (Service::Arm, [Some("subscriptions"), _, Some("providers"), None, ..]) if reads => {
                Self::Providers
            }
            (
                Service::Arm,
                [Some("subscriptions"), _, Some("providers"), _, None | Some("register"), None],
            ) => Self::Registration,
            (Service::Graph, [_, Some("me"), None, ..]) if reads => Self::Principal,
            (Service::Graph, [_, Some("serviceprincipals"), None, ..])
                if reads
                    && request
                        .query("$filter")
                        .is_some_and(|filter| filter.starts_with("appId eq")) =>
            {
                Self::Principal
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(method: Method, url: &str, agent: &'static str) -> Call {
        let mut request = Request::new(method, url.parse().unwrap());
        request.headers.insert(USER_AGENT, agent.parse().unwrap());
        Call::of(&request)
    }

    #[test]
    fn listing_keys_reads_and_regenerating_them_writes() {
        let account = "https://management.azure.com/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/a";
        let list = call(Method::POST, &format!("{account}/listKeys"), "");
        assert_eq!(
            (list.role, list.resource.name(), list.changes_state()),
            (Role::Action, "a", false)
        );
        assert!(call(Method::POST, &format!("{account}/regenerateKey"), "").changes_state());
    }

    #[test]
    fn the_state_backend_is_told_from_the_provider() {
        let blob = "https://a.blob.core.windows.net/state/production";
        assert!(call(Method::GET, blob, "HashiCorp Terraform/1.15.5").is_private());
        assert!(call(Method::GET, &format!("{blob}.tfstate"), "curl").is_private());
        assert!(
            !call(
                Method::GET,
                blob,
                "HashiCorp Terraform/1.15.5 terraform-provider-azurerm/4.74.0"
            )
            .is_private()
        );
    }
}
