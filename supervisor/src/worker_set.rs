//! All workers of an instance, and the unpaused clock by which they are judged.

use std::sync::Arc;
use std::time::Duration;

use link::liveness::Liveness;
use parking_lot::Mutex;
use wire::clock::{Time, UnpausedClock};

use crate::heartbeat::Fault;
use crate::instance::Instance;
use crate::threads::{SCRIPT_STACK_BYTES, WorkerKind};
use crate::worker::Worker;

/// How often [`WorkerSet::watch`] is called. A stall is noticed at most this late.
pub(crate) const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// A longer gap between two calls was a pause of the whole process.
const STEP_MAX: Duration = Duration::from_millis(100);
/// A thread's end cannot be awaited, so it is polled. Rooms wait for a restart, so that is frequent.
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(1);

/// One running worker of each kind.
pub(crate) struct WorkerSet {
    instance: Arc<Instance>,
    state: Mutex<State>,
}

struct State {
    clock: UnpausedClock,
    /// The unpaused time of the last watch.
    now: Time,
    /// In the order of [`WorkerKind::ALL`].
    workers: [Worker; WorkerKind::ALL.len()],
}

impl WorkerSet {
    pub(crate) fn start(instance: Arc<Instance>) -> Self {
        let now = Time::ZERO;
        let workers = WorkerKind::ALL
            .map(|kind| Worker::start(instance.clone(), kind, 1, SCRIPT_STACK_BYTES, now));
        let state = State { clock: UnpausedClock::new(STEP_MAX), now, workers };
        Self { instance, state: Mutex::new(state) }
    }

    /// The time for which the supervisor has been running, and not frozen.
    pub(crate) fn unpaused_time(&self) -> Time {
        self.state.lock().now
    }

    /// Whether every worker has answered its first ping.
    pub(crate) fn has_started(&self) -> bool {
        self.state.lock().workers.iter().all(Worker::has_started)
    }

    pub(crate) fn liveness(&self) -> Liveness {
        let state = self.state.lock();
        Liveness {
            live: !state.workers.iter().any(Worker::is_stalled),
            instance_id: self.instance.config.id.clone(),
            workers: state.workers.iter().map(|worker| worker.liveness(state.now)).collect(),
        }
    }

    /// Advances the clock and judges every worker. This may end the process.
    pub(crate) fn watch(&self) {
        let mut state = self.state.lock();
        let now = state.clock.read(self.instance.now());
        state.now = now;
        for worker in &mut state.workers {
            worker.watch(now);
        }
        let stalled = state.workers.iter().find(|worker| worker.is_stalled());
        self.instance.stalled.publish(stalled.map(Worker::kind));
    }

    pub(crate) fn inject(&self, kind: WorkerKind, fault: Fault) {
        self.state.lock().workers[kind as usize].inject(fault);
    }

    /// Stops a worker by intent. If it does not stop, its watchdog ends the wait.
    pub(crate) async fn stop(&self, kind: WorkerKind) {
        self.state.lock().workers[kind as usize].request_stop();
        while !self.state.lock().workers[kind as usize].has_stopped() {
            tokio::time::sleep(STOP_POLL_INTERVAL).await;
        }
    }

    /// Starts the next generation of a stopped worker, and returns its number.
    pub(crate) fn start_again(&self, kind: WorkerKind, stack_bytes: usize) -> u64 {
        let state = &mut *self.state.lock();
        state.workers[kind as usize].start_again(stack_bytes, state.now)
    }
}
