//! All that a room keeps for each player. Each part has its own rules; this file keeps them in step
//! as players join, drop out, come back and leave.
//!
//! | Part | What it keeps | For whom |
//! |---|---|---|
//! | [`KnownPlayers`] | The newest socket | Everyone the room remembers |
//! | [`ActionLog`], [`Histories`] | Actions and their answers; undo and redo | Everyone who has acted |
//! | [`Seats`] | Who is here, connected or not | Seated players |
//! | [`Spectators`] | Who watches | Connections without a seat |
//! | [`Ending`] | How a closed room ended | Players who come back to it |
//! | [`Backlog`] | Commands that wait; what each owes for the bytes that it has caused | Seated players |
//! | [`Journal`], [`Refusals`] | The latest edits of the board; whom the game has refused | Players who come back |
//! | [`Movement`], [`Views`], [`Audience`], [`Reports`], [`Latencies`] | Inputs; views; what of the world each is sent; reports; when actions came | Connections |

mod action_log;
mod actions;
mod admission;
mod audience;
mod backlog;
mod chunk_feeds;
mod commands;
mod ending;
mod histories;
mod inputs;
mod journal;
mod known;
mod latencies;
mod movement;
mod precedence;
mod refusals;
mod reports;
mod resim;
mod seats;
mod spectators;
mod tile_feeds;
mod traffic;
mod vantages;
mod views;
mod witnesses;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use link::inspection::PlayerReport;
use link::interest::Team;
use link::save::Write;
use link::worker::{Conn, Gated, RoomOutput, TickOutput, WelcomeBoard};
use link::{Detach, Join};
use rustc_hash::FxHashMap;
use script::{Hook, HookKind};
use serde_json::Value;
use telemetry::events::ResimTelemetry;
use wire::clock::Time;
use wire::close::{self, Close};
use wire::resume::Kept;
use wire::{Action, Command, Input, LEAVE_COMMAND, PlayerId, ServerMessage, health};
use world::World;

use action_log::{ActionLog, Reply, Resume};
use admission::Greeting;
pub(crate) use admission::is_spawn_area_loaded;
use audience::Audience;
use backlog::Backlog;
use ending::{Ending, room_closed};
use histories::Histories;
use journal::Journal;
use known::KnownPlayers;
use latencies::Latencies;
use movement::Movement;
pub(crate) use movement::move_undriven;
use refusals::Refusals;
use reports::Reports;
pub(crate) use seats::Turns;
use seats::{Connection, Expiry, Seat, Seats};
use spectators::Spectators;
use views::Views;
pub(crate) use witnesses::Sign;

use crate::config::Config;
use crate::context::{Context, RoomInfo};
use crate::format::write;
use crate::hooks::HookResult;
use crate::saved::{Meta, PlayerRecord, SavedJournal, SavedPlayer};

/// The reason of the close that answers `engine.leave`.
const LEFT: &str = "the player has left";

/// A method that takes `&mut Context` may run hooks, so the room must settle after it.
pub(crate) struct Players {
    known: KnownPlayers,
    seats: Seats,
    spectators: Spectators,
    /// Present once the room is closed, if its seats last.
    ending: Option<Ending>,
    actions: ActionLog,
    latencies: Latencies,
    histories: Histories,
    movement: Movement,
    views: Views,
    audience: Audience,
    reports: Reports,
    backlog: Backlog,
    journal: Journal,
    refusals: Refusals,
    /// The joins whose welcomes resumed. An answer to an earlier welcome may come first, so each
    /// stays until its client asks for the whole board.
    resuming: FxHashMap<Conn, Join>,
}

