//! The bans that this edge knows, for the threads that admit players and hold their sockets.

use std::sync::Arc;

use fleet::Bans;
use parking_lot::RwLock;
use store::{Ban, Store, unix_millis};
use wire::PlayerId;
use wire::close::Close;

#[derive(Clone)]
pub(crate) struct BanList {
    bans: Arc<RwLock<Bans>>,
    /// It is only asked for digests, which takes no I/O.
    store: Store,
}

impl BanList {
    pub(crate) fn new(store: Store) -> Self {
        Self { bans: Arc::default(), store }
    }

    pub(crate) fn revision(&self) -> u64 {
        self.bans.read().revision()
    }

    pub(crate) fn has_erasures(&self) -> bool {
        self.bans.read().has_erasures()
    }

    /// Says whether anyone is newly shut out.
    pub(crate) fn update(&self, changes: Vec<Ban>) -> bool {
        !changes.is_empty() && self.bans.write().handle_changes(changes, unix_millis())
    }

    pub(crate) fn check(&self, player: &PlayerId) -> Result<(), Close> {
        let bans = self.bans.read();
        if bans.is_empty() {
            return Ok(());
        }
        bans.refusal(&self.store.digest(player), unix_millis()).map_or(Ok(()), Err)
    }
}
