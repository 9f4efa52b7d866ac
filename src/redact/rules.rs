//! The rules, as data: those in `builtin.toml`, and a user's.

use std::sync::{Arc, LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::name::{Name, normalised};
use crate::error::{Error, Result};
use crate::mistake::parse_toml;
use crate::wildcard::Wildcard;

/// What to redact. Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    user: Arc<File>,
    words: Arc<[String]>,
}

/// Additions to armtape's redaction, and exemptions from it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "armtape redaction rules")]
struct File {
    /// Words to replace wherever they occur, such as the name of a company.
    replace: Vec<String>,
    /// Values that are public and are never replaced.
    keep: Vec<String>,
    /// Rules by name. The first that matches applies, and these come before the built-in ones.
    place: Vec<PlaceRule>,
    /// Rules by regular expression.
    shape: Vec<Shape>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PlaceRule {
    pub is: Class,
    /// Such as `*password`, `keys[].value`, `$.properties.*`, `protectedSettings.**` or `headers.x-token`.
    #[schemars(with = "Vec<String>")]
    pub names: Vec<Name>,
    /// Only in bodies about these resources: the type, a slash and the name, with `*` for any text.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    on: Vec<Wildcard>,
    /// Only in the answers of these actions, such as `list*Keys`.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    action: Vec<Wildcard>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Shape {
    /// What `armtape scan` calls it.
    pub name: Arc<str>,
    #[serde(default)]
    pub is: Class,
    /// A regular expression. If it has a group named `value`, only that is replaced.
    pattern: String,
    /// Text that every match has one of. Without any, the pattern is tried on everything.
    #[serde(default)]
    marks: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

/// What a value is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Class {
    /// Replaced, here and wherever it recurs.
    #[default]
    Secret,
    /// A secret, unless it only repeats the name of a resource.
    Content,
    /// A secret, unless it is the name of a resource or a common word such as `production`.
    Setting,
    /// A secret if it looks generated.
    Suspect,
    /// A subscription, tenant, principal or client ID, if it is a GUID.
    Id,
    /// The name of a person or a user, unless the names of resources show it.
    Person,
    /// The name of a tenant, from which anyone can look up its ID.
    Tenant,
    Email,
    /// A public IP address.
    Address,
    /// The ID of a request, replaced only here.
    Trace,
    /// Not private, however it looks. A value known to be secret is still replaced.
    Public,
}

/// A kind of value that the built-in rules describe.
#[derive(Debug, Clone, Copy)]
pub(super) enum Sort {
    Harmless,
    Common,
    Structured,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Builtin {
    guid_after: Vec<String>,
    harmless: Vec<String>,
    common: Vec<String>,
    structured: Vec<String>,
    place: Vec<PlaceRule>,
    shape: Vec<Shape>,
}

static BUILTIN: LazyLock<Builtin> =
    LazyLock::new(|| toml::from_str(include_str!("builtin.toml")).expect("a test reads it"));

impl Rules {
    pub fn builtin() -> Self {
        Self::default()
    }

    /// The built-in rules with those of a user's file, which `name` names in errors.
    pub fn with_user_rules(name: &str, toml: &str) -> Result<Self> {
        let file: File = parse_toml(name, toml)?;
        for shape in &file.shape {
            let problem = match compile(&shape.pattern) {
                Ok(regex) if regex.is_match(b"") => "it matches empty text".to_owned(),
                Ok(_) => continue,
                Err(cause) => cause.to_string(),
            };
            let problem =
                format!("the pattern of the shape {:?} cannot be used: {problem}", shape.name);
            return Err(Error::new(problem, "correct the regular expression").at(name));
        }
        Ok(Self { words: file.replace.clone().into(), user: Arc::new(file) })
    }

    /// Adds words, such as a company's name, that are to be replaced wherever they occur.
    pub fn replace_words(&mut self, words: &[String]) {
        self.words = self.words.iter().chain(words).cloned().collect();
    }

    /// The JSON Schema of a user's file.
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(File)
    }

    pub(super) fn words(&self) -> &[String] {
        &self.words
    }

    pub(super) fn kept(&self) -> &[String] {
        &self.user.keep
    }

    pub(super) fn places(&self) -> impl Iterator<Item = &PlaceRule> {
        self.user.place.iter().chain(&BUILTIN.place)
    }