impl Players {
    pub(crate) fn restore(
        saved: BTreeMap<PlayerId, SavedPlayer>,
        meta: &Meta,
        config: &Config,
        world: &World,
        now: Time,
    ) -> Self {
        let room_time_ms = world.time_ms();
        let from_ms = |ms: f64| Duration::from_millis(ms as u64);
        let rejoin = world.place().rejoin_ms.map_or(config.rejoin, from_ms);
        let mut players = Self {
            known: KnownPlayers::new(meta.last_ticket),
            seats: Seats::new(rejoin),
            spectators: Spectators::default(),
            ending: meta.result.clone().map(Ending::new),
            actions: ActionLog::new(meta.commit),
            latencies: Latencies::default(),
            histories: Histories::default(),
            movement: Movement::restore(&meta.last_inputs),
            views: Views::default(),
            audience: Audience::default(),
            reports: Reports::new(config.resim, now),
            backlog: Backlog::default(),
            journal: Journal::restore(meta.journal.clone(), room_time_ms),
            refusals: Refusals::default(),
            resuming: FxHashMap::default(),
        };
        for (player, SavedPlayer { record, answers, history }) in saved {
            players.actions.restore(&player, record.last_action, record.private_commits, answers);
            players.histories.restore(&player, history);
            if let Some(seat) = record.seat {
                players.seats.restore(&player, seat, room_time_ms);
            }
            players.known.restore(player, record.entry);
        }
        players
    }

    pub(crate) fn seats(&self) -> &Seats {
        &self.seats
    }

    pub(crate) fn spectator_count(&self) -> usize {
        self.spectators.len()
    }

    /// The connections that get an event for this player: their seat's, or else those on which they watch.
    pub(crate) fn conns_of(&self, player: &PlayerId) -> Vec<Conn> {
        match self.seats.get(player).and_then(Seat::conn) {
            Some(conn) => vec![conn],
            None => self.spectators.conns_of(player),
        }
    }

    /// What a closed room tells the players who come back.
    pub(crate) fn result(&self) -> Option<&Value> {
        self.ending.as_ref().map(Ending::result)
    }

    /// Whether a join finds the room full, though one of the seats that are kept may be its own. The
    /// owner hears only at its next renewal who a party's members are, and that a player who has left
    /// has no reservation any more.
    pub(crate) fn awaits_reservations(&self, cx: &Context<'_>, join: &Join) -> bool {
        let is_newcomer = !join.is_spectator && self.seats.get(&join.player).is_none();
        let has_left =
            |player| self.known.get(player).is_some() && self.seats.get(player).is_none();
        is_newcomer
            && (cx.orders.awaits_party() || cx.orders.reserved.iter().any(has_left))
            && admission::check_vacancy(cx, &self.seats, &join.player).is_err()
    }

    pub(crate) fn refused(&self) -> Vec<PlayerId> {
        self.refusals.players()
    }

    pub(crate) fn is_ground_loaded(&self, world: &World) -> bool {
        self.seats.characters().all(|id| admission::is_ground_loaded_around(world, id))
    }

    pub(crate) fn inspect(&self, world: &World) -> Vec<PlayerReport> {
        let describe = |seat: &Seat| {
            let character = seat.character().and_then(|id| world.entities().get(id));
            PlayerReport {
                player_id: seat.player().clone(),
                connected: seat.conn().is_some(),
                position: character.map(|character| character.state.metres()),
                round_trip_ms: None,
            }
        };
        self.seats.iter().map(describe).collect()
    }

    // Joining and leaving.

