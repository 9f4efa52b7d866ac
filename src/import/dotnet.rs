//! The Azure SDK's test proxy, and the older SessionRecords of the .NET SDK that it grew from.

use http::HeaderMap;
use http::header::{CONTENT_TYPE, USER_AGENT};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::harvest::{self, Found, Harvest, Unusable, add_header, header_object};
use super::{AGAIN, Format};
use crate::arm::Cloud;
use crate::error::{Explain, Result};
use crate::exchange::Body;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct File<'a> {
    #[serde(borrow)]
    entries: Vec<Entry<'a>>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "PascalCase", default)]
struct Entry<'a> {
    request_uri: String,
    request_method: String,
    request_headers: Value,
    #[serde(borrow)]
    request_body: Option<&'a RawValue>,
    status_code: u64,
    response_headers: Value,
    #[serde(borrow)]
    response_body: Option<&'a RawValue>,
}

pub fn read(text: &str, harvest: &mut Harvest) -> Result<Format> {
    let File { entries } = serde_json::from_str(text)
        .explain("this test proxy or SessionRecords file is damaged", AGAIN)?;
    let hostless = entries.first().is_some_and(|entry| entry.request_uri.starts_with('/'));
    let format = if hostless { Format::SessionRecords } else { Format::TestProxy };
    harvest.add_entries(entries.iter().map(|entry| entry.found(format)));
    if format == Format::SessionRecords {
        // Its entries are grouped by method and URL.
        harvest.sort_by_answer();
    }
    Ok(format)
}

impl Entry<'_> {
    fn found(&self, format: Format) -> Result<Found, Unusable> {
        let mut headers = header_object(&self.request_headers);
        // .NET keeps one value for each product.
        let products = headers.get_all(USER_AGENT).iter().filter_map(|value| value.to_str().ok());
        let agent = products.collect::<Vec<_>>().join(" ");
        if headers.remove(USER_AGENT).is_some() {
            add_header(&mut headers, USER_AGENT.as_str(), &agent);
        }
        let sent = body(self.request_body, &headers, format);
        let request = harvest::request(&self.request_method, &self.url(), headers, sent)?;
        let headers = header_object(&self.response_headers);
        let answer = body(self.response_body, &headers, format);
        Ok(Found::untimed(request, harvest::response(self.status_code, headers, answer)?))
    }

    /// SessionRecords leave out the host. Only the directory's Graph can be told by its version.
    fn url(&self) -> String {
        let host = match &self.request_uri {
            absolute if !absolute.starts_with('/') => return absolute.clone(),
            graph if graph.contains("api-version=1.6") => "graph.windows.net",
            _ => Cloud::PUBLIC.arm,
        };
        format!("https://{host}{}", self.request_uri)
    }
}

/// The test proxy stores JSON in place, text as a string or as lines, and anything else as base64.
fn body(stored: Option<&RawValue>, headers: &HeaderMap, format: Format) -> Body {
    let Some(json) = stored.map(RawValue::get) else {
        return Body::default();
    };
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let typed = |word: &str| content_type.is_some_and(|content_type| content_type.contains(word));
    let is_text = format == Format::SessionRecords
        || ["text/", "json", "xml", "urlencoded"].into_iter().any(typed);
    if let Ok(text) = serde_json::from_str::<String>(json) {
        let binary = if is_text { None } else { harvest::base64_body(&text) };
        return binary.unwrap_or_else(|| text.into());
    }
    match serde_json::from_str::<Vec<String>>(json) {
        Ok(lines) if !typed("json") => lines.concat().into(),
        _ => json.to_owned().into(),
    }
}
