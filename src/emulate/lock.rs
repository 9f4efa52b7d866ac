//! Management locks, which hold for everything under their scope.

use http::Method;

use super::{Emulator, Refusal, fields};
use crate::arm::ResourceId;

const LOCKS: &str = "Microsoft.Authorization/locks";

impl Emulator {
    pub(super) fn check_locks(&self, id: &ResourceId, method: &Method) -> Result<(), Refusal> {
        if method.is_safe() || id.kind().eq_ignore_ascii_case(LOCKS) {
            return Ok(());
        }
        let deletes = method == Method::DELETE;
        let locks_under = |path: &str| self.state.under(path, Some(LOCKS), None);
        let scopes = std::iter::once(id.clone()).chain(id.ancestors());
        let above = scopes.flat_map(|scope| locks_under(&format!("{scope}/providers/{LOCKS}")));
        let below = locks_under(id.as_str()).take_while(|_| deletes);
        // A read-only lock stops every POST too, even one that only lists keys.
        let stopping = above.chain(below).find(|lock| {
            deletes
                || fields::text(&lock.body, "/properties/level").eq_ignore_ascii_case("ReadOnly")
        });
        let Some(scope) = stopping.and_then(|lock| lock.id.parent()) else { return Ok(()) };
        let verb = if deletes { "delete" } else { "write" };
        Err(Refusal::conflict(
            "ScopeLocked",
            format!(
                "The scope '{id}' cannot perform {verb} operation because following scope(s) are locked: '{scope}'. Please remove the lock and try again."
            ),
        ))
    }
}
