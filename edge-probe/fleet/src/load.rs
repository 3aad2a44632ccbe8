//! How many rooms there are, and where: what placement and the pool decide by.

use std::collections::BTreeMap;

use wire::InstanceId;

/// The rooms that have sockets on one shard, or on all of them.
#[derive(Debug, Clone, Default)]
pub struct Load {
    pub rooms: usize,
    /// Rooms that wait for an instance with space.
    pub unplaced: usize,
    pub by_instance: BTreeMap<InstanceId, InstanceLoad>,
}

/// The rooms whose sockets are sent to one instance.
#[derive(Debug, Clone, Copy, Default)]
pub struct InstanceLoad {
    pub rooms: usize,
    /// Those of them that have lost their owner, and have not been welcomed here yet.
    pub arriving: usize,
}

impl Load {
    pub(crate) fn sum(loads: &[Self]) -> Self {
        let mut total = Self::default();
        for load in loads {
            total.rooms += load.rooms;
            total.unplaced += load.unplaced;
            for (instance, part) in &load.by_instance {
                total.add_to(instance, *part);
            }
        }
        total
    }

    /// Counts a room that was unplaced as one of an instance's.
    pub(crate) fn count_placed(&mut self, instance: &InstanceId, is_moving: bool) {
        // A room does not count as unplaced if its last waiting socket has left since it asked.
        self.unplaced = self.unplaced.saturating_sub(1);
        self.add_to(instance, InstanceLoad { rooms: 1, arriving: usize::from(is_moving) });
    }

    fn add_to(&mut self, instance: &InstanceId, part: InstanceLoad) {
        let whole = self.by_instance.entry(instance.clone()).or_default();
        whole.rooms += part.rooms;
        whole.arriving += part.arriving;
    }
}
