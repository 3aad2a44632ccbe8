//! The way to the control task, from any thread.

use std::sync::Arc;

use fleet::{Control, FleetView};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use wire::clock::Time;

/// Work for the control task, which is handed the state and the time.
pub(super) type Job = Box<dyn FnOnce(&mut Control, Time) + Send>;

#[derive(Clone)]
pub(crate) struct ControlHandle {
    inbox: mpsc::Sender<Job>,
    view: watch::Receiver<Arc<FleetView>>,
    roster_wanted: Arc<Notify>,
}

impl ControlHandle {
    pub(super) fn new(inbox: mpsc::Sender<Job>, view: watch::Receiver<Arc<FleetView>>) -> Self {
        Self { inbox, view, roster_wanted: Arc::default() }
    }

    /// Runs `job` in the control task, which then acts on whatever has changed.
    ///
    /// While the inbox is full, the caller waits, so nothing is lost. The control task ends only
    /// with the process, and a call made then never returns.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Control, Time) -> T + Send + 'static,
    ) -> T {
        let (sender, answer) = oneshot::channel();
        let job: Job = Box::new(move |control, now| {
            // The caller may have stopped waiting.
            let _ = sender.send(job(control, now));
        });
        let _ = self.inbox.send(job).await;
        match answer.await {
            Ok(answer) => answer,
            Err(_) => std::future::pending().await,
        }
    }

    /// Gives each new view of the fleet. A reader that is slow skips to the latest.
    pub(crate) fn subscribe(&self) -> watch::Receiver<Arc<FleetView>> {
        self.view.clone()
    }

    /// Has the roster read now, and not at its next turn.
    pub(crate) fn request_roster(&self) {
        self.roster_wanted.notify_one();
    }

    pub(crate) async fn roster_requested(&self) {
        self.roster_wanted.notified().await;
    }
}
