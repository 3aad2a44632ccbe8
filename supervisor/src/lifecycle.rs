//! An instance's life by intent: becoming ready, a worker's restart, and the drain.

use std::sync::Arc;
use std::time::Duration;

use link::ToEdge;
use rooms::Intake;
use telemetry::events::{
    DrainFinished, DrainStarted, InstancePaused, InstanceReady, WorkerRestarted,
};
use tokio::sync::oneshot;
use tokio::time::sleep;
use wire::clock::millis;

use crate::death::{Cause, Death};
use crate::instance::{Instance, SimMessage};
use crate::memory::{self, MemoryWatch};
use crate::readiness::{Condition, NotReady};
use crate::threads::{Thread, WorkerKind};
use crate::worker_set::{WATCH_INTERVAL, WorkerSet};

/// Starts, restarts and drains are rare and brief, so they poll for what they wait for.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// A pause of the process that is this long is one that players notice.
const PAUSE_LOGGED_MIN: Duration = Duration::from_millis(250);
/// A runaway script takes about 100 MiB in this time.
const MEMORY_INTERVAL: Duration = Duration::from_millis(100);
/// Every save is durable before the last steps of a drain, so each is given up after this long.
const CLEANUP_TIMEOUT: Duration = Duration::from_millis(500);

/// Why an instance drains.
#[derive(Debug, Clone, Copy)]
pub(crate) enum DrainReason {
    Sigterm,
    Sigint,
    EdgeGone,
    Operator,
}

impl DrainReason {
    /// The `reason` of `drain_started`.
    fn text(self) -> &'static str {
        match self {
            Self::Sigterm => "SIGTERM",
            Self::Sigint => "SIGINT",
            Self::EdgeGone => "the edge that started this instance is gone",
            Self::Operator => "an operator asked",
        }
    }
}

/// A wait ran out of time.
#[derive(Debug)]
pub(crate) struct TimedOut;

/// A running instance and its workers.
pub(crate) struct Supervisor {
    instance: Arc<Instance>,
    workers: WorkerSet,
    /// A restart or a drain holds this, so that no two overlap.
    procedure: tokio::sync::Mutex<()>,
}

impl Supervisor {
    /// Starts the workers. No timeout runs out unless [`Self::watch_workers`] is running too.
    pub(crate) fn start(instance: Arc<Instance>) -> Self {
        let workers = WorkerSet::start(instance.clone());
        Self { instance, workers, procedure: tokio::sync::Mutex::new(()) }
    }

    pub(crate) fn instance(&self) -> &Arc<Instance> {
        &self.instance
    }

    pub(crate) fn workers(&self) -> &WorkerSet {
        &self.workers
    }

    pub(crate) fn readiness(&self) -> Result<(), NotReady> {
        let instance = &self.instance;
        let condition = Condition {
            has_started: self.workers.has_started(),
            is_stalled: instance.stalled.get().is_some(),
            is_draining: instance.drain.has_begun(),
            store: instance.lease.store(),
            has_link: !instance.links.is_empty(),
            since_refusal: instance.links.since_refusal(),
        };
        condition.check(instance.config.lease_ttl, instance.now())
    }

    pub(crate) async fn watch_workers(self: Arc<Self>) {
        loop {
            self.workers.watch();
            // A start waits for the first answers, so those are looked for more often.
            let interval = if self.workers.has_started() { WATCH_INTERVAL } else { POLL_INTERVAL };
            let due = self.instance.now() + interval;
            sleep(interval).await;
            let pause = self.instance.now().saturating_sub(due);
            if pause >= PAUSE_LOGGED_MIN {
                self.instance.config.log.emit(InstancePaused { paused_ms: millis(pause) });
            }
        }
    }

    pub(crate) async fn watch_memory(self: Arc<Self>) {
        let instance = &self.instance;
        let mut watch = MemoryWatch::new(memory::limit_bytes());
        while let Some(bytes) = memory::resident_bytes() {
            let rooms = instance.sim_status.engines();
            let is_short = watch.handle_sample(bytes, rooms, instance.now());
            if instance.sim_status.publish_memory(is_short) {
                instance.lease.request_renewal();
            }
            sleep(MEMORY_INTERVAL).await;
        }
    }

