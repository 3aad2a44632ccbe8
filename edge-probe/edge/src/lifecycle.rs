//! An edge's start and its end.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use fleet::{Control, Pool, ShardId};
use futures_util::future::join_all;
use hyper::Method;
use roomd_http::Client;
use telemetry::events::{DrainFinished, DrainStarted, EdgeReady};
use telemetry::metrics::EdgeMetrics;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep, timeout};
use wire::clock::millis;

use crate::admission::Admission;
use crate::config::Config;
use crate::control::{self, RosterReader};
use crate::handle::{Handle, Parts};
use crate::housekeeping;
use crate::serve::{self, Context, Matcher, PageCache};
use crate::shard::{self, ShardConfig, Shards};
use crate::store_client::StoreClient;

/// The start and the end of an edge look this often at what they wait for.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// Closes are spread out, so that players do not all return in the same instant.
const CLOSE_SPACING: Duration = Duration::from_millis(5);
const CLOSE_SPREAD_MAX: Duration = Duration::from_secs(3);
/// A client that does not answer its close holds up the drain for no longer than this.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// The wait for the first links, which show whether this edge can use the fleet.
const FIRST_LINKS_TIMEOUT: Duration = Duration::from_secs(3);
/// An instance reads and checks the whole game before it answers.
const RELOAD_TIMEOUT: Duration = Duration::from_secs(10);

/// An edge cannot serve.
#[derive(Debug, thiserror::Error)]
pub enum EdgeError {
    #[error("cannot listen: {0}")]
    Listen(#[from] io::Error),
    #[error("cannot start a shard's thread: {0}")]
    Shard(io::Error),
    #[error("instances do not start; the `instance_boot_failed` events say why")]
    CannotBoot,
    #[error("an instance did not drain; its `worker_death` or `instance_exited` event says why")]
    Undrained,
}

/// An edge that has been started.
pub struct Running {
    parts: Arc<Parts>,
    handle: Handle,
    pages: Arc<PageCache>,
    roster_interval: Duration,
    rebalances: bool,
    play_url: String,
    admin_url: String,
}

/// Starts an edge. Its control thread is the one that drives the current runtime. It is not ready
/// until [`Running::become_ready`] has ended.
///
/// An edge with a dead task would look healthy and strand its players, so the caller must have set
/// a panic hook that ends the process.
pub fn start(config: Config) -> Result<Running, EdgeError> {
    let scheme = if config.tls.is_some() { "https" } else { "http" };
    let play_url = url_of(scheme, config.player_listener.local_addr()?);
    let admin_url = url_of("http", config.admin_address);

    let parts = Arc::new(start_parts(&config)?);
    let pages = Arc::new(PageCache::new(parts.control.clone(), parts.client.clone()));
    let context = Context {
        app_id: config.app_id,
        auth: config.auth,
        client_module: config.client_module,
        admission: parts.admission.clone(),
        control: parts.control.clone(),
        shards: parts.shards.clone(),
        matcher: Matcher::start(parts.store.clone()),
        pages: pages.clone(),
        metrics: parts.metrics.clone(),
    };
    tokio::spawn(serve::serve(TcpListener::from_std(config.player_listener)?, config.tls, context));
    tokio::spawn(housekeeping::keep_sweeping(parts.store.clone()));
    tokio::task::spawn_blocking(move || config.store.warm_up());
    if let Some(retention) = config.retention {
        tokio::spawn(housekeeping::keep_expiring(parts.store.clone(), retention, config.log));
    }

    let handle = Handle::new(parts.clone());
    let roster_interval = config.failover.probe_interval;
    let rebalances = config.balance.is_enabled;
    Ok(Running { parts, handle, pages, roster_interval, rebalances, play_url, admin_url })
}

fn start_parts(config: &Config) -> Result<Parts, EdgeError> {
    let metrics = Arc::new(EdgeMetrics::new(config.log.registry()));
    let store = StoreClient::new(config.store.clone());
    let secret = config.auth.cluster_secret.clone().or(config.auth.admin_token.clone());
    let client = Client::new(secret);
    let control = control::start(config, store.clone(), client.clone(), metrics.clone());

    let shard_config = ShardConfig {
        failover: config.failover,
        silence: config.limits.silence,
        cluster_secret: config.auth.cluster_secret.clone(),
        store: store.clone(),
        log: config.log.clone(),
        metrics: metrics.clone(),
    };
    let mut shards = Vec::new();
    for number in 0..config.threads {
        let shard = shard::start(ShardId(number), shard_config.clone(), control.clone());
        shards.push(shard.map_err(EdgeError::Shard)?);
    }
    Ok(Parts {
        control,
        shards: Shards::new(shards),
        admission: Arc::new(Admission::new(config.limits, config.threads)),
        store,
        client,
        log: config.log.clone(),
        metrics,
    })
}

fn url_of(scheme: &str, mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("{scheme}://{address}")
}

impl Running {
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Waits for the store and for the pool, and announces the edge. Call it once.
    pub async fn become_ready(&self) -> Result<(), EdgeError> {
        let Parts { control, store, log, metrics, .. } = &*self.parts;
        let mut roster = RosterReader::new(
            self.roster_interval,
            self.rebalances,
            control.clone(),
            store.clone(),
            log.clone(),
            metrics.clone(),
        );
        roster.read_first().await;
        tokio::spawn(roster.keep_reading());

        let first_links = self.wait_until(|control| control.fleet().has_tried_all());
        let _ = timeout(FIRST_LINKS_TIMEOUT, first_links).await;
        while !self.ask_pool(Pool::is_filled).await {
            if self.ask_pool(Pool::cannot_boot).await {
                return Err(EdgeError::CannotBoot);
            }
            sleep(POLL_INTERVAL).await;
        }
        self.handle.mark_started();
        log.emit(EdgeReady { play_url: self.play_url.clone(), admin_url: self.admin_url.clone() });
        Ok(())
    }

