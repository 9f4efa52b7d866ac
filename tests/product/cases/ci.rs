//! The composite action and the example workflows, as far as they can be checked without GitHub.

use yaml_rust2::YamlLoader;

use super::{add_case, scripted};
use crate::support::Folder;

const ACTION: &str = include_str!("../../../action.yml");

fn script(id: &str) -> String {
    let action = YamlLoader::load_from_str(ACTION).unwrap().remove(0);
    let mut steps = action["runs"]["steps"].as_vec().unwrap().iter();
    steps.find(|step| step["id"].as_str() == Some(id)).unwrap()["run"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn the_github_examples_and_the_action_pass_their_linters() {
    let folder = Folder::new();
    folder.write("armtape-source/action.yml", ACTION);
    folder
        .write(".github/workflows/test.yml", include_str!("../../../examples/ci/github-test.yml"));
    folder.write(
        ".github/workflows/sweep.yml",
        include_str!("../../../examples/ci/github-sweep.yml"),
    );
    folder.write(
        "action.sh",
        script("source").replace("cd \"$GITHUB_ACTION_PATH\"", "") + &script("run"),
    );
    folder.sh("mkdir .git && actionlint && shellcheck --shell bash action.sh").succeeded();
}

#[test]
fn the_action_leaves_the_verdict_of_shards_to_their_merge() {
    let folder = scripted("exit 1");
    add_case(&folder, "cases/a", "");
    folder.write("run.sh", script("run"));
    let run = |inputs| {
        let runner = "ARMTAPE_TERRAFORM=./terraform RUNNER_TEMP=$HOME GITHUB_STEP_SUMMARY=summary";
        folder.sh(&format!("{runner} {inputs} bash -eo pipefail run.sh"))
    };
    run("COMMAND=test ARGUMENTS=cases OUTPUT=shards/1 SHARD=1/2").succeeded();
    run("COMMAND=test ARGUMENTS=cases OUTPUT=shards/2 SHARD=2/2").succeeded();
    run("COMMAND=test ARGUMENTS=typo OUTPUT=broken SHARD=2/2").exited(125);
    run("COMMAND=merge ARGUMENTS='shards/*/results.json' OUTPUT=all").exited(1).said("1 failed");
    assert!(folder.read("all/junit.xml").contains("cases/a"));

    add_case(&folder, "cases/b", "");
    run("COMMAND=test ARGUMENTS=cases OUTPUT=shards/2 SHARD=2/2").succeeded();
    folder.sh("armtape merge shards/*/results.json").exited(125).said("not of one list");
}
