//! `armtape faults`.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use crate::arm::Role;
use crate::cli::{print, print_json};
use crate::error::{Explain, Result};
use crate::fault::{self, COMMON_KEYS, Parameter, Preset, Rule};
use crate::store::read_text;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show this preset as a rule file, with its parameters and the public reports
    #[arg(value_name = "PRESET[:KEY=VALUE,...]", group = "subject")]
    preset: Option<String>,
    /// Check a rule file, and list the rules in it
    #[arg(long, value_name = "FILE", group = "subject")]
    check: Option<PathBuf>,
    /// Print the JSON Schema of rule files
    #[arg(long, group = "subject")]
    schema: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    preset: &'a Preset,
    roles: Vec<Role>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rules: Vec<Value>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        match (&self.preset, &self.check) {
            _ if self.schema => print_json(&fault::schema()),
            (Some(spec), _) => self.show(spec),
            (None, Some(file)) => self.check(file),
            (None, None) => self.list(),
        }
    }

    fn list(&self) -> Result<()> {
        let presets = fault::presets();
        if self.json {
            let shown = |preset| Shown { preset, roles: Preset::roles(preset), rules: Vec::new() };
            return print_json(&presets.iter().map(shown).collect::<Vec<_>>());
        }
        let width = presets.iter().map(|preset| preset.name.len()).max().unwrap_or_default();
        let mut text = String::new();
        for family in presets.chunk_by(|a, b| a.family == b.family) {
            text += &format!("{}\n", family[0].family.title());
            for preset in family {
                text += &format!("  {:width$}  {}\n", preset.name, preset.summary);
            }
            text.push('\n');
        }
        text += "Use one with --fault PRESET[:key=value,...]. `armtape faults PRESET` shows its keys and rules.\n";
        print(&text)
    }

    fn show(&self, spec: &str) -> Result<()> {
        fault::preset(spec)?;
        let (preset, arguments) = Preset::with_arguments(spec)?;
        let rules = preset.expand(&arguments)?;
        if self.json {
            return print_json(&Shown { preset: &preset, roles: preset.roles(), rules });
        }
        let mut text = String::new();
        for line in about(&preset) {
            text += &format!("{}\n", format!("# {line}").trim_end());
        }
        text += &format!("\nname = \"{}\"\n", preset.name);
        for rule in rules {
            text += "\n[[rule]]\n";
            let rule =
                toml::Value::try_from(rule).explain("cannot show this as TOML", "use --json")?;
            write_dotted(&mut text, "", &rule);
        }
        print(&text)
    }

    fn check(&self, file: &Path) -> Result<()> {
        let rules = fault::parse(&file.display().to_string(), &read_text(file)?)?;
        let labels: IndexSet<&str> = rules.iter().map(Rule::label).collect();
        if self.json {
            return print_json(&labels);
        }
        print(&labels.iter().flat_map(|label| [label, "\n"]).collect::<String>())
    }
}

/// One `a.b.c = value` line for each value, where the TOML writer would give each table a heading.
fn write_dotted(text: &mut String, path: &str, value: &toml::Value) {
    let Some(table) = value.as_table().filter(|table| !table.is_empty()) else {
        return *text += &format!("{path} = {value}\n");
    };
    for (key, value) in table {
        let is_bare = key.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
        let key = if is_bare && !key.is_empty() { key.clone() } else { json!(key).to_string() };
        write_dotted(text, &if path.is_empty() { key } else { format!("{path}.{key}") }, value);
    }
}

fn about(preset: &Preset) -> Vec<String> {
    let mut lines = vec![format!("{}: {}.", preset.name, preset.summary), String::new()];
    if !preset.reports.is_empty() {
        lines.push("Reports".to_owned());
        lines.extend(preset.reports.iter().map(|report| format!("  {report}")));
        lines.push(String::new());
    }
    lines.push("Parameters".to_owned());
    let own = preset.parameters.iter().map(|(name, it)| (name.as_str(), describe(it)));
    let common = COMMON_KEYS.iter().map(|key| (key.name, key.help.to_owned()));
    lines.extend(own.chain(common).map(|(name, help)| format!("  {name:12}{help}")));
    lines
}

fn describe(parameter: &Parameter) -> String {
    let Parameter { help, default, choices, .. } = parameter;
    let others = choices.iter().filter(|&choice| choice != default);
    let others: String = others.map(|choice| format!(", or {choice}")).collect();
    format!("{help} (default {default}{others})")
}