    pub(super) fn place(&self, position: u32) -> &PlaceRule {
        let (user, position) = (&self.user.place, position as usize);
        user.get(position).unwrap_or_else(|| &BUILTIN.place[position - user.len()])
    }

    /// Whether a rule is a built-in exemption, which knows only the names that services use.
    pub(super) fn is_false_alarm(&self, position: u32) -> bool {
        position as usize >= self.user.place.len() && self.place(position).is == Class::Public
    }

    pub(super) fn has_public_shape(&self, value: &str) -> bool {
        let mut public = self.user.shape.iter().filter(|shape| shape.is == Class::Public);
        public.any(|shape| shape.regex().is_match(value.as_bytes()))
    }

    /// The shapes that may occur in `text`. A pattern is compiled only when its mark is first seen.
    pub(super) fn shapes_in(&self, text: &str, likely: impl Iterator<Item = Mark>) -> Vec<&Shape> {
        let is_marked =
            |it: &&Shape| it.marks.is_empty() || it.marks.iter().any(|mark| text.contains(mark));
        let mut shapes: Vec<&Shape> = self.user.shape.iter().filter(is_marked).collect();
        for (mark, shape) in likely {
            if text.contains(mark) && !shapes.iter().any(|it| std::ptr::eq(*it, shape)) {
                shapes.push(shape);
            }
        }
        shapes
    }
}

/// Text that gives a built-in shape away.
pub(super) type Mark = (&'static str, &'static Shape);

pub(super) fn builtin_marks() -> impl Iterator<Item = Mark> {
    BUILTIN.shape.iter().flat_map(|shape| shape.marks.iter().map(move |mark| (&**mark, shape)))
}

/// Whether the words before a GUID say that it is an identity.
pub(super) fn introduces_id(before: &str) -> bool {
    let before = normalised(before);
    BUILTIN.guid_after.iter().any(|words| before.ends_with(words))
}

impl Sort {
    pub fn has(self, value: &str) -> bool {
        static COMPILED: [OnceLock<Regex>; 3] = [const { OnceLock::new() }; 3];
        let regex = COMPILED[self as usize].get_or_init(|| {
            let patterns = match self {
                Self::Harmless => &BUILTIN.harmless,
                Self::Common => &BUILTIN.common,
                Self::Structured => &BUILTIN.structured,
            };
            compile(&format!("(?i)^(?:{})$", patterns.join("|"))).expect("a test compiles it")
        });
        regex.is_match(value.as_bytes())
    }
}

impl PlaceRule {
    pub fn has_conditions(&self) -> bool {
        !self.on.is_empty() || !self.action.is_empty()
    }

    /// Whether it is for values under names that users choose.
    pub fn is_for_chosen_names(&self) -> bool {
        matches!(self.is, Class::Setting | Class::Content) && self.action.is_empty()
    }

    /// Whether it has conditions, and they hold for this resource and action, both in lower case.
    pub fn holds(&self, resource: &str, action: &str) -> bool {
        let fits = |patterns: &[Wildcard], text: &str| {
            patterns.is_empty()
                || (!text.is_empty() && patterns.iter().any(|it| it.matches_lower(text)))
        };
        self.has_conditions() && fits(&self.action, action) && fits(&self.on, resource)
    }
}

impl Shape {
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| compile(&self.pattern).expect("checked when it was read"))
    }
}

fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).unicode(false).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_patterns_compile() {
        for shape in &BUILTIN.shape {
            assert!(!shape.regex().is_match(b"") && !shape.marks.is_empty(), "{}", shape.name);
        }
        for sort in [Sort::Harmless, Sort::Common, Sort::Structured] {
            assert!(!sort.has("Tr0ub4dor&3"));
        }
    }

    #[test]
    fn a_mistake_in_a_users_file_is_placed() {
        for (file, problem) in [
            ("keep = []\nreplac = []", "r.toml:2:1"),
            ("[[place]]\nis = 'secret'\nnames = ['a..b']", "in \"a..b\""),
            ("[[shape]]\nname = 'x'\npattern = '('", "r.toml: the pattern of the shape \"x\""),
            ("[[shape]]\nname = 'x'\npattern = 'a*'", "matches empty text"),
        ] {
            let error = Rules::with_user_rules("r.toml", file).unwrap_err();
            assert!(error.problem().contains(problem), "{error}");
        }
    }
}
