//! Checks this edge in with the store, and hands on what it reads there: the fleet, and the bans.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roomd_http::Reloadable;
use store::{BANS_PER_ROSTER, OutageWatch, RosterQuery, unix_millis};
use telemetry::Log;
use tokio::time::{sleep, sleep_until};

use crate::ban_list::BanList;
use crate::config::{Auth, Endpoint};
use crate::control::ControlHandle;
use crate::shard::Shards;
use crate::store_client::StoreClient;

/// A store that has not answered for this long beyond the usual interval is away, even without an error.
const SILENCE_MAX: Duration = Duration::from_secs(3);

/// What the last roster has shown of the store.
#[derive(Debug, Clone)]
pub struct StoreHealth {
    /// When a roster was last read, or else when the edge started.
    pub last_success: Instant,
    pub interval: Duration,
    pub error: Option<String>,
    pub other_edges: usize,
}

impl StoreHealth {
    pub(crate) fn new(interval: Duration) -> Self {
        Self { last_success: Instant::now(), interval, error: None, other_edges: 0 }
    }

    /// The time since the store last took a write.
    pub fn silence(&self) -> Duration {
        self.last_success.elapsed()
    }

    /// Why the store counts as away, if it does.
    pub fn outage(&self) -> Option<&str> {
        let is_silent = self.silence() > self.interval + SILENCE_MAX;
        self.error.as_deref().or(is_silent.then_some("it does not answer"))
    }
}

/// One read runs at a time.
pub(crate) struct RosterReader {
    /// Names this process in the store.
    pub edge_id: Arc<str>,
    pub control: ControlHandle,
    pub shards: Shards,
    pub store: StoreClient,
    pub bans: BanList,
    pub auth: Reloadable<Auth>,
    pub health: Reloadable<StoreHealth>,
    pub outage: OutageWatch,
    pub started: Instant,
    pub log: Log,
}

/// Of the edges that `may_lead`, the one with the lowest id does the work that one does for all.
pub(crate) fn new_edge_id(may_lead: bool) -> Arc<str> {
    // This prefix sorts after every hexadecimal digit.
    let prefix = if may_lead { "" } else { "passive-" };
    format!("{prefix}{}", wire::random_token()).into()
}

impl RosterReader {
    /// Tries for as long as the store is away, and until it has every ban.
    pub(crate) async fn read_first(&mut self) {
        loop {
            let has_more = self.read().await;
            if !self.outage.is_up() {
                sleep(self.health.get().interval).await;
            } else if !has_more {
                return;
            }
        }
    }

    pub(crate) async fn keep_reading(mut self) {
        loop {
            let next = Instant::now() + self.health.get().interval;
            self.read().await;
            tokio::select! {
                () = sleep_until(next.into()) => {}
                () = self.control.roster_requested() => {}
            }
        }
    }

    /// Says whether there may be more bans to read.
    async fn read(&mut self) -> bool {
        let query = self.control.call(|control, now| control.begin_roster(now)).await;
        let announce = |(name, endpoint): (&String, &Endpoint)| link::mail::Endpoint {
            name: name.clone(),
            results: endpoint.results,
        };
        let endpoints = self.auth.get().endpoints.iter().map(announce).collect();
        let query = RosterQuery { bans_after: self.bans.revision(), endpoints, ..query };
        let edge_id = self.edge_id.clone();
        let mut roster =
            self.store.call_now(move |store| store.check_in(&edge_id, &query, unix_millis())).await;
        self.outage.handle_result(roster.as_ref().err(), self.started.elapsed(), &self.log);

        let mut health = StoreHealth::clone(&self.health.get());
        health.error = roster.as_ref().err().map(ToString::to_string);
        let mut bans = Vec::new();
        if let Ok(roster) = &mut roster {
            health.last_success = Instant::now();
            health.other_edges = roster.other_edges;
            bans = std::mem::take(&mut roster.bans);
        }
        self.health.set(health);
        self.control.call(move |control, now| control.handle_roster(roster.ok(), now)).await;

        let has_more = bans.len() == BANS_PER_ROSTER;
        if self.bans.update(bans) {
            // A stuck shard must not hold up the next roster.
            let shards = self.shards.clone();
            tokio::spawn(async move { shards.ask_all(|shard| shard.close_banned()).await });
        }
        has_more
    }
}
