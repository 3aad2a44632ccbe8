//! Every metric that roomd exports. No label holds a room, a player or anything a client sent.

use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{
    Counter, Gauge, GaugeVec, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec,
    IntGauge, IntGaugeVec, Opts, Registry, TextEncoder,
};

/// From a tick of an empty room to an action that waited out an outage of the store.
const SECONDS: &[f64] = &[
    0.000_05, 0.000_25, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 3.0, 10.0,
    30.0, 60.0,
];

/// One stall adds at most this many samples, which bounds the time that counting them takes.
const HELD_UP_MAX: u64 = 1000;

/// The text that `/metrics` serves.
pub fn render(registry: &Registry) -> String {
    TextEncoder::new().encode_to_string(&registry.gather()).unwrap_or_default()
}

pub(crate) fn register(registry: &Registry, metric: impl Collector + 'static) {
    registry.register(Box::new(metric)).expect("each metric is registered once");
}

trait Metric: Collector + Clone + 'static {
    fn create(options: Opts, labels: &[&str]) -> prometheus::Result<Self>;
}

macro_rules! metric_kinds {
    ($($kind:ty => $create:expr;)+) => {$(
        impl Metric for $kind {
            fn create(options: Opts, labels: &[&str]) -> prometheus::Result<Self> {
                $create(options, labels)
            }
        }
    )+};
}

metric_kinds! {
    Counter => |options, _| Counter::with_opts(options);
    Gauge => |options, _| Gauge::with_opts(options);
    IntGauge => |options, _| IntGauge::with_opts(options);
    IntCounter => |options, _| IntCounter::with_opts(options);
    Histogram => |options, _| Histogram::with_opts(HistogramOpts::from(options).buckets(SECONDS.into()));
    HistogramVec => |options, labels| HistogramVec::new(HistogramOpts::from(options).buckets(SECONDS.into()), labels);
    GaugeVec => GaugeVec::new;
    IntGaugeVec => IntGaugeVec::new;
    IntCounterVec => IntCounterVec::new;
}

