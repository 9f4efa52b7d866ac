//! What is said about a shared case: to its readers, and to its owner.

use std::collections::BTreeSet;

use hcl_edit::structure::Body;
use http::header::USER_AGENT;

use super::phantoms::Phantom;
use crate::arm::{Service, Story};
use crate::case::{Outcome, Output, Spec};
use crate::cassette::{Cassette, StandInKind};
use crate::exchange::Origin;
use crate::text::count;

/// The text of a bug report, for a zip of this name.
pub fn markdown(
    name: &str,
    cassette: &Cassette,
    spec: &Spec,
    outcome: &Outcome,
    versions: &[String],
    phantoms: &BTreeSet<Phantom>,
) -> String {
    let commands: Vec<_> =
        spec.steps.iter().map(|step| format!("terraform {}", step.run)).collect();
    let output = Output::new(outcome.steps.last().map_or("", |step| &step.output));
    let origins = cassette.origins().into_iter().map(|origin| match origin {
        Origin::Azure => "Azure",
        Origin::Emulator => "armtape's emulator, not Azure",
        Origin::Import => "an imported file",
        Origin::Replay | Origin::Miss => "a replay",
    });
    let faults: BTreeSet<_> =
        cassette.exchanges.iter().flat_map(|it| &it.faults).cloned().collect();
    let mut facts = vec![
        format!("Recorded from: {}", listed(origins.collect::<BTreeSet<_>>())),
        format!(
            "Traffic: {}{}",
            count(cassette.exchanges.len(), "exchange"),
            if spec.state.is_some() { ", on existing state" } else { "" }
        ),
        format!("Versions: {}", listed(versions)),
    ];
    facts.extend((!faults.is_empty()).then(|| format!("Injected faults: {}", listed(faults))));
    let ignored = phantoms.iter().map(|it| format!("{}.{}", it.resource.join("."), it.attribute));
    facts.extend(
        (!phantoms.is_empty()).then(|| format!("Added to ignore_changes: {}", listed(ignored))),
    );
    format!(
        "### What happens\n\n{}\n{}\n### To reproduce\n\n\
         The attached zip has the configuration and its traffic, with stand-ins for secrets and IDs. \
         It runs offline with armtape, and needs no Azure account:\n\n{}\n{}",
        code(commands.iter().map(String::as_str)),
        code(output.excerpt(30)),
        code([&*format!("armtape test {name}")]),
        code(facts.iter().map(String::as_str)),
    )
}

/// What was replaced, and what a reader can still see.
pub fn inventory<'a>(cassette: &Cassette, files: impl Iterator<Item = &'a String>) -> String {
    let kinds = [
        (StandInKind::Secret, "secret"),
        (StandInKind::Id, "ID"),
        (StandInKind::Email, "e-mail address"),
        (StandInKind::Address, "IP address"),
        (StandInKind::Word, "name"),
    ];
    let stand_ins =
        || cassette.about.stand_ins.iter().filter(|it| !crate::redact::is_receipt(&it.value));
    let replaced =
        kinds.map(|(kind, noun)| count(stand_ins().filter(|it| it.kind == kind).count(), noun));
    let mut names = BTreeSet::new();
    for call in Story::of(&cassette.exchanges)
        .calls
        .iter()
        .filter(|it| it.startup.is_none() && it.poll.is_none())
    {
        let segments = call.resource.segments().collect::<Vec<_>>();
        match call.service {
            Service::Arm => {
                let pairs = segments.as_chunks().0.iter().filter(|[kind, _]| {
                    !["subscriptions", "providers", "config"]
                        .iter()
                        .any(|word| kind.eq_ignore_ascii_case(word))
                });
                names.extend(pairs.map(|&[_, name]| name.to_owned()));
            }
            _ => names.extend(segments.first().map(|host| (*host).to_owned())),
        }
    }
    format!(
        "replaced in the traffic: {}\nnames that remain: {}\nfiles: {}",
        listed(replaced),
        listed(names),
        listed(files)
    )
}

/// Terraform as it named itself in the recording, and the providers as the lock file has them.
pub fn versions(cassette: &Cassette, lock: &str) -> Vec<String> {
    let agents = cassette.exchanges.iter().filter_map(|it| it.request.header(USER_AGENT));
    let terraform = agents
        .flat_map(|agent| agent.split(' '))
        .find_map(|product| product.strip_prefix("Terraform/"));
    let lock = lock.parse::<Body>().unwrap_or_default();
    let providers = lock.get_blocks("provider").filter_map(|provider| {
        let name = provider.labels.first()?.as_str().rsplit('/').next()?;
        Some(format!("{name} {}", provider.body.get_attribute("version")?.value.as_str()?))
    });
    let own = format!("armtape {}", env!("CARGO_PKG_VERSION"));
    // OpenTofu's providers give its version under Terraform's name.
    let is_tofu =
        lock.get_blocks("provider").flat_map(|it| &it.labels).any(|it| it.contains("opentofu"));
    let program = if is_tofu { "OpenTofu" } else { "Terraform" };
    terraform
        .map(|version| format!("{program} {version}"))
        .into_iter()
        .chain(providers)
        .chain([own])
        .collect()
}

/// A fenced block that nothing in it can end.
fn code<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let text: String = lines.into_iter().flat_map(|line| [line, "\n"]).collect();
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}text\n{text}{fence}\n")
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opentofu_is_not_called_terraform() {
        use crate::exchange::{Exchange, Origin, Outcome, Request};
        let mut request = Request::new(http::Method::GET, http::Uri::default());
        request.headers.insert(USER_AGENT, "HashiCorp Terraform/1.11.5".parse().unwrap());
        let exchanges = vec![Exchange::new(request, Outcome::Unanswered, Origin::Emulator)];
        let lock =
            "provider \"registry.opentofu.org/hashicorp/azurerm\" {\n  version = \"4.74.0\"\n}\n";
        let found = versions(&Cassette { exchanges, ..Cassette::default() }, lock);
        assert_eq!(found[..2], ["OpenTofu 1.11.5", "azurerm 4.74.0"]);
    }

    #[test]
    fn an_error_cannot_break_out_of_its_block() {
        assert_eq!(code(["```", "<img>"]), "````text\n```\n<img>\n````\n");
    }
}
