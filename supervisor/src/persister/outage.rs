//! Tells an outage of the store from a failure of one room.
//!
//! An error does not say which it is. So a failed write is followed by a durable renewal, the
//! *proof*. If that fails too, there is an outage. If it succeeds, the write was at fault.

use std::sync::Arc;

use store::{Durability, OutageWatch, StoreError};
use telemetry::Log;
use telemetry::metrics::InstanceMetrics;
use wire::clock::Time;

use super::batch::{Batch, Operation};

/// A write that has failed, for a reason that is not known yet.
pub(super) struct FailedWrite {
    pub batch: Batch,
    pub error: StoreError,
}

/// Follows every write and renewal. It logs the start and the end of each outage.
///
/// It keeps each failed write until a renewal that began after the failure has ended, and then
/// hands it back from `handle_renewed` or `handle_renewal_failed`.
pub(super) struct OutageDetector {
    /// These wait for a proof to begin.
    unproven: Vec<FailedWrite>,
    /// These wait for the proof that is under way.
    proving: Vec<FailedWrite>,
    has_renewal_failed: bool,
    /// This kind of write has met a full disk. A proof would still fit on that disk, so only such a
    /// write's own success ends the outage.
    met_full_disk: Option<Operation>,
    watch: OutageWatch,
    log: Log,
    metrics: Arc<InstanceMetrics>,
}

impl OutageDetector {
    pub(super) fn new(log: Log, metrics: Arc<InstanceMetrics>) -> Self {
        Self {
            unproven: Vec::new(),
            proving: Vec::new(),
            has_renewal_failed: false,
            met_full_disk: None,
            watch: OutageWatch::default(),
            log,
            metrics,
        }
    }

    /// Whether no outage is known.
    pub(super) fn is_up(&self) -> bool {
        self.watch.is_up()
    }

    /// After a renewal has failed, no write is tried until a proof has succeeded.
    pub(super) fn allows_writes(&self) -> bool {
        !self.has_renewal_failed
    }

    /// Whether a renewal should begin at once. During an outage, renewals keep their own pace.
    pub(super) fn is_proof_due(&self) -> bool {
        !self.has_renewal_failed && !self.unproven.is_empty()
    }

    /// Returns whether the success shows that a full disk has space again.
    pub(super) fn handle_write_succeeded(&mut self, operation: Operation) -> bool {
        let was_full = self.met_full_disk == Some(operation);
        if was_full {
            self.met_full_disk = None;
        }
        was_full
    }

    pub(super) fn handle_write_failed(&mut self, batch: Batch, error: StoreError) {
        // This write may be given up, and could then never end the outage that it began.
        if self.met_full_disk == Some(batch.operation()) {
            self.met_full_disk = None;
        }
        self.unproven.push(FailedWrite { batch, error });
    }

    pub(super) fn handle_full_disk(&mut self, operation: Operation, error: &StoreError, now: Time) {
        self.met_full_disk.get_or_insert(operation);
        self.report_down(error, now);
    }

    /// Returns how durable the renewal must be.
    pub(super) fn handle_renewal_started(&mut self) -> Durability {
        assert!(self.proving.is_empty(), "a proof has begun before the last one ended");
        self.proving = std::mem::take(&mut self.unproven);
        let is_proof = self.has_renewal_failed || !self.proving.is_empty();
        if is_proof { Durability::Durable } else { Durability::Lazy }
    }

    /// Returns the writes that have failed though the store works.
    pub(super) fn handle_renewed(&mut self, now: Time) -> Vec<FailedWrite> {
        self.has_renewal_failed = false;
        if self.met_full_disk.is_none() {
            self.watch.handle_result(None, now, &self.log);
            self.metrics.store_up.set(1);
        }
        std::mem::take(&mut self.proving)
    }

    /// Returns the writes that have failed through no fault of their own.
    pub(super) fn handle_renewal_failed(
        &mut self,
        error: &StoreError,
        now: Time,
    ) -> Vec<FailedWrite> {
        self.has_renewal_failed = true;
        self.report_down(error, now);
        std::mem::take(&mut self.proving)
    }

    fn report_down(&mut self, error: &StoreError, now: Time) {
        self.watch.handle_result(Some(error), now, &self.log);
        self.metrics.store_up.set(0);
    }
}
