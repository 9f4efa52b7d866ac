//! Override files that make Terraform ignore phantoms, and leave the owner's files as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use hcl_edit::structure::{Block, Body};

use super::phantoms::Phantom;
use super::sources::{is_local, slashed};
use super::variables::quoted;

/// One for each local module with phantoms, by its name among the case's `files`.
pub fn ignoring(
    phantoms: &BTreeSet<Phantom>,
    files: &BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    let mut resources = BTreeMap::<_, BTreeSet<_>>::new();
    for phantom in phantoms {
        if let Some(folder) = folder_of(&phantom.modules, files) {
            resources.entry((folder, &phantom.resource)).or_default().insert(&*phantom.attribute);
        }
    }
    let mut overrides = BTreeMap::new();
    for ((folder, [kind, name]), attributes) in resources {
        // An override's list takes the place of the block's own.
        let own = blocks(&folder, "resource", &[kind, name], files).filter_map(ignored).last();
        let all = own.iter().flatten().map(String::as_str).chain(attributes);
        let file = slashed(&Path::new(&folder).join(FILE));
        write!(
            overrides.entry(file).or_insert_with(|| HEADING.to_owned()),
            "\nresource {} {} {{\n  lifecycle {{\n    ignore_changes = [{}]\n  }}\n}}\n",
            quoted(kind),
            quoted(name),
            all.collect::<Vec<_>>().join(", ")
        )
        .expect("a string takes anything");
    }
    overrides
}

/// None if the calls lead to a module that is not in the case.
fn folder_of(calls: &[String], files: &BTreeMap<String, String>) -> Option<String> {
    calls.iter().try_fold(String::new(), |folder, call| {
        let source =
            |block: Block| block.body.get_attribute("source")?.value.as_str().map(str::to_owned);
        let source = blocks(&folder, "module", &[call], files).filter_map(source).last()?;
        is_local(&source).then(|| slashed(&path_clean::clean(Path::new(&folder).join(source))))
    })
}

fn blocks(
    folder: &str,
    kind: &str,
    labels: &[&str],
    files: &BTreeMap<String, String>,
) -> impl Iterator<Item = Block> {
    let is_own = move |name: &Path| {
        name.parent() == Some(Path::new(folder))
            && name.extension().is_some_and(|it| it == "tf" || it == "tofu")
            && !name.ends_with(FILE)
    };
    let own = files.iter().filter(move |(name, _)| is_own(Path::new(name)));
    let all = own.filter_map(|(_, text)| text.parse::<Body>().ok()).flat_map(Body::into_blocks);
    all.filter(move |block| block.has_ident(kind) && block.has_exact_labels(labels))
}

fn ignored(resource: Block) -> Option<Vec<String>> {
    let lifecycle = resource.body.get_blocks("lifecycle").next()?;
    let items = lifecycle.body.get_attribute("ignore_changes")?.value.as_array()?.iter().cloned();
    let bare = items.map(|mut item| {
        hcl_edit::Decorate::decor_mut(&mut item).clear();
        item.to_string()
    });
    Some(bare.collect())
}

/// Sorts after the configuration's own override files.
const FILE: &str = "zz_redacted_override.tf";
const HEADING: &str = "\
# Added by `armtape share`. Each of these values is a stand-in in the state, and the configuration
# would compute another from the stand-ins of its parts. The recorded run changed none of them.
";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_what_it_ignored_and_a_remote_module_gets_nothing() {
        let root = "module \"a\" { source = \"./m/a\" }\nmodule \"far\" { source = \"x/y/z\" }\n";
        let leaf = "resource \"t\" \"n\" {\n lifecycle {\n ignore_changes = [ # why\n tags[\"a\"], # so\n ]\n }\n}\n";
        let files = [
            ("main.tf", root),
            ("m/a/a.tf", "module \"b\" { source = \"../b\" }"),
            ("m/b/b.tf", leaf),
        ];
        let files = files.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
        let phantoms = [&[][..], &["a", "b"], &["far"]].map(|calls| Phantom {
            modules: calls.iter().map(|&it| it.to_owned()).collect(),
            resource: ["t", "n"].map(str::to_owned),
            attribute: "script".to_owned(),
        });
        let overrides = ignoring(&phantoms.into(), &files);
        assert_eq!(Vec::from_iter(overrides.keys()), [&format!("m/b/{FILE}"), FILE]);
        assert!(overrides[FILE].contains("ignore_changes = [script]"));
        assert!(overrides[&format!("m/b/{FILE}")].contains("= [tags[\"a\"], script]"));
    }
}
