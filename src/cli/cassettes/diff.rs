//! `armtape diff`.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::{heading, one_line};
use crate::cli::{print, print_json};
use crate::diff::{self, Change, Difference, Side, StepDifference};
use crate::error::Result;
use crate::report::Summary;
use crate::store::{CassettePath, Store};
use crate::text::{count, shortened};

/// Compare two cassettes by resource
///
/// The order of requests, the number of polls, headers, signatures, times, generated IDs and names,
/// and the calls with which a provider starts up are not compared.
#[derive(clap::Args)]
pub struct Diff {
    before: CassettePath,
    after: CassettePath,
    /// Exit with 1 if they differ
    #[arg(long)]
    exit_code: bool,
    /// Print the differences as JSON, with whole values
    #[arg(long)]
    json: bool,
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        let store = Store::here();
        let cassettes = (store.load(&self.before)?, store.load(&self.after)?);
        let (renamed, differences): (Vec<_>, Vec<_>) =
            diff::differences(&cassettes.0, &cassettes.1)
                .into_iter()
                .partition(Difference::is_only_in_name);
        let before = Summary::of(&self.before, &cassettes.0);
        let after = Summary::of(&self.after, &cassettes.1);
        if self.json {
            print_json(
                &json!({ "before": before, "after": after, "differences": differences, "renamed": renamed }),
            )?;
        } else {
            let [before, after] = [before, after].map(|summary| one_line(&summary.to_string()));
            let paragraphs: String = renamed.iter().chain(&differences).map(paragraph).collect();
            let tally = match differences.len() {
                0 if renamed.is_empty() => "no differences".to_owned(),
                0 => "no differences but those names".to_owned(),
                resources => format!("differences in {}", count(resources, "resource")),
            };
            print(&format!("- {before}\n+ {after}\n\n{paragraphs}{tally}\n"))?;
        }
        Ok(u8::from(self.exit_code && !differences.is_empty()).into())
    }
}

fn paragraph(difference: &Difference) -> String {
    let Difference { resource, paired_with, only_in, api_versions, steps } = difference;
    let paired = paired_with.as_ref().map(|name| format!(", paired with {}", one_line(name)));
    let versions = api_versions.iter().map(|version| format!("  {}", change(version)));
    let steps: String = versions.chain(steps.iter().map(step)).collect();
    format!("{} {}{}\n{steps}\n", sign(*only_in), heading(resource), paired.unwrap_or_default())
}

fn step(difference: &StepDifference) -> String {
    let StepDifference { step, only_in, before, after, changes } = difference;
    let numbers = [before, after].into_iter().flatten().map(|number| format!("#{number}"));
    let numbers = numbers.collect::<Vec<_>>().join(" → ");
    let title = format!("  {} {} ({numbers})", sign(*only_in), one_line(step));
    if only_in.is_some() {
        let values =
            changes.iter().filter_map(|it| it.before.as_ref().or(it.after.as_ref())?.as_str());
        return format!("{title}: {}\n", one_line(&values.collect::<Vec<_>>().join(", ")));
    }
    format!(
        "{title}\n{}",
        changes.iter().map(|it| format!("      {}", change(it))).collect::<String>()
    )
}

fn change(Change { what, before, after }: &Change) -> String {
    let text = |value: &Option<Value>| value.as_ref().map(Value::to_string);
    let (only_in, values) = match (text(before), text(after)) {
        (Some(before), Some(after)) => {
            // Two IDs can share their first hundred characters.
            let shared = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).count();
            let skipped = if shared > WIDEST / 2 { shared - WIDEST / 4 } else { 0 };
            (None, format!("{} → {}", excerpt(&before, skipped), excerpt(&after, skipped)))
        }
        (Some(before), None) => (Some(Side::Before), excerpt(&before, 0)),
        (None, after) => (Some(Side::After), excerpt(&after.unwrap_or_default(), 0)),
    };
    format!("{} {}: {values}\n", sign(only_in), one_line(what))
}

fn excerpt(text: &str, skipped: usize) -> String {
    let rest: String = text.chars().skip(skipped).take(WIDEST + 1).collect();
    format!("{}{}", if skipped > 0 { "…" } else { "" }, shortened(&rest, WIDEST))
}

fn sign(only_in: Option<Side>) -> char {
    match only_in {
        Some(Side::Before) => '-',
        Some(Side::After) => '+',
        None => '~',
    }
}

const WIDEST: usize = 100;
