//! Admin routes for rooms. Orders go through the store, so they hold wherever the room runs.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use link::save::RoomFault;
use roomd_http::{ApiError, parse_id, read_json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use store::{RoomQuery, RoomRow, Store, StoreError, unix_millis};
use telemetry::events::RoomDeleted;
use wire::close::{self, Close};
use wire::{InstanceId, RoomId};

use super::instances::call_instance;
use super::paging::Paging;
use super::{Answer, Done, Shared, timestamp};
use crate::state::Edge;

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

fn describe(edge: &Edge, row: RoomRow) -> Room {
    let router = &edge.state.lock().router;
    let retry_ms = row.quarantined_until.checked_sub(unix_millis());
    let is_dead = |owner| {
        router
            .fleet
            .members()
            .get(owner)
            .is_some_and(|member| !member.is_alive() || !member.was_seen_alive)
    };
    let state = match &row.owner {
        None if retry_ms.is_some() => RoomState::Quarantined,
        _ if router.is_moving(&row.id) => RoomState::Moving,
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

async fn find(edge: &Edge, room: &str) -> Result<RoomRow, ApiError> {
    let id = parse_id(room)?;
    edge.ask_store(move |store| store.room(&id)).await?.ok_or_else(|| no_such_room(room))
}

/// Makes a change that says whether the room exists.
async fn change(
    edge: &Edge,
    room: &str,
    call: impl FnOnce(&Store, &RoomId) -> Result<bool, StoreError> + Send + 'static,
) -> Answer<Done> {
    let id = parse_id(room)?;
    edge.ask_store(move |store| call(store, &id))
        .await?
        .then_some(Json(Done {}))
        .ok_or_else(|| no_such_room(room))
}

pub(super) async fn list(State(edge): Shared, paging: Paging) -> Answer<Rooms> {
    let (after, player) = (
        paging.cursor.as_deref().map(parse_id).transpose()?,
        paging.player.as_deref().map(parse_id).transpose()?,
    );
    let query = RoomQuery { after, player, limit: paging.wanted() };
    let mut rows = edge.ask_store(move |store| store.rooms(&query)).await?;
    let next = paging.cut(&mut rows, |row| row.id.to_string());
    Ok(Json(Rooms { rooms: rows.into_iter().map(|row| describe(&edge, row)).collect(), next }))
}

pub(super) async fn one(State(edge): Shared, Path(room): Path<String>) -> Answer<Room> {
    Ok(Json(describe(&edge, find(&edge, &room).await?)))
}

pub(super) async fn logs(
    State(edge): Shared,
    Path(room): Path<String>,
    paging: Paging,
) -> Answer<Logs> {
    let after = paging
        .cursor
        .as_deref()
        .map_or(Ok(0), str::parse)
        .map_err(|_| ApiError::bad_request("cursor is not one that this route gave"))?;
    let (id, wanted) = (find(&edge, &room).await?.id, paging.wanted());
    let mut lines = edge.ask_store(move |store| store.room_log(&id, after, wanted)).await?;
    let next = paging.cut(&mut lines, |(number, _)| number.to_string());
    let cursor = lines.last().map_or(after, |(number, _)| *number).to_string();
    Ok(Json(Logs {
        logs: lines.iter().filter_map(|(_, line)| serde_json::from_str(line).ok()).collect(),
        cursor,
        next,
    }))
}

pub(super) async fn moves(State(edge): Shared) -> Answer<Moves> {
    let moves =
        edge.state.lock().moves.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
    Ok(Json(Moves { moves }))
}

fn not_running(room: &str) -> ApiError {
    ApiError::conflict(format!("room {room} is not running; its log says how it last ended"))
}

pub(super) async fn inspect(
    State(edge): Shared,
    Path(room): Path<String>,
) -> Answer<Map<String, Value>> {
    let owner = find(&edge, &room).await?.owner.ok_or_else(|| not_running(&room))?;
    let mut report =
        call_instance(&edge, &owner, &format!("/v1/rooms/{room}/inspect"), None).await?;
    report["instanceId"] = json!(owner);

    // Only the edge that holds a socket knows its round trip.
    let state = edge.state.lock();
    let sockets: Vec<_> =
        state.router.sockets().filter(|(_, join, _)| join.room.as_str() == room).collect();
    for player in report["players"].as_array_mut().into_iter().flatten() {
        let socket = sockets.iter().find(|(_, join, _)| player["playerId"] == join.player.as_str());
        let round_trip = socket.and_then(|(id, ..)| state.outboxes.get(id)?.round_trip());
        player["roundTripMs"] = json!(round_trip.map(|time| time.as_micros() as f64 / 1000.0));
    }
    Ok(Json(report.as_object_mut().map(std::mem::take).unwrap_or_default()))
}

pub(super) async fn delete(State(edge): Shared, Path(room): Path<String>) -> Answer<Done> {
    let done = change(&edge, &room, Store::delete_room).await?;
    edge.config.log.for_room(&parse_id(&room)?).emit(RoomDeleted { reason: "operator" });
    // Other edges' players hear when the owner finds its pin gone.
    let state = edge.state.lock();
    let sockets = state.router.sockets().filter(|(_, join, _)| join.room.as_str() == room);
    sockets
        .filter_map(|(id, ..)| state.outboxes.get(&id))
        .for_each(|outbox| outbox.close(Close::new(close::GONE, "the room was deleted")));
    Ok(done)
}

pub(super) async fn release(State(edge): Shared, Path(room): Path<String>) -> Answer<Done> {
    change(&edge, &room, Store::lift_quarantine).await
}

pub(super) async fn relocate(State(edge): Shared, Path(room): Path<String>) -> Answer<Done> {
    find(&edge, &room).await?.owner.ok_or_else(|| not_running(&room))?;
    change(&edge, &room, Store::ask_move).await
}

pub(super) async fn fault(
    State(edge): Shared,
    Path(room): Path<String>,
    body: Body,
) -> Answer<Done> {
    ApiError::unless_faults_allowed(edge.config.allow_faults)?;
    let FaultOrder { fault } = read_json(body).await?;
    change(&edge, &room, move |store, id| store.set_fault(id, fault)).await
}
