//! Admin routes for rooms. Orders go through the store, so they hold wherever the room runs.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use edge::Handle;
use link::inspection::{PlayerReport, RoomHealth, RoomReport};
use roomd_http::{ApiError, parse_id, read_json, read_optional_json};
use serde_json::{Map, Value};
use store::{RoomQuery, RoomRow, Store, StoreError};
use telemetry::events::{RoomDeleted, RoomSuspended};
use wire::close::{self, Close};
use wire::{InstanceId, RoomId};

use crate::answers::{
    Done, FaultOrder, Inspection, LiveRoom, LiveRooms, Logs, MoveOrder, Moves, Room, Rooms,
};
use crate::context::{Answer, Shared};
use crate::instance_calls::{InstanceApi, live_rooms, no_such_instance, resolve};
use crate::paging::Paging;
use crate::survey::Survey;
use crate::troubles::{self, Evidence};

pub(crate) fn no_such_room(room: &str) -> ApiError {
    ApiError::not_found(format!("there is no room {room}"))
}

pub(crate) async fn find(edge: &Handle, room: &str) -> Result<RoomRow, ApiError> {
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
    let exists = edge.ask_store(move |store| call(store, &id)).await?;
    if exists { Ok(Json(Done {})) } else { Err(no_such_room(room)) }
}

pub(crate) async fn list(State(admin): Shared, paging: Paging) -> Answer<Rooms> {
    let after = paging.cursor().map(parse_id).transpose()?;
    let player = paging.player().map(parse_id).transpose()?;
    let query = RoomQuery {
        after,
        player,
        seated: None,
        is_running: paging.is_running(),
        limit: paging.wanted(),
    };
    let mut rows = admin.edge.ask_store(move |store| store.rooms(&query)).await?;
    let next = paging.cut(&mut rows, |row| row.id.to_string());
    let survey = Survey::take(&admin.edge, &rows).await;
    let rooms = rows.into_iter().map(|row| survey.describe(row)).collect();
    Ok(Json(Rooms { rooms, next }))
}

pub(crate) async fn live(State(admin): Shared, paging: Paging) -> Answer<LiveRooms> {
    let fleet = admin.edge.fleet().await;
    let describe = |(instance_id, health): (InstanceId, RoomHealth)| {
        let member = fleet.member(&instance_id);
        let evidence =
            Evidence { faults: &health.faults, health: Some(&health), ..Evidence::default() };
        LiveRoom {
            troubles: troubles::derive(&evidence),
            game_version: member.map_or("", |member| member.game_version()).into(),
            room_id: health.room_id,
            instance_id,
            epoch: health.epoch,
            players: health.players,
            tick_micros: health.tick_micros,
            mismatch_pct: health.mismatch_pct,
        }
    };
    let mut rooms: Vec<_> =
        live_rooms(&admin.edge, &fleet).await.into_iter().map(describe).collect();
    rooms.retain(|room| Some(room.room_id.as_str()) > paging.cursor());
    rooms.sort_by(|one, other| one.room_id.cmp(&other.room_id));
    let next = paging.cut(&mut rooms, |room| room.room_id.to_string());
    Ok(Json(LiveRooms { rooms, next }))
}

pub(crate) async fn one(State(admin): Shared, Path(room): Path<String>) -> Answer<Room> {
    let row = find(&admin.edge, &room).await?;
    let survey = Survey::take(&admin.edge, std::slice::from_ref(&row)).await;
    Ok(Json(survey.describe(row)))
}

pub(crate) async fn logs(
    State(admin): Shared,
    Path(room): Path<String>,
    paging: Paging,
) -> Answer<Logs> {
    let after = paging
        .cursor()
        .map_or(Ok(0), str::parse)
        .map_err(|_| ApiError::bad_request("cursor is not one that this route gave"))?;
    let since = paging.since()?;
    let id = find(&admin.edge, &room).await?.id;
    let wanted = paging.wanted();
    let mut lines = admin.edge.ask_store(move |store| store.room_log(&id, after, wanted)).await?;
    let next = paging.cut(&mut lines, |(number, _)| number.to_string());
    let cursor = lines.last().map_or(after, |(number, _)| *number).to_string();
    let is_recent = |line: &Map<String, Value>| {
        let time = line.get("timestamp").and_then(|time| time.as_str()?.parse().ok());
        time >= since
    };
    let logs = lines.iter().filter_map(|(_, line)| serde_json::from_str(line).ok());
    Ok(Json(Logs { logs: logs.filter(is_recent).collect(), cursor, next }))
}

pub(crate) async fn moves(State(admin): Shared) -> Answer<Moves> {
    let lines = admin.edge.recent_moves().await;
    let moves = lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
    Ok(Json(Moves { moves }))
}

