//! DELETE, with all that goes with a resource, and recovery from a soft delete.

use std::sync::Arc;

use http::StatusCode;
use serde_json::{Value, json};

use super::model::Model;
use super::reply::Write;
use super::state::Resource;
use super::template::Subject;
use super::{Answer, Emulator, Refusal};
use crate::arm::ResourceId;
use crate::exchange::{Request, Response};

/// The note in which what is left by a soft delete keeps the deleted resources.
const RECOVERABLE: &str = "recoverable";

impl Emulator {
    pub(super) fn delete(&mut self, id: &ResourceId, request: &Request) -> Answer {
        self.require_parents(id)?;
        let resource = match self.require(id) {
            Err(missing) if id.is_group() => return Err(missing),
            Err(_) => return Ok(Response::new(StatusCode::NO_CONTENT)),
            Ok(resource) => resource,
        };
        self.check_preconditions(id, request, true)?;
        self.check_unused(id)?;
        let (model, shown) = (self.model(id), self.show(&resource));
        self.destroy(id);
        let status =
            if model.is_guessed_for(request) { StatusCode::NO_CONTENT } else { StatusCode::OK };
        Ok(self.reply(id, &model.operations.delete, status, Write::Delete(shown), request))
    }

    /// Refuses if something that would stay still needs something that would go.
    fn check_unused(&self, id: &ResourceId) -> Result<(), Refusal> {
        let family = self.state.family(id);
        for member in &family {
            for reference in &self.model(member).back_references {
                let Some(code) = &reference.in_use else { continue };
                if let Some(user) =
                    self.referrers(member, reference).find(|it| !family.contains(it))
                {
                    let message = format!("{member} is in use by {user} and cannot be deleted.");
                    return Err(Refusal::bad_request(code, message));
                }
            }
        }
        Ok(())
    }

    pub(super) fn destroy(&mut self, id: &ResourceId) {
        for member in self.state.family(id) {
            if let Some(mut remains) = self.remains(&member) {
                remains.notes.insert(RECOVERABLE.into(), json!(self.state.remove(&member)));
                self.state.insert(remains);
            }
        }
        self.state.remove(id);
        self.revise(id, &self.model(id));
    }

    /// What a soft delete of this resource leaves, if its type has one.
    fn remains(&self, id: &ResourceId) -> Option<Resource> {
        let model = self.model(id);
        let (soft, resource) = (model.soft_delete.as_ref()?, self.state.get(id)?);
        let subject = Subject::new(&resource.id, &resource.body);
        let (id, fields) = (soft.id.id(self, subject)?, soft.body.fill(self, subject)?);
        let body = self.complete(&id, fields, &self.model(&id));
        Some(Resource { is_soft_deleted: true, ..Resource::new(id, body, self.now) })
    }

    /// If `body` asks for a soft-deleted resource back, restores it and returns its old body.
    pub(super) fn recover(
        &mut self,
        id: &ResourceId,
        model: &Model,
        body: &Value,
    ) -> Result<Option<Value>, Refusal> {
        let Some(soft) = &model.soft_delete else { return Ok(None) };
        let place = soft.id.id(self, Subject::new(id, body));
        let Some(remains) = place.and_then(|place| self.state.get(&place).cloned()) else {
            return Ok(None);
        };
        let deleted = remains.notes.get(RECOVERABLE).cloned().unwrap_or_default();
        let deleted: Vec<Arc<Resource>> = serde_json::from_value(deleted).unwrap_or_default();
        let old = deleted.iter().find(|old| old.id == *id).map(|old| old.body.clone());
        // What a replay showed as deleted comes with nothing to restore.
        if !soft.recovers.holds(body) || (old.is_none() && !deleted.is_empty()) {
            let message =
                format!("'{}' exists in a deleted state. Recover or purge it.", id.name());
            return Err(Refusal::conflict("ConflictError", message));
        }
        self.state.remove(&remains.id);
        deleted.into_iter().for_each(|resource| self.state.insert(resource));
        Ok(old)
    }
}