    /// Seats a socket's player, or gives them back their seat, and sends the welcome.
    pub(crate) fn handle_join(
        &mut self,
        cx: &mut Context<'_>,
        conn: Conn,
        join: &Join,
    ) -> Result<(), Close> {
        if join.is_spectator {
            return self.handle_spectator(cx, conn, join);
        }
        let may_see_ending = self.ending.is_some() && self.seats.get(&join.player).is_some();
        admission::check_room(cx, join, may_see_ending)?;
        // The ticket is from a history that is gone, and its number may be another socket's by now.
        let is_rewound = cx.room.is_rewound_for(join);
        let join = &if is_rewound { Join { ticket: None, ..join.clone() } } else { join.clone() };
        let player = &join.player;
        let is_present = self.seats.get(player).is_some_and(|seat| !seat.is_away());
        let socket = self.known.check_socket(join, is_present)?;
        let had_seat = self.seats.get(player).is_some();
        if !had_seat {
            admission::check_vacancy(cx, &self.seats, player)?;
            let seat = admission::seat_newcomer(cx, join, socket.ticket, self.seats.len());
            self.seats.add(seat.inspect_err(|_| self.refusals.handle_refused(player))?);
            self.refusals.forget(player);
        }
        self.known.handle_seated(join, socket.ticket);

        // Of two attachments of one socket, either may be the stale one, and only its edge can tell.
        let why = if socket.is_same { Detach::Retry } else { Detach::Close(known::replaced()) };
        self.end_connection(cx, player, why);

        let was_away = self.seats.seated(player).is_away();
        let may_edit_board = admission::may_edit_board(cx.world, join);
        self.seats.connect(player, Connection { conn, may_edit_board }, join.claims.to_string());
        let seat = self.seats.seated(player);
        cx.hooks.set_player(seat.info(), cx.now);
        if was_away {
            cx.run_hook(Hook::Reconnect { player });
        }

        self.movement.handle_attach(conn, socket);
        if is_rewound {
            self.movement.forget_last_input(socket.ticket);
            self.actions.skip_earlier_epochs(player, cx.room.epoch);
        }
        let is_returning = had_seat && admission::is_returning(cx, join, socket.is_same);
        self.welcome(cx, conn, join, socket.ticket, is_returning);
        if let Some(ending) = &mut self.ending {
            ending.handle_welcome();
            cx.send_gated(Gated::Message(Some(conn), ending.event()));
        }
        Ok(())
    }

    fn handle_spectator(
        &mut self,
        cx: &mut Context<'_>,
        conn: Conn,
        join: &Join,
    ) -> Result<(), Close> {
        admission::check_room(cx, join, false)?;
        self.spectators.admit(cx, conn, join, &self.seats)?;
        let commit = self.actions.last_commit();
        let resume = Resume { commit, ..Resume::default() };
        let board = self.audience.prepare_welcome(cx.world, conn, join, None).board(cx.world);
        let greeting = Greeting { entity: None, ticket: 0, resume, board, covered_by: None };
        admission::send_welcome(cx, conn, join, greeting);
        self.audience.follow_welcome(cx, conn);
        Ok(())
    }

    /// Forgets a connection, if it is a spectator's.
    pub(crate) fn remove_spectator(&mut self, cx: &mut Context<'_>, conn: Conn) {
        if self.spectators.contains(conn) {
            self.spectators.remove(cx, conn);
            self.views.handle_detach(conn);
            self.audience.handle_detach(conn);
        }
    }

    fn dismiss_spectators(&mut self, cx: &mut Context<'_>, conns: Vec<Conn>, close: &Close) {
        for conn in conns {
            self.remove_spectator(cx, conn);
            cx.send_gated(Gated::Detach(conn, Detach::Close(close.clone())));
        }
    }

    /// A socket that returns may be welcomed without a save, and may keep its board and terrain.
    fn welcome(
        &mut self,
        cx: &mut Context<'_>,
        conn: Conn,
        join: &Join,
        ticket: u64,
        is_returning: bool,
    ) {
        let resume = self.actions.handle_attach(conn, &join.player);
        let covered_by = cx.saver.settled_at().filter(|_| is_returning);
        if covered_by.is_some() {
            self.actions.handle_welcomed(conn);
        }
        let entity = self.seats.seated(&join.player).character();
        let extent = self.audience.prepare_welcome(cx.world, conn, join, entity);
        // The journal does not say what a team has explored since.
        let board = if is_returning && join.resumes && cx.room.is_same_game && !cx.world.place().fog
        {
            self.resuming.insert(conn, join.clone());
            self.audience.chunks().pause(conn);
            WelcomeBoard::Changes(self.journal.changes(cx.world.board()))
        } else {
            extent.board(cx.world)
        };
        let greeting = Greeting { entity, ticket, resume, board, covered_by };
        admission::send_welcome(cx, conn, join, greeting);
        self.audience.follow_welcome(cx, conn);
    }

