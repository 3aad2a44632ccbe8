//! The one way out of a failed instance. It depends on nothing that may be stuck.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use link::{DeathReport, ToEdge, exit};
use net_worker::{Links, Unsent};
use rooms::{Activity, Doing};
use telemetry::Log;
use telemetry::events::WorkerDeath;

use crate::stack::Stack;

/// The waits for a stack's function names, and for its files and lines.
const FUNCTIONS_PATIENCE: Duration = Duration::from_millis(400);
const LINES_PATIENCE: Duration = Duration::from_millis(450);
const STDOUT_PATIENCE: Duration = Duration::from_millis(250);
/// If even the report hangs, another thread ends the process after this long.
const BACKSTOP: Duration = Duration::from_millis(900);
/// Kubernetes shows this file, up to this size, in the pod's status.
const TERMINATION_LOG: &str = "/dev/termination-log";
const TERMINATION_LOG_BYTES: usize = 4096;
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
    fn name_and_code(self) -> (&'static str, u8) {
        match self {
            Self::Panic => ("panic", exit::WORKER_DIED),
            Self::Error => ("error", exit::WORKER_DIED),
            Self::Exit => ("exit", exit::WORKER_DIED),
            Self::BadMessage => ("bad_message", exit::WORKER_DIED),
            Self::InboxClosed => ("inbox_closed", exit::WORKER_DIED),
            Self::HeartbeatTimeout => ("heartbeat_timeout", exit::HEARTBEAT_TIMEOUT),
            Self::StartFailed => ("start_failed", exit::START_FAILED),
            Self::DrainTimeout => ("drain_timeout", exit::DRAIN_TIMEOUT),
            Self::Fenced => ("fenced", exit::FENCED),
        }
    }
}

pub(crate) struct Death<'a> {
    pub(crate) worker: &'a str,
    pub(crate) cause: Cause,
    pub(crate) detail: String,
    /// Present if the worker was caught in the act. Only then is a room to blame.
    pub(crate) stack: Option<Stack>,
}

impl<'a> Death<'a> {
    pub(crate) fn new(worker: &'a str, cause: Cause, detail: impl ToString) -> Self {
        Self { worker, cause, detail: detail.to_string(), stack: None }
    }
}

/// Ends the process. Any thread may ask; the first one's reason stands.
pub(crate) struct Reaper {
    is_ending: AtomicBool,
    backstop: flume::Sender<u8>,
    log: Log,
    links: Links,
    activity: Activity,
}

#[expect(unsafe_code, reason = "`exit` runs handlers and takes locks that a stuck thread may hold")]
fn exit_now(code: u8) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { nix::libc::_exit(code.into()) }
}

impl Reaper {
    /// From here on, a panic in any thread is fatal.
    pub(crate) fn install(log: Log, links: Links, activity: Activity) -> Arc<Self> {
        let (backstop, armed) = flume::bounded(1);
        let spawned = std::thread::Builder::new().name("backstop".into()).spawn(move || {
            if let Ok(code) = armed.recv() {
                std::thread::sleep(BACKSTOP);
                exit_now(code);
            }
        });
        let reaper =
            Arc::new(Self { is_ending: AtomicBool::new(false), backstop, log, links, activity });
        if let Some(error) = spawned.err().or(crate::stack::install_handler().err().map(Into::into))
        {
            reaper.die(Death::new("supervisor", Cause::StartFailed, error));
        }

        let hooked = reaper.clone();
        std::panic::set_hook(Box::new(move |panic| {
            let thread = std::thread::current();
            let worker = thread.name().filter(|name| *name != "main").unwrap_or("supervisor");
            let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
            let detail =
                format!("panicked{place}: {}", panic.payload_as_str().unwrap_or("no message"));
            hooked.die(Death { worker, cause: Cause::Panic, detail, stack: Some(Stack::here()) });
        }));
        reaper
    }

    /// What a worker is doing, if it is the one that runs rooms.
    pub(crate) fn doing(&self, worker: &str) -> Doing {
        if worker == "sim" { self.activity.current() } else { Doing::default() }
    }

    fn begin_ending(&self, code: u8) {
        if self.is_ending.swap(true, Ordering::SeqCst) {
            loop {
                std::thread::park();
            }
        }
        let _ = self.backstop.try_send(code);
    }

    pub(crate) fn die(&self, Death { worker, cause, mut detail, stack }: Death<'_>) -> ! {
        let (name, exit_code) = cause.name_and_code();
        self.begin_ending(exit_code);
        detail.truncate(detail.floor_char_boundary(DETAIL_BYTES_MAX));
        let doing = stack.as_ref().map(|_| self.doing(worker)).unwrap_or_default();
        let (room_id, system) = (doing.room, doing.system.map(Into::into));
        let start = Instant::now();
        let mut naming = stack.map(Stack::name);
        let mut report = DeathReport {
            worker: worker.into(),
            cause: name.into(),
            exit_code,
            detail,
            room_id,
            system,
            stack: naming.as_mut().map(|naming| naming.with_functions(start + FUNCTIONS_PATIENCE)),
        };

        // The edges hear first: players should not wait for debug info.
        let unsent = if cause == Cause::Fenced { Unsent::Discard } else { Unsent::Send };
        self.links.close_all(&ToEdge::Dying { report: report.clone() }, unsent);
        report.stack = naming.map(|naming| naming.with_lines(start + LINES_PATIENCE));
        self.log.emit(WorkerDeath { report: report.clone() });
        write_termination_log(report);
        self.log.sink().flush(STDOUT_PATIENCE);
        exit_now(exit_code)
    }

    /// Ends the process after a drain.
    pub(crate) fn retire(&self) -> ! {
        self.begin_ending(exit::DRAINED);
        self.log.sink().flush(STDOUT_PATIENCE);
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
        let text =
            report.stack.as_mut().filter(|stack| !stack.is_empty()).unwrap_or(&mut report.detail);
        text.truncate(text.floor_char_boundary(text.len() * 3 / 4));
    }
}
