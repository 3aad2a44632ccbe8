//! The loops that keep control's picture of the fleet true: the roster, the probes, and the edge's own load.

use std::sync::Arc;
use std::time::Duration;

use fleet::{FailoverConfig, Probe};
use nix::time::ClockId;
use roomd_http::Client;
use store::{OutageWatch, unix_millis};
use telemetry::Log;
use telemetry::metrics::EdgeMetrics;
use tokio::time::{Instant, sleep, sleep_until};
use wire::InstanceId;

use super::handle::ControlHandle;
use crate::store_client::StoreClient;

/// Instances measure themselves about as often.
const MEASURE_INTERVAL: Duration = Duration::from_millis(250);

/// Checks this edge in with the store, and hands control the roster. One read runs at a time.
pub(crate) struct RosterReader {
    /// Names this process in the store.
    edge_id: String,
    interval: Duration,
    control: ControlHandle,
    store: StoreClient,
    outage: OutageWatch,
    started: Instant,
    log: Log,
    metrics: Arc<EdgeMetrics>,
}

impl RosterReader {
    /// Of the edges that `may_lead`, one rebalances.
    pub(crate) fn new(
        interval: Duration,
        may_lead: bool,
        control: ControlHandle,
        store: StoreClient,
        log: Log,
        metrics: Arc<EdgeMetrics>,
    ) -> Self {
        // The lowest id leads, and this prefix sorts after every hexadecimal digit.
        let prefix = if may_lead { "" } else { "passive-" };
        Self {
            edge_id: format!("{prefix}{}", wire::random_token()),
            interval,
            control,
            store,
            outage: OutageWatch::default(),
            started: Instant::now(),
            log,
            metrics,
        }
    }

    /// Tries for as long as the store is away.
    pub(crate) async fn read_first(&mut self) {
        self.read().await;
        while !self.outage.is_up() {
            sleep(self.interval).await;
            self.read().await;
        }
    }

    pub(crate) async fn keep_reading(mut self) {
        loop {
            let next = Instant::now() + self.interval;
            self.read().await;
            tokio::select! {
                () = sleep_until(next) => {}
                () = self.control.roster_requested() => {}
            }
        }
    }

    async fn read(&mut self) {
        let query = self.control.call(|control, _| control.begin_roster()).await;
        let edge_id = self.edge_id.clone();
        let roster =
            self.store.call_now(move |store| store.check_in(&edge_id, &query, unix_millis())).await;
        self.outage.handle_result(roster.as_ref().err(), self.started.elapsed(), &self.log);
        self.metrics.edge_store_up.set(self.outage.is_up().into());
        self.control.call(move |control, now| control.handle_roster(roster.ok(), now)).await;
    }
}

/// Tells control how many cores this process uses.
pub(super) async fn keep_measuring(control: ControlHandle) {
    let cpu_time =
        || ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(Duration::from).unwrap_or_default();
    loop {
        let started = Instant::now();
        let before = cpu_time();
        sleep(MEASURE_INTERVAL).await;
        let cores = (cpu_time() - before).div_duration_f64(started.elapsed());
        control.call(move |control, _| control.handle_own_cpu(cores)).await;
    }
}

/// Probes an instance until the task is aborted.
pub(super) async fn keep_probing(
    control: ControlHandle,
    id: InstanceId,
    admin_url: String,
    config: FailoverConfig,
) {
    let url = format!("{admin_url}/livez");
    let timeout = config.probe_interval.max(config.lease_ttl / 2);
    // Whoever answers at an old address must not be shown a secret.
    let client = Client::new(None);
    loop {
        let next = Instant::now() + config.probe_interval;
        let probe = probe(&client, &url, timeout).await;
        let id = id.clone();
        control.call(move |control, now| control.handle_probe(&id, probe, now)).await;
        sleep_until(next).await;
    }
}

async fn probe(client: &Client, url: &str, timeout: Duration) -> Probe {
    let Ok(reply) = client.get(url, timeout).await else { return Probe::Failed };
    serde_json::from_slice(&reply.body).map_or(Probe::Failed, Probe::Answered)
}
