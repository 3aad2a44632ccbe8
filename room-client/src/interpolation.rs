//! Shows other entities a little in the past, between two states that have really arrived.

use std::collections::{BTreeMap, VecDeque};

use wire::{Entities, EntityId};

/// This reaches back past the delay even when several states arrive at once.
const SAMPLES_MAX: usize = 16;

#[derive(Debug, Clone, Copy)]
struct Sample {
    tick: f64,
    position: [f64; 3],
}

/// The latest positions of each entity, the oldest first.
#[derive(Debug, Default)]
pub(crate) struct Tracks(BTreeMap<EntityId, VecDeque<Sample>>);

impl Tracks {
    pub(crate) fn handle_state(&mut self, tick: u64, entities: &Entities) {
        let tick = tick as f64;
        for (id, entity) in entities {
            let track = self.0.entry(*id).or_default();
            let position = entity.metres();
            if let Some(last) = track.back().copied() {
                if last.position == position {
                    continue;
                }
                // States tell only of changes, so the entity stood still until the tick before.
                if last.tick < tick - 1.0 {
                    track.push_back(Sample { tick: tick - 1.0, position: last.position });
                }
            }
            track.push_back(Sample { tick, position });
            track.drain(..track.len().saturating_sub(SAMPLES_MAX));
        }
        if self.0.len() > entities.len() {
            self.0.retain(|id, _| entities.contains_key(id));
        }
    }

    pub(crate) fn position(&self, id: EntityId, tick: f64) -> Option<[f64; 3]> {
        let track = self.0.get(&id)?;
        let next = track.partition_point(|sample| sample.tick <= tick);
        let from = track.get(next.saturating_sub(1))?;
        let to = track.get(next).or(track.back())?;
        let share = ((tick - from.tick) / (to.tick - from.tick).max(1.0)).clamp(0.0, 1.0);
        Some(
            [0, 1, 2].map(|axis| {
                from.position[axis] + (to.position[axis] - from.position[axis]) * share
            }),
        )
    }
}

#[cfg(test)]
mod tests {
    use wire::EntityState;

    use super::*;

    #[test]
    fn an_entity_rests_until_the_tick_before_it_moved_and_never_overshoots() {
        let mut tracks = Tracks::default();
        for (tick, x) in [(10, 0), (20, 1000), (21, 3000)] {
            tracks.handle_state(
                tick,
                &[(EntityId(1), EntityState { position: [x, 0, 0], ..Default::default() })].into(),
            );
        }
        let x_at = |tick: f64| tracks.position(EntityId(1), tick).unwrap()[0];
        assert_eq!([0.0, 15.0, 19.5, 20.25, 99.0].map(x_at), [0.0, 0.0, 0.5, 1.5, 3.0]);
    }
}
