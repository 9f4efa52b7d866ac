//! PUT and PATCH.

mod check;
mod complete;

use foldhash::HashSet;
use http::StatusCode;
use serde_json::{Value, json};

use super::fields::{self, Winner};
use super::model::{IfPresent, Inside, LeftOut, Model, Reply};
use super::refusal::content;
use super::reply::Write;
use super::state::Resource;
use super::template::Subject;
use super::{Answer, Emulator};
use crate::arm::ResourceId;
use crate::exchange::Request;

/// Where a body comes from, which decides what is made of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Children that it does not mention are deleted.
    Put,
    /// Children that it does not mention stay.
    Patch,
    /// Another resource's write. It has no side effects of its own, so they cannot go in circles.
    SideEffect,
    /// It is what Azure showed, so nothing is added to it.
    Replay,
}

impl Emulator {
    pub(super) fn put(&mut self, id: &ResourceId, request: &Request) -> Answer {
        let (model, mut body) = (self.model(id), content(request)?);
        self.require_parents(id)?;
        let existing = self.find(id);
        self.check_preconditions(id, request, existing.is_some())?;
        self.check_body(id, &model, &body, existing.as_deref())?;
        let (reply, status) = match &existing {
            Some(_) => (&model.operations.update, StatusCode::OK),
            None if model.is_guessed_for(request) => (&model.operations.create, StatusCode::OK),
            None => (&model.operations.create, StatusCode::CREATED),
        };
        match existing {
            Some(existing) if model.put_merges => body = patched(&existing.body, body),
            Some(existing) if body["location"].is_null() => {
                body["location"] = existing.body["location"].clone();
            }
            Some(_) => {}
            None => {
                if let Some(recovered) = self.recover(id, &model, &body)? {
                    body = recovered;
                }
            }
        }
        if model.is_general() {
            self.general_types.insert(id.kind());
        }
        self.save(id, body, Source::Put);
        self.written(id, reply, status, request)
    }

    pub(super) fn patch(&mut self, id: &ResourceId, request: &Request) -> Answer {
        let (model, changes) = (self.model(id), content(request)?);
        let existing = self.require(id)?;
        self.check_preconditions(id, request, true)?;
        let body = patched(&existing.body, changes);
        self.check_body(id, &model, &body, Some(&existing))?;
        self.save(&existing.id, body, Source::Patch);
        self.written(id, &model.operations.patch, StatusCode::OK, request)
    }

    fn written(
        &mut self,
        id: &ResourceId,
        reply: &Reply,
        status: StatusCode,
        request: &Request,
    ) -> Answer {
        let shown = self.show(&*self.require(id)?);
        Ok(self.reply(id, reply, status, Write::Save(shown), request))
    }

    /// Stores a body, with the children inside it and whatever else the write brings about.
    pub(super) fn save(&mut self, id: &ResourceId, mut body: Value, source: Source) {
        let model = self.model(id);
        fields::drop_nulls(&mut body);
        let inner: Vec<_> = model
            .inner()
            .map(|child @ (.., inside)| (child, fields::take(&mut body, &inside.field)))
            .collect();
        // Clients send back what they read, and these are worked out anew at each read.
        for reference in &model.back_references {
            fields::take(&mut body, &reference.field);
        }
        let mut effects = Vec::new();
        if source != Source::Replay {
            body = self.complete(id, body, &model);
            if source != Source::SideEffect {
                effects = self.side_effects(id, &body, &model);
            }
        }
        for field in &model.write_only {
            fields::take(&mut body, field);
        }
        let known = self.state.get(id).map(|known| Resource::clone(known));
        let blank = || Resource::new(id.clone(), Value::Null, self.now);
        self.state.insert(Resource { id: id.clone(), body, ..known.unwrap_or_else(blank) });
        self.revise(id, &model);
        for ((word, child, inside), elements) in inner {
            let is_read_only = !child.always.is_empty();
            let needs_array = source != Source::Put || inside.left_out != LeftOut::Deleted;
            if !is_read_only && (elements.is_some() || !needs_array) {
                self.save_inner(&format!("{id}/{word}"), child, inside, elements, source);
            }
        }
        for Effect { id: other, body, owner } in effects {
            self.save(&other, body, Source::SideEffect);
            self.state.amend(&other, |other| other.owner = owner.or(other.owner.take()));
        }
    }

    /// A new ETag for the resource, and for a parent that shows it.
    pub(super) fn revise(&mut self, id: &ResourceId, model: &Model) {
        self.state.revise(id);
        if let (Some(_), Some(parent)) = (&model.inside, id.parent()) {
            self.state.revise(&parent);
        }
    }

    fn save_inner(
        &mut self,
        collection: &str,
        model: &Model,
        inside: &Inside,
        elements: Option<Value>,
        source: Source,
    ) {
        let mut mentioned = HashSet::default();
        for (position, element) in elements.iter().flat_map(fields::members).enumerate() {
            let name = fields::text(element, "/name");
            if name.is_empty() || name.contains('/') {
                continue;
            }
            let id = ResourceId::from(format!("{collection}/{name}"));
            let mut body = element.clone();
            if inside.flat {
                fields::take(&mut body, "/name");
                body = json!({ "properties": body });
            }
            self.save(&id, body, source);
            self.state.amend(&id, |child| child.position = Some(position));
            mentioned.insert(id);
        }
        if inside.left_out != LeftOut::Kept {
            let children = self.state.under(collection, Some(&model.kind), None);
            let ids = children.map(|child| child.id.clone());
            for dropped in ids.filter(|id| !mentioned.contains(id)).collect::<Vec<_>>() {
                self.state.remove(&dropped);
            }
        }
    }

    fn side_effects(&self, id: &ResourceId, body: &Value, model: &Model) -> Vec<Effect> {
        let subject = Subject::new(id, body);
        let effects = model.writes.iter().filter(|effect| effect.when.holds(body));
        effects
            .filter_map(|effect| {
                let other = effect.id.id(self, subject)?;
                let mut body = match (self.find(&other), effect.if_present) {
                    (Some(_), IfPresent::Leave) => return None,
                    (Some(present), IfPresent::Merge) => present.body.clone(),
                    _ => json!({}),
                };
                let fields = effect.body.fill(self, subject).filter(Value::is_object)?;
                fields::blend(&mut body, fields, Winner::Template);
                Some(Effect { id: other, body, owner: effect.owned.then(|| id.clone()) })
            })
            .collect()
    }
}

struct Effect {
    id: ResourceId,
    body: Value,
    owner: Option<ResourceId>,
}

fn patched(body: &Value, changes: Value) -> Value {
    let mut body = body.clone();
    fields::patch(&mut body, &changes);
    body
}
