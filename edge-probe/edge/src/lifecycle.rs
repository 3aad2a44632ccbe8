//! An edge's start and its end.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use fleet::{Control, Courier, Pool, ShardId};
use roomd_http::Reloadable;
use store::OutageWatch;
use telemetry::events::{DrainFinished, DrainStarted, EdgeReady};
use telemetry::metrics::EdgeMetrics;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use wire::clock::millis;

use crate::admission::Admission;
use crate::ban_list::BanList;
use crate::config::Config;
use crate::control;
use crate::erasure::Eraser;
use crate::errands::Errands;
use crate::game_reload;
use crate::handle::{Handle, Parts};
use crate::housekeeping;
use crate::mail::{MailHandle, MailThread};
use crate::readiness::Readiness;
use crate::roster::{self, RosterReader, StoreHealth};
use crate::secrets::Secrets;
use crate::serve::{self, Context, Lobby, Matcher, PageCache};
use crate::shard::{self, ShardConfig, Shards};
use crate::store_client::StoreClient;
use crate::token::KeyCache;

/// The start and the end of an edge look this often at what they wait for.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// Closes are spread out, so that players do not all return in the same instant.
const CLOSE_SPACING: Duration = Duration::from_millis(5);
const CLOSE_SPREAD_MAX: Duration = Duration::from_secs(3);
/// A client that does not answer its close holds up the drain for no longer than this.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// The wait for the first links, which show whether this edge can use the fleet.
const FIRST_LINKS_TIMEOUT: Duration = Duration::from_secs(3);

/// The mail thread's look-ups that may be under way at once. They wait for no request, and none for them.
const MAIL_STORE_CALLS: usize = 4;

/// An edge cannot serve.
#[derive(Debug, thiserror::Error)]
pub enum EdgeError {
    #[error("cannot listen: {0}")]
    Listen(#[from] io::Error),
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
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
    play_url: String,
    admin_url: String,
}

/// Starts an edge. Its control thread is the one that drives the current runtime. It is not ready
/// until [`Running::become_ready`] has ended.
///
/// An edge with a dead task would look healthy and strand its players, so the caller must have set
/// a panic hook that ends the process.
pub fn start(config: Config) -> Result<Running, EdgeError> {
    let scheme = if config.auth.tls.is_some() { "https" } else { "http" };
    let play_url = url_of(scheme, config.player_listener.local_addr()?);
    let admin_url = url_of("http", config.admin_address);
    config.log.set_build_info("edge", "");

    let parts = Arc::new(start_parts(&config)?);
    start_chores(&config, &parts);
    start_mail(&config, &parts).map_err(EdgeError::Thread)?;
    let pages = Arc::new(PageCache::new(parts.control.clone(), parts.secrets.client.clone()));
    let context = Context {
        app_id: config.app_id,
        auth: parts.secrets.auth.clone(),
        bans: parts.bans.clone(),
        readiness: parts.readiness.clone(),
        client_module: config.client_module,
        admission: parts.admission.clone(),
        control: parts.control.clone(),
        shards: parts.shards.clone(),
        keys: KeyCache::start(parts.secrets.auth.clone(), parts.log.clone(), parts.metrics.clone()),
        store: parts.store.clone(),
        lobby: Lobby::default(),
        matcher: Matcher::start(parts.store.clone(), parts.admission.clone()),
        pages: pages.clone(),
        metrics: parts.metrics.clone(),
    };
    let listener = TcpListener::from_std(config.player_listener)?;
    tokio::task::spawn_blocking(move || config.store.warm_up());

    let handle = Handle::new(parts.clone());
    tokio::spawn(serve::serve(listener, context));
    Ok(Running { parts, handle, pages, play_url, admin_url })
}

fn start_parts(config: &Config) -> Result<Parts, EdgeError> {
    let id = roster::new_edge_id(config.balance.is_enabled);
    let metrics = Arc::new(EdgeMetrics::new(config.log.registry()));
    let store = StoreClient::new(config.store.clone());
    let secrets = Secrets::new(config);
    let bans = BanList::new(config.store.clone());
    let control = control::start(config, store.clone(), secrets.client.clone(), metrics.clone());

    let mail = MailHandle::default();
    let shard_config = ShardConfig {
        mail: mail.clone(),
        edge_id: id.clone(),
        failover: config.failover,
        silence: config.limits.silence,
        keeps_history: !config.history_retention.is_zero(),
        cluster_secret: secrets.cluster_secret.clone(),
        bans: bans.clone(),
        store: store.clone(),
        log: config.log.clone(),
        metrics: metrics.clone(),
    };
    let mut shards = Vec::new();
    for number in 0..config.threads {
        let shard = shard::start(ShardId(number), shard_config.clone(), control.clone());
        shards.push(shard.map_err(EdgeError::Thread)?);
    }
    let shards = Shards::new(shards);
    let admission = Arc::new(Admission::new(config.limits, config.threads));
    let client = secrets.client.clone();
    Ok(Parts {
        readiness: Readiness::new(control.clone(), shards.clone(), admission.clone()),
        errands: Errands { control: control.clone(), store: store.clone(), client },
        store_health: Reloadable::new(StoreHealth::new(config.failover.probe_interval)),
        drain_order: watch::Sender::new(None),
        log: config.log.clone(),
        id,
        control,
        shards,
        admission,
        store,
        bans,
        secrets,
        mail,
        metrics,
    })
}

fn start_chores(config: &Config, parts: &Parts) {
    let store = || parts.store.clone();
    tokio::spawn(housekeeping::keep_sweeping(store()));
    tokio::spawn(housekeeping::keep_expiring_checkpoints(store(), config.checkpoint_retention));
    tokio::spawn(housekeeping::keep_expiring_history(store(), config.history_retention));
    tokio::spawn(housekeeping::keep_expiring_mail(store(), config.mail.retention));
    if let Some(retention) = config.retention {
        tokio::spawn(housekeeping::keep_expiring(store(), retention, parts.log.clone()));
    }
    let eraser = Eraser {
        errands: parts.errands.clone(),
        bans: parts.bans.clone(),
        log: parts.log.clone(),
        metrics: parts.metrics.clone(),
    };
    tokio::spawn(eraser.keep_erasing());
}

fn start_mail(config: &Config, parts: &Parts) -> io::Result<()> {
    let Parts { id, log, metrics, .. } = parts;
    let store = StoreClient::with_turns(config.store.clone(), MAIL_STORE_CALLS);
    let client = parts.secrets.client.with_own_connections();
    let thread = MailThread {
        courier: Courier::new(
            config.mail.courier,
            &config.app_id,
            id,
            log.clone(),
            metrics.clone(),
        ),
        store: config.store.clone(),
        errands: Errands { store, client, control: parts.control.clone() },
        auth: parts.secrets.auth.clone(),
        timeout: config.mail.timeout,
        metrics: metrics.clone(),
    };
    thread.start(&parts.mail)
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
        let parts = &*self.parts;
        let log = &parts.log;
        let mut roster = RosterReader {
            edge_id: parts.id.clone(),
            control: parts.control.clone(),
            shards: parts.shards.clone(),
            store: parts.store.clone(),
            bans: parts.bans.clone(),
            auth: parts.secrets.auth.clone(),
            health: parts.store_health.clone(),
            outage: OutageWatch::default(),
            started: Instant::now().into_std(),
            log: log.clone(),
        };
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
        parts.readiness.mark_started();
        log.emit(EdgeReady { play_url: self.play_url.clone(), admin_url: self.admin_url.clone() });
        Ok(())
    }

