//! Mail, as rooms, the store and edges hand it to each other.
//!
//! A room's save writes its new messages to the store's outbox, and the answers that it has given to
//! the store's inbox. Edges carry the messages. `docs/architecture.md` says why each is applied once.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wire::RoomId;

/// The `type` of the message that tells of a `room.close`.
pub const ROOM_CLOSED: &str = "room.closed";

/// Where a message goes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    /// One of the operator's endpoints, by its name.
    Endpoint(String),
    Room(RoomId),
}

/// A webhook or a call that a room has sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub id: String,
    pub to: Address,
    pub name: String,
    /// JSON.
    pub data: String,
    /// In Unix milliseconds.
    pub sent_at: u64,
    /// Whether the game has `onReply`. If not, its room is not woken for the answer.
    pub wants_reply: bool,
}

/// The final answer to a webhook or a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// An HTTP status, or 0 if there was none.
    pub status: u16,
    /// JSON.
    pub data: String,
}

impl Answer {
    pub const OK: u16 = 200;
    /// The room is closed.
    pub const GONE: u16 = 410;
    /// The game has called `room.reject`.
    pub const REJECTED: u16 = 422;
    /// The hook has thrown, or overrun.
    pub const FAILED: u16 = 500;

    pub fn success(result: &serde_json::Value) -> Self {
        Self { status: Self::OK, data: result.to_string() }
    }

    pub fn failure(status: u16, code: &str, message: &str) -> Self {
        Self { status, data: json!({"code": code, "message": message}).to_string() }
    }

    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// What `onReply` gets for the message with this id and name, as JSON.
    pub fn to_reply(&self, id: &str, name: &str) -> String {
        let (id, name) = (json!(id), json!(name));
        let (ok, Self { status, data }) = (self.is_ok(), self);
        format!(r#"{{"id":{id},"name":{name},"ok":{ok},"status":{status},"data":{data}}}"#)
    }
}

/// A call or a reply, on its way into a room.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// A room runs each key once. It is a message's id, or stands for a backend's `Idempotency-Key`.
    pub key: String,
    /// When the inbox may forget the key, in Unix milliseconds. A message has none: its key goes
    /// when the message leaves its outbox.
    pub expires_at: Option<u64>,
    pub content: Content,
}

/// Which hook a delivery runs, and with what. `args` and `reply` are JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Content {
    Call { name: String, args: Option<String>, from: Option<RoomId> },
    Reply { reply: String },
}

/// How far a room's history had come when an edge found that its inbox lacked a delivery's key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Seen {
    pub epoch: u64,
    pub save_seq: u64,
}

/// A delivery that a room has run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InboxEntry {
    pub key: String,
    pub expires_at: Option<u64>,
    pub answer: Answer,
}

/// The part of a save that edges act on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SavedMail {
    /// In the order in which they were sent.
    pub sent: Vec<Message>,
    pub answered: Vec<InboxEntry>,
    /// Present if the time at which to wake the room has changed. It is in Unix milliseconds.
    pub alarm: Option<Option<u64>>,
}

/// An amount of mail.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Volume {
    pub messages: u64,
    /// Of their data.
    pub bytes: u64,
}

impl Volume {
    pub fn add(&mut self, other: Self) {
        self.messages += other.messages;
        self.bytes += other.bytes;
    }
}

impl Message {
    pub fn volume(&self) -> Volume {
        Volume { messages: 1, bytes: self.data.len() as u64 }
    }
}

/// What a room may know of an endpoint. Its URL and its secret stay on the edges.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Endpoint {
    pub name: String,
    /// Whether it is told of each `room.close`.
    pub results: bool,
}

/// What a room's owner learns of its outbox, at the claim and at each renewal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OutboxStatus {
    /// The room's last save at that moment.
    pub save_seq: u64,
    /// What waits to be delivered.
    pub waiting: Volume,
    /// Those of the running edges. In a trial, which has no edge, this is `None` and any name will do.
    pub endpoints: Option<Arc<[Endpoint]>>,
}
