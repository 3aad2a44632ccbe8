//! Turns a run of store results into one event when an outage starts and one when it ends.

use telemetry::Log;
use telemetry::events::{StoreRecovered, StoreUnavailable};
use wire::clock::{Time, millis};

use crate::StoreError;

/// Remembers whether the store is away.
#[derive(Debug, Default)]
pub struct OutageWatch {
    since: Option<Time>,
}

impl OutageWatch {
    /// Notes how a write ended: with an `error`, or well.
    pub fn handle_result(&mut self, error: Option<&StoreError>, now: Time, log: &Log) {
        match (error, self.since) {
            (Some(error), None) => {
                self.since = Some(now);
                log.emit(StoreUnavailable { reason: error.to_string() });
            }
            (None, Some(since)) => {
                self.since = None;
                log.emit(StoreRecovered { outage_ms: millis(now.saturating_sub(since)) });
            }
            (Some(_), Some(_)) | (None, None) => {}
        }
    }

    /// Whether the last write succeeded.
    pub fn is_up(&self) -> bool {
        self.since.is_none()
    }
}
