//! The ack gate: what a room may not say until the save that covers it is durable.

use std::collections::BTreeMap;

use link::worker::{BoardPages, Conn, Gated, WelcomeBoard};
use link::{Detach, Ticket};
use rustc_hash::FxHashMap;
use wire::{Commit, Encoded, Encoding, ServerMessage};

/// What an item costs beside its messages. Without it, empty items could pile up without bound.
const ITEM_BYTES: usize = 128;

/// What follows a welcome.
pub(crate) enum HeldBoard {
    /// As of the welcome's commit.
    Whole {
        commit: u64,
        pages: BoardPages,
        tiles: usize,
    },
    Part(BoardPages),
    /// The client keeps its own.
    Kept,
}

/// A [`Gated`] item, encoded, so that its size is known and its release is quick.
pub(crate) enum Held {
    Welcome {
        conn: Conn,
        ticket: Ticket,
        welcome: Encoded,
        private_commits: u64,
        board: HeldBoard,
    },
    ToOne(Conn, Encoded),
    ToAll(Encoded),
    /// To those of them who have been welcomed. Their order is that of [`Conn`].
    ToSome(Vec<Conn>, Encoded),
    Commit {
        without_result: Encoded,
        /// The sender's copy, if there is a result. No one else may see that.
        with_result: Option<(Conn, Encoded)>,
        /// In order. `None` addresses everyone.
        readers: Option<Vec<Conn>>,
    },
    PrivateCommit(Conn, Encoded),
    Answered {
        conn: Conn,
        rejected: bool,
    },
    Detach(Conn, Detach),
}

impl Held {
    /// `None` addresses everyone.
    pub(crate) fn message(to: Option<Conn>, message: &ServerMessage) -> Self {
        match to {
            Some(conn) => Self::ToOne(conn, message.encode()),
            None => Self::ToAll(message.encode()),
        }
    }

    fn commit(sender: Option<Conn>, mut commit: Commit, readers: Option<Vec<Conn>>) -> Self {
        let with_result = sender.zip(commit.result.take()).map(|(sender, result)| {
            let senders_copy = Commit { result: Some(result), ..commit.clone() };
            (sender, ServerMessage::Commit(senders_copy).encode())
        });
        Self::Commit {
            without_result: ServerMessage::Commit(commit).encode(),
            with_result,
            readers,
        }
    }

    fn bytes(&self) -> usize {
        let size = |message: &Encoded| message.bytes(Encoding::Json).len();
        let message_bytes = match self {
            Self::Welcome { welcome, .. } => size(welcome),
            Self::ToOne(_, message)
            | Self::ToAll(message)
            | Self::ToSome(_, message)
            | Self::PrivateCommit(_, message) => size(message),
            Self::Commit { with_result, without_result, .. } => {
                with_result.as_ref().map_or(0, |(_, copy)| size(copy)) + size(without_result)
            }
            Self::Answered { .. } | Self::Detach(..) => 0,
        };
        ITEM_BYTES + message_bytes
    }
}

struct Waiting {
    save_seq: u64,
    held: Held,
}

/// Holds one room's items, and releases them in the order in which they came.
///
/// Call `handle_item` and `handle_durable` in the room's own order. After each, call
/// `poll_released` until it is empty.
///
/// It asserts its invariants, because a breach would acknowledge what a crash can still lose:
/// - Items wait for saves in rising order, so the first item is always the next to pass.
/// - Saves become durable in rising order.
/// - The count of bytes is 0 exactly when nothing waits.
pub(crate) struct Gate {
    durable_save: u64,
    /// The save that the latest item waits for.
    latest_save: u64,
    /// Items are numbered as they come.
    latest_item: u64,
    waiting: BTreeMap<u64, Waiting>,
    /// The number of each connection's view that waits for `latest_save`.
    views: FxHashMap<Conn, u64>,
    bytes: usize,
}

impl Gate {
    pub(crate) fn new(durable_save: u64) -> Self {
        Self {
            durable_save,
            latest_save: 0,
            latest_item: 0,
            waiting: BTreeMap::new(),
            views: FxHashMap::default(),
            bytes: 0,
        }
    }

