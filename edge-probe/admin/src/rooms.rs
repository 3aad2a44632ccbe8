//! Admin routes for rooms. Orders go through the store, so they hold wherever the room runs.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use edge::Handle;
use link::inspection::{PlayerReport, RoomReport};
use roomd_http::{ApiError, parse_id, read_json, read_optional_json};
use store::{RoomQuery, RoomRow, Store, StoreError};
use telemetry::events::{RoomDeleted, RoomSuspended};
use wire::close::{self, Close};
use wire::{InstanceId, RoomId};

use crate::answers::{Done, FaultOrder, Inspection, Logs, MoveOrder, Moves, Room, Rooms};
use crate::context::{Answer, Shared};
use crate::instance_calls::{InstanceApi, no_such_instance};
use crate::paging::Paging;
use crate::survey::Survey;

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
    let exists = edge.ask_store(move |store| call(store, &id)).await?;
    if exists { Ok(Json(Done {})) } else { Err(no_such_room(room)) }
}

pub(crate) async fn list(State(admin): Shared, paging: Paging) -> Answer<Rooms> {
    let after = paging.cursor().map(parse_id).transpose()?;
    let player = paging.player().map(parse_id).transpose()?;
    let query =
        RoomQuery { after, player, is_running: paging.is_running(), limit: paging.wanted() };
    let mut rows = admin.edge.ask_store(move |store| store.rooms(&query)).await?;
    let next = paging.cut(&mut rows, |row| row.id.to_string());
    let survey = Survey::take(&admin.edge, &rows).await;
    let rooms = rows.into_iter().map(|row| survey.describe(row)).collect();
    Ok(Json(Rooms { rooms, next }))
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
    let id = find(&admin.edge, &room).await?.id;
    let wanted = paging.wanted();
    let mut lines = admin.edge.ask_store(move |store| store.room_log(&id, after, wanted)).await?;
    let next = paging.cut(&mut lines, |(number, _)| number.to_string());
    let cursor = lines.last().map_or(after, |(number, _)| *number).to_string();
    Ok(Json(Logs {
        logs: lines.iter().filter_map(|(_, line)| serde_json::from_str(line).ok()).collect(),
        cursor,
        next,
    }))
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
    let owner = find(&admin.edge, &room).await?.owner.ok_or_else(|| not_running(&room))?;
    let instance = InstanceApi::find(&admin.edge, &admin.edge.fleet().await, &owner)?;
    let report: RoomReport = instance.call(&format!("/v1/rooms/{room}/inspect"), None).await?;

    let sockets = admin.edge.round_trips(parse_id(&room)?).await;
    let add_round_trip = |player: PlayerReport| {
        let newest = sockets.iter().rfind(|(id, _)| *id == player.player_id);
        let round_trip = newest.and_then(|(_, round_trip)| *round_trip);
        let round_trip_ms = round_trip.map(|time| time.as_micros() as f64 / 1000.0);
        PlayerReport { round_trip_ms, ..player }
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
    let owner = find(&admin.edge, &room).await?.owner.ok_or_else(|| not_running(&room))?;
    if let Some(to) = &to {
        if *to == owner {
            return Ok(Json(Done {}));
        }
        check_target(&admin.edge, to).await?;
    }
    change(&admin.edge, &room, move |store, id| store.ask_move(id, to.as_ref())).await
}

async fn check_target(edge: &Handle, id: &InstanceId) -> Result<(), ApiError> {
    let fleet = edge.fleet().await;
    let member = fleet.members.iter().find(|member| member.id() == id);
    let member = member.ok_or_else(|| no_such_instance(id))?;
    let row = member.row();
    let obstacle = if row.is_cordoned {
        "it is cordoned"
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
