//! A tile as an action or a slab describes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A tile that has no id yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewTile {
    /// What it looks like, and so how big it is.
    pub asset: Arc<str>,
    /// The centre of its base, in metres.
    pub position: [f64; 3],
    /// About the vertical axis, in degrees.
    #[serde(default)]
    pub rotation: f64,
}
