//! The ack gate: what a room may not say until the save that covers it is durable.

use std::collections::BTreeMap;

use link::worker::{BoardPages, Conn, Gated};
use link::{Detach, Ticket};
use rustc_hash::FxHashMap;
use wire::{Commit, Encoded, Encoding, ServerMessage};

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

/// Holds one room's items, and releases them in the order in which they came.
///
/// Call `hold` and `handle_durable` in the room's own order, and then `poll_released` until it is empty.
pub(crate) struct Gate {
    durable: u64,
    /// The save that the latest item waits for, and that item's number.
    latest_save: u64,
    latest_item: u64,
    /// By number, each with the save that it waits for.
    held: BTreeMap<u64, (u64, Held)>,
    /// The number of each connection's view that waits for `latest_save`.
    views: FxHashMap<Conn, u64>,
    bytes: usize,
}

impl Gate {
    pub(crate) fn new(durable: u64) -> Self {
        Self {
            durable,
            latest_save: 0,
            latest_item: 0,
            held: BTreeMap::new(),
            views: FxHashMap::default(),
            bytes: 0,
        }
    }

    /// The memory that the held items take.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn hold(&mut self, save_seq: u64, item: Gated) {
        assert!(save_seq >= self.latest_save, "an item waits for an earlier save than the last");
        if save_seq > self.latest_save {
            // A view that waits for an earlier save stays. Otherwise, with a store that is slower
            // than a tick, each view would be replaced before its save had landed.
            self.views.clear();
        }
        self.latest_save = save_seq;
        self.latest_item += 1;
        let held = match item {
            Gated::Welcome { conn, ticket, welcome, sessions, board } => {
                let welcome = ServerMessage::Welcome { welcome, sessions }.encode();
                Held::Welcome { conn, ticket, welcome, board }
            }
            Gated::Commit { sender, commit } => Held::commit(sender, commit),
            Gated::Message(to, message) => Held::message(to, &message),
            Gated::View(conn, data) => {
                if let Some(older) = self.views.insert(conn, self.latest_item) {
                    self.take(older);
                }
                Held::message(Some(conn), &ServerMessage::View { data })
            }
            Gated::Detach(conn, why) => Held::Detach(conn, why),
        };
        self.bytes += held.bytes();
        self.held.insert(self.latest_item, (save_seq, held));
    }

    pub(crate) fn handle_durable(&mut self, save_seq: u64) {
        assert!(save_seq > self.durable, "saves become durable in order");
        self.durable = save_seq;
    }

    /// Drops all that is held. Its readers must start afresh.
    pub(crate) fn clear(&mut self) {
        *self = Self::new(self.durable);
    }

    /// The next item that a durable save covers.
    pub(crate) fn poll_released(&mut self) -> Option<Held> {
        let (number, (save_seq, _)) = self.held.first_key_value()?;
        if *save_seq > self.durable {
            return None;
        }
        self.take(*number)
    }

    fn take(&mut self, number: u64) -> Option<Held> {
        let (_, held) = self.held.remove(&number)?;
        self.bytes -= held.bytes();
        Some(held)
    }
}

#[cfg(test)]
mod tests {
    use link::worker::LinkId;
    use serde_json::{Value, json};
    use wire::ConnId;

    use super::*;

    fn conn(id: u64) -> Conn {
        Conn { link: LinkId(1), id: ConnId(id) }
    }

    fn event(data: u64) -> Gated {
        Gated::Message(None, ServerMessage::Event { name: "event".into(), data: json!(data) })
    }

    fn json_of(message: &Encoded) -> Value {
        serde_json::from_slice(message.bytes(Encoding::Json)).unwrap()
    }

    /// The `data` of each message that is released.
    fn released(gate: &mut Gate) -> Vec<Value> {
        let data = |held| match held {
            Held::Message { own: Some((_, message)), .. }
            | Held::Message { others: Some(message), .. } => json_of(&message)["data"].take(),
            _ => panic!("it is no message"),
        };
        std::iter::from_fn(|| gate.poll_released()).map(data).collect()
    }

    #[test]
    fn items_pass_in_order_and_only_once_their_save_is_durable() {
        let mut gate = Gate::new(4);
        for (save_seq, data) in [(5, 1), (5, 2), (6, 3)] {
            gate.hold(save_seq, event(data));
        }
        assert!(released(&mut gate).is_empty());

        gate.handle_durable(5);
        assert_eq!(released(&mut gate), [1, 2]);
        gate.handle_durable(6);
        assert_eq!(released(&mut gate), [3]);
        assert_eq!(gate.bytes(), 0);
    }

    #[test]
    fn a_newer_view_replaces_a_waiting_one_and_follows_what_came_between() {
        let mut gate = Gate::new(0);
        gate.hold(1, Gated::View(conn(1), json!(100)));
        gate.hold(1, Gated::View(conn(2), json!(200)));
        gate.hold(1, event(1));
        let bytes = gate.bytes();

        (101..=199).for_each(|data| gate.hold(1, Gated::View(conn(1), json!(data))));

        assert_eq!(gate.bytes(), bytes);
        gate.handle_durable(1);
        assert_eq!(released(&mut gate), [200, 1, 199]);
    }

    #[test]
    fn a_view_that_changes_faster_than_saves_land_still_passes_with_each_save() {
        let mut gate = Gate::new(0);
        gate.hold(1, Gated::View(conn(1), json!(1)));
        for save_seq in 1..5 {
            gate.hold(save_seq + 1, Gated::View(conn(1), json!(save_seq + 1)));
            gate.handle_durable(save_seq);
            assert_eq!(released(&mut gate), [save_seq]);
        }
    }

    #[test]
    fn only_the_sender_gets_the_result_of_a_commit() {
        let commit = json!({
            "seq": 1, "playerId": "ada", "id": 1, "name": "draw", "added": [], "removed": [], "result": 7,
        });
        let commit = serde_json::from_value(commit).unwrap();
        let mut gate = Gate::new(0);
        gate.hold(1, Gated::Commit { sender: Some(conn(1)), commit });
        gate.handle_durable(1);

        let Some(Held::Message { own: Some((to, own)), others: Some(others) }) =
            gate.poll_released()
        else {
            panic!("the commit is not released in two forms")
        };
        assert_eq!((to, json_of(&own)["result"].take()), (conn(1), json!(7)));
        assert_eq!(json_of(&others).get("result"), None);
    }
}
