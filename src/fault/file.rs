//! Rule files.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::preset::preset;
use super::rule::{Names, Rule, Written};
use super::syntax::{suggestion, unlocated};
use crate::error::{Error, Result};
use crate::mistake;

/// Rules that make Azure Resource Manager misbehave, for `armtape --faults FILE`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "armtape fault rules")]
struct File<P = String, R = Written> {
    /// Makes the rules one fault of this name, which has fired if any of them has.
    name: Option<String>,
    /// Presets, each written as for `--fault`. They come before the rules.
    #[serde(default = "Vec::<P>::new")]
    presets: Vec<P>,
    #[serde(default = "Vec::<R>::new")]
    rule: Vec<R>,
}

/// The rules of a file. Errors give `name` as the place, and unnamed rules are called after it.
pub fn parse(name: &str, toml: &str) -> Result<Vec<Rule>> {
    let file: File<Spanned<String>, Spanned<Written>> = mistake::parse_toml(name, toml)?;
    let presets = file.presets.into_iter().map(|spec| (spec.span(), spec.into_inner()));
    let rules = file.rule.into_iter().map(|rule| (rule.span(), rule.into_inner()));
    assemble(name, file.name, presets.collect(), rules.collect(), |span, error| {
        mistake::at(name, toml, span, error.problem(), error.remedy())
    })
}

/// The same for a file's content as JSON, which programs find easier to write.
pub fn parse_json(name: &str, json: &str) -> Result<Vec<Rule>> {
    let remedy = "send an object with the lists `presets` and `rule`, as in a rule file";
    let file: File = serde_json::from_str(json).map_err(|it| unlocated(&it, remedy).at(name))?;
    let presets = (0..).map(|index| format!("presets[{index}]")).zip(file.presets);
    let rules = (0..).map(|index| format!("rule[{index}]")).zip(file.rule);
    assemble(name, file.name, presets.collect(), rules.collect(), |place, error| error.at(place))
}

/// The rules of several files and presets. Two that shared a name would share a count of firings.
pub fn joined(parts: impl Iterator<Item = Result<Vec<Rule>>>) -> Result<Vec<Rule>> {
    let rules = parts.collect::<Result<Vec<_>>>()?.concat();
    let mut sources = HashMap::default();
    for Names { label, source, .. } in rules.iter().map(|rule| &rule.0.names) {
        if let Some(other) = sources.insert(label, source).filter(|other| *other != source) {
            let problem = format!("{other} and {source} both have a rule called `{label}`");
            return Err(Error::new(problem, "give one of them another `name`"));
        }
    }
    Ok(rules)
}

fn assemble<Place>(
    file: &str,
    group: Option<String>,
    presets: Vec<(Place, String)>,
    written: Vec<(Place, Written)>,
    located: impl Fn(Place, Error) -> Error,
) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    for (place, spec) in presets {
        rules.extend(preset(&spec).map_err(|error| located(place, error))?);
    }
    let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.replace(cannot_be_in_name, "-");
    let names: Vec<String> = (written.iter().zip(1..))
        .map(|((_, rule), number)| rule.name.clone().unwrap_or_else(|| format!("{stem}-{number}")))
        .collect();
    let mut seen = HashSet::default();
    for ((place, rule), name) in written.into_iter().zip(&names) {
        let built = if seen.insert(name) {
            build(rule, file, group.as_ref().unwrap_or(name), name, &names)
        } else {
            Err(Error::new(format_args!("two rules are named `{name}`"), "rename one of them"))
        };
        rules.push(built.map_err(|error| located(place, error))?);
    }
    if rules.is_empty() {
        let remedy =
            "add a [[rule]] table or a `presets` list; `armtape faults NAME` shows examples";
        return Err(Error::new("there are no rules", remedy).at(file));
    }
    Ok(rules)
}

/// Names are listed, between commas, in a header.
fn cannot_be_in_name(character: char) -> bool {
    character == ',' || character.is_control()
}

fn build(written: Written, file: &str, label: &str, name: &str, all: &[String]) -> Result<Rule> {
    if label.trim().is_empty() || label.contains(cannot_be_in_name) {
        return Err(Error::new(
            "a name cannot be empty, or have commas or control characters",
            "use a name such as `slow-subnet`",
        ));
    }
    let [shown, label, source, local] = [label, label, file, name].map(str::to_owned);
    let rule = written.build(Names { shown, label, source, local })?;
    if let Some(unknown) = rule.follows().find(|followed| !all.iter().any(|it| it == followed)) {
        let known: Vec<&str> = all.iter().map(String::as_str).collect();
        let problem = format!("no rule in this file is named `{unknown}`");
        return Err(Error::new(problem, suggestion(unknown, &known)));
    }
    Ok(rule)
}

/// The JSON Schema of a rule file, for editors.
pub fn schema() -> schemars::Schema {
    // Draft 7 is the newest that TOML editors all read.
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<File>()
}
