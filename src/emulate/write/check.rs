//! Why ARM refuses a write.

use http::StatusCode;
use http::header::{IF_MATCH, IF_NONE_MATCH};
use serde_json::Value;

use crate::arm::ResourceId;
use crate::emulate::model::{Model, Requirement, Unique};
use crate::emulate::read::region;
use crate::emulate::state::Resource;
use crate::emulate::{Emulator, Refusal, fields};
use crate::exchange::Request;

impl Emulator {
    pub(in crate::emulate) fn check_preconditions(
        &self,
        id: &ResourceId,
        request: &Request,
        exists: bool,
    ) -> Result<(), Refusal> {
        let matches = |header| {
            let wanted = request.header(header).filter(|wanted| !wanted.is_empty())?;
            // A resource taken over from a replay has the ETag that the replay showed.
            let replayed = self.state.get(id).map_or("", |it| fields::text(&it.body, "/etag"));
            let current = self.etag(id, self.model(id).etag);
            Some(exists && (wanted == "*" || wanted == current || wanted == replayed))
        };
        if matches(IF_MATCH) == Some(false) || matches(IF_NONE_MATCH) == Some(true) {
            let message = format!("The If-Match or If-None-Match condition fails for '{id}'.");
            return Err(Refusal::new(
                StatusCode::PRECONDITION_FAILED,
                "PreconditionFailed",
                message,
            ));
        }
        Ok(())
    }

    pub(super) fn check_body(
        &self,
        id: &ResourceId,
        model: &Model,
        body: &Value,
        existing: Option<&Resource>,
    ) -> Result<(), Refusal> {
        check_name(id)?;
        check_location(id, body, existing)?;
        for Requirement { field, status, code } in &model.requires {
            let target = ResourceId::new(fields::text(body, field));
            let is_in_sight = target.ancestors().any(|it| it.is_group() && self.exists(&it));
            if is_in_sight && !self.exists(&target) {
                let message =
                    format!("Resource {target} referenced by resource {id} was not found.");
                return Err(Refusal::new(status.0, code, message));
            }
        }
        match &model.unique {
            Some(unique) if self.has_twin(id, model, unique, body) => {
                let message = format!("Another resource already exists in the place of '{id}'.");
                Err(Refusal::new(unique.status.0, &unique.code, message))
            }
            _ => Ok(()),
        }
    }

    fn has_twin(&self, id: &ResourceId, model: &Model, unique: &Unique, body: &Value) -> bool {
        if unique.fields.is_empty() {
            return self.state.named(&model.kind, id.name()).iter().any(|other| other != id);
        }
        let collection = id.without_last(1);
        let mut siblings = self.state.under(collection.as_str(), Some(&model.kind), None);
        siblings.any(|sibling| {
            let shared = |field: &String| {
                body.pointer(field).is_some_and(|ours| sibling.body.pointer(field) == Some(ours))
            };
            sibling.id != *id && unique.fields.iter().all(shared)
        })
    }
}

fn check_name(id: &ResourceId) -> Result<(), Refusal> {
    let (name, length) = (id.name(), id.name().chars().count());
    let (is_valid, code) = if id.is_group() {
        let allowed = |letter: char| letter.is_alphanumeric() || "-_().".contains(letter);
        (length <= 90 && name.chars().all(allowed) && !name.ends_with('.'), "InvalidResourceGroup")
    } else {
        let banned = |letter: char| letter.is_control() || "<>%&\\?".contains(letter);
        (length <= 260 && !name.contains(banned), "InvalidResourceName")
    };
    if is_valid {
        return Ok(());
    }
    let message = format!("The name '{name}' is too long or has characters that are not allowed.");
    Err(Refusal::bad_request(code, message))
}

fn check_location(id: &ResourceId, body: &Value, old: Option<&Resource>) -> Result<(), Refusal> {
    let asked = region(fields::text(body, "/location"));
    if asked.is_empty() && id.is_group() {
        let message = "The location property is required for this definition.";
        return Err(Refusal::bad_request("LocationRequired", message));
    }
    let current = region(old.map_or("", |old| fields::text(&old.body, "/location")));
    if asked.is_empty() || current.is_empty() || asked == current {
        return Ok(());
    }
    Err(Refusal::conflict(
        if id.is_group() { "InvalidResourceGroupLocation" } else { "InvalidResourceLocation" },
        format!("'{}' already exists in '{current}' and cannot move to '{asked}'.", id.name()),
    ))
}