    /// Starts the world of seated connections afresh, because they are to have another part of it.
    fn welcome_again(&mut self, cx: &mut Context<'_>, conns: Vec<Conn>) {
        for conn in conns {
            let join = self.audience.join_of(conn).clone();
            let ticket = self.known.get(&join.player).expect("a seated player is known").ticket;
            self.actions.handle_detach(conn);
            self.latencies.handle_detach(conn);
            self.views.handle_detach(conn);
            self.movement.handle_second_welcome(conn);
            cx.hooks.set_player(self.seats.seated(&join.player).info(), cx.now);
            self.welcome(cx, conn, &join, ticket, false);
        }
    }

    pub(crate) fn reset_fog(&mut self, cx: &mut Context<'_>, team: &Team) {
        if cx.world.place().fog {
            cx.world.reset_fog(team);
            self.welcome_again(cx, self.audience.within(team));
        }
    }

    /// Takes a client's answer to a welcome that resumed. If the client could not use that, the
    /// connection is forgotten, and must attach again with the join that this returns.
    pub(crate) fn handle_kept(&mut self, conn: Conn, command: &Command) -> Option<Join> {
        let join = self.resuming.get(&conn)?.clone();
        let args = command.args.as_deref().map_or("", |args| args.get());
        let kept: Kept = serde_json::from_str(args).unwrap_or_default();
        if kept.board {
            self.audience.chunks().resume(conn, kept.chunks);
            return None;
        }
        self.handle_detach(conn);
        Some(Join { resumes: false, ..join })
    }

    /// Forgets a connection, and returns its player if it had a seat.
    pub(crate) fn handle_detach(&mut self, conn: Conn) -> Option<PlayerId> {
        let player = self.seats.disconnect(conn)?;
        self.actions.handle_detach(conn);
        self.latencies.handle_detach(conn);
        self.movement.handle_detach(conn);
        self.views.handle_detach(conn);
        self.audience.handle_detach(conn);
        self.reports.handle_detach(conn);
        self.backlog.handle_detach(conn);
        self.resuming.remove(&conn);
        Some(player)
    }

    pub(crate) fn mark_away(&mut self, cx: &mut Context<'_>, player: &PlayerId) {
        self.seats.mark_away(player, cx.world.time_ms());
        cx.hooks.set_player(self.seats.seated(player).info(), cx.now);
        cx.run_hook(Hook::Disconnect { player });
    }

    pub(crate) fn expire_seats(&mut self, cx: &mut Context<'_>) {
        if let Some(ending) = &mut self.ending {
            if ending.handle_tick(cx.saver.settled_at().is_some(), cx.world.time_ms()) {
                let close = ending.close();
                self.dismiss_all(cx, &close);
            }
            return;
        }
        while let Some(expiry) = self.seats.find_expired(cx.world.time_ms()) {
            match expiry {
                Expiry::DidNotReturn(player) => self.mark_away(cx, &player),
                Expiry::DidNotRejoin(player) => self.give_up_seat(cx, &player),
            }
        }
    }

    pub(crate) fn kick(&mut self, cx: &mut Context<'_>, player: &PlayerId, reason: String) {
        let close = Close::new(close::KICKED, reason);
        self.dismiss_spectators(cx, self.spectators.conns_of(player), &close);
        if self.seats.get(player).is_some() {
            self.take_seat(cx, player, close);
        }
    }

    /// The reason is saved, so that a socket which a crash has kept from hearing it takes no new seat.
    fn take_seat(&mut self, cx: &mut Context<'_>, player: &PlayerId, close: Close) {
        self.known.handle_kicked(player, close.reason.clone());
        self.end_connection(cx, player, Detach::Close(close));
        self.give_up_seat(cx, player);
    }

