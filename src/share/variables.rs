//! The values that a command gives to variables, from wherever it gets them, as one file.

use indexmap::IndexMap;
use serde_json::Value;

use super::sources::{parse_json, parse_native};
use crate::error::Result;
use crate::store::read_text;
use crate::terraform::{Invocation, collection};

/// A `terraform.tfvars` with the value that wins for each of the `declared` variables.
pub fn gathered(
    invocation: &Invocation,
    environment: &[(String, String)],
    declared: &[String],
) -> Result<String> {
    let mut values = IndexMap::new();
    for (name, value) in environment {
        values.extend(name.strip_prefix("TF_VAR_").map(|name| (name.to_owned(), typed(value))));
    }
    let mut automatic = invocation.variable_files();
    automatic.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(".json");
        name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
    });
    automatic.sort_by_key(|file| (file.to_string_lossy().contains(".auto.tfvars"), file.clone()));
    let named = invocation.options("var-file").map(|file| invocation.folder.join(file));
    for file in automatic.into_iter().chain(named) {
        let text = read_text(&file)?;
        if file.extension().is_some_and(|it| it == "json") {
            let json = parse_json(&file, &text)?;
            values.extend(
                json.as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, value)| (name.clone(), inert(value))),
            );
        } else {
            let body = parse_native(&file, &text)?;
            values
                .extend(body.attributes().map(|it| {
                    (it.key.as_str().to_owned(), it.value.to_string().trim().to_owned())
                }));
        }
    }
    let assigned = invocation.options("var").filter_map(|option| option.split_once('='));
    values.extend(assigned.map(|(name, value)| (name.to_owned(), typed(value))));
    values.retain(|name, _| declared.contains(name));
    Ok(values.iter().map(|(name, value)| format!("{name} = {value}\n")).collect())
}

/// A string as an expression.
pub fn quoted(text: &str) -> String {
    inert(&text.into())
}

/// JSON is an expression too, once nothing in it can start a template.
fn inert(value: &Value) -> String {
    value.to_string().replace("${", "$${").replace("%{", "%%{")
}

fn typed(value: &str) -> String {
    if collection(value).is_some() { value.to_owned() } else { quoted(value) }
}
