//! Changing JSON by path, without respelling the parts that stay.

use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use crate::exchange::Body;

/// A JSONPath (RFC 9535), such as `$.tags['cost centre']` or `$.rules[?@.name == 'http'].port`.
/// The leading `$.` may be left out.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Path {
    text: String,
    query: JsonPath,
    /// The path before a last step that is a plain key, and that key: what `set` can create.
    last_key: Option<(Box<Path>, String)>,
}

impl Path {
    pub fn select<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        self.query.query(root).all()
    }

    /// Calls `change` on each selected value, inner ones first.
    pub fn change(&self, root: &mut Value, mut change: impl FnMut(&mut Value)) {
        for place in self.places(root) {
            if let Some(value) = reach(root, &place) {
                change(value);
            }
        }
    }

    /// Replaces each selected value, and adds the keys that are missing on the way to it.
    pub fn set(&self, root: &mut Value, new: &Value) {
        self.create(root);
        self.change(root, |value| value.clone_from(new));
    }

    /// Adds the path's missing keys, with null at its end.
    pub fn create(&self, root: &mut Value) {
        let Some((parent, key)) = &self.last_key else { return };
        parent.create(root);
        parent.change(root, |parent| {
            if parent.is_null() {
                *parent = Map::new().into();
            }
            if let Some(object) = parent.as_object_mut() {
                object.entry(key).or_insert(Value::Null);
            }
        });
    }

    pub fn remove(&self, root: &mut Value) {
        for place in self.places(root) {
            let Some((last, parent)) = place.split_last() else { continue };
            match (reach(root, parent), last) {
                (Some(Value::Object(object)), Step::Key(key)) => _ = object.shift_remove(key),
                (Some(Value::Array(items)), &Step::Index(index)) => _ = items.remove(index),
                _ => {}
            }
        }
    }

    /// Last first and inner first, so that changing one place does not move the next.
    fn places(&self, root: &Value) -> Vec<Vec<Step>> {
        let step = |element: &serde_json_path::PathElement<'_>| match element.as_index() {
            Some(index) => Step::Index(index),
            None => Step::Key(element.as_name().unwrap_or_default().to_owned()),
        };
        let found = self.query.query_located(root);
        let mut places: Vec<Vec<Step>> =
            found.locations().map(|location| location.iter().map(step).collect()).collect();
        places.sort_unstable_by(|a, b| b.cmp(a));
        places.dedup();
        places
    }
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        // The parser recurses, so a long path from a stranger could use up the stack.
        if written.len() > 1000 || written.matches(['[', '(']).count() > 12 {
            return Err("a JSON path may have up to 1000 characters and 12 brackets".to_owned());
        }
        let text = match written.chars().next() {
            Some('$') => written.clone(),
            Some('[' | '.') | None => format!("${written}"),
            Some(_) => format!("$.{written}"),
        };
        let query = JsonPath::parse(&text).map_err(|cause| {
            format!(
                "`{written}` is not a JSON path ({}); a key with other characters than letters, \
                 digits and _ is written ['like-this']",
                cause.message()
            )
        })?;
        Ok(Self { last_key: last_key(&text), query, text })
    }
}

fn last_key(path: &str) -> Option<(Box<Path>, String)> {
    static LAST: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"^(.*[^.])(?:\.([^.\[\]*]+)|\[\s*'((?:[^'\\]|\\.)*)'\s*\]|\[\s*"((?:[^"\\]|\\.)*)"\s*\])$"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let parts = LAST.captures(path)?;
    let key = match (parts.get(2), parts.get(3), parts.get(4)) {
        (Some(bare), ..) => bare.as_str().to_owned(),
        (_, Some(single), _) => {
            unescape(&single.as_str().replace("\\'", "'").replace('"', "\\\""))?
        }
        (.., double) => unescape(double?.as_str())?,
    };
    Some((Box::new(Path::try_from(parts[1].to_owned()).ok()?), key))
}

fn unescape(quoted: &str) -> Option<String> {
    serde_json::from_str(&format!("\"{quoted}\"")).ok()
}

impl PartialEq for Path {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Path {}

impl Hash for Path {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Index(usize),
    Key(String),
}

fn reach<'a>(root: &'a mut Value, place: &[Step]) -> Option<&'a mut Value> {
    place.iter().try_fold(root, |value, step| match step {
        Step::Index(index) => value.get_mut(index),
        Step::Key(key) => value.get_mut(key),
    })
}