    /// Logs `instance_ready`, or ends the process if the instance cannot register in time.
    pub(crate) async fn announce_when_ready(self: Arc<Self>) {
        let instance = &self.instance;
        let config = &instance.config;
        let ready = until(|| instance.lease.is_registered() && self.workers.has_started());
        if self.timeout(config.deadlines.startup, ready).await.is_err() {
            let timeout_ms = millis(config.deadlines.startup);
            let detail =
                format!("the instance could not register in the store within {timeout_ms} ms");
            instance.terminator.die(Death::new(WorkerKind::Store, Cause::StartFailed, detail));
        }
        config.log.emit(InstanceReady {
            admin_url: config.registration.admin_url.clone(),
            game_version: instance.game.get().version().into(),
            pid: config.registration.pid,
        });
    }

    /// Saves and releases every room, replaces one worker, and takes rooms again. If the rooms
    /// cannot be saved in time, nothing is restarted.
    pub(crate) async fn restart(
        &self,
        worker: WorkerKind,
        stack_bytes: usize,
    ) -> Result<(), TimedOut> {
        let _procedure = self.procedure.lock().await;
        let config = &self.instance.config;
        let released = self.timeout(config.drain_timeout, self.release_rooms(Intake::Paused)).await;
        if released.is_ok() {
            self.workers.stop(worker).await;
            let generation = self.workers.start_again(worker, stack_bytes);
            until(|| self.workers.has_started()).await;
            config.log.emit(WorkerRestarted { worker: worker.name(), generation });
        }
        self.set_intake(Intake::Open).await;
        released
    }

    /// Saves and releases every room, and leaves the fleet. The caller then ends the process.
    pub(crate) async fn drain(&self, reason: DrainReason) {
        let instance = &self.instance;
        let config = &instance.config;
        let start = instance.now();
        instance.drain.begin();
        instance.lease.request_renewal();
        instance.links.queue_to_all(&ToEdge::Draining);
        config.log.emit(DrainStarted { reason: reason.text().into() });

        let release = async {
            let procedure = self.procedure.lock().await;
            self.release_rooms(Intake::Closed).await;
            procedure
        };
        let Ok(_procedure) = self.timeout(config.drain_timeout, release).await else {
            self.die_of_drain_timeout();
        };

        // An edge that is told `Drained` may remove the registration first, which is no fencing.
        instance.drain.retire();
        let _ = self.timeout(CLEANUP_TIMEOUT, self.send_drained()).await;
        let store = config.store.clone();
        let id = config.id.clone();
        let deregister = tokio::task::spawn_blocking(move || store.revoke(&id, None));
        let _ = self.timeout(CLEANUP_TIMEOUT, deregister).await;
        config.log.emit(DrainFinished { duration_ms: millis(instance.now() - start) });
    }

    fn die_of_drain_timeout(&self) -> ! {
        let rooms = self.instance.sim_status.rooms();
        let names: Vec<_> = rooms.iter().map(|room| room.as_str()).collect();
        let detail = format!(
            "the drain ran out of time, and these rooms were not released: {}",
            names.join(", ")
        );
        let thread = self.instance.stalled.get().map_or(Thread::Supervisor, Thread::Worker);
        self.instance.terminator.die(Death::new(thread, Cause::DrainTimeout, detail))
    }

    /// The egress thread stops first, so that `Drained` follows all that it had to send.
    async fn send_drained(&self) {
        let links = &self.instance.links;
        self.workers.stop(WorkerKind::Egress).await;
        // A link that opened during the drain has missed the first `Draining`.
        links.queue_to_all(&ToEdge::Draining);
        links.queue_to_all(&ToEdge::Drained);
        until(|| links.flush()).await;
    }

    /// Returns a receiver that is told once the sim has no rooms.
    async fn set_intake(&self, intake: Intake) -> oneshot::Receiver<()> {
        let (sender, emptied) = oneshot::channel();
        let _ = self.instance.sim.sender.send_async(SimMessage::Intake(intake, sender)).await;
        emptied
    }

    async fn release_rooms(&self, intake: Intake) {
        let emptied = self.set_intake(intake).await;
        if emptied.await.is_err() {
            // The sim has died, and the process is on its way out.
            std::future::pending().await
        }
    }

    /// Counts only unpaused time, so that a frozen process does not wake up to a timeout.
    async fn timeout<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Result<T, TimedOut> {
        let deadline = self.workers.unpaused_time() + limit;
        tokio::select! {
            result = work => Ok(result),
            () = until(|| self.workers.unpaused_time() >= deadline) => Err(TimedOut),
        }
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(POLL_INTERVAL).await;
    }
}
