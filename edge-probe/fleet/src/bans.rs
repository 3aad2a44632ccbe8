//! An edge's copy of who may not join. It holds through an outage of the store.

use rustc_hash::FxHashMap;
use store::{BANNED_FOR_EVER, Ban};
use wire::close::{self, Close};

/// Ask each roster for the changes after `revision`, and feed them to `handle_changes`.
#[derive(Default)]
pub struct Bans {
    revision: u64,
    by_digest: FxHashMap<String, Ban>,
}

impl Bans {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn is_empty(&self) -> bool {
        self.by_digest.is_empty()
    }

    pub fn has_erasures(&self) -> bool {
        self.by_digest.values().any(|ban| ban.is_being_erased)
    }

    /// Says whether anyone is newly shut out.
    pub fn handle_changes(&mut self, changes: Vec<Ban>, unix_millis: u64) -> bool {
        let Some(last) = changes.last() else { return false };
        self.revision = last.revision;
        let is_in_force = |ban: &Ban| ban.is_being_erased || ban.until > unix_millis;
        let has_new = changes.iter().any(is_in_force);
        self.by_digest.extend(changes.into_iter().map(|ban| (ban.digest.clone(), ban)));
        self.by_digest.retain(|_, ban| is_in_force(ban));
        has_new
    }

    /// The close for a join of the player with this digest, if they are shut out.
    pub fn refusal(&self, digest: &str, unix_millis: u64) -> Option<Close> {
        let ban = self.by_digest.get(digest)?;
        let reason = match ban.until.checked_sub(unix_millis) {
            _ if ban.until == BANNED_FOR_EVER => "this player is banned".into(),
            Some(left_ms @ 1..) => {
                format!("this player is banned for {} s more", left_ms.div_ceil(1000))
            }
            _ if ban.is_being_erased => "this player is being erased".into(),
            _ => return None,
        };
        Some(Close::new(close::REFUSED, reason))
    }
}
