//! The bodies of the routes for a backend's calls, and for mail.

use roomd_http::Problem;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use wire::RoomId;

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RoomOrder {
    /// For `onCreate`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<Map<String, Value>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoomMade {
    pub room_id: RoomId,
    /// False if an earlier request with the same options has made it.
    pub created: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CallOrder {
    pub name: String,
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub args: Option<Value>,
}

/// `onCall` gets `null` as `null`, and `undefined` only if there are no `args`.
fn keep_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Called {
    /// What `onCall` returned.
    pub result: Value,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CalledAll {
    /// The rooms that were running.
    pub rooms: usize,
    /// Those that have taken the call and saved it.
    pub called: usize,
    /// Those that have refused it, or have no `onCall`.
    pub rejected: usize,
    /// Those in which `onCall` has failed, or that have not answered in time.
    pub failed: usize,
    /// The first 100 of those.
    pub failures: Vec<CallFailure>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallFailure {
    pub room_id: RoomId,
    pub error: Problem,
}

/// A message that has been given up. Times are in RFC 3339.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailedMessage {
    pub id: String,
    /// The room that has sent it.
    pub room_id: RoomId,
    /// Where a webhook was to go.
    pub endpoint: Option<String>,
    /// Where a call or a reply was to go.
    pub to_room: Option<RoomId>,
    pub name: String,
    pub data: Value,
    pub sent_at: String,
    pub failed_at: String,
    /// Why its last try failed.
    pub error: String,
}

/// What waits for one destination.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Backlog {
    /// An endpoint's name, `(rooms)` for calls and replies, or `(alarms)` for alarms that are overdue.
    pub destination: String,
    pub waiting: u64,
    /// Of the oldest.
    pub age_ms: u64,
    /// The rooms whose last try has failed.
    pub failing_rooms: u64,
    /// Why one of those has, or why nothing is tried.
    pub error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Mail {
    /// One page of the messages that have been given up.
    pub mail: Vec<FailedMessage>,
    pub next: Option<String>,
    /// How many there are in all, up to 100,000.
    pub failed: u64,
    /// Each endpoint, and any other destination for which something waits.
    pub backlogs: Vec<Backlog>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Retried {
    /// The failed messages that are on their way again.
    pub messages: usize,
}
