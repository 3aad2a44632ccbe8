//! Counts what waits in the outboxes, for the metrics and to find mail that no edge takes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roomd_http::Reloadable;
use store::{Destination, MailSummary, unix_millis};
use telemetry::metrics::EdgeMetrics;
use tokio::time::sleep;

use crate::config::Auth;
use crate::store_client::StoreClient;

const OUTCOMES: [&str; 5] = ["delivered", "refused", "working", "failed", "given_up"];
const INTERVAL_MIN: Duration = Duration::from_secs(1);
const INTERVAL_MAX: Duration = Duration::from_secs(30);
/// The interval is this many times as long as a count takes, so a large backlog costs the store little.
const INTERVAL_PER_COUNT_TIME: u32 = 100;

pub(super) async fn keep_counting(
    store: StoreClient,
    auth: Reloadable<Auth>,
    metrics: Arc<EdgeMetrics>,
    latest: Reloadable<MailSummary>,
) {
    loop {
        let start = Instant::now();
        if let Ok(summary) = store.ask(|store| store.mail_summary(unix_millis())).await {
            publish(&summary, &auth.get(), &metrics);
            latest.set(summary);
        }
        sleep((start.elapsed() * INTERVAL_PER_COUNT_TIME).clamp(INTERVAL_MIN, INTERVAL_MAX)).await;
    }
}

fn publish(summary: &MailSummary, auth: &Auth, metrics: &EdgeMetrics) {
    metrics.mail_failed.set(summary.failed as i64);
    // An endpoint that the settings no longer have is shown only while something waits for it.
    metrics.mail_waiting.reset();
    metrics.mail_age_seconds.reset();
    let endpoints = auth.endpoints.keys().cloned().map(Destination::Endpoint);
    let idle = endpoints.chain([Destination::Rooms, Destination::Alarms]).map(|to| (to, 0, 0));
    let waiting = summary.backlogs.iter().map(|backlog| {
        let age_ms = unix_millis().saturating_sub(backlog.oldest_at);
        (backlog.destination.clone(), backlog.messages, age_ms)
    });
    for (destination, messages, age_ms) in idle.chain(waiting) {
        let label = [destination.to_string()];
        // A counter starts at 0, so that a rate sees its first step.
        for outcome in OUTCOMES {
            metrics.mail_total.with_label_values(&[&label[0], outcome]);
        }
        metrics.mail_waiting.with_label_values(&label).set(messages as i64);
        metrics.mail_age_seconds.with_label_values(&label).set(age_ms as i64 / 1000);
    }
}
