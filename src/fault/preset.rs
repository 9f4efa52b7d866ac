//! Presets: rule files with parameters, kept in `presets/` and built into the binary.

use include_dir::{Dir, include_dir};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::rule::{Names, Rule, Written};
use super::selector::ROLES;
use super::syntax::{plain, suggestion};
use crate::arm::Role;
use crate::error::{Error, Explain, Result};

/// A named set of rules.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    #[serde(skip_deserializing)]
    pub name: &'static str,
    pub family: Family,
    pub summary: String,
    /// Public reports of the behaviour.
    pub reports: Vec<String>,
    /// Its own parameters. Every preset also takes those in [`COMMON_KEYS`].
    #[serde(default)]
    pub parameters: IndexMap<String, Parameter>,
    #[serde(rename(deserialize = "rule"))]
    rules: Vec<Map<String, Value>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Operations,
    Consistency,
    Refusals,
    Bodies,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub default: Value,
    pub help: String,
    /// The only values that it takes, if there are any.
    #[serde(default)]
    pub choices: Vec<String>,
    /// Whether a value is read as JSON where it can be, although the default is a text.
    #[serde(default, skip_serializing)]
    json: bool,
}

/// A key that every preset takes.
pub struct CommonKey {
    pub name: &'static str,
    pub help: &'static str,
    /// The field of a rule that it replaces.
    field: &'static [&'static str],
}

/// The rules for `PRESET[:key=value,...]`.
pub fn preset(spec: &str) -> Result<Vec<Rule>> {
    let (preset, arguments) = Preset::with_arguments(spec)?;
    let build = |(written, index): (Value, usize)| {
        let written = Written::deserialize(written).explain(
            format_args!("{spec}"),
            format_args!("`armtape faults {}` shows its parameters", preset.name),
        )?;
        let local = written.name.clone().unwrap_or_else(|| index.to_string());
        let (shown, label) = (preset.name.to_owned(), spec.trim().to_owned());
        (written.build(Names { shown, source: label.clone(), label, local }))
            .map_err(|error| error.at(spec))
    };
    preset.expand(&arguments)?.into_iter().zip(1..).map(build).collect()
}

/// Every preset, by family and then by name.
pub fn presets() -> Vec<Preset> {
    let mut presets: Vec<Preset> = files().map(|(name, text)| Preset::read(name, text)).collect();
    presets.sort_by_key(|preset| (preset.family, preset.name));
    presets
}

impl Preset {
    /// The preset that `PRESET[:key=value,...]` names, and those keys and values.
    pub fn with_arguments(spec: &str) -> Result<(Self, IndexMap<&str, &str>)> {
        let (name, arguments) = spec.split_once(':').unwrap_or((spec, ""));
        let Some((name, text)) = files().find(|(known, _)| name.trim().eq_ignore_ascii_case(known))
        else {
            let known = files().map(|(name, _)| name);
            let hint = crate::mistake::nearest(name, known)
                .map(|nearest| format!("did you mean `{nearest}`? "))
                .unwrap_or_default();
            let remedy = format!("{hint}`armtape faults` lists them");
            return Err(Error::new(format_args!("there is no preset `{name}`"), remedy));
        };
        Ok((Self::read(name, text), split(arguments).map_err(|error| error.at(spec))?))
    }

    fn read(name: &'static str, text: &str) -> Self {
        Self { name, ..toml::from_str(text).expect("a test reads every preset") }
    }

    /// The roles of the requests that it acts on by default.
    pub fn roles(&self) -> Vec<Role> {
        let rules = preset(self.name).unwrap_or_default();
        let leads = |rule: &&Rule| rule.follows().next().is_none();
        let acts_on =
            |&role: &Role| rules.iter().filter(leads).any(|it| it.0.selector.has_role(role));
        ROLES.into_iter().filter(acts_on).collect()
    }

    /// Its rules with these arguments filled in, as they would be written in a rule file.
    pub fn expand(&self, arguments: &IndexMap<&str, &str>) -> Result<Vec<Value>> {
        let mut values: IndexMap<&str, Value> =
            self.parameters.iter().map(|(key, it)| (key.as_str(), it.default.clone())).collect();
        let mut common = Vec::new();
        for (&key, &text) in arguments {
            match (self.parameters.get(key), COMMON_KEYS.iter().find(|it| it.name == key)) {
                (Some(parameter), _) => {
                    let value = parameter.read(key, text).map_err(|error| error.at(self.name))?;
                    values.insert(key, value);
                }
                (None, Some(key)) => common.push((key, key.read(text))),
                (None, None) => {
                    let own = self.parameters.keys().map(String::as_str);
                    let known: Vec<&str> =
                        own.chain(COMMON_KEYS.iter().map(|it| it.name)).collect();
                    let problem = format!("{} has no parameter `{key}`", self.name);
                    return Err(Error::new(problem, suggestion(key, &known)));
                }
            }
        }
        Ok(self.rules.iter().filter_map(|rule| expand(rule.clone(), &values, &common)).collect())
    }
}

