//! The loops that keep control's picture of the fleet true: the probes, and the edge's own load.

use std::time::Duration;

use fleet::{FailoverConfig, Probe};
use nix::time::ClockId;
use roomd_http::Client;
use tokio::time::{Instant, sleep, sleep_until};
use wire::InstanceId;

use super::handle::ControlHandle;

/// Instances measure themselves about as often.
const MEASURE_INTERVAL: Duration = Duration::from_millis(250);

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