    /// Has every instance read the game's files again. Gives the first refusal.
    pub async fn reload_instances(&self) -> Result<(), String> {
        self.pages.clear_during(self.ask_instances_to_reload()).await
    }

    /// Closes every player with 1012, and drains the pool.
    pub async fn stop(self, reason: &str) -> Result<(), EdgeError> {
        let start = Instant::now();
        self.parts.admission.begin_drain();
        self.parts.log.emit(DrainStarted { reason: reason.into() });
        self.close_sockets().await;

        self.parts.control.call(Control::handle_shutdown).await;
        // This wait ends, because the pool kills what does not drain in time.
        self.wait_until(|control| control.pool().is_none_or(Pool::is_empty)).await;
        if !self.ask_pool(Pool::has_closed_cleanly).await {
            return Err(EdgeError::Undrained);
        }
        self.parts.log.emit(DrainFinished { duration_ms: millis(start.elapsed()) });
        Ok(())
    }

    async fn ask_instances_to_reload(&self) -> Result<(), String> {
        let mut calls = Vec::new();
        for member in self.handle.fleet().await.members {
            if member.takes_rooms() {
                let url = format!("{}/v1/reload", member.row().registration.admin_url);
                let client = &self.parts.client;
                calls.push(
                    async move { client.call(Method::POST, &url, None, RELOAD_TIMEOUT).await },
                );
            }
        }
        let replies = join_all(calls).await;
        self.parts.control.request_roster();
        // An instance that does not answer is about to be replaced by one that reads the new files.
        for reply in replies.into_iter().flatten() {
            if let Some(refusal) = reply.error_message() {
                return Err(refusal);
            }
        }
        Ok(())
    }

    async fn close_sockets(&self) {
        let admission = &self.parts.admission;
        let spread = (CLOSE_SPACING * admission.open_sockets() as u32).min(CLOSE_SPREAD_MAX);
        self.parts.shards.ask_all(move |shard| shard.drain(spread)).await;

        let deadline = Instant::now() + spread + CLOSE_TIMEOUT;
        while admission.open_sockets() > 0 && Instant::now() < deadline {
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn wait_until(&self, condition: fn(&Control) -> bool) {
        while !self.parts.control.call(move |control, _| condition(control)).await {
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Without a pool the answer is yes, since there is nothing to wait for.
    async fn ask_pool(&self, question: fn(&Pool) -> bool) -> bool {
        self.parts.control.call(move |control, _| control.pool().is_none_or(question)).await
    }
}
