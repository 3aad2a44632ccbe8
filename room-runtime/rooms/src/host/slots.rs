//! The table of an instance's rooms, of what waits for each, and of the room that each connection is for.

use link::worker::{Conn, LinkId};
use rustc_hash::FxHashMap;
use wire::{Input, RoomId};

use crate::messages::{WaitingErrand, WaitingJoin};
use crate::room::Room;

/// A room that is loading, running or leaving.
#[derive(Default)]
pub(super) struct Slot {
    /// This is `None` while the room is loading.
    pub room: Option<Box<Room>>,
    /// Joins that came while the room was loading or leaving.
    pub waiting: Vec<WaitingJoin>,
    /// The same, of errands.
    pub errands: Vec<WaitingErrand>,
}

impl Slot {
    pub(super) fn is_running(&self) -> bool {
        self.room.as_deref().is_some_and(Room::is_running)
    }

    pub(super) fn keep_inputs(&mut self, conn: Conn, inputs: impl IntoIterator<Item = Input>) {
        if let Some(waiting) = self.waiting.iter_mut().rfind(|waiting| waiting.conn == conn) {
            waiting.add_inputs(inputs);
        }
    }
}

/// A connection is known only for as long as its room has a slot.
#[derive(Default)]
pub(super) struct Slots {
    by_room: FxHashMap<RoomId, Slot>,
    conns: FxHashMap<Conn, RoomId>,
}

impl Slots {
    pub(super) fn ids(&self) -> impl ExactSizeIterator<Item = &RoomId> {
        self.by_room.keys()
    }

    pub(super) fn len(&self) -> usize {
        self.by_room.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_room.is_empty()
    }

    pub(super) fn contains(&self, id: &RoomId) -> bool {
        self.by_room.contains_key(id)
    }

    /// Rooms that are running or leaving.
    pub(super) fn loaded(&self) -> impl Iterator<Item = &Room> {
        self.by_room.values().filter_map(|slot| slot.room.as_deref())
    }

    pub(super) fn loaded_mut(&mut self) -> impl Iterator<Item = &mut Room> {
        self.by_room.values_mut().filter_map(|slot| slot.room.as_deref_mut())
    }

    pub(super) fn running(&self) -> impl Iterator<Item = &Room> {
        self.loaded().filter(|room| room.is_running())
    }

    pub(super) fn running_mut(&mut self) -> impl Iterator<Item = &mut Room> {
        self.loaded_mut().filter(|room| room.is_running())
    }

    pub(super) fn room(&self, id: &RoomId) -> Option<&Room> {
        self.by_room.get(id)?.room.as_deref()
    }

    pub(super) fn room_mut(&mut self, id: &RoomId) -> Option<&mut Room> {
        self.get_mut(id)?.room.as_deref_mut()
    }

    /// Whether the room is loaded here, in this epoch.
    pub(super) fn holds(&self, id: &RoomId, epoch: u64) -> bool {
        self.room(id).is_some_and(|room| room.info().epoch == epoch)
    }

    pub(super) fn get_mut(&mut self, id: &RoomId) -> Option<&mut Slot> {
        self.by_room.get_mut(id)
    }

    /// The room's slot, which is made if there is none.
    pub(super) fn open(&mut self, id: &RoomId) -> &mut Slot {
        self.by_room.entry(id.clone()).or_default()
    }

    /// Takes a slot out, and forgets its connections.
    pub(super) fn remove(&mut self, id: &RoomId) -> Option<Slot> {
        let slot = self.by_room.remove(id)?;
        self.conns.retain(|_, room| room != id);
        Some(slot)
    }

    /// Opens the room's slot for a connection.
    pub(super) fn connect(&mut self, conn: Conn, id: &RoomId) -> &mut Slot {
        self.conns.insert(conn, id.clone());
        self.open(id)
    }

    /// Forgets a connection, and gives its room.
    pub(super) fn disconnect(&mut self, conn: Conn) -> Option<RoomId> {
        self.conns.remove(&conn)
    }

    pub(super) fn find_by_conn(&mut self, conn: Conn) -> Option<(&RoomId, &mut Slot)> {
        let id = self.conns.get(&conn)?;
        Some((id, self.by_room.get_mut(id)?))
    }

    pub(super) fn conns_on(&self, link: LinkId) -> Vec<Conn> {
        self.conns.keys().filter(|conn| conn.link == link).copied().collect()
    }
}
