//! Which shard holds the sockets of each room.

use rustc_hash::FxHashMap;
use wire::RoomId;

use crate::exchange::ShardId;

/// A room stays on one shard for as long as it has a socket. So one router orders a player's
/// sockets and sees each move, and an instance sends a room's messages down one link.
#[derive(Debug)]
pub struct ShardMap {
    rooms: FxHashMap<RoomId, Room>,
    /// By the shard's number.
    loads: Vec<ShardLoad>,
}

#[derive(Debug)]
struct Room {
    shard: ShardId,
    sockets: usize,
    /// Whether one of its sockets was free to make it. An invitation alone may lead to no room.
    exists: bool,
}

/// A new room goes to the shard with the least. Rooms count first, because the rooms that have
/// just opened have yet to fill. A hash would be simpler, but spreads a few rooms badly.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct ShardLoad {
    rooms: usize,
    sockets: usize,
}

impl ShardMap {
    pub fn new(shards: usize) -> Self {
        assert!(shards > 0, "an edge has a shard");
        Self { rooms: FxHashMap::default(), loads: vec![ShardLoad::default(); shards] }
    }

    /// Whether a room's sockets on this edge show that it exists.
    pub fn has_room(&self, room: &RoomId) -> bool {
        self.rooms.get(room).is_some_and(|room| room.exists)
    }

    /// Counts a new socket, and gives the shard that it belongs on.
    pub fn add_socket(&mut self, room: &RoomId, may_create: bool) -> ShardId {
        let room = self.rooms.entry(room.clone()).or_insert_with(|| {
            let numbers = 0..self.loads.len();
            let least = numbers.min_by_key(|number| self.loads[*number]).expect("there is a shard");
            self.loads[least].rooms += 1;
            Room { shard: ShardId(least), sockets: 0, exists: false }
        });
        room.sockets += 1;
        room.exists |= may_create;
        self.loads[room.shard.0].sockets += 1;
        room.shard
    }

    /// Call it once for each [`Self::add_socket`], after the socket has left its router.
    pub fn remove_socket(&mut self, id: &RoomId) {
        let room = self.rooms.get_mut(id).expect("a socket's room is mapped");
        let load = &mut self.loads[room.shard.0];
        room.sockets -= 1;
        load.sockets -= 1;
        if room.sockets == 0 {
            load.rooms -= 1;
            self.rooms.remove(id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(map: &mut ShardMap, room: &str) -> usize {
        map.add_socket(&room.parse().unwrap(), true).0
    }

    #[test]
    fn four_rooms_are_spread_evenly_however_fast_the_first_fills() {
        let mut map = ShardMap::new(2);
        assert_eq!(["a"; 10].map(|room| add(&mut map, room)), [0; 10]);
        assert_eq!(["b", "c", "d"].map(|room| add(&mut map, room)), [1, 1, 0]);
    }

    #[test]
    fn an_invitation_does_not_show_that_its_room_exists() {
        let mut map = ShardMap::new(1);
        let room = "r".parse().unwrap();
        map.add_socket(&room, false);
        assert!(!map.has_room(&room));
        map.add_socket(&room, true);
        assert!(map.has_room(&room));
    }

    #[test]
    fn a_room_keeps_its_shard_until_its_last_socket_has_left() {
        let mut map = ShardMap::new(2);
        let room = "b".parse().unwrap();
        assert_eq!(["a", "b", "b"].map(|room| add(&mut map, room)), [0, 1, 1]);
        map.remove_socket(&"a".parse().unwrap());
        map.remove_socket(&room);
        assert_eq!(add(&mut map, "b"), 1);

        map.remove_socket(&room);
        map.remove_socket(&room);

        assert!(!map.has_room(&room));
        assert_eq!(add(&mut map, "b"), 0);
    }
}
