//! The project's own conventions: generated files, the direction of imports, and stored formats.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use clap::CommandFactory;
use regex::Regex;

use crate::support::{Folder, Server, assert_current, checkout};

#[test]
fn the_command_reference_is_current() {
    let mut cli = armtape::cli::Cli::command().term_width(110).disable_help_subcommand(true);
    cli.build();
    let mut page = format!(
        "# Commands\n\nGenerated from `armtape --help`.\n\n```text\n{}```\n",
        cli.render_help()
    );
    for command in cli.get_subcommands_mut() {
        let mut command = command.clone().mut_args(|argument| argument.hide_env_values(true));
        page += &format!(
            "\n## {}\n\n```text\n{}```\n",
            command.get_name().to_owned(),
            command.render_help()
        );
    }
    assert_current(
        "docs/commands.md",
        &page.lines().flat_map(|line| [line.trim_end(), "\n"]).collect::<String>(),
    );
}

#[test]
fn the_cassette_schema_is_current() {
    assert_current(
        "schemas/cassette.schema.json",
        &format!("{:#}\n", armtape::cassette::schema().as_value()),
    );
}

#[test]
fn a_cassette_of_format_1_opens_whole_and_replays() {
    let path = checkout("tests/fixtures/format-1.json");
    let mut written = Vec::new();
    armtape::read_cassette(&path).unwrap().write_json(&mut written).unwrap();
    let json = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).unwrap();
    assert_eq!(json(&written), json(&fs::read(&path).unwrap()));

    let server = Server::start(&Folder::new(), &format!("replay {}", path.display()));
    assert_eq!(server.get("/json").text(), r#"{"size":8.0}"#);
    assert_eq!(server.get("/binary").body, [0xff, 0]);
    assert_eq!(server.get("/again").text(), server.get("/large").text());
}

/// Each module in `lib.rs`, with the number of its group and its code apart from tests.
fn modules() -> BTreeMap<String, (usize, String)> {
    let root = fs::read_to_string(checkout("src/lib.rs")).unwrap();
    let groups = root[root.find("// Values").unwrap()..].split("\n\n").enumerate();
    let names = groups.flat_map(|(group, lines)| {
        lines.lines().filter_map(move |line| {
            Some((line.strip_prefix("pub mod ")?.trim_end_matches(';'), group))
        })
    });
    let code = |name: &str| {
        let inner = walkdir::WalkDir::new(checkout(&format!("src/{name}")))
            .into_iter()
            .flatten()
            .map(walkdir::DirEntry::into_path);
        let files = inner
            .chain([checkout(&format!("src/{name}.rs"))])
            .filter(|file| file.extension().is_some_and(|ending| ending == "rs"));
        let files = files.filter(|file| {
            !file.strip_prefix(checkout("src")).unwrap().to_string_lossy().contains("tests")
        });
        files
            .map(|file| {
                fs::read_to_string(file)
                    .unwrap()
                    .split("#[cfg(test)]\nmod tests {")
                    .next()
                    .unwrap()
                    .to_owned()
            })
            .collect::<String>()
    };
    names.map(|(name, group)| (name.to_owned(), (group, code(name)))).collect()
}

#[test]
fn imports_go_one_way() {
    let (modules, import) = (modules(), Regex::new(r"crate::(\w+)").unwrap());
    let mut imports = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (name, (group, code)) in &modules {
        let used = import
            .captures_iter(code)
            .map(|found| found.get(1).unwrap().as_str())
            .filter(|used| used != name);
        for used in &*imports.entry(name).or_insert(used.collect()) {
            assert!(modules[*used].0 <= *group, "{name} imports {used}, which is below it");
        }
    }
    while let Some(leaf) = imports
        .iter()
        .find(|(_, used)| used.iter().all(|used| !imports.contains_key(used)))
        .map(|(name, _)| *name)
    {
        imports.remove(leaf);
    }
    assert!(imports.is_empty(), "these import one another in a circle: {imports:?}");
}

#[test]
fn values_and_decisions_do_no_io() {
    let io = Regex::new(
        r"std::(fs|process|thread|env)\b|TcpStream|tokio::|(Instant|Timestamp|SystemTime)::now",
    )
    .unwrap();
    for (name, (_, code)) in modules().iter().filter(|(_, (group, _))| *group < 2) {
        assert_eq!(io.find(code).map(|found| found.as_str()), None, "in {name}");
    }
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]+)[#)]").unwrap();
    let pages = ["docs", "cassettes", "certs", "README.md"]
        .into_iter()
        .flat_map(|place| walkdir::WalkDir::new(checkout(place)))
        .flatten();
    for page in pages
        .map(walkdir::DirEntry::into_path)
        .filter(|page| page.extension().is_some_and(|ending| ending == "md"))
    {
        for target in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(
                page.with_file_name(&target[1]).exists(),
                "{} links to {}",
                page.display(),
                &target[1]
            );
        }
    }
}

#[test]
fn the_doctor_says_how_to_mend_what_is_wrong() {
    let folder = Folder::new();
    folder.write("terraform.tfstate", r#"{"resources": [{"mode": "managed"}]}"#);
    let ran = folder
        .sh("armtape=$(command -v armtape); HTTPS_PROXY=socks5://proxy PATH= $armtape doctor")
        .exited(1);
    ran.said("FAIL proxy HTTPS_PROXY is not an http:// proxy help: set it")
        .said("FAIL terraform")
        .said("help: install Terraform")
        .said("ok trust");
    folder.sh("armtape doctor").said("ok proxy").said("note state").said("help: add --sandbox");
    let chained = "HTTPS_PROXY=http://127.0.0.1:1 armtape doctor";
    folder.sh(chained).said("through the proxy");
    folder.sh(&format!("NO_PROXY=.azure.com {chained}")).said("reach Azure directly");
}
