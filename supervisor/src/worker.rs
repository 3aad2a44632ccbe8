//! One worker thread as the supervisor sees it: how it is started, pinged, judged and stopped.

use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use flume::TrySendError;
use link::ToEdge;
use link::liveness::WorkerLiveness;
use rooms::{Activity, CurrentWork};
use telemetry::events::{WorkerRecovered, WorkerStalled};
use wire::clock::{Time, millis};

use crate::death::{Cause, Death};
use crate::heartbeat::{Control, End, Fault, Heartbeat};
use crate::instance::Instance;
use crate::scheduling::{RunState, ThreadStat};
use crate::stack::Stack;
use crate::threads::WorkerKind;
use crate::watchdog::{Verdict, Watchdog};
use crate::workers;

/// The inbox holds at most one ping, so this leaves room for faults and a stop.
const CONTROL_INBOX_CAPACITY: usize = 16;
/// A stall is reported after this long even if its stack has no names yet.
const SYMBOLS_TIMEOUT: Duration = Duration::from_millis(500);
/// The other workers go unwatched while the log is flushed, so the wait is short.
const LOG_FLUSH_TIMEOUT: Duration = Duration::from_millis(50);
/// A worker that is ending has closed its inbox too. It gets this long to give its better reason.
const CLOSED_INBOX_GRACE: Duration = Duration::from_millis(50);

enum State {
    Running,
    /// It has been asked to stop, and is pinged no more.
    Stopping,
}

/// What a worker was doing when it stalled, and where.
struct Stall {
    work: CurrentWork,
    stack: String,
}

/// One generation of one worker. Every `now` is unpaused time.
pub(crate) struct Worker {
    instance: Arc<Instance>,
    kind: WorkerKind,
    generation: u64,
    state: State,
    thread: JoinHandle<()>,
    control: flume::Sender<Control>,
    answered: Arc<AtomicBool>,
    /// The thread fills this in as it starts.
    stat: Arc<OnceLock<ThreadStat>>,
    steps_seen: u64,
    watchdog: Watchdog,
    stall: Option<Stall>,
}

impl Worker {
    /// Ends the process if the thread cannot be started.
    pub(crate) fn start(
        instance: Arc<Instance>,
        kind: WorkerKind,
        generation: u64,
        stack_bytes: usize,
        now: Time,
    ) -> Self {
        let (control, inbox) = flume::bounded(CONTROL_INBOX_CAPACITY);
        // A ping is waiting already, so that the worker answers as soon as it runs.
        control.try_send(Control::Ping).expect("a new inbox has room");
        let answered = Arc::<AtomicBool>::default();
        let heartbeat = Heartbeat::new(inbox, answered.clone());

        let shared = instance.clone();
        let builder = std::thread::Builder::new().name(kind.name().into()).stack_size(stack_bytes);
        let stat = Arc::<OnceLock<ThreadStat>>::default();
        let own_stat = stat.clone();
        let spawned = builder.spawn(move || {
            if let Some(stat) = ThreadStat::of_this_thread() {
                own_stat.get_or_init(|| stat);
            }
            match workers::run(kind, &shared, heartbeat) {
                End::Stopped => {}
                End::Failed(cause, detail) => {
                    shared.terminator.die(Death::new(kind, cause, detail))
                }
            }
        });
        let thread = spawned.unwrap_or_else(|error| {
            let detail = format!("its thread cannot be started: {error}");
            instance.terminator.die(Death::new(kind, Cause::StartFailed, detail))
        });

        let watchdog = Watchdog::new(instance.config.deadlines, now);
        Self {
            instance,
            kind,
            generation,
            state: State::Running,
            thread,
            control,
            answered,
            stat,
            steps_seen: 0,
            watchdog,
            stall: None,
        }
    }

    /// Replaces a worker that has stopped with its next generation, and returns that one's number.
    pub(crate) fn start_again(&mut self, stack_bytes: usize, now: Time) -> u64 {
        assert!(self.has_stopped(), "two generations of the {} worker would run", self.kind);
        *self =
            Self::start(self.instance.clone(), self.kind, self.generation + 1, stack_bytes, now);
        self.generation
    }

    pub(crate) fn kind(&self) -> WorkerKind {
        self.kind
    }

    pub(crate) fn has_started(&self) -> bool {
        self.watchdog.has_started()
    }

    pub(crate) fn is_stalled(&self) -> bool {
        self.stall.is_some()
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.thread.is_finished()
    }

    pub(crate) fn liveness(&self, now: Time) -> WorkerLiveness {
        let stall = self.stall.as_ref();
        let work = stall.map(|stall| stall.work.clone()).unwrap_or_default();
        WorkerLiveness {
            name: self.kind.name().into(),
            silent_ms: millis(self.watchdog.silence(now)),
            stalled: self.is_stalled(),
            room_id: work.room,
            system: work.system.map(Into::into),
            stack: stall.map(|stall| stall.stack.clone()),
        }
    }

