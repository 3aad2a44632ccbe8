//! What the lobby shows of a room.

use std::sync::Arc;

/// The game's JSON, while the room is listed. A clone is a cheap checkpoint.
#[derive(Clone)]
pub(crate) struct Listing {
    meta: Option<Arc<str>>,
    saved: Option<Arc<str>>,
}

impl Listing {
    pub(crate) fn new(meta: Option<Arc<str>>) -> Self {
        Self { saved: meta.clone(), meta }
    }

    pub(crate) fn meta(&self) -> Option<&Arc<str>> {
        self.meta.as_ref()
    }

    pub(crate) fn set(&mut self, meta: Option<Arc<str>>) {
        self.meta = meta;
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        self.meta != self.saved
    }

    pub(crate) fn mark_saved(&mut self) {
        self.saved = self.meta.clone();
    }
}