/// The body after `change`; the same bytes if it is not JSON or nothing changed.
///
/// What did not change keeps its spelling, since `8.0`, `8.00` and `8` differ to some clients.
pub fn edited(body: &Body, change: impl FnOnce(&mut Value)) -> Body {
    let Some((spelled, old)) = body.parse::<&RawValue>().zip(body.json()) else {
        return body.clone();
    };
    let mut new = old.clone();
    change(&mut new);
    if new == old {
        return body.clone();
    }
    let mut text = String::with_capacity(body.bytes().len());
    write(&mut text, &new, Some((&old, spelled)));
    text.into()
}

fn write(text: &mut String, new: &Value, old: Option<(&Value, &RawValue)>) {
    match (new, old) {
        (_, Some((old, spelled))) if old == new => text.push_str(spelled.get()),
        (Value::Object(fields), Some((Value::Object(old), spelled))) => {
            let spelled: HashMap<String, &RawValue> =
                serde_json::from_str(spelled.get()).unwrap_or_default();
            text.push('{');
            for (index, (key, value)) in fields.iter().enumerate() {
                text.extend([
                    if index > 0 { "," } else { "" },
                    &Value::from(&**key).to_string(),
                    ":",
                ]);
                write(text, value, old.get(key).zip(spelled.get(key).copied()));
            }
            text.push('}');
        }
        (Value::Array(items), Some((Value::Array(old), spelled))) => {
            let spelled: Vec<&RawValue> = serde_json::from_str(spelled.get()).unwrap_or_default();
            let moved: HashMap<&Value, usize> = old.iter().zip(0..).collect();
            text.push('[');
            for (index, item) in items.iter().enumerate() {
                text.push_str(if index > 0 { "," } else { "" });
                let stayed = old.get(index) == Some(item);
                let was = moved.get(item).copied().filter(|_| !stayed).unwrap_or(index);
                write(text, item, old.get(was).zip(spelled.get(was).copied()));
            }
            text.push(']');
        }
        _ => text.push_str(&new.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn path(text: &str) -> Path {
        Path::try_from(text.to_owned()).unwrap()
    }

    #[test]
    fn set_creates_keys_with_any_characters() {
        let mut body = json!({ "value": [{ "name": "a" }, { "name": "b" }] });
        path(r#"tags['a.b/"c" \'d\' ]']"#).set(&mut body, &json!(1));
        path(r#"$.value[?@.name == 'b'].sku["x-y"]"#).set(&mut body, &json!(2));
        path("$..absent").set(&mut body, &json!(3));
        let value = json!([{ "name": "a" }, { "name": "b", "sku": { "x-y": 2 } }]);
        assert_eq!(body, json!({ "value": value, "tags": { "a.b/\"c\" 'd' ]": 1 } }));
    }

    #[test]
    fn removing_several_items_removes_just_those() {
        let mut body = json!([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
        path("[?@ != 2 && @ != 10]").remove(&mut body);
        assert_eq!(body, json!([2, 10]));
    }

    #[test]
    fn what_is_not_edited_keeps_its_spelling() {
        let body = r#"{"a":1.50,"b":[1e3,123456789012345678901234567890],"c":"\u00e9","d":1}"#;
        let body = edited(&body.to_owned().into(), |json| {
            path("d").remove(json);
            json["b"].as_array_mut().unwrap().reverse();
        });
        let expected = r#"{"a":1.50,"b":[123456789012345678901234567890,1e3],"c":"\u00e9"}"#;
        assert_eq!(body.text(), Some(expected));
    }
}
