//! From what Terraform said and what is true, to a verdict.

use std::collections::BTreeSet;

use super::Verdict;
use super::healthy::{Healthy, changes};
use crate::arm::ResourceId;
use crate::case::{End, Expect, Plan, Ran, Step, World};

#[derive(Debug, Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The function that panicked.
    pub frame: Option<String>,
    /// The evidence, in a line. Not redacted.
    pub detail: String,
    /// The steps that led here, expecting what they did.
    pub steps: Vec<Step>,
}

impl Judgement {
    pub fn of(verdict: Verdict, detail: String) -> Self {
        Self { verdict, frame: None, detail, steps: Vec::new() }
    }

    pub fn inconclusive(why: &str) -> Self {
        Self::of(Verdict::Inconclusive, why.to_owned())
    }

    fn shown_by(mut self, step: &Step, expect: Expect) -> Self {
        self.steps.push(Step { expect, ..step.clone() });
        self
    }
}

/// The verdict on a faulted step, if nothing that follows could change it.
pub fn step(healthy: &Healthy, step: &Step, ran: &Ran, world: &World) -> Option<Judgement> {
    // A plan leaves nothing behind.
    let verdict = if ran.succeeded() { Verdict::Recovered } else { Verdict::Failed };
    harm(healthy, step, ran, world)
        .or(healthy.is_plan().then(|| Judgement::of(verdict, error(ran))))
}

/// The verdict on a step that ran with the fault lifted, if it was not as a healthy one is.
pub fn sequel(healthy: &Healthy, step: &Step, ran: &Ran, world: &World) -> Option<Judgement> {
    let stuck = || {
        let detail = format!("the next {} fails: {}", step.verb(), error(ran));
        // Where an ID in the state is not ARM's, as on a data plane, only the provider can tell.
        let (verdict, output) = match ran.output.has(WANTS_IMPORT) {
            true => (Verdict::Orphaned, vec![WANTS_IMPORT.to_owned()]),
            false => (Verdict::Stuck, Vec::new()),
        };
        Judgement::of(verdict, detail).shown_by(step, Expect { output, ..same_status(ran) })
    };
    harm(healthy, step, ran, world).or_else(|| (!ran.succeeded()).then(stuck))
}

/// The verdict on a faulted step and on what came after it.
pub fn followed_by(step: &Step, ran: &Ran, mut sequel: Judgement) -> Judgement {
    sequel.steps.insert(0, Step { expect: same_status(ran), ..step.clone() });
    if sequel.verdict == Verdict::Failed {
        sequel.detail = error(ran);
    }
    sequel
}

fn harm(healthy: &Healthy, step: &Step, ran: &Ran, world: &World) -> Option<Judgement> {
    let expect = same_status(ran);
    if let Some((function, place)) = ran.output.panic().filter(|_| !ran.succeeded()) {
        let detail = format!("panic in {function} at {place}");
        let expect = Expect { output: vec![function.clone()], ..expect };
        let crashed =
            Judgement { frame: Some(function), ..Judgement::of(Verdict::Crashed, detail) };
        return Some(crashed.shown_by(step, expect));
    }
    if ran.hung() {
        let detail =
            if ran.end == End::Stalled { "its polls stayed unchanged".into() } else { error(ran) };
        let expect = Expect { hangs: true, ..Expect::default() };
        return Some(Judgement::of(Verdict::Hung, detail).shown_by(step, expect));
    }
    if ran.end == End::TimeLimit {
        return Some(Judgement::inconclusive("it was ended at the time limit"));
    }
    if step.verb() != "plan" {
        return untruth(healthy, step, ran, world);
    }
    let drift: Vec<_> = changes(&ran.output).difference(&healthy.pending).cloned().collect();
    let first = drift.first().filter(|_| ran.succeeded())?;
    let words = match first.split(' ').next().unwrap_or_default() {
        address if address.starts_with("output.") => "Changes to Outputs".to_owned(),
        address => format!("# {address}"),
    };
    let expect = Expect { plan: Some(Plan::Changes), output: vec![words], ..expect };
    Some(Judgement::of(Verdict::Drifted, drift.join(", ")).shown_by(step, expect))
}

/// Where the state and the backend disagree, as they do not in the healthy run.
fn untruth(healthy: &Healthy, step: &Step, ran: &Ran, world: &World) -> Option<Judgement> {
    // Only a type whose ID in a state is that of a resource in the backend can be compared.
    let worlds = [&healthy.start, &healthy.after];
    let real = worlds
        .iter()
        .flat_map(|it| it.managed().into_iter().filter(|id| it.azure.contains_key(id)));
    let comparable: BTreeSet<_> = real.map(|id| id.kind().to_lowercase()).collect();
    // By type and name, since a parent's name may be a random one.
    let sort = |id: &ResourceId| (id.kind().to_lowercase(), id.name().to_lowercase());
    let unusual = |mut ids: Vec<ResourceId>, usual: Vec<ResourceId>| {
        let usual: BTreeSet<_> = usual.iter().map(sort).collect();
        ids.retain(|id| comparable.contains(&sort(id).0) && !usual.contains(&sort(id)));
        ids
    };
    let orphans = unusual(world.orphans(), worlds.map(World::orphans).concat());
    let phantoms = unusual(world.phantoms(), healthy.after.phantoms());
    let (was, stays) = (healthy.start.managed(), healthy.after.managed());
    let undeleted = orphans.iter().find(|id| was.contains(id) && !stays.contains(id));

    let (verdict, id, how) = match (phantoms.first(), undeleted, ran.succeeded()) {
        (Some(id), _, true) => (Verdict::FalseSuccess, id, "is in the state, and not in Azure"),
        (_, Some(id), true) => {
            (Verdict::FalseSuccess, id, "was reported deleted, and still exists")
        }
        _ => (Verdict::Orphaned, orphans.first()?, "is in Azure, and not in the state"),
    };
    let mut expect = same_status(ran);
    let list =
        if world.azure.contains_key(id) { &mut expect.orphans } else { &mut expect.phantoms };
    list.push(id.kind());
    let after = if ran.succeeded() { String::new() } else { format!(", after: {}", error(ran)) };
    let detail = format!("{} {} {how}{after}", id.kind(), id.name());
    Some(Judgement::of(verdict, detail).shown_by(step, expect))
}

