//! POST: the actions in a type's data, and checks of whether a name is free.

use http::StatusCode;
use serde_json::{Value, json};

use super::fields::{self, Winner};
use super::model::entry;
use super::refusal::content;
use super::reply::Write;
use super::template::Subject;
use super::write::Source;
use super::{Answer, Emulator, Refusal};
use crate::arm::ResourceId;
use crate::exchange::{Request, Response};

impl Emulator {
    pub(super) fn act(&mut self, path: &ResourceId, request: &Request) -> Answer {
        let (word, sent) = (path.name(), content(request)?);
        if word.eq_ignore_ascii_case("checkNameAvailability") {
            return Ok(self.check_name_availability(path, &sent));
        }
        // A few actions take two segments, such as `backups/latest`.
        let target = path.without_last(if path.is_collection() { 1 } else { 2 });
        let word = path.as_str()[target.as_str().len()..].trim_start_matches('/');
        let id = self.canonical(&target);
        let model = self.model(&id);
        let Some(action) = entry(&model.actions, word) else {
            return Err(Refusal::unknown(
                &format!("the action '{word}' of {}", id.kind()),
                "Describe it under [actions] in a type file, and pass that with --types",
            ));
        };
        let resource = self.require(&id)?;
        let subject = Subject { request: &sent, ..Subject::new(&resource.id, &resource.body) };
        if let Some(fields) = action.sets.as_ref().and_then(|sets| sets.fill(self, subject)) {
            let mut body = resource.body.clone();
            fields::blend(&mut body, fields, Winner::Template);
            self.save(&resource.id, body, Source::Patch);
        }
        if let Some(label) = &action.regenerates {
            let label = label.text(self, subject).ok_or_else(|| {
                Refusal::bad_request("InvalidParameter", "The request does not name a key.")
            })?;
            let next = self.key_generation(&id, &label) + 1;
            self.state.set_note(&id, &key_note(&label), next);
        }
        for (name, text) in &action.notes {
            self.state.set_note(&id, name, text.as_str());
        }
        let shown = self.show(&*self.require(&id)?);
        let subject = Subject { body: &shown, ..subject };
        let result = action.returns.as_ref().and_then(|result| result.fill(self, subject));
        if action.deletes {
            self.destroy(&id);
        }
        if action.reply.poll.is_some() {
            self.state.revise(&id);
        }
        Ok(self.reply(&id, &action.reply, StatusCode::OK, Write::Action(result), request))
    }

    /// How often a resource's key has been regenerated.
    pub(super) fn key_generation(&self, id: &ResourceId, label: &str) -> u64 {
        self.state.note(id, &key_note(label)).and_then(Value::as_u64).unwrap_or_default()
    }

    fn check_name_availability(&self, path: &ResourceId, sent: &Value) -> Response {
        let name = fields::text(sent, "/name");
        // The type comes whole, or as a bare word such as `Site`.
        let kind = match fields::text(sent, "/type") {
            whole if whole.contains('/') => whole.to_owned(),
            word => {
                let kind = path.kind();
                let namespace = kind.split('/').next().unwrap_or_default();
                format!("{namespace}/{}s", word.trim_end_matches('s'))
            }
        };
        let verdict = if self.state.named(&kind, name).is_empty() {
            json!({ "nameAvailable": true, "available": true })
        } else {
            let message = format!("The name '{name}' is already taken.");
            json!({ "nameAvailable": false, "available": false, "reason": "AlreadyExists", "message": message })
        };
        Response::json(StatusCode::OK, &verdict)
    }
}

fn key_note(label: &str) -> String {
    format!("generation of {}", label.to_ascii_lowercase())
}
