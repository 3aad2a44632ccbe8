//! An edge's part in mail: which lanes to take, what to carry next, and when to try again.
//!
//! Times here are in Unix milliseconds, because they are kept in the store and pass between edges.

mod exchange;
mod reporter;
mod run;
#[cfg(test)]
mod tests;
mod trip;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use store::{Backlog, ClaimedLane, Destination, Lane, LaneRequest, NextTurn, Settlement};
use telemetry::Log;
use telemetry::metrics::EdgeMetrics;
use wire::clock::millis;

pub use exchange::{Exchange, Exchanged};
use reporter::Reporter;
use run::Run;
pub use trip::{Outcome, Trip};

/// Without a word from an instance, the store is asked this often. An alarm that is set meanwhile is
/// late by no more.
const LOOK_INTERVAL_MS: u64 = 250;
/// The lanes of an edge that has died are free after this long.
const CLAIM_MS: u64 = 3000;
/// A claim is renewed when it has this long to go.
const RENEW_BEFORE_MS: u64 = 2000;

/// The settings `mail.*`.
#[derive(Debug, Clone, Copy)]
pub struct MailConfig {
    /// Lanes that an edge carries at once, for each destination.
    pub concurrency: usize,
    /// How long a message is tried.
    pub retry: Duration,
}

/// Its driver repeats these steps:
/// 1. Feed it with the `handle_*` methods.
/// 2. Start each of `poll_trips`. Each must come back through `handle_outcome`, once.
/// 3. Start what `poll_exchange` gives, which must come back through `handle_exchanged`.
/// 4. Wait for one of those to end, for new mail, or for `poll_wait`.
pub struct Courier {
    config: MailConfig,
    app_id: String,
    edge_id: String,
    endpoints: Vec<String>,
    /// The destinations that have a message whose time is up.
    overdue: Vec<Destination>,
    /// The lanes that this edge holds. Each has one trip under way.
    runs: BTreeMap<Lane, Run>,
    trips: Vec<(Lane, Trip)>,
    /// What the store has yet to hear.
    settlements: Vec<Settlement>,
    is_exchanging: bool,
    /// After a failure, no exchange starts before `next_look_at`.
    is_store_away: bool,
    next_look_at: u64,
    exchanges: u64,
    reporter: Reporter,
}

impl Courier {
    pub fn new(
        config: MailConfig,
        app_id: &str,
        edge_id: &str,
        log: Log,
        metrics: Arc<EdgeMetrics>,
    ) -> Self {
        Self {
            config,
            app_id: app_id.into(),
            edge_id: edge_id.into(),
            endpoints: Vec::new(),
            overdue: Vec::new(),
            runs: BTreeMap::new(),
            trips: Vec::new(),
            settlements: Vec::new(),
            is_exchanging: false,
            is_store_away: false,
            next_look_at: 0,
            exchanges: 0,
            reporter: Reporter::new(log, metrics),
        }
    }

    /// The endpoints that this edge can reach.
    pub fn handle_endpoints(&mut self, names: Vec<String>) {
        self.endpoints = names;
    }

    /// The edge also takes the lanes of an endpoint that it lacks, once a message there is to be given up.
    /// Otherwise the mail of a removed endpoint would fill its rooms' outboxes for good.
    pub fn handle_backlogs(&mut self, backlogs: &[Backlog], now: u64) {
        let is_overdue = |backlog: &&Backlog| backlog.oldest_at + millis(self.config.retry) <= now;
        self.overdue =
            backlogs.iter().filter(is_overdue).map(|one| one.destination.clone()).collect();
    }

    /// An instance says that a room has saved new mail.
    pub fn handle_new_mail(&mut self) {
        if !self.is_store_away {
            self.next_look_at = 0;
        }
    }

