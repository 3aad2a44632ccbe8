//! `GET /v1/lobby`, which lists the rooms that want to be found.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use roomd_http::ApiError;
use store::ListedRoom;

use super::auth;
use super::context::Context;
use super::cors::CORS;

pub(super) async fn list(State(context): State<Arc<Context>>, request: Parts) -> impl IntoResponse {
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    (CORS, headers, read(&context, &request).await)
}

async fn read(context: &Context, request: &Parts) -> Result<String, ApiError> {
    auth::check_visitor(context, request).await?;
    let kind = auth::query_value(request, "kind");
    let rooms = context.lobby.rooms(&context.store).await?;
    let wanted =
        rooms.iter().filter(|one| kind.as_ref().is_none_or(|kind| kind == one.room.kind()));
    Ok(format!(r#"{{"rooms":[{}]}}"#, wanted.map(to_json).collect::<Vec<_>>().join(",")))
}

/// `meta` is JSON already, and a room's id needs no escaping.
fn to_json(ListedRoom { room, players, listing }: &ListedRoom) -> String {
    let (max_players, meta) = (listing.max_players, &listing.meta);
    format!(r#"{{"roomId":"{room}","players":{players},"maxPlayers":{max_players},"meta":{meta}}}"#)
}
