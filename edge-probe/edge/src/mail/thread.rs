//! The mail thread: makes the courier's trips and exchanges.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use fleet::{Courier, Outcome, Trip};
use link::errand::Errand;
use roomd_http::{ApiError, OutsideClient, Reloadable};
use store::{Store, unix_millis};
use telemetry::metrics::EdgeMetrics;
use tokio::runtime::Builder;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::gauges;
use super::webhooks::Webhooks;
use crate::config::Auth;
use crate::errands::Errands;

/// An edge that stops waits this long for its trips, so that few messages have to go again.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);

/// The way to the mail thread, from any other.
#[derive(Clone, Default)]
pub(crate) struct MailHandle {
    new_mail: Arc<Notify>,
    /// The mail thread holds the only receiver, until it has stopped.
    is_stopping: watch::Sender<bool>,
}

impl MailHandle {
    /// An instance says that a room has saved new mail.
    pub(crate) fn announce(&self) {
        self.new_mail.notify_one();
    }

    pub(crate) async fn stop(&self) {
        self.is_stopping.send_replace(true);
        let _ = timeout(STOP_TIMEOUT, self.is_stopping.closed()).await;
    }
}

pub(crate) struct MailThread {
    pub courier: Courier,
    pub store: Store,
    pub errands: Errands,
    pub auth: Reloadable<Auth>,
    /// For an endpoint's answer.
    pub timeout: Duration,
    pub metrics: Arc<EdgeMetrics>,
}

impl MailThread {
    pub(crate) fn start(self, handle: &MailHandle) -> io::Result<()> {
        let runtime = Builder::new_current_thread().enable_io().enable_time().build()?;
        let run = self.run(handle.new_mail.clone(), handle.is_stopping.subscribe());
        let thread = std::thread::Builder::new().name("mail".into());
        thread.spawn(move || runtime.block_on(run)).map(drop)
    }

    async fn run(self, new_mail: Arc<Notify>, mut is_stopping: watch::Receiver<bool>) {
        let Self { mut courier, store, errands, auth, timeout, metrics } = self;
        let summary = Reloadable::default();
        tokio::spawn(gauges::keep_counting(
            errands.store.clone(),
            auth.clone(),
            metrics,
            summary.clone(),
        ));
        let webhooks = Arc::new(Webhooks { auth, timeout, client: OutsideClient::default() });
        let mut trips = JoinSet::new();
        let mut exchanges = JoinSet::new();
        while !(*is_stopping.borrow() && courier.is_idle()) {
            for (lane, trip) in courier.poll_trips() {
                let (webhooks, errands) = (webhooks.clone(), errands.clone());
                trips.spawn(async move { (lane, make_trip(trip, &webhooks, &errands).await) });
            }
            let now = unix_millis();
            // Only an exchange depends on these.
            if courier.poll_wait(now) == Some(Duration::ZERO) {
                courier.handle_endpoints(webhooks.auth.get().endpoints.keys().cloned().collect());
                courier.handle_backlogs(&summary.get().backlogs, now);
            }
            if let Some(mut exchange) = courier.poll_exchange(now) {
                if *is_stopping.borrow() {
                    exchange.request.vacancies.clear();
                }
                let store = store.clone();
                exchanges.spawn_blocking(move || exchange.run(&store, unix_millis()));
            }

            let wait = courier.poll_wait(unix_millis());
            tokio::select! {
                Some(Ok((lane, outcome))) = trips.join_next() => {
                    courier.handle_outcome(lane, outcome, unix_millis());
                }
                Some(Ok(exchanged)) = exchanges.join_next() => {
                    courier.handle_exchanged(exchanged, unix_millis());
                }
                () = new_mail.notified() => courier.handle_new_mail(),
                Ok(()) = is_stopping.changed() => {}
                () = sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        }
    }
}

async fn make_trip(trip: Trip, webhooks: &Webhooks, errands: &Errands) -> Outcome {
    let reached = match trip {
        Trip::Post { endpoint, id, body } => {
            return webhooks.post(&endpoint, &id, body).await.unwrap_or_else(Outcome::Failed);
        }
        Trip::Deliver { room, deliveries } => errands.deliver(&room, deliveries).await,
        Trip::Wake { room } => errands.run(&room, &Errand::Wake { at: unix_millis() }).await,
    };
    let failed = |error: ApiError| Outcome::Failed(error.message().into());
    reached.map_or_else(failed, |answers| answers.map_or(Outcome::NoRoom, Outcome::Reached))
}
