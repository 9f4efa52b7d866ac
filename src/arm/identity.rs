//! Who a run acts as.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::header::AUTHORIZATION;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::exchange::Request;

/// The four GUIDs that say who is calling. In a cassette they are stand-ins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Identity {
    pub subscription: String,
    pub tenant: String,
    pub client: String,
    /// The caller's object ID.
    pub principal: String,
}

/// The made-up identity of an offline run.
impl Default for Identity {
    fn default() -> Self {
        let guid = |last| format!("00000000-0000-4000-8000-00000000000{last}");
        Self { subscription: guid('a'), tenant: guid('b'), client: guid('c'), principal: guid('d') }
    }
}

/// What an access token says of its holder. The signature is not checked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Claims {
    #[serde(rename = "tid")]
    pub tenant: Option<String>,
    #[serde(rename = "appid")]
    pub client: Option<String>,
    #[serde(rename = "oid")]
    pub principal: Option<String>,
}

impl Claims {
    /// The claims of a request's bearer token.
    pub fn of(request: &Request) -> Option<Self> {
        let payload = request.header(AUTHORIZATION)?.split('.').nth(1)?;
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
    }
}
