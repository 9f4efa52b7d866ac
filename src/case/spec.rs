//! `case.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Expect;
use crate::error::{Explain, Result};
use crate::fault::Span;

/// A case for `armtape test`. Paths start from the folder of this file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "armtape case")]
pub struct Spec {
    /// What the case shows.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// The root module, if it is not this file's folder.
    #[serde(skip_serializing_if = "is_default")]
    pub folder: Option<String>,
    /// The cassette that answers. Without one, the emulator does.
    #[serde(skip_serializing_if = "is_default")]
    pub cassette: Option<String>,
    /// What to do with a request that the cassette cannot answer.
    #[serde(skip_serializing_if = "is_default")]
    pub on_miss: OnMiss,
    /// The Terraform state that the cassette was recorded from.
    #[serde(skip_serializing_if = "is_default")]
    pub state: Option<String>,
    /// Files that teach the emulator more types.
    #[serde(skip_serializing_if = "is_default")]
    pub types: Vec<String>,
    /// Presets, written as for `--fault`, and rule files, whose names end in `.toml`.
    #[serde(skip_serializing_if = "is_default")]
    pub faults: Vec<String>,
    /// The seed for random choices.
    #[serde(skip_serializing_if = "is_default")]
    pub seed: u64,
    /// A cassette of this very case, faults included. `--record` writes it, and the case must also
    /// pass on it alone.
    #[serde(skip_serializing_if = "is_default")]
    pub recording: Option<String>,
    /// The source of the provider that `versions` is about. The default is `hashicorp/azurerm`.
    #[serde(skip_serializing_if = "is_default")]
    pub provider: Option<String>,
    /// The case runs once on each of these, whatever the configuration asks for.
    #[serde(skip_serializing_if = "is_default")]
    pub versions: Vec<String>,
    /// How much real time all the steps may take. The default is 5m.
    #[serde(skip_serializing_if = "is_default")]
    pub time_limit: Option<Span>,
    /// How much real time polls may stay unchanged before the step is ended as hung. The default is 1m.
    #[serde(skip_serializing_if = "is_default")]
    pub patience: Option<Span>,
    /// Values for the configuration's variables.
    #[serde(skip_serializing_if = "is_default")]
    pub variables: Map<String, Value>,
    /// Without any: apply, plan and destroy, each expecting success.
    #[serde(rename = "step", skip_serializing_if = "is_default")]
    pub steps: Vec<Step>,
}

/// One Terraform command.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// Terraform's arguments, such as `apply -parallelism=1`. Approval is automatic.
    pub run: String,
    /// In place of the case's faults, for this step. An empty list lifts them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub faults: Option<Vec<String>>,
    /// Laid over the case's variables, for this step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub variables: Map<String, Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect: Expect,
    /// In place of `expect`, on one of the `versions`, or on `local` for a locally built provider.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect_on: BTreeMap<String, Expect>,
}

/// What to do with a request that a cassette cannot answer.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum OnMiss {
    /// Answer with an error that explains it
    #[default]
    Fail,
    /// Tolerate another api-version or body, and leave the rest to the emulator
    Emulate,
}

impl Spec {
    /// The text of a `case.toml`.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self)
            .explain("cannot write a case.toml", "leave out variables that are null")
    }

    /// The same case, for a file in the folder `to` in place of `from`.
    #[must_use]
    pub fn moved(&self, from: &Path, to: &Path) -> Self {
        let (from, to) = (real(from), real(to));
        let moved = |named: &String| {
            let path = path_clean::clean(from.join(named));
            let path = pathdiff::diff_paths(&path, &to).unwrap_or(path);
            path_clean::clean(path).to_string_lossy().replace('\\', "/")
        };
        Self {
            folder: Some(moved(&self.folder.clone().unwrap_or_default())),
            cassette: self.cassette.as_ref().map(moved),
            state: self.state.as_ref().map(moved),
            recording: self.recording.as_ref().map(moved),
            types: self.types.iter().map(moved).collect(),
            ..self.clone()
        }
    }

    pub(super) fn time_limit(&self) -> Duration {
        self.time_limit.map_or(Duration::from_secs(300), |span| span.0)
    }

    pub(super) fn patience(&self) -> Duration {
        self.patience.map_or(Duration::from_secs(60), |span| span.0)
    }
}

impl Step {
    /// A step that expects success.
    pub fn new(run: &str) -> Self {
        Self { run: run.to_owned(), ..Self::default() }
    }

    /// The steps of a plain Terraform folder.
    pub fn usual() -> Vec<Self> {
        ["apply", "plan", "destroy"].map(Self::new).into()
    }

    /// Terraform's arguments. The program's own name may stand in front of them.
    pub fn words(&self) -> Vec<String> {
        let words = shlex::split(&self.run).unwrap_or_default().into_iter();
        words.skip_while(|word| word == "terraform" || word == "tofu").collect()
    }

    pub fn verb(&self) -> String {
        self.words().into_iter().next().unwrap_or_default()
    }
}

/// The JSON Schema of `case.toml`, for editors.
pub fn schema() -> schemars::Schema {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Spec>()
}

/// A path as it will be once its folders exist: absolute, and without links.
fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or(path.to_owned());
    let resolved =
        |base: &Path| Some(base.canonicalize().ok()?.join(path.strip_prefix(base).ok()?));
    path_clean::clean(path.ancestors().find_map(resolved).unwrap_or(path.clone()))
}

pub(super) fn is_rule_file(fault: &str) -> bool {
    fault.to_ascii_lowercase().ends_with(".toml") && !fault.contains('=')
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_spec_reads_back_the_same() {
        let text = r#"
            cassette = "cassette.json"
            time_limit = "90s"
            versions = ["3.62.1"]
            variables = { names = ["a"], size = 2 }

            [[step]]
            run = "terraform apply -var 'a=b c'"
            faults = []
            expect = { status = 1, output = "boom", requests = [{ role = "poll", at_least = 2 }] }
            expect_on."3.62.1".hangs = true
        "#;
        let spec: Spec = toml::from_str(text).unwrap();
        assert_eq!(spec.steps[0].words(), ["apply", "-var", "a=b c"]);
        assert_eq!(spec.steps[0].faults, Some(Vec::new()));
        assert_eq!(toml::from_str::<Spec>(&spec.to_toml().unwrap()).unwrap(), spec);
    }
}