    /// A worker whose inbox is full or closed is broken already, so it misses the fault.
    pub(crate) fn inject(&self, fault: Fault) {
        let _ = self.control.try_send(Control::Fault(fault));
    }

    /// A worker that does not stop falls silent, and its watchdog then ends the process.
    pub(crate) fn request_stop(&mut self) {
        self.state = State::Stopping;
        let _ = self.control.try_send(Control::Stop);
    }

    /// Feeds the watchdog, and carries out its verdicts.
    pub(crate) fn watch(&mut self, now: Time) {
        let has_answered = self.answered.swap(false, Ordering::Acquire);
        if has_answered && let Some(verdict) = self.watchdog.handle_answer(now) {
            self.carry_out(verdict, now);
        }
        if self.watchdog.is_waiting() {
            self.observe(now);
        }
        if let Some(verdict) = self.watchdog.handle_tick(now) {
            self.carry_out(verdict, now);
        }
        let gauge = &self.instance.metrics.worker_silence_seconds;
        gauge.with_label_values(&[self.kind.name()]).set(self.watchdog.silence(now).as_secs_f64());
    }

    /// Tells the watchdog what a worker that owes an answer is doing.
    fn observe(&mut self, now: Time) {
        let activity = self.instance.activities.of(self.kind);
        if let Some(mut sample) = self.stat.get().and_then(ThreadStat::sample) {
            // A wait for the script engine's process is excused as one for a processor is.
            if activity.is_some_and(Activity::is_waiting) {
                sample.state = RunState::Runnable;
            }
            self.watchdog.handle_sample(sample, now);
        }
        let steps = activity.map_or(0, Activity::steps);
        if std::mem::replace(&mut self.steps_seen, steps) != steps {
            self.watchdog.handle_step(now);
        }
    }

    fn current_work(&self) -> CurrentWork {
        self.instance.activities.of(self.kind).map(Activity::current).unwrap_or_default()
    }

    fn carry_out(&mut self, verdict: Verdict, now: Time) {
        let silent_ms = millis(self.watchdog.silence(now));
        match verdict {
            Verdict::Ping => self.ping(),
            // This loads the symbols in the background, so that the stall's report is quick.
            Verdict::Suspect => drop(self.stack().symbolize()),
            Verdict::Stalled => {
                self.report_stall(silent_ms);
                self.tell_edges(now);
            }
            Verdict::Recovered => {
                self.stall = None;
                self.instance.config.log.emit(WorkerRecovered { worker: self.kind.name() });
            }
            Verdict::TimedOut => {
                let detail = format!("it has been silent for {silent_ms} ms");
                let death = Death::new(self.kind, Cause::HeartbeatTimeout, detail);
                self.instance
                    .terminator
                    .die(death.with_stack(self.stack()).during(self.current_work()));
            }
            Verdict::NeverStarted => {
                let detail = format!("it did not answer within {silent_ms} ms of its start");
                self.instance.terminator.die(Death::new(self.kind, Cause::StartFailed, detail));
            }
        }
    }

    fn ping(&self) {
        if matches!(self.state, State::Stopping) {
            return;
        }
        // One waiting message is enough, and leaves room in the inbox for a stop.
        if !self.control.is_empty() && !self.control.is_disconnected() {
            return;
        }
        if let Err(TrySendError::Disconnected(_)) = self.control.try_send(Control::Ping) {
            std::thread::sleep(CLOSED_INBOX_GRACE);
            let detail = "a ping cannot be delivered to it";
            self.instance.terminator.die(Death::new(self.kind, Cause::InboxClosed, detail));
        }
    }

    fn report_stall(&mut self, silent_ms: u64) {
        let work = self.current_work();
        let stack = self.stack().symbolize().with_lines(Instant::now() + SYMBOLS_TIMEOUT);
        let log = &self.instance.config.log;
        log.emit(WorkerStalled {
            worker: self.kind.name(),
            silent_ms,
            room_id: work.room.clone(),
            system: work.system,
            stack: stack.clone(),
        });
        // A launcher kills the process as soon as `/livez` shows the stall, so the log goes first.
        log.sink().flush(LOG_FLUSH_TIMEOUT);
        self.stall = Some(Stall { work, stack });
    }

    /// Edges would find the stall at their next probe, but players wait meanwhile.
    fn tell_edges(&self, now: Time) {
        // While the lease is in doubt, what is queued on the links must not be sent.
        if !self.instance.lease.is_in_doubt() {
            self.instance.links.try_send_to_all(&ToEdge::Stalled { worker: self.liveness(now) });
        }
    }

    fn stack(&self) -> Stack {
        Stack::of(self.thread.as_pthread_t())
    }
}
