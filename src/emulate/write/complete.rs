//! From the body that a client sent to the one that Azure keeps.

use serde_json::{Map, Value, json};

use crate::arm::ResourceId;
use crate::emulate::Emulator;
use crate::emulate::fields::{self, Winner};
use crate::emulate::model::Model;
use crate::emulate::read::region;

impl Emulator {
    pub(in crate::emulate) fn complete(
        &self,
        id: &ResourceId,
        sent: Value,
        model: &Model,
    ) -> Value {
        let mut body = json!({ "id": id, "name": id.name(), "type": id.kind() });
        if sent.is_object() {
            fields::blend(&mut body, sent, Winner::Body);
        }
        fields::take(&mut body, "/etag");
        if let Some(Value::String(location)) = body.get_mut("location") {
            *location = region(location);
        }
        if let (true, Some(properties)) = (model.bare_references, body.get_mut("properties")) {
            fields::edit_objects(properties, &mut |fields| strip_reference(id, fields));
        }
        if !model.stateless {
            fields::set(&mut body, "/properties/provisioningState", "Succeeded".into());
        }
        if model.system_data {
            let (who, created) = (&self.identity.client, self.created(id));
            body["systemData"] = json!({
                "createdBy": who, "createdByType": "Application", "createdAt": created,
                "lastModifiedBy": who, "lastModifiedByType": "Application", "lastModifiedAt": self.now
            });
        }
        if let Some(identity @ Value::Object(_)) = body.get_mut("identity") {
            self.complete_identity(id, identity);
        }
        model.defaults.apply(self, id, &mut body, Winner::Body);
        for case in &model.cases {
            if case.when.holds(&body) {
                case.defaults.apply(self, id, &mut body, Winner::Body);
                case.computed.apply(self, id, &mut body, Winner::Template);
                case.drops.iter().for_each(|field| _ = fields::take(&mut body, field));
            }
        }
        model.computed.apply(self, id, &mut body, Winner::Template);
        body
    }

    /// Managed identities work alike on every type.
    fn complete_identity(&self, id: &ResourceId, identity: &mut Value) {
        let kinds = fields::text(identity, "/type").to_ascii_lowercase();
        fields::take(identity, "/principalId");
        fields::take(identity, "/tenantId");
        if kinds.contains("systemassigned") {
            identity["principalId"] = self.seed.guid(id, "principal").into();
            identity["tenantId"] = self.identity.tenant.as_str().into();
        }
        if !kinds.contains("userassigned") {
            fields::take(identity, "/userAssignedIdentities");
        }
        let assigned = identity.get_mut("userAssignedIdentities").and_then(Value::as_object_mut);
        for (user, details) in assigned.into_iter().flatten() {
            let guid = |label| self.seed.guid(&ResourceId::new(user), label);
            *details = json!({ "principalId": guid("principal"), "clientId": guid("client") });
        }
    }
}

/// Clients refer to a resource by sending all that they read of it; Azure keeps only its ID.
fn strip_reference(holder: &ResourceId, fields: &mut Map<String, Value>) {
    let target = fields.get("id").and_then(Value::as_str).filter(|id| id.starts_with('/'));
    if target.is_some_and(|target| !holder.contains(&ResourceId::new(target))) {
        fields.retain(|key, _| key == "id");
    }
}
