//! Admission: whether there is time for one more room, so that the running ones keep their rate.
//!
//! A room's cost is known only once it has run for a moment. Until then it counts as a typical room,
//! and further rooms wait. So a surge is let in step by step, and refused when no headroom is left.

use std::collections::BTreeMap;
use std::time::Duration;

use wire::InstanceId;
use wire::clock::Time;

use crate::config::BalanceConfig;
use crate::fleet::Fleet;
use crate::gauge::{Gauge, weighted_median};
use crate::load::Load;
use crate::member::Member;

/// What a room is taken to need before any has been measured. Two such rooms fit on a core.
const FIRST_ESTIMATE: f64 = 0.35;
/// No room is taken to need less, which bounds how many start at once.
const ESTIMATE_MIN: f64 = 0.002;
/// What an edge uses beyond this many times the rooms' own work soon passes, such as a rush of joins.
const EDGE_OVERHEAD_MAX: f64 = 6.0;
/// A room that has not been measured this long after the last placement is stuck, and holds no other up.
const MEASURE_TIME_MAX: Duration = Duration::from_secs(2);
/// A failover or a burst of joins takes the headroom for less than this, so until then new rooms wait.
const REFUSE_AFTER: Duration = Duration::from_millis(500);

/// Feed it with `handle_*`, and call `review` after each roster. The other methods only read.
pub(crate) struct Capacity {
    config: BalanceConfig,
    /// Whether the instances run on this edge's own processors.
    shares_machine: bool,
    /// Other edges are taken to place as many rooms as this one.
    edges: usize,
    own_cpu: f64,
    /// The demand of a typical room, once any has been measured.
    typical: Option<f64>,
    last_placed: BTreeMap<InstanceId, Time>,
    saturated_since: Option<Time>,
}

impl Capacity {
    pub(crate) fn new(config: BalanceConfig, shares_machine: bool) -> Self {
        Self {
            config,
            shares_machine,
            edges: 1,
            own_cpu: 0.0,
            typical: None,
            last_placed: BTreeMap::new(),
            saturated_since: None,
        }
    }

    /// Takes the cores that this edge's own process uses.
    pub(crate) fn handle_own_cpu(&mut self, cores: f64) {
        self.own_cpu = (self.own_cpu + cores) / 2.0;
    }

    pub(crate) fn handle_edges(&mut self, edges: usize) {
        self.edges = edges;
    }

    pub(crate) fn handle_placed(&mut self, instance: &InstanceId, now: Time) {
        self.last_placed.insert(instance.clone(), now);
    }

    pub(crate) fn review(&mut self, fleet: &Fleet, now: Time) {
        self.last_placed.retain(|_, at| now < *at + MEASURE_TIME_MAX);
        self.typical = typical_demand(fleet).or(self.typical);
        let mut open = fleet.members().filter(|member| member.is_open()).peekable();
        let is_any_open = open.peek().is_some();
        let has_headroom =
            open.any(|member| self.fits_on(member, 0)) && self.fits_machine(fleet, 0);
        if has_headroom || !is_any_open {
            self.saturated_since = None;
        } else {
            self.saturated_since.get_or_insert(now);
        }
    }

    /// Whether new rooms are to be refused, and not made to wait.
    pub(crate) fn is_exhausted(&self, now: Time) -> bool {
        self.saturated_since.is_some_and(|since| now >= since + REFUSE_AFTER)
    }

    /// Whether rooms have been placed so lately that they may not be measured yet.
    pub(crate) fn is_measuring(&self) -> bool {
        !self.last_placed.is_empty()
    }

    /// Whether this edge's machine has time for another room, beside those that are not measured yet.
    pub(crate) fn machine_admits(&self, fleet: &Fleet, load: &Load) -> bool {
        self.fits_machine(fleet, fleet.alive().map(|member| self.unmeasured(member, load)).sum())
    }

    /// The same for one instance's sim thread.
    pub(crate) fn instance_admits(&self, member: &Member, load: &Load) -> bool {
        self.fits_on(member, self.unmeasured(member, load) * self.edges)
    }

    /// How many instances it takes for one of them to have time for another room.
    pub(crate) fn instances_for_next_room(&self, fleet: &Fleet) -> usize {
        let (Some(limit), Some(typical)) = (self.config.load_max, self.typical) else { return 1 };
        let full = fleet.alive().filter(|member| !self.fits_on(member, 0)).count();
        // No move changes this figure, so the pool does not shrink when the load has been evened out.
        let total: f64 = fleet.alive().map(|member| member.gauge().pressure().min(limit)).sum();
        let by_total = ((total + typical.min(limit)) / limit).ceil() as usize;
        by_total.max(full + 1)
    }

    /// Whether an instance is known to have no time for another room. A first guess does not count.
    pub(crate) fn is_short_of_time(&self, member: &Member, load: &Load) -> bool {
        self.typical.is_some() && !self.instance_admits(member, load)
    }

    /// The share of its sim thread that an instance will need, once all of its rooms run.
    pub(crate) fn projected(&self, member: &Member, load: &Load) -> f64 {
        member.gauge().pressure() + self.unmeasured(member, load) as f64 * self.estimate()
    }

    fn estimate(&self) -> f64 {
        self.typical.unwrap_or(FIRST_ESTIMATE).max(ESTIMATE_MIN)
    }

    fn unmeasured(&self, member: &Member, load: &Load) -> usize {
        let Some(report) = member.gauge().report() else { return 0 };
        if !self.last_placed.contains_key(member.id()) {
            return 0;
        }
        let own_rooms = load.by_instance.get(member.id()).map_or(0, |own| own.rooms);
        report.played_rooms.max(own_rooms).saturating_sub(report.measured_rooms)
    }

    fn fits_on(&self, member: &Member, unmeasured: usize) -> bool {
        let Some(limit) = self.config.load_max else { return true };
        // An older instance measures nothing, and an empty one can always have one room.
        let Some(report) = member.gauge().report() else { return true };
        let is_empty = report.measured_rooms + unmeasured == 0;
        is_empty || member.gauge().pressure() + (unmeasured + 1) as f64 * self.estimate() <= limit
    }

    fn fits_machine(&self, fleet: &Fleet, unmeasured: usize) -> bool {
        let Some(limit) = self.config.load_max else { return true };
        let gauges = || fleet.alive().map(Member::gauge);
        let reports = gauges().filter_map(Gauge::report);
        let measured: usize = reports.map(|report| report.measured_rooms).sum();
        let demand: f64 = gauges().map(|gauge| gauge.demand().min(1.0)).sum();

        let mut used = self.own_cpu.min(EDGE_OVERHEAD_MAX * demand);
        if self.shares_machine {
            used += gauges().map(Gauge::cpu).sum::<f64>();
        }
        // What a room takes of this machine, for each core that its own work takes.
        let least_overhead = if self.shares_machine { 1.0 } else { 0.0 };
        let is_known = self.typical.is_some() && demand > 0.0;
        let overhead = if is_known { (used / demand).max(least_overhead) } else { least_overhead };
        let wanted = (unmeasured + 1) as f64 * self.estimate() * overhead;
        measured + unmeasured == 0 || used + wanted <= limit * self.config.cores as f64
    }
}

/// About the median over all measured rooms.
fn typical_demand(fleet: &Fleet) -> Option<f64> {
    let reports = fleet.alive().filter_map(|member| member.gauge().report());
    let medians =
        reports.filter_map(|report| Some((report.typical_demand?, report.measured_rooms)));
    weighted_median(medians.collect())
}
