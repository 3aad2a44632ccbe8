//! What an instance's threads share: its settings, its inboxes and a little status.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use link::Secret;
use link::worker::{Inbound, Outbound};
use net_worker::Links;
use parking_lot::Mutex;
use rooms::{Activity, Game, Intake, Job, JobResult, StoreReply, StoreRequest};
use serde_json::Value;
use store::{Registration, Status, Store};
use telemetry::Log;
use telemetry::metrics::InstanceMetrics;
use tokio::sync::{Notify, oneshot};
use wire::clock::Time;
use wire::{InstanceId, RoomId};

use crate::Deadlines;
use crate::death::{Cause, Death, Reaper};
use crate::readiness::StoreStatus;

/// Batches that may wait for the sim or the egress thread: about a second's worth.
const BATCHES_MAX: usize = 256;
/// A room has one request to the store in flight, and a few jobs.
const REQUESTS_PER_ROOM: usize = 4;

/// Reads the game's files again.
pub type GameLoader = Box<dyn Fn() -> Result<Game, String> + Send + Sync>;

/// Everything that an instance is started with.
pub struct Config {
    pub id: InstanceId,
    pub registration: Registration,
    pub load_game: GameLoader,
    pub store: Store,
    pub link_listener: TcpListener,
    pub admin_listener: TcpListener,
    pub log: Log,
    pub rooms: rooms::Config,
    pub deadlines: Deadlines,
    pub lease_ttl: Duration,
    pub drain_timeout: Duration,
    pub cluster_secret: Option<Secret>,
    pub admin_token: Option<Secret>,
    pub allow_faults: bool,
    /// A launcher holds the other end of stdin, so its closing means that the edge is gone.
    pub drains_with_stdin: bool,
}

pub(crate) enum SimMessage {
    Inbound(Vec<Inbound>),
    Store(StoreReply),
    Job(JobResult),
    /// The sender is told once there are no rooms.
    Intake(Intake, oneshot::Sender<()>),
    Reload,
    Inspect(RoomId, oneshot::Sender<Option<Value>>),
}

impl From<Vec<Inbound>> for SimMessage {
    fn from(batch: Vec<Inbound>) -> Self {
        Self::Inbound(batch)
    }
}

pub(crate) enum Chore {
    Build(Job),
    Free(Box<dyn Send>),
}

/// Both ends outlive a worker, so its restart loses no message.
pub(crate) struct Inbox<T> {
    pub(crate) sender: flume::Sender<T>,
    pub(crate) receiver: flume::Receiver<T>,
}

impl<T> Inbox<T> {
    fn new(capacity: usize) -> Self {
        let (sender, receiver) = flume::bounded(capacity);
        Self { sender, receiver }
    }
}

/// What the sim last said of itself.
#[derive(Debug, Default)]
pub(crate) struct SimStatus {
    pub(crate) rooms: Vec<RoomId>,
    pub(crate) players: usize,
    pub(crate) busy: f64,
}

/// After a pause the lease may be gone, so nothing is sent until a renewal has begun and ended.
#[derive(Debug, Default)]
pub(crate) struct Pauses {
    pub(crate) noticed: AtomicU64,
    pub(crate) renewed_after: AtomicU64,
}

pub(crate) struct Instance {
    pub(crate) config: Config,
    pub(crate) game: Mutex<Arc<Game>>,
    pub(crate) metrics: Arc<InstanceMetrics>,
    pub(crate) activity: Activity,
    pub(crate) links: Links,
    pub(crate) reaper: Arc<Reaper>,
    started: Instant,

    pub(crate) sim: Inbox<SimMessage>,
    pub(crate) egress: Inbox<Vec<Outbound>>,
    pub(crate) store: Inbox<StoreRequest>,
    pub(crate) jobs: Inbox<Chore>,

    pub(crate) sim_status: Mutex<SimStatus>,
    pub(crate) store_status: Mutex<StoreStatus>,
    pub(crate) pauses: Pauses,
    pub(crate) renew_now: Notify,
    pub(crate) drain_asked: Notify,
    pub(crate) is_draining: AtomicBool,
    /// The instance is removing its own registration, so finding it gone is no fencing.
    pub(crate) is_retiring: AtomicBool,
    /// The worker that is stalled, if any. The lease is not renewed meanwhile.
    pub(crate) stalled: Mutex<Option<&'static str>>,
}

impl Instance {
    pub(crate) fn new(config: Config, game: Game) -> Arc<Self> {
        let (activity, links) = (Activity::default(), Links::default());
        let metrics = Arc::new(InstanceMetrics::new(config.log.registry()));
        metrics.room_capacity.set(config.rooms.capacity as i64);
        let requests_max = config.rooms.capacity * REQUESTS_PER_ROOM;
        Arc::new(Self {
            game: Mutex::new(Arc::new(game)),
            reaper: Reaper::install(config.log.clone(), links.clone(), activity.clone()),
            started: Instant::now(),
            sim: Inbox::new(BATCHES_MAX),
            egress: Inbox::new(BATCHES_MAX),
            store: Inbox::new(requests_max),
            jobs: Inbox::new(requests_max),
            config,
            metrics,
            activity,
            links,
            sim_status: Default::default(),
            pauses: Default::default(),
            renew_now: Default::default(),
            drain_asked: Default::default(),
            store_status: Default::default(),
            is_draining: Default::default(),
            is_retiring: Default::default(),
            stalled: Default::default(),
        })
    }

    pub(crate) fn now(&self) -> Time {
        self.started.elapsed()
    }

    /// Ends the process, unless the instance is giving up its lease by itself.
    pub(crate) fn handle_revocation(&self) {
        if self.is_retiring.load(Ordering::SeqCst) {
            return;
        }
        let stalled = *self.stalled.lock();
        let detail = match stalled {
            Some(worker) => {
                format!("an edge revoked the lease, because the {worker} worker is stalled")
            }
            None => "an edge declared this instance dead, and revoked its lease".into(),
        };
        self.reaper.die(Death::new(stalled.unwrap_or("supervisor"), Cause::Fenced, detail));
    }

    pub(crate) fn status(&self) -> Status {
        let (game, sim) = (self.game.lock().clone(), self.sim_status.lock());
        Status {
            game_version: game.version().into(),
            seats: game.seats(self.config.rooms.max_players),
            draining: self.is_draining.load(Ordering::Acquire),
            rooms: sim.rooms.len(),
            players: sim.players,
            busy: sim.busy,
        }
    }
}
