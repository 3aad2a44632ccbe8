//! PID 1 ignores a signal that has no handler, so a container that still waits for its store would
//! miss the order to stop, and go on to take rooms.

use link::exit;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

/// Ends PID 1 on SIGTERM or SIGINT, until it is dropped. There is nothing to drain by then.
pub(super) struct EarlyExit {
    _held: oneshot::Sender<()>,
}

impl EarlyExit {
    pub(super) fn watch() -> Self {
        let (_held, dropped) = oneshot::channel();
        if std::process::id() == 1 {
            let _ = std::thread::Builder::new().name("early-exit".into()).spawn(|| wait(dropped));
        }
        Self { _held }
    }
}

fn wait(dropped: oneshot::Receiver<()>) -> std::io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        tokio::select! {
            biased;
            _ = dropped => return Ok(()),
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        std::process::exit(exit::DRAINED.into())
    })
}
