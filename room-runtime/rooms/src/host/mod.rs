//! An instance's rooms: claiming them, running them and giving them up.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use link::save::{Claim, Pin, Save};
use link::worker::{Conn, Inbound, Outbound};
use link::{Detach, Join};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use telemetry::Log;
use telemetry::events::{RoomDeclined, RoomFenced};
use telemetry::metrics::InstanceMetrics;
use wire::RoomId;
use wire::clock::Time;
use wire::close::{self, Close};

use crate::room::{Room, Shared};
use crate::{Activity, Config, Game, Job, JobResult, RoomData};

/// Connections that may wait for one room to load.
const WAITING_MAX: usize = 4096;

/// What the host needs from the store.
#[derive(Debug)]
pub enum StoreRequest {
    /// Claim the room, and load it. `create` makes it if it does not exist.
    Claim {
        room: RoomId,
        create: bool,
    },
    Save(Save),
    /// Give up a claim without saving.
    Abandon {
        room: RoomId,
        epoch: u64,
    },
}

/// What the store has to say.
#[derive(Debug)]
pub enum StoreReply {
    Loaded {
        room: RoomId,
        claim: Claim,
        data: Box<RoomData>,
    },
    /// The room will not run here. `why` is for those who wait for it.
    NotLoaded {
        room: RoomId,
        why: Detach,
    },
    /// The room does not exist, and was not to be made.
    Missing {
        room: RoomId,
    },
    /// The room's save in flight is durable.
    Saved {
        room: RoomId,
        epoch: u64,
    },
    /// The room's save in flight was refused.
    Fenced {
        room: RoomId,
        epoch: u64,
    },
    /// The room's save in flight keeps failing, while the store takes others.
    Unsavable {
        room: RoomId,
        epoch: u64,
    },
    /// Every room that is pinned to this instance.
    Pins(Vec<Pin>),
    /// A write has failed. The next `Pins` says that the store is back.
    Away,
}

/// Whether the host takes rooms. If it does not, it also gives up those that it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intake {
    Open,
    /// For a worker's restart. Edges try this instance again.
    Paused,
    /// For a drain. Edges try another.
    Closed,
}

/// What the host's thread must pass on.
#[derive(Default)]
pub struct Outputs {
    pub egress: Vec<Outbound>,
    pub store: Vec<StoreRequest>,
    pub jobs: Vec<Job>,
    /// Slow to free, so to be dropped on another thread.
    pub rubbish: Vec<Box<dyn Send>>,
}

/// A room that is loading, running or leaving.
#[derive(Default)]
struct Slot {
    room: Option<Box<Room>>,
    /// Joins that came while the room was loading or leaving.
    waiting: Vec<(Conn, Box<Join>)>,
}

/// Every room of one instance.
pub struct Host {
    shared: Rc<Shared>,
    game: Arc<Game>,
    intake: Intake,
    is_store_up: bool,
    slots: FxHashMap<RoomId, Slot>,
    conns: FxHashMap<Conn, RoomId>,
    /// Rooms that have been called since their last flush.
    touched: FxHashSet<RoomId>,
    outputs: Outputs,
}

impl Host {
    /// A host with no rooms.
    pub fn new(
        game: Arc<Game>,
        config: Config,
        log: Log,
        metrics: Arc<InstanceMetrics>,
        activity: Activity,
    ) -> Self {
        let shared = Rc::new(Shared { config, log, metrics, activity });
        Self {
            shared,
            game,
            intake: Intake::Open,
            is_store_up: true,
            slots: Default::default(),
            conns: Default::default(),
            touched: Default::default(),
            outputs: Default::default(),
        }
    }

    /// Rooms that are loading, running or leaving.
    pub fn rooms(&self) -> impl ExactSizeIterator<Item = &RoomId> {
        self.slots.keys()
    }

    /// Connections that have a seat.
    pub fn players(&self) -> usize {
        self.running().map(|(_, room)| room.connections().count()).sum()
    }

    /// A running room's inner figures.
    pub fn inspect(&self, id: &RoomId) -> Option<Value> {
        Some(self.room(id)?.inspect())
    }