    /// Leaves nothing of a player in what the engine keeps. The game must do the same for its own data.
    pub(crate) fn erase(&mut self, cx: &mut Context<'_>, player: &PlayerId) {
        self.kick(cx, player, "this player is being erased".into());
        cx.run_staged(Hook::Erase { player });
        cx.hooks.fold_state(cx.now);
        self.histories.forget(player);
        self.actions.forget(player);
        self.actions.redact(player);
        self.known.forget(player);
        self.refusals.forget(player);
        self.reports.forget(player);
    }

    /// The game has closed the room.
    pub(crate) fn handle_closed(&mut self, cx: &mut Context<'_>, result: Value) {
        self.audience.handle_closed(cx);
        if cx.world.place().rejoin_ms.is_some() {
            let ending = self.ending.insert(Ending::new(result));
            cx.send_gated(Gated::Message(None, ending.event()));
            let close = ending.close();
            return self.dismiss_all(cx, &close);
        }
        self.dismiss_all(cx, &room_closed());
        let seated: Vec<_> = self.seats.iter().map(|seat| seat.player().clone()).collect();
        for player in seated.iter().rev() {
            self.unseat(cx, player);
        }
    }

    /// Ends every connection to a closed room.
    fn dismiss_all(&mut self, cx: &mut Context<'_>, close: &Close) {
        let watching = self.spectators.iter().map(|(conn, _)| conn).collect();
        self.dismiss_spectators(cx, watching, close);
        let connected = self.seats.iter().filter(|seat| seat.conn().is_some());
        for player in &connected.map(|seat| seat.player().clone()).collect::<Vec<_>>() {
            self.end_connection(cx, player, Detach::Close(close.clone()));
            self.mark_away(cx, player);
        }
    }

    /// The edge hears of it only once its reason is durable, and after the answers that were due.
    fn end_connection(&mut self, cx: &mut Context<'_>, player: &PlayerId, why: Detach) {
        if let Some(conn) = self.seats.seated(player).conn() {
            self.handle_detach(conn);
            cx.send_gated(Gated::Detach(conn, why));
        }
    }

    fn give_up_seat(&mut self, cx: &mut Context<'_>, player: &PlayerId) {
        cx.run_hook(Hook::Leave { player });
        self.unseat(cx, player);
        self.forget_old_players();
    }

    fn unseat(&mut self, cx: &mut Context<'_>, player: &PlayerId) {
        let seat = self.seats.remove(player);
        self.backlog.forget(player);
        cx.hooks.remove_player(player, cx.now);
        if let Some(character) = seat.character() {
            cx.world.despawn(character);
            self.movement.handle_despawn(character);
        }
    }

    fn forget_old_players(&mut self) {
        for old in self.known.handle_leave(self.seats.iter().map(Seat::player)) {
            self.histories.forget(&old.player);
            self.actions.forget_answers(&old.player);
            // Of a player who never acted there is nothing more to keep.
            if old.is_beyond_limit || self.actions.last_action(&old.player) == 0 {
                self.actions.forget(&old.player);
                self.known.forget(&old.player);
            }
        }
    }

    // Messages. Those of a connection that has no seat are dropped, and so are the inputs and actions
    // of players who have come back to a closed room.

    pub(crate) fn handle_input(&mut self, cx: &Context<'_>, conn: Conn, input: Input) {
        if self.ending.is_none() {
            self.movement.handle_input(conn, input, cx.metrics());
        }
    }

    pub(crate) fn handle_replay(&mut self, conn: Conn, inputs: Vec<Input>) {
        self.movement.handle_replay(conn, inputs);
    }

