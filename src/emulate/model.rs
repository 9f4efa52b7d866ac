//! What a type file says. The comments here become the descriptions in its schema.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::fields;
use super::template::Template;
use crate::arm::Client;
use crate::exchange::Request;

/// What is particular to one resource type. Whatever is left out follows ARM's general rules.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "armtape resource type")]
pub struct Model {
    /// The type, spelled as Azure spells it in IDs. A child takes it from its key in `children`.
    #[serde(rename = "type")]
    pub(super) kind: String,
    /// How writes are answered. Children inherit each key.
    pub(super) operations: Operations,
    /// Where reads show the ETag. Children inherit it.
    pub(super) etag: Option<Etag>,
    /// Whether the type has no `properties.provisioningState`. Children inherit it.
    pub(super) stateless: bool,
    /// Whether reads show who made and changed it, in `systemData`. Children inherit it.
    pub(super) system_data: bool,
    /// Whether an object that has another resource's `id` loses its other fields. Children inherit it.
    pub(super) bare_references: bool,
    /// Whether a PUT keeps the fields that it leaves out, as a PATCH does.
    pub(super) put_merges: bool,
    /// Whether one resource is found under every scope, as a role definition is.
    pub(super) in_every_scope: bool,
    /// What no two resources may share.
    pub(super) unique: Option<Unique>,
    /// The error for one that does not exist, if it is not ARM's usual one.
    pub(super) missing: Option<Missing>,
    /// Fields that Azure fills in where a write has none.
    pub(super) defaults: Template,
    /// More fields, for some resources only. Applied in order, after `defaults`.
    pub(super) cases: Vec<Case>,
    /// Fields that Azure sets whatever a write says. Applied after `cases`.
    pub(super) computed: Template,
    /// Fields that are worked out again at each read.
    pub(super) on_read: Template,
    /// Pointers to fields that no read returns, such as passwords.
    pub(super) write_only: Vec<String>,
    /// Fields that reads show as null while they have no value: their names, with spaces between
    /// them, by a pointer to the object that holds them.
    pub(super) nulls: BTreeMap<String, String>,
    /// Resources that a write refers to and that must exist.
    pub(super) requires: Vec<Requirement>,
    /// Fields that name the resources which refer to this one.
    pub(super) back_references: Vec<BackReference>,
    /// Other resources that a write of this one makes or changes.
    pub(super) writes: Vec<SideEffect>,
    /// What a delete leaves behind.
    pub(super) soft_delete: Option<SoftDelete>,
    /// Resources that exist without being written, by name. `*` stands for every name.
    pub(super) always: BTreeMap<String, Template>,
    /// POSTs to a resource, by the last segment of their path.
    pub(super) actions: BTreeMap<String, Action>,
    /// Bodies for GETs one segment below a resource that are not lists of children.
    pub(super) views: BTreeMap<String, Template>,
    /// Like `views`, but a PUT replaces one. These are the bodies that they start with.
    pub(super) documents: BTreeMap<String, Template>,
    /// Child types, by their segment in IDs. One key can name several, with commas between them.
    pub(super) children: BTreeMap<String, Arc<Model>>,
    /// For a child: where it also appears in its parent's body.
    pub(super) inside: Option<Inside>,
    /// For a child: whether it starts as a copy of its parent's type, as an app's slot does.
    pub(super) like_parent: bool,
}

/// The first answer to each kind of write.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Operations {
    /// A PUT of something new. By default 201, finished.
    pub create: Reply,
    /// A PUT of something that exists. By default 200, finished.
    pub update: Reply,
    /// By default 200, finished.
    pub patch: Reply,
    /// By default 200, finished.
    pub delete: Reply,
    /// The path in `Azure-AsyncOperation`, in which `${operation}` is the operation's ID.
    pub async_operation: Option<Template>,
    /// The path in `Location`.
    pub location: Option<Template>,
}

/// A first answer, and how the operation that it starts is polled.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reply {
    pub status: Option<Status>,
    /// Left out if the write finishes at once.
    pub poll: Option<Poll>,
    /// Seconds.
    pub retry_after: Option<u16>,
    /// The `provisioningState` while it runs.
    pub state: Option<String>,
    /// The body, if it is not the resource. A 202 and a delete have none by default.
    pub body: Option<Template>,
    /// The path in `Azure-AsyncOperation`, if it is not the one in `operations`.
    pub async_operation: Option<Template>,
    /// The path in `Location`, if it is not the one in `operations`.
    pub location: Option<Template>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Poll {
    AsyncOperation,
    Location,
    Both,
    ProvisioningState,
}

