//! The worker threads as the supervisor sees them: starting, pinging and stopping them.

use std::os::unix::thread::JoinHandleExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use link::liveness::{Liveness, WorkerLiveness};
use parking_lot::Mutex;
use rooms::Doing;
use telemetry::events::{WorkerRecovered, WorkerStalled};
use wire::clock::{Time, UnpausedClock, millis};

use crate::SCRIPT_STACK_BYTES;
use crate::control::{Control, End, Heartbeat};
use crate::death::{Cause, Death};
use crate::instance::Instance;
use crate::stack::Stack;
use crate::watchdog::{Verdict, Watchdog};
use crate::workers::{self, Work};

/// How often the watchdogs are asked.
pub(crate) const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// A longer gap between two looks was a pause of the whole process.
const STEP_MAX: Duration = Duration::from_millis(100);
const CONTROL_INBOX: usize = 16;
const NAMES_PATIENCE: Duration = Duration::from_millis(500);

/// One generation of one worker.
struct Worker {
    name: &'static str,
    work: Work,
    generation: u64,
    control: flume::Sender<Control>,
    answered: Arc<AtomicBool>,
    /// The token of the stop that was asked for, if one was.
    stop_token: Arc<AtomicU64>,
    thread: JoinHandle<()>,
    watchdog: Watchdog,
    stall: Option<Stall>,
}

/// What a worker was doing when it stalled, and where.
struct Stall {
    doing: Doing,
    stack: String,
}

struct Watch {
    clock: UnpausedClock,
    now: Time,
    workers: Vec<Worker>,
}

pub(crate) struct Crew {
    instance: Arc<Instance>,
    watch: Mutex<Watch>,
}

impl Worker {
    fn start(
        instance: &Arc<Instance>,
        (name, work): (&'static str, Work),
        generation: u64,
        stack_bytes: usize,
        now: Time,
    ) -> Self {
        let (control, inbox) = flume::bounded(CONTROL_INBOX);
        // Waiting already, so that the worker answers as soon as it runs.
        let _ = control.try_send(Control::Ping);
        let (answered, stop_token) =
            (Arc::<AtomicBool>::default(), Arc::new(AtomicU64::new(u64::MAX)));
        let (shared, expected) = (instance.clone(), stop_token.clone());
        let heartbeat = Heartbeat::new(inbox, answered.clone());
        let thread = std::thread::Builder::new().name(name.into()).stack_size(stack_bytes).spawn(
            move || {
                let Err(end) = work(&shared, heartbeat);
                shared.reaper.die(match end {
                    End::Stopped(token) if token == expected.load(Ordering::SeqCst) => return,
                    End::Stopped(_) => {
                        Death::new(name, Cause::Exit, "it returned, though no one asked it to stop")
                    }
                    End::Failed(cause, detail) => Death::new(name, cause, detail),
                })
            },
        );
        let not_started = |error| {
            instance.reaper.die(Death::new(
                name,
                Cause::StartFailed,
                format!("its thread cannot be started: {error}"),
            ))
        };
        let (thread, watchdog) =
            (thread.unwrap_or_else(not_started), Watchdog::new(instance.config.deadlines, now));
        Self {
            name,
            work,
            generation,
            control,
            answered,
            stop_token,
            thread,
            watchdog,
            stall: None,
        }
    }

    fn stack(&self) -> Stack {
        Stack::of(self.thread.as_pthread_t())
    }

    fn is_stopping(&self) -> bool {
        self.stop_token.load(Ordering::SeqCst) == self.generation
    }
}

impl Crew {
    pub(crate) fn start(instance: Arc<Instance>) -> Self {
        let workers = workers::ALL
            .map(|worker| Worker::start(&instance, worker, 1, SCRIPT_STACK_BYTES, Time::ZERO))
            .into();
        Self {
            instance,
            watch: Mutex::new(Watch {
                clock: UnpausedClock::new(STEP_MAX),
                now: Time::ZERO,
                workers,
            }),
        }
    }

    /// The time for which the supervisor has been running, and not frozen.
    pub(crate) fn unpaused_time(&self) -> Time {
        self.watch.lock().now
    }

    pub(crate) fn has_started(&self) -> bool {
        self.watch.lock().workers.iter().all(|worker| worker.watchdog.has_started())
    }

    /// The worker's own name, if there is such a worker.
    pub(crate) fn find(name: &str) -> Option<&'static str> {
        workers::ALL.into_iter().map(|(known, _)| known).find(|known| *known == name)
    }

