//! What a request means to Azure Resource Manager.
//!
//! A request is classified once, by the [`Tracker`], into a [`Call`]. Replay, faults, lint and
//! reports all work from that result.

mod call;
mod client;
mod cloud;
mod identity;
mod operation;
mod resource_id;
pub mod story;
mod tracker;

use http::StatusCode;
use serde_json::{Value, json};

pub use call::{Call, Poll, Role, Startup};
pub use client::Client;
pub use cloud::{Cloud, Service};
pub use identity::{Claims, Identity};
pub use operation::{
    ASYNC_OPERATION, Ending, Operation, OperationId, PollStyle, Progress, States, Style, poll_key,
};
pub use resource_id::ResourceId;
pub use story::{Story, ToldOperation};
pub use tracker::Tracker;

use crate::exchange::Response;

/// A response in ARM's error form.
pub fn error(status: StatusCode, code: &str, message: &str) -> Response {
    Response::json(status, &json!({ "error": { "code": code, "message": message } }))
}

/// ARM's answer to a read of something that is not there.
pub fn not_found(resource: &ResourceId) -> Response {
    let (code, message) = if resource.is_group() {
        (
            "ResourceGroupNotFound",
            format!("Resource group '{}' could not be found.", resource.name()),
        )
    } else {
        let (kind, name, group) =
            (resource.kind(), resource.name(), resource.group().unwrap_or_default());
        (
            "ResourceNotFound",
            format!("The Resource '{kind}/{name}' under resource group '{group}' was not found."),
        )
    };
    error(StatusCode::NOT_FOUND, code, &message)
}

/// A resource's body as it will be once the operation that is under way has succeeded.
pub fn settled(mut body: Value) -> Value {
    let is_unfinished =
        |state: &&mut Value| state.as_str().is_some_and(|word| Ending::of(word).is_none());
    if let Some(state) = body.pointer_mut("/properties/provisioningState").filter(is_unfinished) {
        *state = "Succeeded".into();
    }
    body
}

/// Whether a query parameter is part of a URL's signature, which differs from one request to the next.
pub fn is_signature(parameter: &str) -> bool {
    matches!(parameter, "t" | "c" | "s" | "h")
}
