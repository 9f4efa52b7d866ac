//! What exists, indexed so that no request has to look through all of it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::fields;
use super::operation::Operation;
use crate::arm::ResourceId;

/// An emulator's resources and operations. It can be saved as JSON, and clones share their bodies.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(from = "Saved")]
pub struct State {
    resources: HashMap<ResourceId, Arc<Resource>>,
    /// By the `poll_key` of each URL that was handed out.
    pub(super) operations: HashMap<String, Operation>,
    /// How often each ID was written. The count outlives the resource, so no ETag comes twice.
    revisions: HashMap<ResourceId, u32>,
    ordered: BTreeSet<ResourceId>,
    by_kind: Index<String>,
    by_kind_and_name: Index<(String, String)>,
    by_owner: Index<ResourceId>,
    by_reference: Index<ResourceId>,
}

/// One resource, without the children and back-references that a read adds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Resource {
    pub id: ResourceId,
    pub body: Value,
    pub created: Timestamp,
    /// What it is deleted with, although its ID does not lie under it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<ResourceId>,
    /// Its place in the array in which its parent's last write had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<usize>,
    /// What no read of the resource shows, such as a blob's content.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub notes: Map<String, Value>,
    /// Whether it only stands for something that was deleted and can be recovered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_soft_deleted: bool,
}

impl Resource {
    pub fn new(id: ResourceId, body: Value, created: Timestamp) -> Self {
        Self {
            id,
            body,
            created,
            owner: None,
            position: None,
            notes: Map::new(),
            is_soft_deleted: false,
        }
    }

    /// The other resources whose IDs appear in the body.
    fn references(&self) -> impl Iterator<Item = ResourceId> {
        let mut unseen = vec![&self.body];
        let values = std::iter::from_fn(move || {
            let value = unseen.pop()?;
            unseen.extend(fields::members(value));
            Some(value)
        });
        values
            .filter_map(Value::as_str)
            .filter(|text| text.starts_with("/subscriptions/") || text.starts_with("/providers/"))
            .map(ResourceId::new)
            .filter(|id| *id != self.id)
    }
}

impl State {
    pub(super) fn get(&self, id: &ResourceId) -> Option<&Arc<Resource>> {
        self.resources.get(id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.ordered.iter().map(|id| &self.resources[id])
    }

    /// What lies strictly under `scope`, of one kind or of all, in order and from after `after`.
    pub(super) fn under(
        &self,
        scope: &str,
        kind: Option<&str>,
        after: Option<&str>,
    ) -> impl Iterator<Item = &Arc<Resource>> + use<'_> {
        let ids = kind.map_or(&self.ordered, |kind| self.by_kind.get(&kind.to_ascii_lowercase()));
        let first = ResourceId::from(format!("{scope}/"));
        let resumed = after.map(|after| ResourceId::from(format!("{after}\0")));
        ids.range(resumed.filter(|resumed| *resumed > first).unwrap_or_else(|| first.clone())..)
            .take_while(move |id| id.key().starts_with(first.key()))
            .map(|id| &self.resources[id])
    }

    /// The resources of a kind that have this name, in any scope.
    pub(super) fn named(&self, kind: &str, name: &str) -> &BTreeSet<ResourceId> {
        self.by_kind_and_name.get(&(kind.to_ascii_lowercase(), name.to_ascii_lowercase()))
    }

    /// The resources whose bodies hold this ID.
    pub(super) fn referrers(&self, id: &ResourceId) -> impl Iterator<Item = &Arc<Resource>> {
        self.by_reference.get(id).iter().map(|id| &self.resources[id])
    }

    /// A resource with all that lies under it or is owned by it.
    pub(super) fn family(&self, id: &ResourceId) -> BTreeSet<ResourceId> {
        let (mut family, mut unseen) = (BTreeSet::new(), vec![id.clone()]);
        while let Some(head) = unseen.pop() {
            let below = self.under(head.as_str(), None, None).map(|resource| &resource.id);
            for member in std::iter::once(&head).chain(below) {
                if family.insert(member.clone()) {
                    unseen.extend(self.by_owner.get(member).iter().cloned());
                }
            }
        }
        family
    }