fn not_running(room: &str) -> ApiError {
    ApiError::conflict(format!("room {room} is not running; its log says how it last ended"))
}

pub(crate) async fn inspect(State(admin): Shared, Path(room): Path<String>) -> Answer<Inspection> {
    let edge = &admin.edge;
    let id: RoomId = parse_id(&room)?;
    let fleet = edge.fleet().await;
    let asked = id.clone();
    let read = move |store: &Store| Ok((store.room(&asked)?, store.round_trips(&asked)?));
    let (owner, mut round_trips) = match edge.ask_store_unless_away(read).await {
        Ok((row, round_trips)) => {
            let row = row.ok_or_else(|| no_such_room(&room))?;
            (row.owner.ok_or_else(|| not_running(&room))?, round_trips)
        }
        // Rooms tick on without the store, and their instances still know them.
        Err(outage) => {
            let live = live_rooms(edge, &fleet).await.into_iter();
            let own = live.filter(|(_, health)| health.room_id == id);
            let (owner, _) = own.max_by_key(|(_, health)| health.epoch).ok_or(outage)?;
            (owner, Default::default())
        }
    };
    let instance = InstanceApi::find(edge, &fleet, &owner)?;
    let report: RoomReport = instance.call(&format!("/v1/rooms/{room}/inspect"), None).await?;

    // This edge's own figures are fresher than those in the store.
    for (player, round_trip) in edge.round_trips(id).await {
        round_trips.insert(player, round_trip.map(|time| time.as_micros() as f64 / 1000.0));
    }
    let add_round_trip = |player: PlayerReport| {
        let round_trip_ms = round_trips.get(&player.player_id).copied().flatten();
        PlayerReport { round_trip_ms: round_trip_ms.filter(|_| player.connected), ..player }
    };
    let players = report.players.into_iter().map(add_round_trip).collect();
    Ok(Json(Inspection { report: RoomReport { players, ..report }, instance_id: owner }))
}

pub(crate) async fn delete(State(admin): Shared, Path(room): Path<String>) -> Answer<Done> {
    let done = change(&admin.edge, &room, Store::delete_room).await?;
    let room: RoomId = parse_id(&room)?;
    admin.edge.log().for_room(&room).emit(RoomDeleted { reason: "operator" });
    // Other edges' players hear when the owner finds its pin gone.
    admin.edge.close_room(room, Close::new(close::GONE, "the room was deleted")).await;
    Ok(done)
}

pub(crate) async fn release(State(admin): Shared, Path(room): Path<String>) -> Answer<Done> {
    change(&admin.edge, &room, Store::lift_quarantine).await
}

pub(crate) async fn suspend(State(admin): Shared, Path(room): Path<String>) -> Answer<Done> {
    let done = change(&admin.edge, &room, Store::suspend).await?;
    admin.edge.log().for_room(&parse_id(&room)?).emit(RoomSuspended {});
    Ok(done)
}

pub(crate) async fn relocate(
    State(admin): Shared,
    Path(room): Path<String>,
    body: Body,
) -> Answer<Done> {
    let MoveOrder { to } = read_optional_json(body).await?;
    let row = find(&admin.edge, &room).await?;
    let owner = row.owner.ok_or_else(|| not_running(&room))?;
    let to = match to {
        Some(to) => Some(resolve(&admin.edge, &to).await?),
        None => None,
    };
    if let Some(to) = &to {
        if *to == owner {
            return Ok(Json(Done {}));
        }
        check_target(&admin.edge, row.id, to).await?;
    }
    change(&admin.edge, &room, move |store, id| store.ask_move(id, to.as_ref())).await
}

async fn check_target(edge: &Handle, room: RoomId, id: &InstanceId) -> Result<(), ApiError> {
    let fleet = edge.fleet().await;
    let member = fleet.member(id).ok_or_else(|| no_such_instance(id))?;
    let row = member.row();
    let obstacle = if row.is_cordoned {
        "it is cordoned"
    } else if member.is_blocked() {
        "its version of the game is blocked"
    } else if edge.belongs_elsewhere(room, member.game_version().into()).await {
        "by the versions' shares, this room belongs on another version of the game"
    } else if !member.takes_rooms() {
        "it is not ready"
    } else if row.status.rooms >= row.registration.capacity {
        "it is full"
    } else {
        return Ok(());
    };
    Err(ApiError::conflict(format!("instance {id} takes no rooms: {obstacle}")))
}

pub(crate) async fn fault(
    State(admin): Shared,
    Path(room): Path<String>,
    body: Body,
) -> Answer<Done> {
    ApiError::unless_faults_allowed(admin.allow_faults)?;
    let FaultOrder { fault } = read_json(body).await?;
    change(&admin.edge, &room, move |store, id| store.set_fault(id, fault)).await
}
