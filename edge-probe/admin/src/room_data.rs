//! Admin routes for a room's data. They work in the store alone, and so for sleeping rooms too.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use edge::Handle;
use roomd_http::{ApiError, parse_id, parse_json, read_body, read_json};
use rooms::state_record;
use store::{CheckpointRow, Unchanged, unix_millis};
use telemetry::events::RoomRewritten;
use wire::RoomId;

use crate::answers::{
    Checkpoint, CheckpointReason, CheckpointTaken, Checkpoints, GameState, RewindOrder, Rewritten,
};
use crate::context::{Answer, Shared, non_empty, timestamp};
use crate::rooms::{find, no_such_room};

/// A state that has been laid out for people is several times as long as the one that is saved.
const LAYOUT_FACTOR: usize = 4;

/// The longest body that a state of `state_bytes_max` may come in.
pub(crate) fn body_bytes_max(state_bytes_max: usize) -> usize {
    (state_bytes_max * LAYOUT_FACTOR).max(wire::limits::REQUEST_BODY_BYTES)
}

fn refusal(room: &RoomId, unchanged: Unchanged) -> ApiError {
    match unchanged {
        Unchanged::NoRoom => no_such_room(room.as_str()),
        Unchanged::NoCheckpoint => {
            ApiError::not_found(format!("room {room} has no such checkpoint"))
        }
        Unchanged::NeverSaved => ApiError::conflict(format!("room {room} has not been saved yet")),
        Unchanged::TooNew(format) => ApiError::conflict(format!(
            "room {room} is in save format {format}, from a newer roomd"
        )),
        Unchanged::Refused(reason) => ApiError::bad_request(reason),
    }
}

fn describe(row: CheckpointRow) -> Checkpoint {
    Checkpoint {
        checkpoint_id: row.id,
        created_at: timestamp(row.created_at),
        game_version: non_empty(row.game_version),
        reason: match row.reason {
            store::CheckpointReason::Upgrade => CheckpointReason::Upgrade,
            store::CheckpointReason::Interval => CheckpointReason::Interval,
            store::CheckpointReason::Operator => CheckpointReason::Operator,
        },
        next_version: non_empty(row.next_version),
    }
}

pub(crate) async fn checkpoints(
    State(admin): Shared,
    Path(room): Path<String>,
) -> Answer<Checkpoints> {
    let id = find(&admin.edge, &room).await?.id;
    let rows = admin.edge.ask_store(move |store| store.checkpoints(&id)).await?;
    Ok(Json(Checkpoints { checkpoints: rows.into_iter().map(describe).collect() }))
}

pub(crate) async fn take_checkpoint(
    State(admin): Shared,
    Path(room): Path<String>,
) -> Answer<CheckpointTaken> {
    let room: RoomId = parse_id(&room)?;
    let id = room.clone();
    let taken =
        admin.edge.ask_store(move |store| store.take_checkpoint(&id, unix_millis())).await?;
    let checkpoint_id = taken.map_err(|unchanged| refusal(&room, unchanged))?;
    Ok(Json(CheckpointTaken { checkpoint_id }))
}

pub(crate) async fn rewind(
    State(admin): Shared,
    Path(room): Path<String>,
    body: Body,
) -> Answer<Rewritten> {
    let room: RoomId = parse_id(&room)?;
    let RewindOrder { checkpoint_id } = read_json(body).await?;
    let id = room.clone();
    let rewound =
        admin.edge.ask_store(move |store| store.rewind(&id, checkpoint_id, unix_millis()));
    let replaced = rewound.await?.map_err(|unchanged| refusal(&room, unchanged))?;
    let event = RoomRewritten { how: "rewind", checkpoint_id: Some(checkpoint_id), replaced };
    Ok(record(&admin.edge, room, event).await)
}

pub(crate) async fn read_state(
    State(admin): Shared,
    Path(room): Path<String>,
) -> Answer<GameState> {
    let row = find(&admin.edge, &room).await?;
    if row.format > link::save::FORMAT.into() {
        return Err(refusal(&row.id, Unchanged::TooNew(row.format)));
    }
    let read = move |store: &store::Store| Ok(state_record::read(&store.load(&row.id)?));
    let json = admin.edge.ask_store(read).await?.map_err(ApiError::conflict)?;
    let state = parse_json(json.as_bytes());
    let state =
        state.map_err(|error| ApiError::conflict(format!("its state: {}", error.message())))?;
    Ok(Json(GameState { state }))
}

pub(crate) async fn write_state(
    State(admin): Shared,
    Path(room): Path<String>,
    body: Body,
) -> Answer<Rewritten> {
    let room: RoomId = parse_id(&room)?;
    let bytes_max = admin.state_bytes_max;
    let GameState { state } = parse_json(&read_body(body, body_bytes_max(bytes_max)).await?)?;
    if !state.is_object() && !state.is_array() {
        return Err(ApiError::bad_request("state must be an object or an array"));
    }
    let json = state.to_string();
    if json.len() > bytes_max {
        let message =
            format!("the state has {} bytes, and script.state_bytes is {bytes_max}", json.len());
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_big", message));
    }

    let id = room.clone();
    let written = admin.edge.ask_store(move |store| {
        store.edit_records(&id, state_record::replacement(json), unix_millis())
    });
    let replaced = written.await?.map_err(|unchanged| refusal(&room, unchanged))?;
    Ok(record(&admin.edge, room, RoomRewritten { how: "state", checkpoint_id: None, replaced })
        .await)
}

/// Logs a rewrite, in the room's own log too.
async fn record(edge: &Handle, room: RoomId, event: RoomRewritten) -> Json<Rewritten> {
    let answer = Rewritten { replaced_checkpoint_id: event.replaced };
    let (log, room_log) = edge.log().for_room(&room).with_room_log();
    log.emit(event);
    // The rewrite stands, even if its line is lost.
    let _ = edge.ask_store(move |store| store.add_to_logs(&[(room, room_log.take())].into())).await;
    Json(answer)
}
