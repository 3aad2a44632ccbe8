//! Decides whose command or action runs next.
//!
//! A player who owes for their traffic waits, and no action overtakes a command that was sent before it.

use link::worker::Conn;
use wire::clock::Time;
use wire::{Action, Command, PlayerId};

use super::action_log::ActionLog;
use super::commands::{CommandQueues, QueueFull};
use super::seats::{Seat, Seats, Turns};
use super::traffic::Traffic;
use crate::context::Context;

#[derive(Default)]
pub(super) struct Backlog {
    commands: CommandQueues,
    traffic: Traffic,
}

impl Backlog {
    pub(super) fn has_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    /// Gives the command back if it may run at once. Otherwise it waits for `poll_command`.
    pub(super) fn admit(
        &mut self,
        cx: &mut Context<'_>,
        conn: Conn,
        player: &PlayerId,
        command: Command,
        actions: &ActionLog,
    ) -> Option<Command> {
        let must_wait = self.commands.has_queued(conn)
            || self.traffic.is_in_debt(player, cx.now)
            || cx.budget.is_spent();
        if !must_wait {
            return Some(command);
        }
        if let Err(QueueFull) = self.commands.push(conn, command, actions.last_received(conn)) {
            cx.send_error(conn, "busy", "too many commands are waiting, so one is dropped".into());
        }
        None
    }

    pub(super) fn poll_command(
        &mut self,
        seats: &Seats,
        turns: &mut Turns,
        now: Time,
    ) -> Option<(Conn, Command)> {
        if self.commands.is_empty() {
            return None;
        }
        let may_go = |seat: &Seat| !self.traffic.is_in_debt(seat.player(), now);
        turns.next(seats, may_go, |conn| Some((conn, self.commands.pop(conn)?)))
    }

    pub(super) fn poll_action(
        &self,
        seats: &Seats,
        actions: &mut ActionLog,
        turns: &mut Turns,
        now: Time,
    ) -> Option<(Conn, Action)> {
        if !actions.has_queued() {
            return None;
        }
        let may_go = |seat: &Seat| !self.traffic.is_in_debt(seat.player(), now);
        turns.next(seats, may_go, |conn| {
            if self.commands.has_one_before(conn, actions.next_to_apply(conn)) {
                return None;
            }
            Some((conn, actions.poll_action(conn)?))
        })
    }

    /// A connection has caused `bytes` to be sent to the others. A player who is alone harms no one.
    pub(super) fn charge(&mut self, seats: &Seats, conn: Conn, bytes: usize, now: Time) {
        if bytes > 0
            && seats.connection_count() > 1
            && let Some(seat) = seats.find_by_conn(conn)
        {
            self.traffic.charge(seat.player(), bytes, now);
        }
    }

    /// A debt outlasts its connection, so that no one escapes it by joining again.
    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.commands.handle_detach(conn);
    }

    pub(super) fn forget(&mut self, player: &PlayerId) {
        self.traffic.forget(player);
    }
}
