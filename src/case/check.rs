//! Mistakes in a `case.toml` that its types do not catch.

use std::path::Path;

use super::spec::is_rule_file;
use super::{Case, OnMiss, Spec, Step};
use crate::error::Error;
use crate::fault::Span;
use crate::mistake::nearest;

/// The words of the file that are wrong, and why.
type Checked = Result<(), (String, Error)>;

pub fn spec(case: &Case) -> Checked {
    let spec = &case.spec;
    for (key, span) in [("time_limit", spec.time_limit), ("patience", spec.patience)] {
        let refused = |problem| (key.to_owned(), Error::new(problem, "give a span such as 90s"));
        span.map(Span::positive).transpose().map_err(refused)?;
    }
    let own = spec.steps.iter().flat_map(|step| step.faults.iter().flatten());
    let faults: Vec<&String> = spec.faults.iter().chain(own).collect();
    let needed = [&spec.folder, &spec.cassette, &spec.state].into_iter().flatten();
    let rule_files = faults.iter().copied().filter(|fault| is_rule_file(fault));
    for named in needed.chain(&spec.types).chain(rule_files) {
        is_inside(case, named)?;
        require(case.path(named).exists(), named, "there is no such file", "correct the path")?;
    }
    for fault in faults {
        case.rules(std::slice::from_ref(fault)).map_err(|error| (fault.clone(), error))?;
    }
    if let Some(recording) = &spec.recording {
        is_inside(case, recording)?;
        require(
            spec.cassette.as_ref().is_none_or(|it| case.path(it) != case.path(recording)),
            "recording",
            "a recording would replace the cassette that it is made from",
            "give it another name",
        )?;
        let problem = "a recording is of one provider version";
        require(spec.versions.len() < 2, "versions", problem, "keep one, or drop `recording`")?;
    }
    require(
        spec.state.is_none() || spec.cassette.is_some(),
        "state",
        "the emulator starts empty, so it has none of a starting state's resources",
        "add the `cassette` that was recorded from that state",
    )?;
    spec.steps.iter().try_for_each(|each| step(spec, each))
}

fn step(spec: &Spec, step: &Step) -> Checked {
    let words = shlex::split(&step.run);
    require(words.is_some(), &step.run, "a quote is not closed", "close it")?;
    let verb = step.verb();
    let remedy = nearest(&verb, VERBS).map_or_else(
        || format!("start with one of {}", VERBS.join(", ")),
        |verb| format!("did you mean `{verb}`?"),
    );
    require(
        VERBS.contains(&&*verb),
        &step.run,
        "this is not a command that a step can run",
        &remedy,
    )?;
    for version in step.expect_on.keys() {
        let is_known = version == "local" || spec.versions.contains(version);
        require(is_known, version, "the case never runs on this version", "add it to `versions`")?;
    }
    let has_truth = spec.cassette.is_none() || spec.on_miss == OnMiss::Emulate;
    for expect in step.expect_on.values().chain([&step.expect]) {
        let remedy = "set `on_miss = \"emulate\"`, so that the emulator follows the cassette";
        for (key, ids) in [("orphans", &expect.orphans), ("phantoms", &expect.phantoms)] {
            require(
                has_truth || ids.is_empty(),
                key,
                "only the emulator knows what exists",
                remedy,
            )?;
        }
        let mut texts = expect.output.iter().chain(&expect.not_output);
        let is_said = texts.all(|text| !text.trim().is_empty());
        require(is_said, "output", "an empty text is in every output", "give the words")?;
    }
    Ok(())
}

fn is_inside(case: &Case, named: &str) -> Checked {
    let is_inside = Path::new(named).is_relative() && case.path(named).starts_with(&case.root);
    require(is_inside || !case.is_zip(), named, "this path leads out of the zip", WHOLE)
}

fn require(holds: bool, words: &str, problem: &str, remedy: &str) -> Checked {
    if holds { Ok(()) } else { Err((words.to_owned(), Error::new(problem, remedy))) }
}

pub const WHOLE: &str = "ask its author for a zip that holds all that it needs";
/// Not `init`, which the sandbox runs, nor `test`, whose files could run anything unseen.
const VERBS: [&str; 11] = [
    "apply", "plan", "destroy", "refresh", "import", "output", "show", "state", "taint", "untaint",
    "validate",
];
