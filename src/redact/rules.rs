//! The rules, as data: those in `builtin.toml`, and a user's.

use std::sync::{Arc, LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::HashSet;
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::places::ITEMS;
use crate::error::{Error, Result};
use crate::mistake::parse_toml;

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
    pub on: Vec<String>,
    /// Only in the answers of these actions, such as `list*Keys`.
    #[serde(default)]
    pub action: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Shape {
    /// What `armtape scan` calls it.
    pub name: String,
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
    /// The name of a person or a user.
    Person,
    Email,
    /// A public IP address.
    Address,
    /// The ID of a request, replaced only here.
    Trace,
    /// Not private, however it looks. A value known to be secret is still replaced.
    Public,
}

/// A pattern for the end of a path.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Name {
    pub is_from_top: bool,
    pub steps: Vec<Step>,
    pub covers_below: bool,
}

#[derive(Debug)]
pub(super) enum Step {
    Exactly(String),
    Between(String, String),
    Containing(String),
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

    pub(super) fn has_public_shape(&self, value: &str) -> bool {
        let mut public = self.user.shape.iter().filter(|shape| shape.is == Class::Public);
        public.any(|shape| shape.regex().is_match(value.as_bytes()))
    }

    /// The shapes that may occur in `text`. A pattern is compiled only when its mark is first seen.
    pub(super) fn shapes_in(&self, text: &str) -> Vec<&Shape> {
        static MARKS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
            let shapes = BUILTIN.shape.iter().enumerate();
            let (marks, shapes): (Vec<_>, _) = shapes
                .flat_map(|(position, it)| it.marks.iter().map(move |mark| (mark, position)))
                .unzip();
            let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(marks);
            (searcher.expect("the marks are few"), shapes)
        });
        let is_marked =
            |it: &&Shape| it.marks.is_empty() || it.marks.iter().any(|mark| text.contains(mark));
        let mut shapes: Vec<&Shape> = self.user.shape.iter().filter(is_marked).collect();
        // No built-in shape is shorter.
        if text.len() >= 12 {
            let (searcher, owners) = &*MARKS;
            let mut seen = HashSet::default();
            let found = searcher.find_iter(text).map(|mark| owners[mark.pattern()]);
            shapes.extend(found.filter(|it| seen.insert(*it)).map(|it| &BUILTIN.shape[it]));
        }
        shapes
    }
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
}

impl Shape {
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| compile(&self.pattern).expect("checked when it was read"))
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let spaced = pattern.replace(ITEMS, ".[]");
        let mut words: Vec<&str> = spaced.split('.').collect();
        let covers_below = words.pop_if(|word| *word == "**").is_some();
        let is_from_top = words.first() == Some(&"$");
        let steps = words[usize::from(is_from_top)..].iter().map(|word| {
            let parts: Vec<String> = word.split('*').map(normalised).collect();
            match &parts[..] {
                _ if *word == ITEMS => Ok(Step::Exactly(ITEMS.to_owned())),
                [all] if !all.is_empty() => Ok(Step::Exactly(all.clone())),
                [start, end] => Ok(Step::Between(start.clone(), end.clone())),
                [start, middle, end]
                    if start.is_empty() && end.is_empty() && !middle.is_empty() =>
                {
                    Ok(Step::Containing(middle.clone()))
                }
                _ => Err(format!(
                    "in {pattern:?}, each step must be a name with one `*` or with one at each end"
                )),
            }
        });
        Ok(Self { is_from_top, steps: steps.collect::<Result<_, _>>()?, covers_below })
    }
}

impl Step {
    pub fn matches(&self, name: &str) -> bool {
        // Nearly every comparison fails at its first byte, which a call to `memcmp` would dwarf.
        let agree = |(one, other): (u8, u8)| one == other;
        match self {
            Self::Exactly(all) => {
                name.len() == all.len() && name.bytes().zip(all.bytes()).all(agree)
            }
            Self::Between(start, end) => {
                name.len() >= start.len() + end.len()
                    && name.bytes().rev().zip(end.bytes().rev()).all(agree)
                    && name.bytes().zip(start.bytes()).all(agree)
                    && name != ITEMS
            }
            Self::Containing(middle) => name.contains(middle),
        }
    }
}

/// So that `admin_password`, `adminPassword` and `ADMIN-PASSWORD` are one name.
pub(super) fn normalised(name: &str) -> String {
    let mut name = name.to_ascii_lowercase();
    name.retain(char::is_alphanumeric);
    name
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
