//! What a game may send: to which endpoints and kinds of room, and how much more.

use std::sync::Arc;

use link::mail::{Address, Endpoint, Message, Volume};
use wire::RoomId;

/// Checks and numbers a game's messages. A clone of it is a checkpoint.
#[derive(Clone, Default)]
pub struct Mailer {
    rules: Arc<MailRules>,
    /// `None` allows any name.
    endpoints: Option<Arc<[Endpoint]>>,
    /// What has been sent, saved or not, and is not known to have been delivered.
    waiting: Volume,
    last_number: u64,
}

/// What stays the same for as long as a room runs.
#[derive(Default)]
pub struct MailRules {
    /// Starts each message's id. It is new at each load, so no rewind or restore can repeat an id.
    pub id_prefix: String,
    pub capacity: Volume,
    /// The game's further kinds of room.
    pub kinds: Vec<String>,
    pub wants_replies: bool,
}

impl Mailer {
    pub fn new(rules: MailRules) -> Self {
        Self { rules: Arc::new(rules), ..Self::default() }
    }

    pub fn handle_status(&mut self, waiting: Volume, endpoints: Option<Arc<[Endpoint]>>) {
        self.waiting = waiting;
        self.endpoints = endpoints;
    }

    pub fn check_kind(&self, kind: &str) -> Result<(), String> {
        if self.rules.kinds.iter().any(|known| known == kind) {
            return Ok(());
        }
        Err(format!("the game exports no kind `{kind}`"))
    }

    /// Makes a game's message, if it has somewhere to go and the outbox has space for it.
    pub(crate) fn compose(
        &mut self,
        to: Address,
        name: String,
        data: String,
        sent_at: u64,
    ) -> Result<Message, String> {
        match &to {
            Address::Endpoint(endpoint) => self.check_endpoint(endpoint)?,
            Address::Room(room) => self.check_room(room)?,
        }
        let Volume { messages, bytes } = self.waiting;
        let capacity = self.rules.capacity;
        if messages >= capacity.messages || bytes + data.len() as u64 > capacity.bytes {
            return Err(format!(
                "the room's outbox is full: {messages} messages with {bytes} bytes wait to be \
                 delivered (mail.outbox_messages, mail.outbox_bytes)"
            ));
        }
        let wants_reply = self.rules.wants_replies;
        let message = Message { id: self.next_id(), to, name, data, sent_at, wants_reply };
        self.waiting.add(message.volume());
        Ok(message)
    }

    /// One message for each endpoint that wants results. A full outbox does not hold these back.
    pub fn compose_results(&mut self, result: &str, sent_at: u64) -> Vec<Message> {
        let endpoints = self.endpoints.clone().unwrap_or_default();
        let compose = |endpoint: &Endpoint| Message {
            id: self.next_id(),
            to: Address::Endpoint(endpoint.name.clone()),
            name: link::mail::ROOM_CLOSED.into(),
            data: result.into(),
            sent_at,
            wants_reply: false,
        };
        endpoints.iter().filter(|endpoint| endpoint.results).map(compose).collect()
    }

    fn next_id(&mut self) -> String {
        self.last_number += 1;
        format!("{}{}", self.rules.id_prefix, self.last_number)
    }

    fn check_room(&self, room: &RoomId) -> Result<(), String> {
        if room.kind().is_empty() { Ok(()) } else { self.check_kind(room.kind()) }
    }

    fn check_endpoint(&self, name: &str) -> Result<(), String> {
        let Some(endpoints) = &self.endpoints else { return Ok(()) };
        if endpoints.iter().any(|endpoint| endpoint.name == name) {
            return Ok(());
        }
        let names: Vec<_> = endpoints.iter().map(|endpoint| endpoint.name.as_str()).collect();
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        Err(format!(
            "there is no endpoint `{name}`; the edges' settings `endpoints.NAME.url` name {known}"
        ))
    }
}
