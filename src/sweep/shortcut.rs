//! Spares trials the first half of an apply, where no fault could reach it.
//!
//! Validating and planning start the provider twice more. If they ask nothing of Azure, one saved
//! plan serves every trial of the step.

use std::path::Path;

use super::healthy::{Healthy, fingerprint};
use super::world;
use crate::arm::Service;
use crate::case::{OnMiss, Run, Stage, Step};
use crate::error::Result;

/// A step that applies a plan saved in `file`, if that is seen to do just what the healthy step did.
pub fn saved_plan(stage: &Stage<'_>, healthy: &Healthy, file: &Path) -> Result<Option<Step>> {
    if healthy.step.words() != ["apply"] {
        return Ok(None);
    }
    let start = || -> Result<Run<'_>> {
        let run = stage.start(OnMiss::Emulate, None)?;
        run.resume(&healthy.before).map(|()| run)
    };
    let file = file.to_string_lossy();
    let file = shlex::try_quote(&file).unwrap_or_default();
    let [plan, apply] = [format!("plan -out={file}"), format!("apply {file}")]
        .map(|run| Step { run, ..healthy.step.clone() });

    let mut planning = start()?;
    let planned = planning.step(&plan, &[])?.succeeded();
    let mut calls = planning.traffic_since(Default::default()).into_iter().map(|(call, _)| call);
    if !planned || calls.any(|call| call.startup.is_none() && call.service != Service::Login) {
        return Ok(None);
    }
    // In another sandbox, as a trial will be: a plan can hold the path of the one that made it.
    drop(planning);
    let mut applying = start()?;
    let is_same = applying.step(&apply, &[])?.succeeded()
        && fingerprint(&world(&applying)) == fingerprint(&healthy.after);
    Ok(is_same.then_some(apply))
}
