//! The rooms' saves, kept in memory in place of a store.

use std::collections::BTreeMap;

use link::mail::Seen;
use link::save::{Claim, Records, Save};
use rooms::{RoomData, StoreReply};
use wire::RoomId;

#[derive(Default)]
struct Stored {
    claim: Claim,
    records: Records,
    /// When an edge would wake the room, in Unix milliseconds.
    alarm: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Shelf(BTreeMap<RoomId, Stored>);

impl Shelf {
    /// Makes a room, unless there is one. `options` is JSON.
    pub(crate) fn create(&mut self, room: &RoomId, options: String, is_trusted: bool) {
        let claim = Claim { incarnation: "test".into(), options, is_trusted, ..Claim::default() };
        self.0.entry(room.clone()).or_insert(Stored { claim, ..Stored::default() });
    }

    pub(crate) fn rooms(&self) -> impl Iterator<Item = &RoomId> {
        self.0.keys()
    }

    pub(crate) fn records(&self, room: &RoomId) -> &Records {
        static NONE: Records = Records::new();
        self.0.get(room).map_or(&NONE, |stored| &stored.records)
    }

    pub(crate) fn data(&self, room: &RoomId) -> RoomData {
        let format = self.0.get(room).map_or(0, |stored| stored.claim.format);
        RoomData::restore(format, self.records(room).clone()).expect("this build wrote the records")
    }

    /// How far a room's history has come.
    pub(crate) fn seen(&self, room: &RoomId) -> Seen {
        let Claim { epoch, save_seq, .. } = self.0[room].claim;
        Seen { epoch, save_seq }
    }

    pub(crate) fn claim(&mut self, room: RoomId) -> StoreReply {
        let data = Box::new(self.data(&room));
        let Some(Stored { claim, .. }) = self.0.get_mut(&room) else {
            return StoreReply::Missing { room };
        };
        claim.epoch += 1;
        claim.outbox.save_seq = claim.save_seq;
        StoreReply::Loaded { room, claim: claim.clone(), data }
    }

    pub(crate) fn save(&mut self, save: &Save) -> StoreReply {
        let stored = self.0.get_mut(&save.room).expect("only a claimed room is saved");
        save.apply_to(&mut stored.records);
        stored.claim.save_seq = save.seq;
        stored.claim.format = save.format;
        stored.alarm = save.mail.alarm.unwrap_or(stored.alarm);
        StoreReply::Saved { room: save.room.clone(), epoch: save.epoch }
    }

    /// The first alarm of a room that `is_asleep`, in Unix milliseconds.
    pub(crate) fn next_alarm(&self, is_asleep: impl Fn(&RoomId) -> bool) -> Option<(u64, RoomId)> {
        let sleeping = self.0.iter().filter(|(room, _)| is_asleep(room));
        sleeping.filter_map(|(room, stored)| Some((stored.alarm?, room.clone()))).min()
    }

    /// The room's next save sets the alarm again, if it has another.
    pub(crate) fn take_alarm(&mut self, room: &RoomId) {
        self.0.entry(room.clone()).and_modify(|stored| stored.alarm = None);
    }
}
