//! IDs that come back in another letter case than the client gave them.

use foldhash::HashMap;
use memchr::{memchr, memmem};

use super::Linter;
use super::Severity::{Note, Warning};
use super::rules::ID_CASING;
use crate::arm::{ResourceId, Role};

pub fn check(linter: &mut Linter) {
    // How the client first spelled each resource, and where. That may be after the answer.
    let mut spellings = HashMap::<&str, (&ResourceId, usize)>::default();
    for (seen, _) in linter.answers().filter(|(seen, _)| seen.call.role != Role::Poll) {
        spellings.entry(seen.call.resource.key()).or_insert((&seen.call.resource, seen.position));
    }
    let finder = memmem::Finder::new(b"\"/");
    for (seen, response) in linter.answers().filter(|(_, response)| response.status.is_success()) {
        let body = response.body.bytes();
        let ids = finder.find_iter(body).filter_map(|quote| {
            let rest = &body[quote + 1..];
            str::from_utf8(&rest[..memchr(b'"', rest)?]).ok()
        });
        for id in ids {
            let Some(&(sent, position)) = spellings.get(id.to_ascii_lowercase().as_str()) else {
                continue;
            };
            let pairs = sent.segments().zip(id.split('/').skip(1));
            for (sent, got) in pairs.filter(|(sent, got)| sent != got) {
                // Clients themselves send both spellings of this word, and expect this one back.
                if got == "resourceGroups" {
                    continue;
                }
                let severity = match got {
                    "resourcegroups" if seen.exchange.faults.is_empty() => Note,
                    _ => seen.for_providers(Warning),
                };
                let summary = format!("an ID has `{got}` where the client wrote `{sent}`");
                linter.add(ID_CASING, severity, seen, &summary).citing(position);
            }
        }
    }
}
