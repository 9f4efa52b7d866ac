//! The path of a resource or a collection.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

/// A path that keeps its spelling but compares without letter case, as ARM's do. Cheap to clone.
///
/// An ARM path starts with a slash; a data plane's starts with its host name.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct ResourceId {
    /// A path as it was spelled, and then in lower case. Its ancestors share it.
    both: Arc<str>,
    length: usize,
}

impl ResourceId {
    /// From a URL's path or an `id` field. Escapes are decoded and spare slashes dropped.
    pub fn new(path: &str) -> Self {
        Self::under("", path)
    }

    /// A path on a data plane, where the host names the account.
    pub fn under(host: &str, path: &str) -> Self {
        let mut spelled = String::with_capacity(2 * (host.len() + path.len() + 1));
        spelled.push_str(host);
        for segment in percent_decode_str(path)
            .decode_utf8_lossy()
            .split('/')
            .filter(|segment| !segment.is_empty())
        {
            spelled.push('/');
            spelled.push_str(segment);
        }
        Self::from(spelled)
    }

    /// As it was spelled.
    pub fn as_str(&self) -> &str {
        &self.both[..self.length]
    }

    /// In ASCII lower case, so that offsets agree with [`Self::as_str`].
    pub fn key(&self) -> &str {
        &self.both[self.both.len() / 2..][..self.length]
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.as_str().split(['/']).filter(|segment| !segment.is_empty())
    }

    /// The last segment.
    pub fn name(&self) -> &str {
        self.segments().next_back().unwrap_or_default()
    }

    /// The host, for a path on a data plane.
    pub fn host(&self) -> Option<&str> {
        self.as_str().split(['/']).next().filter(|host| !host.is_empty())
    }

    pub fn subscription(&self) -> Option<&str> {
        name_after("subscriptions", &mut self.segments())
    }

    pub fn group(&self) -> Option<&str> {
        let mut segments = self.segments();
        name_after("subscriptions", &mut segments).and(name_after("resourceGroups", &mut segments))
    }

    pub fn is_group(&self) -> bool {
        self.group().is_some() && self.segments().count() == 4
    }

    /// Whether the path names a list or an action rather than a resource.
    pub fn is_collection(&self) -> bool {
        self.host().is_none() && self.segments().count() % 2 == 1
    }

    /// The resource type, such as `Microsoft.Network/virtualNetworks/subnets`. A collection has its
    /// members' type. On a data plane it is the host without the account: `blob.core.windows.net`.
    pub fn kind(&self) -> String {
        if let Some(host) = self.host() {
            return host.split_once('.').map_or(host, |(_, service)| service).to_owned();
        }
        let (mut kind, mut in_provider) = (String::with_capacity(64), false);
        let mut segments = self.segments().peekable();
        // Pairs are walked, not searched, because a resource can itself be named "providers".
        while let Some(word) = segments.next() {
            match segments.next() {
                Some(namespace)
                    if word.eq_ignore_ascii_case("providers") && segments.peek().is_some() =>
                {
                    namespace.clone_into(&mut kind);
                    in_provider = true;
                }
                _ if in_provider => kind.extend(["/", word]),
                _ => {
                    kind.clear();
                    kind.extend(["Microsoft.Resources/", word]);
                }
            }
        }
        kind
    }

    /// What this is directly under: a parent resource, a group, a subscription or an account.
    pub fn parent(&self) -> Option<Self> {
        let own = if self.host().is_some() || self.is_collection() { 1 } else { 2 };
        let parent = self.without_last(own);
        let ends_in_namespace = self.host().is_none()
            && parent
                .segments()
                .nth_back(1)
                .is_some_and(|word| word.eq_ignore_ascii_case("providers"));
        let parent = if ends_in_namespace { parent.without_last(2) } else { parent };
        (parent.length > 0).then_some(parent)
    }

    /// The parent, its parent, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    /// The path without its last `count` segments.
    #[must_use]
    pub fn without_last(&self, count: usize) -> Self {
        // An array is searched for without `memchr`, whose set-up costs more than a short segment.
        let cut = |end: usize, _| self.as_str()[..end].rfind(['/']).unwrap_or(0);
        Self { both: self.both.clone(), length: (0..count).fold(self.length, cut) }
    }

    /// Whether `other` is this path or lies under it.
    pub fn contains(&self, other: &Self) -> bool {
        other
            .key()
            .strip_prefix(self.key())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

fn name_after<'a>(word: &str, segments: &mut impl Iterator<Item = &'a str>) -> Option<&'a str> {
    segments.next()?.eq_ignore_ascii_case(word).then(|| segments.next())?
}

impl From<String> for ResourceId {
    fn from(mut spelled: String) -> Self {
        let length = spelled.len();
        spelled.extend_from_within(..);
        spelled[length..].make_ascii_lowercase();
        Self { both: spelled.into(), length }
    }
}

impl From<ResourceId> for String {
    fn from(id: ResourceId) -> Self {
        id.as_str().to_owned()
    }
}

impl PartialEq for ResourceId {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for ResourceId {}

impl Hash for ResourceId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl PartialOrd for ResourceId {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ResourceId {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.key().cmp(other.key())
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUP: &str = "/subscriptions/s/resourceGroups/g";

    #[test]
    fn every_scope_has_its_type_and_parent() {
        let network = format!("{GROUP}/providers/Microsoft.Network/virtualNetworks/providers");
        for (path, kind, parent) in [
            (GROUP.to_owned(), "Microsoft.Resources/resourceGroups", Some("/subscriptions/s")),
            (format!("{GROUP}/resources"), "Microsoft.Resources/resources", Some(GROUP)),
            (network.clone(), "Microsoft.Network/virtualNetworks", Some(GROUP)),
            (
                format!("{network}/subnets"),
                "Microsoft.Network/virtualNetworks/subnets",
                Some(&*network),
            ),
            (
                format!("{network}/subnets/a"),
                "Microsoft.Network/virtualNetworks/subnets",
                Some(&*network),
            ),
            (
                format!("{network}/providers/Microsoft.Authorization/locks/l"),
                "Microsoft.Authorization/locks",
                Some(&*network),
            ),
            (
                "/subscriptions/s/providers/Microsoft.Web".into(),
                "Microsoft.Resources/providers",
                Some("/subscriptions/s"),
            ),
            (
                "/providers/Microsoft.Management/managementGroups/m".into(),
                "Microsoft.Management/managementGroups",
                None,
            ),
        ] {
            let id = ResourceId::new(&path);
            assert_eq!(id.kind(), kind, "{path}");
            assert_eq!(id.parent(), parent.map(ResourceId::new), "{path}");
        }
    }

    #[test]
    fn case_slashes_and_escapes_do_not_matter() {
        assert_eq!(
            ResourceId::new("//subscriptions/S/resourcegroups/%67/"),
            ResourceId::new(GROUP)
        );
    }

    #[test]
    fn a_data_plane_path_leads_up_to_its_account() {
        let blob = ResourceId::under("a.blob.core.windows.net", "/c/b");
        let ancestors: Vec<String> = blob.ancestors().map(String::from).collect();
        assert_eq!(ancestors, ["a.blob.core.windows.net/c", "a.blob.core.windows.net"]);
        assert_eq!(blob.kind(), "blob.core.windows.net");
    }
}
