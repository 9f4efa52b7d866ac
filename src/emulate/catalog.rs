//! The type files: those built in, and the user's own.

use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;
use include_dir::{Dir, include_dir};
use serde_json::{Map, Value};

use super::fields;
use super::model::{Model, entry};
use crate::error::{Error, Explain, Result};
use crate::mistake;

/// `Microsoft.Network/routeTables` and its children are in `Microsoft.Network.routeTables.toml`.
static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/emulate/types");

/// What is known of each resource type. A built-in file is parsed when it is first needed.
#[derive(Debug)]
pub struct Catalog {
    /// By top-level type, in lower case.
    files: HashMap<String, TypeFile>,
    general: Arc<Model>,
}

#[derive(Debug, Default)]
struct TypeFile {
    /// The built-in text, then those of the user's files that amend it.
    texts: Vec<std::borrow::Cow<'static, str>>,
    model: OnceLock<Arc<Model>>,
}

impl Catalog {
    pub fn builtin() -> Arc<Self> {
        static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| Arc::new(Catalog::unparsed()));
        Arc::clone(&CATALOG)
    }

    /// The built-in types and those in `files`, which are pairs of a name and TOML. A file for a
    /// type that is already known is laid over what is known, key by key.
    pub fn with_user_types(files: &[(String, String)]) -> Result<Arc<Self>> {
        const REMEDY: &str = "correct the file; docs/emulator.md describes every key";
        let mut catalog = Self::unparsed();
        for (name, text) in files {
            let Model { kind, .. } = mistake::parse_toml(name, text)?;
            if kind.split('/').filter(|word| !word.is_empty()).count() != 2 {
                return Err(Error::new(
                    format!("{name}: `type` is \"{kind}\", which is not a top-level resource type"),
                    "write it like type = \"Microsoft.Cache/redis\", with child types under [children.NAME]",
                ));
            }
            let file = catalog.files.entry(kind.to_ascii_lowercase()).or_default();
            file.texts.push(text.clone().into());
            file.model = OnceLock::from(file.parse().explain(name, REMEDY)?);
        }
        Ok(Arc::new(catalog))
    }

    fn unparsed() -> Self {
        let files = BUILT_IN.files().filter_map(|file| {
            let (namespace, word) = file.path().file_stem()?.to_str()?.rsplit_once('.')?;
            let texts = vec![file.contents_utf8()?.into()];
            let kind = format!("{namespace}/{word}").to_ascii_lowercase();
            Some((kind, TypeFile { texts, model: OnceLock::new() }))
        });
        Self { files: files.collect(), general: Arc::default() }
    }

    /// Whether a resource type has data of its own.
    pub fn knows(&self, kind: &str) -> bool {
        !self.model(kind).is_general()
    }

    /// A type's model, which is an empty one if the type has no data.
    pub(super) fn model(&self, kind: &str) -> Arc<Model> {
        let end = kind.match_indices('/').nth(1).map_or(kind.len(), |(end, _)| end);
        let top = self.files.get(&kind[..end].to_ascii_lowercase()).map(|file| {
            file.model.get_or_init(|| file.parse().expect("a test parses every built-in type"))
        });
        let mut words = kind[end..].split('/').skip(1);
        let model = top.and_then(|top| words.try_fold(top, |at, word| entry(&at.children, word)));
        Arc::clone(model.unwrap_or(&self.general))
    }
}

impl TypeFile {
    fn parse(&self) -> Result<Arc<Model>, Box<dyn std::error::Error>> {
        let mut model = Value::Null;
        for text in &self.texts {
            let mut layer = toml::from_str(text)?;
            separate_children(&mut layer);
            // The first spelling of the type stands.
            if !model.is_null() {
                fields::take(&mut layer, "/type");
            }
            json_patch::merge(&mut model, &layer);
        }
        hand_down(&mut model);
        Ok(serde_json::from_value(model)?)
    }
}

/// Gives each name in a key such as `"A,AAAA"` a child of its own.
fn separate_children(model: &mut Value) {
    let Some(Value::Object(children)) = model.get_mut("children") else { return };
    for (words, mut child) in std::mem::take(children) {
        separate_children(&mut child);
        for word in words.split(',') {
            json_patch::merge(children.entry(word.trim()).or_insert(Value::Null), &child);
        }
    }
}

/// Completes each child with its type and with what it inherits.
fn hand_down(model: &mut Value) {
    let Some(Value::Object(mut children)) = model.get("children").cloned() else { return };
    for (word, child) in &mut children {
        if child["like_parent"] == true {
            let mut copy = model.clone();
            fields::take(&mut copy, "/unique");
            if let Some(Value::Object(siblings)) = copy.get_mut("children") {
                siblings.retain(|_, sibling| sibling["like_parent"] != true);
            }
            json_patch::merge(&mut copy, child);
            *child = copy;
        }
        for key in ["etag", "stateless", "system_data", "bare_references"] {
            if let (None, Some(inherited)) = (child.get(key), model.get(key)) {
                child[key] = inherited.clone();
            }
        }
        let operations = [&*model, &*child].map(|model| model["operations"].as_object().cloned());
        child["operations"] = Map::from_iter(operations.into_iter().flatten().flatten()).into();
        child["type"] = format!("{}/{word}", model["type"].as_str().unwrap_or_default()).into();
        hand_down(child);
    }
    model["children"] = children.into();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_file_parses_and_is_named_after_its_type() {
        let catalog = Catalog::builtin();
        assert_eq!(catalog.files.len(), BUILT_IN.files().count());
        for (kind, file) in &catalog.files {
            let typed: Model =
                toml::from_str(&file.texts[0]).unwrap_or_else(|error| panic!("{kind}: {error}"));
            assert_eq!(typed.kind.to_ascii_lowercase(), *kind);
            file.parse().unwrap_or_else(|error| panic!("{kind}: {error}"));
        }
    }
}
