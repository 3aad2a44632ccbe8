//! Where the targets of rays have been of late, so that a shot can be judged as its shooter saw it.
//!
//! It is not saved. After a move, the past begins with the poses that were loaded.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use wire::{EntityId, from_thousandths};

use crate::entity::{Entity, quaternion_of};

/// Where an entity is, and how it is turned.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Placement {
    pub position: [f64; 3],
    pub rotation: [f64; 4],
}

impl Placement {
    pub(crate) fn of(entity: &Entity) -> Self {
        Self { position: entity.state.metres(), rotation: entity.rotation() }
    }

    /// It turns the short way round, and leaves the quaternion's length to its reader.
    fn towards(self, other: Self, share: f64) -> Self {
        let dot: f64 = self.rotation.iter().zip(other.rotation).map(|(a, b)| a * b).sum();
        let mix = |from: f64, to: f64| from + (to - from) * share;
        Self {
            position: [0, 1, 2].map(|axis| mix(self.position[axis], other.position[axis])),
            rotation: [0, 1, 2, 3]
                .map(|part| mix(self.rotation[part], other.rotation[part] * dot.signum())),
        }
    }
}

/// An entity from one tick until its next sample.
struct Sample {
    tick: u64,
    position: [i64; 3],
    rotation: Option<[i16; 4]>,
}

impl Sample {
    fn placement(&self) -> Placement {
        let rotation = quaternion_of(self.rotation.map(|parts| parts.map(i64::from)));
        Placement { position: self.position.map(from_thousandths), rotation }
    }
}

/// Each entity's samples, the oldest first. Only a tick that has written an entity adds one.
#[derive(Default)]
pub(crate) struct Past(FxHashMap<EntityId, VecDeque<Sample>>);

impl Past {
    /// Takes an entity as a tick has left it, and drops what lies before the tick `oldest`.
    pub(crate) fn record(&mut self, id: EntityId, entity: &Entity, tick: u64, oldest: u64) {
        let samples = self.0.entry(id).or_default();
        while samples.get(1).is_some_and(|second| second.tick <= oldest) {
            samples.pop_front();
        }
        let rotation = entity.state.rotation.map(|parts| parts.map(|part| part as i16));
        samples.push_back(Sample { tick, position: entity.state.position, rotation });
    }

    pub(crate) fn forget(&mut self, id: EntityId) {
        self.0.remove(&id);
    }

    /// Where clients draw an entity at a tick, which may lie between two.
    pub(crate) fn at(&self, id: EntityId, tick: f64) -> Option<Placement> {
        let samples = self.0.get(&id)?;
        let next = samples.partition_point(|sample| sample.tick as f64 <= tick);
        let from = samples[next.saturating_sub(1)].placement();
        let Some(to) = samples.get(next) else { return Some(from) };
        // It stood still until the tick before its next sample.
        let share = (tick + 1.0 - to.tick as f64).max(0.0);
        Some(from.towards(to.placement(), share))
    }
}
