//! The `key=value` part of `--fault`, and the keys that every preset takes.

use indexmap::IndexMap;
use serde_json::Value;

use crate::error::{Error, Result};

/// A key that every preset takes.
pub struct CommonKey {
    pub name: &'static str,
    pub help: &'static str,
}

/// Splits at each comma that starts another `key=`, so that a path or a text can hold commas.
pub fn split(mut rest: &str) -> Result<IndexMap<&str, &str>> {
    fn pair(text: &str) -> Option<(&str, &str)> {
        let end = text.find(|it: char| !(it.is_ascii_alphabetic() || "_- ".contains(it)))?;
        Some((text[..end].trim(), text[end..].strip_prefix('=')?))
    }
    let mut arguments = IndexMap::new();
    while !rest.trim().is_empty() {
        let (key, after) = pair(rest).ok_or_else(|| {
            Error::new(
                format_args!("`{rest}` is not key=value"),
                "write PRESET:key=value,key=value",
            )
        })?;
        let next = after.match_indices(',').find(|(at, _)| pair(&after[at + 1..]).is_some());
        let (value, others) = next.map_or((after, ""), |(at, _)| (&after[..at], &after[at + 1..]));
        if arguments.insert(key, value.trim()).is_some() {
            return Err(Error::new(format_args!("`{key}` is given twice"), "keep one of them"));
        }
        rest = others;
    }
    Ok(arguments)
}

/// A preset's rule with the common keys put in, unless they leave it nothing to act on.
pub fn aim(mut rule: Value, keys: &[(&CommonKey, &str)]) -> Option<Value> {
    let fields = rule.as_object_mut()?;
    let assists = fields.contains_key("assists");
    let selector = if fields.shift_remove("aims_event").is_some() { "/from" } else { "" };
    if follows_another(&rule) {
        return Some(rule);
    }
    let only_polls = rule["role"] == "poll";
    for &(key, text) in keys.iter().filter(|(key, _)| !assists || key.name == "on") {
        match key.name {
            "on" => rule.pointer_mut(selector)?["on"] = alternatives(text),
            "naming" => rule.pointer_mut(selector)?["where"]["write"]["contains"] = text.into(),
            "role" if only_polls && text == "poll" => {}
            "role" if !only_polls => rule["role"] = alternatives(text),
            "role" | "started_by" => {
                narrow(&mut rule.pointer_mut(selector)?["where"]["started_by"], text)?;
            }
            "times" => {
                rule.as_object_mut()?.retain(|field, _| field != "lasts" && field != "reopen");
                rule["times"] = number_or_word(text);
            }
            field => rule[field] = number_or_word(text),
        }
    }
    Some(rule)
}

/// Whether it waits for another rule's firing, and so is aimed by that one.
pub fn follows_another(rule: &Value) -> bool {
    rule["from"]["fired"].is_string()
}

/// Keeps the roles that both the rule and the user name, if there are any.
fn narrow(roles: &mut Value, wanted: &str) -> Option<()> {
    match roles {
        Value::Array(own) => {
            own.retain(|role| {
                wanted.split('|').any(|it| role == it || it == "write" || it == "any")
            });
            (!own.is_empty()).then_some(())
        }
        _ => {
            *roles = alternatives(wanted);
            Some(())
        }
    }
}

fn alternatives(text: &str) -> Value {
    if text.contains('|') { text.split('|').collect() } else { text.into() }
}

fn number_or_word(text: &str) -> Value {
    let whole = text.parse::<u32>().map(Value::from).ok();
    let fraction = || text.parse().ok().and_then(serde_json::Number::from_f64).map(Value::from);
    whole.or_else(fraction).unwrap_or_else(|| text.into())
}

pub const COMMON_KEYS: &[CommonKey] = &[
    CommonKey { name: "on", help: "a resource type or ID, or its last segments; * is any text" },
    CommonKey { name: "times", help: "how many hits for each resource or operation, or `always`" },
    CommonKey { name: "chance", help: "the probability of a hit, from 0 to 1" },
    CommonKey { name: "skip", help: "a count of matches, or a span of time, to let through first" },
    CommonKey {
        name: "role",
        help: "the requests to act on, or for polls, the write that they follow",
    },
    CommonKey { name: "started_by", help: "only during or after a write of this role" },
    CommonKey { name: "naming", help: "only during or after a write whose body has this text" },
    CommonKey {
        name: "key",
        help: "what is counted apart: run, resource, parent, operation or token",
    },
];
