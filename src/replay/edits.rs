//! The difference between two bodies, with array items known by their identity, not their position.
//!
//! It says what a read-modify-write really changes, and lets an answer lose the effect of a write
//! that this run has not made yet.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::arm::ResourceId;
use crate::exchange::Body;

/// One value that was added, changed or removed. `Null` stands for absent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    path: Vec<Step>,
    before: Value,
    after: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Step {
    Field(String),
    /// The item with this `id` or `name`, or, where it has neither, with this value.
    Item(Value),
}

/// Whether a field is one that the server keeps up by itself, and clients merely echo.
pub fn is_volatile(field: &str) -> bool {
    field == "etag" || field == "provisioningState"
}

pub fn between(before: &Value, after: &Value) -> Vec<Edit> {
    let mut edits = Vec::new();
    collect(&mut Vec::new(), before, after, &mut edits);
    edits
}

/// What a request changes of the resource that the client last read.
pub fn requested(read: &Value, request: &Value) -> Vec<Edit> {
    let mut edits = between(read, request);
    // Clients leave out what they do not know or may not write, which removes nothing.
    edits.retain(|edit| match edit.path.as_slice() {
        _ if !edit.after.is_null() => true,
        [Step::Field(tags), _] if tags == "tags" => true,
        [list @ .., Step::Item(_)] => find(request, list).is_some_and(Value::is_array),
        _ => edit.before["id"].is_string(),
    });
    edits
}

fn collect(path: &mut Vec<Step>, before: &Value, after: &Value, edits: &mut Vec<Edit>) {
    let mut descend = |step, before: &Value, after: &Value| {
        if before != after {
            path.push(step);
            collect(path, before, after, edits);
            path.pop();
        }
    };
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            for field in old
                .keys()
                .chain(new.keys().filter(|field| !old.contains_key(*field)))
                .filter(|field| !is_volatile(field))
            {
                descend(Step::Field(field.clone()), &before[field], &after[field]);
            }
        }
        (Value::Array(_), Value::Array(_) | Value::Null) | (Value::Null, Value::Array(_)) => {
            let mut added: Vec<&Value> = after.as_array().into_iter().flatten().collect();
            for old in before.as_array().into_iter().flatten() {
                let new = added
                    .iter()
                    .position(|new| is_same_item(old, new))
                    .map(|index| added.remove(index));
                descend(Step::Item(identity(old)), old, new.unwrap_or(&Value::Null));
            }
            added.into_iter().for_each(|new| descend(Step::Item(identity(new)), &Value::Null, new));
        }
        (Value::String(old), Value::String(new))
            if old.starts_with('/') && old.eq_ignore_ascii_case(new) => {}
        _ => edits.push(Edit { path: path.clone(), before: before.clone(), after: after.clone() }),
    }
}

fn identity(item: &Value) -> Value {
    if item["id"].is_string() || item["name"].is_string() {
        json!({ "id": item["id"], "name": item["name"] })
    } else {
        item.clone()
    }
}

fn is_same_item(one: &Value, other: &Value) -> bool {
    let same = |field| Some(one[field].as_str()?.eq_ignore_ascii_case(other[field].as_str()?));
    same("id").or_else(|| same("name")).unwrap_or_else(|| one == other)
}

fn find<'a>(root: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(root, |value, step| match step {
        Step::Field(field) => value.get(field),
        Step::Item(wanted) => value.as_array()?.iter().find(|item| is_same_item(item, wanted)),
    })
}

