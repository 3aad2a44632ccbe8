//! The queries and orders through which operators reach a running edge.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fleet::{Control, Member, RolloutError, ShardStatus};
use link::errand::Errand;
use roomd_http::{AdminTokens, ApiError, Client, Reloadable};
use store::{Store, StoreError, VersionRow};
use telemetry::Log;
use telemetry::metrics::EdgeMetrics;
use tokio::sync::watch;
use wire::close::Close;
use wire::{InstanceId, PlayerId, RoomId};

use crate::admission::Admission;
use crate::ban_list::BanList;
use crate::control::ControlHandle;
use crate::errands::Errands;
use crate::mail::{Calls, MailHandle};
use crate::readiness::Readiness;
use crate::roster::StoreHealth;
use crate::secrets::Secrets;
use crate::shard::{Shard, Shards};
use crate::store_client::StoreClient;

/// An order has been stored by then, so its answer does not wait long for a slow roster.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(1);
const CATCH_UP_POLL: Duration = Duration::from_millis(2);

/// The instances that an edge knows of, at one moment.
#[derive(Debug, Clone)]
pub struct FleetStatus {
    /// In the order of their ids.
    pub members: Vec<Member>,
    /// The instances of the pool that are not ready yet. Some may be members already.
    pub booting: Vec<InstanceId>,
}

impl FleetStatus {
    pub fn member(&self, id: &InstanceId) -> Option<&Member> {
        self.members.iter().find(|member| member.id() == id)
    }
}

/// The parts of an edge that have been started.
pub(crate) struct Parts {
    /// Names this process in the store.
    pub id: Arc<str>,
    pub control: ControlHandle,
    pub shards: Shards,
    pub admission: Arc<Admission>,
    pub store: StoreClient,
    pub store_health: Reloadable<StoreHealth>,
    pub bans: BanList,
    pub readiness: Readiness,
    pub secrets: Secrets,
    pub errands: Errands,
    pub mail: MailHandle,
    /// The time over which an operator wants the edge drained.
    pub drain_order: watch::Sender<Option<Duration>>,
    pub log: Log,
    pub metrics: Arc<EdgeMetrics>,
}

/// A running edge, as seen from outside. A shard that is stuck adds nothing to an answer.
#[derive(Clone)]
pub struct Handle {
    parts: Arc<Parts>,
}

impl Handle {
    pub(crate) fn new(parts: Arc<Parts>) -> Self {
        Self { parts }
    }

    pub fn log(&self) -> &Log {
        &self.parts.log
    }

    pub fn metrics(&self) -> &EdgeMetrics {
        &self.parts.metrics
    }

    /// The client for calls to instances, which presents the edge's secret.
    pub fn instance_client(&self) -> &Client {
        &self.parts.secrets.client
    }

    /// Calls the store, within the bounds that all of an edge's requests share.
    pub async fn ask_store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, ApiError> {
        self.parts.store.ask(call).await
    }

    /// The same, for a caller that can do without the store. In a known outage it fails at once.
    pub async fn ask_store_unless_away<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, ApiError> {
        if let Some(outage) = self.store_health().outage() {
            return Err(ApiError::unavailable(format!("the store is unavailable: {outage}")));
        }
        self.ask_store(call).await
    }

    pub fn readiness(&self) -> &Readiness {
        &self.parts.readiness
    }

    pub fn id(&self) -> &str {
        &self.parts.id
    }

    pub fn store_health(&self) -> Arc<StoreHealth> {
        self.parts.store_health.get()
    }

    pub fn admin_tokens(&self) -> Reloadable<AdminTokens> {
        self.parts.secrets.admin_tokens.clone()
    }

    /// Reads the secrets and the certificate again. If they are not sound, the old ones stay.
    pub async fn reload_secrets(&self) -> Result<(), String> {
        self.parts.secrets.reload().await
    }

    /// Has the edge close its sockets over `spread`, and exit. Gives `false` if it launches instances.
    pub fn order_drain(&self, spread: Duration) -> bool {
        if self.parts.secrets.has_pool {
            return false;
        }
        self.parts.drain_order.send_replace(Some(spread));
        true
    }

    /// Has a room do something. One try, which succeeds once that is saved.
    pub async fn run_errand(&self, room: &RoomId, errand: &Errand) -> Result<(), ApiError> {
        self.parts.errands.run(room, errand).await.map(drop)
    }

    pub fn calls(&self) -> Calls {
        Calls::new(self.parts.errands.clone())
    }

    /// The names of the endpoints that this edge delivers to.
    pub fn endpoints(&self) -> Vec<String> {
        self.parts.secrets.auth.get().endpoints.keys().cloned().collect()
    }

    /// Waits for a roster that is read after this call, so that an order which the store has taken
    /// holds on this edge. Other edges follow within one probe interval.
    pub async fn catch_up(&self) {
        let deadline = Instant::now() + CATCH_UP_TIMEOUT;
        // The first roster to end may have begun before the order.
        for _ in 0..2 {
            let last = self.store_health().last_success;
            self.parts.control.request_roster();
            while self.store_health().last_success == last && Instant::now() < deadline {
                tokio::time::sleep(CATCH_UP_POLL).await;
            }
        }
    }

    /// The rules for the game's versions, as of the last roster.
    pub async fn version_rules(&self) -> Vec<VersionRow> {
        self.parts.control.call(|control, _| control.versions().rules().to_vec()).await
    }

    /// Whether a room belongs on another version than this one.
    pub async fn belongs_elsewhere(&self, room: RoomId, version: String) -> bool {
        let ask = move |control: &mut Control, _| {
            let versions = control.versions();
            versions.best_fit(&room).is_some_and(|best| best < versions.fit(&version, &room))
        };
        self.parts.control.call(ask).await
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
