//! GET of a collection, a page at a time.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::StatusCode;
use serde_json::{Value, json};

use super::filter::Filter;
use super::state::Resource;
use super::{Answer, Emulator, Refusal, fields};
use crate::arm::ResourceId;
use crate::exchange::{Request, Response};

/// The most that a page holds. `$top` can ask for less.
const PAGE: usize = 1000;

type Members<'a> = Box<dyn Iterator<Item = Arc<Resource>> + 'a>;

impl Emulator {
    pub(super) fn list(&self, path: &ResourceId, request: &Request) -> Answer {
        self.require_parents(path)?;
        let filter = Filter::parse(&request.query("$filter").unwrap_or_default())?;
        let top = request.query("$top").and_then(|top| top.parse().ok());
        let size = top.unwrap_or(PAGE).clamp(1, PAGE);
        let after = request.query("$skipToken").map(|token| resumed(&token)).transpose()?;
        let is_mixed = path.kind().eq_ignore_ascii_case("Microsoft.Resources/resources");
        let members = if is_mixed {
            self.tracked(&path.without_last(1), &filter, after.as_deref())
        } else {
            self.in_scope(path, &filter, after.as_deref())
        };
        let mut members = members.filter(|member| filter.accepts(&member.body));
        let page: Vec<_> = members.by_ref().take(size).collect();
        let show = |member: &Arc<Resource>| match is_mixed {
            true => self.outline(member),
            false => self.show(member),
        };
        let mut body = json!({ "value": page.iter().map(show).collect::<Value>() });
        if let (Some(last), Some(_)) = (page.last(), members.next()) {
            body["nextLink"] = self.next_link(request, &last.id).into();
        }
        Ok(Response::json(StatusCode::OK, &body))
    }

    /// A collection's own members, those that always exist included, in order of ID.
    pub(super) fn members(&self, path: &ResourceId, after: Option<&str>) -> Members<'_> {
        let (kind, model) = (path.kind(), self.model(path));
        let scope = if model.in_every_scope { "" } else { path.as_str() };
        let stored = self.state.under(scope, Some(&kind), after).cloned();
        if model.always.is_empty() {
            return Box::new(stored);
        }
        let standing = self
            .standing_names(&model)
            .filter_map(|name| self.find(&self.canonical(&format!("{path}/{name}").into())));
        Box::new(in_order(stored.chain(standing), after))
    }

    /// How many members a collection has.
    pub(super) fn count(&self, path: &ResourceId) -> usize {
        let model = self.model(path);
        let is_unwritten = |name: &&str| self.state.get(&format!("{path}/{name}").into()).is_none();
        self.state.under(path.as_str(), Some(&path.kind()), None).count()
            + self.standing_names(&model).filter(is_unwritten).count()
    }

    /// What a list of one type shows at a scope.
    fn in_scope(&self, path: &ResourceId, filter: &Filter, after: Option<&str>) -> Members<'_> {
        let (kind, model) = (path.kind(), self.model(path));
        let Some(scope) = path.parent().filter(|_| model.always.is_empty()) else {
            return self.members(path, after);
        };
        let below = self.state.under(scope.as_str(), Some(&kind), after).cloned();
        if !path.key().contains("/providers/microsoft.authorization/") {
            return Box::new(below);
        }
        // Assignments and locks hold for everything under their scope, and are listed there too.
        let scopes = std::iter::once(scope.clone()).chain(scope.ancestors());
        let above =
            scopes.flat_map(|at| self.members(&format!("{at}/providers/{kind}").into(), None));
        Box::new(in_order(above.chain(below.take_while(|_| !filter.is_at_scope())), after))
    }

    /// What `/resources` lists: the resources that have a location of their own.
    fn tracked(&self, scope: &ResourceId, filter: &Filter, after: Option<&str>) -> Members<'_> {
        let all = self.state.under(scope.as_str(), filter.required("resourceType"), after);
        Box::new(
            all.filter(|it| {
                let is_tracked =
                    it.body.get("location").is_some() && self.model(&it.id).always.is_empty();
                is_tracked && !it.id.is_group() && it.id.group().is_some()
            })
            .cloned(),
        )
    }

    /// A resource without what only its own provider knows.
    fn outline(&self, resource: &Resource) -> Value {
        let mut body = resource.body.clone();
        fields::take(&mut body, "/properties");
        body["createdTime"] = json!(resource.created);
        body["changedTime"] = json!(resource.created);
        body["provisioningState"] = "Succeeded".into();
        body
    }

    fn next_link(&self, request: &Request, last: &ResourceId) -> String {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(
                request.query_pairs().filter(|(key, _)| !key.eq_ignore_ascii_case("$skipToken")),
            )
            .append_pair("$skipToken", &BASE64_URL_SAFE_NO_PAD.encode(last.key()))
            .finish();
        format!("https://{}{}?{query}", self.cloud.arm, request.url.path())
    }
}

/// The ID after which a page starts. Unlike a count, it stays right while others add and delete.
fn resumed(token: &str) -> Result<String, Refusal> {
    let id = BASE64_URL_SAFE_NO_PAD.decode(token).ok().and_then(|id| String::from_utf8(id).ok());
    id.ok_or_else(|| Refusal::bad_request("InvalidSkipToken", "The $skipToken is not valid."))
}

fn in_order(
    members: impl Iterator<Item = Arc<Resource>>,
    after: Option<&str>,
) -> std::vec::IntoIter<Arc<Resource>> {
    let mut members: Vec<_> =
        members.filter(|it| after.is_none_or(|id| it.id.key() > id)).collect();
    members.sort_by(|a, b| a.id.cmp(&b.id));
    members.dedup_by(|a, b| a.id == b.id);
    members.into_iter()
}
