//! The loop around [`Control`], and the one place where its commands become I/O.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fleet::{Command, Control, FailoverConfig, FleetView, PoolCommand};
use launcher::{Launcher, Signal};
use roomd_http::Client;
use rustc_hash::FxHashMap;
use telemetry::Log;
use telemetry::metrics::EdgeMetrics;
use tokio::sync::{mpsc, watch};
use tokio::task::AbortHandle;
use tokio::time::{MissedTickBehavior, interval};
use wire::InstanceId;
use wire::clock::UnpausedClock;

use super::handle::{ControlHandle, Job};
use super::revoke::Revoker;
use super::supervise::supervise;
use super::watch::{keep_measuring, keep_probing};
use crate::config::Config;
use crate::store_client::StoreClient;

/// How often the pool's deadlines are looked at.
const TICK: Duration = Duration::from_millis(25);
/// The clock is read at each tick, so a gap of several ticks was a pause of the process.
const CLOCK_STEP_MAX: Duration = Duration::from_millis(100);
/// Each caller waits for its answer, so only a burst of requests fills the inbox.
const INBOX_JOBS_MAX: usize = 1024;
/// An instance is told at most to drain, and then to die.
const SIGNALS_MAX: usize = 2;

struct ControlTask {
    control: Control,
    handle: ControlHandle,
    view: watch::Sender<Arc<FleetView>>,
    failover: FailoverConfig,
    probes: FxHashMap<InstanceId, AbortHandle>,
    launcher: Option<Arc<dyn Launcher>>,
    children: FxHashMap<InstanceId, mpsc::Sender<Signal>>,
    revoker: Revoker,
    store: StoreClient,
    log: Log,
}

/// Starts the control task on the caller's runtime. `client` is for calls to instances.
pub(crate) fn start(
    config: &Config,
    store: StoreClient,
    client: Client,
    metrics: Arc<EdgeMetrics>,
) -> ControlHandle {
    let (sender, inbox) = mpsc::channel(INBOX_JOBS_MAX);
    let (view, subscriber) = watch::channel(Arc::default());
    let handle = ControlHandle::new(sender, subscriber);
    let (pool, launcher) = config.pool.clone().unzip();
    let log = config.log.clone();
    let task = ControlTask {
        control: Control::new(
            config.failover,
            config.balance,
            pool,
            config.threads,
            log.clone(),
            metrics.clone(),
        ),
        handle: handle.clone(),
        view,
        failover: config.failover,
        probes: FxHashMap::default(),
        launcher,
        children: FxHashMap::default(),
        revoker: Revoker::new(handle.clone(), store.clone(), client, log.clone(), metrics),
        store,
        log,
    };
    tokio::spawn(task.run(inbox));
    tokio::spawn(keep_measuring(handle.clone()));
    handle
}

impl ControlTask {
    async fn run(mut self, mut inbox: mpsc::Receiver<Job>) {
        let started = Instant::now();
        let mut clock = UnpausedClock::new(CLOCK_STEP_MAX);
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let job = tokio::select! {
                job = inbox.recv() => job,
                _ = ticks.tick() => None,
            };
            let now = clock.read(started.elapsed());
            if let Some(job) = job {
                job(&mut self.control, now);
            }
            self.control.advance(now);

            // The revocation of a dead instance goes first, because players wait for it.
            for command in self.control.poll_commands() {
                self.obey(command);
            }
            for command in self.control.poll_pool_commands() {
                self.obey_pool(command);
            }
            self.publish_view();
        }
    }

    fn publish_view(&self) {
        let view = self.control.view();
        let has_changed = view != **self.view.borrow();
        if has_changed {
            self.view.send_replace(Arc::new(view));
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::StartProbing { instance, admin_url } => {
                let probing =
                    keep_probing(self.handle.clone(), instance.clone(), admin_url, self.failover);
                self.probes.insert(instance, tokio::spawn(probing).abort_handle());
            }
            Command::StopProbing(instance) => {
                self.probes.remove(&instance).expect("a live instance is probed").abort();
            }
            Command::Revoke(verdict) => {
                tokio::spawn(self.revoker.clone().revoke(*verdict));
            }
            Command::Deregister(instance) => {
                self.store.in_background(move |store| store.revoke(&instance, None).map(drop));
            }
            Command::ReadRoster => self.handle.request_roster(),
            Command::RecordMoves(logs) => {
                self.store.in_background(move |store| store.add_to_logs(&logs))
            }
            Command::Block(judged, reason) => {
                tokio::spawn(self.revoker.clone().block(*judged, reason));
            }
            Command::Rebalance(moves) => {
                self.store.in_background(move |store| store.ask_rebalance(&moves))
            }
        }
    }

    fn obey_pool(&mut self, command: PoolCommand) {
        match command {
            PoolCommand::Start { id, generation } => self.start_child(id, generation),
            PoolCommand::Drain(id) => self.signal_child(&id, Signal::Drain),
            PoolCommand::Kill(id) => self.signal_child(&id, Signal::Kill),
        }
    }

    fn start_child(&mut self, id: InstanceId, generation: u64) {
        // The launcher drops its end of the channel when an instance has ended.
        self.children.retain(|_, signals| !signals.is_closed());
        let (sender, signals) = mpsc::channel(SIGNALS_MAX);
        self.children.insert(id.clone(), sender);

        let launcher = self.launcher.clone().expect("a pool has a launcher");
        let (control, log) = (self.handle.clone(), self.log.clone());
        tokio::spawn(supervise(control, launcher, log, id, generation, signals));
    }

    /// A signal to an instance that has just ended is dropped.
    fn signal_child(&self, id: &InstanceId, signal: Signal) {
        if let Some(signals) = self.children.get(id) {
            let _ = signals.try_send(signal);
        }
    }
}
