//! An edge's start and its end.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use hyper::Method;
use store::OutageWatch;
use telemetry::events::{DrainFinished, DrainStarted, EdgeReady};
use tokio::runtime::{Builder, Runtime};
use tokio::time::{Instant, sleep, sleep_until};
use wire::clock::millis;
use wire::close::{self, Close};

use crate::links::Naps;
use crate::serve::PageCache;
use crate::state::Edge;
use crate::{Config, admin, serve, watch};
use fleet::Pool;

const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// Closes are spread out, so that players do not all return in the same instant.
const CLOSE_SPACING: Duration = Duration::from_millis(5);
const CLOSE_SPREAD_MAX: Duration = Duration::from_secs(3);
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);
/// The wait for the first links, which show whether this edge can use the fleet.
const FIRST_LINKS_PATIENCE: Duration = Duration::from_secs(3);
const RELOAD_PATIENCE: Duration = Duration::from_secs(10);

/// An edge cannot serve.
#[derive(Debug, thiserror::Error)]
pub enum EdgeError {
    #[error("cannot listen: {0}")]
    Listen(#[from] io::Error),
    #[error("instances do not start; the `instance_boot_failed` events say why")]
    CannotBoot,
    #[error("an instance did not drain; its `worker_death` or `instance_exited` event says why")]
    Undrained,
}

/// An edge that has been started.
pub struct Running(Arc<Edge>);

fn url_of(scheme: &str, listener: &TcpListener) -> io::Result<String> {
    let mut address: SocketAddr = listener.local_addr()?;
    if address.ip().is_unspecified() {
        address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
    }
    Ok(format!("{scheme}://{address}"))
}

/// Starts an edge, on a runtime of one thread that `builder` describes and the caller drives. It is
/// not ready until [`Running::become_ready`] has ended.
pub fn start(config: Config, builder: &mut Builder) -> Result<(Runtime, Running), EdgeError> {
    let edge = Edge::new(config);
    let (napper, naps) = (Arc::downgrade(&edge), Naps::default());
    builder.on_thread_park(move || napper.upgrade().iter().for_each(|edge| naps.take(edge)));
    let runtime = builder.build()?;
    let _entered = runtime.enter();

    let adopt = |listener: &TcpListener| tokio::net::TcpListener::from_std(listener.try_clone()?);
    let config = &edge.config;
    let (players, admins) = (adopt(&config.player_listener)?, adopt(&config.admin_listener)?);
    tokio::spawn(roomd_http::serve(admins, admin::router(edge.clone())));
    tokio::spawn(serve::serve(players, edge.clone()));
    tokio::spawn(watch::keep_time(edge.clone()));
    tokio::spawn(watch::keep_sweeping(edge.clone()));
    if let Some(retention) = edge.config.retention {
        tokio::spawn(watch::expire_rooms(edge.clone(), retention));
    }
    Ok((runtime, Running(edge)))
}

impl Running {
    /// Waits for the store and for the pool, and announces the edge.
    pub async fn become_ready(&self) -> Result<(), EdgeError> {
        let (edge, mut outage) = (&self.0, OutageWatch::default());
        while !watch::read_roster(edge, &mut outage).await {
            sleep(edge.config.rules.probe_interval).await;
        }
        tokio::spawn(watch::keep_roster(edge.clone(), outage));
        let deadline = Instant::now() + FIRST_LINKS_PATIENCE;
        while !edge.state.lock().router.fleet.has_tried_all() && Instant::now() < deadline {
            sleep(POLL_INTERVAL).await;
        }
        while !self.with_pool(Pool::is_filled) {
            if self.with_pool(Pool::cannot_boot) {
                return Err(EdgeError::CannotBoot);
            }
            sleep(POLL_INTERVAL).await;
        }
        edge.is_ready.store(true, Ordering::Release);
        let config = &edge.config;
        config.log.emit(EdgeReady {
            play_url: url_of(
                if config.tls.is_some() { "https" } else { "http" },
                &config.player_listener,
            )?,
            admin_url: url_of("http", &config.admin_listener)?,
        });
        Ok(())
    }

    /// Without a pool there is nothing to wait for.
    fn with_pool(&self, question: fn(&Pool) -> bool) -> bool {
        self.0.state.lock().pool.as_ref().is_none_or(question)
    }

    /// Has every instance read the game's files again. Gives the first refusal.
    pub async fn reload_instances(&self) -> Result<(), String> {
        // Players hear of the new version before the roster does, and ask for its page at once.
        // They wait for this lock, and then find none of the old files.
        let mut page_cache = self.0.page_cache.lock().await;
        *page_cache = PageCache::default();

        let urls: Vec<_> = {
            let state = self.0.state.lock();
            let members =
                state.router.fleet.members().values().filter(|member| member.takes_rooms());
            members
                .map(|member| format!("{}/v1/reload", member.row.registration.admin_url))
                .collect()
        };
        let calls =
            urls.iter().map(|url| self.0.client.call(Method::POST, url, None, RELOAD_PATIENCE));
        let replies = futures_util::future::join_all(calls).await;
        self.0.roster_now.notify_one();
        // An instance that does not answer is about to be replaced by one that reads the new files.
        replies.into_iter().flatten().find_map(|reply| reply.error_message()).map_or(Ok(()), Err)
    }

    /// Closes every player with 1012, and drains the pool.
    pub async fn stop(self, reason: &str) -> Result<(), EdgeError> {
        let (edge, start) = (&self.0, Instant::now());
        edge.is_closing.store(true, Ordering::Release);
        edge.config.log.emit(DrainStarted { reason: reason.into() });

        let outboxes: Vec<_> = edge.state.lock().outboxes.values().cloned().collect();
        let spacing = CLOSE_SPACING.min(CLOSE_SPREAD_MAX / outboxes.len().max(1) as u32);
        for (outbox, turn) in outboxes.into_iter().zip(0..) {
            sleep_until(start + spacing * turn).await;
            outbox.close(restarting());
        }
        let (deadline, all) =
            (Instant::now() + CLOSE_PATIENCE, edge.config.limits.sockets + serve::REFUSALS_MAX);
        while edge.sockets.available_permits() < all && Instant::now() < deadline {
            sleep(POLL_INTERVAL).await;
        }

        edge.update(|state, now| state.pool.as_mut().map(|pool| pool.close(now)));
        // The pool kills what does not drain in time.
        while !self.with_pool(Pool::is_empty) {
            sleep(POLL_INTERVAL).await;
        }
        if !self.with_pool(Pool::has_closed_cleanly) {
            return Err(EdgeError::Undrained);
        }
        edge.config.log.emit(DrainFinished { duration_ms: millis(start.elapsed()) });
        Ok(())
    }
}

pub(crate) fn restarting() -> Close {
    Close::new(close::RESTARTING, "the edge is restarting")
}
