//! The HTTP stacks that talk to ARM. One azurerm process mixes two, so this is decided per request.

use http::header::USER_AGENT;

use crate::exchange::Request;

/// The library that sent a request. Each polls and retries in its own way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Client {
    GoAzureSdk,
    GoAutorest,
    /// The Azure SDK for Go, which azapi uses.
    Azcore,
    /// The Azure CLI and the Azure SDK for Python.
    Python,
    Other,
}

impl Client {
    pub fn of(request: &Request) -> Self {
        let agent = request.header(USER_AGENT).unwrap_or_default();
        [
            ("HashiCorp/go-azure-sdk", Self::GoAzureSdk),
            ("go-autorest/", Self::GoAutorest),
            ("terraform-provider-azapi", Self::Azcore),
            ("azsdk-go-", Self::Azcore),
            ("AZURECLI/", Self::Python),
            ("azsdk-python", Self::Python),
        ]
        .into_iter()
        .find_map(|(marker, client)| agent.contains(marker).then_some(client))
        .unwrap_or(Self::Other)
    }
}
