//! Azure's clouds, and which service a host name belongs to.

use serde::Serialize;

/// One of Azure's separate clouds.
#[derive(Debug, PartialEq, Eq)]
pub struct Cloud {
    /// The name that ARM's metadata gives it.
    pub name: &'static str,
    pub arm: &'static str,
    /// The usual login host, then its aliases.
    pub login: &'static [&'static str],
    /// Microsoft Graph, then its aliases and the older directory Graph.
    pub graph: &'static [&'static str],
    /// The audience of ARM's tokens.
    pub audience: &'static str,
    pub storage: &'static str,
    pub key_vault: &'static str,
    /// Suffixes of the other data planes that providers call.
    pub data_planes: &'static [&'static str],
}

/// What a request is addressed to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Service {
    Arm,
    Login,
    Graph,
    Storage,
    KeyVault,
    OtherDataPlane,
    /// Terraform's own calls for its remote state, to storage or to ARM.
    StateBackend,
    /// Not Azure. Only imported traffic has these.
    Elsewhere,
}

impl Cloud {
    pub const PUBLIC: Self = Self {
        name: "AzureCloud",
        arm: "management.azure.com",
        login: &["login.microsoftonline.com", "login.windows.net", "login.microsoft.com"],
        graph: &["graph.microsoft.com", "graph.windows.net"],
        audience: "https://management.core.windows.net/",
        storage: "core.windows.net",
        key_vault: "vault.azure.net",
        data_planes: &[
            "managedhsm.azure.net",
            "azconfig.io",
            "dev.azuresynapse.net",
            "batch.azure.com",
            "scm.azurewebsites.net",
        ],
    };

    pub const US_GOVERNMENT: Self = Self {
        name: "AzureUSGovernment",
        arm: "management.usgovcloudapi.net",
        login: &["login.microsoftonline.us"],
        graph: &["graph.microsoft.us", "dod-graph.microsoft.us"],
        audience: "https://management.core.usgovcloudapi.net/",
        storage: "core.usgovcloudapi.net",
        key_vault: "vault.usgovcloudapi.net",
        data_planes: &[
            "managedhsm.usgovcloudapi.net",
            "azconfig.azure.us",
            "dev.azuresynapse.usgovcloudapi.net",
            "batch.usgovcloudapi.net",
            "scm.azurewebsites.us",
        ],
    };

    pub const CHINA: Self = Self {
        name: "AzureChinaCloud",
        arm: "management.chinacloudapi.cn",
        login: &["login.chinacloudapi.cn", "login.partner.microsoftonline.cn"],
        graph: &["microsoftgraph.chinacloudapi.cn", "graph.chinacloudapi.cn"],
        audience: "https://management.core.chinacloudapi.cn/",
        storage: "core.chinacloudapi.cn",
        key_vault: "vault.azure.cn",
        data_planes: &[
            "managedhsm.azure.cn",
            "azconfig.azure.cn",
            "dev.azuresynapse.azure.cn",
            "batch.chinacloudapi.cn",
            "scm.chinacloudsites.cn",
        ],
    };

    pub const ALL: [&'static Self; 3] = [&Self::PUBLIC, &Self::US_GOVERNMENT, &Self::CHINA];

    /// The cloud and the service of a host, if it is one that armtape intercepts.
    pub fn of(host: &str) -> Option<(&'static Self, Service)> {
        Self::ALL.into_iter().find_map(|cloud| {
            let (_, service) = cloud.domains().find(|(domain, _)| is_within(host, domain))?;
            Some((cloud, service))
        })
    }

    /// Every domain of this cloud that armtape intercepts, subdomains included.
    pub fn domains(&self) -> impl Iterator<Item = (&'static str, Service)> + use<> {
        let each = |domains: &'static [&'static str], service| {
            domains.iter().map(move |domain| (*domain, service))
        };
        [
            (self.arm, Service::Arm),
            (self.storage, Service::Storage),
            (self.key_vault, Service::KeyVault),
        ]
        .into_iter()
        .chain(each(self.login, Service::Login))
        .chain(each(self.graph, Service::Graph))
        .chain(each(self.data_planes, Service::OtherDataPlane))
    }
}

fn is_within(host: &str, domain: &str) -> bool {
    let host = host.trim_end_matches('.').as_bytes();
    let Some(start) = host.len().checked_sub(domain.len()) else {
        return false;
    };
    host[start..].eq_ignore_ascii_case(domain.as_bytes()) && (start == 0 || host[start - 1] == b'.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_belong_to_their_cloud_and_service() {
        for (host, expected) in [
            ("Management.Azure.com.", Some((&Cloud::PUBLIC, Service::Arm))),
            ("westeurope.management.azure.com", Some((&Cloud::PUBLIC, Service::Arm))),
            ("a.blob.core.usgovcloudapi.net", Some((&Cloud::US_GOVERNMENT, Service::Storage))),
            ("login.partner.microsoftonline.cn", Some((&Cloud::CHINA, Service::Login))),
            ("notmanagement.azure.com", None),
            ("management.azure.com.example", None),
        ] {
            assert_eq!(Cloud::of(host), expected, "{host}");
        }
    }
}