/// Declares a set of metrics. A field's name follows `roomd_`, and its doc is the help text.
/// A label's listed values exist from the start: a query cannot see the rise of a series born at 1.
macro_rules! metrics {
    ($(#[$doc:meta])* $set:ident { $(#[doc = $help:literal] $name:ident $([$($label:ident),+ $($value:literal)*])?: $kind:ty,)+ }) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $set { $(#[doc = $help] pub $name: $kind,)+ }

        impl $set {
            /// Each metric's name, its label, its type and its description.
            #[cfg(test)]
            pub(crate) const CATALOG: &[[&str; 4]] =
                &[$([stringify!($name), stringify!($($($label),+)?), stringify!($kind), $help]),+];

            /// Registers the set.
            pub fn new(registry: &Registry) -> Self {
                Self { $($name: {
                    let options = Opts::new(concat!("roomd_", stringify!($name)), $help.trim());
                    let metric = <$kind as Metric>::create(options, &[$($(stringify!($label)),+)?]);
                    let metric = metric.expect("a valid name");
                    $($(metric.with_label_values(&[$value]);)*)?
                    register(registry, metric.clone());
                    metric
                },)+ }
            }
        }
    };
}

metrics! {
    /// What an instance exports.
    InstanceMetrics {
        /// Rooms loaded on this instance.
        rooms: IntGauge,
        /// Rooms that this instance may hold.
        room_capacity: IntGauge,
        /// Players connected to this instance's rooms.
        players: IntGauge,
        /// Share of the last second that the sim thread spent working, from 0 to 1.
        sim_busy_ratio: Gauge,
        /// Share of one core that the rooms need to run at their full rate. It may exceed 1.
        sim_demand_ratio: Gauge,
        /// Rooms that take more than their budget, and are slowed.
        rooms_throttled: IntGauge,
        /// Time taken by one tick of one room.
        tick_duration_seconds: Histogram,
        /// How long after its deadline a tick of a room with players began. A skipped tick counts too.
        tick_lateness_seconds[game_version]: HistogramVec,
        /// Time from an action's arrival at its room to its answer.
        action_duration_seconds[game_version]: HistogramVec,
        /// Hooks that have failed too often and are only tried now and then, over all rooms.
        parked_hooks[game_version]: IntGaugeVec,
        /// Ticks given up because catch-up is capped.
        ticks_skipped_total: IntCounter,
        /// Time since a worker last answered the supervisor.
        worker_silence_seconds[worker]: GaugeVec,
        /// Time from the cut of a room's save until it is durable. A long wait counts once for each save that it held up.
        save_duration_seconds: Histogram,
        /// Saves made durable.
        saves_total: IntCounter,
        /// Actions processed, by outcome.
        actions_total[outcome "committed" "rejected"]: IntCounterVec,
        /// Inputs dropped because a player sent them faster than the tick rate.
        inputs_dropped_total: IntCounter,
        /// Whether the last write to the store succeeded.
        store_up: IntGauge,
        /// Calls to the store that failed for one room while it worked for others, by operation.
        room_store_failures_total[
            operation "save" "claim" "load" "fold" "release" "orders"
        ]: IntCounterVec,
        /// Characters put back on the ground.
        chunk_rescues_total: IntCounter,
        /// Requests to rebuild one chunk's collider because of rescues.
        chunk_rebuild_requests_total: IntCounter,
        /// Rebuilds of every collider of a room.
        place_rebuilds_total: IntCounter,
        /// Chunk jobs that ended, by outcome.
        chunk_builds_total[outcome "built" "error" "stuck" "canceled" "stale"]: IntCounterVec,
        /// Hooks that threw or overran, whether or not a line was written.
        script_errors_total: IntCounter,
        /// Health and sound reports from clients, by whether they were accepted or why not.
        client_reports_total[outcome]: IntCounterVec,
        /// Predictions that clients compared with the server's state.
        resim_samples_total: IntCounter,
        /// Predictions that were wrong, by class.
        resim_mismatches_total[class "drift" "push" "skew"]: IntCounterVec,
        /// Corrections that clients made.
        resim_corrections_total: IntCounter,
        /// Corrections that clients put off for lack of replay budget.
        resim_deferrals_total: IntCounter,
        /// Time that clients spent replaying.
        resim_seconds_total: Counter,
        /// Time that clients' health reports cover.
        resim_reported_seconds_total: Counter,
        /// Telemetry windows in which a room was hot.
        resim_hot_windows_total: IntCounter,
    }
}

metrics! {
    /// What an edge exports.
    EdgeMetrics {
        /// Times that a new room was refused for lack of capacity.
        rooms_refused_total: IntCounter,
        /// Joins that ended, as `welcomed`, `refused` (by a token, a ban or the room), `failed` (by roomd) or `abandoned` (by the client, within 3 s).
        joins_total[game_version, outcome]: IntCounterVec,
        /// Time from a socket's handshake to its first welcome.
        join_duration_seconds[game_version]: HistogramVec,
        /// The same time as `roomd_failover_duration_seconds`, by the old owner's version and by why the room left it.
        recovery_duration_seconds[game_version, cause]: HistogramVec,
        /// Versions that this edge's guard blocked.
        versions_blocked_total: IntCounter,
        /// Age of the oldest erasure that has not ended, on the edge that carries them out.
        erasure_age_seconds: IntGauge,
        /// Tries to deliver a message or to wake a room, by endpoint, `(rooms)` or `(alarms)`: `delivered`, `refused`, `working`, `failed` (and to be tried again) or `given_up`.
        mail_total[destination, outcome]: IntCounterVec,
        /// Time from a message's save to its final answer.
        mail_duration_seconds[destination]: HistogramVec,
        /// Messages in all outboxes, and alarms that are overdue. Every edge gives the same figure.
        mail_waiting[destination]: IntGaugeVec,
        /// Age of the oldest of those.
        mail_age_seconds[destination]: IntGaugeVec,
        /// Messages that have been given up, and are listed in `GET /v1/mail`.
        mail_failed: IntGauge,
        /// Whether this edge's last fetch of `auth.jwks_url` failed.
        jwks_failing: IntGauge,
        /// Updates of players' histories that were dropped because the store was away for too long.
        history_dropped_total: IntCounter,
        /// Instances that this edge knows, by state.
        edge_instances[state]: IntGaugeVec,
        /// Rooms that have a socket on this edge.
        edge_rooms: IntGauge,
        /// Players' sockets open on this edge.
        edge_sockets: IntGauge,
        /// Players' sockets open on this edge, by the thread that serves them.
        edge_shard_sockets[shard]: IntGaugeVec,
        /// Players' sockets that wait for a room's owner.
        edge_sockets_waiting: IntGauge,
        /// Sockets that this edge closed, by close code.
        edge_closes_total[code]: IntCounterVec,
        /// Whether this edge's last write to the store succeeded.
        edge_store_up: IntGauge,
        /// Instances that this edge declared dead, by reason.
        instance_deaths_total[
            reason "reported" "stalled" "exited" "silent" "replaced" "refused" "lease_lapsed" "store_lost"
            "revoked"
        ]: IntCounterVec,
        /// Rooms that this edge put in quarantine.
        room_quarantines_total: IntCounter,
        /// Rooms whose players on this edge moved to a new owner.
        room_moves_total: IntCounter,
        /// Time from the last sign of a room's old owner to the welcome of its new one.
        failover_duration_seconds: Histogram,
    }
}

/// Observes a wait, and also the shorter waits of the work that was due every `interval` meanwhile and
/// could not start. Without those, one sample would stand for a whole stall, and no quantile would show it.
pub fn observe_stall(histogram: &Histogram, wait: Duration, interval: Duration, held_up: u64) {
    for earlier in 0..=held_up.min(HELD_UP_MAX) {
        histogram.observe(wait.saturating_sub(interval * earlier as u32).as_secs_f64());
    }
}

/// Adds the usual `process_*` metrics.
pub fn register_process(registry: &Registry) {
    register(registry, prometheus::process_collector::ProcessCollector::for_self());
}
