//! Storage's data planes. A container, queue or share there is the same resource as in ARM.

mod blobs;
mod holders;
mod lake;

use http::{Method, StatusCode};
use quick_xml::Reader;
use quick_xml::escape::escape;
use quick_xml::events::Event;
use serde_json::{Map, Value};

use super::reply::carrying;
use super::{Answer, Emulator, Refusal, fields};
use crate::arm::ResourceId;
use crate::exchange::{Request, Response};

const ACCOUNTS: &str = "Microsoft.Storage/storageAccounts";
const METADATA: &str = "x-ms-meta-";

/// A service's settings in a new account.
const SETTINGS: &str = "<StorageServiceProperties>\
    <Logging><Version>1.0</Version><Read>false</Read><Write>false</Write><Delete>false</Delete>\
    <RetentionPolicy><Enabled>false</Enabled></RetentionPolicy></Logging>\
    <HourMetrics><Version>1.0</Version><Enabled>false</Enabled>\
    <RetentionPolicy><Enabled>false</Enabled></RetentionPolicy></HourMetrics>\
    <MinuteMetrics><Version>1.0</Version><Enabled>false</Enabled>\
    <RetentionPolicy><Enabled>false</Enabled></RetentionPolicy></MinuteMetrics>\
    <Cors></Cors><StaticWebsite><Enabled>false</Enabled></StaticWebsite>\
    </StorageServiceProperties>";

impl Emulator {
    pub(super) fn answer_storage(&mut self, request: &Request) -> Answer {
        let host = request.host().to_ascii_lowercase();
        let mut labels = host.split('.');
        let (name, service) =
            (labels.next().unwrap_or_default(), labels.next().unwrap_or_default());
        let Some(account) = self.state.named(ACCOUNTS, name).first().cloned() else {
            return Err(refusal(StatusCode::NOT_FOUND, "ResourceNotFound"));
        };
        let path = ResourceId::under(&host, request.url.path());
        let part = request.query("comp").unwrap_or_default();
        let holder = holders::Kind::of(if service == "dfs" { "blob" } else { service });
        let depth = path.segments().count() - 1;
        match (holder, path.segments().nth(1)) {
            (Some(kind), Some(name)) if service == "dfs" => {
                let blob = path.as_str().replacen(".dfs.", ".blob.", 1).into();
                self.answer_lake(&kind.id(&account, name), &blob, request)
            }
            (Some(kind), Some(segment)) if service == "table" && part != "acl" => {
                self.answer_tables(kind, &account, segment, request)
            }
            (_, None) if part == "properties" => self.settings(&account, service, request),
            (Some(kind), None) if part == "list" => Ok(self.list_holders(kind, &account)),
            (Some(kind), Some(name)) if service == "blob" && (depth > 1 || part == "list") => {
                self.answer_blob(&kind.id(&account, name), &path, &part, request)
            }
            (Some(kind), Some(name)) if depth == 1 => {
                self.answer_holder(kind, &kind.id(&account, name), &part, request)
            }
            _ => Err(not_modelled(request)),
        }
    }

    /// A write of a service's settings replaces only the sections that it has.
    fn settings(&mut self, account: &ResourceId, service: &str, request: &Request) -> Answer {
        let note = format!("{service} settings");
        let written = self.state.note(account, &note).and_then(Value::as_object).cloned();
        let mut current = written.or_else(|| sections(SETTINGS)).unwrap_or_default();
        match request.method {
            Method::GET => {
                let all: String = current.values().filter_map(Value::as_str).collect();
                Ok(xml(
                    StatusCode::OK,
                    &format!("<StorageServiceProperties>{all}</StorageServiceProperties>"),
                ))
            }
            Method::PUT => {
                current.extend(request.body.text().and_then(sections).ok_or_else(invalid_xml)?);
                self.state.set_note(account, &note, current);
                Ok(Response::new(StatusCode::ACCEPTED))
            }
            _ => Err(not_modelled(request)),
        }
    }
}

/// The name and the content of each element directly inside a document's root.
fn elements(document: &str) -> Option<Vec<(String, &str)>> {
    let mut reader = Reader::from_str(document);
    reader.config_mut().expand_empty_elements = true;
    let (mut elements, mut is_in_root) = (Vec::new(), false);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) if is_in_root => {
                let span = reader.read_to_end(tag.name()).ok()?;
                let content =
                    document.get(span.start.try_into().ok()?..span.end.try_into().ok()?)?;
                elements.push((tag.name().into_inner().to_owned(), content));
            }
            Event::Start(_) => is_in_root = true,
            Event::End(_) => return Some(elements),
            Event::Eof => return None,
            _ => {}
        }
    }
}

fn sections(document: &str) -> Option<Map<String, Value>> {
    let whole = |(name, content)| (format!("<{name}>{content}</{name}>").into(), name);
    Some(elements(document)?.into_iter().map(whole).map(|(text, name)| (name, text)).collect())
}

/// The `x-ms-meta-*` headers, without that prefix.
fn metadata(request: &Request) -> Map<String, Value> {
    let entry = |name: &http::HeaderName| {
        Some((name.as_str().strip_prefix(METADATA)?.to_owned(), request.header(name)?.into()))
    };
    request.headers.keys().filter_map(entry).collect()
}

/// The response with a header for each text in `fields`.
fn with_headers(mut response: Response, prefix: &str, fields: &Value) -> Response {
    for (name, value) in fields.as_object().into_iter().flatten() {
        if let (Ok(name), Some(value)) =
            (format!("{prefix}{name}").parse::<http::HeaderName>(), value.as_str())
        {
            response = response.with_header(name, value);
        }
    }
    response
}

fn xml(status: StatusCode, root: &str) -> Response {
    carrying(status, Some(&format!(r#"<?xml version="1.0" encoding="utf-8"?>{root}"#).into()))
}

fn refusal(status: StatusCode, code: &str) -> Refusal {
    explained(status, code, status.canonical_reason().unwrap_or_default())
}

/// Storage's clients show an error only if it is XML.
fn not_modelled(request: &Request) -> Refusal {
    let error = Response::from(Refusal::not_modelled(request));
    let body = error.body.json().unwrap_or_default();
    explained(
        error.status,
        fields::text(&body, "/error/code"),
        fields::text(&body, "/error/message"),
    )
}

fn explained(status: StatusCode, code: &str, message: &str) -> Refusal {
    let error = format!("<Error><Code>{code}</Code><Message>{}</Message></Error>", escape(message));
    xml(status, &error).with_header("x-ms-error-code", code).into()
}

fn invalid_xml() -> Refusal {
    refusal(StatusCode::BAD_REQUEST, "InvalidXmlDocument")
}

/// A whole list in one page.
fn enumeration(noun: &str, items: &str) -> Response {
    let list = format!("<{noun}s>{items}</{noun}s><NextMarker/>");
    xml(StatusCode::OK, &format!("<EnumerationResults>{list}</EnumerationResults>"))
}
