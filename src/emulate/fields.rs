//! Edits to JSON bodies. Places in them are JSON pointers, such as `/properties/subnets`.

use foldhash::HashMap;
use serde_json::{Map, Value};

/// In a template, the key that stands for every element of an array.
pub const EACH: &str = "*";

/// Whose value stands where a body and a template both have one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Winner {
    Body,
    Template,
}

/// Adds `template`'s fields to `body`, at every depth. ARM ignores the letter case of field names.
pub fn blend(body: &mut Value, template: Value, winner: Winner) {
    match (body, template) {
        (Value::Object(body), Value::Object(template)) => {
            let spellings: HashMap<_, _> =
                body.keys().map(|key| (key.to_ascii_lowercase(), key.clone())).collect();
            for (key, value) in template {
                match spellings.get(&key.to_ascii_lowercase()).and_then(|key| body.get_mut(key)) {
                    Some(present) => blend(present, value, winner),
                    None if value.get(EACH).is_some() => {}
                    None => _ = body.insert(key, value),
                }
            }
        }
        (Value::Array(elements), template) if template.get(EACH).is_some() => {
            for element in elements {
                blend(element, template[EACH].clone(), winner);
            }
        }
        (body, template) if winner == Winner::Template => *body = template,
        _ => {}
    }
}

/// JSON merge patch, except that tags are replaced whole.
pub fn patch(body: &mut Value, changes: &Value) {
    if changes.get("tags").is_some() {
        take(body, "/tags");
    }
    json_patch::merge(body, changes);
}

/// To Azure, a field that is null was not sent.
pub fn drop_nulls(body: &mut Value) {
    edit_objects(body, &mut |fields| fields.retain(|_, value| !value.is_null()));
}

/// Puts `value` at `pointer`, making objects of whatever is in the way.
pub fn set(body: &mut Value, pointer: &str, value: Value) {
    let mut place = body;
    for key in pointer.split('/').skip(1) {
        if !place.is_object() {
            *place = Value::Object(Map::new());
        }
        place = &mut place[key];
    }
    *place = value;
}

/// Removes and returns the field at `pointer`.
pub fn take(body: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, key) = pointer.rsplit_once('/')?;
    body.pointer_mut(parent)?.as_object_mut()?.shift_remove(key)
}

/// The text at `pointer`, or an empty one.
pub fn text<'a>(body: &'a Value, pointer: &str) -> &'a str {
    body.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// A text as it is, and anything else as JSON.
pub fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Whether `value`, written out, is `expected` apart from letter case.
pub fn is(value: &Value, expected: &str) -> bool {
    match value {
        Value::String(text) => text.eq_ignore_ascii_case(expected),
        other => expected.parse::<Value>().is_ok_and(|expected| expected == *other),
    }
}

/// The values directly inside an object or an array.
pub fn members(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(Map::values);
    fields.chain(value.as_array().into_iter().flatten())
}

/// Calls `edit` on every object, outermost first.
pub fn edit_objects(value: &mut Value, edit: &mut impl FnMut(&mut Map<String, Value>)) {
    match value {
        Value::Object(fields) => {
            edit(fields);
            fields.values_mut().for_each(|field| edit_objects(field, edit));
        }
        Value::Array(elements) => elements.iter_mut().for_each(|item| edit_objects(item, edit)),
        _ => {}
    }
}
