//! Redaction of one exchange: its URL, its headers and its bodies.

use std::fmt::Write;

use http::header::{AUTHORIZATION, COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};

use super::known::{Learned, Part};
use super::places::{Place, Places};
use super::rewrite::{Edit, Scope};
use super::rules::Class;
use super::stand_in::{self, BLANK, is_guid};
use super::{Purpose, Redacted, Redactor};
use crate::arm::{Call, Claims, Role, Service};
use crate::cassette::{StandIn, StandInKind};
use crate::exchange::{Body, Exchange, Outcome, Request, header_value};

/// What a body is, as far as its exchange tells.
#[derive(Clone, Copy)]
pub(super) enum Holds {
    Data(Place),
    /// The content of a blob or a file, which can be anything.
    File,
}

impl Redactor {
    /// A copy that may be stored; none of private traffic, which is only learned from.
    pub fn exchange(&mut self, call: &Call, exchange: &Exchange) -> Option<Redacted<Exchange>> {
        self.catch_up();
        self.learn_from_request(call, &exchange.request);
        let deployment = self.without_secure_parameters(call, &exchange.request.body).map(|body| {
            let mut copy = exchange.clone();
            copy.request.body = body;
            copy
        });
        let exchange = deployment.as_ref().unwrap_or(exchange);
        if call.service == Service::StateBackend {
            let bodies =
                [Some(&exchange.request.body), exchange.outcome.response().map(|it| &it.body)];
            bodies
                .into_iter()
                .flatten()
                .filter_map(Body::json)
                .for_each(|state| self.learn_state(&state));
        }
        let copy = self.until_settled(|redactor| {
            let (sent, answered) = redactor.bodies_of(call, exchange);
            redactor.copy(exchange, sent, answered)
        });
        (!call.is_private()).then_some(Redacted(copy))
    }

    pub(super) fn copy(&mut self, exchange: &Exchange, sent: Holds, answered: Holds) -> Exchange {
        let mut copy = exchange.clone();
        self.url(&mut copy.request.url);
        self.headers(&mut copy.request.headers);
        self.body(&mut copy.request.body, sent);
        match &mut copy.outcome {
            Outcome::Response(response) => {
                self.headers(&mut response.headers);
                self.body(&mut response.body, answered);
            }
            Outcome::Failure(failure) => failure.cause = self.rewritten(&failure.cause),
            Outcome::Unanswered => {}
        }
        copy.faults.iter_mut().for_each(|fault| *fault = self.rewritten(fault));
        copy
    }

    fn learn_from_request(&mut self, call: &Call, request: &Request) {
        if call.service == Service::Arm
            && call.role != Role::Poll
            && !self.places.has_met(&call.resource)
        {
            self.note_name(call.resource.name());
            call.resource.group().into_iter().for_each(|group| self.note_name(group));
        }
        // The state backend may well use another subscription and another principal.
        if call.is_private() {
            return;
        }
        if !self.caller.contains(&Part::Subscription) {
            self.note_caller(Part::Subscription, call.resource.subscription());
        }
        if request.headers.get(AUTHORIZATION) != self.authorization.as_ref() {
            let claims = Claims::of(request).unwrap_or_default();
            self.note_caller(Part::Tenant, claims.tenant.as_deref());
            self.note_caller(Part::Client, claims.client.as_deref());
            self.note_caller(Part::Principal, claims.principal.as_deref());
        }
    }

    fn note_caller(&mut self, part: Part, id: Option<&str>) {
        if let Some(id) = id.filter(|id| !self.caller.contains(&part) && is_guid(id)) {
            self.caller.push(part);
            let stand_in = self.judge(Class::Id, &id.to_ascii_lowercase());
            self.known.note(Learned::Caller(part, stand_in));
        }
    }

    fn bodies_of(&mut self, call: &Call, exchange: &Exchange) -> (Holds, Holds) {
        let is_success = exchange.outcome.is_success();
        let error = Holds::Data(Places::ROOT);
        if call.service.is_about_file(&exchange.request) {
            return (Holds::File, if is_success { Holds::File } else { error });
        }
        let resource = match (&call.action, call.resource.host()) {
            // On a data plane, what is posted to may be the collection that names the body.
            (Some(action), Some(_)) => &format!("{}/{action}", call.resource).into(),
            _ => &call.resource,
        };
        let sent = self.places.top_of(resource, "");
        let polled = call.poll.filter(|poll| poll.started_by == Role::Action).map(|_| "poll");
        let answered = match call.action.as_deref().or(polled) {
            _ if !is_success => error,
            Some(action) => Holds::Data(self.places.top_of(resource, action)),
            None => Holds::Data(sent),
        };
        (Holds::Data(sent), answered)
    }

