//! How far a room's game has got. Unlike the room's `Phase`, this is saved, and outlives a move.

use script::HookKind;

/// `version` is that of the game whose `onCreate` or `onLoad` last succeeded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Lifecycle {
    /// `onCreate` has not succeeded. The room seats no one, and its next load tries again.
    Uncreated,
    Open {
        version: String,
    },
    /// The game has ended the room for good.
    Closed {
        version: String,
    },
}

impl Lifecycle {
    /// A save holds an empty version for a room that is not created.
    pub(crate) fn restore(version: String, is_closed: bool) -> Self {
        if is_closed {
            Self::Closed { version }
        } else if version.is_empty() {
            Self::Uncreated
        } else {
            Self::Open { version }
        }
    }

    pub(crate) fn version(&self) -> Option<&str> {
        match self {
            Self::Uncreated => None,
            Self::Open { version } | Self::Closed { version } => Some(version),
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        matches!(self, Self::Open { .. })
    }

    pub(crate) fn is_closed(&self) -> bool {
        matches!(self, Self::Closed { .. })
    }

    /// Views outlast the game, so that players see how it ended. So does the right to be erased.
    pub(super) fn allows(&self, hook: HookKind) -> bool {
        self.is_open() || matches!(hook, HookKind::Create | HookKind::View | HookKind::Erase)
    }

    pub(super) fn handle_opened(&mut self, version: &str) {
        *self = Self::restore(version.into(), self.is_closed());
    }

    pub(super) fn handle_closed(&mut self) {
        *self = Self::Closed { version: self.version().unwrap_or_default().into() };
    }
}
