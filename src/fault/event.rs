//! What opens or closes a rule's window.

use std::sync::Arc;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Moment;
use super::history::{Record, Write};
use super::scene::Scene;
use super::selector::{ResourcePattern, Roles, Selector, Where};
use super::syntax::Many;
use crate::arm::{Call, ResourceId, Role};
use crate::exchange::{Request, Response};

/// A kind of event that a rule waits for.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenEvent")]
#[schemars(with = "WrittenEvent", rename = "Event")]
pub struct Cue {
    pub selector: Selector,
    pub stage: Stage,
    reach: Reach,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Stage {
    Accepted,
    Finished,
    /// The rule of this name fired.
    Fired(String),
}

/// An exchange, or another rule's firing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct WrittenEvent {
    #[serde(default)]
    role: Many<Roles>,
    #[serde(default)]
    on: Many<ResourcePattern>,
    r#where: Option<Where>,
    /// The moment of a write that counts. The default is `finished`.
    is: Option<Milestone>,
    /// The name of another rule in this file, whose firing is the event.
    fired: Option<String>,
    /// The default is `run` if the event has `on` or the role `token`, and `resource` otherwise.
    reaches: Option<Reach>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Milestone {
    Accepted,
    Finished,
}

/// The requests for which an event counts.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Reach {
    /// Those of the same write, until the next.
    Operation,
    /// Those for the same resource, and for lists that hold it.
    Resource,
    /// Those for any resource with the same parent.
    Siblings,
    /// Those for the resource's parent and everything under it.
    Parent,
    /// All.
    Run,
}

impl TryFrom<WrittenEvent> for Cue {
    type Error = &'static str;

    fn try_from(event: WrittenEvent) -> Result<Self, Self::Error> {
        let stage = match (event.fired, event.is) {
            (Some(_), Some(_)) => return Err("an event has `fired` or `is`, not both"),
            (Some(rule), None) => Stage::Fired(rule),
            (None, _) if event.role.is_empty() => {
                return Err("an event needs a `role`, or `fired` with another rule's name");
            }
            (None, Some(Milestone::Accepted)) => Stage::Accepted,
            (None, _) => Stage::Finished,
        };
        let selector = Selector::new(&event.role, event.on, event.r#where);
        let elsewhere = selector.names_resource() || selector.has_role(Role::Token);
        let reach = event.reaches.unwrap_or(if elsewhere { Reach::Run } else { Reach::Resource });
        Ok(Self { selector, stage, reach })
    }
}

/// An exchange that opened or closed a window.
#[derive(Debug)]
pub struct Event {
    /// Later events have higher numbers, from 1.
    pub number: u64,
    pub call: Call,
    pub now: Moment,
    pub write: Option<Arc<Write>>,
    request: Request,
    answer: Option<Response>,
}

impl Event {
    pub fn scene(&self) -> Scene<'_> {
        let (answer, write) = (self.answer.as_ref(), self.write.as_deref());
        Scene { answer, write, ..Scene::new(&self.call, &self.request, self.now) }
    }
}

/// The latest event of one cue in each scope.
#[derive(Debug, Default)]
pub struct Events(HashMap<String, Arc<Event>>);

impl Events {
    pub fn note(&mut self, cue: &Cue, scene: &Scene<'_>, record: &Record, number: u64) {
        let resource = &scene.call.resource;
        let scope = match cue.reach {
            Reach::Operation => scene.operation_key(),
            Reach::Resource => resource.key().to_owned(),
            Reach::Siblings | Reach::Parent => scene.parent_key(),
            Reach::Run => String::new(),
        };
        let event = Event {
            number,
            call: scene.call.clone(),
            now: scene.now,
            write: record.write.clone(),
            request: scene.request.clone(),
            answer: scene.answer.cloned(),
        };
        self.0.insert(scope, Arc::new(event));
    }

    /// The latest event that reaches this request.
    pub fn latest(&self, cue: &Cue, scene: &Scene<'_>) -> Option<&Arc<Event>> {
        let resource = &scene.call.resource;
        let key = resource.key();
        match cue.reach {
            Reach::Operation => self.0.get(&scene.operation_key()),
            Reach::Resource if scene.role == Role::List => (self.0.values())
                .filter(|it| it.call.resource == *resource || holds(resource, &it.call.resource))
                .max_by_key(|event| event.number),
            Reach::Resource => self.0.get(key),
            Reach::Siblings => self.0.get(&scene.parent_key()),
            Reach::Parent => (key.match_indices('/').map(|(end, _)| &key[..end]).chain([key]))
                .filter_map(|scope| self.0.get(scope))
                .max_by_key(|event| event.number),
            Reach::Run => self.0.get(""),
        }
    }
}

/// Whether a list has this resource among its items while the resource exists.
pub fn holds(list: &ResourceId, resource: &ResourceId) -> bool {
    if list.parent().is_some_and(|scope| !scope.contains(resource) || scope == *resource) {
        return false;
    }
    let kind = list.kind();
    // The generic list has the resources directly under groups, whatever their type.
    let generic = kind.eq_ignore_ascii_case("Microsoft.Resources/resources");
    kind.eq_ignore_ascii_case(&resource.kind())
        || (generic && resource.parent().is_some_and(|parent| parent.is_group()))
}