    /// The memory that the held items take.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Holds an item until the save with this number is durable.
    pub(crate) fn handle_item(&mut self, save_seq: u64, item: Gated) {
        assert!(save_seq >= self.latest_save, "an item waits for an earlier save than the last");
        if save_seq > self.latest_save {
            // A view that waits for an earlier save stays. Otherwise, with a store that is slower
            // than a tick, each view would be replaced before its save had landed.
            self.views.clear();
        }
        self.latest_save = save_seq;
        self.latest_item += 1;
        let held = match item {
            Gated::Welcome { conn, ticket, mut welcome, sessions, private_commits, board } => {
                let commit = welcome.commit;
                welcome.commit += private_commits;
                let (board, resume) = match board {
                    WelcomeBoard::Whole { pages, tiles } => {
                        (HeldBoard::Whole { commit, pages, tiles }, None)
                    }
                    WelcomeBoard::Part(pages) => (HeldBoard::Part(pages), None),
                    WelcomeBoard::Changes(mut changes) => {
                        // The client may have missed none of its private commits, so all are counted.
                        if changes.since > 0 {
                            changes.since += private_commits;
                        }
                        (HeldBoard::Kept, Some(changes))
                    }
                };
                let welcome = ServerMessage::Welcome { welcome, sessions, resume }.encode();
                Held::Welcome { conn, ticket, welcome, private_commits, board }
            }
            Gated::Commit { sender, commit, readers } => Held::commit(sender, commit, readers),
            Gated::Explored(readers, tiles) => {
                Held::ToSome(readers, ServerMessage::Board { tiles, last: true }.encode())
            }
            Gated::PrivateCommit(conn, commit) => {
                Held::PrivateCommit(conn, ServerMessage::Commit(commit).encode())
            }
            Gated::Message(to, message) => Held::message(to, &message),
            Gated::View(conn, data) => {
                self.drop_waiting_view(conn);
                self.views.insert(conn, self.latest_item);
                Held::ToOne(conn, ServerMessage::View { data }.encode())
            }
            Gated::Answered { conn, rejected } => Held::Answered { conn, rejected },
            Gated::Detach(conn, why) => Held::Detach(conn, why),
        };
        self.bytes += held.bytes();
        self.waiting.insert(self.latest_item, Waiting { save_seq, held });
    }

    pub(crate) fn handle_durable(&mut self, save_seq: u64) {
        assert!(save_seq > self.durable_save, "saves become durable in order");
        self.durable_save = save_seq;
    }

    /// Drops all that is held. Its readers must start afresh.
    pub(crate) fn clear(&mut self) {
        self.waiting.clear();
        self.views.clear();
        self.bytes = 0;
    }

    /// The next item that a durable save covers.
    pub(crate) fn poll_released(&mut self) -> Option<Held> {
        assert_eq!(self.waiting.is_empty(), self.bytes == 0, "the gate has miscounted its bytes");
        let first = self.waiting.first_entry()?;
        if first.get().save_seq > self.durable_save {
            return None;
        }
        let held = first.remove().held;
        self.bytes -= held.bytes();
        Some(held)
    }

    fn drop_waiting_view(&mut self, conn: Conn) {
        let Some(number) = self.views.get(&conn) else { return };
        // The view has passed already if its save was durable.
        let Some(older) = self.waiting.remove(number) else { return };
        assert_eq!(older.save_seq, self.latest_save, "a view of an earlier save was replaced");
        self.bytes -= older.held.bytes();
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
            Held::ToOne(_, message) | Held::ToAll(message) => json_of(&message)["data"].take(),
            _ => panic!("it is no message"),
        };
        std::iter::from_fn(|| gate.poll_released()).map(data).collect()
    }

    #[test]
    fn items_pass_in_order_and_only_once_their_save_is_durable() {
        let mut gate = Gate::new(4);
        for (save_seq, data) in [(5, 1), (5, 2), (6, 3)] {
            gate.handle_item(save_seq, event(data));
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
        gate.handle_item(1, Gated::View(conn(1), json!(100)));
        gate.handle_item(1, Gated::View(conn(2), json!(200)));
        gate.handle_item(1, event(1));
        let bytes = gate.bytes();

        for data in 101..=199 {
            gate.handle_item(1, Gated::View(conn(1), json!(data)));
        }

        assert_eq!(gate.bytes(), bytes);
        gate.handle_durable(1);
        assert_eq!(released(&mut gate), [200, 1, 199]);
    }

    #[test]
    fn a_view_that_changes_faster_than_saves_land_still_passes_with_each_save() {
        let mut gate = Gate::new(0);
        gate.handle_item(1, Gated::View(conn(1), json!(1)));
        for save_seq in 1..5 {
            gate.handle_item(save_seq + 1, Gated::View(conn(1), json!(save_seq + 1)));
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
        gate.handle_item(1, Gated::Commit { sender: Some(conn(1)), commit, readers: None });
        gate.handle_durable(1);

        let Some(Held::Commit { with_result: Some((sender, with_result)), without_result, .. }) =
            gate.poll_released()
        else {
            panic!("the commit is not released in two forms")
        };
        assert_eq!(sender, conn(1));
        assert_eq!(json_of(&with_result)["result"], 7);
        assert_eq!(json_of(&without_result).get("result"), None);
    }

    #[test]
    #[should_panic = "an item waits for an earlier save than the last"]
    fn an_item_for_an_earlier_save_is_a_bug_also_after_the_gate_was_cleared() {
        let mut gate = Gate::new(0);
        gate.handle_item(2, event(1));
        gate.clear();
        gate.handle_item(1, event(2));
    }

    #[test]
    #[should_panic = "saves become durable in order"]
    fn a_save_that_becomes_durable_twice_is_a_bug() {
        Gate::new(3).handle_durable(3);
    }
}
