//! What Terraform believes, beside what is true.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::arm::ResourceId;

/// A Terraform state and the emulator's resources, at one moment.
#[derive(Debug, Clone, Default)]
pub struct World {
    pub state: Value,
    pub azure: BTreeMap<ResourceId, Value>,
}

impl World {
    /// The IDs of the ARM resources that the state manages.
    pub fn managed(&self) -> BTreeSet<ResourceId> {
        let resources = self.state["resources"].as_array().into_iter().flatten();
        let managed = resources.filter(|resource| resource["mode"] == "managed");
        let instances = managed.filter_map(|resource| resource["instances"].as_array()).flatten();
        let ids = instances.filter_map(|instance| instance["attributes"]["id"].as_str());
        // azurerm puts a role definition's scope, or an association's other end, after a bar.
        let ids = ids.filter_map(|id| id.split('|').next());
        ids.filter(|id| id.starts_with('/')).map(ResourceId::new).collect()
    }

    /// In Azure, and not in the state.
    pub fn orphans(&self) -> Vec<ResourceId> {
        let managed = self.managed();
        self.azure.keys().filter(|id| !managed.contains(id)).cloned().collect()
    }

    /// In the state, and not in Azure.
    pub fn phantoms(&self) -> Vec<ResourceId> {
        self.managed().into_iter().filter(|id| !self.azure.contains_key(id)).collect()
    }
}
