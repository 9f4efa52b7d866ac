//! Blobs. A blob's body holds the headers that a read shows, and a note holds its content.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{CONTENT_LENGTH, CONTENT_RANGE, ETAG, IF_NONE_MATCH, RANGE};
use http::{Method, StatusCode};
use quick_xml::escape::escape;
use serde_json::{Value, json};

use super::{
    METADATA, elements, enumeration, invalid_xml, metadata, not_modelled, refusal, with_headers,
};
use crate::arm::ResourceId;
use crate::emulate::state::Resource;
use crate::emulate::{Answer, Emulator, Refusal, fields};
use crate::exchange::{Request, Response};

/// The note with the content, in base64. A blob that was too large to keep has none.
const CONTENT: &str = "content";
/// Headers that a write sends with `x-ms-blob-` in front.
const PROPERTIES: [&str; 6] = [
    "content-type",
    "content-encoding",
    "content-language",
    "content-disposition",
    "content-md5",
    "cache-control",
];

impl Emulator {
    /// `part` is the request's `comp` parameter.
    pub(super) fn answer_blob(
        &mut self,
        container: &ResourceId,
        id: &ResourceId,
        part: &str,
        request: &Request,
    ) -> Answer {
        if self.state.get(container).is_none() {
            return Err(refusal(StatusCode::NOT_FOUND, "ContainerNotFound"));
        }
        let sent = request.body.omitted().is_none().then(|| request.body.bytes().to_vec());
        let is_new_only =
            request.header(IF_NONE_MATCH) == Some("*") && request.method == Method::PUT;
        match (&request.method, part) {
            _ if request.header("x-ms-copy-source").is_some() => Err(not_modelled(request)),
            _ if is_new_only && self.state.get(id).is_some() => {
                Err(refusal(StatusCode::CONFLICT, "BlobAlreadyExists"))
            }
            (&Method::GET, "list") => Ok(self.list_blobs(id, request)),
            (&Method::PUT, "") => Ok(self.put_blob(container, id, sent, request)),
            (&Method::PUT, "block") => {
                let block = block_note(id, &request.query("blockid").unwrap_or_default());
                self.state.set_note(container, &block, sent.map(|it| BASE64_STANDARD.encode(it)));
                Ok(Response::new(StatusCode::CREATED))
            }
            (&Method::PUT, "blocklist") => {
                let content = self.join_blocks(container, id, request)?;
                Ok(self.put_blob(container, id, content, request))
            }
            _ => self.existing_blob(id, part, request),
        }
    }

    fn existing_blob(&mut self, id: &ResourceId, part: &str, request: &Request) -> Answer {
        let blob =
            self.state.get(id).ok_or_else(|| refusal(StatusCode::NOT_FOUND, "BlobNotFound"))?;
        let mut body = blob.body.clone();
        match (&request.method, part) {
            (&Method::GET | &Method::HEAD, "" | "metadata") => {
                let mut response = self.blob_headers(StatusCode::OK, blob);
                if request.method == Method::HEAD {
                    return Ok(response.with_header(CONTENT_LENGTH, &body["size"].to_string()));
                }
                if part.is_empty() {
                    let content = blob.notes.get(CONTENT).and_then(decoded).ok_or_else(|| {
                        Refusal::unknown("the content of a blob this large", "Use a smaller file")
                    })?;
                    response.body = content.into();
                    return in_range(response, request);
                }
                return Ok(response);
            }
            (&Method::DELETE, "") => {
                // Blobs whose names go on from this one's are not its children.
                self.state.remove_only(id);
                return Ok(Response::new(StatusCode::ACCEPTED));
            }
            (&Method::PUT, "metadata") => body["metadata"] = metadata(request).into(),
            (&Method::PUT, "properties") => take_properties(request, &mut body),
            (&Method::PUT, "tier") => {
                fields::set(
                    &mut body,
                    "/headers/x-ms-access-tier",
                    request.header("x-ms-access-tier").into(),
                );
            }
            _ => return Err(not_modelled(request)),
        }
        self.state.amend(id, |blob| blob.body = body);
        self.state.revise(id);
        Ok(Response::new(StatusCode::OK))
    }

