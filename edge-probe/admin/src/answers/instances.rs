//! The bodies of the routes for instances and their deaths.

use link::DeathReport;
use link::liveness::WorkerLiveness;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wire::InstanceId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum InstanceState {
    Starting,
    Ready,
    Draining,
    Dead,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

impl InstanceState {
    pub(crate) const KNOWN: [Self; 4] = [Self::Starting, Self::Ready, Self::Draining, Self::Dead];
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    pub instance_id: InstanceId,
    pub name: String,
    pub state: InstanceState,
    pub game_version: String,
    /// Absent for an instance in a container, where it would always be 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    pub admin_url: String,
    /// The version of this edge's link to it, while there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link_version: Option<u32>,
    pub rooms: usize,
    pub players: usize,
    /// The share of its time that its sim thread works, from 0 to 1.
    pub busy: f64,
    /// The share of a core that its rooms need to run at their full rate. It may exceed 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demand: Option<f64>,
    /// It keeps its rooms, and takes no more.
    #[serde(default)]
    pub cordoned: bool,
    /// This edge's last probe of it got no answer.
    #[serde(default)]
    pub unresponsive: bool,
    /// As of the last probe that it answered.
    pub workers: Vec<WorkerLiveness>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Instances {
    pub instances: Vec<Instance>,
    /// Whether this edge takes faults.
    pub allow_faults: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Death {
    pub instance_id: InstanceId,
    pub name: String,
    /// Empty if an older edge recorded the death.
    #[serde(default)]
    pub game_version: String,
    /// RFC 3339.
    pub timestamp: String,
    /// How an edge knew.
    pub reason: String,
    pub detail: String,
    /// What the instance said, if it could.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<DeathReport>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Deaths {
    pub deaths: Vec<Death>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The edge passes both names on unread, so the instance's own version decides which it knows.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkerFault {
    /// `sim`, `network`, `egress`, `store` or `jobs`.
    pub worker: String,
    /// `panic`, `error`, `exit`, `hang`, `bad_message`, `close_inbox` or `fail_respawn`.
    pub fault: String,
}
