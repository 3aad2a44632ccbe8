//! The series that carry a version of the game as a label.
//!
//! They are made when a version appears, because a query cannot see the rise of a series born at 1.
//! They are removed when it has gone, so that releases do not pile up.

use std::time::Duration;

use prometheus::{Histogram, IntGauge};

use crate::metrics::{EdgeMetrics, InstanceMetrics};

/// The values of the label `cause`. The last stands for every other reason of a move.
const RECOVERY_CAUSES: [&str; 14] = [
    "reported",
    "stalled",
    "exited",
    "silent",
    "replaced",
    "refused",
    "lease_lapsed",
    "store_lost",
    "revoked",
    "drain",
    "move",
    "rebalance",
    "version",
    "other",
];

/// How a join ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinOutcome {
    Welcomed,
    /// It was not allowed, which is no failure of roomd.
    Refused,
    Failed,
    /// The client left before a welcome was overdue.
    Abandoned,
}

impl JoinOutcome {
    const ALL: [Self; 4] = [Self::Welcomed, Self::Refused, Self::Failed, Self::Abandoned];

    fn label(self) -> &'static str {
        match self {
            Self::Welcomed => "welcomed",
            Self::Refused => "refused",
            Self::Failed => "failed",
            Self::Abandoned => "abandoned",
        }
    }
}

/// An instance's series for the one version that it runs.
#[derive(Clone)]
pub struct GameSeries {
    pub tick_lateness: Histogram,
    pub action_duration: Histogram,
    pub parked_hooks: IntGauge,
}

impl GameSeries {
    pub fn of(metrics: &InstanceMetrics, version: &str) -> Self {
        Self {
            tick_lateness: metrics.tick_lateness_seconds.with_label_values(&[version]),
            action_duration: metrics.action_duration_seconds.with_label_values(&[version]),
            parked_hooks: metrics.parked_hooks.with_label_values(&[version]),
        }
    }

    /// The series of a version that takes the place of all earlier ones.
    pub fn only(metrics: &InstanceMetrics, version: &str) -> Self {
        metrics.tick_lateness_seconds.reset();
        metrics.action_duration_seconds.reset();
        metrics.parked_hooks.reset();
        Self::of(metrics, version)
    }
}

/// An edge's series for one version. That is empty for a join that reached no instance.
pub struct EdgeSeries<'a> {
    pub metrics: &'a EdgeMetrics,
    pub version: &'a str,
}

impl EdgeSeries<'_> {
    pub fn create(&self) {
        let Self { metrics, version } = *self;
        for outcome in JoinOutcome::ALL {
            metrics.joins_total.with_label_values(&[version, outcome.label()]);
        }
        if version.is_empty() {
            return;
        }
        metrics.join_duration_seconds.with_label_values(&[version]);
        for cause in RECOVERY_CAUSES {
            metrics.recovery_duration_seconds.with_label_values(&[version, cause]);
        }
    }

    pub fn remove(&self) {
        let Self { metrics, version } = *self;
        for outcome in JoinOutcome::ALL {
            let _ = metrics.joins_total.remove_label_values(&[version, outcome.label()]);
        }
        let _ = metrics.join_duration_seconds.remove_label_values(&[version]);
        for cause in RECOVERY_CAUSES {
            let _ = metrics.recovery_duration_seconds.remove_label_values(&[version, cause]);
        }
    }

    pub fn count_join(&self, outcome: JoinOutcome, duration: Duration) {
        self.metrics.joins_total.with_label_values(&[self.version, outcome.label()]).inc();
        if outcome == JoinOutcome::Welcomed {
            let histogram = self.metrics.join_duration_seconds.with_label_values(&[self.version]);
            histogram.observe(duration.as_secs_f64());
        }
    }

    /// `reason` is that of the `room_moved` event.
    pub fn count_recovery(&self, reason: &str, downtime: Duration) {
        let cause = if RECOVERY_CAUSES.contains(&reason) { reason } else { "other" };
        let series =
            self.metrics.recovery_duration_seconds.with_label_values(&[self.version, cause]);
        series.observe(downtime.as_secs_f64());
    }
}