    /// Has every instance read the game's files again. Gives the first refusal.
    pub async fn reload_instances(&self) -> Result<(), String> {
        let outcome = self.pages.clear_during(game_reload::reload_all(&self.handle)).await;
        self.parts.control.request_roster();
        outcome
    }

    /// Waits for an operator's order to drain, and gives the time that it allows.
    pub async fn drain_ordered(&self) -> Option<Duration> {
        let mut orders = self.parts.drain_order.subscribe();
        *orders.wait_for(Option::is_some).await.expect("the edge holds the sender")
    }

    /// Makes a drain that is under way close the remaining sockets as fast as usual.
    pub fn hurry(&self) {
        self.parts.drain_order.send_replace(None);
    }

    /// Closes every player with 1012, at an even pace over `spread` or a few seconds, and drains the pool.
    pub async fn stop(&self, reason: &str, spread: Option<Duration>) -> Result<(), EdgeError> {
        let start = Instant::now();
        self.parts.admission.begin_drain();
        self.parts.log.emit(DrainStarted { reason: reason.into() });
        self.close_sockets(spread).await;
        self.parts.mail.stop().await;

        self.parts.control.call(Control::handle_shutdown).await;
        // This wait ends, because the pool kills what does not drain in time.
        self.wait_until(|control| control.pool().is_none_or(Pool::is_empty)).await;
        if !self.ask_pool(Pool::has_closed_cleanly).await {
            return Err(EdgeError::Undrained);
        }
        self.parts.log.emit(DrainFinished { duration_ms: millis(start.elapsed()) });
        Ok(())
    }

    /// A later order to drain changes the pace for the sockets that are left.
    async fn close_sockets(&self, mut spread: Option<Duration>) {
        let Parts { admission, shards, drain_order, .. } = &*self.parts;
        let mut orders = drain_order.subscribe();
        loop {
            let usual = (CLOSE_SPACING * admission.open_sockets() as u32).min(CLOSE_SPREAD_MAX);
            let time = spread.unwrap_or(usual);
            shards.ask_all(move |shard| shard.drain(time)).await;
            let all_closed = async {
                while admission.open_sockets() > 0 {
                    sleep(POLL_INTERVAL).await;
                }
            };
            tokio::select! {
                _ = timeout(time + CLOSE_TIMEOUT, all_closed) => break,
                _ = orders.changed() => spread = *orders.borrow(),
            }
        }
        // The last sessions reach the store, unless it is away.
        let written = async {
            while shards.ask_all(|shard| shard.has_unwritten_history()).await.contains(&Some(true))
            {
                sleep(POLL_INTERVAL).await;
            }
        };
        let _ = timeout(CLOSE_TIMEOUT, written).await;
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
