//! Makes a room's row in the API from its row in the store, and from what the fleet knows now.

use std::collections::{BTreeMap, BTreeSet};

use edge::{FleetStatus, Handle};
use link::inspection::RoomHealth;
use store::{RoomRow, unix_millis};
use wire::{InstanceId, RoomId};

use crate::answers::{Room, RoomState};
use crate::context::{non_empty, timestamp};
use crate::instance_calls::health_of;
use crate::troubles::{self, Evidence};

/// What is known about some rooms at one moment, gathered once for all of them.
pub(crate) struct Survey {
    unix_millis: u64,
    fleet: FleetStatus,
    moving: BTreeSet<RoomId>,
    health: BTreeMap<RoomId, RoomHealth>,
    strikes: BTreeMap<RoomId, u64>,
}

impl Survey {
    pub(crate) async fn take(edge: &Handle, rows: &[RoomRow]) -> Self {
        let unix_millis = unix_millis();
        let fleet = edge.fleet().await;
        let moving = edge.moving_rooms().await;
        let strikes = edge.ask_store(move |store| store.strikes(unix_millis));
        let (health, strikes) = tokio::join!(health_of(edge, &fleet, rows), strikes);
        // The rows are worth showing even if the strikes cannot be read.
        Self { unix_millis, fleet, moving, health, strikes: strikes.unwrap_or_default() }
    }

    pub(crate) fn describe(&self, row: RoomRow) -> Room {
        let is_suspended = row.is_suspended();
        let retry_ms =
            row.quarantined_until.checked_sub(self.unix_millis).filter(|_| !is_suspended);
        let state = match &row.owner {
            None if is_suspended => RoomState::Suspended,
            None if retry_ms.is_some() => RoomState::Quarantined,
            _ if self.moving.contains(&row.id) => RoomState::Moving,
            Some(owner) if self.is_dead(owner) => RoomState::Moving,
            Some(_) => RoomState::Running,
            None => RoomState::Unloaded,
        };
        let health = self.health.get(&row.id);
        let kills = self.strikes.get(&row.id).copied().unwrap_or(0);
        let troubles = troubles::derive(&Evidence {
            faults: &row.faults,
            retry_ms,
            is_suspended,
            health,
            kills,
        });
        Room {
            room_id: row.id,
            state,
            instance_id: row.owner,
            epoch: row.epoch,
            players: row.players.len(),
            created_at: timestamp(row.created_at),
            last_active_at: timestamp(row.last_active_at),
            bytes: row.bytes,
            game_version: non_empty(row.game_version),
            closed: row.closed,
            faults: row.faults,
            retry_ms,
            tick_micros: health.map(|health| health.tick_micros),
            mismatch_pct: health.map(|health| health.mismatch_pct),
            troubles,
        }
    }

    fn is_dead(&self, instance: &InstanceId) -> bool {
        let member = self.fleet.member(instance);
        member.is_some_and(|member| !member.is_alive() || !member.was_seen_alive())
    }
}