    pub(crate) fn liveness(&self) -> Liveness {
        let watch = self.watch.lock();
        let workers = watch.workers.iter().map(|worker| {
            let stall = worker.stall.as_ref();
            let Doing { room, system } = stall.map(|stall| stall.doing.clone()).unwrap_or_default();
            WorkerLiveness {
                name: worker.name.into(),
                silent_ms: millis(worker.watchdog.silence(watch.now)),
                stalled: stall.is_some(),
                room_id: room,
                system: system.map(Into::into),
                stack: stall.map(|stall| stall.stack.clone()),
            }
        });
        let live = watch.workers.iter().all(|worker| worker.stall.is_none());
        Liveness { live, instance_id: self.instance.config.id.clone(), workers: workers.collect() }
    }

    /// One look at every worker.
    pub(crate) fn watch(&self) {
        let mut watch = self.watch.lock();
        let now = watch.clock.read(self.instance.now());
        watch.now = now;
        for worker in &mut watch.workers {
            let recovery = worker
                .answered
                .swap(false, Ordering::Acquire)
                .then(|| worker.watchdog.handle_answer(now));
            for verdict in recovery.flatten().into_iter().chain(worker.watchdog.poll(now)) {
                self.act(worker, verdict, now);
            }
            let silence = worker.watchdog.silence(now).as_secs_f64();
            self.instance
                .metrics
                .worker_silence_seconds
                .with_label_values(&[worker.name])
                .set(silence);
        }
        *self.instance.stalled.lock() =
            watch.workers.iter().find(|worker| worker.stall.is_some()).map(|worker| worker.name);
    }

    fn act(&self, worker: &mut Worker, verdict: Verdict, now: Time) {
        let (log, reaper, name) = (&self.instance.config.log, &self.instance.reaper, worker.name);
        let silent_ms = millis(worker.watchdog.silence(now));
        match verdict {
            // One ping waiting is enough, and leaves room in the inbox for a stop.
            Verdict::Ping
                if worker.is_stopping()
                    || (!worker.control.is_empty() && !worker.control.is_disconnected()) => {}
            Verdict::Ping => {
                if let Err(flume::TrySendError::Disconnected(_)) =
                    worker.control.try_send(Control::Ping)
                {
                    // A worker that is ending has dropped its inbox too, and knows the better reason.
                    std::thread::sleep(WATCH_INTERVAL);
                    reaper.die(Death::new(
                        name,
                        Cause::InboxClosed,
                        "a ping cannot be delivered to it",
                    ));
                }
            }
            // Loads the symbols in the background, so that the stall's report is quick.
            Verdict::Suspect => drop(worker.stack().name()),
            Verdict::Stalled => {
                let doing = reaper.doing(name);
                let stack = worker.stack().name().with_lines(Instant::now() + NAMES_PATIENCE);
                log.emit(WorkerStalled {
                    worker: name,
                    silent_ms,
                    room_id: doing.room.clone(),
                    system: doing.system,
                    stack: stack.clone(),
                });
                // A launcher kills the process as soon as `/livez` tells of this.
                log.sink().flush(WATCH_INTERVAL);
                worker.stall = Some(Stall { doing, stack });
            }
            Verdict::Recovered => {
                worker.stall = None;
                log.emit(WorkerRecovered { worker: name });
            }
            Verdict::TimedOut => {
                let detail = format!("it has been silent for {silent_ms} ms");
                reaper.die(Death {
                    worker: name,
                    cause: Cause::HeartbeatTimeout,
                    detail,
                    stack: Some(worker.stack()),
                });
            }
            Verdict::NeverStarted => {
                reaper.die(Death::new(
                    name,
                    Cause::StartFailed,
                    format!("it did not answer within {silent_ms} ms of its start"),
                ));
            }
        }
    }

    fn with_worker<T>(&self, name: &str, work: impl FnOnce(&mut Worker, Time) -> T) -> Option<T> {
        let watch = &mut *self.watch.lock();
        watch
            .workers
            .iter_mut()
            .find(|worker| worker.name == name)
            .map(|worker| work(worker, watch.now))
    }

    /// `false` if the worker's inbox is full or closed.
    pub(crate) fn send(&self, name: &str, control: Control) -> bool {
        self.with_worker(name, |worker, _| worker.control.try_send(control).is_ok())
            .unwrap_or(false)
    }

    /// Stops a worker by intent. One that does not stop falls silent, and its watchdog ends the wait.
    pub(crate) async fn stop(&self, name: &str) {
        self.with_worker(name, |worker, _| {
            worker.stop_token.store(worker.generation, Ordering::SeqCst);
            worker.control.try_send(Control::Stop(worker.generation))
        });
        while self.with_worker(name, |worker, _| worker.thread.is_finished()) == Some(false) {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Starts the next generation of a stopped worker, and gives its number.
    pub(crate) fn start_again(&self, name: &str, stack_bytes: usize) -> Option<u64> {
        self.with_worker(name, |worker, now| {
            *worker = Worker::start(
                &self.instance,
                (worker.name, worker.work),
                worker.generation + 1,
                stack_bytes,
                now,
            );
            worker.generation
        })
    }
}