    /// Opens, pauses or closes the host.
    pub fn set_intake(&mut self, intake: Intake) {
        self.intake = intake;
        self.release_unwanted();
    }

    /// Running rooms are saved and loaded again, with their players, to run the new code.
    pub fn set_game(&mut self, game: Arc<Game>) {
        self.game = game;
        self.release_unwanted();
    }

    /// When the next room is due to tick.
    pub fn poll_deadline(&self) -> Option<Time> {
        self.ticking().map(|(_, room)| room.pacer.deadline()).min()
    }

    /// The rooms that are due to tick.
    pub fn due_rooms(&self, now: Time) -> Vec<RoomId> {
        self.ticking()
            .filter(|(_, room)| room.pacer.deadline() <= now)
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// Runs one tick of one room.
    pub fn tick(&mut self, id: &RoomId, now: Time) {
        self.with_room(id, "tick", now, |room| {
            if room.leaving.is_none() {
                room.tick();
            }
        });
    }

    /// Books the time that a tick took, which only the caller can measure.
    pub fn note_tick_cost(&mut self, id: &RoomId, cost: Duration) {
        self.shared.metrics.tick_duration_seconds.observe(cost.as_secs_f64());
        if let Some(room) = self.slots.get_mut(id).and_then(|slot| slot.room.as_mut()) {
            room.tick_cost = (room.tick_cost * 15 + cost) / 16;
        }
    }

    /// Takes one message from the network thread.
    pub fn handle_inbound(&mut self, message: Inbound, now: Time) {
        match message {
            Inbound::Attach(conn, join) => self.attach(conn, join, now),
            Inbound::Message(conn, message) => {
                let Some(id) = self.conns.get(&conn) else { return };
                let Some(room) = self.slots.get_mut(id).and_then(|slot| slot.room.as_mut()) else {
                    return;
                };
                // Inputs and actions only join a queue. What a command does goes out with the next tick.
                let is_command = matches!(message, wire::ClientMessage::Command(_));
                let _in_room = is_command.then(|| self.shared.activity.enter(id, "commands"));
                room.at(now).handle_message(conn, message);
            }
            Inbound::Detach(conn) => self.detach(conn, Outbound::Forget(conn), now),
            Inbound::Expel(conn, why) => self.detach(conn, Outbound::Detach(conn, why), now),
            Inbound::LinkDown(link) => {
                for conn in
                    self.conns.keys().filter(|conn| conn.link == link).copied().collect::<Vec<_>>()
                {
                    self.detach(conn, Outbound::Forget(conn), now);
                }
            }
        }
    }

    /// Takes one reply from the store's thread.
    pub fn handle_store(&mut self, reply: StoreReply, now: Time) {
        match reply {
            StoreReply::Loaded { room, claim, data } => self.start_room(&room, claim, *data, now),
            StoreReply::NotLoaded { room, why } => self.remove(&room, &why, now),
            StoreReply::Missing { room } => {
                // A first join that came meanwhile makes the room anew.
                let waiting = self.slots.remove(&room).map(|slot| slot.waiting).unwrap_or_default();
                for (conn, join) in waiting {
                    match join.ticket {
                        Some(_) => self.turn_away(
                            conn,
                            Detach::Close(Close::new(close::GONE, "the room was deleted")),
                        ),
                        None => self.attach(conn, join, now),
                    }
                }
            }
            StoreReply::Saved { room, epoch } if self.epoch_of(&room) == Some(epoch) => {
                let left = self.with_room(&room, "save", now, |room| {
                    room.handle_saved().then(|| room.leaving.take())
                });
                if let Some(leaving) = left.flatten().flatten() {
                    self.remove(&room, &leaving.why, now);
                }
            }
            StoreReply::Fenced { room, epoch } if self.epoch_of(&room) == Some(epoch) => {
                self.fence(&room, epoch, now)
            }
            StoreReply::Unsavable { room, epoch } if self.epoch_of(&room) == Some(epoch) => {
                // Nothing since its last save was acknowledged, so the next owner loses nothing.
                self.outputs.store.push(StoreRequest::Abandon { room: room.clone(), epoch });
                self.remove(&room, &Detach::Declined { reason: "unsavable".into() }, now);
            }
            StoreReply::Saved { .. } | StoreReply::Fenced { .. } | StoreReply::Unsavable { .. } => {
            }
            StoreReply::Pins(pins) => self.handle_pins(pins, now),
            StoreReply::Away => self.is_store_up = false,
        }
    }

    /// Takes one result from the job pool.
    pub fn handle_job(&mut self, result: JobResult, now: Time) {
        let id = result.job.room.clone();
        if self.epoch_of(&id) == Some(result.job.epoch) {
            self.with_room(&id, "terrain", now, |room| room.handle_job(result));
        }
    }

    /// Ends a run of calls. The caller empties what it gets.
    pub fn poll_outputs(&mut self, now: Time) -> &mut Outputs {
        for id in self.touched.drain() {
            if let Some(room) = self.slots.get_mut(&id).and_then(|slot| slot.room.as_mut()) {
                let _in_room = self.shared.activity.enter(&id, "views");
                room.at(now).flush(&mut self.outputs);
            }
        }
        &mut self.outputs
    }

    fn running(&self) -> impl Iterator<Item = (&RoomId, &Room)> {
        self.slots.iter().filter_map(|(id, slot)| Some((id, &**slot.room.as_ref()?)))
    }

    fn ticking(&self) -> impl Iterator<Item = (&RoomId, &Room)> {
        self.running().filter(|(_, room)| room.leaving.is_none())
    }

    fn room(&self, id: &RoomId) -> Option<&Room> {
        self.slots.get(id)?.room.as_deref()
    }

    fn epoch_of(&self, id: &RoomId) -> Option<u64> {
        Some(self.room(id)?.epoch)
    }

    fn with_room<T>(
        &mut self,
        id: &RoomId,
        system: &'static str,
        now: Time,
        work: impl FnOnce(&mut Room) -> T,
    ) -> Option<T> {
        let room = self.slots.get_mut(id)?.room.as_mut()?;
        let _in_room = self.shared.activity.enter(id, system);
        self.touched.insert(id.clone());
        Some(work(room.at(now)))
    }

    fn refusal(&self) -> Option<Detach> {
        match self.intake {
            Intake::Open => None,
            Intake::Paused => Some(Detach::Retry),
            Intake::Closed => Some(Detach::Declined { reason: "drain".into() }),
        }
    }

    fn turn_away(&mut self, conn: Conn, why: Detach) {
        self.conns.remove(&conn);
        self.outputs.egress.push(Outbound::Detach(conn, why));
    }

    fn attach(&mut self, conn: Conn, join: Box<Join>, now: Time) {
        let id = join.room.clone();
        if !self.slots.contains_key(&id) {
            let is_full = self.slots.len() >= self.shared.config.capacity;
            if let Some(why) =
                self.refusal().or(is_full.then(|| Detach::Declined { reason: "full".into() }))
            {
                return self.turn_away(conn, why);
            }
            self.outputs
                .store
                .push(StoreRequest::Claim { room: id.clone(), create: join.ticket.is_none() });
        }
        self.conns.insert(conn, id.clone());
        let slot = self.slots.entry(id.clone()).or_default();
        if slot.room.as_ref().is_some_and(|room| room.leaving.is_none()) {
            self.with_room(&id, "seats", now, |room| room.handle_attach(conn, join));
        } else if slot.waiting.len() < WAITING_MAX {
            slot.waiting.push((conn, join));
        } else {
            self.turn_away(
                conn,
                Detach::Close(Close::new(close::TRY_LATER, "too many are waiting for this room")),
            );
        }
    }

    fn detach(&mut self, conn: Conn, for_egress: Outbound, now: Time) {
        if let Some(id) = self.conns.remove(&conn) {
            self.slots
                .entry(id.clone())
                .and_modify(|slot| slot.waiting.retain(|(waiting, _)| *waiting != conn));
            self.with_room(&id, "seats", now, |room| room.handle_detach(conn));
            // The egress thread must hear of the connection before it is told to forget it.
            self.poll_outputs(now);
        }
        self.outputs.egress.push(for_egress);
    }

    fn start_room(&mut self, id: &RoomId, claim: Claim, data: RoomData, now: Time) {
        let epoch = claim.epoch;
        let started = self.refusal().map_or(Ok(()), Err).and_then(|()| {
            let _in_room = self.shared.activity.enter(id, "load");
            Room::start(id.clone(), claim, data, self.game.clone(), self.shared.clone(), now)
                .map_err(|failure| {
                    self.shared.log.for_room(id).emit(RoomDeclined { reason: failure.to_string() });
                    Detach::Declined { reason: "the game does not start".into() }
                })
        });
        match started {
            Ok(room) => {
                let slot =
                    self.slots.insert(id.clone(), Slot { room: Some(room), waiting: Vec::new() });
                self.touched.insert(id.clone());
                for (conn, join) in slot.into_iter().flat_map(|slot| slot.waiting) {
                    self.attach(conn, join, now);
                }
            }
            Err(why) => {
                self.outputs.store.push(StoreRequest::Abandon { room: id.clone(), epoch });
                self.remove(id, &why, now);
            }
        }
    }

    fn remove(&mut self, id: &RoomId, why: &Detach, now: Time) {
        let Some(Slot { room, waiting }) = self.slots.remove(id) else { return };
        self.conns.retain(|_, room| room != id);
        // So a join that met an idle room on its way out brings the room straight back.
        let tries_again = room.is_some() && *why == Detach::Retry;
        let lobby = room.map(|room| room.dismantle(why.clone(), &mut self.outputs));
        for (conn, join) in lobby.into_iter().flatten().chain(waiting) {
            if tries_again {
                self.attach(conn, join, now)
            } else {
                self.turn_away(conn, why.clone())
            }
        }
    }

    fn fence(&mut self, id: &RoomId, epoch: u64, now: Time) {
        self.shared.log.for_room(id).emit(RoomFenced { epoch });
        self.remove(id, &Detach::Declined { reason: "fenced".into() }, now);
    }

    fn handle_pins(&mut self, pins: Vec<Pin>, now: Time) {
        self.is_store_up = true;
        let mut pins: FxHashMap<_, _> =
            pins.into_iter().map(|pin| ((pin.room, pin.epoch), pin.orders)).collect();
        // A leaving room's last save may have unpinned it already. Its reply will tell.
        for key in self.ticking().map(|(id, room)| (id.clone(), room.epoch)).collect::<Vec<_>>() {
            match pins.remove(&key) {
                // The room plays on under the orders that it has.
                Some(Err(_unreadable)) => {}
                Some(Ok(orders)) if self.room(&key.0).is_some_and(|room| room.orders == orders) => {
                }
                Some(Ok(orders)) => {
                    _ = self.with_room(&key.0, "orders", now, |room| room.handle_orders(orders))
                }
                None => self.fence(&key.0, key.1, now),
            }
        }
        // A pin outlives its room when a load fails, or when the reply to a claim is lost.
        for (room, epoch) in pins.into_keys().filter(|(room, _)| !self.slots.contains_key(room)) {
            self.outputs.store.push(StoreRequest::Abandon { room, epoch });
        }
        self.release_unwanted();
    }

    fn release_unwanted(&mut self) {
        // A leaving room stands still, so while its last save cannot land it had better play on.
        if !self.is_store_up {
            return;
        }
        let refusal = self.refusal();
        for (id, room) in
            self.slots.iter_mut().filter_map(|(id, slot)| Some((id, slot.room.as_mut()?)))
        {
            match &refusal {
                Some(why) => room.leave(
                    if self.intake == Intake::Closed { "drain" } else { "restart" },
                    why.clone(),
                ),
                None if !Arc::ptr_eq(&room.game, &self.game) => room.leave("reload", Detach::Retry),
                None => continue,
            }
            self.touched.insert(id.clone());
        }
    }
}

#[cfg(test)]
mod tests;
