//! Which exchanges a rule or an event is about.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::json::Path;
use super::scene::Scene;
use super::syntax::{Glob, Header, Many, Scalar, plain};
use crate::arm::{PollStyle, ResourceId, Role, Service};
use crate::exchange::Body;
use crate::wildcard::Wildcard;

#[derive(Debug)]
pub struct Selector {
    /// A bit for each role.
    roles: u8,
    on: Many<ResourcePattern>,
    tests: Option<Where>,
    /// Whether any test is on the call. Most rules have none, and need not read those fields at all.
    tests_call: bool,
}

impl Selector {
    pub fn new(roles: &[Roles], on: Many<ResourcePattern>, tests: Option<Where>) -> Self {
        let roles = if roles.is_empty() { &[Roles::Any] } else { roles };
        let tests_call = tests.as_ref().is_some_and(Where::tests_call);
        Self { roles: roles.iter().fold(0, |all, roles| all | roles.bits()), on, tests, tests_call }
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.roles & bit(role) != 0
    }

    pub fn names_resource(&self) -> bool {
        !self.on.is_empty()
    }

    /// For each `on` pattern, a text that all its matches have.
    pub fn literals(&self) -> impl Iterator<Item = &[u8]> {
        self.on.iter().map(|pattern| pattern.0.literal())
    }

    /// The half of the test that depends only on the resource, and so is asked once for each.
    pub fn concerns(&self, names: &ResourceNames) -> bool {
        self.on.allows(|pattern| names.0.iter().any(|name| pattern.0.matches_lower(name)))
    }

    /// The other half.
    pub fn matches(&self, scene: &Scene<'_>) -> bool {
        self.has_role(scene.role)
            && scene.call.service != Service::StateBackend
            && match &self.tests {
                Some(tests) => {
                    (!self.tests_call || tests.pass_call(scene)) && tests.pass_content(scene)
                }
                None => scene.call.startup.is_none(),
            }
    }

    /// Whether it can only be decided once the backend has answered.
    pub fn needs_answer(&self) -> bool {
        self.tests.as_ref().is_some_and(|tests| tests.answer.is_some() || tests.terminal.is_some())
    }

    pub fn needs_pages(&self) -> bool {
        self.tests.as_ref().is_some_and(|tests| !tests.page.is_empty())
    }
}

/// A role, or `write` for create, update and delete, or `any` for all but `token`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Roles {
    Create,
    Update,
    Delete,
    Action,
    Read,
    List,
    Poll,
    Token,
    Write,
    Any,
}

impl Roles {
    fn bits(self) -> u8 {
        match self {
            Self::Create => bit(Role::Create),
            Self::Update => bit(Role::Update),
            Self::Delete => bit(Role::Delete),
            Self::Action => bit(Role::Action),
            Self::Read => bit(Role::Read),
            Self::List => bit(Role::List),
            Self::Poll => bit(Role::Poll),
            Self::Token => bit(Role::Token),
            Self::Write => bit(Role::Create) | bit(Role::Update) | bit(Role::Delete),
            Self::Any => !bit(Role::Token),
        }
    }
}

fn bit(role: Role) -> u8 {
    1 << role as u8
}

/// A resource type or ID, or its last segments. `*` is any text, and letter case is ignored.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct ResourcePattern(Wildcard);

impl ResourcePattern {
    pub fn new(pattern: &str) -> Self {
        Self(Wildcard::new(&format!("*/{}", pattern.trim().trim_matches('/'))))
    }

    pub fn names(&self, resource: &ResourceId) -> bool {
        ResourceNames::of(resource).0.iter().any(|name| self.0.matches_lower(name))
    }

    pub fn names_type(&self, kind: &str) -> bool {
        self.0.matches(&format!("/{kind}"))
    }
}

/// A resource's ID and its type, as patterns are tried on them: in lower case, after a slash.
pub struct ResourceNames(pub [String; 2]);

impl ResourceNames {
    pub fn of(resource: &ResourceId) -> Self {
        let kind = resource.kind().to_ascii_lowercase();
        Self([resource.key().trim_start_matches('/'), &kind].map(|name| ["/", name].concat()))
    }
}

impl TryFrom<String> for ResourcePattern {
    type Error = &'static str;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        match pattern.trim().trim_matches('/') {
            "" => Err("expected a resource type or ID, such as Microsoft.Network/routeTables"),
            pattern => Ok(Self::new(pattern)),
        }
    }
}

/// Further tests, all of which must pass.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Where {
    /// The request's method.
    method: Many<Glob>,
    /// The request's host.
    host: Many<Glob>,
    /// The request's path, without the query.
    path: Many<Glob>,
    /// The last segment of a POST, such as `listKeys`.
    action: Many<Glob>,
    /// Query parameters and their patterns. A missing one has the value "".
    #[schemars(with = "BTreeMap<String, Glob>")]
    query: IndexMap<String, Glob>,
    /// Request headers and their patterns. A missing one has the value "".
    #[schemars(with = "BTreeMap<String, Glob>")]
    headers: IndexMap<Header, Glob>,
    /// The request's body.
    body: Option<BodyTests>,
    /// The body of the write that this is, or polls, or that came last on this resource.
    write: Option<BodyTests>,
    /// The role of that write.
    started_by: Many<Roles>,
    /// The answer before any rule changed it.
    answer: Option<AnswerTests>,
    /// Which URL a poll asks. Other roles pass.
    poll_style: Many<PollStyle>,
    /// Whether the true answer ends its write.
    terminal: Option<bool>,
    /// The page of a list, from 1.
    page: Many<Numbers>,
    /// Select the calls that a client makes before it looks at any resource, in place of the rest.
    startup: bool,
}

