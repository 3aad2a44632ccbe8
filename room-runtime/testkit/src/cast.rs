//! The players on a stage, and what each has been sent. This stands in for the edge and the clients.

use link::worker::{Conn, Gated, LinkId, Outbound, RoomOutput};
use link::{Detach, Join};
use serde::Serialize;
use serde_json::{Value, json};
use wire::{ConnId, Input, PlayerId, Protocol, RoomId, ServerMessage};

/// The game's "no" to a join, an action, a command or a call.
#[derive(Debug, Clone, Serialize, serde::Deserialize)]
pub(crate) struct Refusal {
    pub code: String,
    pub message: String,
}

/// What a test may see of a player.
#[derive(Default, Clone, Serialize)]
pub(crate) struct Received {
    pub view: Value,
    pub events: Vec<Value>,
    pub closed: Option<Closed>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Closed {
    pub code: u16,
    pub reason: String,
}

pub(crate) struct Actor {
    pub join: Join,
    /// Present while it wants to be in its room.
    pub conn: Option<Conn>,
    pub is_welcomed: bool,
    pub last_action: u64,
    pub last_input: u64,
    /// What it sends in every tick.
    pub held: Option<Input>,
    /// To its latest action or command.
    pub answer: Option<Result<Value, Refusal>>,
    pub received: Received,
}

#[derive(Default)]
pub(crate) struct Cast {
    actors: Vec<Actor>,
    last_conn: u64,
}

impl Cast {
    pub(crate) fn actors(&self) -> &[Actor] {
        &self.actors
    }

    pub(crate) fn actors_mut(&mut self) -> &mut [Actor] {
        &mut self.actors
    }

    pub(crate) fn find(&self, room: &RoomId, player: &PlayerId) -> Option<usize> {
        self.actors
            .iter()
            .position(|actor| actor.join.room == *room && actor.join.player == *player)
    }

    pub(crate) fn find_or_add(&mut self, room: &RoomId, player: &PlayerId) -> usize {
        self.find(room, player).unwrap_or_else(|| {
            self.actors.push(Actor {
                join: Join::anonymous(room.clone(), player.clone(), Protocol::Json),
                conn: None,
                is_welcomed: false,
                last_action: 0,
                last_input: 0,
                held: None,
                answer: None,
                received: Received::default(),
            });
            self.actors.len() - 1
        })
    }

    /// Gives an actor a new attachment. With its ticket, that is of the same socket.
    pub(crate) fn attach(&mut self, index: usize) -> (Conn, Box<Join>) {
        self.last_conn += 1;
        let conn = Conn { link: LinkId(1), id: ConnId(self.last_conn) };
        let actor = &mut self.actors[index];
        actor.conn = Some(conn);
        actor.is_welcomed = false;
        actor.received.closed = None;
        (conn, Box::new(actor.join.clone()))
    }

    /// Saves land at once here, so nothing waits for one.
    pub(crate) fn handle_output(&mut self, output: Outbound) {
        match output {
            Outbound::Room(room, RoomOutput::Gated { item, .. }) => self.handle_item(&room, item),
            Outbound::Room(room, RoomOutput::Now(to, message)) => {
                self.handle_message(&room, to, &message)
            }
            Outbound::Detach(conn, why) => self.with_actor(conn, |actor| actor.handle_detach(why)),
            _ => {}
        }
    }

    fn handle_item(&mut self, room: &RoomId, item: Gated) {
        match item {
            Gated::Welcome { conn, ticket, welcome, .. } => self.with_actor(conn, |actor| {
                actor.is_welcomed = true;
                actor.last_action = welcome.last_action;
                actor.join.ticket = Some(ticket);
                actor.join.last_epoch = Some(welcome.epoch);
            }),
            Gated::Commit { sender: Some(conn), commit, .. }
            | Gated::PrivateCommit(conn, commit) => {
                self.with_actor(conn, |actor| {
                    actor.answer = Some(Ok(commit.result.unwrap_or_default()))
                });
            }
            Gated::Message(to, message) => self.handle_message(room, to, &message),
            Gated::View(conn, view) => self.with_actor(conn, |actor| actor.received.view = view),
            Gated::Detach(conn, why) => self.with_actor(conn, |actor| actor.handle_detach(why)),
            Gated::Commit { sender: None, .. } | Gated::Explored(..) | Gated::Answered { .. } => {}
        }
    }

    fn handle_message(&mut self, room: &RoomId, to: Option<Conn>, message: &ServerMessage) {
        for actor in &mut self.actors {
            let is_reader = match to {
                Some(conn) => actor.conn == Some(conn),
                None => actor.join.room == *room && actor.conn.is_some() && actor.is_welcomed,
            };
            match message {
                _ if !is_reader => {}
                ServerMessage::Event { name, data } => {
                    actor.received.events.push(json!({"name": name, "data": data}))
                }
                ServerMessage::Rejected { code, message, .. }
                | ServerMessage::Error { code, message }
                    if to.is_some() =>
                {
                    actor.answer =
                        Some(Err(Refusal { code: code.clone(), message: message.clone() }));
                }
                _ => {}
            }
        }
    }

    fn with_actor(&mut self, conn: Conn, change: impl FnOnce(&mut Actor)) {
        if let Some(actor) = self.actors.iter_mut().find(|actor| actor.conn == Some(conn)) {
            change(actor);
        }
    }
}

impl Actor {
    /// Any reason but a close would have an edge attach the socket again.
    fn handle_detach(&mut self, why: Detach) {
        self.is_welcomed = false;
        if let Detach::Close(close) = why {
            self.conn = None;
            self.received.closed = Some(Closed { code: close.code, reason: close.reason });
        }
    }
}
