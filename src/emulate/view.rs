//! Paths that look like a list but hold one body, such as a virtual machine's `instanceView`.

use http::{Method, StatusCode};

use super::model::entry;
use super::refusal::content;
use super::reply::carrying;
use super::template::{Subject, Template};
use super::{Answer, Emulator};
use crate::arm::ResourceId;
use crate::exchange::Request;

impl Emulator {
    /// The answer, if the request is for one of its type's `views` or `documents`.
    pub(super) fn view(&mut self, path: &ResourceId, request: &Request) -> Option<Answer> {
        if !path.is_collection() {
            return None;
        }
        let (holder, word) = (self.canonical(&path.without_last(1)), path.name());
        let model = self.model(&holder);
        let template = match request.method {
            Method::GET => entry(&model.views, word).or_else(|| entry(&model.documents, word)),
            Method::PUT => entry(&model.documents, word),
            _ => None,
        }?;
        Some(self.answer_view(&holder, &word.to_ascii_lowercase(), template, request))
    }

    fn answer_view(
        &mut self,
        holder: &ResourceId,
        word: &str,
        template: &Template,
        request: &Request,
    ) -> Answer {
        let resource = self.require(holder)?;
        if request.method == Method::PUT {
            self.state.set_note(holder, word, content(request)?);
        }
        let initial = || template.fill(self, Subject::new(&resource.id, &self.show(&resource)));
        let body = self.state.note(holder, word).cloned().or_else(initial);
        Ok(carrying(StatusCode::OK, body.as_ref()))
    }
}
