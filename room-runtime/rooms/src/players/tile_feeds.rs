//! Sends each connection the states of the tiles that it has. They are motion, and so wait for no save.

use std::collections::BTreeSet;

use link::worker::{Conn, RoomOutput};
use rustc_hash::FxHashMap;
use wire::{ServerMessage, TileId};

use super::vantages::Extent;
use crate::context::Context;

/// The tiles that each connection knows to have a state.
#[derive(Default)]
pub(super) struct TileFeeds(FxHashMap<Conn, BTreeSet<TileId>>);

impl TileFeeds {
    /// Tells a connection how these tiles stand, as far as it may know.
    pub(super) fn send(
        &mut self,
        cx: &mut Context<'_>,
        conn: Conn,
        extent: &Extent,
        tiles: &[TileId],
    ) {
        let mut states = Vec::new();
        let mut removed = Vec::new();
        for &id in tiles {
            match cx.world.moving_tiles().get(&id).map(rules::MovingTile::record) {
                Some(state) if extent.has_tile(&state.tile, cx.world) => {
                    self.0.entry(conn).or_default().insert(id);
                    states.push(state.clone());
                }
                None if self.0.get_mut(&conn).is_some_and(|known| known.remove(&id)) => {
                    removed.push(id)
                }
                Some(_) | None => {}
            }
        }
        if !states.is_empty() || !removed.is_empty() {
            cx.outbox
                .send(RoomOutput::Now(Some(conn), ServerMessage::TileStates { states, removed }));
        }
    }

    /// The connection has ended, or starts afresh.
    pub(super) fn forget(&mut self, conn: Conn) {
        self.0.remove(&conn);
    }
}
