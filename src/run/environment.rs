//! The variables that a child gets, and the files that they point to.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use serde_json::json;

use super::{OfflineMode, Settings};
use crate::arm::{Cloud, Identity};
use crate::error::{Explain, Result};
use crate::pace::Pace;

/// Variables to set. An empty value unsets one.
#[derive(Debug, Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

/// This process's environment.
pub fn inherited() -> Vec<(String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

impl Environment {
    pub(super) fn of(variables: &[(String, String)]) -> Self {
        Self(variables.iter().cloned().collect())
    }

    pub(super) fn for_child(
        settings: &Settings,
        mut address: SocketAddr,
        certificate: &str,
        token: &str,
        scratch: &Path,
    ) -> Result<Self> {
        let (inherited, mut child) = (Self::of(&settings.environment), Self::default());
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let proxy = format!("http://{address}");
        child.set_both("HTTPS_PROXY", &proxy);
        child.set("ARMTAPE_CONTROL_URL", &proxy);
        child.set("ARMTAPE_CONTROL_TOKEN", token);
        let mut prepare = || {
            let bundle = scratch.join("bundle.pem");
            // The variables replace the usual roots, which tunnelled hosts still need.
            let roots =
                inherited.get("SSL_CERT_FILE").map(Into::into).or(openssl_probe::probe().cert_file);
            fs::write(
                &bundle,
                [
                    certificate.as_bytes(),
                    &roots.and_then(|roots| fs::read(roots).ok()).unwrap_or_default(),
                ]
                .concat(),
            )?;
            ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]
                .into_iter()
                .for_each(|name| child.set(name, &bundle.to_string_lossy()));
            match settings.mode.offline() {
                Some(mode) => {
                    child.go_offline(&inherited, mode, &settings.identity(), &proxy, scratch)
                }
                None => Ok(()),
            }
        };
        prepare().explain(
            format_args!("cannot write to {}", scratch.display()),
            "check TMPDIR, and that the disk is not full",
        )?;
        let bypassed =
            if settings.mode.offline().is_some() { "" } else { inherited.either("NO_PROXY") };
        child.set_both("NO_PROXY", &bypass_list(bypassed));
        if settings.mode.offline().is_none() && inherited.leads_offline() {
            child.set(OFFLINE, &proxy);
        }
        Ok(child)
    }

    fn go_offline(
        &mut self,
        inherited: &Self,
        mode: &OfflineMode,
        identity: &Identity,
        proxy: &str,
        scratch: &Path,
    ) -> io::Result<()> {
        inherited.0.keys().filter(|name| is_credential(name)).for_each(|name| self.set(name, ""));
        self.set_both("HTTP_PROXY", proxy);
        let profile = scratch.join("azure");
        write_cli_profile(&profile, identity)?;
        for (name, value) in [
            (OFFLINE, proxy),
            ("ARM_SUBSCRIPTION_ID", &identity.subscription),
            ("ARM_TENANT_ID", &identity.tenant),
            ("ARM_CLIENT_ID", &identity.client),
            ("ARM_CLIENT_SECRET", MADE_UP_SECRET),
            ("ARM_USE_CLI", "false"),
            ("ARM_USE_MSI", "false"),
            ("ARM_USE_OIDC", "false"),
            ("AZURE_CONFIG_DIR", &profile.to_string_lossy()),
            ("AZURE_CORE_COLLECT_TELEMETRY", "false"),
            ("CHECKPOINT_DISABLE", "1"),
        ] {
            self.set(name, value);
        }
        let skips_delays = mode.pace == Pace::Fast;
        if skips_delays || inherited.get(SKIP_DELAYS).is_some() {
            self.set(SKIP_DELAYS, if skips_delays { "true" } else { "" });
        }
        Ok(())
    }

    /// Each variable and its value.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// One variable's value, unless it is unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A proxy variable in either spelling; Go prefers the upper case.
    pub(super) fn either(&self, name: &str) -> &str {
        self.get(name).or_else(|| self.get(&name.to_lowercase())).unwrap_or_default()
    }

    /// Whether the proxy that these variables name is an offline armtape.
    pub(super) fn leads_offline(&self) -> bool {
        self.get(OFFLINE).is_some_and(|offline| offline == self.either("HTTPS_PROXY"))
    }

    pub(super) fn apply(&self, command: &mut Command) {
        for (name, value) in self.variables() {
            if value.is_empty() {
                command.env_remove(name);
            } else {
                command.env(name, value);
            }
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.to_owned(), value.to_owned());
    }

    fn set_both(&mut self, name: &str, value: &str) {
        self.set(name, value);
        self.set(&name.to_lowercase(), value);
    }
}

