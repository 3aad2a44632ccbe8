//! Carries out verdicts: revokes a dead instance's lease so that its rooms can be taken, and blocks a bad version.

use std::sync::Arc;
use std::time::Duration;

use fleet::{DeathReason, Verdict};
use hyper::Method;
use roomd_http::Client;
use serde_json::json;
use store::{Quarantine, VersionRow, unix_millis};
use telemetry::Log;
use telemetry::events::{RoomQuarantined, VersionBlocked};
use telemetry::metrics::EdgeMetrics;
use tokio::time::sleep;
use wire::InstanceId;

use super::handle::ControlHandle;
use crate::store_client::StoreClient;

/// Players wait for a revocation, so one that has failed is soon tried again.
const RETRY_DELAY: Duration = Duration::from_millis(50);
/// An instance that has lost the store may well be out of reach too.
const NOTICE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(super) struct Revoker {
    control: ControlHandle,
    store: StoreClient,
    client: Client,
    log: Log,
    metrics: Arc<EdgeMetrics>,
}

impl Revoker {
    pub(super) fn new(
        control: ControlHandle,
        store: StoreClient,
        client: Client,
        log: Log,
        metrics: Arc<EdgeMetrics>,
    ) -> Self {
        Self { control, store, client, log, metrics }
    }

    /// Tries for as long as the store is away. There is one such task for each verdict.
    pub(super) async fn revoke(self, verdict: Verdict) {
        let death = verdict.to_death(unix_millis());
        let quarantine = loop {
            let death = death.clone();
            let revoking =
                self.store.call_now(move |store| store.revoke(&death.instance_id, Some(&death)));
            match revoking.await {
                Ok(quarantine) => break quarantine,
                Err(_) => sleep(RETRY_DELAY).await,
            }
        };
        self.control
            .call(move |control, now| control.handle_revoked(&death.instance_id, now))
            .await;

        if verdict.reason == DeathReason::StoreLost {
            self.tell_instance(&verdict.instance).await;
        }
        if let Some(quarantine) = quarantine {
            self.record_quarantine(quarantine, &verdict);
        }
    }

    /// Tries for as long as the store is away. Of several edges, only the first logs the block.
    pub(super) async fn block(self, judged: VersionRow, reason: String) {
        let is_first = loop {
            let (judged, reason) = (judged.clone(), reason.clone());
            match self.store.call_now(move |store| store.block_version(&judged, &reason)).await {
                Ok(is_first) => break is_first,
                Err(_) => sleep(RETRY_DELAY).await,
            }
        };
        if is_first {
            self.metrics.versions_blocked_total.inc();
            self.log.emit(VersionBlocked { game_version: judged.version, by: "guard", reason });
        }
    }

    /// The instance then exits, and whatever runs it starts another. If it does not hear, it stays
    /// unready and harmless until it reaches the store again.
    async fn tell_instance(&self, id: &InstanceId) {
        let body = json!({"instanceId": id});
        let id = id.clone();
        let member = self.control.call(move |control, _| control.fleet().member(&id).cloned());
        let Some(member) = member.await else { return };
        let url = format!("{}/v1/revoked", member.row().registration.admin_url);
        let _ = self.client.call(Method::POST, &url, Some(&body), NOTICE_TIMEOUT).await;
    }

    fn record_quarantine(&self, Quarantine { room, retry_ms }: Quarantine, verdict: &Verdict) {
        self.metrics.room_quarantines_total.inc();
        let reason = format!(
            "it brought down instance {}, and not for the first time: {}",
            verdict.instance, verdict.detail
        );
        let (log, room_log) = self.log.for_room(&room).with_room_log();
        log.emit(RoomQuarantined { reason, retry_ms });
        self.store.in_background(move |store| store.add_to_logs(&[(room, room_log.take())].into()));
    }
}
