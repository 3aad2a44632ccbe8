//! What can go wrong with a store.

/// A store operation failed, and changed nothing that a retry would repeat.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    /// Trying again later may succeed.
    #[error("{0}")]
    Unavailable(String),
    /// Someone must fix the store or the setting that names it.
    #[error("{0}")]
    Unusable(String),
    /// Something stored cannot be read by this build.
    #[error("stored data cannot be read: {0}")]
    Unreadable(String),
}
