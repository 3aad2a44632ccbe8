//! Commands that wait, because their room has spent its budget or their sender owes for its traffic.

use std::collections::VecDeque;

use link::worker::Conn;
use rustc_hash::FxHashMap;
use wire::Command;

/// This is more than the burst that an edge lets through.
const QUEUED_MAX: usize = 512;
const QUEUED_BYTES_MAX: usize = 1024 * 1024;

struct Waiting {
    command: Command,
    /// The id of the last action that its connection had sent before it.
    after_action: u64,
}

#[derive(Default)]
struct Queue {
    commands: VecDeque<Waiting>,
    bytes: usize,
}

fn size(command: &Command) -> usize {
    command.name.len() + command.args.as_ref().map_or(0, |args| args.get().len())
}

/// A connection has too many commands waiting.
#[derive(Debug)]
pub(super) struct QueueFull;

/// A connection has an entry only while it has a command waiting.
#[derive(Default)]
pub(super) struct CommandQueues(FxHashMap<Conn, Queue>);

impl CommandQueues {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has_queued(&self, conn: Conn) -> bool {
        self.0.contains_key(&conn)
    }

    /// Whether a command waits that was sent before this action, which must not overtake it.
    pub(super) fn has_one_before(&self, conn: Conn, action: u64) -> bool {
        let first = self.0.get(&conn).and_then(|queue| queue.commands.front());
        first.is_some_and(|first| first.after_action < action)
    }

    pub(super) fn push(
        &mut self,
        conn: Conn,
        command: Command,
        after_action: u64,
    ) -> Result<(), QueueFull> {
        let queue = self.0.entry(conn).or_default();
        if queue.commands.len() >= QUEUED_MAX || queue.bytes >= QUEUED_BYTES_MAX {
            return Err(QueueFull);
        }
        queue.bytes += size(&command);
        queue.commands.push_back(Waiting { command, after_action });
        Ok(())
    }

    pub(super) fn pop(&mut self, conn: Conn) -> Option<Command> {
        let queue = self.0.get_mut(&conn)?;
        let Waiting { command, .. } =
            queue.commands.pop_front().expect("an empty queue is removed");
        queue.bytes -= size(&command);
        if queue.commands.is_empty() {
            self.0.remove(&conn);
        }
        Some(command)
    }

    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.0.remove(&conn);
    }
}
