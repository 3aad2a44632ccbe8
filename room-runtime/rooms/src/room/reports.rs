//! What operators are told of a running room.

use link::inspection::{FailingChunk, RescueChunk, RoomHealth, RoomReport};
use serde_json::json;

use super::Room;

/// A room that takes this share of a core keeps up, but makes the rooms beside it tick late.
const SLOW_DEMAND: f64 = 0.5;

pub(crate) fn inspect(room: &Room) -> RoomReport {
    let resim = room.players.last_resim().and_then(|resim| json!(resim).as_object().cloned());
    let failing = room.terrain.failing_chunks();
    let rescuing = room.terrain.rescue_chunks();
    RoomReport {
        room_id: room.info.id.clone(),
        epoch: room.info.epoch,
        game_version: room.info.game.version().into(),
        tick: room.world.tick(),
        tick_micros: room.pacer.mean_cost().as_secs_f64() * 1e6,
        heap_bytes: room.hooks.heap_bytes(),
        state_bytes: room.hooks.state_bytes(),
        entities: room.world.entities().len(),
        tiles: room.world.board().len(),
        parked_hooks: room.hooks.parked_names(),
        faults: room.orders.faults.clone(),
        resim,
        players: room.players.inspect(&room.world),
        chunks: room.world.chunk_count(),
        failing_chunks: failing.map(|(chunk, attempts)| FailingChunk { chunk, attempts }).collect(),
        rescue_chunks: rescuing.map(|(chunk, rescues)| RescueChunk { chunk, rescues }).collect(),
    }
}

pub(crate) fn health(room: &Room) -> RoomHealth {
    let resim = room.players.last_resim();
    RoomHealth {
        room_id: room.info.id.clone(),
        tick_micros: room.pacer.mean_cost().as_secs_f64() * 1e6,
        rescue_chunks: room.terrain.rescue_chunks().count(),
        failing_chunks: room.terrain.failing_chunks().count(),
        parked_hooks: room.hooks.parked_names(),
        mismatch_pct: resim.map_or(0.0, |resim| resim.mismatch_pct),
        rubber_banding: resim.is_some_and(|resim| resim.hot),
        throttled: room.budget.is_throttled(),
        slow: room.budget.demand() >= SLOW_DEMAND,
        epoch: room.info.epoch,
        players: room.connection_count(),
        faults: room.orders.faults.clone(),
    }
}
