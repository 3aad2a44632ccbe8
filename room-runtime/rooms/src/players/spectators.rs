//! Those who watch. They have no seat, no character and no actions, and nothing of them is saved.

use link::Join;
use link::worker::Conn;
use script::{Hook, HookKind};
use wire::PlayerId;
use wire::close::{self, Close};

use super::admission;
use super::seats::Seats;
use crate::context::Context;
use crate::hooks::HookResult;

/// One player may watch on several connections, and the game then sees one spectator.
#[derive(Default)]
pub(super) struct Spectators(Vec<(Conn, PlayerId)>);

impl Spectators {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Conn, &PlayerId)> {
        self.0.iter().map(|(conn, player)| (*conn, player))
    }

    pub(super) fn conns_of(&self, player: &PlayerId) -> Vec<Conn> {
        self.iter().filter(|(_, other)| *other == player).map(|(conn, _)| conn).collect()
    }

    pub(super) fn contains(&self, conn: Conn) -> bool {
        self.iter().any(|(other, _)| other == conn)
    }

    pub(super) fn admit(
        &mut self,
        cx: &mut Context<'_>,
        conn: Conn,
        join: &Join,
        seats: &Seats,
    ) -> Result<(), Close> {
        if self.len() >= cx.config().max_spectators {
            return Err(Close::new(close::FULL, "the room has too many spectators"));
        }
        let player = &join.player;
        let has_hook = cx.hooks.exports(HookKind::Spectate);
        // A game that knows nothing of spectators may keep its rooms private in `onJoin`.
        if !has_hook && cx.hooks.exports(HookKind::Join) && seats.get(player).is_none() {
            admission::rehearse_join(cx, join)?;
        }
        self.0.push((conn, player.clone()));
        cx.hooks.set_spectator(player, Some(&join.claims.to_string()), cx.now);
        if let HookResult::Failed(refusal) = cx.run_staged(Hook::Spectate { player }) {
            self.remove(cx, conn);
            return Err(Close::new(close::REFUSED, refusal.to_string()));
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, cx: &mut Context<'_>, conn: Conn) {
        let Some(index) = self.iter().position(|(other, _)| other == conn) else { return };
        let (_, player) = self.0.swap_remove(index);
        if self.conns_of(&player).is_empty() {
            cx.hooks.set_spectator(&player, None, cx.now);
        }
    }
}
