//! The content of a request or a response.

use std::io::Read;

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::HeaderValue;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Decoded content, or a note of why it was not kept. Cheap to clone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Body {
    bytes: Bytes,
    omitted: Option<Box<Omitted>>,
}

/// The placeholder for a body that was not kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Omitted {
    /// Completes "the body was left out because ...".
    pub because: String,
}

impl Body {
    /// The largest body that is kept. ARM's own answers stop at 8 MB.
    pub const LIMIT: usize = 16 << 20;

    /// A placeholder; `because` completes "the body was left out because ...".
    pub fn omit(because: impl Into<String>) -> Self {
        Self { bytes: Bytes::new(), omitted: Some(Box::new(Omitted { because: because.into() })) }
    }

    /// The placeholder for content past [`Self::LIMIT`].
    pub fn too_large() -> Self {
        Self::omit(format!("it is larger than {} MiB", Self::LIMIT >> 20))
    }

    /// From the bytes on the wire and their `Content-Encoding`.
    pub fn decoded(coding: &HeaderValue, bytes: &[u8]) -> Self {
        let decoder: Box<dyn Read> = match coding.as_bytes().to_ascii_lowercase().as_slice() {
            b"gzip" | b"x-gzip" => Box::new(MultiGzDecoder::new(bytes)),
            b"deflate" => Box::new(ZlibDecoder::new(bytes)),
            b"identity" => Box::new(bytes),
            _ => return Self::omit("its Content-Encoding is not gzip or deflate"),
        };
        let mut decoded = Vec::new();
        match decoder.take(Self::LIMIT as u64 + 1).read_to_end(&mut decoded) {
            Ok(size) if size > Self::LIMIT => Self::too_large(),
            Ok(_) => decoded.into(),
            Err(_) => Self::omit("it does not decompress"),
        }
    }

    pub fn omitted(&self) -> Option<&Omitted> {
        self.omitted.as_deref()
    }

    /// The content; empty if it was omitted.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Whether there was no content at all, kept or not.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.omitted.is_none()
    }

    pub fn text(&self) -> Option<&str> {
        str::from_utf8(self.bytes()).ok()
    }

    pub fn json(&self) -> Option<Value> {
        self.parse()
    }

    /// The content as a `T`, which is quicker than [`Self::json`] when few fields are wanted.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        serde_json::from_slice(self.bytes()).ok()
    }
}

impl From<Bytes> for Body {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, omitted: None }
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::from(bytes).into()
    }
}

impl From<String> for Body {
    fn from(text: String) -> Self {
        Bytes::from(text).into()
    }
}

impl From<&Value> for Body {
    fn from(json: &Value) -> Self {
        serde_json::to_vec(json).expect("a JSON value has string keys").into()
    }
}
