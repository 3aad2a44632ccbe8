//! What can go wrong with a store.

/// A store operation failed, and changed nothing that a retry would repeat.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    /// Trying again later may succeed.
    #[error("{0}")]
    Unavailable(String),
    /// The disk is full. Small writes may still succeed, so this is no fault of what was written.
    #[error("{0}")]
    Full(String),
    /// Someone must fix the store or the setting that names it.
    #[error("{0}")]
    Unusable(String),
    /// Something stored cannot be read by this build.
    #[error("stored data cannot be read: {0}")]
    Unreadable(String),
}

impl StoreError {
    /// Whether trying again later may succeed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Full(_))
    }

    /// The same kind of error, with another message.
    pub(crate) fn map_cause(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Unavailable(cause) => Self::Unavailable(reword(cause)),
            Self::Full(cause) => Self::Full(reword(cause)),
            Self::Unusable(cause) => Self::Unusable(reword(cause)),
            Self::Unreadable(cause) => Self::Unreadable(reword(cause)),
        }
    }
}
