//! Sends each connection the terrain around its character, the nearest chunks first. A spectator gets
//! that around the spawn. Under fog, each gets only what its team has explored.

use std::sync::Arc;

use link::worker::{Conn, RoomOutput};
use rules::Grid;
use rustc_hash::{FxHashMap, FxHashSet};
use wire::{Chunk, ChunkKey};
use world::{chunk_distance, chunks_around};

use super::seats::Seats;
use super::spectators::Spectators;
use super::vantages::{Extent, Vantages};
use crate::context::Context;

/// Chunks sent to one connection in one tick, so that a move does not send them all at once.
const CHUNKS_PER_TICK: usize = 4;

/// A client that names more chunks than this is sent the others again.
const KEPT_MAX: usize = 1024;

/// All that decides which chunks a connection needs.
#[derive(Clone, Copy, PartialEq)]
struct Situation {
    standing_in: ChunkKey,
    terrain_version: u64,
}

#[derive(Default)]
struct Feed {
    sent: FxHashMap<ChunkKey, Arc<Chunk>>,
    /// Its client has yet to say what it has kept through a move.
    is_paused: bool,
    /// What it has kept, until the room has loaded those chunks too.
    kept: FxHashSet<ChunkKey>,
    /// The situation in which the connection last had every chunk.
    complete_in: Option<Situation>,
}

#[derive(Default)]
pub(super) struct ChunkFeeds(FxHashMap<Conn, Feed>);

impl ChunkFeeds {
    pub(super) fn handle_tick(
        &mut self,
        cx: &mut Context<'_>,
        seats: &Seats,
        spectators: &Spectators,
        vantages: &Vantages,
    ) {
        for seat in seats.iter() {
            let (Some(conn), Some(id)) = (seat.conn(), seat.character()) else { continue };
            let Some(character) = cx.world.entities().get(id) else { continue };
            let position = character.state.metres();
            self.0.entry(conn).or_default().send_missing(cx, conn, position, vantages);
        }
        let [x, z] = cx.world.place().spawn;
        for (conn, _) in spectators.iter() {
            self.0.entry(conn).or_default().send_missing(cx, conn, [x, 0.0, z], vantages);
        }
    }

    /// The connection's team has explored more.
    pub(super) fn handle_explored(&mut self, conn: Conn) {
        self.0.entry(conn).or_default().complete_in = None;
    }

    pub(super) fn pause(&mut self, conn: Conn) {
        self.0.entry(conn).or_default().is_paused = true;
    }

    pub(super) fn resume(&mut self, conn: Conn, kept: Vec<ChunkKey>) {
        let feed = self.0.entry(conn).or_default();
        feed.is_paused = false;
        feed.kept = kept.into_iter().take(KEPT_MAX).collect();
    }

    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.0.remove(&conn);
    }
}

impl Feed {
    fn send_missing(
        &mut self,
        cx: &mut Context<'_>,
        conn: Conn,
        [x, _, z]: [f64; 3],
        vantages: &Vantages,
    ) {
        let ground = cx.world.ground();
        let grid = ground.grid();
        let standing_in = grid.chunk_at(x, z);
        let situation = Situation { standing_in, terrain_version: cx.world.terrain_version() };
        if self.is_paused || self.complete_in == Some(situation) {
            return;
        }

        // A client may forget what lies more than one ring beyond the radius.
        let radius = cx.terrain.radius();
        self.sent.retain(|key, _| chunk_distance(standing_in, *key) <= radius + 1);
        self.kept.retain(|key| match ground.chunk(*key) {
            // The game can change a tilemap, and a crash can take that back, so it is sent again.
            Some(chunk) if matches!(**chunk, Chunk::Tilemap(_)) => false,
            _ if chunk_distance(standing_in, *key) > radius + 1 => false,
            Some(chunk) => {
                self.sent.insert(*key, chunk.clone());
                false
            }
            None => true,
        });
        let extent = Extent::of(vantages.get(conn), cx.world);
        let unsent = |key| {
            let whole = ground.chunk(key)?;
            let chunk = match &extent {
                Extent::All => whole.clone(),
                Extent::Within(area) => area.as_ref()?.part_of(whole, grid)?,
            };
            (!self.has_sent(key, &chunk)).then_some(chunk)
        };
        let mut missing: Vec<_> = chunks_around(standing_in, radius).filter_map(unsent).collect();
        let cell = grid.cell_at(x, z);
        missing.sort_by_key(|chunk| squared_distance(grid, chunk.key(), cell));

        self.complete_in = if missing.len() <= CHUNKS_PER_TICK { Some(situation) } else { None };
        for chunk in missing.into_iter().take(CHUNKS_PER_TICK) {
            self.sent.insert(chunk.key(), chunk.clone());
            cx.outbox.send(RoomOutput::Chunk(conn, chunk));
        }
    }

    /// A chunk that was rebuilt to the same content is not sent again.
    fn has_sent(&self, key: ChunkKey, chunk: &Arc<Chunk>) -> bool {
        self.sent.get(&key).is_some_and(|sent| Arc::ptr_eq(sent, chunk) || sent == chunk)
    }
}

/// From a cell to the middle of a chunk, in cells.
fn squared_distance(grid: &Grid, key: ChunkKey, cell: [i64; 2]) -> i64 {
    let first = grid.first_cell(key);
    (0..2).map(|axis| (first[axis] + grid.side / 2 - cell[axis]).pow(2)).sum()
}
