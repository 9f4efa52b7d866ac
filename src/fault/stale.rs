//! Reads and lists as they stood before a write.

use http::StatusCode;
use serde_json::Value;

use super::edit::add_usual_headers;
use super::event::holds;
use super::history::Before;
use super::json;
use super::template::Context;
use crate::arm::{self, PollStyle, ResourceId, Role};
use crate::exchange::Response;

/// The true answer with the event's write undone, if that is known and makes a difference.
pub fn answer(truth: &Response, context: Context<'_>) -> Option<Response> {
    let (call, event) = (context.scene.call, context.event?);
    let (written, before) = (&event.call.resource, &event.write?.before);
    let reads = call.poll.map_or(call.role == Role::Read, |poll| poll.style == PollStyle::Resource);
    let mut stale = if reads && call.resource == *written {
        read(truth, written, before)?
    } else if call.role == Role::List && holds(&call.resource, written) {
        let mut stale = truth.clone();
        stale.body = json::edited(&truth.body, |list| {
            if let Some(Value::Array(items)) = list.get_mut("value") {
                undo(items, written, before, context.scene.page);
            }
        });
        stale
    } else {
        return None;
    };
    add_usual_headers(&mut stale, context.dice);
    (stale.status != truth.status || stale.body != truth.body).then_some(stale)
}

fn read(truth: &Response, resource: &ResourceId, before: &Before) -> Option<Response> {
    match before {
        Before::Absent if truth.status == StatusCode::NOT_FOUND => None,
        Before::Absent => {
            Some(arm::not_found(resource).with_header("x-ms-failure-cause", "gateway"))
        }
        Before::Present(body) => {
            Some(Response { body: body.clone(), ..Response::json(StatusCode::OK, &Value::Null) })
        }
        Before::Unknown => None,
    }
}

/// Working from the true list means that one which was never asked for before can be stale too.
fn undo(items: &mut Vec<Value>, resource: &ResourceId, before: &Before, page: u32) {
    let place = (items.iter())
        .position(|item| item["id"].as_str().is_some_and(|id| ResourceId::new(id) == *resource));
    match (before, place) {
        (Before::Absent, Some(place)) => _ = items.remove(place),
        (Before::Present(body), Some(place)) => _ = items.splice(place..=place, body.json()),
        (Before::Present(body), None) if page == 1 => items.extend(body.json()),
        _ => {}
    }
}
