//! One step of a lane: a webhook, a batch for a room, or a wake-up. And how that can end.

use std::time::Duration;

use link::mail::{Answer, Content, Delivery};
use serde_json::json;
use store::{Lane, Letter};
use wire::RoomId;

/// What an edge's I/O must do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trip {
    /// Sign this body, and post it to an endpoint.
    Post { endpoint: String, id: String, body: String },
    /// Prepare these in the store, and run the errand that comes of it.
    Deliver { room: RoomId, deliveries: Vec<Delivery> },
    /// Run the errand that fires a room's alarms.
    Wake { room: RoomId },
}

/// How a trip ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// The endpoint has answered, with any status.
    Posted {
        answer: Answer,
        retry_after: Option<Duration>,
    },
    /// The room has saved these answers to the first deliveries, or has been woken.
    Reached(Vec<Answer>),
    NoRoom,
    /// It may have had its effect or not.
    Failed(String),
}

/// A message has one body, whichever edge posts it and however often.
pub(super) fn webhook_body(app_id: &str, room: &RoomId, letter: &Letter) -> String {
    let sent_at = jiff::Timestamp::from_millisecond(letter.sent_at as i64).unwrap_or_default();
    let (name, app_id, data) = (json!(letter.name), json!(app_id), &letter.data);
    format!(
        r#"{{"type":{name},"timestamp":"{sent_at:.3}","appId":{app_id},"roomId":"{room}","data":{data}}}"#
    )
}

pub(super) fn delivery(lane: &Lane, letter: &Letter) -> Delivery {
    let data = letter.data.clone();
    let content = if letter.is_reply {
        Content::Reply { reply: data }
    } else {
        Content::Call {
            name: letter.name.clone(),
            args: Some(data),
            from: Some(lane.room().clone()),
        }
    };
    Delivery { key: letter.id.clone(), expires_at: None, content }
}
