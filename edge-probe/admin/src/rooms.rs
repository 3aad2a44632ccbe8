//! Admin routes for rooms. Orders go through the store, so they hold wherever the room runs.

use std::collections::BTreeSet;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use edge::{FleetStatus, Handle};
use link::save::RoomFault;
use roomd_http::{ApiError, parse_id, read_json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use store::{RoomQuery, RoomRow, Store, StoreError, unix_millis};
use telemetry::events::RoomDeleted;
use wire::close::{self, Close};
use wire::{InstanceId, RoomId};

use crate::context::{Answer, Done, Shared, timestamp};
use crate::instances::call_instance;
use crate::paging::Paging;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum RoomState {
    Running,
    Moving,
    Unloaded,
    Quarantined,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Room {
    room_id: RoomId,
    state: RoomState,
    instance_id: Option<InstanceId>,
    epoch: u64,
    /// Connected, as of the last save.
    players: usize,
    /// RFC 3339.
    created_at: String,
    /// RFC 3339.
    last_active_at: String,
    /// Of its saves in the store.
    bytes: u64,
    faults: Vec<RoomFault>,
    /// Until a quarantined room may try again.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_ms: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Rooms {
    rooms: Vec<Room>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Logs {
    /// Events, as on stdout.
    logs: Vec<Map<String, Value>>,
    /// Pass it as `cursor` later, to get only newer lines.
    cursor: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Moves {
    /// `room_moved` events.
    moves: Vec<Map<String, Value>>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct FaultOrder {
    fault: RoomFault,
}

fn describe(row: RoomRow, fleet: &FleetStatus, moving: &BTreeSet<RoomId>) -> Room {
    let retry_ms = row.quarantined_until.checked_sub(unix_millis());
    let is_dead = |owner| {
        let member = fleet.members.iter().find(|member| member.id() == owner);
        member.is_some_and(|member| !member.is_alive() || !member.was_seen_alive())
    };
    let state = match &row.owner {
        None if retry_ms.is_some() => RoomState::Quarantined,
        _ if moving.contains(&row.id) => RoomState::Moving,
        Some(owner) if is_dead(owner) => RoomState::Moving,
        Some(_) => RoomState::Running,
        None => RoomState::Unloaded,
    };
    let RoomRow {
        id: room_id,
        owner: instance_id,
        epoch,
        players,
        created_at,
        last_active_at,
        bytes,
        faults,
        ..
    } = row;
    let (created_at, last_active_at) = (timestamp(created_at), timestamp(last_active_at));
    Room {
        room_id,
        state,
        instance_id,
        epoch,
        players: players.len(),
        created_at,
        last_active_at,
        bytes,
        faults,
        retry_ms,
    }
}

fn no_such_room(room: &str) -> ApiError {
    ApiError::not_found(format!("there is no room {room}"))
}

async fn find(edge: &Handle, room: &str) -> Result<RoomRow, ApiError> {
    let id = parse_id(room)?;
    edge.ask_store(move |store| store.room(&id)).await?.ok_or_else(|| no_such_room(room))
}

/// Makes a change that says whether the room exists.
async fn change(
    edge: &Handle,
    room: &str,
    call: impl FnOnce(&Store, &RoomId) -> Result<bool, StoreError> + Send + 'static,
) -> Answer<Done> {
    let id = parse_id(room)?;
    edge.ask_store(move |store| call(store, &id))
        .await?
        .then_some(Json(Done {}))
        .ok_or_else(|| no_such_room(room))
}

pub(super) async fn list(State(admin): Shared, paging: Paging) -> Answer<Rooms> {
    let (after, player) =
        (paging.cursor().map(parse_id).transpose()?, paging.player().map(parse_id).transpose()?);
    let query = RoomQuery { after, player, limit: paging.wanted() };
    let mut rows = admin.edge.ask_store(move |store| store.rooms(&query)).await?;
    let next = paging.cut(&mut rows, |row| row.id.to_string());
    let fleet = admin.edge.fleet().await;
    let moving = admin.edge.moving_rooms().await;
    let rooms = rows.into_iter().map(|row| describe(row, &fleet, &moving)).collect();
    Ok(Json(Rooms { rooms, next }))
}

pub(super) async fn one(State(admin): Shared, Path(room): Path<String>) -> Answer<Room> {
    let row = find(&admin.edge, &room).await?;
    Ok(Json(describe(row, &admin.edge.fleet().await, &admin.edge.moving_rooms().await)))
}

pub(super) async fn logs(
    State(admin): Shared,
    Path(room): Path<String>,
    paging: Paging,
) -> Answer<Logs> {
    let after = paging
        .cursor()
        .map_or(Ok(0), str::parse)
        .map_err(|_| ApiError::bad_request("cursor is not one that this route gave"))?;
    let (id, wanted) = (find(&admin.edge, &room).await?.id, paging.wanted());
    let mut lines = admin.edge.ask_store(move |store| store.room_log(&id, after, wanted)).await?;
    let next = paging.cut(&mut lines, |(number, _)| number.to_string());
    let cursor = lines.last().map_or(after, |(number, _)| *number).to_string();
    Ok(Json(Logs {
        logs: lines.iter().filter_map(|(_, line)| serde_json::from_str(line).ok()).collect(),
        cursor,
        next,
    }))
}

pub(super) async fn moves(State(admin): Shared) -> Answer<Moves> {
    let lines = admin.edge.recent_moves().await;
    let moves = lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
    Ok(Json(Moves { moves }))
}

fn not_running(room: &str) -> ApiError {
    ApiError::conflict(format!("room {room} is not running; its log says how it last ended"))
}

pub(super) async fn inspect(
    State(admin): Shared,
    Path(room): Path<String>,
) -> Answer<Map<String, Value>> {
    let owner = find(&admin.edge, &room).await?.owner.ok_or_else(|| not_running(&room))?;
    let mut report =
        call_instance(&admin.edge, &owner, &format!("/v1/rooms/{room}/inspect"), None).await?;
    report["instanceId"] = json!(owner);

    // Only the edge that holds a socket knows its round trip.
    let sockets = admin.edge.round_trips(parse_id(&room)?).await;
    for player in report["players"].as_array_mut().into_iter().flatten() {
        let newest = sockets.iter().rfind(|(id, _)| player["playerId"] == id.as_str());
        let round_trip = newest.and_then(|(_, round_trip)| *round_trip);
        player["roundTripMs"] = json!(round_trip.map(|time| time.as_micros() as f64 / 1000.0));
    }
    Ok(Json(report.as_object_mut().map(std::mem::take).unwrap_or_default()))
}

pub(super) async fn delete(State(admin): Shared, Path(room): Path<String>) -> Answer<Done> {
    let done = change(&admin.edge, &room, Store::delete_room).await?;
    let room: RoomId = parse_id(&room)?;
    admin.edge.log().for_room(&room).emit(RoomDeleted { reason: "operator" });
    // Other edges' players hear when the owner finds its pin gone.
    admin.edge.close_room(room, Close::new(close::GONE, "the room was deleted")).await;
    Ok(done)
}

pub(super) async fn release(State(admin): Shared, Path(room): Path<String>) -> Answer<Done> {
    change(&admin.edge, &room, Store::lift_quarantine).await
}

pub(super) async fn relocate(State(admin): Shared, Path(room): Path<String>) -> Answer<Done> {
    find(&admin.edge, &room).await?.owner.ok_or_else(|| not_running(&room))?;
    change(&admin.edge, &room, Store::ask_move).await
}

pub(super) async fn fault(
    State(admin): Shared,
    Path(room): Path<String>,
    body: Body,
) -> Answer<Done> {
    ApiError::unless_faults_allowed(admin.allow_faults)?;
    let FaultOrder { fault } = read_json(body).await?;
    change(&admin.edge, &room, move |store, id| store.set_fault(id, fault)).await
}
