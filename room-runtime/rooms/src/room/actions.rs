//! Actions, which get one place in the room's one order, and commands, which do not.

use std::time::Duration;

use link::worker::{Conn, Gated, RoomOutput};
use rules::{Change, Edit, Refusal};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use wire::health::{self, HealthReport};
use wire::{Action, Command, Commit, Outcome, PlayerId, ServerMessage, TileId, limits};

use super::Room;
use crate::script::Arg;

/// Once one tick's actions have taken this long the rest wait, and other rooms get a turn.
const WORK_PER_TICK: Duration = Duration::from_millis(5);
const SOUND_DURATION: &str = "engine.soundDuration";
const CLIP_MS_MAX: f64 = 3_600_000.0;

fn text(args: Option<&RawValue>) -> Option<&str> {
    args.map(RawValue::get)
}

impl Room {
    fn send_error(&mut self, conn: Conn, code: &str, message: String) {
        self.send(RoomOutput::Now(Some(conn), ServerMessage::Error { code: code.into(), message }));
    }

    pub(super) fn queue_action(&mut self, at: usize, action: Action) {
        // A client sends its actions again after the welcome, so none before it is needed.
        let is_welcomed =
            |connection: &&mut super::Connection| self.saver.is_durable(connection.welcome_save);
        let Some(connection) = self.players[at].connection.as_mut().filter(is_welcomed) else {
            return;
        };
        let (conn, id, last) =
            (connection.conn, action.id, connection.applied + connection.actions.len() as u64);
        if id <= last {
            return;
        }
        if last - connection.answered >= limits::PENDING_ACTIONS {
            self.send_error(
                conn,
                "busy",
                format!(
                    "action {id} was not processed: {} are unanswered",
                    limits::PENDING_ACTIONS
                ),
            );
        } else if id != last + 1 {
            self.send_error(
                conn,
                "action_gap",
                format!("action {id} was not processed: the next is {}", last + 1),
            );
        } else {
            connection.actions.push_back(action);
        }
    }

    /// Players take turns, starting from another each tick, so a flood delays only its sender.
    pub(super) fn apply_actions(&mut self) {
        let cpu_clock = self.shared.config.script.cpu_clock;
        let (mut started, mut idle_turns) = (None, 0);
        let mut turn = self.world.scalars.tick as usize;
        while idle_turns < self.players.len() {
            turn += 1;
            let at = turn % self.players.len();
            let Some(action) =
                self.players[at].connection.as_mut().and_then(|own| own.actions.pop_front())
            else {
                idle_turns += 1;
                continue;
            };
            idle_turns = 0;
            let started = *started.get_or_insert_with(cpu_clock);
            self.apply_action(at, action);
            self.settle();
            if cpu_clock() >= started + WORK_PER_TICK {
                return;
            }
        }
    }

    fn apply_action(&mut self, at: usize, Action { id, name, args, session }: Action) {
        let player = self.players[at].id.clone();
        let Some(connection) = &mut self.players[at].connection else { return };
        connection.applied = id;
        let (conn, may_edit_board, args) =
            (connection.conn, connection.may_edit_board, text(args.as_deref()));

        let applied = if name.starts_with("engine.") {
            self.edit_board(&player, may_edit_board, &name, args.unwrap_or("null"))
                .map(|change| (change, None))
        } else {
            let result = self.run_staged(
                "onAction",
                &[Arg::Text(player.as_str()), Arg::Text(&name), args.into()],
            );
            let unknown =
                || Err(Refusal::new("unknown_action", format!("there is no action `{name}`")));
            result.unwrap_or_else(unknown).map(|result| (Change::default(), result))
        };

        let label = if applied.is_ok() { "committed" } else { "rejected" };
        self.shared.metrics.actions_total.with_label_values(&[label]).inc();
        let mut outcome = Outcome { id, result: None, code: None, message: None };
        match applied {
            Ok((change, result)) => {
                outcome.result = result.clone();
                self.commit(conn, player.clone(), id, name, change, result);
            }
            Err(Refusal { code, message }) => {
                outcome.code = Some(code.clone());
                outcome.message = Some(message.clone());
                let rejected = ServerMessage::Rejected { id, code, message };
                self.send_gated(Gated::Message(Some(conn), rejected));
            }
        }
        self.ledger.record_answer(&player, outcome, session);
    }