fn same_status(ran: &Ran) -> Expect {
    let status = if let End::Exited(status @ 1..) = ran.end { Some(status) } else { None };
    Expect { status, ..Expect::default() }
}

/// The first error, without the lines in which azurerm spells out a resource's ID.
fn error(ran: &Ran) -> String {
    let error = ran.output.errors().next().unwrap_or_default();
    let brief = error.split_once(" (Subscription: ").and_then(|(action, rest)| {
        rest.split_once("\"): ").map(|(_, cause)| format!("{action}: {cause}"))
    });
    brief.unwrap_or(error)
}

const WANTS_IMPORT: &str = "needs to be imported into the State";

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::case::Output;

    fn world(in_state: &[&str], in_azure: &[&str]) -> World {
        let id = |name| format!("/subscriptions/s/resourceGroups/{name}");
        let instances: Vec<_> =
            in_state.iter().map(|it| json!({ "attributes": { "id": id(it) } })).collect();
        World {
            state: json!({ "resources": [{ "mode": "managed", "instances": instances }] }),
            azure: in_azure.iter().map(|name| (ResourceId::new(&id(name)), json!({}))).collect(),
        }
    }

    /// The healthy step replaces `old` with `new`, beside a `foreign` group that it never manages.
    fn healthy(run: &str) -> Healthy {
        Healthy {
            step: Step::new(run),
            start: world(&["old"], &["old", "foreign"]),
            after: world(&["new"], &["new", "foreign"]),
            pending: ["a.usual will be updated in-place".to_owned()].into(),
            ..Healthy::default()
        }
    }

    fn ran(end: End, output: &str) -> Ran {
        Ran { end, output: Output::new(output) }
    }

    #[test]
    fn an_apply_is_judged_by_its_end_and_by_what_exists() {
        let (ok, failed) = (End::Exited(0), End::Exited(1));
        let healthy = healthy("apply");
        for (end, output, in_state, in_azure, verdict) in [
            (ok, "", &["new"][..], &["new", "foreign"][..], None),
            (failed, "", &["old"], &["foreign"], None),
            (failed, "", &[], &["new"], Some(Verdict::Orphaned)),
            (ok, "", &["new"], &[], Some(Verdict::FalseSuccess)),
            (ok, "", &["new"], &["new", "old"], Some(Verdict::FalseSuccess)),
            (failed, "Error: context deadline exceeded", &[], &["new"], Some(Verdict::Hung)),
            (End::Stalled, "", &[], &[], Some(Verdict::Hung)),
            (failed, "panic: nil", &[], &["new"], Some(Verdict::Crashed)),
            (End::TimeLimit, "", &[], &["new"], Some(Verdict::Inconclusive)),
        ] {
            let judged =
                step(&healthy, &healthy.step, &ran(end, output), &world(in_state, in_azure));
            assert_eq!(judged.map(|it| it.verdict), verdict, "{end:?} {in_state:?} {in_azure:?}");
        }
    }

    #[test]
    fn only_a_change_that_the_healthy_plan_lacks_is_drift() {
        let healthy = healthy("plan");
        let verdict = |output| {
            step(&healthy, &healthy.step, &ran(End::Exited(0), output), &healthy.after)
                .unwrap()
                .verdict
        };
        assert_eq!(verdict("  # a.usual will be updated in-place"), Verdict::Recovered);
        assert_eq!(verdict("  # a.usual must be replaced"), Verdict::Drifted);
        assert_eq!(verdict("Changes to Outputs:\n  ~ tags = {\n      + a = 1\n"), Verdict::Drifted);
    }

    #[test]
    fn a_failure_with_the_fault_lifted_is_stuck() {
        let healthy = healthy("apply");
        let failed = ran(End::Exited(1), "Error: parsing the ID");
        let stuck = sequel(&healthy, &healthy.step, &failed, &healthy.start).unwrap();
        assert_eq!(
            (stuck.verdict, &*stuck.detail),
            (Verdict::Stuck, "the next apply fails: parsing the ID")
        );
        assert_eq!(stuck.steps[0].expect.status, Some(1));
        let exists =
            ran(End::Exited(1), "Error: this resource needs to be\nimported into the State");
        let orphaned = sequel(&healthy, &healthy.step, &exists, &healthy.start).unwrap();
        assert_eq!(orphaned.verdict, Verdict::Orphaned);
    }
}