    pub(crate) fn handle_action(&mut self, cx: &mut Context<'_>, conn: Conn, action: Action) {
        if self.ending.is_some() {
            return;
        }
        if self.spectators.contains(conn) {
            let message = "a spectator cannot act".into();
            let rejected =
                ServerMessage::Rejected { id: action.id, code: "spectator".into(), message };
            return cx.outbox.send(RoomOutput::Now(Some(conn), rejected));
        }
        let last_received = self.actions.last_received(conn);
        if let Err(error) = self.actions.handle_action(conn, action) {
            cx.send_error(conn, error.code(), error.to_string());
        } else if self.actions.last_received(conn) > last_received {
            self.latencies.handle_queued(conn, cx.now);
        }
    }

    /// Gives the command back if it may run at once. Otherwise it waits for `poll_command`.
    pub(crate) fn admit_command(
        &mut self,
        cx: &mut Context<'_>,
        conn: Conn,
        command: Command,
    ) -> Option<Command> {
        if command.name == LEAVE_COMMAND && self.spectators.contains(conn) {
            self.dismiss_spectators(cx, vec![conn], &Close::new(close::KICKED, LEFT));
        }
        let player = self.seats.find_by_conn(conn)?.player();
        self.backlog.admit(cx, conn, player, command, &self.actions)
    }

    /// Unlike an action, a command gets no place in the room's order.
    pub(crate) fn run_command(&mut self, cx: &mut Context<'_>, conn: Conn, command: &Command) {
        let Some(seat) = self.seats.find_by_conn(conn) else { return };
        let player = seat.player();
        let name = command.name.as_str();
        let args = command.args.as_deref().map(|args| args.get());
        if name == health::COMMAND {
            self.reports.handle_health(cx, player, args.unwrap_or_default());
        } else if name == LEAVE_COMMAND {
            self.take_seat(cx, &player.clone(), Close::new(close::KICKED, LEFT));
        } else if name == reports::SOUND_DURATION {
            self.reports.handle_sound_duration(cx, conn, args.unwrap_or_default());
        } else if actions::is_engines_own(name) || !cx.hooks.exports(HookKind::Command) {
            cx.send_error(conn, "unknown_command", format!("there is no command `{name}`"));
        } else if let HookResult::Failed(refusal) =
            cx.run_hook(Hook::Command { player, name, args })
        {
            cx.send_error(conn, &refusal.code, refusal.message);
        }
    }

    // The work of a tick.

    pub(crate) fn handle_skipped_ticks(&mut self, ticks: u64) {
        self.movement.handle_skipped_ticks(ticks);
    }

    pub(crate) fn move_characters(&mut self, cx: &mut Context<'_>) {
        self.movement.handle_tick(cx, &self.seats);
    }

    /// Ends a tick: hands its changes to the egress thread, with who may see them.
    pub(crate) fn replicate(&mut self, cx: &mut Context<'_>) {
        let turncoats = self.audience.find_turncoats(cx);
        self.welcome_again(cx, turncoats);
        let written = cx.world.take_written();
        let interest = self.audience.handle_tick(cx, &written);
        cx.outbox.send(RoomOutput::Tick(TickOutput {
            tick: cx.world.tick(),
            changed: written.changed,
            removed: written.removed,
            acks: self.movement.poll_acks(),
            interest,
        }));
    }

    /// Sends a sound or an event to those who may know of its entity.
    pub(crate) fn send_sign(&mut self, cx: &mut Context<'_>, sign: Sign) {
        self.audience.send_sign(cx, sign);
    }

    /// Whether any command or action waits for its turn.
    pub(crate) fn has_queued(&self) -> bool {
        self.backlog.has_commands() || self.actions.has_queued()
    }

    pub(crate) fn poll_command(&mut self, turns: &mut Turns, now: Time) -> Option<(Conn, Command)> {
        self.backlog.poll_command(&self.seats, turns, now)
    }

    /// The next action, which must go to `apply_action` before anything else happens.
    pub(crate) fn poll_action(&mut self, turns: &mut Turns, now: Time) -> Option<(Conn, Action)> {
        self.backlog.poll_action(&self.seats, &mut self.actions, turns, now)
    }