    pub fn handle_exchanged(
        &mut self,
        Exchanged { unsettled, request, claimed }: Exchanged,
        now: u64,
    ) {
        self.is_exchanging = false;
        self.is_store_away = claimed.is_none();
        // Renewals are made afresh, so an outage makes nothing pile up.
        let is_final = |settlement: &Settlement| !matches!(settlement.next, NextTurn::Hold { .. });
        self.settlements.extend(unsettled.into_iter().filter(is_final));
        let Some(claimed) = claimed else {
            self.next_look_at = now + LOOK_INTERVAL_MS;
            return;
        };
        self.next_look_at = self.next_look_at.min(claimed.next_due_at.unwrap_or(u64::MAX));
        for lane in claimed.lanes {
            self.start_run(lane, &request, now);
        }
    }

    pub fn handle_outcome(&mut self, lane: Lane, outcome: Outcome, now: u64) {
        let run = self.runs.get_mut(&lane).expect("a trip has a run");
        match run.handle_outcome(outcome, self.config.retry, &mut self.reporter, now) {
            Some(next) => self.end_run(&lane, next),
            None => self.start_trip(lane, now),
        }
    }

    pub fn poll_trips(&mut self) -> Vec<(Lane, Trip)> {
        std::mem::take(&mut self.trips)
    }

    /// The next call to the store, if one is due.
    pub fn poll_exchange(&mut self, now: u64) -> Option<Exchange> {
        if !self.poll_wait(now)?.is_zero() {
            return None;
        }
        self.is_exchanging = true;
        self.next_look_at = now + LOOK_INTERVAL_MS;
        self.exchanges += 1;
        let until = now + CLAIM_MS;
        let mut settlements = std::mem::take(&mut self.settlements);
        let expiring = self.runs.values_mut().filter(|run| run.until() <= now + RENEW_BEFORE_MS);
        settlements.extend(expiring.map(|run| run.renew(until)));
        let claim = format!("{} {}", self.edge_id, self.exchanges);
        let request = LaneRequest { vacancies: self.vacancies(), claim, until };
        Some(Exchange { settlements, request })
    }

    /// How long it is until the next exchange. There is none while one is under way.
    pub fn poll_wait(&self, now: u64) -> Option<Duration> {
        if self.is_exchanging {
            return None;
        }
        let wait_ms = self.next_look_at.saturating_sub(now);
        let has_news = !self.settlements.is_empty() && !self.is_store_away;
        let has_clock_gone_back = wait_ms > LOOK_INTERVAL_MS;
        Some(Duration::from_millis(if has_news || has_clock_gone_back { 0 } else { wait_ms }))
    }

    /// Whether no trip is under way, and the store has heard how each has ended.
    pub fn is_idle(&self) -> bool {
        self.runs.is_empty() && self.settlements.is_empty() && !self.is_exchanging
    }

    fn vacancies(&self) -> Vec<(Destination, usize)> {
        let endpoints = self.endpoints.iter().cloned().map(Destination::Endpoint);
        let all =
            endpoints.chain(self.overdue.clone()).chain([Destination::Rooms, Destination::Alarms]);
        let mut vacancies: BTreeMap<_, _> = all.map(|to| (to, self.config.concurrency)).collect();
        for lane in self.runs.keys() {
            vacancies.entry(lane.destination()).and_modify(|count| *count -= 1);
        }
        vacancies.into_iter().filter(|(_, count)| *count > 0).collect()
    }

    fn start_run(&mut self, claimed: ClaimedLane, request: &LaneRequest, now: u64) {
        let lane = claimed.lane.clone();
        if let Some(run) = self.runs.get_mut(&lane) {
            return run.handle_claimed_again(request);
        }
        self.runs.insert(lane.clone(), Run::new(claimed, request, now));
        self.start_trip(lane, now);
    }

    fn start_trip(&mut self, lane: Lane, now: u64) {
        match self.runs[&lane].next_trip(&self.app_id, now) {
            Some(trip) => self.trips.push((lane, trip)),
            None => self.end_run(&lane, run::due_at_once(now)),
        }
    }

    fn end_run(&mut self, lane: &Lane, next: NextTurn) {
        let run = self.runs.remove(lane).expect("the lane has a run");
        self.settlements.push(run.end(next));
    }
}
