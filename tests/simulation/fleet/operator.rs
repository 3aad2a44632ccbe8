//! What an operator does to rooms' data and to versions, while the players play.

use link::save::Records;
use rooms::state_record;
use store::VersionOrder;
use wire::RoomId;
use wire::clock::millis;

use super::{Fleet, Promise, Violation};

/// A checkpoint, and what its room held when it was taken.
pub(super) struct Kept {
    room: RoomId,
    checkpoint: u64,
    records: Records,
}

impl Fleet {
    pub(super) fn take_checkpoint(&mut self, room: RoomId) {
        let records = self.store.load(&room).unwrap();
        if let Ok(checkpoint) = self.store.take_checkpoint(&room, millis(self.now)).unwrap() {
            self.kept.push(Kept { room, checkpoint, records });
        }
    }

    /// Writes back the state as it is. That fences the owner, and must lose and repeat nothing.
    pub(super) fn write_state(&mut self, room: RoomId) {
        let records = self.store.load(&room).unwrap();
        let edit = state_record::replacement(state_record::read(&records).unwrap());
        if let Ok(checkpoint) = self.store.edit_records(&room, edit, millis(self.now)).unwrap() {
            self.kept.push(Kept { room, checkpoint, records });
        }
    }

    /// Gives one of the versions a share, or promotes it. Running rooms then change sides.
    pub(super) fn change_share(&mut self) {
        let version = self.rng.choice(&self.games).unwrap().version();
        let share = self.rng.choice([0, 30, 50, 100]);
        self.story.push(format!("  {version} gets {share:?}"));
        let order = VersionOrder { share, blocked: None, guard: None };
        _ = self.store.order_version(version, &order).unwrap();
    }

    /// Rewinds to each checkpoint, in any order. It ends the run, because players are not told.
    pub(super) fn check_checkpoints(&mut self) -> Result<(), Violation> {
        // Each rewind takes a checkpoint too, which must push out none of those to be checked.
        let store = self
            .store
            .with_checkpoints(store::CheckpointPolicy { keep: 100, ..Default::default() });
        self.rng.shuffle(&mut self.kept);
        for Kept { room, checkpoint, records } in &self.kept {
            let rewound = store.rewind(room, *checkpoint, millis(self.now)).unwrap();
            let is_true = rewound.is_ok() && store.load(room).unwrap() == *records;
            Promise::TrueCheckpoint
                .require(is_true, || format!("checkpoint {checkpoint} of {room}: {rewound:?}"))?;
        }
        Ok(())
    }
}
