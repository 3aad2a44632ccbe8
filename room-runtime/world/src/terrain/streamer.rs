//! Decides which chunks a room loads, unloads and rebuilds.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use rules::{Grid, Place};
use telemetry::Log;
use telemetry::events::TerrainJobsMissing;
use telemetry::metrics::InstanceMetrics;
use wire::clock::Time;
use wire::{ChunkKey, EntityId, TILE_CHUNK_CELLS};

use super::builds::{BuildOrder, Builds, JobFailure, Relevance};
use super::rescue::{Ladder, RescueConfig};
use crate::chunks::{BuiltChunk, chunk_distance, chunks_around};
use crate::world::World;

/// In chunks. Clients rely on it to know what they may forget.
const RADIUS_MAX: u32 = 4;
/// Terrain is loaded around this many more chunks, for objects with sight and characters without a player.
const OTHER_ANCHORS_MAX: usize = 32;
/// A tilemap of 1024 × 1024 cells stays loaded whole.
const TILE_CHUNKS_MAX: usize = (1024 / TILE_CHUNK_CELLS).pow(2);

/// The room faults that break terrain.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TerrainFaults {
    pub lose_colliders: bool,
    pub fail_builds: bool,
    pub no_job_pool: bool,
}

impl TerrainFaults {
    fn break_colliders(self) -> bool {
        self.lose_colliders || self.fail_builds
    }
}

/// Keeps the terrain around a room's characters loaded.
///
/// Call `handle_tick` in each tick, and `handle_upkeep` every few. After any `handle_*` call,
/// `poll_order` may have jobs to start. Each comes back through `handle_result`.
pub struct TerrainStreamer {
    radius: u32,
    /// The chunks in which characters stand, and that of the spawn point.
    anchors: BTreeSet<ChunkKey>,
    builds: Builds,
    ladder: Ladder,
    faults: TerrainFaults,
    has_logged_missing_pool: bool,
    log: Log,
    metrics: Arc<InstanceMetrics>,
}

impl TerrainStreamer {
    /// A streamer that has asked for nothing yet.
    pub fn new(
        world: &World,
        config: RescueConfig,
        log: Log,
        metrics: Arc<InstanceMetrics>,
    ) -> Self {
        Self {
            radius: radius_of(world.place()),
            anchors: BTreeSet::new(),
            builds: Builds::default(),
            ladder: Ladder::new(config),
            faults: TerrainFaults::default(),
            has_logged_missing_pool: false,
            log,
            metrics,
        }
    }

    /// Chunks this near a player are built and sent.
    pub fn radius(&self) -> u32 {
        self.radius
    }

    /// Asks for the chunks near the characters, unloads far ones, and applies new overrides.
    pub fn handle_tick(&mut self, world: &mut World, characters: impl Iterator<Item = EntityId>) {
        let anchors = find_anchors(world, characters);
        if anchors != self.anchors {
            self.anchors = anchors;
            self.request_near(world);
            self.unload_far(world);
        }
        world.apply_changed_overrides();
    }

    /// Notices jobs that never answered, and rescue episodes that are over.
    pub fn handle_upkeep(&mut self, world: &World, now: Time) {
        while let Some((key, failure)) = self.builds.find_overdue(now) {
            self.fail(key, &failure, now);
        }
        let lacks_collider =
            |key| world.ground().chunk(key).is_some() && world.chunks().collider(key).is_none();
        self.ladder.handle_tick(now, lacks_collider);
        if self.faults.no_job_pool && !self.has_logged_missing_pool {
            self.has_logged_missing_pool = true;
            self.log.emit(TerrainJobsMissing {});
        }
    }

    /// Takes the result of a job.
    pub fn handle_result(
        &mut self,
        order: BuildOrder,
        result: Result<BuiltChunk, JobFailure>,
        world: &mut World,
        now: Time,
    ) {
        let result = match self.builds.relevance(order) {
            Relevance::Wanted => result,
            Relevance::Stale => Err(JobFailure::Stale),
            Relevance::Unwanted => return,
        };
        match result {
            // The fault also catches a job that started just before it.
            Ok(_) if self.faults.fail_builds => self.fail(order.key, &JobFailure::Stale, now),
            Ok(built) => {
                self.metrics.chunk_builds_total.with_label_values(&["built"]).inc();
                self.builds.handle_built(order.key);
                let has_collider = !self.faults.lose_colliders;
                world.load_chunk(built, has_collider);
            }
            Err(failure) => self.fail(order.key, &failure, now),
        }
    }

    /// A character has been put back on the ground of this chunk.
    pub fn handle_rescue(&mut self, key: ChunkKey, world: &World, now: Time) {
        self.metrics.chunk_rescues_total.inc();
        let remedy = self.ladder.handle_rescue(key, now);
        if let Some(warning) = remedy.warning {
            self.log.emit(warning);
        }
        if let Some(escalation) = remedy.escalation {
            self.log.emit(escalation);
        }
        if remedy.rebuild_chunk {
            self.metrics.chunk_rebuild_requests_total.inc();
            self.builds.request_rebuild(key);
        }
        if remedy.rebuild_place {
            self.metrics.place_rebuilds_total.inc();
            self.builds.mark_running_stale();
            self.rebuild_all(world);
        }
    }

