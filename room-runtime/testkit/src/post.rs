//! The mail of a stage's rooms. Calls are queued for their rooms, and webhooks are kept for the test.

use std::collections::VecDeque;

use link::mail::{Address, Answer, Content, Message};
use serde_json::{Value, json};
use wire::RoomId;

/// A call or a reply, on its way to a room.
pub(crate) struct Letter {
    pub to: RoomId,
    pub content: Content,
    /// The message that it is, if its sender waits for the answer.
    pub answers_to: Option<(RoomId, Message)>,
}

#[derive(Default)]
pub(crate) struct Post {
    queue: VecDeque<Letter>,
    /// Every message so far, with the room that sent it.
    sent: Vec<(RoomId, Message)>,
    replied: Vec<String>,
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

impl Post {
    pub(crate) fn handle_sent(&mut self, from: &RoomId, message: Message) {
        if let Address::Room(to) = &message.to {
            let Message { name, data, .. } = message.clone();
            self.queue.push_back(Letter {
                to: to.clone(),
                content: Content::Call { name, args: Some(data), from: Some(from.clone()) },
                answers_to: Some((from.clone(), message.clone())),
            });
        }
        self.sent.push((from.clone(), message));
    }

    pub(crate) fn handle_answer(&mut self, sender: RoomId, message: &Message, answer: &Answer) {
        if !message.wants_reply {
            return;
        }
        let content = Content::Reply { reply: answer.to_reply(&message.id, &message.name) };
        self.queue.push_back(Letter { to: sender, content, answers_to: None });
    }

    pub(crate) fn answer_webhook(&mut self, id: &str, answer: &Answer) -> Result<(), String> {
        let found = self.sent.iter().find(|(_, message)| message.id == id).cloned();
        let (sender, message) = found.ok_or("there is no such webhook")?;
        if self.replied.contains(&message.id) {
            return Err("this webhook has been answered already".into());
        }
        self.replied.push(message.id.clone());
        self.handle_answer(sender, &message, answer);
        Ok(())
    }

    pub(crate) fn poll_letter(&mut self) -> Option<Letter> {
        self.queue.pop_front()
    }

    pub(crate) fn webhooks(&self) -> Vec<Value> {
        let describe = |(room, Message { id, to, name, data, .. }): &(RoomId, Message)| {
            let Address::Endpoint(endpoint) = to else { return None };
            Some(
                json!({"id": id, "roomId": room, "endpoint": endpoint, "name": name, "data": parsed(data)}),
            )
        };
        self.sent.iter().filter_map(describe).collect()
    }

    /// In the order in which the messages were sent.
    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> {
        self.sent.iter().map(|(_, message)| message.id.as_str())
    }
}
