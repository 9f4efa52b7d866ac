//! Every rule, with what it means for a provider.

/// One kind of finding.
#[derive(Debug, Clone, Copy)]
pub struct Rule {
    pub name: &'static str,
    /// What providers do with it.
    pub effect: &'static str,
    /// The preset that reproduces its usual form.
    pub preset: Option<&'static str>,
}

impl Rule {
    /// The same rule, in a form that another preset reproduces.
    pub(super) fn like(self, preset: &'static str) -> Self {
        Self { preset: Some(preset), ..self }
    }
}

macro_rules! rules {
    ($($constant:ident $name:literal $preset:expr, $effect:literal;)*) => {
        $(pub const $constant: Rule = Rule { name: $name, effect: $effect, preset: $preset };)*
        /// Causes come before their usual consequences, and findings are listed in this order.
        pub const RULES: &[Rule] = &[$($constant),*];
    };
}

rules! {
    MISS "miss" None,
        "The cassette had no true answer, so armtape sent a 400, which providers report as an error.";
    POLL_WITHOUT_STATUS "poll-without-status" Some("lro-no-status"),
        "azurerm before 4.38 fails with \"expected either `provisioningState` or `status`\"; later \
         versions poll until the timeout. go-autorest and azapi fail if the URL is Azure-AsyncOperation's.";
    POLL_NOT_JSON "poll-not-json" Some("lro-text-body"),
        "azurerm fails with \"polling support for the Content-Type ... was not implemented\", or \
         cannot unmarshal the body.";
    POLL_REFUSED "poll-refused" Some("lro-poll-404"),
        "The write goes on in Azure, so the resource can exist without being in the state. go-autorest \
         gives up after four failed polls. After a 404, azurerm from 3.113 polls until the timeout.";
    ODD_TERMINAL_STATE "odd-terminal-state" Some("lro-odd-terminal"),
        "Only Succeeded, Failed and Canceled, in any letter case, end an operation for every client. \
         With another word, go-autorest and azurerm from 4.38 poll until the timeout.";
    UNKNOWN_STATE "unknown-state" Some("lro-unknown-status"),
        "azurerm before 4.38 fails with \"`result.Status` was nil/empty\" on a word that it does not \
         list. Other clients go on polling.";
    OPERATION_FAILED "operation-failed" Some("lro-failed-orphan"),
        "The apply fails with Azure's error. If the resource remains, the next apply asks for an import.";
    NEVER_ENDED "operation-never-ended" Some("lro-never-ends"),
        "Providers poll until the resource's timeout and fail with \"context deadline exceeded\". \
         The next apply may say that the resource already exists.";
    NO_ANSWER "no-answer" Some("connection-reset"),
        "Reads are retried. azurerm fails a write with \"HTTP response was nil\", though it may have \
         taken effect. A request that hangs lasts until the resource's timeout.";
    ERROR_NOT_JSON "error-not-json" Some("html-5xx"),
        "A 5xx is retried. If it persists, the provider reports that it cannot parse the answer, and \
         the cause is lost.";
    BROKEN_PAGING "broken-paging" Some("page-empty"),
        "A page that fails makes the whole list fail, and links that never end hang the read. \
         azurerm 3.x follows an empty nextLink as if it were one.";
    SERVER_ERROR "server-error" Some("server-error"),
        "Providers retry: go-autorest four times, sleeping for minutes, and azurerm's newer client \
         until close to the timeout.";
    REFUSED "refused" None,
        "The apply fails with this error, unless the provider retries this code for this resource.";
    THROTTLED "throttled" Some("throttle"),
        "Providers wait for Retry-After and try again, until their retries or the timeout run out.";
    MISSING_AFTER_CREATE "missing-after-create" Some("read-404-after-create"),
        "azurerm drops the resource from the state, and Terraform reports \"Root object was present, \
         but now absent\". azapi reads again until the timeout.";
    ALIVE_AFTER_DELETE "alive-after-delete" Some("read-alive-after-delete"),
        "azurerm reads until it gets a 404, so the destroy can time out, and creating the resource \
         again says that it already exists.";
    STALE_LIST "stale-list" Some("list-stale"),
        "azurerm will not delete a resource group whose list still has a resource.";
    STALE_READ "stale-read" Some("read-stale-after-update"),
        "The old values go into the state, and the next plan may repeat the update.";
    POLLING_HEADER_MISSING "polling-header-missing" Some("lro-no-headers"),
        "go-autorest and azapi cannot follow a delete or an action without one, and azurerm's newer \
         client finds \"no applicable pollers\" for a write.";
    POLLING_HEADER_ODD "polling-header-odd" Some("lro-url-other-host"),
        "Providers refuse a URL that is not absolute. azapi takes a poll that fails on another host \
         for success. go-autorest panics on a Retry-After that is a date.";
    FIELD_CHANGED "field-changed" Some("field-added"),
        "Every plan shows a difference. A changed location forces a replacement, and a changed type \
         makes the read fail with \"cannot unmarshal\".";
    FIELD_ADDED "field-added" Some("field-added"),
        "An added location makes azapi replace the resource, and added tags show in every plan. \
         Defaults under properties are usually expected.";
    FIELD_DROPPED "field-dropped" Some("field-dropped"),
        "Every plan sets it again, and a provider that relies on it can crash. Some fields are \
         write-only by design.";
    ID_CASING "id-casing" Some("id-casing"),
        "azurerm's parsers mind the case of an ID's fixed segments (\"the segment at position 6 didn't \
         match\"), and a name in another case shows in the plan.";
}