    /// Takes the faults that are in force from here on.
    pub fn handle_faults(&mut self, faults: TerrainFaults, world: &mut World) {
        match (self.faults.break_colliders(), faults.break_colliders()) {
            (false, true) => world.drop_terrain_colliders(),
            (true, false) => self.rebuild_all(world),
            (false, false) | (true, true) => {}
        }
        if !faults.no_job_pool {
            self.has_logged_missing_pool = false;
        }
        self.faults = faults;
    }

    /// The next job to start.
    pub fn poll_order(&mut self, now: Time) -> Option<BuildOrder> {
        if self.faults.no_job_pool {
            return None;
        }
        let order = self.builds.poll_order(now, |key| distance_to(&self.anchors, key))?;
        Some(BuildOrder { must_fail: self.faults.fail_builds, ..order })
    }

    /// The chunks that do not build, each with its attempts so far.
    pub fn failing_chunks(&self) -> impl Iterator<Item = (ChunkKey, u32)> {
        self.builds.failing()
    }

    /// The chunks that players fall through, each with its rescues so far.
    pub fn rescue_chunks(&self) -> impl Iterator<Item = (ChunkKey, u64)> {
        self.ladder.episodes()
    }

    /// One more ring stays than is asked for, so that pacing along a border builds nothing twice.
    fn kept_radius(&self) -> u32 {
        self.radius + 1
    }

    fn request_near(&mut self, world: &World) {
        let grid = world.ground().grid();
        for anchor in &self.anchors {
            for key in chunks_around(*anchor, self.radius) {
                if world.ground().chunk(key).is_none() && grid.contains(grid.first_cell(key)) {
                    self.builds.request(key);
                }
            }
        }
        let kept_radius = self.kept_radius();
        self.builds.retain(|key| distance_to(&self.anchors, key) <= kept_radius);
    }

    fn unload_far(&self, world: &mut World) {
        let distance = |key: &ChunkKey| distance_to(&self.anchors, *key);
        let mut far: Vec<_> =
            world.chunks().keys().filter(|key| distance(key) > self.kept_radius()).collect();
        let is_tilemap = world.ground().grid().side == TILE_CHUNK_CELLS as i64;
        if is_tilemap {
            // Tilemap chunks are small, so they stay until the cap, with room for those asked for.
            let wanted = world.chunks().keys().len() + self.builds.len();
            far.sort_by_cached_key(|key| Reverse((distance(key), *key)));
            far.truncate(wanted.saturating_sub(TILE_CHUNKS_MAX));
        }
        for key in far {
            world.unload_chunk(key);
        }
    }

    /// The old colliders stay until their replacements land.
    fn rebuild_all(&mut self, world: &World) {
        for key in world.chunks().keys() {
            self.builds.request_rebuild(key);
        }
    }

    fn fail(&mut self, key: ChunkKey, failure: &JobFailure, now: Time) {
        self.metrics.chunk_builds_total.with_label_values(&[failure.outcome()]).inc();
        if let Some(event) = self.builds.handle_failure(key, failure, now) {
            self.log.emit(event);
        }
    }
}

fn radius_of(place: &Place) -> u32 {
    let chunks_in_view = (place.view_distance / Grid::of(place).side as f64).ceil();
    (chunks_in_view as u32).clamp(1, RADIUS_MAX)
}

/// An order for each chunk that a room loads while its players are near the spawn, the nearest first.
pub fn spawn_area_orders(place: &Place) -> Vec<BuildOrder> {
    let grid = Grid::of(place);
    let [x, z] = place.spawn;
    let middle = grid.chunk_at(x, z);
    let mut keys = Vec::from_iter(chunks_around(middle, radius_of(place) + 1));
    keys.retain(|key| place.terrain.is_some() && grid.contains(grid.first_cell(*key)));
    keys.sort_by_key(|key| chunk_distance(middle, *key));
    let order = |key| BuildOrder { key, number: 0, is_rebuild: false, must_fail: false };
    keys.into_iter().map(order).collect()
}

fn find_anchors(world: &World, characters: impl Iterator<Item = EntityId>) -> BTreeSet<ChunkKey> {
    let grid = world.ground().grid();
    let [x, z] = world.place().spawn;
    // We insert one by one, because `collect` would sort them all first, and most are the same.
    let mut anchors = BTreeSet::from([grid.chunk_at(x, z)]);
    let chunk_under = |id| {
        let [x, _, z] = world.entities().get(id)?.state.metres();
        Some(grid.chunk_at(x, z))
    };
    for key in characters.filter_map(chunk_under) {
        anchors.insert(key);
    }
    let anchors_max = anchors.len() + OTHER_ANCHORS_MAX;
    for key in world.eyes().chain(world.npcs()).filter_map(chunk_under) {
        if anchors.len() == anchors_max {
            break;
        }
        anchors.insert(key);
    }
    anchors
}

/// The distance from a chunk to the nearest anchor.
fn distance_to(anchors: &BTreeSet<ChunkKey>, key: ChunkKey) -> u32 {
    anchors.iter().map(|anchor| chunk_distance(*anchor, key)).min().unwrap_or(u32::MAX)
}