    pub(super) fn put_blob(
        &mut self,
        container: &ResourceId,
        id: &ResourceId,
        content: Option<Vec<u8>>,
        request: &Request,
    ) -> Response {
        let number = |header| request.header(header).and_then(|text| text.parse::<usize>().ok());
        let size = number("x-ms-blob-content-length")
            .or(content.as_ref().map(Vec::len))
            .or_else(|| number("content-length"));
        let kind = request.header("x-ms-blob-type").unwrap_or("BlockBlob");
        let tier = request.header("x-ms-access-tier").or((kind == "BlockBlob").then_some("Hot"));
        let headers = json!({
            "x-ms-blob-type": kind,
            "x-ms-access-tier": tier,
            "x-ms-encryption-scope": request.header("x-ms-encryption-scope"),
            "x-ms-lease-status": "unlocked",
            "x-ms-lease-state": "available",
            "x-ms-server-encrypted": "true",
            "last-modified": self.now.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string(),
        });
        let mut body = json!({ "size": size.unwrap_or_default(), "headers": headers, "metadata": metadata(request) });
        take_properties(request, &mut body);
        self.state.insert(Resource {
            owner: Some(container.clone()),
            ..Resource::new(id.clone(), body, self.now)
        });
        self.state.set_note(id, CONTENT, content.map(|content| BASE64_STANDARD.encode(content)));
        self.state.revise(id);
        Response::new(StatusCode::CREATED).with_header(ETAG, &self.etag(id, None))
    }

    /// Takes the blocks that a list names from the container. If one was too large to keep, so is
    /// the whole.
    fn join_blocks(
        &mut self,
        container: &ResourceId,
        id: &ResourceId,
        request: &Request,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        let names = request.body.text().and_then(elements).ok_or_else(invalid_xml)?;
        let notes: Vec<_> = names.iter().map(|(_, name)| block_note(id, name)).collect();
        let blocks: Option<Vec<_>> =
            notes.iter().map(|it| self.state.note(container, it)).collect();
        let blocks = blocks.ok_or_else(|| refusal(StatusCode::BAD_REQUEST, "InvalidBlockList"))?;
        let content: Option<Vec<_>> = blocks.into_iter().map(decoded).collect();
        self.state
            .amend(container, |it| notes.iter().for_each(|note| _ = it.notes.swap_remove(note)));
        Ok(content.map(|blocks| blocks.concat()))
    }

    fn blob_headers(&self, status: StatusCode, blob: &Resource) -> Response {
        let response = Response::new(status).with_header(ETAG, &self.etag(&blob.id, None));
        with_headers(
            with_headers(response, "", &blob.body["headers"]),
            METADATA,
            &blob.body["metadata"],
        )
    }

    fn list_blobs(&self, container: &ResourceId, request: &Request) -> Response {
        let prefix = request.query("prefix").unwrap_or_default();
        let item = |blob: &std::sync::Arc<Resource>| {
            let name = &blob.id.as_str()[container.as_str().len() + 1..];
            let (size, kind) =
                (&blob.body["size"], fields::text(&blob.body, "/headers/x-ms-blob-type"));
            let properties = format!(
                "<Content-Length>{size}</Content-Length><BlobType>{}</BlobType>",
                escape(kind)
            );
            name.starts_with(&*prefix).then(|| {
                format!(
                    "<Blob><Name>{}</Name><Properties>{properties}</Properties></Blob>",
                    escape(name)
                )
            })
        };
        let blobs = self.state.under(container.as_str(), None, None);
        enumeration("Blob", &blobs.filter_map(item).collect::<String>())
    }
}

/// A write of the properties clears those that it leaves out.
fn take_properties(request: &Request, body: &mut Value) {
    for name in PROPERTIES {
        let usual = (name == "content-type").then_some("application/octet-stream");
        let value = request.header(format!("x-ms-blob-{name}")).or(usual);
        fields::set(body, &format!("/headers/{name}"), value.into());
    }
    fields::drop_nulls(body);
}

fn block_note(blob: &ResourceId, block: &str) -> String {
    format!("block {block} of {}", blob.key())
}

fn decoded(note: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(note.as_str()?).ok()
}

/// The part of a blob that a request asks for, as every SDK's download does.
fn in_range(mut whole: Response, request: &Request) -> Answer {
    let Some(range) = request.header("x-ms-range").or(request.header(RANGE)) else {
        return Ok(whole);
    };
    let size = whole.body.bytes().len();
    let bounds =
        range.strip_prefix("bytes=").and_then(|it| it.split_once('-')).and_then(|(first, last)| {
            let last = last.parse().unwrap_or(usize::MAX).min(size.checked_sub(1)?);
            Some((first.parse::<usize>().ok().filter(|first| *first <= last)?, last))
        });
    let (first, last) =
        bounds.ok_or_else(|| refusal(StatusCode::RANGE_NOT_SATISFIABLE, "InvalidRange"))?;
    (whole.status, whole.body) =
        (StatusCode::PARTIAL_CONTENT, whole.body.bytes().slice(first..=last).into());
    Ok(whole.with_header(CONTENT_RANGE, &format!("bytes {first}-{last}/{size}")))
}
