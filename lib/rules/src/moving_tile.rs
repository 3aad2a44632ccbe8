//! A tile that has been given a state, such as an open door, and where its collider is at any tick.

use std::collections::BTreeMap;

use wire::{TileId, TileState};

use crate::asset::{AssetState, ColliderKind, TileBox};
use crate::place::Place;
use crate::solid::{Solid, turn};

/// Every tile of a board that has a state. These take the place of their tiles' resting colliders.
pub type MovingTiles = BTreeMap<TileId, MovingTile>;

/// A [`TileState`] with what the present version of the game says about it.
#[derive(Debug, Clone)]
pub struct MovingTile {
    record: TileState,
    collider: TileBox,
    pivot: [f64; 2],
    goal: AssetState,
    is_known: bool,
    ticks: f64,
    reach: f64,
}

impl MovingTile {
    /// A state that the place no longer has leads back to rest.
    pub fn new(record: TileState, place: &Place) -> Self {
        let asset = place.asset(&record.tile.asset);
        let known = asset.state(&record.state);
        let goal = known.cloned().unwrap_or_default();
        let travel = goal.offset[0].hypot(goal.offset[2]).max(record.from[0].hypot(record.from[2]));
        Self {
            collider: asset.collider(ColliderKind::Play),
            pivot: asset.pivot.unwrap_or_default(),
            ticks: goal.seconds * f64::from(place.tick_rate),
            reach: asset.reach_after(travel),
            is_known: known.is_some(),
            goal,
            record,
        }
    }

    pub fn record(&self) -> &TileState {
        &self.record
    }

    /// The name of its state, unless it is on its way to rest.
    pub fn state(&self) -> Option<&str> {
        self.is_known.then_some(&self.record.state)
    }

    /// The first tick at which it has arrived.
    pub fn arrives_at(&self) -> u64 {
        self.record.since.saturating_add(self.ticks.ceil().max(1.0) as u64)
    }

    /// Whether it may ever come within `metres` of a point, seen from above.
    pub fn may_come_near(&self, x: f64, z: f64, metres: f64) -> bool {
        let [own_x, _, own_z] = self.record.tile.position;
        (x - own_x).abs().max((z - own_z).abs()) <= self.reach + metres
    }

    /// Its offset from rest, and then its rotation. [`TileState::from`] has the same form.
    pub fn shift_at(&self, tick: f64) -> [f64; 4] {
        let from = self.record.from;
        let [x, y, z] = self.goal.offset;
        let to = [x, y, z, self.goal.rotation];
        let elapsed = tick - self.record.since as f64;
        if elapsed <= 0.0 {
            return from;
        }
        if elapsed >= self.ticks {
            return to;
        }
        let share = self.goal.curve.at(elapsed / self.ticks);
        [0, 1, 2, 3].map(|part| from[part] + (to[part] - from[part]) * share)
    }

    /// Its play collider, unless that stops nothing.
    pub fn solid_at(&self, tick: f64) -> Option<Solid> {
        let [x, y, z, degrees] = self.shift_at(tick);
        let TileBox { size, offset } = self.collider;
        let [pivot_x, pivot_z] = self.pivot;
        let [arm_x, arm_z] = turn([offset[0] - pivot_x, offset[2] - pivot_z], degrees);
        let offset = [pivot_x + arm_x + x, offset[1] + y, pivot_z + arm_z + z];
        Solid::turned(&self.record.tile, TileBox { size, offset }, degrees)
    }
}
