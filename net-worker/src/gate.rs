//! The ack gate: what a room may not say until the save that covers it is durable.

use std::collections::VecDeque;

use protocol::link::{Detach, Ticket};
use protocol::wire::{Commit, Encoded, Encoding, ServerMessage};
use protocol::worker::{BoardPages, Conn, Gated};

/// What one room may hold back during a store outage.
const HELD_BYTES_MAX: usize = 64 * 1024 * 1024;
/// What an item costs beside its messages.
const ITEM_BYTES: usize = 128;

/// A [`Gated`] item, encoded, so that its size is known and its release is quick.
pub(crate) enum Held {
    Welcome {
        conn: Conn,
        ticket: Ticket,
        welcome: Encoded,
        board: BoardPages,
    },
    /// `own` goes to one connection, and `others` to all the rest.
    Message {
        own: Option<(Conn, Encoded)>,
        others: Option<Encoded>,
    },
    Detach(Conn, Detach),
}

impl Held {
    pub(crate) fn message(to: Option<Conn>, message: &ServerMessage) -> Self {
        match to {
            Some(conn) => Self::Message { own: Some((conn, message.encode())), others: None },
            None => Self::Message { own: None, others: Some(message.encode()) },
        }
    }

    fn commit(sender: Option<Conn>, mut commit: Commit) -> Self {
        let own = sender.zip(commit.result.take()).map(|(conn, result)| {
            (
                conn,
                ServerMessage::Commit(Commit { result: Some(result), ..commit.clone() }).encode(),
            )
        });
        Self::Message { own, others: Some(ServerMessage::Commit(commit).encode()) }
    }

    fn bytes(&self) -> usize {
        let size = |message: &Encoded| message.bytes(Encoding::Json).len();
        ITEM_BYTES
            + match self {
                Self::Welcome { welcome, .. } => size(welcome),
                Self::Message { own, others } => {
                    own.iter().map(|own| &own.1).chain(others).map(size).sum()
                }
                Self::Detach(..) => 0,
            }
    }
}

/// The gate is full. What it held is gone, so its readers must start afresh.
pub(crate) struct Overflow;

/// First in, first out.
pub(crate) struct Gate {
    durable: u64,
    held: VecDeque<(u64, Held)>,
    bytes: usize,
}

impl Gate {
    pub(crate) fn new(durable: u64) -> Self {
        Self { durable, held: VecDeque::new(), bytes: 0 }
    }

    pub(crate) fn hold(&mut self, save_seq: u64, item: Gated) -> Result<(), Overflow> {
        let held = match item {
            Gated::Welcome { conn, ticket, welcome, board } => Held::Welcome {
                conn,
                ticket,
                welcome: ServerMessage::Welcome(welcome).encode(),
                board,
            },
            Gated::Commit { sender, commit } => Held::commit(sender, commit),
            Gated::Message(to, message) => Held::message(to, &message),
            Gated::Detach(conn, why) => Held::Detach(conn, why),
        };
        self.bytes += held.bytes();
        if self.bytes > HELD_BYTES_MAX {
            *self = Self::new(self.durable);
            return Err(Overflow);
        }
        self.held.push_back((save_seq, held));
        Ok(())
    }

    pub(crate) fn handle_durable(&mut self, save_seq: u64) {
        self.durable = save_seq;
    }

    /// The next item that a durable save covers.
    pub(crate) fn poll_released(&mut self) -> Option<Held> {
        let (_, held) = self.held.pop_front_if(|(save_seq, _)| *save_seq <= self.durable)?;
        self.bytes -= held.bytes();
        Some(held)
    }
}
