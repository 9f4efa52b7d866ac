//! A cassette indexed by resource. It never changes, so runs can share one.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use http::Method;
use serde_json::Value;

use super::compare::{Open, parameters};
use crate::arm::{
    Call, Client, Ending, Identity, PollStyle, ResourceId, Role, Story, ToldOperation, poll_key,
};
use crate::cassette::{About, Cassette};
use crate::exchange::{Exchange, Origin, Request};
use crate::login::is_challenge;

/// A cassette made ready for replay. A *place* is an index into its exchanges.
pub struct Tape {
    about: About,
    pub(super) exchanges: Vec<Exchange>,
    pub(super) calls: Vec<Call>,
    /// By the place of their write.
    operations: HashMap<usize, ToldOperation>,
    /// For each question about a resource, the places of its answers.
    threads: Vec<Vec<usize>>,
    thread_of: HashMap<(ResourceId, String), usize>,
    threads_about: HashMap<ResourceId, Vec<usize>>,
    /// Ordered, so that what lies under a resource is a range.
    writes: BTreeMap<ResourceId, Vec<usize>>,
    pub(super) all_writes: Vec<usize>,
    /// For each polling URL, the writes that were polled there.
    polled_at: HashMap<String, Vec<(usize, PollStyle)>>,
    pub(super) subscriptions: Vec<String>,
    mentioned_by: OnceLock<HashMap<ResourceId, HashSet<ResourceId>>>,
    created_under: OnceLock<HashMap<ResourceId, Vec<ResourceId>>>,
    open: OnceLock<Open>,
}

impl Tape {
    pub fn new(cassette: Cassette) -> Self {
        let Cassette { about, exchanges } = cassette;
        let Story { calls, operations } = Story::of(&exchanges);
        let mut tape = Self {
            about,
            operations: operations
                .into_iter()
                .map(|operation| (operation.write, operation))
                .collect(),
            threads: Vec::new(),
            thread_of: HashMap::with_capacity_and_hasher(exchanges.len(), Default::default()),
            threads_about: HashMap::with_capacity_and_hasher(exchanges.len(), Default::default()),
            writes: BTreeMap::new(),
            all_writes: Vec::new(),
            polled_at: HashMap::default(),
            subscriptions: Vec::new(),
            mentioned_by: OnceLock::new(),
            created_under: OnceLock::new(),
            open: OnceLock::new(),
            exchanges,
            calls,
        };
        let mut writes: Vec<usize> = tape.operations.keys().copied().collect();
        writes.sort_unstable();
        let mut subscriptions = HashSet::default();
        for place in 0..tape.exchanges.len() {
            tape.index(place, &writes);
            if let Some(subscription) = tape.calls[place]
                .resource
                .subscription()
                .filter(|known| !subscriptions.contains(*known))
            {
                subscriptions.insert(subscription.to_owned());
                tape.subscriptions.push(subscription.to_owned());
            }
        }
        tape
    }

    /// `starts` are the writes that started operations, in the order of the operations' numbers.
    fn index(&mut self, place: usize, starts: &[usize]) {
        let (Exchange { request, origin, .. }, call) = (&self.exchanges[place], &self.calls[place]);
        // go-autorest sends every Key Vault request twice, and login answers the first.
        if *origin == Origin::Miss
            || call.is_private()
            || (is_challenge(call, request)
                && Client::of(request) == Client::GoAutorest
                && self.status(place) == Some(401))
        {
            return;
        }
        match call.poll.filter(|poll| poll.style != PollStyle::Resource) {
            Some(poll) => {
                let (polled, polling) = (
                    self.polled_at.entry(poll_key(&request.url)).or_default(),
                    (starts[poll.operation.0], poll.style),
                );
                if polled.last() != Some(&polling) {
                    polled.push(polling);
                }
            }
            None if call.changes_state() => {
                self.writes.entry(call.resource.clone()).or_default().push(place);
                self.all_writes.push(place);
            }
            None => {
                let thread = *self
                    .thread_of
                    .entry((call.resource.clone(), wording(call, request)))
                    .or_insert(self.threads.len());
                if thread == self.threads.len() {
                    self.threads.push(Vec::with_capacity(1));
                    self.threads_about.entry(call.resource.clone()).or_default().push(thread);
                }
                self.threads[thread].push(place);
            }
        }
    }

    /// Who made the recording, in stand-ins.
    pub fn identity(&self) -> Identity {
        let mut identity = self.about.identity.clone().unwrap_or_default();
        if let Some(first) = self
            .subscriptions
            .first()
            .filter(|_| !self.subscriptions.contains(&identity.subscription))
        {
            first.clone_into(&mut identity.subscription);
        }
        identity
    }

    /// What the cassette says about itself.
    pub fn about(&self) -> &About {
        &self.about
    }

    pub fn exchanges(&self) -> &[Exchange] {
        &self.exchanges
    }

    pub(super) fn status(&self, place: usize) -> Option<u16> {
        self.exchanges[place].outcome.status().map(|status| status.as_u16())
    }

    /// The answers to exactly this question.
    pub(super) fn thread(&self, resource: &ResourceId, wording: String) -> Option<&[usize]> {
        self.thread_of.get(&(resource.clone(), wording)).map(|&thread| &self.threads[thread][..])
    }

    /// The threads that ask about a resource with this method and action.
    pub(super) fn threads_like(
        &self,
        resource: &ResourceId,
        method: &Method,
        action: Option<&str>,
    ) -> std::vec::IntoIter<&[usize]> {
        let threads = self
            .threads_about
            .get(resource)
            .into_iter()
            .flatten()
            .map(|&thread| &self.threads[thread][..]);
        threads
            .filter(|thread| self.is_like(thread[0], method, action))
            .collect::<Vec<_>>()
            .into_iter()
    }

