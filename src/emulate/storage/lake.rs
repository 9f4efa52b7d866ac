//! Data Lake, where a file system is a container and a path is a blob.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::{not_modelled, refusal, with_headers};
use crate::arm::ResourceId;
use crate::emulate::write::Source;
use crate::emulate::{Answer, Emulator, fields};
use crate::exchange::{Request, Response};

const PROPERTIES: &str = "x-ms-properties";
const SCOPE: &str = "x-ms-default-encryption-scope";
/// The headers of a path's access control, as they are until it is set.
const ACCESS: [(&str, &str); 3] = [
    ("x-ms-owner", "$superuser"),
    ("x-ms-group", "$superuser"),
    ("x-ms-acl", "user::rwx,group::r-x,other::---"),
];

impl Emulator {
    /// `blob` is the path's ID on the blob service.
    pub(super) fn answer_lake(
        &mut self,
        container: &ResourceId,
        blob: &ResourceId,
        request: &Request,
    ) -> Answer {
        let resource = request.query("resource").unwrap_or_default();
        if resource == "filesystem" {
            return self.file_system(container, request);
        }
        let holder = if blob.segments().count() > 2 { blob } else { container };
        match request.method {
            _ if self.state.get(container).is_none() => {
                Err(refusal(StatusCode::NOT_FOUND, "FilesystemNotFound"))
            }
            Method::PUT if holder == blob && !resource.is_empty() => {
                let response = self.put_blob(container, blob, Some(Vec::new()), request);
                self.state.set_note(blob, "resource", resource);
                Ok(response)
            }
            _ if self.state.get(holder).is_none() => {
                Err(refusal(StatusCode::NOT_FOUND, "PathNotFound"))
            }
            Method::HEAD => {
                let note = |name, usual: &str| {
                    self.state.note(holder, name).cloned().unwrap_or(usual.into())
                };
                let mut headers =
                    Value::from_iter(ACCESS.map(|(name, usual)| (name, note(name, usual))));
                headers["x-ms-resource-type"] =
                    note("resource", if holder == blob { "file" } else { "directory" });
                Ok(with_headers(Response::new(StatusCode::OK), "", &headers))
            }
            Method::PATCH if request.query("action").is_some_and(|it| it == "setAccessControl") => {
                for (name, _) in ACCESS {
                    if let Some(value) = request.header(name) {
                        self.state.set_note(holder, name, value);
                    }
                }
                Ok(Response::new(StatusCode::OK))
            }
            Method::DELETE if holder == blob => {
                self.state.remove(blob);
                Ok(Response::new(StatusCode::OK))
            }
            _ => Err(not_modelled(request)),
        }
    }

    fn file_system(&mut self, container: &ResourceId, request: &Request) -> Answer {
        let (mut body, status) = match (&request.method, self.state.get(container)) {
            (&Method::PUT, None) => {
                let properties = json!({ "defaultEncryptionScope": request.header(SCOPE) });
                (json!({ "properties": properties }), StatusCode::CREATED)
            }
            (&Method::PUT, Some(_)) => {
                return Err(refusal(StatusCode::CONFLICT, "FilesystemAlreadyExists"));
            }
            (_, None) => return Err(refusal(StatusCode::NOT_FOUND, "FilesystemNotFound")),
            (&Method::PATCH, Some(known)) => (known.body.clone(), StatusCode::OK),
            (&Method::HEAD, Some(known)) => {
                let metadata =
                    known.body["properties"]["metadata"].as_object().into_iter().flatten();
                let pairs: Vec<_> = metadata
                    .map(|(name, value)| {
                        format!("{name}={}", BASE64_STANDARD.encode(fields::text(value, "")))
                    })
                    .collect();
                return Ok(Response::new(StatusCode::OK)
                    .with_header(PROPERTIES, &pairs.join(","))
                    .with_header(
                        SCOPE,
                        fields::text(&known.body, "/properties/defaultEncryptionScope"),
                    )
                    .with_header("x-ms-namespace-enabled", "true"));
            }
            (&Method::DELETE, Some(_)) => {
                self.destroy(container);
                return Ok(Response::new(StatusCode::ACCEPTED));
            }
            _ => return Err(not_modelled(request)),
        };
        let metadata = metadata(request.header(PROPERTIES).unwrap_or_default())
            .ok_or_else(|| refusal(StatusCode::BAD_REQUEST, "InvalidHeaderValue"))?;
        fields::set(&mut body, "/properties/metadata", metadata);
        self.save(container, body, Source::Patch);
        Ok(Response::new(status))
    }
}

/// From `name=BASE64,name=BASE64`.
fn metadata(header: &str) -> Option<Value> {
    let entry = |pair: &str| {
        let (name, value) = pair.trim().split_once('=')?;
        Some((name.to_owned(), String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?))
    };
    header.split_terminator(',').map(entry).collect()
}
