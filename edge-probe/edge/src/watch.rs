//! The loops that keep an edge's picture of the fleet true: the roster, probes and revocations.

use std::sync::Arc;
use std::time::Duration;

use hyper::Method;
use serde_json::json;
use store::{Death, OutageWatch, Quarantine, unix_millis};
use telemetry::events::{RoomDeleted, RoomQuarantined};
use tokio::time::{Instant, sleep, sleep_until};
use wire::InstanceId;
use wire::clock::millis;

use crate::state::Edge;
use fleet::{Probe, STORE_LOST};

/// How often deadlines and retries are looked at: while a socket waits, and otherwise.
const BUSY_TICK: Duration = Duration::from_millis(5);
const IDLE_TICK: Duration = Duration::from_millis(25);
const REVOKE_RETRY: Duration = Duration::from_millis(50);
const NOTICE_TIMEOUT: Duration = Duration::from_secs(3);
/// Rooms deleted in one transaction, so that saves get their turns between.
const EXPIRE_BATCH: usize = 16;
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) async fn keep_time(edge: Arc<Edge>) {
    loop {
        let is_settled = edge.update(|state, _| state.router.is_settled());
        sleep(if is_settled { IDLE_TICK } else { BUSY_TICK }).await;
    }
}

/// `true` if the store answered.
pub(crate) async fn read_roster(edge: &Arc<Edge>, outage: &mut OutageWatch) -> bool {
    let query = edge.state.lock().router.fleet.begin_roster();
    let id = edge.id.clone();
    let roster = edge.call_store(move |store| store.check_in(&id, &query, unix_millis())).await;
    outage.handle_result(roster.as_ref().err(), edge.started.elapsed(), &edge.config.log);
    edge.metrics.edge_store_up.set(outage.is_up().into());
    edge.update(|state, now| state.router.fleet.handle_roster(roster.ok(), now));
    outage.is_up()
}

pub(crate) async fn keep_roster(edge: Arc<Edge>, mut outage: OutageWatch) {
    loop {
        let next = Instant::now() + edge.config.rules.probe_interval;
        read_roster(&edge, &mut outage).await;
        tokio::select! {
            () = sleep_until(next) => {}
            () = edge.roster_now.notified() => {}
        }
    }
}

pub(crate) async fn keep_probing(edge: Arc<Edge>, id: InstanceId, admin_url: String) {
    let (url, rules) = (format!("{admin_url}/livez"), edge.config.rules);
    // Whoever answers at an old address must not be shown a secret.
    let client = roomd_http::Client::new(None);
    loop {
        let next = Instant::now() + rules.probe_interval;
        let reply = client.get(&url, rules.probe_interval.max(rules.lease_ttl / 2)).await;
        let probe = reply
            .ok()
            .and_then(|reply| serde_json::from_slice(&reply.body).ok())
            .map_or(Probe::Failed, Probe::Answered);
        edge.update(|state, now| state.router.fleet.handle_probe(&id, probe, now));
        sleep_until(next).await;
    }
}

/// Tries for as long as the store is away: there is one of these for each dead instance.
pub(crate) async fn revoke(edge: Arc<Edge>, mut death: Death) {
    death.at = unix_millis();
    let quarantine = loop {
        let death = death.clone();
        match edge.call_store(move |store| store.revoke(&death.instance_id, Some(&death))).await {
            Ok(quarantine) => break quarantine,
            Err(_) => sleep(REVOKE_RETRY).await,
        }
    };
    edge.update(|state, now| state.router.fleet.handle_revoked(&death.instance_id, now));
    if death.reason == STORE_LOST {
        tell_of_revocation(&edge, &death.instance_id).await;
    }

    if let Some(Quarantine { room, retry_ms }) = quarantine {
        edge.metrics.room_quarantines_total.inc();
        let (log, lines) = edge.config.log.for_room(&room).with_room_log();
        let reason = format!(
            "it brought down instance {}, and not for the first time: {}",
            death.instance_id, death.detail
        );
        log.emit(RoomQuarantined { reason, retry_ms });
        edge.in_background(move |store| store.add_to_log(&room, &lines.take()));
    }
}

/// The instance then exits, and whatever runs it starts another. If it does not hear, it stays
/// unready and harmless until it reaches the store again.
async fn tell_of_revocation(edge: &Edge, id: &InstanceId) {
    let url = {
        let state = edge.state.lock();
        let Some(member) = state.router.fleet.members().get(id) else { return };
        format!("{}/v1/revoked", member.row.registration.admin_url)
    };
    let body = json!({"instanceId": id});
    let _ = edge.client.call(Method::POST, &url, Some(&body), NOTICE_TIMEOUT).await;
}

pub(crate) async fn expire_rooms(edge: Arc<Edge>, retention: Duration) {
    loop {
        let before = unix_millis().saturating_sub(millis(retention));
        let expired = edge
            .ask_store(move |store| store.expire_rooms(before, EXPIRE_BATCH))
            .await
            .unwrap_or_default();
        expired.iter().for_each(|room| {
            edge.config.log.for_room(room).emit(RoomDeleted { reason: "retention" })
        });
        sleep(if expired.len() == EXPIRE_BATCH {
            IDLE_TICK
        } else {
            (retention / 4).clamp(IDLE_TICK, Duration::from_secs(60))
        })
        .await;
    }
}

pub(crate) async fn keep_sweeping(edge: Arc<Edge>) {
    loop {
        sleep(SWEEP_INTERVAL).await;
        while edge.ask_store(|store| store.sweep(unix_millis())).await.unwrap_or_default() {}
    }
}
