//! Who gets a socket, and on which shard. The limits here hold for the whole edge.
//!
//! Its locks are taken when a socket opens or closes, and never for a message.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use fleet::{NewRooms, ShardId, ShardMap};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wire::RoomId;
use wire::close::{self, Close};

use crate::config::Limits;

/// Sockets beyond the limit that may be open just to be told so.
const REFUSALS_MAX: usize = 256;

pub(crate) struct Admission {
    limits: Limits,
    /// Each open socket holds a permit, and so does each that is being refused.
    permits: Arc<Semaphore>,
    shard_map: Arc<Mutex<ShardMap>>,
    new_rooms: Mutex<NewRooms>,
    is_draining: AtomicBool,
    started: Instant,
}

/// A socket's place on a shard. Its room stays on that shard until this is dropped.
pub(crate) struct Assignment {
    shard: ShardId,
    room: RoomId,
    shard_map: Arc<Mutex<ShardMap>>,
}

impl Assignment {
    pub(crate) fn shard(&self) -> ShardId {
        self.shard
    }
}

impl Drop for Assignment {
    fn drop(&mut self) {
        self.shard_map.lock().remove_socket(&self.room);
    }
}

/// The close that every player gets when the edge stops.
pub(crate) fn restarting() -> Close {
    Close::new(close::RESTARTING, "the edge is restarting")
}

impl Admission {
    pub(crate) fn new(limits: Limits, shards: usize) -> Self {
        Self {
            limits,
            permits: Arc::new(Semaphore::new(limits.sockets + REFUSALS_MAX)),
            shard_map: Arc::new(Mutex::new(ShardMap::new(shards))),
            new_rooms: Mutex::default(),
            is_draining: AtomicBool::new(false),
            started: Instant::now(),
        }
    }

    /// The sockets that are open, refused ones included.
    pub(crate) fn open_sockets(&self) -> usize {
        self.limits.sockets + REFUSALS_MAX - self.permits.available_permits()
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.is_draining.load(Ordering::Acquire)
    }

    /// No one is admitted after this.
    pub(crate) fn begin_drain(&self) {
        self.is_draining.store(true, Ordering::Release);
    }

    /// The right to open a socket, if only to refuse it. It is held until the socket has closed.
    pub(crate) fn try_open_socket(&self) -> Option<OwnedSemaphorePermit> {
        self.permits.clone().try_acquire_owned().ok()
    }

    /// Whether a room's sockets on this edge show that it exists.
    pub(crate) fn has_room(&self, room: &RoomId) -> bool {
        self.shard_map.lock().has_room(room)
    }

    /// Lets a socket that has its permit into a room. `client` is whom that counts against, if it is new.
    pub(crate) fn admit(
        &self,
        room: &RoomId,
        may_create: bool,
        client: Option<&str>,
    ) -> Result<Assignment, Close> {
        if self.is_draining() {
            return Err(restarting());
        }
        if self.open_sockets() > self.limits.sockets {
            return Err(Close::new(close::TRY_LATER, "this edge has too many sockets"));
        }
        if !self.has_room(room) {
            self.count_new_room(client)?;
        }
        let shard = self.shard_map.lock().add_socket(room, may_create);
        Ok(Assignment { shard, room: room.clone(), shard_map: self.shard_map.clone() })
    }

    /// Counts one more room against a client.
    pub(crate) fn count_new_room(&self, client: Option<&str>) -> Result<(), Close> {
        let Some(client) = client else { return Ok(()) };
        let per_minute = self.limits.new_rooms_per_minute;
        if self.new_rooms.lock().try_open(client, per_minute, self.started.elapsed()) {
            return Ok(());
        }
        Err(self.too_many_rooms())
    }

    pub(crate) fn too_many_rooms(&self) -> Close {
        let per_minute = self.limits.new_rooms_per_minute;
        Close::new(close::POLICY, format!("one client may open {per_minute} rooms a minute"))
    }
}
