//! PID 1 ignores a signal that has no handler, so a container that still waits for its store would
//! miss the order to stop, and go on to take rooms.

use link::exit;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

/// Ends PID 1 on SIGTERM or SIGINT, until it is dropped. There is nothing to drain by then.
pub(super) struct EarlyExit {
    /// Dropping this ends the thread that waits for the signals.
    _cancel: oneshot::Sender<()>,
}

impl EarlyExit {
    pub(super) fn watch() -> Self {
        let (_cancel, cancelled) = oneshot::channel();
        if std::process::id() == 1 {
            let _ = std::thread::Builder::new().name("early-exit".into()).spawn(|| wait(cancelled));
        }
        Self { _cancel }
    }
}

fn wait(cancelled: oneshot::Receiver<()>) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    runtime.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        tokio::select! {
            biased;
            _ = cancelled => return Ok(()),
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        std::process::exit(exit::DRAINED.into())
    })
}
