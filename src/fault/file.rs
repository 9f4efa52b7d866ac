//! Rule files.

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::preset::preset;
use super::rule::{Names, Rule, Written};
use super::syntax::suggestion;
use crate::error::{Error, Result};
use crate::mistake;

/// Rules that make Azure Resource Manager misbehave, for `armtape --faults FILE`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "armtape fault rules")]
struct File {
    /// Presets, each written as for `--fault`. They come before the rules.
    #[serde(default)]
    #[schemars(with = "Vec<String>", skip_serializing_if = "Vec::is_empty")]
    presets: Vec<Spanned<String>>,
    #[serde(default)]
    #[schemars(with = "Vec<Written>")]
    rule: Vec<Spanned<Written>>,
}

/// The rules of a file. `name` is what errors call it, and what rules without names are called after.
pub fn parse(name: &str, toml: &str) -> Result<Vec<Rule>> {
    let file: File = mistake::parse_toml(name, toml)?;
    let located =
        |span, error: Error| mistake::at(name, toml, span, error.problem(), error.remedy());
    let mut rules = Vec::new();
    for spec in &file.presets {
        rules.extend(preset(spec.get_ref()).map_err(|error| located(spec.span(), error))?);
    }
    let stem = std::path::Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
    let names: Vec<String> = (file.rule.iter().zip(1..))
        .map(|(rule, number)| {
            rule.get_ref().name.clone().unwrap_or_else(|| format!("{stem}-{number}"))
        })
        .collect();
    let mut seen = HashSet::default();
    for (written, own) in file.rule.into_iter().zip(&names) {
        let span = written.span();
        let built = if seen.insert(own) {
            build(written.into_inner(), name, own, &names)
        } else {
            Err(Error::new(format_args!("two rules are named `{own}`"), "rename one of them"))
        };
        rules.push(built.map_err(|error| located(span, error))?);
    }
    if rules.is_empty() {
        let remedy =
            "add a [[rule]] table or a `presets` list; `armtape faults NAME` shows examples";
        return Err(Error::new("there are no rules", remedy).at(name));
    }
    Ok(rules)
}

fn build(written: Written, file: &str, name: &str, all: &[String]) -> Result<Rule> {
    if name.trim().is_empty() || name.contains(|it: char| it == ',' || it.is_control()) {
        return Err(Error::new(
            "a rule's name cannot be empty, or have commas or control characters",
            "give it a name such as `slow-subnet`",
        ));
    }
    let own = || name.to_owned();
    let rule = written.build(Names {
        shown: own(),
        label: own(),
        local: own(),
        source: file.to_owned(),
    })?;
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