/// Sets or, with `Null`, removes the value at `path`, if what it belongs in is there.
fn put(value: &mut Value, path: &[Step], new: &Value) {
    match (path, value) {
        ([Step::Field(field)], Value::Object(fields)) if new.is_null() => {
            _ = fields.shift_remove(field)
        }
        ([Step::Field(field)], Value::Object(fields)) => {
            _ = fields.insert(field.clone(), new.clone())
        }
        ([Step::Field(field), rest @ ..], Value::Object(fields)) => {
            if matches!(rest, [Step::Item(_)])
                && !new.is_null()
                && fields.get(field).is_none_or(Value::is_null)
            {
                fields.insert(field.clone(), json!([]));
            }
            fields.get_mut(field).into_iter().for_each(|inner| put(inner, rest, new));
        }
        ([Step::Item(wanted), rest @ ..], Value::Array(items)) => {
            match (items.iter().position(|item| is_same_item(item, wanted)), rest) {
                (Some(index), []) if new.is_null() => _ = items.remove(index),
                (Some(index), [_, ..]) => put(&mut items[index], rest, new),
                (None, []) if !new.is_null() => items.push(new.clone()),
                _ => {}
            }
        }
        _ => {}
    }
}

/// Makes the edits in a JSON body.
pub fn apply(edits: &[Edit], body: &mut Body) {
    let Some(mut json) = body.json().filter(|_| !edits.is_empty()) else { return };
    edits.iter().for_each(|edit| edit.make(&mut json));
    *body = Body::from(&json);
}

/// The edits as one value, so that two lists of them can be compared like two bodies.
pub fn summary(edits: &[Edit]) -> Value {
    let mut summary = Value::Object(Map::new());
    for edit in edits {
        let place = edit.path.iter().fold(&mut summary, |place, step| match step {
            Step::Field(field) => &mut place[field],
            Step::Item(item) => {
                // An ID holds the parent's name, and is missing from a new item.
                let label = if item["name"].is_string() {
                    json!({ "name": item["name"] })
                } else {
                    json!({ "item": item })
                };
                if !place.is_array() {
                    *place = json!([]);
                }
                let items = place.as_array_mut().expect("it was just made one");
                let index = items
                    .iter()
                    .position(|known| {
                        known["name"] == label["name"] && known["item"] == label["item"]
                    })
                    .unwrap_or(items.len());
                if index == items.len() {
                    items.push(label);
                }
                &mut items[index]
            }
        });
        match (&edit.after, place) {
            (Value::Object(fields), Value::Object(label)) => label.extend(fields.clone()),
            (Value::Null, Value::Object(label)) => _ = label.insert("removed".into(), true.into()),
            (_, Value::Object(_)) => {}
            (Value::Null, place) => *place = "(removed)".into(),
            (after, place) => *place = after.clone(),
        }
    }
    summary
}

impl Edit {
    /// An edit that adds `member` to a list's answer or, without it, removes the one with this ID.
    pub fn of_member(id: &ResourceId, member: Option<Value>) -> Self {
        let path = vec![Step::Field("value".into()), Step::Item(json!({ "id": id.as_str() }))];
        Self { path, before: Value::Null, after: member.unwrap_or_default() }
    }

    pub fn make(&self, body: &mut Value) {
        put(body, &self.path, &self.after);
    }

    /// Takes the edit back, unless something later has changed the same value again.
    pub fn revert(&self, body: &mut Value) {
        let now = find(body, &self.path).unwrap_or(&Value::Null);
        if *now == self.after || (now.is_object() && self.after.is_object()) {
            put(body, &self.path, &self.before);
        }
    }

    /// Whether it is about this resource, something under it, or a reference to either.
    pub fn concerns(&self, resource: &ResourceId) -> bool {
        let values = self.items().chain([&self.before, &self.after]);
        values
            .filter_map(|value| value["id"].as_str().or(value.as_str()))
            .any(|id| id.starts_with('/') && resource.contains(&ResourceId::new(id)))
    }

    /// Whether it is to the array item with this name.
    pub fn is_to_item(&self, name: &str) -> bool {
        self.items()
            .any(|item| item["name"].as_str().is_some_and(|known| known.eq_ignore_ascii_case(name)))
    }

    /// Whether it adds or removes an array item whole.
    pub fn is_of_whole_item(&self) -> bool {
        matches!(self.path.last(), Some(Step::Item(item)) if item.is_object())
    }

    fn items(&self) -> impl Iterator<Item = &Value> {
        self.path
            .iter()
            .filter_map(|step| if let Step::Item(item) = step { Some(item) } else { None })
    }
}