    pub(super) fn is_like(&self, place: usize, method: &Method, action: Option<&str>) -> bool {
        let recorded = self.calls[place].action.as_deref();
        self.exchanges[place].request.method == method
            && recorded.unwrap_or_default().eq_ignore_ascii_case(action.unwrap_or_default())
    }

    /// Every answer to a GET of a resource, in order.
    pub(super) fn reads_of(&self, resource: &ResourceId) -> Vec<usize> {
        let mut reads: Vec<usize> =
            self.threads_like(resource, &Method::GET, None).flatten().copied().collect();
        reads.sort_unstable();
        reads
    }

    /// The body of the last success among `answers` that came before `place`.
    pub(super) fn body_before(&self, answers: &[usize], place: usize) -> Option<(usize, Value)> {
        let earlier = &answers[..answers.partition_point(|&answer| answer < place)];
        let &answer =
            earlier.iter().rfind(|&&answer| self.exchanges[answer].outcome.is_success())?;
        Some((answer, self.body(answer)?))
    }

    pub(super) fn body(&self, place: usize) -> Option<Value> {
        self.exchanges[place].outcome.response()?.body.json()
    }

    /// Whether a success at `place` has the resource itself as its body.
    pub(super) fn shows_resource(&self, place: usize) -> bool {
        let call = &self.calls[place];
        matches!(call.role, Role::Create | Role::Update | Role::Read)
            || call.poll.is_some_and(|poll| poll.style == PollStyle::Resource)
    }

    pub(super) fn writes_to(&self, resource: &ResourceId) -> &[usize] {
        self.writes.get(resource).map_or(&[], Vec::as_slice)
    }

    pub(super) fn writes_under<'a>(
        &'a self,
        scope: &'a ResourceId,
    ) -> impl Iterator<Item = (&'a ResourceId, &'a Vec<usize>)> {
        self.writes
            .range(ResourceId::from(format!("{scope}/"))..)
            .take_while(|(resource, _)| scope.contains(resource))
    }

    pub(super) fn knows(&self, resource: &ResourceId) -> bool {
        self.threads_about.contains_key(resource) || self.writes.contains_key(resource)
    }

    pub(super) fn resources(&self) -> impl Iterator<Item = &ResourceId> {
        self.writes.keys().chain(self.threads.iter().map(|thread| &self.calls[thread[0]].resource))
    }

    pub(super) fn operation(&self, write: usize) -> Option<&ToldOperation> {
        self.operations.get(&write)
    }

    pub(super) fn has_polls(&self) -> bool {
        !self.polled_at.is_empty()
    }

    pub(super) fn polled_at(&self, key: &str) -> Option<&[(usize, PollStyle)]> {
        self.polled_at.get(key).map(Vec::as_slice)
    }

    /// Whether a write was seen to go through to its end.
    pub(super) fn succeeded(&self, write: usize) -> bool {
        self.exchanges[write].outcome.is_success()
            && self
                .operation(write)
                .is_none_or(|told| told.operation.ending == Some(Ending::Succeeded))
    }

    /// The resources whose bodies refer to this one, and so may show up in it.
    pub(super) fn mentioning(&self, resource: &ResourceId) -> impl Iterator<Item = &ResourceId> {
        let index = self.mentioned_by.get_or_init(|| {
            let mut index = HashMap::<ResourceId, HashSet<ResourceId>>::default();
            for &write in &self.all_writes {
                let text = self.exchanges[write].request.body.text().unwrap_or_default();
                for id in text
                    .split('"')
                    .filter(|string| string.starts_with("/subscriptions/"))
                    .map(ResourceId::new)
                {
                    for mentioned in id
                        .ancestors()
                        .chain([id])
                        .filter(|id| id.group().is_some() && !id.is_group())
                    {
                        index
                            .entry(mentioned)
                            .or_default()
                            .insert(self.calls[write].resource.clone());
                    }
                }
            }
            index
        });
        index.get(resource).into_iter().flatten()
    }

    /// The resources that the recording created in the same collection as this one.
    pub(super) fn created_beside(&self, resource: &ResourceId) -> &[ResourceId] {
        let index = self.created_under.get_or_init(|| {
            let mut index = HashMap::<ResourceId, Vec<ResourceId>>::default();
            for &write in &self.all_writes {
                let Call { role, resource, .. } = &self.calls[write];
                if *role == Role::Create && self.writes_to(resource)[0] == write {
                    index.entry(resource.without_last(1)).or_default().push(resource.clone());
                }
            }
            index
        });
        index.get(&resource.without_last(1)).map_or(&[], Vec::as_slice)
    }

    /// The recorded values that a client may replace with its own.
    pub(super) fn open(&self) -> &Open {
        self.open.get_or_init(|| Open::new(&self.about, &self.exchanges))
    }
}

/// What tells one question about a resource from another, with nothing that cannot change its meaning.
pub(super) fn wording(call: &Call, request: &Request) -> String {
    let mut wording = String::with_capacity(48);
    wording.extend([request.method.as_str(), " ", call.action.as_deref().unwrap_or_default()]);
    for (name, value) in parameters(request) {
        wording.extend(["&", &name, "=", &value]);
    }
    wording.make_ascii_lowercase();
    wording.push_str(&String::from_utf8_lossy(request.body.bytes()));
    wording
}
