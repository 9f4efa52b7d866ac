//! A sweep's results for people: in a terminal, in Markdown, in HTML and in JUnit.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use askama::Template;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use super::{Finding, Results, Tried, Verdict};
use crate::text::{count, printable, shortened};

/// Results with their findings. As JSON, it is what `armtape merge` reads.
#[derive(Serialize, Template)]
#[template(path = "sweep.html")]
pub struct Report<'a> {
    #[serde(flatten)]
    pub results: &'a Results,
    pub findings: &'a [Finding<'a>],
    /// The folder that the findings' cases are in.
    #[serde(skip)]
    pub output: &'a Path,
}

/// A row for each preset, and a column for each resource type.
struct Matrix<'a> {
    kinds: Vec<&'a str>,
    rows: BTreeMap<&'a str, Vec<Vec<&'a Tried>>>,
}

impl Report<'_> {
    /// Such as "3 findings, 1 of them new".
    pub fn conclusion(&self) -> String {
        let found: Vec<_> = self.findings.iter().filter(|it| it.verdict.is_finding()).collect();
        match found.iter().filter(|finding| !finding.accepted).count() {
            _ if found.is_empty() => "no findings".to_owned(),
            new if new == found.len() => count(new, "finding"),
            new => format!("{}, {new} of them new", count(found.len(), "finding")),
        }
    }

    pub fn text(&self) -> String {
        let mut text = self.grid();
        for finding in self.findings {
            let accepted = if finding.accepted { ", accepted" } else { "" };
            let first = finding.first();
            text += &format!(
                "\n{} ({}{accepted})\n  {}: {}\n  {}\n",
                finding.id,
                count(finding.trials.len(), "trial"),
                first.trial.place(),
                first.trial.preset,
                shortened(&first.detail, 240),
            );
            if finding.verdict.is_finding() {
                text += &format!("  {}\n", self.command(finding));
            }
        }
        text
    }

    /// Each cell is the worst verdict of its trials.
    fn grid(&self) -> String {
        let Matrix { kinds, rows } = self.matrix();
        let width = rows.keys().map(|preset| preset.len()).max().unwrap_or_default();
        let mut grid = String::new();
        for (column, kind) in kinds.iter().enumerate() {
            grid += &format!("{:width$}  {}{kind}\n", "", "| ".repeat(column));
        }
        for (preset, cells) in rows {
            let worst = |cell: &Vec<&Tried>| cell.iter().map(|tried| tried.verdict).min();
            let cells = cells.iter().map(|cell| worst(cell).map_or(' ', Verdict::letter));
            let cells: String = cells.flat_map(|letter| [' ', letter]).collect();
            grid += &format!("{preset:width$} {}\n", cells.trim_end());
        }
        let legend =
            self.results.tally().into_keys().map(|it| format!("{} {}", it.letter(), it.name()));
        format!("{grid}\n{}\n", legend.collect::<Vec<_>>().join("   "))
    }

    /// For a CI job's summary.
    pub fn markdown(&self) -> String {
        let (case, headline) = (code(&self.results.case), self.results.headline());
        let mut page = format!(
            "## Sweep of {case}: {}\n\n{headline}. {}\n\n",
            self.conclusion(),
            self.provenance()
        );
        if !self.findings.is_empty() {
            page +=
                "| Finding | Baseline | Trials | First at | Evidence |\n|---|---|---|---|---|\n";
        }
        for finding in self.findings {
            let (id, trials) = (code(&finding.id), finding.trials.len());
            let known = if finding.accepted { "accepted" } else { "**new**" };
            let (place, detail) =
                (code(&finding.first().trial.place()), code(&finding.first().detail));
            page += &format!("| {id} | {known} | {trials} | {place} | {detail} |\n");
        }
        let grid: String = self.grid().lines().map(|line| format!("    {line}\n")).collect();
        printable(&format!("{page}\n<details><summary>Matrix</summary>\n\n{grid}\n</details>\n"))
            .into_owned()
    }

    pub fn html(&self) -> String {
        printable(&self.render().expect("the template only formats text")).into_owned()
    }

    /// A test case for each trial. One that the baseline accepts is skipped, not passed.
    pub fn junit(&self) -> TestSuite {
        let by_id: BTreeMap<_, _> = self.findings.iter().map(|it| (&it.id, it)).collect();
        let case = |tried: &Tried| {
            let finding = by_id.get(&tried.finding_id());
            let mut status = match (tried.verdict, finding) {
                (Verdict::NotRun, _) => TestCaseStatus::skipped(),
                (_, None) => TestCaseStatus::success(),
                (_, Some(finding)) if finding.accepted => TestCaseStatus::skipped(),
                (Verdict::Inconclusive, _) => TestCaseStatus::non_success(NonSuccessKind::Error),
                _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
            };
            let (trial, verdict) = (&tried.trial, tried.verdict.name());
            status.set_type(verdict).set_message(format!("{verdict}: {}", tried.detail));
            if let Some(finding) = finding.filter(|finding| finding.verdict.is_finding()) {
                status.set_description(self.command(finding));
            }
            let mut case = TestCase::new(
                format!("step {} {}: {}", trial.step, trial.command, trial.fault),
                status,
            );
            case.set_classname(&trial.kind).set_time(Duration::from_millis(tried.took_ms));
            case.add_property(("verdict", verdict))
                .set_system_out(format!("{verdict} {}", tried.detail));
            case
        };
        let mut suite = TestSuite::new(format!("armtape sweep {}", self.results.case));
        suite.add_test_cases(self.results.trials.iter().map(case));
        suite
    }

    fn command(&self, finding: &Finding<'_>) -> String {
        let folder = finding.folder(self.output).display().to_string();
        format!("armtape test {}", shlex::try_quote(&folder).unwrap_or_default())
    }

    fn provenance(&self) -> &'static str {
        match self.results.spec.cassette {
            Some(_) => "The answers came from a cassette, and the faults were injected.",
            None => {
                "The answers came from armtape's emulator, not from Azure, and the faults were injected."
            }
        }
    }

    fn matrix(&self) -> Matrix<'_> {
        let trials = &self.results.trials;
        let mut kinds: Vec<_> = trials.iter().map(|tried| tried.trial.kind.as_str()).collect();
        kinds.sort_unstable();
        kinds.dedup();
        let mut rows = BTreeMap::new();
        for tried in trials {
            let cells =
                rows.entry(tried.trial.preset_name()).or_insert(vec![Vec::new(); kinds.len()]);
            cells[kinds.partition_point(|kind| **kind < *tried.trial.kind)].push(tried);
        }
        Matrix { kinds, rows }
    }
}

/// Any text as code in a table's cell, where it cannot be markup.
fn code(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("`{} `", line.replace('`', "'").replace('|', "¦"))
}

fn without_namespace(kind: &str) -> &str {
    kind.split_once('/').map_or(kind, |(_, rest)| rest)
}
