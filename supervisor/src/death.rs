//! The one way out of a failed instance. It depends on nothing that may be stuck.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use link::{DeathReport, ToEdge, exit};
use net_worker::{Links, Unsent};
use rooms::{Activity, CurrentWork};
use telemetry::Log;
use telemetry::events::WorkerDeath;

use crate::blame;
use crate::stack::{self, Stack};
use crate::threads::{Thread, WorkerKind};

/// A failed process exits within a second. If even its report hangs, a backstop thread ends it.
const BACKSTOP: Duration = Duration::from_millis(900);
/// The waits for a stack's function names, and for its files and lines. Both count from the death,
/// and with the wait for stdout they end before the backstop.
const FUNCTIONS_TIMEOUT: Duration = Duration::from_millis(400);
const LINES_TIMEOUT: Duration = Duration::from_millis(450);
const STDOUT_TIMEOUT: Duration = Duration::from_millis(250);
/// Kubernetes shows this file, up to this size, in the pod's status.
const TERMINATION_LOG: &str = "/dev/termination-log";
const TERMINATION_LOG_BYTES: usize = 4096;
/// This leaves most of the termination log to the stack.
const DETAIL_BYTES_MAX: usize = 1500;

/// The ways to die.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Panic,
    Error,
    /// A worker returned, though no one asked it to stop.
    Exit,
    BadMessage,
    InboxClosed,
    HeartbeatTimeout,
    StartFailed,
    DrainTimeout,
    Fenced,
}

impl Cause {
    /// The `cause` of `worker_death`.
    fn name(self) -> &'static str {
        match self {
            Self::Panic => "panic",
            Self::Error => "error",
            Self::Exit => "exit",
            Self::BadMessage => "bad_message",
            Self::InboxClosed => "inbox_closed",
            Self::HeartbeatTimeout => "heartbeat_timeout",
            Self::StartFailed => "start_failed",
            Self::DrainTimeout => "drain_timeout",
            Self::Fenced => "fenced",
        }
    }

    fn exit_code(self) -> u8 {
        match self {
            Self::Panic | Self::Error | Self::Exit | Self::BadMessage | Self::InboxClosed => {
                exit::WORKER_DIED
            }
            Self::HeartbeatTimeout => exit::HEARTBEAT_TIMEOUT,
            Self::StartFailed => exit::START_FAILED,
            Self::DrainTimeout => exit::DRAIN_TIMEOUT,
            Self::Fenced => exit::FENCED,
        }
    }
}

/// Which thread has failed, and how.
pub(crate) struct Death {
    thread: Thread,
    cause: Cause,
    detail: String,
    stack: Option<Stack>,
    work: CurrentWork,
}

impl Death {
    pub(crate) fn new(thread: impl Into<Thread>, cause: Cause, detail: impl ToString) -> Self {
        let mut detail = detail.to_string();
        detail.truncate(detail.floor_char_boundary(DETAIL_BYTES_MAX));
        Self { thread: thread.into(), cause, detail, stack: None, work: CurrentWork::default() }
    }

    /// Adds the stack of a thread that was caught as it failed.
    pub(crate) fn with_stack(self, stack: Stack) -> Self {
        Self { stack: Some(stack), ..self }
    }

    /// Blames the room whose work this is, if it is a room's.
    pub(crate) fn during(self, work: CurrentWork) -> Self {
        Self { work, ..self }
    }
}

/// Ends the process. Any thread may ask, and the first one's reason stands.
pub(crate) struct Terminator {
    is_ending: AtomicBool,
    backstop: flume::Sender<u8>,
    log: Log,
    links: Links,
    activities: Activities,
}

/// What the threads that take turns among rooms are doing.
#[derive(Clone, Default)]
pub(crate) struct Activities {
    pub sim: Activity,
    pub egress: Activity,
}

impl Activities {
    pub(crate) fn of(&self, worker: WorkerKind) -> Option<&Activity> {
        match worker {
            WorkerKind::Sim => Some(&self.sim),
            WorkerKind::Egress => Some(&self.egress),
            WorkerKind::Network | WorkerKind::Store | WorkerKind::Jobs => None,
        }
    }
}

#[expect(unsafe_code, reason = "`exit` runs handlers and takes locks that a stuck thread may hold")]
fn exit_now(code: u8) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { nix::libc::_exit(code.into()) }
}

