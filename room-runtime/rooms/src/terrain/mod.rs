//! Streams a room's terrain around its players, and repairs it when they fall through.

mod builds;
mod jobs;
mod rescue;

use std::collections::BTreeSet;
use std::sync::Arc;

use link::save::RoomFault;
use rapier3d::prelude::SharedShape;
use rules::Grid;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use telemetry::Log;
use telemetry::events::TerrainJobsMissing;
use telemetry::metrics::InstanceMetrics;
use wire::clock::Time;
use wire::{ChunkKey, TILE_CHUNK_CELLS};

use builds::Builds;
pub(crate) use builds::Start;
use jobs::Built;
pub(crate) use jobs::ChunkCache;
pub use jobs::{Job, JobFailure, JobResult, JobRunner};
use rescue::Ladder;

use crate::RescueConfig;
use crate::world::World;

/// In chunks. Clients rely on it to know what they may forget.
const RADIUS_MAX: u32 = 4;
/// 1024 × 1024 cells.
const TILE_CHUNKS_MAX: usize = (1024 / TILE_CHUNK_CELLS).pow(2);

/// How many chunks lie between two, along the longer axis.
pub(crate) fn distance(a: ChunkKey, b: ChunkKey) -> u32 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1]))
}

/// The square of chunks around one.
pub(crate) fn around([x, z]: ChunkKey, radius: u32) -> impl Iterator<Item = ChunkKey> {
    let reach = radius as i32;
    (-reach..=reach).flat_map(move |dx| (-reach..=reach).map(move |dz| [x + dx, z + dz]))
}

/// The room faults that break terrain.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Faults {
    lose_colliders: bool,
    fail_builds: bool,
    no_pool: bool,
}

pub(crate) struct Terrain {
    /// Chunks this near a player are built and sent.
    pub(crate) radius: u32,
    /// Rises when a chunk or a collider comes, goes or changes.
    pub(crate) version: u64,
    /// The chunks in which players stand.
    anchors: BTreeSet<ChunkKey>,
    shapes: FxHashMap<ChunkKey, SharedShape>,
    builds: Builds,
    ladder: Ladder,
    faults: Faults,
    raised_pool_alarm: bool,
    log: Log,
    metrics: Arc<InstanceMetrics>,
}

impl Terrain {
    pub(crate) fn new(
        world: &World,
        config: RescueConfig,
        log: Log,
        metrics: Arc<InstanceMetrics>,
    ) -> Self {
        let chunks_in_view = (world.place.view_distance / world.ground.grid().side as f64).ceil();
        Self {
            radius: (chunks_in_view as u32).clamp(1, RADIUS_MAX),
            version: 0,
            anchors: BTreeSet::new(),
            shapes: FxHashMap::default(),
            builds: Builds::default(),
            ladder: Ladder::new(config),
            faults: Faults::default(),
            raised_pool_alarm: false,
            log,
            metrics,
        }
    }

    /// The collider of a chunk, for rigid bodies.
    pub(crate) fn shape(&self, key: ChunkKey) -> Option<&SharedShape> {
        self.shapes.get(&key)
    }

    /// Asks for the chunks near `anchors`, and lets go of far ones.
    pub(crate) fn stream_around(&mut self, anchors: BTreeSet<ChunkKey>, world: &mut World) {
        if anchors == self.anchors {
            return;
        }
        self.anchors = anchors;
        let (grid, radius) = (*world.ground.grid(), self.radius);
        for key in self.anchors.iter().flat_map(|anchor| around(*anchor, radius)) {
            if world.ground.chunk(key).is_none() && grid.contains(grid.first_cell(key)) {
                self.builds.request(key, false);
            }
        }
        // One more ring stays, so that pacing along a border builds nothing twice.
        self.builds.retain(|key| nearest(&self.anchors, key) <= radius + 1);

        let mut far: Vec<_> =
            world.generated.keys().map(|key| (nearest(&self.anchors, *key), *key)).collect();
        far.retain(|(distance, _)| *distance > radius + 1);
        if is_tilemap(&grid) {
            // Tilemap chunks are small, so they stay until the cap, with room for those asked for.
            let excess =
                (world.generated.len() + self.builds.len()).saturating_sub(TILE_CHUNKS_MAX);
            far.sort_unstable_by_key(|entry| std::cmp::Reverse(*entry));
            far.truncate(excess);
        }
        for (_, key) in far {
            world.generated.remove(&key);
            world.ground.remove(key);
            self.shapes.remove(&key);
            self.version += 1;
        }
    }

    /// Notices jobs that never answered, and episodes that are over.
    pub(crate) fn handle_tick(&mut self, world: &World, now: Time) {
        while let Some((key, failure)) = self.builds.poll_overdue(now) {
            self.fail(key, &failure, now);
        }
        self.ladder.handle_tick(now, |key| {
            world.ground.chunk(key).is_some() && !self.shapes.contains_key(&key)
        });
        if self.faults.no_pool && !std::mem::replace(&mut self.raised_pool_alarm, true) {
            self.log.emit(TerrainJobsMissing {});
        }
    }

