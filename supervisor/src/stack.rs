//! Stacks: of a thread that panics, and of one that is stuck and so cannot report for itself.
//!
//! Every wait here is short. Without a stack, or without its names, a report is still written.

#![expect(unsafe_code, reason = "only a signal handler can read another thread's stack")]

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use nix::sys::pthread::{Pthread, pthread_kill};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use parking_lot::Mutex;

use crate::symbols::{self, Symbolizer};

/// A signal handler cannot allocate, so it writes to a fixed table. Reports show far fewer frames.
const FRAMES_MAX: usize = 128;
/// A thread that has not run its handler after this long is stuck in the kernel.
const CAPTURE_TIMEOUT: Duration = Duration::from_millis(100);
/// A handler may take no lock, and so cannot notify anyone. Its end is polled instead.
const CAPTURE_POLL_INTERVAL: Duration = Duration::from_micros(200);

static FRAMES: [AtomicUsize; FRAMES_MAX] = [const { AtomicUsize::new(0) }; FRAMES_MAX];
static FRAME_COUNT: AtomicUsize = AtomicUsize::new(0);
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
    symbols::note_load_address();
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
        let Some(_only_one) = ONE_AT_A_TIME.try_lock_for(CAPTURE_TIMEOUT) else {
            return Self::default();
        };
        FRAME_COUNT.store(0, Ordering::Release);
        if pthread_kill(thread, Signal::SIGUSR2).is_err() {
            return Self::default();
        }
        let deadline = Instant::now() + CAPTURE_TIMEOUT;
        while FRAME_COUNT.load(Ordering::Acquire) == 0 && Instant::now() < deadline {
            std::thread::sleep(CAPTURE_POLL_INTERVAL);
        }
        let frames = &FRAMES[..FRAME_COUNT.load(Ordering::Acquire)];
        Self(frames.iter().map(|frame| frame.load(Ordering::Relaxed)).collect())
    }

    /// Starts to look up its names, in the background.
    pub(crate) fn symbolize(self) -> Symbolizer {
        Symbolizer::start(self.0)
    }
}
