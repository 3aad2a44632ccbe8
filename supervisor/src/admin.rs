//! An instance's admin routes.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{Method, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use link::errand::{ERRAND_BYTES_MAX, ErrandDone};
use link::inspection::{HealthList, HealthQuery, RoomReport};
use roomd_http::{
    ApiError, Guard, Policy, Reloadable, Role, parse_id, parse_json, read_body, read_json,
};
use serde::Deserialize;
use serde_json::{Value, json};
use telemetry::events::GameReloaded;
use tokio::sync::oneshot;
use wire::InstanceId;

use crate::heartbeat::Fault;
use crate::instance::SimMessage;
use crate::lifecycle::{Supervisor, TimedOut};
use crate::readiness::NotReady;
use crate::threads::{SCRIPT_STACK_BYTES, WorkerKind};

/// A request that ends the process waits this long, so that its answer can leave first.
const EXIT_DELAY: Duration = Duration::from_millis(10);
/// No system gives a thread this much, so the spawn really fails.
const IMPOSSIBLE_STACK_BYTES: usize = 1 << 60;
/// A healthy sim answers between two ticks, so one that takes this long is stalled.
const INSPECT_TIMEOUT: Duration = Duration::from_secs(2);

type Shared = State<Arc<Supervisor>>;
type Answer<T = Value> = Result<Json<T>, ApiError>;

pub(crate) fn router(supervisor: Arc<Supervisor>) -> Router {
    let config = &supervisor.instance().config;
    let tokens =
        config.admin_tokens.clone().with_operator("cluster", config.cluster_secret.clone());
    let guard = Guard { tokens: Reloadable::new(tokens), policy, log: config.log.clone() };
    let router = Router::new()
        .route("/livez", get(livez))
        .route("/readyz", get(readyz))
        .route("/metrics", get(metrics))
        .route("/v1/workers/{name}/restart", post(restart))
        .route("/v1/faults", post(fault))
        .route("/v1/revoked", post(revoked))
        .route("/v1/reload", post(reload))
        .route("/v1/reload/rooms", post(reload_rooms))
        .route("/v1/rooms/{room}/inspect", get(inspect))
        .route("/v1/rooms/{room}/errands", post(errand))
        .route("/v1/room-health", post(room_health))
        .route("/v1/public/{*path}", get(public_file));
    guard.protect(roomd_http::with_error_pages(router.with_state(supervisor)))
}

/// The other routes that take a `POST` are for edges, which have audited the order behind them.
fn policy(method: &Method, path: &str) -> Policy {
    let least_role = if method.is_safe() { Role::Viewer } else { Role::Operator };
    Policy { least_role, is_order: path == "/v1/faults" || path.starts_with("/v1/workers/") }
}

async fn livez(State(supervisor): Shared) -> impl IntoResponse {
    let liveness = supervisor.workers().liveness();
    (roomd_http::health_status(liveness.live), Json(liveness))
}

async fn readyz(State(supervisor): Shared) -> impl IntoResponse {
    let reason = supervisor.readiness().err().map(NotReady::text);
    roomd_http::readiness(reason, json!({"instanceId": supervisor.instance().config.id}))
}

async fn metrics(State(supervisor): Shared) -> impl IntoResponse {
    roomd_http::metrics_page(telemetry::metrics::render(
        supervisor.instance().config.log.registry(),
    ))
}

fn no_such_worker(name: &str) -> String {
    let names = WorkerKind::ALL.map(WorkerKind::name);
    format!("there is no worker `{name}`; the workers are {}", names.join(", "))
}

async fn restart(State(supervisor): Shared, Path(name): Path<String>) -> Answer {
    let worker =
        WorkerKind::named(&name).ok_or_else(|| ApiError::not_found(no_such_worker(&name)))?;
    // The restart is a task of its own, so that a caller who hangs up leaves nothing half done.
    let task = tokio::spawn(async move { supervisor.restart(worker, SCRIPT_STACK_BYTES).await });
    match task.await {
        Ok(Ok(())) => Ok(Json(json!({"restarted": worker.name()}))),
        Ok(Err(TimedOut)) | Err(_) => Err(ApiError::unavailable(
            "the rooms could not be saved in time, so nothing was restarted",
        )),
    }
}

