//! Counts and logs what becomes of mail.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use link::mail::Answer;
use store::{Destination, Lane, Letter};
use telemetry::Log;
use telemetry::events::{MailDelayed, MailFailed};
use telemetry::metrics::EdgeMetrics;

use super::verdict;

const DELAY_LOG_INTERVAL_MS: u64 = 10_000;

pub(super) struct Reporter {
    log: Log,
    metrics: Arc<EdgeMetrics>,
    next_delay_log: BTreeMap<Destination, u64>,
}

impl Reporter {
    pub(super) fn new(log: Log, metrics: Arc<EdgeMetrics>) -> Self {
        Self { log, metrics, next_delay_log: BTreeMap::new() }
    }

    pub(super) fn count(&self, lane: &Lane, outcome: &str) {
        self.metrics
            .mail_total
            .with_label_values(&[&lane.destination().to_string(), outcome])
            .inc();
    }

    pub(super) fn note_answer(&self, lane: &Lane, letter: &Letter, answer: &Answer, now: u64) {
        self.count(lane, if answer.is_ok() { "delivered" } else { "refused" });
        let duration = Duration::from_millis(now.saturating_sub(letter.queued_at));
        let histogram = &self.metrics.mail_duration_seconds;
        histogram
            .with_label_values(&[&lane.destination().to_string()])
            .observe(duration.as_secs_f64());
    }

    pub(super) fn note_given_up(&self, lane: &Lane, letter: &Letter, error: &str) {
        self.count(lane, "given_up");
        self.log.for_room(lane.room()).emit(MailFailed {
            message_id: letter.id.clone(),
            destination: lane.destination().to_string(),
            name: letter.name.clone(),
            error: error.into(),
        });
    }

    pub(super) fn note_delay(&mut self, lane: &Lane, error: &str, failures: u32, now: u64) {
        self.count(lane, "failed");
        let destination = lane.destination();
        // A room that moves fails a few tries, which is no news.
        let is_news = verdict::wait_after(failures, &destination) >= Duration::from_secs(1);
        let next_log = self.next_delay_log.entry(destination.clone()).or_default();
        if is_news && now >= *next_log {
            *next_log = now + DELAY_LOG_INTERVAL_MS;
            let destination = destination.to_string();
            self.log.for_room(lane.room()).emit(MailDelayed {
                destination,
                error: error.into(),
                failures,
            });
        }
    }
}