/// One rule, unless its `only` or `unless` leaves it out.
fn expand(
    mut rule: Map<String, Value>,
    values: &IndexMap<&str, Value>,
    common: &[(&CommonKey, Value)],
) -> Option<Value> {
    let mut holds = |condition| {
        let Value::Object(wanted) = rule.shift_remove(condition)? else { return None };
        Some(wanted.iter().all(|(key, wanted)| values.get(key.as_str()) == Some(wanted)))
    };
    if holds("only") == Some(false) || holds("unless") == Some(true) {
        return None;
    }
    let prepares = rule.shift_remove("prepares").is_some();
    let mut rule = fill(&rule.into(), values);
    // A rule that follows another is aimed by it, and one that prepares the ground is not counted.
    if rule["from"]["fired"].is_null() {
        for (key, value) in common.iter().filter(|(key, _)| !prepares || key.name == "on") {
            key.field.iter().fold(&mut rule, |table, field| &mut table[field]).clone_from(value);
        }
    }
    Some(rule)
}

/// Fills in the `{{parameters}}`, and leaves other placeholders for when the rule fires.
fn fill(written: &Value, values: &IndexMap<&str, Value>) -> Value {
    let in_text = |text: &str| {
        (values.iter()).fold(text.to_owned(), |text, (key, value)| {
            text.replace(&format!("{{{{{key}}}}}"), &plain(value))
        })
    };
    match written {
        Value::String(text) => {
            let whole = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
            whole.and_then(|key| values.get(key)).cloned().unwrap_or_else(|| in_text(text).into())
        }
        Value::Array(items) => items.iter().map(|item| fill(item, values)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (in_text(key), fill(value, values))).collect()
        }
        other => other.clone(),
    }
}

impl Parameter {
    fn read(&self, key: &str, text: &str) -> Result<Value> {
        if !self.choices.is_empty() && !self.choices.iter().any(|choice| choice == text) {
            let choices: Vec<&str> = self.choices.iter().map(String::as_str).collect();
            let problem = format!("`{key}` cannot be `{text}`");
            return Err(Error::new(problem, suggestion(text, &choices)));
        }
        if self.default.is_number() {
            return (text.parse::<u32>().map(Value::from))
                .explain(format_args!("`{key}` cannot be `{text}`"), "give a whole number");
        }
        let json = self.json.then(|| serde_json::from_str(text).ok()).flatten();
        Ok(json.unwrap_or_else(|| text.into()))
    }
}

impl CommonKey {
    fn read(&self, text: &str) -> Value {
        let number =
            || text.parse::<u32>().map(Value::from).or(text.parse::<f64>().map(Value::from));
        match self.name {
            "times" | "chance" | "skip" => number().unwrap_or_else(|_| text.into()),
            "on" | "role" | "started_by" => text.split('|').collect(),
            _ => text.into(),
        }
    }
}

/// Splits at each comma that starts another `key=`, so that a path or a text can hold commas.
fn split(mut rest: &str) -> Result<IndexMap<&str, &str>> {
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

fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    static FOLDER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/fault/presets");
    FOLDER.files().filter_map(|file| {
        Some((file.path().to_str()?.strip_suffix(".toml")?, file.contents_utf8()?))
    })
}

pub const COMMON_KEYS: &[CommonKey] = &[
    CommonKey {
        name: "on",
        help: "a resource type or ID, or its last segments; * is any text",
        field: &["on"],
    },
    CommonKey {
        name: "times",
        help: "how many hits for each resource or operation, or `always`",
        field: &["times"],
    },
    CommonKey { name: "chance", help: "the probability of a hit, from 0 to 1", field: &["chance"] },
    CommonKey {
        name: "skip",
        help: "a count of matches, or a span of time, to let through first",
        field: &["skip"],
    },
    CommonKey {
        name: "role",
        help: "the requests to act on, such as `delete` or `read|list`",
        field: &["role"],
    },
    CommonKey {
        name: "started_by",
        help: "only during or after a write of this role",
        field: &["where", "started_by"],
    },
    CommonKey {
        name: "naming",
        help: "only during or after a write whose body has this text",
        field: &["where", "write", "contains"],
    },
    CommonKey {
        name: "key",
        help: "what is counted apart: run, resource, parent, operation or token",
        field: &["key"],
    },
];
