//! The account of what fired.

use std::collections::VecDeque;

use indexmap::IndexMap;
use serde::Serialize;

use super::scene::Scene;
use crate::arm::Role;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Firings {
    /// Every rule or preset in force, by its label, with how often it fired.
    pub counts: IndexMap<String, u64>,
    /// The latest 10,000 firings, oldest first.
    pub log: VecDeque<Firing>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Firing {
    pub rule: String,
    pub role: Role,
    pub method: String,
    /// The resource's type. With the name it tells resources apart, and holds no subscription.
    pub r#type: String,
    pub name: String,
    /// The run's clock.
    pub seconds: f64,
}

impl Firings {
    pub(super) fn note(&mut self, label: &str, scene: &Scene<'_>) {
        // A rule can be removed between its choice and the backend's answer.
        if let Some(count) = self.counts.get_mut(label) {
            *count += 1;
        }
        if self.log.len() == LOG_LIMIT {
            self.log.pop_front();
        }
        self.log.push_back(Firing {
            rule: label.to_owned(),
            role: scene.role,
            method: scene.request.method.to_string(),
            r#type: scene.call.resource.kind(),
            name: scene.call.resource.name().to_owned(),
            seconds: scene.now.elapsed.as_secs_f64(),
        });
    }
}

const LOG_LIMIT: usize = 10_000;
