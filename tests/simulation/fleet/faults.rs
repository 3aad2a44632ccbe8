//! What a seed does to the fleet.

use std::time::Duration;

use wire::InstanceId;
use wire::clock::Time;

use super::edge::Edge;
use super::network::Way;
use super::players::DAMAGED_ROOM;
use super::{EDGES, Fleet, Violation};

const SECOND: Duration = Duration::from_secs(1);
const FAULTS: usize = 10;
const FAULT_SECONDS_MAX: f64 = 5.0;
/// From the end of the last passing fault to the last answer.
const RECOVERY: Duration = Duration::from_secs(10);
/// The same, behind a lasting partition. An instance gives up a silent link after 15 s, and only
/// then knows that its room is empty. A player may wait out `failover.hold_ms` on top of that.
const RECOVERY_BEHIND_PARTITION: Duration = Duration::from_secs(30);

/// A fault that ends by itself, within five seconds.
#[derive(Debug, Clone, Copy)]
enum Passing {
    Kill,
    Drain,
    Freeze,
    Stall,
    StoreCut,
    SlowStore,
    LostReply,
    FailedCommit,
    Partition,
    OneWayPartition,
    EdgeFreeze,
    EdgeStoreCut,
    EdgeRestart,
    LinkReset,
    Outage,
    /// One edge takes a frozen instance for dead, while the other cannot learn of it.
    SplitVerdict,
    /// A player's network goes black, and it connects again.
    Blackout,
    /// The same, but it goes on from its other device.
    OtherDevice,
    /// A room is told to move to a named instance, which may be in any state.
    HandOver,
    /// An operator's orders, which `operator.rs` describes.
    Checkpoint,
    StateWrite,
    ShareChange,
}

/// A fault that does not end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Lasting {
    StoreCut,
    StoreWedged,
    /// Between one instance and one edge, or all.
    OneWayPartition,
    UnreadableRow,
    UnsavableRoom,
    UnwritableRow,
}

const PASSING: [Passing; 22] = [
    Passing::Kill,
    Passing::Drain,
    Passing::Freeze,
    Passing::Stall,
    Passing::StoreCut,
    Passing::SlowStore,
    Passing::LostReply,
    Passing::FailedCommit,
    Passing::Partition,
    Passing::OneWayPartition,
    Passing::EdgeFreeze,
    Passing::EdgeStoreCut,
    Passing::EdgeRestart,
    Passing::LinkReset,
    Passing::Outage,
    Passing::SplitVerdict,
    Passing::Blackout,
    Passing::OtherDevice,
    Passing::HandOver,
    Passing::Checkpoint,
    Passing::StateWrite,
    Passing::ShareChange,
];

/// A run has one of each group at most, so one instance of the three is always whole.
const LASTING: [&[Lasting]; 3] = [
    &[Lasting::StoreCut, Lasting::StoreWedged],
    &[Lasting::OneWayPartition],
    &[Lasting::UnreadableRow, Lasting::UnsavableRoom, Lasting::UnwritableRow],
];

impl Fleet {
    /// Plays under faults, and checks every promise.
    pub(crate) fn run(&mut self) -> Result<(), Violation> {
        let mut lasting = Vec::new();
        for group in LASTING {
            if self.rng.u8(..4) == 0 {
                lasting.push((self.rng.usize(..FAULTS), group[self.rng.usize(..group.len())]));
            }
        }
        self.players.zeal = 0.08;
        self.run_for(SECOND)?;
        let mut calm_from = self.now;
        for turn in 0..FAULTS {
            let pause = SECOND.mul_f64(self.rng.f64() * 1.5);
            self.run_for(pause)?;
            let until = self.now + SECOND.mul_f64(self.rng.f64() * FAULT_SECONDS_MAX);
            calm_from = calm_from.max(until);
            let fault = PASSING[self.rng.usize(..PASSING.len())];
            self.inject(fault, until);
            for (_, fault) in lasting.iter().filter(|(due, _)| *due == turn) {
                self.inject_lasting(*fault);
            }
        }
        self.run_for(calm_from - self.now)?;

        // Everyone acts once more, so that no broken room goes unnoticed for want of players.
        self.players.zeal = 1.0;
        self.step()?;
        self.players.zeal = 0.0;
        let has_partition = lasting.iter().any(|(_, fault)| *fault == Lasting::OneWayPartition);
        let patience = if has_partition { RECOVERY_BEHIND_PARTITION } else { RECOVERY };
        self.settle(patience)?;
        self.mend_room();
        self.check(patience)?;
        self.check_mail()?;
        self.check_checkpoints()
    }

    fn choose_instance(&mut self) -> Option<InstanceId> {
        self.rng.choice(self.instances.keys()).cloned()
    }

    fn choose_way(&mut self) -> Way {
        if self.rng.bool() { Way::ToEdge } else { Way::ToInstance }
    }