/// Loopback, and those of the user's exceptions that cannot take Azure's traffic past the proxy.
fn bypass_list(inherited: &str) -> String {
    let hides_azure = |entry: &str| {
        let domain = entry
            .trim_start_matches(['*', '.'])
            .split(':')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        Cloud::of(&domain).is_some()
            || Cloud::ALL
                .iter()
                .flat_map(|cloud| cloud.domains())
                .any(|(known, _)| known.ends_with(&domain))
    };
    let kept = inherited
        .split([',', ' '])
        .filter(|entry| !hides_azure(entry) && !LOOPBACK.contains(entry));
    LOOPBACK.into_iter().chain(kept).collect::<Vec<_>>().join(",")
}

fn is_credential(name: &str) -> bool {
    let name = name.to_uppercase();
    let words = [
        "CLIENT",
        "SECRET",
        "TOKEN",
        "OIDC",
        "KEY",
        "PASSWORD",
        "USERNAME",
        "CERTIFICATE",
        "MSI",
        "IDENTITY",
        "AUXILIARY",
        "CONNECTION",
        "_PAT",
    ];
    let is_azure_s = (name.starts_with("ARM_") || name.starts_with("AZURE_"))
        && words.iter().any(|word| name.contains(word));
    let others = [
        "ACTIONS_ID_TOKEN_REQUEST_",
        "SYSTEM_ACCESSTOKEN",
        "SYSTEM_OIDCREQUESTURI",
        "IDENTITY_ENDPOINT",
        "IDENTITY_HEADER",
        "MSI_",
        "ALL_PROXY",
    ];
    is_azure_s || others.iter().any(|other| name.starts_with(other))
}

/// Leaves the Azure CLI signed in as the made-up principal, away from the user's own token cache.
fn write_cli_profile(folder: &Path, identity: &Identity) -> io::Result<()> {
    let Identity { subscription, tenant, client, .. } = identity;
    let account = json!({
        "id": subscription, "name": "armtape (offline)", "state": "Enabled", "isDefault": true, "tenantId": tenant,
        "environmentName": Cloud::PUBLIC.name, "user": { "name": client, "type": "servicePrincipal" },
    });
    fs::create_dir(folder)?;
    fs::write(folder.join("azureProfile.json"), json!({ "subscriptions": [account] }).to_string())?;
    fs::write(
        folder.join("service_principal_entries.json"),
        json!([{ "client_id": client, "tenant": tenant, "client_secret": MADE_UP_SECRET }])
            .to_string(),
    )
}

const OFFLINE: &str = "ARMTAPE_OFFLINE";
const SKIP_DELAYS: &str = "GO_AZURE_SDK_SKIP_POLLING_DELAY";
const MADE_UP_SECRET: &str = "armtape-made-up-secret";
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_inherited_exception_takes_azure_past_the_proxy() {
        let inherited =
            "*, .azure.com,corp.example,com,a.blob.core.windows.net:443,169.254.169.254,localhost";
        assert_eq!(bypass_list(inherited), "localhost,127.0.0.1,::1,corp.example,169.254.169.254");
    }
}
