//! What identifies this build.

/// A hash of the sources, which tells apart builds of one version.
pub(crate) const ENGINE_HASH: &str = env!("ROOMD_ENGINE_HASH");
