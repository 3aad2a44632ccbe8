//! Seats: joining, coming back, dropping out and leaving.

use std::time::Duration;

use link::worker::{BoardPages, Conn, Gated, RoomOutput};
use link::{Detach, Join, Ticket};
use rules::{BoardAccess, Footing};
use serde_json::Value;
use telemetry::events::RoomClosed;
use wire::close::{self, Close};
use wire::{PlayerId, ServerMessage, Welcome, limits};

use super::{Connection, LineBudget, Player, Room};
use crate::ledger::Seat;
use crate::precedence::Precedence;
use crate::script::Arg;

/// After a move, a player who has not come back in this time counts as disconnected.
const RETURN_GRACE: Duration = Duration::from_secs(5);
/// A new room's first players wait this long, at most, for the ground that they will stand on.
const LOBBY_WAIT: Duration = Duration::from_millis(500);
/// New characters stand on a square of this many metres a side around the spawn point.
const SPAWN_SIDE: u64 = 8;

fn ms(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

impl Room {
    pub(super) fn restore_seats(&mut self) {
        let (now_ms, rejoin) = (self.world.scalars.time_ms, self.shared.config.rejoin);
        let seats = self
            .ledger
            .accounts
            .iter()
            .filter_map(|(id, account)| Some((id.clone(), account.standing.seat.clone()?)));
        let mut seats: Vec<_> = seats.collect();
        seats.sort_by_key(|(_, seat)| seat.number);
        for (id, seat) in seats {
            let absent_until_ms = seat
                .away_since_ms
                .map_or(now_ms + ms(RETURN_GRACE.min(rejoin)), |since| since + ms(rejoin));
            self.show_seat(&id, &seat);
            self.players.push(Player {
                id,
                entity: seat.entity,
                connection: None,
                absent_until_ms,
                ticks_without_input: 0,
            });
        }
    }

    pub(crate) fn handle_attach(&mut self, conn: Conn, join: Box<Join>) {
        let is_newcomer = !self.players.iter().any(|player| player.id == join.player);
        if is_newcomer && self.awaits_ground() {
            self.lobby.push((conn, join));
        } else if let Err(close) = self.join(conn, &join) {
            // The reason may be a lock or a seat that a crash would take back.
            self.send(RoomOutput::Refused { conn });
            self.send_gated(Gated::Detach(conn, Detach::Close(close)));
        }
        self.settle();
    }

    fn awaits_ground(&self) -> bool {
        self.world.place.terrain.is_some()
            && self.now < self.started + LOBBY_WAIT
            && self
                .spawn_points(0)
                .any(|(x, z)| self.world.ground.footing(x, z) == Footing::Unknown)
    }

    pub(super) fn admit_lobby(&mut self) {
        if !self.lobby.is_empty() && self.leaving.is_none() && !self.awaits_ground() {
            for (conn, join) in std::mem::take(&mut self.lobby) {
                self.handle_attach(conn, join);
            }
        }
    }

    fn spawn_points(&self, first: u64) -> impl Iterator<Item = (f64, f64)> + use<> {
        let [x, z] = self.world.place.spawn;
        // From the middle outwards, in the middle of a cell.
        let offset = |step: u64| {
            (0.5 + (step % SPAWN_SIDE / 2) as f64) * if step.is_multiple_of(2) { 1.0 } else { -1.0 }
        };
        (first..first + SPAWN_SIDE * SPAWN_SIDE)
            .map(move |at| (x + offset(at), z + offset(at / SPAWN_SIDE)))
    }

    fn spawn_position(&self) -> [f64; 3] {
        let mut open =
            self.spawn_points(self.players.len() as u64).filter_map(|(x, z)| {
                match self.world.ground.footing(x, z) {
                    Footing::Firm(height) | Footing::Hollow(height) => Some([x, height, z]),
                    Footing::Wall | Footing::Unknown => None,
                }
            });
        let [x, z] = self.world.place.spawn;
        open.next().unwrap_or([x, 0.0, z])
    }

    /// Whether the room is open to this socket, and how it stands to its player's last one.
    fn check_socket(&self, join: &Join) -> Result<Precedence, Close> {
        if self.meta.closed {
            return Err(Close::new(close::GONE, "the room is closed"));
        }
        if !self.is_created() {
            return Err(Close::new(close::REFUSED, "the game's onCreate failed or refused"));
        }
        if join.ticket.as_ref().is_some_and(|ticket| ticket.incarnation != self.incarnation) {
            return Err(Close::new(close::GONE, "the room was deleted, or restored from a backup"));
        }
        let Some(last) = self.ledger.standing(&join.player) else { return Ok(Precedence::Newer) };
        let is_last_present = last.seat.as_ref().is_some_and(|seat| seat.away_since_ms.is_none());
        match (Precedence::of(join, last), &last.kick_reason) {
            (Precedence::Older, _) if join.ticket.is_some() || is_last_present => Err(replaced()),
            // Only the clocks of two edges speak against it, and no one else has the seat.
            (Precedence::Older, _) => {
                Err(Close::new(close::TRY_LATER, "this player has connected again since"))
            }
            (Precedence::Same, Some(reason)) => Err(Close::new(close::KICKED, reason)),
            (precedence, _) => Ok(precedence),
        }
    }

    fn join(&mut self, conn: Conn, join: &Join) -> Result<(), Close> {
        let is_same_socket = self.check_socket(join)? == Precedence::Same;
        let ticket = match (self.ledger.standing(&join.player), &join.ticket) {
            (Some(last), _) if is_same_socket => last.ticket,
            (_, Some(ticket)) => ticket.number,
            (_, None) => self.meta.last_ticket + 1,
        };
        let found = self.players.iter().position(|player| player.id == join.player);
        let at = found.map_or_else(|| self.take_seat(join, ticket), Ok)?;
        self.meta.last_ticket = self.meta.last_ticket.max(ticket);
        // Of two attachments of one socket, either may be the stale one, and only its edge can tell.
        let why = if is_same_socket { Detach::Retry } else { Detach::Close(replaced()) };
        self.end_connection(at, why);

        let standing = self.ledger.standing_mut(&join.player, ticket);
        standing.ticket = ticket;
        standing.opened_at_micros = join.opened_at_micros;
        standing.kick_reason = None;
        let was_away = self.update_seat(&join.player, |seat| {
            seat.claims = join.claims.to_string();
            seat.away_since_ms.take().is_some()
        });
        if was_away {
            self.run_hook("onReconnect", &[Arg::Text(join.player.as_str())]);
        }
        self.welcome(at, conn, join, ticket);
        Ok(())
    }

    fn take_seat(&mut self, join: &Join, number: u64) -> Result<usize, Close> {
        let is_seated = |id: &PlayerId| self.players.iter().any(|player| player.id == *id);
        let reserved = &self.orders.reserved;
        let kept = if reserved.contains(&join.player) {
            0
        } else {
            reserved.iter().filter(|id| !is_seated(id)).count()
        };
        if self.world.scalars.locked {
            return Err(Close::new(close::FULL, "the room is locked"));
        }
        if self.players.len() + kept >= self.game.seats(self.shared.config.max_players) {
            return Err(Close::new(close::FULL, "the room is full"));
        }

        let position = self.world.place.terrain.as_ref().map(|_| self.spawn_position());
        let entity = position.map(|position| self.world.spawn_character(&join.player, position));
        let seat = Seat { number, entity, claims: join.claims.to_string(), away_since_ms: None };
        self.show_seat(&join.player, &seat);
        if let Some(Err(refusal)) = self.run_staged("onJoin", &[Arg::Text(join.player.as_str())]) {
            self.tell_script("unseat", &[Arg::Text(join.player.as_str())]);
            entity.into_iter().for_each(|id| self.world.despawn(id));
            return Err(Close::new(close::REFUSED, refusal.to_string()));
        }

        self.ledger.standing_mut(&join.player, number).seat = Some(seat);
        self.players.push(Player {
            id: join.player.clone(),
            entity,
            connection: None,
            absent_until_ms: 0.0,
            ticks_without_input: 0,
        });
        Ok(self.players.len() - 1)
    }

    fn welcome(&mut self, at: usize, conn: Conn, join: &Join, number: u64) {
        let (account, entity) = (&self.ledger.accounts[&join.player], self.players[at].entity);
        let last_action = account.standing.last_action;
        let welcome = Box::new(Welcome {
            room_id: self.id.clone(),
            player_id: join.player.clone(),
            entity,
            incarnation: self.incarnation.clone(),
            epoch: self.epoch,
            tick: self.world.scalars.tick,
            tick_rate: self.world.place.tick_rate,
            game_version: self.game.version().into(),
            place: self.game.place_json.clone(),
            commit: self.meta.commit,
            last_action,
            max_pending: limits::PENDING_ACTIONS,
            outcomes: account.answers.values().map(|answer| answer.outcome.clone()).collect(),
        });
        let sessions = account.sessions();
        let ticket = Ticket { incarnation: self.incarnation.clone(), number };
        self.send(RoomOutput::Seated { conn, encoding: join.encoding, entity });
        self.send_gated(Gated::Welcome {
            conn,
            ticket,
            welcome,
            sessions,
            board: BoardPages::new(self.world.board.snapshot()),
        });
        for (id, sound) in
            self.world.agenda.clone().sounds.iter().filter(|(_, sound)| sound.looping)
        {
            self.send(RoomOutput::Now(
                Some(conn),
                ServerMessage::Event { name: "engine.sound".into(), data: sound.describe(*id) },
            ));
        }

        let may_edit_board = match self.world.place.edit_board {
            BoardAccess::Anyone => true,
            BoardAccess::Builders => join.claims["builder"] == true,
            BoardAccess::Nobody => false,
        };
        self.players[at].connection = Some(Connection {
            conn,
            may_edit_board,
            inputs: Default::default(),
            actions: Default::default(),
            view: Default::default(),
            chunks: Default::default(),
            chunks_as_of: Default::default(),
            welcome_save: self.saver.demand_save(),
            applied: last_action,
            saving: last_action,
            answered: last_action,
            sound_reports: LineBudget::new(self.now),
        });
        self.empty_since = None;
    }

    /// A connection has ended. Its player keeps the seat for a while.
    pub(crate) fn handle_detach(&mut self, conn: Conn) {
        self.lobby.retain(|(waiting, _)| *waiting != conn);
        let Some(at) = self.seat_of(conn) else { return };
        self.players[at].connection = None;
        if self.leaving.is_none() {
            self.mark_away(at);
            self.settle();
        }
    }

    fn mark_away(&mut self, at: usize) {
        let (id, now_ms) = (self.players[at].id.clone(), self.world.scalars.time_ms);
        self.players[at].absent_until_ms = now_ms + ms(self.shared.config.rejoin);
        self.update_seat(&id, |seat| seat.away_since_ms.replace(now_ms).is_some());
        self.run_hook("onDisconnect", &[Arg::Text(id.as_str())]);
    }

    pub(super) fn tend_seats(&mut self) {
        self.admit_lobby();
        let now_ms = self.world.scalars.time_ms;
        while let Some(at) = self
            .players
            .iter()
            .position(|player| player.connection.is_none() && player.absent_until_ms <= now_ms)
        {
            let seat = self
                .ledger
                .standing(&self.players[at].id)
                .and_then(|standing| standing.seat.as_ref());
            match seat.map(|seat| seat.away_since_ms) {
                Some(None) => self.mark_away(at),
                Some(Some(_)) | None => self.give_up_seat(at),
            }
        }

        if self.connections().next().is_none() && self.lobby.is_empty() {
            let empty_since = *self.empty_since.get_or_insert(self.now);
            if self.meta.closed || self.now >= empty_since + self.shared.config.idle {
                self.leave(if self.meta.closed { "closed" } else { "idle" }, Detach::Retry);
            }
        }
    }

    fn give_up_seat(&mut self, at: usize) {
        let id = self.players[at].id.clone();
        self.run_hook("onLeave", &[Arg::Text(id.as_str())]);
        self.unseat(at);
        self.ledger.handle_leave();
    }

    fn unseat(&mut self, at: usize) {
        let player = self.players.remove(at);
        self.tell_script("unseat", &[Arg::Text(player.id.as_str())]);
        player.entity.into_iter().for_each(|id| self.world.despawn(id));
        self.ledger.standing_mut(&player.id, 0).seat = None;
    }

    /// The edge hears of it only once its reason is durable, and after the answers that were due.
    fn end_connection(&mut self, at: usize, why: Detach) {
        if let Some(connection) = self.players[at].connection.take() {
            self.send_gated(Gated::Detach(connection.conn, why));
        }
    }

    pub(super) fn kick(&mut self, id: &PlayerId, reason: String) {
        if let Some(at) = self.players.iter().position(|player| player.id == *id) {
            let close = Close::new(close::KICKED, reason);
            self.ledger.standing_mut(id, 0).kick_reason = Some(close.reason.clone());
            self.end_connection(at, Detach::Close(close));
            self.give_up_seat(at);
        }
    }

    pub(super) fn close(&mut self, result: Value) {
        if std::mem::replace(&mut self.meta.closed, true) {
            return;
        }
        self.log_fact(RoomClosed { result });
        // Players see how it ended before their sockets close.
        self.refresh_views();
        for at in (0..self.players.len()).rev() {
            self.end_connection(at, Detach::Close(Close::new(close::GONE, "the room is closed")));
            self.unseat(at);
        }
        self.leave("closed", Detach::Close(Close::new(close::GONE, "the room is closed")));
    }

    fn update_seat(&mut self, id: &PlayerId, update: impl FnOnce(&mut Seat) -> bool) -> bool {
        let Some(seat) = &mut self.ledger.standing_mut(id, 0).seat else { return false };
        let (answer, seat) = (update(seat), seat.clone());
        self.show_seat(id, &seat);
        answer
    }

    /// Brings the script's `player` object up to date.
    fn show_seat(&mut self, id: &PlayerId, seat: &Seat) {
        let entity = seat.entity.map(|entity| entity.to_string());
        let connected = Arg::Number(f64::from(seat.away_since_ms.is_none()));
        self.tell_script(
            "seat",
            &[Arg::Text(id.as_str()), Arg::Text(&seat.claims), entity.as_deref().into(), connected],
        );
    }
}

fn replaced() -> Close {
    Close::new(close::REPLACED, "replaced by a newer connection")
}