impl Terminator {
    /// From here on, a panic in any thread is fatal.
    pub(crate) fn install(log: Log, links: Links, activities: Activities) -> Arc<Self> {
        let (backstop, armed) = flume::bounded(1);
        let spawned = std::thread::Builder::new().name("backstop".into()).spawn(move || {
            if let Ok(code) = armed.recv() {
                std::thread::sleep(BACKSTOP);
                exit_now(code);
            }
        });
        let terminator =
            Arc::new(Self { is_ending: AtomicBool::new(false), backstop, log, links, activities });
        if let Err(error) = spawned {
            terminator.die(Death::new(Thread::Supervisor, Cause::StartFailed, error));
        }
        if let Err(errno) = stack::install_handler() {
            terminator.die(Death::new(
                Thread::Supervisor,
                Cause::StartFailed,
                std::io::Error::from(errno),
            ));
        }

        let hooked = terminator.clone();
        std::panic::set_hook(Box::new(move |panic| {
            let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
            let message = panic.payload_as_str().unwrap_or("no message");
            let death =
                Death::new(Thread::current(), Cause::Panic, format!("panicked{place}: {message}"));
            let work = hooked.work_of_this_thread();
            hooked.die(death.with_stack(Stack::here()).during(work));
        }));
        terminator
    }

    fn work_of_this_thread(&self) -> CurrentWork {
        let Thread::Worker(worker) = Thread::current() else { return CurrentWork::default() };
        self.activities.of(worker).map_or_else(blame::current, Activity::current)
    }

    /// Only the first caller returns. Any other waits here for the process to end.
    fn begin_ending(&self, code: u8) {
        if self.is_ending.swap(true, Ordering::SeqCst) {
            loop {
                std::thread::park();
            }
        }
        let _ = self.backstop.try_send(code);
    }

    /// Reports the death to the edges, to stdout and to Kubernetes, and exits.
    pub(crate) fn die(&self, Death { thread, cause, detail, stack, work }: Death) -> ! {
        let exit_code = cause.exit_code();
        self.begin_ending(exit_code);
        let mut report = DeathReport {
            worker: thread.name().into(),
            cause: cause.name().into(),
            exit_code,
            detail,
            room_id: work.room,
            system: work.system.map(Into::into),
            stack: None,
        };
        let start = Instant::now();
        let mut symbolizer = stack.map(Stack::symbolize);
        if let Some(symbolizer) = &mut symbolizer {
            report.stack = Some(symbolizer.with_functions(start + FUNCTIONS_TIMEOUT));
        }

        // The edges are told first, because players should not wait for debug info. A fenced
        // instance owns no room any more, so what it has queued must reach no player.
        let unsent = if cause == Cause::Fenced { Unsent::Discard } else { Unsent::Send };
        self.links.close_all(&ToEdge::Dying { report: report.clone() }, unsent);

        if let Some(symbolizer) = symbolizer {
            report.stack = Some(symbolizer.with_lines(start + LINES_TIMEOUT));
        }
        self.log.emit(WorkerDeath { report: report.clone() });
        write_termination_log(report);
        self.log.sink().flush(STDOUT_TIMEOUT);
        exit_now(exit_code)
    }

    /// Ends the process after a drain.
    pub(crate) fn exit_drained(&self) -> ! {
        self.begin_ending(exit::DRAINED);
        self.log.sink().flush(STDOUT_TIMEOUT);
        exit_now(exit::DRAINED)
    }
}

fn write_termination_log(mut report: DeathReport) {
    let Ok(mut file) = std::fs::File::options().write(true).truncate(true).open(TERMINATION_LOG)
    else {
        return;
    };
    // The stack loses its outer frames, and then the detail its end, so that the JSON stays whole.
    loop {
        let json = serde_json::to_vec(&report).unwrap_or_default();
        if json.len() <= TERMINATION_LOG_BYTES {
            let _ = file.write_all(&json);
            return;
        }
        let text = match &mut report.stack {
            Some(stack) if !stack.is_empty() => stack,
            Some(_) | None => &mut report.detail,
        };
        text.truncate(text.floor_char_boundary(text.len() * 3 / 4));
    }
}
