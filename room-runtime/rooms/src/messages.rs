//! What the host says to the other threads, and what the store says to the host.

use link::errand::{Errand, ErrandDone};
use link::save::{Claim, Pin, Save};
use link::worker::{Conn, Outbound};
use link::{Detach, Join};
use wire::{Input, RoomId};

use crate::format::RoomData;
use crate::jobs::Job;

/// What the host needs from the store.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every request is a save")]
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

/// Tells whoever asked for an errand that it is done and saved. If it is dropped, the errand may not be.
pub type Receipt = Box<dyn FnOnce(ErrandDone) + Send>;

/// An errand that waits for its room to load.
pub(crate) struct WaitingErrand {
    pub errand: Errand,
    pub receipt: Receipt,
}

/// What the host's thread must pass on.
#[derive(Default)]
pub struct Outputs {
    pub egress: Vec<Outbound>,
    pub store: Vec<StoreRequest>,
    pub jobs: Vec<Job>,
    /// Each is to be called with its answer.
    pub receipts: Vec<(Receipt, ErrandDone)>,
    /// Whether edges should be told that there is new mail in the store.
    pub has_mail: bool,
    /// These are slow to free, so they are to be dropped on another thread.
    pub garbage: Vec<Box<dyn Send>>,
}

impl Outputs {
    pub(crate) fn send(&mut self, message: Outbound) {
        self.egress.push(message);
    }

    pub(crate) fn send_all(&mut self, messages: impl Iterator<Item = Outbound>) {
        self.egress.extend(messages);
    }

    pub(crate) fn ask_store(&mut self, request: StoreRequest) {
        self.store.push(request);
    }

    pub(crate) fn start_job(&mut self, job: Job) {
        self.jobs.push(job);
    }

    pub(crate) fn drop_later(&mut self, garbage: impl Send + 'static) {
        self.garbage.push(Box::new(garbage));
    }
}

/// A connection that wants a seat, and has no answer yet.
pub(crate) struct WaitingJoin {
    pub conn: Conn,
    pub join: Box<Join>,
    /// What a returning socket has sent lately, and since.
    pub inputs: Vec<Input>,
}

impl WaitingJoin {
    /// This is more than an edge replays.
    const INPUTS_MAX: usize = 1024;

    pub(crate) fn new(conn: Conn, join: Box<Join>) -> Self {
        Self { conn, join, inputs: Vec::new() }
    }

    /// A socket that has never been welcomed has nothing to go on from.
    pub(crate) fn add_inputs(&mut self, inputs: impl IntoIterator<Item = Input>) {
        if self.join.ticket.is_some() {
            let space = Self::INPUTS_MAX - self.inputs.len();
            self.inputs.extend(inputs.into_iter().take(space));
        }
    }
}
