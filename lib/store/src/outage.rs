//! Turns a run of store results into one event when an outage starts and one when it ends.

use telemetry::Log;
use telemetry::events::{StoreRecovered, StoreUnavailable};
use wire::clock::{Time, millis};

use crate::error::StoreError;

/// Remembers whether the store is unavailable.
///
/// Feed it the result of each write with `handle_result`. `is_up` may be read at any time.
#[derive(Debug, Default)]
pub struct OutageWatch {
    /// When the present outage began.
    since: Option<Time>,
}

impl OutageWatch {
    /// Notes how a write ended: with an `error`, or with success.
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
