//! What each connection is sent of the world. In a room that hides nothing, that is all of it.

use link::Join;
use link::interest::{Interest, Team};
use link::worker::{Conn, Gated, PAGE_TILES};
use wire::{Commit, EntityId, Tile, TileId};
use world::{World, Written};

use super::chunk_feeds::ChunkFeeds;
use super::seats::Seats;
use super::spectators::Spectators;
use super::tile_feeds::TileFeeds;
use super::vantages::{Extent, Vantages};
use super::witnesses::{Sign, Witnesses, sound_event};
use crate::context::Context;

/// A welcome is `prepare_welcome`, the welcome itself, and `follow_welcome`. Each tick ends with `find_turncoats`,
/// new welcomes for those, and `handle_tick`.
#[derive(Default)]
pub(super) struct Audience {
    vantages: Vantages,
    chunks: ChunkFeeds,
    tiles: TileFeeds,
    witnesses: Witnesses,
}

/// Whether the room works out who sees what. Once it does, it goes on for as long as it is loaded.
///
/// A game of `apiVersion` 1 may have used `concealed` for its own data, so there that alone is not enough.
fn hides_things(cx: &Context<'_>) -> bool {
    let place = cx.world.place();
    let usage = cx.world.sight_usage();
    place.fog
        || place.private_components().next().is_some()
        || usage.has_had_sight()
        || (usage.has_had_concealed() && cx.room.game.api_version() >= 2)
}

impl Audience {
    pub(super) fn chunks(&mut self) -> &mut ChunkFeeds {
        &mut self.chunks
    }

    pub(super) fn join_of(&self, conn: Conn) -> &Join {
        self.vantages.join_of(conn)
    }

    /// Starts a connection afresh, and gives the part of the board that it may have.
    pub(super) fn prepare_welcome(
        &mut self,
        world: &World,
        conn: Conn,
        join: &Join,
        character: Option<EntityId>,
    ) -> Extent {
        self.handle_detach(conn);
        Extent::of(self.vantages.handle_welcome(world, conn, join, character), world)
    }

    /// Sends the states of tiles, and the loops that are playing.
    pub(super) fn follow_welcome(&mut self, cx: &mut Context<'_>, conn: Conn) {
        let tiles: Vec<_> = cx.world.moving_tiles().keys().copied().collect();
        self.tiles.send(cx, conn, &self.extent_of(conn, cx.world), &tiles);

        let hides = hides_things(cx);
        if !hides {
            self.witnesses.handle_open_welcome(conn);
        }
        let sounds = cx.world.agenda().sounds.iter();
        let loops = sounds.filter(|(_, sound)| sound.looping && !(hides && sound.object.is_some()));
        for event in loops.map(|(id, sound)| sound_event(*id, sound)).collect::<Vec<_>>() {
            cx.send_event(Some(conn), event, true);
        }
    }

    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.vantages.handle_detach(conn);
        self.chunks.handle_detach(conn);
        self.tiles.forget(conn);
        self.witnesses.forget(conn);
    }

    pub(super) fn send_sign(&mut self, cx: &mut Context<'_>, sign: Sign) {
        let is_for_all = matches!(&sign, Sign::Sound(_, sound) if sound.object.is_none());
        if hides_things(cx) && !is_for_all {
            self.witnesses.add(sign)
        } else {
            sign.send_to_all(cx)
        }
    }

    /// The room has closed, so no tick will send what waits for one.
    pub(super) fn handle_closed(&mut self, cx: &mut Context<'_>) {
        if hides_things(cx) {
            self.witnesses.handle_tick(cx, &self.vantages);
        }
    }

    /// The part of the board that a connection has.
    pub(super) fn extent_of(&self, conn: Conn, world: &World) -> Extent {
        Extent::of(self.vantages.get(conn), world)
    }

    /// Under fog, each team is told only of the tiles in its area. `removed` are those of the commit.
    pub(super) fn send_commit(
        &self,
        cx: &mut Context<'_>,
        sender: Conn,
        commit: Commit,
        removed: &[Tile],
    ) {
        if !cx.world.place().fog {
            return cx.send_gated(Gated::Commit { sender: Some(sender), commit, readers: None });
        }
        for (extent, readers) in self.vantages.by_extent(cx.world) {
            let is_known = |tile: &&Tile| extent.has_tile(tile, cx.world);
            let commit = Commit {
                added: commit.added.iter().filter(is_known).cloned().collect(),
                removed: removed.iter().filter(is_known).map(|tile| tile.id).collect(),
                ..commit.clone()
            };
            let sender = readers.contains(&sender).then_some(sender);
            cx.send_gated(Gated::Commit { sender, commit, readers: Some(readers) });
        }
    }

    pub(super) fn send_chunks(
        &mut self,
        cx: &mut Context<'_>,
        seats: &Seats,
        spectators: &Spectators,
    ) {
        self.chunks.handle_tick(cx, seats, spectators, &self.vantages);
    }

    /// The connections that are sent this team's area, and no more.
    pub(super) fn within(&self, team: &Team) -> Vec<Conn> {
        self.vantages.within(team)
    }

    /// The connections that need a new welcome, because under fog they have changed teams.
    pub(super) fn find_turncoats(&mut self, cx: &Context<'_>) -> Vec<Conn> {
        let mut changed =
            if hides_things(cx) { self.vantages.refresh(cx.world) } else { Vec::new() };
        changed.retain(|_| cx.world.place().fog);
        changed
    }

    /// Sends what goes beside the entities, and gives what the egress thread must know to send those.
    pub(super) fn handle_tick(&mut self, cx: &mut Context<'_>, written: &Written) -> Interest {
        let tiles: Vec<TileId> = cx.world.drain_tile_states().collect();
        if !tiles.is_empty() {
            for (conn, vantage) in self.vantages.iter() {
                self.tiles.send(cx, conn, &Extent::of(vantage, cx.world), &tiles);
            }
        }
        let vantages = self.vantages.poll_untold();
        if !hides_things(cx) {
            return Interest { vantages, ..Interest::default() };
        }
        let changes = cx.world.update_sight(written, &self.vantages.teams());
        for (team, found) in changes.explored {
            self.send_explored(cx, &team, &found);
        }
        self.witnesses.handle_tick(cx, &self.vantages);
        Interest { vantages, audiences: changes.audiences, keepers: changes.keepers }
    }

    /// The tiles wait for a save, which keeps them in order with the commits.
    fn send_explored(&mut self, cx: &mut Context<'_>, team: &Team, found: &[Tile]) {
        let readers = self.vantages.within(team);
        let ids: Vec<_> = found.iter().map(|tile| tile.id).collect();
        for &conn in &readers {
            self.chunks.handle_explored(conn);
            self.tiles.send(cx, conn, &Extent::All, &ids);
        }
        for page in found.chunks(PAGE_TILES).filter(|_| !readers.is_empty()) {
            cx.send_gated(Gated::Explored(readers.clone(), page.to_vec()));
        }
    }
}