    pub(super) fn revision(&self, id: &ResourceId) -> u32 {
        self.revisions.get(id).copied().unwrap_or_default()
    }

    pub(super) fn revise(&mut self, id: &ResourceId) {
        *self.revisions.entry(id.clone()).or_default() += 1;
    }

    /// Adds a resource, or replaces the one with its ID.
    pub(super) fn insert(&mut self, resource: impl Into<Arc<Resource>>) {
        let resource = resource.into();
        self.remove_only(&resource.id);
        self.index(&resource, Change::Add);
        self.ordered.insert(resource.id.clone());
        self.resources.insert(resource.id.clone(), resource);
    }

    /// Changes a resource, if it is there.
    pub(super) fn amend(&mut self, id: &ResourceId, change: impl FnOnce(&mut Resource)) {
        if let Some(mut resource) = self.remove_only(id) {
            change(Arc::make_mut(&mut resource));
            self.insert(resource);
        }
    }

    pub(super) fn note(&self, id: &ResourceId, name: &str) -> Option<&Value> {
        self.get(id)?.notes.get(name)
    }

    pub(super) fn set_note(&mut self, id: &ResourceId, name: &str, value: impl Into<Value>) {
        if let Some(resource) = self.resources.get_mut(id) {
            Arc::make_mut(resource).notes.insert(name.to_owned(), value.into());
        }
    }

    /// Removes and returns a resource's whole family.
    pub(super) fn remove(&mut self, id: &ResourceId) -> Vec<Arc<Resource>> {
        self.family(id).iter().filter_map(|member| self.remove_only(member)).collect()
    }

    pub(super) fn remove_only(&mut self, id: &ResourceId) -> Option<Arc<Resource>> {
        let resource = self.resources.remove(id)?;
        self.ordered.remove(id);
        self.index(&resource, Change::Remove);
        Some(resource)
    }

    fn index(&mut self, resource: &Resource, change: Change) {
        let id = &resource.id;
        let kind = id.kind().to_ascii_lowercase();
        self.by_kind_and_name.change(change, (kind.clone(), id.name().to_ascii_lowercase()), id);
        self.by_kind.change(change, kind, id);
        if let Some(owner) = &resource.owner {
            self.by_owner.change(change, owner.clone(), id);
        }
        for target in resource.references() {
            self.by_reference.change(change, target, id);
        }
    }
}

#[derive(Debug, Clone)]
struct Index<K>(HashMap<K, BTreeSet<ResourceId>>);

#[derive(Clone, Copy)]
enum Change {
    Add,
    Remove,
}

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Hash + Eq> Index<K> {
    fn get(&self, key: &K) -> &BTreeSet<ResourceId> {
        static NONE: BTreeSet<ResourceId> = BTreeSet::new();
        self.0.get(key).unwrap_or(&NONE)
    }

    fn change(&mut self, change: Change, key: K, id: &ResourceId) {
        let ids = self.0.entry(key).or_default();
        match change {
            Change::Add => ids.insert(id.clone()),
            Change::Remove => ids.remove(id),
        };
    }
}

/// The state without its indexes, in a fixed order.
#[derive(Serialize, Deserialize)]
struct Saved {
    resources: Vec<Arc<Resource>>,
    operations: BTreeMap<String, Operation>,
    revisions: BTreeMap<ResourceId, u32>,
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let saved = Saved {
            resources: self.iter().cloned().collect(),
            operations: self.operations.clone().into_iter().collect(),
            revisions: self.revisions.clone().into_iter().collect(),
        };
        saved.serialize(serializer)
    }
}

impl From<Saved> for State {
    fn from(saved: Saved) -> Self {
        let mut state = Self {
            operations: saved.operations.into_iter().collect(),
            revisions: saved.revisions.into_iter().collect(),
            ..Self::default()
        };
        saved.resources.into_iter().for_each(|resource| state.insert(resource));
        state
    }
}