    pub(crate) fn apply_action(&mut self, cx: &mut Context<'_>, conn: Conn, action: Action) {
        let seat = self.seats.find_by_conn(conn).expect("only a seated connection has actions");
        let author = self.known.author(seat.player());
        let extent = self.audience.extent_of(conn, cx.world);
        let result = actions::run(cx, seat, author, &mut self.histories, extent, &action);
        let removed = result.iter().flat_map(|applied| &applied.change.removed);
        let removed: Vec<_> = removed.map(|placed| placed.tile.clone()).collect();
        let answer = self.actions.handle_result(conn, action, result);
        self.latencies.handle_applied(conn, cx.saver.demand());
        if let Reply::Committed(commit) = &answer {
            self.journal.handle_commit(commit, cx.world.time_ms());
            self.charge_traffic(conn, traffic::bytes_of(commit), cx.now);
        }
        actions::send_answer(cx, &self.audience, conn, answer, &removed);
    }

    /// A connection has caused `bytes` to be sent to the others.
    pub(crate) fn charge_traffic(&mut self, conn: Conn, bytes: usize, now: Time) {
        self.backlog.charge(&self.seats, conn, bytes, now);
    }

    pub(crate) fn send_chunks(&mut self, cx: &mut Context<'_>) {
        self.audience.send_chunks(cx, &self.seats, &self.spectators);
    }

    pub(crate) fn refresh_views(&mut self, cx: &mut Context<'_>) {
        self.views.refresh(cx, &self.seats, &self.spectators);
    }

    pub(crate) fn report_resim(&mut self, cx: &Context<'_>) {
        self.reports.handle_tick(cx);
    }

    pub(crate) fn last_resim(&self) -> Option<&ResimTelemetry> {
        self.reports.last_resim()
    }

    // Saving.

    pub(crate) fn last_commit(&self) -> u64 {
        self.actions.last_commit()
    }

    pub(crate) fn last_ticket(&self) -> u64 {
        self.known.last_ticket()
    }

    pub(crate) fn cut_journal(&mut self, room_time_ms: f64) -> SavedJournal {
        self.journal.handle_cut(room_time_ms)
    }

    pub(crate) fn cut_last_inputs(&mut self) -> BTreeMap<u64, u64> {
        let known = self.seats.iter().filter_map(|seat| self.known.get(seat.player()));
        self.movement.handle_cut(known.map(|player| player.ticket))
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        self.known.has_unsaved()
            || self.seats.has_unsaved()
            || self.actions.has_unsaved()
            || self.histories.has_unsaved()
    }

    /// Adds the records that have changed to the save that is being cut.
    pub(crate) fn handle_cut(&mut self, writes: &mut Vec<Write>) {
        let unsaved = self.actions.handle_cut();
        // Three parts share a player's main record.
        let mut changed: BTreeSet<PlayerId> = unsaved.last_actions;
        changed.append(&mut self.known.poll_unsaved());
        changed.append(&mut self.seats.poll_unsaved());
        for player in changed {
            writes.push(write::player(&player, self.record_of(&player)));
        }
        for (player, id) in unsaved.answers {
            writes.push(write::answer(&player, id, self.actions.answer(&player, id)));
        }
        for key in self.histories.poll_unsaved() {
            writes.push(write::step(&key.player, key.stack, key.number, self.histories.step(&key)));
        }
    }

    pub(crate) fn handle_saved(&mut self, room: &RoomInfo, save_seq: u64, now: Time) {
        self.actions.handle_saved();
        while let Some(duration) = self.latencies.poll_answered(save_seq, now) {
            room.series.action_duration.observe(duration.as_secs_f64());
        }
    }

    fn record_of(&self, player: &PlayerId) -> Option<PlayerRecord> {
        Some(PlayerRecord {
            entry: self.known.get(player)?.clone(),
            last_action: self.actions.last_action(player),
            private_commits: self.actions.private_commits(player),
            seat: self.seats.get(player).map(Seat::to_saved),
        })
    }
}

#[cfg(test)]
mod tests;
