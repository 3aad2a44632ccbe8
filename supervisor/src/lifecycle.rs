//! An instance's life by intent: its start, a worker's restart, and the drain.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use link::ToEdge;
use rooms::{Game, Intake};
use telemetry::events::{DrainFinished, DrainStarted, InstanceReady, WorkerRestarted};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::sleep;
use wire::clock::millis;

use crate::crew::{Crew, WATCH_INTERVAL};
use crate::death::{Cause, Death};
use crate::instance::{Config, Instance, SimMessage};
use crate::readiness::Condition;
use crate::{SCRIPT_STACK_BYTES, admin};

const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The last steps of a drain are a courtesy: every save is durable by then.
const COURTESY: Duration = Duration::from_millis(500);

pub(crate) struct Supervisor {
    pub(crate) instance: Arc<Instance>,
    pub(crate) crew: Crew,
    /// A restart and a drain never overlap.
    procedure: tokio::sync::Mutex<()>,
}

/// Runs an instance until it ends the process.
pub fn run(config: Config, game: Game) -> ! {
    let instance = Instance::new(config, game);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_name("supervisor")
        .thread_stack_size(SCRIPT_STACK_BYTES)
        .enable_all()
        .build();
    let Err(error) = runtime.and_then(|runtime| runtime.block_on(supervise(instance.clone())));
    instance.reaper.die(Death::new("supervisor", Cause::StartFailed, error))
}

async fn supervise(instance: Arc<Instance>) -> io::Result<Infallible> {
    // Handlers also override what PID 1 ignores by default, or what was inherited as ignored.
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let edge_gone = watch_stdin(instance.config.drains_with_stdin)?;
    let admin_listener =
        tokio::net::TcpListener::from_std(instance.config.admin_listener.try_clone()?)?;

    let supervisor = Arc::new(Supervisor {
        crew: Crew::start(instance.clone()),
        instance,
        procedure: Default::default(),
    });
    tokio::spawn(roomd_http::serve(admin_listener, admin::router(supervisor.clone())));
    tokio::spawn(supervisor.clone().keep_watch());
    tokio::spawn(supervisor.clone().announce());

    let reason = tokio::select! {
        _ = terminate.recv() => "SIGTERM",
        _ = interrupt.recv() => "SIGINT",
        Ok(()) = edge_gone => "the edge that started this instance is gone",
        () = supervisor.instance.drain_asked.notified() => "an operator asked",
    };
    supervisor.drain(reason).await;
    supervisor.instance.reaper.retire()
}

fn watch_stdin(is_wanted: bool) -> io::Result<oneshot::Receiver<()>> {
    let (closed, receiver) = oneshot::channel();
    if is_wanted {
        std::thread::Builder::new().name("stdin".into()).spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            closed.send(())
        })?;
    }
    Ok(receiver)
}

impl Supervisor {
    /// Why the instance is not ready, if it is not.
    pub(crate) fn obstacle(&self) -> Option<&'static str> {
        let instance = &self.instance;
        let has_started = self.crew.has_started();
        let is_stalled = instance.stalled.lock().is_some();
        let condition = Condition {
            has_started,
            is_stalled,
            is_draining: instance.is_draining.load(Ordering::Acquire),
            store: *instance.store_status.lock(),
            has_link: !instance.links.is_empty(),
            since_refusal: instance.links.since_refusal(),
        };
        condition.obstacle(instance.config.lease_ttl, instance.now())
    }

    async fn keep_watch(self: Arc<Self>) {
        loop {
            self.crew.watch();
            sleep(if self.crew.has_started() { WATCH_INTERVAL } else { POLL_INTERVAL }).await;
        }
    }

    /// `None` if `work` takes longer than `patience` of unpaused time.
    async fn within<T>(&self, patience: Duration, work: impl Future<Output = T>) -> Option<T> {
        let deadline = self.crew.unpaused_time() + patience;
        tokio::select! {
            result = work => Some(result),
            () = until(|| self.crew.unpaused_time() >= deadline) => None,
        }
    }

    async fn announce(self: Arc<Self>) {
        let (instance, config) = (&self.instance, &self.instance.config);
        let is_registered = || instance.store_status.lock().renewed_at.is_some();
        let has_started = until(|| is_registered() && self.crew.has_started());
        if self.within(config.deadlines.startup, has_started).await.is_none() {
            let detail = format!(
                "the instance could not register in the store within {} ms",
                millis(config.deadlines.startup)
            );
            instance.reaper.die(Death::new("store", Cause::StartFailed, detail));
        }
        let (admin_url, game_version) =
            (config.registration.admin_url.clone(), instance.status().game_version);
        config.log.emit(InstanceReady { admin_url, game_version, pid: config.registration.pid });
    }

    /// Gives a wait that ends once the sim has no rooms.
    async fn set_intake(&self, intake: Intake) -> oneshot::Receiver<()> {
        let (emptied, wait) = oneshot::channel();
        let _ = self.instance.sim.sender.send_async(SimMessage::Intake(intake, emptied)).await;
        wait
    }

    async fn release_rooms(&self, intake: Intake) {
        if self.set_intake(intake).await.await.is_err() {
            // The sim has died, and the process is on its way out.
            std::future::pending().await
        }
    }

    /// Saves and releases every room, replaces one worker, and takes the rooms back. `false` if the
    /// rooms could not be saved in time, in which case nothing is restarted.
    pub(crate) async fn restart(&self, worker: &'static str, stack_bytes: usize) -> bool {
        let _procedure = self.procedure.lock().await;
        let is_empty = self
            .within(self.instance.config.drain_timeout, self.release_rooms(Intake::Paused))
            .await
            .is_some();
        if is_empty {
            self.crew.stop(worker).await;
            let generation = self.crew.start_again(worker, stack_bytes).unwrap_or_default();
            until(|| self.crew.has_started()).await;
            self.instance.config.log.emit(WorkerRestarted { worker, generation });
        }
        self.set_intake(Intake::Open).await;
        is_empty
    }

    async fn drain(&self, reason: &str) {
        let (instance, config, start) =
            (&self.instance, &self.instance.config, self.instance.now());
        instance.is_draining.store(true, Ordering::Release);
        instance.renew_now.notify_one();
        instance.links.queue_to_all(&ToEdge::Draining);
        config.log.emit(DrainStarted { reason: reason.into() });

        let release = async {
            let procedure = self.procedure.lock().await;
            self.release_rooms(Intake::Closed).await;
            procedure
        };
        let Some(_procedure) = self.within(config.drain_timeout, release).await else {
            let rooms: Vec<_> =
                instance.sim_status.lock().rooms.iter().map(ToString::to_string).collect();
            let detail = format!(
                "the drain ran out of time, and these rooms were not released: {}",
                rooms.join(", ")
            );
            let worker = instance.stalled.lock().unwrap_or("supervisor");
            instance.reaper.die(Death::new(worker, Cause::DrainTimeout, detail));
        };

        // An edge that hears `Drained` may remove the registration first.
        instance.is_retiring.store(true, Ordering::SeqCst);
        let say_goodbye = async {
            self.crew.stop("egress").await;
            instance.links.queue_to_all(&ToEdge::Draining);
            instance.links.queue_to_all(&ToEdge::Drained);
            until(|| instance.links.flush()).await;
        };
        self.within(COURTESY, say_goodbye).await;
        let (store, id) = (config.store.clone(), config.id.clone());
        self.within(COURTESY, tokio::task::spawn_blocking(move || store.revoke(&id, None))).await;
        config.log.emit(DrainFinished { duration_ms: millis(instance.now() - start) });
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(POLL_INTERVAL).await;
    }
}