    fn inject(&mut self, fault: Passing, until: Time) {
        let Some(id) = self.choose_instance() else { return };
        let edge = self.rng.usize(..EDGES);
        let room = ["a", "b"][edge].parse().unwrap();
        let way = self.choose_way();
        let now = self.now;
        self.story
            .push(format!("{now:?}: {fault:?} of {id} or edge {edge}, {way:?}, until {until:?}"));
        if matches!(
            fault,
            Passing::Freeze | Passing::Stall | Passing::StoreCut | Passing::SplitVerdict
        ) {
            self.troubled.insert(id.clone());
        }

        let extend = |end: &mut Time| *end = until.max(*end);
        let instance = self.instances.get_mut(&id).unwrap();
        match fault {
            Passing::Kill => instance.is_dead = true,
            Passing::Drain => _ = instance.draining_since.get_or_insert(now),
            Passing::Freeze => extend(&mut instance.paused_until),
            Passing::Stall => instance.stall = (now, until),
            Passing::StoreCut => extend(&mut instance.line.cut_until),
            Passing::SlowStore => {
                self.edges.iter_mut().for_each(|edge| extend(&mut edge.line.slow_until));
                self.instances
                    .values_mut()
                    .for_each(|instance| extend(&mut instance.line.slow_until));
            }
            Passing::LostReply => instance.line.lose_next_reply(),
            Passing::FailedCommit => instance.line.fail_next_commit(),
            Passing::Partition => {
                self.network.block(edge, &id, Way::ToEdge, until);
                self.network.block(edge, &id, Way::ToInstance, until);
            }
            Passing::OneWayPartition => self.network.block(edge, &id, way, until),
            Passing::EdgeFreeze => extend(&mut self.edges[edge].paused_until),
            Passing::EdgeStoreCut => extend(&mut self.edges[edge].line.cut_until),
            Passing::EdgeRestart => self.restart_edge(edge),
            Passing::LinkReset => {
                self.edges[edge].links().for_each(|link| self.network.reset(link, now))
            }
            Passing::Outage => {
                extend(&mut self.outage_until);
                self.edges.iter_mut().for_each(|edge| extend(&mut edge.line.cut_until));
                self.instances
                    .values_mut()
                    .for_each(|instance| extend(&mut instance.line.cut_until));
            }
            Passing::SplitVerdict => {
                instance.paused_until = instance.paused_until.max(now + (until - now) * 3 / 4);
                extend(&mut self.edges[edge].line.cut_until);
            }
            Passing::HandOver => _ = self.store.ask_move(&room, Some(&id)).unwrap(),
            Passing::Checkpoint => self.take_checkpoint(room),
            Passing::StateWrite => self.write_state(room),
            Passing::ShareChange => self.change_share(),
            Passing::Blackout => self.players.black_out(false, &mut self.rng, now),
            Passing::OtherDevice => self.players.black_out(true, &mut self.rng, now),
        }
    }

    fn restart_edge(&mut self, index: usize) {
        for link in self.edges[index].links() {
            self.network.close(link, Way::ToEdge, self.now);
        }
        self.edges[index] = Edge::start(index, self.rules, &self.store);
        self.edges[index].line.cut_until = self.outage_until;
        self.players.handle_edge_death(index);
        self.mail.iter_mut().for_each(|mail| mail.restart_courier(index));
    }

    fn inject_lasting(&mut self, fault: Lasting) {
        let Some(id) = self.choose_instance() else { return };
        self.story.push(format!("{:?}: {fault:?} of {id} or {DAMAGED_ROOM}, for ever", self.now));
        let instance = self.instances.get_mut(&id).unwrap();
        let refuse = |write: &str, column: &str| {
            format!(
                "CREATE TRIGGER damage BEFORE {write} WHEN NEW.{column} = '{DAMAGED_ROOM}'
                 BEGIN SELECT RAISE(ABORT, 'damaged'); END"
            )
        };
        match fault {
            Lasting::StoreCut => {
                instance.line.cut_until = Time::MAX;
                self.troubled.insert(id);
            }
            Lasting::StoreWedged => {
                instance.is_store_wedged = true;
                self.troubled.insert(id);
            }
            Lasting::OneWayPartition => {
                let way = self.choose_way();
                let first_edge = self.rng.usize(..EDGES);
                self.story.push(format!("  {way:?}, for edge {first_edge} and those after it"));
                (first_edge..EDGES).for_each(|edge| self.network.block(edge, &id, way, Time::MAX));
            }
            Lasting::UnreadableRow => self.damage_room(&format!(
                "UPDATE rooms SET faults = '[\"unknown\"]' WHERE id = '{DAMAGED_ROOM}'"
            )),
            Lasting::UnsavableRoom => self.damage_room(&refuse("INSERT ON saves", "room")),
            Lasting::UnwritableRow => self.damage_room(&refuse("UPDATE ON rooms", "id")),
        }
    }

    fn damage_room(&mut self, sql: &str) {
        self.store.execute_raw(sql).unwrap();
        self.players.is_room_damaged = true;
    }

    /// Once the other rooms have shown that they play on, the damaged one shows that it lost nothing.
    fn mend_room(&mut self) {
        if std::mem::take(&mut self.players.is_room_damaged) {
            self.story.push(format!("{:?}: {DAMAGED_ROOM} is mended", self.now));
            self.store
                .execute_raw("DROP TRIGGER IF EXISTS damage; UPDATE rooms SET faults = '[]'")
                .unwrap();
        }
    }
}
