//! HAR, as browsers, mitmproxy, Polly.js and `armtape export` write it.

use std::time::Duration;

use http::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use super::harvest::{self, Found, Harvest, Unusable, add_json_header};
use super::{AGAIN, Format};
use crate::error::{Explain, Result};
use crate::exchange::{Body, Cut, Failure, Outcome};

pub fn read(text: &str, harvest: &mut Harvest) -> Result<Format> {
    let file: Value = serde_json::from_str(text).explain("this HAR file is damaged", AGAIN)?;
    harvest.add_entries(file["log"]["entries"].as_array().into_iter().flatten().map(entry));
    // Entries are listed by their starts, if in any order.
    harvest.sort_by_answer();
    Ok(Format::Har)
}

fn entry(entry: &Value) -> Result<Found, Unusable> {
    let (sent, answer) = (&entry["request"], &entry["response"]);
    let request = harvest::request(
        sent["method"].as_str().unwrap_or_default(),
        sent["url"].as_str().unwrap_or_default(),
        headers(&sent["headers"]),
        body(&sent["postData"]),
    )?;
    let outcome = match (answer["status"].as_u64(), answer["_error"].as_str()) {
        (Some(0) | None, Some(cause)) => Outcome::Failure(
            Failure::deserialize(&answer["_failure"]).unwrap_or(Failure::new(Cut::Close, cause)),
        ),
        (Some(0) | None, None) => Outcome::Unanswered,
        (Some(status), _) => {
            harvest::response(status, headers(&answer["headers"]), body(&answer["content"]))?.into()
        }
    };
    let seconds = entry["time"].as_f64().unwrap_or_default() / 1000.0;
    Ok(Found {
        request,
        outcome,
        sent: entry["startedDateTime"].as_str().and_then(|time| time.parse().ok()),
        took: Duration::try_from_secs_f64(seconds).unwrap_or_default(),
    })
}

fn headers(list: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for header in list.as_array().into_iter().flatten() {
        add_json_header(
            &mut headers,
            header["name"].as_str().unwrap_or_default(),
            &header["value"],
        );
    }
    headers
}

fn body(content: &Value) -> Body {
    let encoded = content["encoding"] == "base64" || content["_encoding"] == "base64";
    match (content["text"].as_str(), content["_omitted"].as_str()) {
        (_, Some(because)) => Body::omit(because),
        (Some(text), _) if encoded => {
            harvest::base64_body(text).unwrap_or_else(|| Body::omit("its base64 is damaged"))
        }
        (Some(text), _) => text.to_owned().into(),
        (None, _) if content["size"].as_u64() > Some(0) => {
            Body::omit("the HAR file was saved without content")
        }
        (None, _) => Body::default(),
    }
}