    /// The next job to start, and whether it must fail.
    pub(crate) fn poll_job(&mut self, now: Time) -> Option<(Start, bool)> {
        if self.faults.no_pool {
            return None;
        }
        let start = self.builds.poll_start(now, |key| nearest(&self.anchors, key))?;
        Some((start, self.faults.fail_builds))
    }

    pub(crate) fn handle_result(
        &mut self,
        JobResult { job, built }: JobResult,
        world: &mut World,
        now: Time,
    ) {
        let Some(is_stale) = self.builds.awaits(job.key, job.ticket) else { return };
        match if is_stale { Err(JobFailure::Stale) } else { built } {
            // The fault also catches a job that started just before it.
            Ok(_) if self.faults.fail_builds => self.fail(job.key, &JobFailure::Stale, now),
            Ok(built) => {
                self.metrics.chunk_builds_total.with_label_values(&["built"]).inc();
                self.builds.handle_built(job.key);
                world.generated.insert(job.key, built.chunk.clone());
                self.lay(built, !self.faults.lose_colliders, world);
            }
            Err(failure) => self.fail(job.key, &failure, now),
        }
    }

    /// Lays a chunk again, because its overrides have changed.
    pub(crate) fn handle_overridden(&mut self, key: ChunkKey, world: &mut World) {
        let Some(chunk) = world.generated.get(&key).cloned() else { return };
        let shape = crate::physics::terrain_shape(&chunk, &world.place);
        self.lay(Built { chunk, shape }, self.shapes.contains_key(&key), world);
    }

    fn lay(&mut self, mut built: Built, has_collider: bool, world: &mut World) {
        // A tilemap's collider is a few boxes, so overrides are patched in here and count at once.
        if let Some(chunk) = world.with_overrides(&built.chunk) {
            built = Built {
                shape: crate::physics::terrain_shape(&chunk, &world.place),
                chunk: Arc::new(chunk),
            };
        }
        if has_collider {
            self.shapes.insert(built.chunk.key(), built.shape);
        }
        world.ground.insert(built.chunk, has_collider);
        self.version += 1;
    }

    fn fail(&mut self, key: ChunkKey, failure: &JobFailure, now: Time) {
        self.metrics.chunk_builds_total.with_label_values(&[failure.outcome()]).inc();
        if let Some(event) = self.builds.handle_failure(key, failure, now) {
            self.log.emit(event);
        }
    }

    /// A character has been put back on the ground of this chunk.
    pub(crate) fn handle_rescue(&mut self, key: ChunkKey, world: &World, now: Time) {
        self.metrics.chunk_rescues_total.inc();
        let remedy = self.ladder.handle_rescue(key, now);
        remedy.warning.into_iter().for_each(|event| self.log.emit(event));
        remedy.escalation.into_iter().for_each(|event| self.log.emit(event));
        if remedy.rebuild_chunk {
            self.metrics.chunk_rebuild_requests_total.inc();
            self.builds.request(key, true);
        }
        if remedy.rebuild_place {
            self.metrics.place_rebuilds_total.inc();
            self.builds.mark_running_stale();
            self.rebuild_all(world);
        }
    }

    /// The old colliders stay until their replacements land.
    fn rebuild_all(&mut self, world: &World) {
        world.generated.keys().for_each(|key| self.builds.request(*key, true));
    }

    pub(crate) fn set_faults(&mut self, in_force: &[RoomFault], world: &mut World) {
        let faults = Faults {
            lose_colliders: in_force.contains(&RoomFault::LoseColliders),
            fail_builds: in_force.contains(&RoomFault::FailBuilds),
            no_pool: in_force.contains(&RoomFault::RemoveJobPool),
        };
        let breaks_colliders = |faults: Faults| faults.lose_colliders || faults.fail_builds;
        match (breaks_colliders(self.faults), breaks_colliders(faults)) {
            (false, true) => {
                world.ground.drop_colliders();
                self.shapes.clear();
                self.version += 1;
            }
            (true, false) => self.rebuild_all(world),
            (false, false) | (true, true) => {}
        }
        self.raised_pool_alarm &= faults.no_pool;
        self.faults = faults;
    }

    /// For `inspect`.
    pub(crate) fn describe(&self, world: &World) -> Value {
        let failing = self
            .builds
            .failing()
            .map(|(chunk, attempts)| json!({"chunk": chunk, "attempts": attempts}));
        let rescuing = self
            .ladder
            .episodes()
            .map(|(chunk, rescues)| json!({"chunk": chunk, "rescues": rescues}));
        json!({
            "chunks": world.generated.len(),
            "failingChunks": failing.collect::<Value>(),
            "rescueChunks": rescuing.collect::<Value>(),
        })
    }
}

fn nearest(anchors: &BTreeSet<ChunkKey>, key: ChunkKey) -> u32 {
    anchors.iter().map(|anchor| distance(*anchor, key)).min().unwrap_or(u32::MAX)
}

fn is_tilemap(grid: &Grid) -> bool {
    grid.side == TILE_CHUNK_CELLS as i64
}
