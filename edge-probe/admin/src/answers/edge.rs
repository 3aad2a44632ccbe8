//! The bodies of the routes for the edge that answers.

use roomd_http::Role;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Edge {
    pub edge_id: String,
    pub engine_version: String,
    /// Why it should be sent no players, if it should not.
    pub not_ready: Option<String>,
    pub sockets: usize,
    /// Those that wait for their room.
    pub sockets_waiting: usize,
    /// How many other edges were running when the store last answered.
    pub other_edges: usize,
    pub store: StoreState,
    /// The name of the caller's token, and its role.
    pub actor: String,
    pub role: Role,
}

/// The store, as this edge finds it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoreState {
    /// Why it counts as away, if it does.
    pub outage: Option<String>,
    /// Since it last took a write.
    pub silent_ms: u64,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DrainOrder {
    /// The time over which the sockets are closed, up to a day. The default is 60.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u32>,
}