    fn url(&mut self, url: &mut Uri) {
        let mut text = String::with_capacity(512);
        write!(text, "{url}").expect("a string takes anything");
        let edits = self.prose(&text, Scope::Anything);
        if !edits.is_empty() {
            // A secret that took the host with it leaves no URL to keep.
            *url = Edit::apply(&text, &edits)
                .parse()
                .unwrap_or_else(|_| Uri::from_static("https://redacted.example/"));
        }
    }

    fn headers(&mut self, headers: &mut HeaderMap) {
        for (name, value) in headers.iter_mut() {
            if let Some(redacted) = self.header(name, value) {
                *value = header_value(&redacted);
            }
        }
        // Users choose the names of a blob's metadata.
        let chosen = headers.keys().filter(|name| name.as_str().starts_with("x-ms-meta-"));
        for name in chosen.cloned().collect::<Vec<_>>() {
            let edits = self.prose(name.as_str(), Scope::Name);
            if !edits.is_empty()
                && let Some(value) = headers.remove(&name)
                && let Ok(name) = HeaderName::try_from(Edit::apply(name.as_str(), &edits))
            {
                headers.append(name, value);
            }
        }
    }

    fn header(&mut self, name: &HeaderName, value: &HeaderValue) -> Option<String> {
        let text = String::from_utf8_lossy(value.as_bytes());
        if name == COOKIE || name == SET_COOKIE {
            for (_, cookie) in text.split(';').filter_map(|part| part.split_once('=')) {
                self.judge(Class::Suspect, cookie);
            }
            return Some(BLANK.to_owned());
        }
        let place = self.places.child(Places::HEADERS, name.as_str());
        if self.places.class(place) == Some(Class::Secret)
            && let Some((scheme, credential)) = text.split_once(' ')
            && ["Bearer", "Basic", "SharedKey", "SharedKeyLite"].contains(&scheme)
        {
            if self.authorization.as_ref() != Some(value) {
                let credential = credential.rsplit(':').next().unwrap_or(credential);
                self.judge(Class::Secret, credential);
                self.authorization = Some(value.clone());
            }
            // That it was sent is all that replay needs, as for Key Vault's challenge.
            return Some(format!("{scheme} {BLANK}"));
        }
        let edits = self.string(&text, place);
        (!edits.is_empty()).then(|| Edit::apply(&text, &edits))
    }

    fn body(&mut self, body: &mut Body, holds: Holds) {
        if body.bytes().is_empty() {
            return;
        }
        let Some(text) = body.text().filter(|text| memchr::memchr(0, text.as_bytes()).is_none())
        else {
            *body = Body::omit("it is not text, and so could not be searched for secrets");
            return;
        };
        let edits = match holds {
            Holds::Data(place) => {
                let unmarked = text.trim_start_matches('\u{feff}');
                let mark = text.len() - unmarked.len();
                let edits = if super::json::is_likely(unmarked) || unmarked.starts_with('<') {
                    self.document(unmarked, place, Scope::Anything)
                } else if unmarked.starts_with('"') {
                    // A lone JSON string, as some actions answer with.
                    self.json(unmarked, place)
                } else {
                    self.string(unmarked, place)
                };
                edits.into_iter().map(|edit| edit.shifted(mark)).collect()
            }
            Holds::File => vec![Edit::new(0..text.len(), self.file(text))],
        };
        if !edits.is_empty() {
            *body = Edit::apply(text, &edits).into();
        }
    }

    /// One stand-in for the whole content, whatever structure it has.
    fn file(&mut self, content: &str) -> StandIn {
        let mut value = self.judge(Class::Secret, content);
        if self.purpose == Purpose::Redact && !stand_in::is_stand_in(&value) {
            value = stand_in::like(&self.key, content);
        }
        let stand_in = StandIn { kind: StandInKind::Secret, value };
        self.known.list(&stand_in);
        stand_in
    }
}
