//! What an instance's threads share: its config, their inboxes and their status.

use std::sync::Arc;
use std::time::Instant;

use link::errand::{Errand, ErrandDone};
use link::inspection::{HealthQuery, RoomHealth, RoomReport};
use link::worker::{Inbound, Outbound};
use net_worker::Links;
use rooms::{Game, Intake, Job, JobResult, StoreReply, StoreRequest};
use store::Status;
use telemetry::metrics::InstanceMetrics;
use tokio::sync::oneshot;
use wire::RoomId;
use wire::clock::Time;

use crate::config::Config;
use crate::death::{Activities, Cause, Death, Terminator};
use crate::status::{CurrentGame, DrainStatus, LeaseStatus, SimStatus, StalledWorker};
use crate::threads::Thread;

/// Batches that may wait for the sim or the egress thread. This is about a second's worth.
const BATCHES_MAX: usize = 256;
/// A room has one request to the store in flight, and a few jobs.
const REQUESTS_PER_ROOM: usize = 4;

pub(crate) enum SimMessage {
    Inbound(Vec<Inbound>),
    Store(StoreReply),
    Job(JobResult),
    /// The sender is told once there are no rooms.
    Intake(Intake, oneshot::Sender<()>),
    /// The instance has loaded another version of the game.
    NewGame,
    ReloadRooms,
    Inspect(RoomId, oneshot::Sender<Option<RoomReport>>),
    Health(HealthQuery, oneshot::Sender<Vec<RoomHealth>>),
    /// The sender is told once the errand is saved.
    Errand(RoomId, Errand, oneshot::Sender<ErrandDone>),
}

impl From<Vec<Inbound>> for SimMessage {
    fn from(batch: Vec<Inbound>) -> Self {
        Self::Inbound(batch)
    }
}

pub(crate) enum JobsMessage {
    Build(Job),
    /// Something so large that to drop it would hold up the sim.
    Free(Box<dyn Send>),
}

/// Both ends outlive a worker, so its restart loses no message.
pub(crate) struct Inbox<T> {
    pub sender: flume::Sender<T>,
    pub receiver: flume::Receiver<T>,
}

impl<T> Inbox<T> {
    fn new(capacity: usize) -> Self {
        let (sender, receiver) = flume::bounded(capacity);
        Self { sender, receiver }
    }
}

/// A set of handles, built once. Each part that changes guards its own state.
pub(crate) struct Instance {
    pub config: Config,
    pub started: Instant,
    pub metrics: Arc<InstanceMetrics>,
    pub links: Links,
    pub terminator: Arc<Terminator>,

    pub sim: Inbox<SimMessage>,
    pub egress: Inbox<Vec<Outbound>>,
    pub store: Inbox<StoreRequest>,
    pub jobs: Inbox<JobsMessage>,

    pub game: CurrentGame,
    pub activities: Activities,
    pub sim_status: SimStatus,
    pub lease: LeaseStatus,
    pub drain: DrainStatus,
    pub stalled: StalledWorker,
}

impl Instance {
    /// From here on, a panic in any thread ends the process.
    pub(crate) fn new(config: Config, game: Game) -> Arc<Self> {
        let activities = Activities::default();
        let links = Links::default();
        let metrics = Arc::new(InstanceMetrics::new(config.log.registry()));
        metrics.room_capacity.set(config.rooms.capacity as i64);
        let terminator = Terminator::install(config.log.clone(), links.clone(), activities.clone());
        let requests_max = config.rooms.capacity * REQUESTS_PER_ROOM;
        Arc::new(Self {
            config,
            started: Instant::now(),
            metrics,
            links,
            terminator,
            sim: Inbox::new(BATCHES_MAX),
            egress: Inbox::new(BATCHES_MAX),
            store: Inbox::new(requests_max),
            jobs: Inbox::new(requests_max),
            game: CurrentGame::new(game),
            activities,
            sim_status: SimStatus::default(),
            lease: LeaseStatus::default(),
            drain: DrainStatus::new(),
            stalled: StalledWorker::default(),
        })
    }

    pub(crate) fn now(&self) -> Time {
        self.started.elapsed()
    }

    /// Ends the process, unless the instance is giving up its lease by itself.
    pub(crate) fn handle_revocation(&self) {
        if self.drain.is_retiring() {
            return;
        }
        let death = match self.stalled.get() {
            Some(worker) => {
                let detail =
                    format!("an edge revoked the lease, because the {worker} worker is stalled");
                Death::new(worker, Cause::Fenced, detail)
            }
            None => {
                let detail = "an edge declared this instance dead, and revoked its lease";
                Death::new(Thread::Supervisor, Cause::Fenced, detail)
            }
        };
        self.terminator.die(death);
    }

    /// What the instance tells the store of itself.
    pub(crate) fn status(&self) -> Status {
        let game = self.game.get();
        let load = self.sim_status.load();
        let max_players = self.config.rooms.max_players;
        let kinds = game.kinds().iter();
        Status {
            game_version: game.version().into(),
            seats: game.seats(max_players),
            kinds: kinds.map(|(name, kind)| (name.clone(), kind.seats(max_players))).collect(),
            draining: self.drain.has_begun(),
            rooms: load.rooms,
            players: load.players,
            busy: load.busy,
            load: Some(self.sim_status.report()),
        }
    }
}