impl Where {
    fn tests_call(&self) -> bool {
        [&self.method, &self.host, &self.path, &self.action].iter().any(|it| !it.is_empty())
            || self.terminal.is_some()
            || !(self.started_by.is_empty() && self.poll_style.is_empty() && self.page.is_empty())
    }

    fn pass_call(&self, scene: &Scene<'_>) -> bool {
        let (call, request) = (scene.call, scene.request);
        let started_by = || {
            let polled = call.poll.map(|poll| poll.started_by);
            polled.or(scene.write.map(|write| write.role)).map_or(0, bit)
        };
        self.terminal.is_none_or(|terminal| terminal == scene.terminal)
            && self.started_by.allows(|roles| roles.bits() & started_by() != 0)
            && call.poll.is_none_or(|poll| self.poll_style.allows(|&style| style == poll.style))
            && self.page.allows(|pages| pages.contain(scene.page))
            && self.method.allows(|method| method.matches(request.method.as_str()))
            && self.host.allows(|host| host.matches(request.host()))
            && self.path.allows(|path| path.matches(request.url.path()))
            && self.action.allows(|name| call.action.as_ref().is_some_and(|it| name.matches(it)))
    }

    fn pass_content(&self, scene: &Scene<'_>) -> bool {
        let request = scene.request;
        self.startup == scene.call.startup.is_some()
            && self.query.iter().all(|(name, value)| value.matches_lower(scene.query(name)))
            && self.headers.iter().all(|(name, value)| value.matches_lower(scene.header(&name.0)))
            && self.body.as_ref().is_none_or(|it| it.pass(&request.body, || scene.request_json()))
            && self.write.as_ref().is_none_or(|tests| {
                scene.write.is_some_and(|write| tests.pass(&write.request.body, || write.json()))
            })
            && self.answer.as_ref().is_none_or(|tests| tests.pass(scene))
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct AnswerTests {
    status: Many<Numbers>,
    /// Headers and their patterns. A missing one has the value "".
    #[schemars(with = "BTreeMap<String, Glob>")]
    headers: IndexMap<Header, Glob>,
    body: Option<BodyTests>,
}

impl AnswerTests {
    fn pass(&self, scene: &Scene<'_>) -> bool {
        scene.answer.is_some_and(|answer| {
            self.status.allows(|status| status.contain(answer.status.as_u16().into()))
                && self
                    .headers
                    .iter()
                    .all(|(name, it)| it.matches(answer.header(&name.0).unwrap_or("")))
                && self.body.as_ref().is_none_or(|it| it.pass(&answer.body, || scene.answer_json()))
        })
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct BodyTests {
    /// Texts that are in the body, letter for letter.
    contains: Many<String>,
    /// JSON paths that select something other than null.
    has: Many<Path>,
    /// JSON paths that select nothing, or only null.
    lacks: Many<Path>,
    /// JSON paths and a value that each selects. A text is a pattern.
    #[schemars(with = "BTreeMap<String, Expected>")]
    equals: IndexMap<Path, Expected>,
}

impl BodyTests {
    fn pass<'a>(&self, body: &Body, json: impl Fn() -> &'a Value) -> bool {
        let has = |path: &Path| {
            !body.is_empty() && path.select(json()).iter().any(|value| !value.is_null())
        };
        (self.contains.iter())
            .all(|text| memchr::memmem::find(body.bytes(), text.as_bytes()).is_some())
            && self.has.iter().all(has)
            && !self.lacks.iter().any(has)
            && self.equals.iter().all(|(path, expected)| {
                path.select(json()).into_iter().any(|value| match expected {
                    Expected::Pattern(pattern) => pattern.matches(&plain(value)),
                    Expected::Value(expected) => expected == value,
                })
            })
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(from = "Value")]
#[schemars(with = "Value", inline)]
enum Expected {
    Pattern(Wildcard),
    Value(Value),
}

impl From<Value> for Expected {
    fn from(value: Value) -> Self {
        value.as_str().map(Wildcard::new).map_or(Self::Value(value), Self::Pattern)
    }
}

/// A number, a range such as "200-299", or an open one such as "2+".
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
#[schemars(with = "Scalar")]
struct Numbers(u32, u32);

impl Numbers {
    fn contain(&self, number: u32) -> bool {
        (self.0..=self.1).contains(&number)
    }
}

impl TryFrom<Scalar> for Numbers {
    type Error = String;

    fn try_from(written: Scalar) -> Result<Self, String> {
        let text = String::from(written);
        let (low, high) = match (text.strip_suffix('+'), text.split_once('-')) {
            (Some(low), _) => (low.parse(), Ok(u32::MAX)),
            (None, Some((low, high))) => (low.parse(), high.parse()),
            (None, None) => (text.parse(), text.parse()),
        };
        match (low, high) {
            (Ok(low), Ok(high)) if low <= high => Ok(Self(low, high)),
            _ => Err(format!("`{text}` is not a number or a range such as 200-299 or 2+")),
        }
    }
}

pub const ROLES: [Role; 8] = [
    Role::Create,
    Role::Update,
    Role::Delete,
    Role::Action,
    Role::Read,
    Role::List,
    Role::Poll,
    Role::Token,
];
