//! Stacks: of a thread that panics, and of one that is stuck and so cannot report for itself.
//!
//! Every wait here is short. Without a stack, or without its names, a report is still written.

#![expect(unsafe_code, reason = "only a signal handler can read another thread's stack")]

use std::ffi::{c_int, c_void};
use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use nix::sys::pthread::{Pthread, pthread_kill};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use parking_lot::Mutex;

const FRAMES_MAX: usize = 128;
const LINES_MAX: usize = 24;
const CAPTURE_PATIENCE: Duration = Duration::from_millis(100);
/// Frames of the machinery that takes the stack, or that starts every thread.
const NOISE: [&str; 9] = [
    "backtrace::",
    "supervisor::stack::",
    "supervisor::death::",
    "std::panic",
    "std::sys::backtrace",
    "std::thread::lifecycle",
    "core::ops::function",
    "core::panic",
    "rust_begin_unwind",
];

static FRAMES: [AtomicUsize; FRAMES_MAX] = [const { AtomicUsize::new(0) }; FRAMES_MAX];
static FRAME_COUNT: AtomicUsize = AtomicUsize::new(0);
/// Where the binary lies in memory, which differs with each start.
static LOAD_ADDRESS: AtomicUsize = AtomicUsize::new(0);
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// Return addresses, the innermost first.
#[derive(Debug, Default)]
pub(crate) struct Stack(Vec<usize>);

/// Walks the calling thread's stack with no lock and no allocation.
fn walk(mut each: impl FnMut(usize, usize)) -> usize {
    let mut count = 0;
    // SAFETY: on Linux the unwinder may be used from several threads at once, and from a handler.
    unsafe {
        backtrace::trace_unsynchronized(|frame| {
            each(count, frame.ip() as usize);
            count += 1;
            count < FRAMES_MAX
        });
    }
    count
}

extern "C" fn record_own_stack(_: c_int) {
    let count = walk(|at, address| FRAMES[at].store(address, Ordering::Relaxed));
    FRAME_COUNT.store(count, Ordering::Release);
}

pub(crate) fn install_handler() -> nix::Result<()> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let first = maps.split('-').next().and_then(|start| usize::from_str_radix(start, 16).ok());
    LOAD_ADDRESS.store(first.unwrap_or(0), Ordering::Relaxed);
    // The unwinder sets itself up on first use, which a handler must not do.
    walk(|_, _| {});
    let action =
        SigAction::new(SigHandler::Handler(record_own_stack), SaFlags::SA_RESTART, SigSet::empty());
    // SAFETY: the handler only walks its stack and stores to atomics.
    unsafe { sigaction(Signal::SIGUSR2, &action) }.map(drop)
}

impl Stack {
    pub(crate) fn here() -> Self {
        let mut addresses = Vec::new();
        walk(|_, address| addresses.push(address));
        Self(addresses)
    }

    /// The caller must hold the thread's `JoinHandle`, so that its id is not reused.
    pub(crate) fn of(thread: Pthread) -> Self {
        let Some(_only_one) = ONE_AT_A_TIME.try_lock_for(CAPTURE_PATIENCE) else {
            return Self::default();
        };
        FRAME_COUNT.store(0, Ordering::Release);
        let deadline = Instant::now() + CAPTURE_PATIENCE;
        let is_sent = pthread_kill(thread, Signal::SIGUSR2).is_ok();
        while is_sent && FRAME_COUNT.load(Ordering::Acquire) == 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(200));
        }
        Self(
            FRAMES[..FRAME_COUNT.load(Ordering::Acquire)]
                .iter()
                .map(|frame| frame.load(Ordering::Relaxed))
                .collect(),
        )
    }

    /// One frame a line. Names take a while to load the first time; if too long, the lines
    /// are offsets for `addr2line`.
    pub(crate) fn describe(self, patience: Duration) -> String {
        let base = LOAD_ADDRESS.load(Ordering::Relaxed);
        let offset = |address: &usize| match u32::try_from(address.wrapping_sub(base)) {
            Ok(offset) => format!("roomd+{offset:#x}"),
            Err(_) => format!("{address:#x}, in a system library"),
        };
        let addresses: Vec<_> = self.0.iter().take(LINES_MAX).map(offset).collect();
        let (done, named) = flume::bounded(1);
        let _ = std::thread::Builder::new()
            .name("symbols".into())
            .spawn(move || done.send(self.names()));
        named.recv_timeout(patience).unwrap_or_else(|_| addresses.join("\n"))
    }

    fn names(&self) -> String {
        let mut lines = Vec::new();
        for address in &self.0 {
            backtrace::resolve(*address as *mut c_void, |symbol| {
                let Some(mut line) = symbol.name().map(|name| format!("{name:#}")) else { return };
                if let Some((file, number)) =
                    symbol.filename().and_then(|path| path.file_name()).zip(symbol.lineno())
                {
                    let _ = write!(line, " ({}:{number})", file.display());
                }
                if !NOISE.iter().any(|noise| line.contains(noise)) {
                    lines.push(line);
                }
            });
        }
        lines.truncate(LINES_MAX);
        lines.join("\n")
    }
}
