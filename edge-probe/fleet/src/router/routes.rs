//! The routes of one shard, and the counts that control is told of them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use wire::{InstanceId, RoomId};

use super::route::Route;
use super::sockets::SocketId;
use crate::load::{InstanceLoad, Load};

/// A room has a route for exactly as long as it has a socket.
#[derive(Default)]
pub(super) struct Routes {
    routes: FxHashMap<RoomId, Route>,
    /// Rooms with a socket that has not been welcomed.
    unsettled: BTreeSet<RoomId>,
    /// How many routes lead to each instance. No count is 0.
    targets: BTreeMap<InstanceId, usize>,
}

impl Routes {
    pub(super) fn get(&self, room: &RoomId) -> Option<&Route> {
        self.routes.get(room)
    }

    pub(super) fn unsettled(&self) -> &BTreeSet<RoomId> {
        &self.unsettled
    }

    pub(super) fn moving_rooms(&self) -> impl Iterator<Item = &RoomId> {
        self.routes.iter().filter(|(_, route)| route.is_moving()).map(|(room, _)| room)
    }

    pub(super) fn load(&self) -> Load {
        let mut unplaced = 0;
        let mut arrivals: BTreeMap<&InstanceId, usize> = BTreeMap::new();
        for route in self.unsettled.iter().map(|room| &self.routes[room]) {
            match route.target() {
                None => unplaced += 1,
                Some(target) if route.is_moving() => *arrivals.entry(target).or_default() += 1,
                Some(_) => {}
            }
        }
        let by_instance = self.targets.iter().map(|(instance, rooms)| {
            let arriving = arrivals.get(instance).copied().unwrap_or(0);
            (instance.clone(), InstanceLoad { rooms: *rooms, arriving })
        });
        Load { rooms: self.routes.len(), unplaced, by_instance: by_instance.collect() }
    }

    pub(super) fn add_socket(&mut self, room: &RoomId, id: SocketId) {
        self.routes.entry(room.clone()).or_insert_with(Route::new).add_socket(id);
        self.mark_unsettled(room);
    }

    pub(super) fn remove_socket(&mut self, room: &RoomId, id: SocketId) {
        let route = self.routes.get_mut(room).expect("a socket's room has a route");
        route.remove_socket(id);
        if route.sockets().is_empty() {
            let target = route.target().cloned();
            self.routes.remove(room);
            self.unsettled.remove(room);
            self.recount(target, None);
        }
    }

    pub(super) fn mark_unsettled(&mut self, room: &RoomId) {
        assert!(self.routes.contains_key(room), "an unsettled room has a route");
        self.unsettled.insert(room.clone());
    }

    pub(super) fn mark_settled(&mut self, room: &RoomId) {
        self.unsettled.remove(room);
    }

    /// Changes the route of a room that has one, and keeps the counts true.
    pub(super) fn change<T>(&mut self, room: &RoomId, change: impl FnOnce(&mut Route) -> T) -> T {
        let route = self.routes.get_mut(room).expect("the room has a route");
        let old_target = route.target().cloned();
        let result = change(route);
        if route.target() != old_target.as_ref() {
            let new_target = route.target().cloned();
            self.recount(old_target, new_target);
        }
        result
    }

    pub(super) fn handle_fleet_change(&mut self) {
        for room in &self.unsettled {
            self.routes.get_mut(room).expect("an unsettled room has a route").handle_fleet_change();
        }
    }

    fn recount(&mut self, old_target: Option<InstanceId>, new_target: Option<InstanceId>) {
        if let Some(old) = old_target {
            let count = self.targets.get_mut(&old).expect("every target is counted");
            *count -= 1;
            if *count == 0 {
                self.targets.remove(&old);
            }
        }
        if let Some(new) = new_target {
            *self.targets.entry(new).or_default() += 1;
        }
    }
}