    fn commit(
        &mut self,
        conn: Conn,
        player_id: PlayerId,
        id: u64,
        name: String,
        change: Change,
        result: Option<Value>,
    ) {
        self.meta.commit += 1;
        let added = change.added.into_iter().map(|placed| placed.tile).collect();
        let removed = change.removed.into_iter().map(|placed| placed.tile.id).collect();
        let commit = Commit { seq: self.meta.commit, player_id, id, name, added, removed, result };
        self.send_gated(Gated::Commit { sender: Some(conn), commit });
    }

    fn edit_board(
        &mut self,
        player: &PlayerId,
        is_allowed: bool,
        name: &str,
        args: &str,
    ) -> Result<Change, Refusal> {
        if Edit::is_named(name) && !is_allowed {
            return Err(Refusal::new("forbidden", "this game does not let you edit the board"));
        }
        let edit = Edit::parse(name, args)?;
        let account = &self.ledger.accounts[player];
        let change = edit.plan(
            &self.world.board,
            &account.history,
            account.standing.author,
            TileId(self.meta.last_tile + 1),
        )?;
        if let Edit::Place(tiles) = &edit {
            self.meta.last_tile += tiles.len() as u64;
        }
        self.world.board.apply(&change);
        self.ledger.record_edit(player, edit.reverts(), &change);
        self.saver.note_change(&change);
        Ok(change)
    }

    pub(super) fn handle_command(&mut self, at: usize, Command { name, args }: &Command) {
        let (player, args) = (self.players[at].id.clone(), text(args.as_deref()));
        let Some(conn) = self.players[at].connection.as_ref().map(|connection| connection.conn)
        else {
            return;
        };
        let report = match name.as_str() {
            health::COMMAND => {
                let report = self.health.handle_report(&player, args.unwrap_or_default(), self.now);
                report.map(|report| self.count_health(&report))
            }
            SOUND_DURATION => self.handle_sound_duration(at, args.unwrap_or_default()),
            _ if name.starts_with("engine.") || !self.script.exports_hook("onCommand") => {
                return self.send_error(
                    conn,
                    "unknown_command",
                    format!("there is no command `{name}`"),
                );
            }
            _ => {
                if let Some(Err(refusal)) = self.run_hook(
                    "onCommand",
                    &[Arg::Text(player.as_str()), Arg::Text(name), args.into()],
                ) {
                    self.send_error(conn, &refusal.code, refusal.message);
                }
                return self.settle();
            }
        };
        self.shared
            .metrics
            .client_reports_total
            .with_label_values(&[report.err().unwrap_or("accepted")])
            .inc();
    }

    fn count_health(&self, report: &HealthReport) {
        let metrics = &self.shared.metrics;
        metrics.resim_samples_total.inc_by(report.samples);
        for (class, count) in
            [("drift", report.drift), ("push", report.push), ("skew", report.skew)]
        {
            metrics.resim_mismatches_total.with_label_values(&[class]).inc_by(count);
        }
        metrics.resim_corrections_total.inc_by(report.corrections);
        metrics.resim_deferrals_total.inc_by(report.deferrals);
        metrics.resim_seconds_total.inc_by(report.resim_ms / 1000.0);
        metrics.resim_reported_seconds_total.inc_by(report.window_ms / 1000.0);
    }

    fn handle_sound_duration(&mut self, at: usize, args: &str) -> Result<(), &'static str> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Report {
            clip: String,
            duration_ms: f64,
        }

        if args.len() > 1024 {
            return Err("too_big");
        }
        if !self.players[at]
            .connection
            .as_mut()
            .is_some_and(|own| own.sound_reports.try_spend(self.now))
        {
            return Err("too_many");
        }
        let is_sound = |report: &Report| {
            (1..=limits::NAME_BYTES).contains(&report.clip.len())
                && (1.0..=CLIP_MS_MAX).contains(&report.duration_ms)
        };
        let report = serde_json::from_str(args).ok().filter(is_sound).ok_or("invalid")?;
        if self.world.hears_sounds {
            self.world.learn_clip_length(report.clip, report.duration_ms);
        }
        Ok(())
    }
}
