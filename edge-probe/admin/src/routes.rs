//! The admin listener's routes. One table gives both them and their OpenAPI description.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use roomd_http::Guard;

use crate::answers::{
    BanOrder, CallOrder, DrainOrder, FaultOrder, GameState, KickOrder, MoveOrder, RewindOrder,
    RoomOrder, VersionOrder, WorkerFault,
};
use crate::context::Admin;
use crate::openapi::{Api, policy};
use crate::{
    calls, edge_itself, health, instances, mail, page, players, room_data, rooms, versions,
};

/// What the admin listener is started with.
pub struct Config {
    pub listener: TcpListener,
    pub allow_faults: bool,
    /// The largest `room.state` that may be written, as JSON.
    pub state_bytes_max: usize,
}

/// Serves the admin listener of `edge`, on the current runtime.
pub fn start(config: Config, edge: edge::Handle) -> io::Result<()> {
    let listener = tokio::net::TcpListener::from_std(config.listener)?;
    let guard = Guard { tokens: edge.admin_tokens(), policy, log: edge.log().clone() };
    let Config { allow_faults, state_bytes_max, .. } = config;
    let router = router(Admin { edge, allow_faults, state_bytes_max });
    tokio::spawn(roomd_http::serve(listener, guard.protect(router)));
    Ok(())
}

/// Every route under `/v1`.
pub(crate) fn api(state_bytes_max: usize) -> Api {
    let mut api = Api::default();
    add_edge(&mut api);
    add_instances(&mut api);
    add_versions(&mut api);
    add_rooms(&mut api);
    add_room_data(&mut api, state_bytes_max);
    add_players(&mut api);
    add_calls(&mut api);
    add_mail(&mut api);
    api
}

fn add_edge(api: &mut Api) {
    api.get(
        "/v1/edge",
        "Describes this edge, its view of the store, and the caller.",
        edge_itself::describe,
    );
    api.post(
        "/v1/edge/drain",
        "Closes this edge's sockets over a time, after which it exits.",
        edge_itself::drain,
    )
    .optional_body::<DrainOrder>();
    api.post(
        "/v1/edge/reload",
        "Has this edge read its secrets and its certificate again.",
        edge_itself::reload_secrets,
    );
}

fn add_versions(api: &mut Api) {
    api.get("/v1/versions", "Lists the versions of the game, and how each does.", versions::list);
    api.put(
        "/v1/versions/{gameVersion}",
        "Gives a version a share of the rooms, blocks it, or guards it.",
        versions::set,
    )
    .body::<VersionOrder>();
    api.delete(
        "/v1/versions/{gameVersion}",
        "Removes a version's share, block and guard.",
        versions::forget,
    );
    api.get(
        "/v1/versions/{gameVersion}/rooms",
        "Lists the rooms that a version has saved.",
        versions::rooms,
    )
    .paged();
}

fn add_room_data(api: &mut Api, state_bytes_max: usize) {
    api.get(
        "/v1/rooms/{room}/checkpoints",
        "Lists a room's checkpoints, the newest first.",
        room_data::checkpoints,
    );
    api.post(
        "/v1/rooms/{room}/checkpoints",
        "Keeps a room as of its last save.",
        room_data::take_checkpoint,
    );
    api.post(
        "/v1/rooms/{room}/rewind",
        "Puts a room back as it was at a checkpoint.",
        room_data::rewind,
    )
    .body::<RewindOrder>();
    api.get(
        "/v1/rooms/{room}/state",
        "Reads `room.state`, as of the last save.",
        room_data::read_state,
    );
    api.put("/v1/rooms/{room}/state", "Replaces `room.state`.", room_data::write_state)
        .body::<GameState>()
        .body_bytes_max(room_data::body_bytes_max(state_bytes_max));
}

fn add_players(api: &mut Api) {
    api.get("/v1/players", "Finds up to 20 recent players.", players::search)
        .query("search", "A part of their id.");
    api.get("/v1/players/{id}", "Gives a player's sessions, ban and erasure.", players::one);
    api.post(
        "/v1/players/{id}/kick",
        "Closes a player's sockets, and frees their seats.",
        players::kick,
    )
    .optional_body::<KickOrder>();
    api.post("/v1/players/{id}/ban", "Kicks a player, and keeps them out.", players::ban)
        .optional_body::<BanOrder>();
    api.post("/v1/players/{id}/unban", "Lifts a ban.", players::unban);
    api.post(
        "/v1/players/{id}/erase",
        "Begins to remove a player from all rooms and from the store.",
        players::erase,
    );
}