async fn fault(State(supervisor): Shared, body: Body) -> Result<impl IntoResponse, ApiError> {
    #[derive(Deserialize)]
    struct Request {
        worker: String,
        fault: Fault,
    }

    ApiError::unless_faults_allowed(supervisor.instance().config.allow_faults)?;
    let Request { worker, fault } = read_json(body).await?;
    let worker =
        WorkerKind::named(&worker).ok_or_else(|| ApiError::bad_request(no_such_worker(&worker)))?;
    tokio::spawn(async move {
        tokio::time::sleep(EXIT_DELAY).await;
        if fault == Fault::FailRespawn {
            let _ = supervisor.restart(worker, IMPOSSIBLE_STACK_BYTES).await;
        } else {
            supervisor.workers().inject(worker, fault);
        }
    });
    Ok((StatusCode::ACCEPTED, Json(json!({}))))
}

/// An instance that cannot reach the store cannot read there that its lease is gone.
async fn revoked(State(supervisor): Shared, body: Body) -> Result<impl IntoResponse, ApiError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        instance_id: InstanceId,
    }

    let Request { instance_id } = read_json(body).await?;
    let own_id = &supervisor.instance().config.id;
    if instance_id != *own_id {
        return Err(ApiError::conflict(format!("this is instance {own_id}, not {instance_id}")));
    }
    tokio::spawn(async move {
        tokio::time::sleep(EXIT_DELAY).await;
        supervisor.instance().handle_revocation();
    });
    Ok((StatusCode::ACCEPTED, Json(json!({}))))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReloadOptions {
    /// Running rooms stay on their code until `/v1/reload/rooms`.
    #[serde(default)]
    keep_rooms: bool,
}

async fn reload(State(supervisor): Shared, Query(options): Query<ReloadOptions>) -> Answer {
    let instance = supervisor.instance();
    let loader = instance.clone();
    let loaded = tokio::task::spawn_blocking(move || (loader.config.load_game)()).await;
    let game = loaded.map_err(ApiError::unavailable)?.map_err(ApiError::bad_request)?;
    let game_version = game.version().to_owned();
    let has_changed = instance.game.replace_if_changed(game);
    if has_changed {
        tell_sim(&supervisor, SimMessage::NewGame).await?;
        instance.lease.request_renewal();
        instance.config.log.emit(GameReloaded { game_version: game_version.clone() });
    }
    if !options.keep_rooms {
        tell_sim(&supervisor, SimMessage::ReloadRooms).await?;
    }
    Ok(Json(json!({"gameVersion": game_version})))
}

async fn reload_rooms(State(supervisor): Shared) -> Answer {
    tell_sim(&supervisor, SimMessage::ReloadRooms).await?;
    Ok(Json(json!({})))
}

async fn tell_sim(supervisor: &Supervisor, message: SimMessage) -> Result<(), ApiError> {
    supervisor.instance().sim.sender.send_async(message).await.map_err(ApiError::unavailable)
}

async fn inspect(State(supervisor): Shared, Path(room): Path<String>) -> Answer<RoomReport> {
    let room = parse_id(&room)?;
    match ask_sim(&supervisor, |reply| SimMessage::Inspect(room, reply)).await? {
        Some(report) => Ok(Json(report)),
        None => Err(ApiError::not_found("the room is not running here")),
    }
}

async fn room_health(State(supervisor): Shared, body: Body) -> Answer<HealthList> {
    let query: HealthQuery = read_json(body).await?;
    let rooms = ask_sim(&supervisor, |reply| SimMessage::Health(query, reply)).await?;
    Ok(Json(HealthList { rooms }))
}

async fn errand(
    State(supervisor): Shared,
    Path(room): Path<String>,
    body: Body,
) -> Answer<ErrandDone> {
    let room = parse_id(&room)?;
    let errand = parse_json(&read_body(body, ERRAND_BYTES_MAX).await?)?;
    let saved = ask_sim(&supervisor, |reply| SimMessage::Errand(room, errand, reply)).await;
    saved.map(Json).map_err(|_| {
        ApiError::unavailable("the room is moving or busy, or the hook for this is parked")
    })
}

async fn ask_sim<T>(
    supervisor: &Supervisor,
    question: impl FnOnce(oneshot::Sender<T>) -> SimMessage,
) -> Result<T, ApiError> {
    let (reply, answer) = oneshot::channel();
    // If the inbox is full, the message is dropped, and the wait ends at once.
    let _ = supervisor.instance().sim.sender.try_send(question(reply));
    match tokio::time::timeout(INSPECT_TIMEOUT, answer).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(_)) | Err(_) => Err(ApiError::unavailable("the sim does not answer")),
    }
}

/// Edges do not have the game, so they fetch its page from here.
async fn public_file(
    State(supervisor): Shared,
    Path(path): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    let game = supervisor.instance().game.get();
    let file = game
        .public_file(&path)
        .ok_or_else(|| ApiError::not_found("the game has no such file in public/"))?;
    Ok(([(header::ETAG, format!("\"{}\"", game.version()))], file))
}
