//! The queries and orders through which operators reach a running edge.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fleet::{Control, Member, RolloutError, ShardStatus};
use roomd_http::{ApiError, Client};
use store::{Store, StoreError};
use telemetry::Log;
use telemetry::metrics::EdgeMetrics;
use wire::close::Close;
use wire::{InstanceId, PlayerId, RoomId};

use crate::admission::Admission;
use crate::control::ControlHandle;
use crate::shard::{Shard, Shards};
use crate::store_client::StoreClient;

/// Why an edge should be sent no players.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NotReady {
    Starting,
    Draining,
    /// Instances are running, and the edge has a link to none.
    ShutOut,
    /// A shard does not answer, so its players would get no messages.
    Stuck,
}

/// The instances that an edge knows of, at one moment.
#[derive(Debug, Clone)]
pub struct FleetStatus {
    /// In the order of their ids.
    pub members: Vec<Member>,
    /// The instances of the pool that are not ready yet. Some may be members already.
    pub booting: Vec<InstanceId>,
}

/// The parts of an edge that have been started.
pub(crate) struct Parts {
    pub control: ControlHandle,
    pub shards: Shards,
    pub admission: Arc<Admission>,
    pub store: StoreClient,
    pub client: Client,
    pub log: Log,
    pub metrics: Arc<EdgeMetrics>,
}

/// A running edge, as seen from outside. A shard that is stuck adds nothing to an answer.
#[derive(Clone)]
pub struct Handle {
    parts: Arc<Parts>,
    has_started: Arc<AtomicBool>,
}

impl Handle {
    pub(crate) fn new(parts: Arc<Parts>) -> Self {
        Self { parts, has_started: Arc::default() }
    }

    pub(crate) fn mark_started(&self) {
        self.has_started.store(true, Ordering::Release);
    }

    pub fn log(&self) -> &Log {
        &self.parts.log
    }

    pub fn metrics(&self) -> &EdgeMetrics {
        &self.parts.metrics
    }

    /// The client for calls to instances, which presents the edge's secret.
    pub fn instance_client(&self) -> &Client {
        &self.parts.client
    }

    /// Calls the store, within the bounds that all of an edge's requests share.
    pub async fn ask_store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, ApiError> {
        self.parts.store.ask(call).await
    }

    /// Whether control and every shard answer from their own loops.
    pub async fn is_live(&self) -> bool {
        self.parts.control.call(|_, _| {}).await;
        self.parts.shards.ask_all(|_| {}).await.iter().all(Option::is_some)
    }

    pub async fn readiness(&self) -> Result<(), NotReady> {
        if !self.has_started.load(Ordering::Acquire) {
            return Err(NotReady::Starting);
        }
        if self.parts.admission.is_draining() {
            return Err(NotReady::Draining);
        }
        if self.parts.control.call(|control, _| control.fleet().is_shut_out()).await {
            return Err(NotReady::ShutOut);
        }
        if !self.is_live().await {
            return Err(NotReady::Stuck);
        }
        Ok(())
    }

    pub async fn fleet(&self) -> FleetStatus {
        let status = self.parts.control.call(|control, _| FleetStatus {
            members: control.fleet().members().cloned().collect(),
            booting: match control.pool() {
                Some(pool) => pool.booting().cloned().collect(),
                None => Vec::new(),
            },
        });
        status.await
    }

    /// Each shard's counts, by the shard's number.
    pub async fn shards(&self) -> Vec<ShardStatus> {
        let answers = self.parts.shards.ask_all(|shard| shard.router().status()).await;
        answers.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// The latest `room_moved` lines, the newest first.
    pub async fn recent_moves(&self) -> Vec<String> {
        self.parts.control.call(|control, _| control.recent_moves().cloned().collect()).await
    }

    /// The rooms whose sockets on this edge have lost their owner, and wait for the next.
    pub async fn moving_rooms(&self) -> BTreeSet<RoomId> {
        self.gather(|shard| shard.router().moving_rooms().cloned().collect()).await
    }

    /// The last round trip of each socket that a room has on this edge, the oldest socket first.
    pub async fn round_trips(&self, room: RoomId) -> Vec<(PlayerId, Option<Duration>)> {
        self.gather(move |shard| shard.round_trips(&room)).await
    }

    /// Closes the sockets that a room has on this edge.
    pub async fn close_room(&self, room: RoomId, close: Close) {
        self.parts.shards.ask_all(move |shard| shard.close_room(&room, &close)).await;
    }

    /// Gives an instance no more rooms. The order to drain reaches it through the store.
    pub async fn mark_draining(&self, id: InstanceId) {
        self.parts.control.call(move |control, _| control.handle_drain_order(&id)).await;
    }

    /// Acts on a cordon that the store has taken, without waiting for the next roster.
    pub async fn mark_cordoned(&self, id: InstanceId, is_cordoned: bool) {
        let mark = move |control: &mut Control, _| control.handle_cordon_order(&id, is_cordoned);
        self.parts.control.call(mark).await;
    }

    /// Replaces every instance that this edge has launched.
    pub async fn start_rollout(&self) -> Result<(), RolloutError> {
        self.parts.control.call(|control, _| control.handle_rollout_order()).await
    }

    /// Joins the lists that the shards give.
    async fn gather<T: Send + 'static, All: FromIterator<T>>(
        &self,
        list: impl FnOnce(&Shard) -> Vec<T> + Clone + Send + 'static,
    ) -> All {
        let lists = self.parts.shards.ask_all(move |shard| list(shard)).await;
        lists.into_iter().flat_map(Option::unwrap_or_default).collect()
    }
}