fn add_calls(api: &mut Api) {
    const REPEAT: &str = "A repeat within a day gives the first answer, and runs nothing.";
    api.put(
        "/v1/rooms/{room}",
        "Makes a room, with options that `onCreate` can trust.",
        calls::make_room,
    )
    .optional_body::<RoomOrder>();
    api.post_and_wait(
        "/v1/rooms/{room}/calls",
        "Wakes a room, runs its `onCall`, and answers once that is saved.",
        calls::call_one,
    )
    .header(calls::IDEMPOTENCY_KEY, REPEAT)
    .body::<CallOrder>();
    api.post_and_wait("/v1/calls", "Runs `onCall` in every running room.", calls::call_all)
        .header(calls::IDEMPOTENCY_KEY, REPEAT)
        .body::<CallOrder>();
}

fn add_mail(api: &mut Api) {
    api.get(
        "/v1/mail",
        "Lists the messages that have been given up, and counts those that wait.",
        mail::list,
    )
    .paged();
    api.post(
        "/v1/mail/retry",
        "Sends every failed message again, but for calls between rooms, and ends the wait of those that are being tried.",
        mail::retry_all,
    );
    api.post("/v1/mail/{id}/retry", "Sends one failed message again.", mail::retry_one);
    api.delete("/v1/mail/{id}", "Deletes one failed message.", mail::discard);
}

fn add_instances(api: &mut Api) {
    api.get("/v1/instances", "Lists the instances.", instances::list).paged();
    api.post(
        "/v1/instances/{id}/drain",
        "Moves an instance's rooms away, after which it exits.",
        instances::drain,
    );
    api.post(
        "/v1/instances/{id}/cordon",
        "Keeps further rooms off an instance.",
        instances::cordon,
    );
    api.post(
        "/v1/instances/{id}/uncordon",
        "Lets an instance take rooms again.",
        instances::uncordon,
    );
    api.post(
        "/v1/instances/{id}/faults",
        "Breaks one worker of an instance. Needs --allow-faults.",
        instances::fault,
    )
    .body::<WorkerFault>();
    api.post("/v1/rollout", "Replaces every instance that this edge launched.", instances::rollout);
    api.get("/v1/deaths", "Lists recent deaths of instances, the newest first.", instances::deaths)
        .paged();
}

fn add_rooms(api: &mut Api) {
    api.get(
        "/v1/moves",
        "Lists the latest moves that this edge saw, the newest first.",
        rooms::moves,
    );
    api.get("/v1/rooms", "Lists the rooms.", rooms::list)
        .paged()
        .query("player", "Only rooms to which this player is connected.")
        .query("running", "With `1`, only rooms that have an owner.");
    api.get(
        "/v1/live-rooms",
        "Lists the running rooms as their instances tell, without the store.",
        rooms::live,
    )
    .paged();
    api.get("/v1/rooms/{room}", "Describes one room.", rooms::one);
    api.delete("/v1/rooms/{room}", "Deletes a room's data, and closes its players.", rooms::delete);
    api.get("/v1/rooms/{room}/logs", "Reads a room's own log, the oldest line first.", rooms::logs)
        .paged()
        .query("since", "Only lines from this time on, in RFC 3339.");
    api.get("/v1/rooms/{room}/inspect", "Looks inside a running room.", rooms::inspect);
    api.post(
        "/v1/rooms/{room}/release",
        "Lifts a room's quarantine or suspension.",
        rooms::release,
    );
    api.post(
        "/v1/rooms/{room}/suspend",
        "Stops a room until it is released, and keeps its data.",
        rooms::suspend,
    );
    api.post("/v1/rooms/{room}/move", "Reloads a room on another instance.", rooms::relocate)
        .optional_body::<MoveOrder>();
    api.post(
        "/v1/rooms/{room}/faults",
        "Breaks one room until `clear`. Needs --allow-faults.",
        rooms::fault,
    )
    .body::<FaultOrder>();
}

fn router(admin: Admin) -> Router {
    let router = api(admin.state_bytes_max)
        .into_router()
        .merge(page::router())
        .route("/livez", get(health::livez))
        .route("/readyz", get(health::readyz))
        .route("/metrics", get(health::metrics));
    roomd_http::with_error_pages(router.with_state(Arc::new(admin)))
}
