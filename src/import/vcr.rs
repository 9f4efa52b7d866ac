//! vcrpy and go-vcr, which differ in little but the names of their fields.

use std::time::Duration;

use jiff::SignedDuration;
use serde_json::Value;

use super::harvest::{self, Found, Harvest, Unusable, header_object};
use super::{AGAIN, Format, yaml};
use crate::error::{Explain, Result};
use crate::exchange::Body;

pub fn read(text: &str, harvest: &mut Harvest) -> Result<Format> {
    let damaged = "this vcrpy or go-vcr recording is damaged";
    let file: Value = if text.trim_start().starts_with('{') {
        serde_json::from_str(text).explain(damaged, AGAIN)?
    } else {
        yaml::first_document(text).explain(damaged, AGAIN)?
    };
    let interactions = file["interactions"].as_array().into_iter().flatten();
    harvest.add_entries(interactions.map(interaction));
    let from_python = file["interactions"][0]["request"]["uri"].is_string();
    Ok(if from_python { Format::Vcrpy } else { Format::GoVcr })
}

fn interaction(interaction: &Value) -> Result<Found, Unusable> {
    let (sent, answer) = (&interaction["request"], &interaction["response"]);
    let request = harvest::request(
        sent["method"].as_str().unwrap_or_default(),
        sent["uri"].as_str().or(sent["url"].as_str()).unwrap_or_default(),
        header_object(&sent["headers"]),
        body(&sent["body"]),
    )?;
    // vcrpy has a flatter form for httpx.
    let status = [&answer["status"]["code"], &answer["code"], &answer["status_code"]]
        .into_iter()
        .find_map(|code| code.as_u64().or_else(|| code.as_str()?.parse().ok()));
    let response = harvest::response(
        status.unwrap_or_default(),
        header_object(&answer["headers"]),
        body(answer.get("body").unwrap_or(&answer["content"])),
    )?;
    let took = answer["duration"].as_str().and_then(|took| took.parse::<SignedDuration>().ok());
    let took = took.map_or(Duration::ZERO, SignedDuration::unsigned_abs);
    Ok(Found { took, ..Found::untimed(request, response) })
}

fn body(stored: &Value) -> Body {
    let unreadable = || Body::omit("the recorder stored it as a Python object");
    match stored {
        Value::Null => Body::default(),
        Value::String(text) => text.clone().into(),
        Value::Object(members) => match members.iter().next() {
            Some((key, text)) if key == yaml::BINARY => {
                text.as_str().and_then(harvest::base64_body).unwrap_or_else(unreadable)
            }
            _ if members.contains_key("string") => body(&stored["string"]),
            // Cloud Custodian stores JSON parsed.
            _ if members.contains_key("data") => Body::from(&stored["data"]),
            // A pickled BytesIO.
            _ if stored["state"].is_array() => body(&stored["state"][0]),
            _ => unreadable(),
        },
        _ => unreadable(),
    }
}