/// An HTTP status.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "u16")]
pub struct Status(#[schemars(with = "u16")] pub StatusCode);

impl TryFrom<u16> for Status {
    type Error = String;

    fn try_from(number: u16) -> Result<Self, String> {
        let status = StatusCode::from_u16(number).ok().filter(|_| (200..600).contains(&number));
        status.map(Self).ok_or_else(|| format!("{number} is not a status from 200 to 599"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Etag {
    /// `"etag": "W/\"GUID\""` in the body.
    Weak,
    /// `"etag": "GUID"` in the body.
    Plain,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unique {
    /// Pointers to fields that together differ within a scope. Without any, the name must differ
    /// across all of Azure.
    #[serde(default)]
    pub fields: Vec<String>,
    pub status: Status,
    pub code: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Missing {
    pub status: Status,
    pub code: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    /// A pointer to the ID. An ID in a resource group that the emulator has not seen is let through.
    pub field: String,
    pub status: Status,
    pub code: String,
}

/// Pointers, each with the values that it may have, with commas between them. `*` is any value, an
/// empty text is none or an empty one, and `!` in front turns the test round.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Condition(BTreeMap<String, String>);

impl Condition {
    pub fn holds(&self, body: &Value) -> bool {
        self.0.iter().all(|(pointer, test)| {
            let is = |expected: &str| match body.pointer(pointer) {
                Some(value) => expected == "*" || fields::is(value, expected),
                None => expected.is_empty(),
            };
            match test.strip_prefix('!') {
                Some(excluded) => !excluded.split(',').any(is),
                None => test.split(',').any(is),
            }
        })
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub when: Condition,
    pub defaults: Template,
    pub computed: Template,
    /// Pointers to fields that Azure does not keep.
    pub drops: Vec<String>,
    pub nulls: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BackReference {
    /// A pointer to the field. It is left out while nothing refers to the resource.
    pub field: String,
    /// The types of the resources that count.
    pub from: Vec<String>,
    #[serde(default)]
    pub form: ReferenceForm,
    /// The code of the 400 that a delete gets while there are any.
    pub in_use: Option<String>,
    /// Other fields that reads show while there are any.
    #[serde(default)]
    pub also: Template,
}

#[derive(Debug, Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReferenceForm {
    /// `[{"id": ID}]`
    #[default]
    List,
    /// `{"id": ID}`
    Object,
    /// `ID`
    Text,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SideEffect {
    #[serde(default)]
    pub when: Condition,
    pub id: Template,
    /// Fields to set in it.
    pub body: Template,
    #[serde(default)]
    pub if_present: IfPresent,
    /// Whether it is deleted with this resource, although its ID lies elsewhere.
    #[serde(default)]
    pub owned: bool,
}

/// What happens to a resource that is already there.
#[derive(Debug, Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum IfPresent {
    /// It keeps its other fields.
    #[default]
    Merge,
    Replace,
    Leave,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SoftDelete {
    /// Where the deleted resource can be read and purged.
    pub id: Template,
    pub body: Template,
    /// The PUTs that bring it back. Others get a 409 until it is purged.
    pub recovers: Condition,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Action {
    /// By default 200, finished, with no body.
    pub reply: Reply,
    /// The result. A text is sent as XML.
    pub returns: Option<Template>,
    /// Fields of the resource that it changes.
    pub sets: Option<Template>,
    /// Texts to keep out of sight, for `${note:NAME}`.
    pub notes: BTreeMap<String, String>,
    /// The label of a `${key}` that gets a new value.
    pub regenerates: Option<Template>,
    /// Whether it deletes the resource.
    pub deletes: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inside {
    /// A pointer to the array.
    pub field: String,
    /// Whether an element is the child's `properties` with its `name`, and not the whole child.
    #[serde(default)]
    pub flat: bool,
    #[serde(default)]
    pub left_out: LeftOut,
}

/// What becomes of children that a PUT of their parent leaves out.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LeftOut {
    #[default]
    Deleted,
    /// They stay if the whole array is left out.
    KeptWithoutArray,
    Kept,
}

impl Model {
    /// Whether the type has no data at all.
    pub(super) fn is_general(&self) -> bool {
        self.kind.is_empty()
    }

    /// Whether the type has no data and the client refuses any status that the type's specification
    /// does not list. Such a client gets the status that most specifications have: of azurerm 4.74's
    /// PUTs, 96% accept 200 and 73% 201; of its DELETEs, 94% accept 204 and 82% 200.
    pub(super) fn is_guessed_for(&self, request: &Request) -> bool {
        self.is_general() && matches!(Client::of(request), Client::GoAzureSdk | Client::GoAutorest)
    }

    /// The child types that also appear in this type's body: their segment, model and place.
    pub(super) fn inner(&self) -> impl Iterator<Item = (&str, &Self, &Inside)> {
        self.children
            .iter()
            .filter_map(|(word, child)| Some((word.as_str(), &**child, child.inside.as_ref()?)))
    }
}

/// The entry for a segment of a URL, whose letter case does not matter.
pub fn entry<'a, T>(table: &'a BTreeMap<String, T>, word: &str) -> Option<&'a T> {
    table.iter().find(|(key, _)| key.eq_ignore_ascii_case(word)).map(|(_, value)| value)
}
