//! The chores that keep the store small. Any edge may do them, and a failed one is simply repeated.

use std::time::Duration;

use store::unix_millis;
use telemetry::Log;
use telemetry::events::RoomDeleted;
use tokio::time::sleep;
use wire::clock::millis;

use crate::store_client::StoreClient;

/// Rooms are deleted this many to a transaction, with a pause in which saves get their turns.
const EXPIRE_BATCH: usize = 16;
const BATCH_PAUSE: Duration = Duration::from_millis(25);
/// Nothing waits for a chore, so it need not come more often.
const CHORE_INTERVAL: Duration = Duration::from_secs(60);

/// Deletes the rooms that no one has used for `retention`.
pub(crate) async fn keep_expiring(store: StoreClient, retention: Duration, log: Log) {
    loop {
        let before = time_ago(retention);
        let expired = store.ask(move |store| store.expire_rooms(before, EXPIRE_BATCH)).await;
        let expired = expired.unwrap_or_default();
        for room in &expired {
            log.for_room(room).emit(RoomDeleted { reason: "retention" });
        }
        let has_more = expired.len() == EXPIRE_BATCH;
        sleep(if has_more { BATCH_PAUSE } else { interval_for(retention) }).await;
    }
}

/// Has the store delete its own garbage.
pub(crate) async fn keep_sweeping(store: StoreClient) {
    loop {
        sleep(CHORE_INTERVAL).await;
        let mut has_more = true;
        while has_more {
            has_more = store.ask(|store| store.sweep(unix_millis())).await.unwrap_or(false);
        }
    }
}

/// Removes the checkpoints that are older than `retention`.
pub(crate) async fn keep_expiring_checkpoints(store: StoreClient, retention: Duration) {
    loop {
        let before = time_ago(retention);
        let expired = store.ask(move |store| store.expire_checkpoints(before, EXPIRE_BATCH)).await;
        let has_more = expired.is_ok_and(|count| count == EXPIRE_BATCH);
        sleep(if has_more { BATCH_PAUSE } else { interval_for(retention) }).await;
    }
}

/// Removes the sessions that ended more than `retention` ago, or sooner if there are too many.
pub(crate) async fn keep_expiring_history(store: StoreClient, retention: Duration) {
    loop {
        let oldest = time_ago(retention);
        if let Ok(before) = store.ask(move |store| store.session_cutoff(oldest)).await {
            while store.ask(move |store| store.expire_sessions(before)).await.unwrap_or(false) {
                sleep(BATCH_PAUSE).await;
            }
        }
        sleep(if retention.is_zero() { CHORE_INTERVAL } else { interval_for(retention) }).await;
    }
}

/// Removes the keys of old calls, and the messages that were given up more than `retention` ago.
pub(crate) async fn keep_expiring_mail(store: StoreClient, retention: Duration) {
    loop {
        let before = time_ago(retention);
        let has_more = store.ask(move |store| store.expire_mail(before, unix_millis())).await;
        sleep(if has_more.unwrap_or(false) { BATCH_PAUSE } else { interval_for(retention) }).await;
    }
}

fn time_ago(age: Duration) -> u64 {
    unix_millis().saturating_sub(millis(age))
}

fn interval_for(retention: Duration) -> Duration {
    (retention / 4).clamp(BATCH_PAUSE, CHORE_INTERVAL)
}
