//! What the handlers of the player listener work with.

use std::sync::Arc;

use roomd_http::Reloadable;
use telemetry::metrics::EdgeMetrics;

use super::lobby_cache::Lobby;
use super::matcher::Matcher;
use super::page_cache::PageCache;
use crate::admission::Admission;
use crate::ban_list::BanList;
use crate::config::Auth;
use crate::control::ControlHandle;
use crate::readiness::Readiness;
use crate::shard::Shards;
use crate::store_client::StoreClient;
use crate::token::KeyCache;

/// It is built once, and only read.
pub(crate) struct Context {
    pub app_id: String,
    pub auth: Reloadable<Auth>,
    pub bans: BanList,
    pub readiness: Readiness,
    /// Gives a module of the browser client by its path under `/v1/`.
    pub client_module: fn(&str) -> Option<&'static [u8]>,
    pub admission: Arc<Admission>,
    pub control: ControlHandle,
    pub shards: Shards,
    pub store: StoreClient,
    pub keys: KeyCache,
    pub lobby: Lobby,
    pub matcher: Matcher,
    pub pages: Arc<PageCache>,
    pub metrics: Arc<EdgeMetrics>,
}
