//! Admin routes for instances, rollouts and deaths.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use edge::{FleetStatus, Handle};
use fleet::{Member, Phase, RolloutError, ShardStatus};
use roomd_http::{ApiError, read_json};
use serde_json::json;
use store::Store;
use wire::InstanceId;

use crate::answers::{Death, Deaths, Done, Instance, InstanceState, Instances, WorkerFault};
use crate::context::{Answer, Shared, timestamp};
use crate::instance_calls::{InstanceApi, no_such_instance, resolve};
use crate::paging::Paging;

fn describe(member: &Member, shards: &[ShardStatus]) -> Option<Instance> {
    let id = member.id();
    let registration = &member.row().registration;
    let status = &member.row().status;
    let listed_as = match member.phase() {
        // What a crashed fleet left in the store is cleared away without ever being listed.
        _ if !member.was_seen_alive() => return None,
        Phase::Drained { .. } => return None,
        Phase::Unheard => InstanceState::Starting,
        Phase::Ready => InstanceState::Ready,
        Phase::Draining => InstanceState::Draining,
        Phase::Condemned | Phase::Dead { .. } => InstanceState::Dead,
    };
    // The store's counts lag a little, so what this edge knows for itself is the least.
    let own_rooms = shards.iter().filter_map(|shard| shard.rooms_by_instance.get(id)).sum();
    let own_players = shards.iter().filter_map(|shard| shard.sockets_by_instance.get(id)).sum();
    let rooms = if member.is_alive() { status.rooms.max(own_rooms) } else { 0 };
    let players = if member.is_alive() { status.players.max(own_players) } else { 0 };
    Some(Instance {
        instance_id: id.clone(),
        name: registration.name.clone(),
        state: listed_as,
        game_version: status.game_version.clone(),
        // In a container it is 1, which anywhere else is another process.
        pid: Some(registration.pid).filter(|pid| *pid != 1),
        admin_url: registration.admin_url.clone(),
        link_version: member.link_version(),
        busy: status.busy,
        demand: member.gauge().report().map(|load| load.demand),
        cordoned: member.row().is_cordoned,
        unresponsive: member.is_unresponsive(),
        workers: member.workers().to_vec(),
        rooms,
        players,
    })
}

/// An instance that the pool has started, and that has not registered yet.
fn describe_booting(id: &InstanceId) -> Instance {
    Instance {
        instance_id: id.clone(),
        name: String::new(),
        state: InstanceState::Starting,
        game_version: String::new(),
        pid: None,
        admin_url: String::new(),
        link_version: None,
        rooms: 0,
        players: 0,
        busy: 0.0,
        demand: None,
        cordoned: false,
        unresponsive: false,
        workers: Vec::new(),
    }
}

pub(crate) fn describe_all(fleet: &FleetStatus, shards: &[ShardStatus]) -> Vec<Instance> {
    let mut all: Vec<_> =
        fleet.members.iter().filter_map(|member| describe(member, shards)).collect();
    for id in &fleet.booting {
        if !all.iter().any(|listed| listed.instance_id == *id) {
            all.push(describe_booting(id));
        }
    }
    all
}

pub(crate) async fn list(State(admin): Shared, paging: Paging) -> Answer<Instances> {
    let shards = admin.edge.shards().await;
    let mut instances = describe_all(&admin.edge.fleet().await, &shards);
    let next = paging.page(&mut instances, |instance| instance.instance_id.to_string());
    Ok(Json(Instances { instances, allow_faults: admin.allow_faults, next }))
}

pub(crate) async fn drain(State(admin): Shared, Path(id): Path<String>) -> Answer<Done> {
    let id = resolve(&admin.edge, &id).await?;
    let asked = id.clone();
    if !admin.edge.ask_store(move |store| store.ask_drain(&asked)).await? {
        return Err(no_such_instance(&id));
    }
    admin.edge.mark_draining(id).await;
    Ok(Json(Done {}))
}

pub(crate) async fn cordon(State(admin): Shared, Path(id): Path<String>) -> Answer<Done> {
    set_cordon(&admin.edge, resolve(&admin.edge, &id).await?, true).await
}

pub(crate) async fn uncordon(State(admin): Shared, Path(id): Path<String>) -> Answer<Done> {
    set_cordon(&admin.edge, resolve(&admin.edge, &id).await?, false).await
}

async fn set_cordon(edge: &Handle, id: InstanceId, is_cordoned: bool) -> Answer<Done> {
    let asked = id.clone();
    if !edge.ask_store(move |store| store.set_cordon(&asked, is_cordoned)).await? {
        return Err(no_such_instance(&id));
    }
    edge.mark_cordoned(id, is_cordoned).await;
    Ok(Json(Done {}))
}

pub(crate) async fn fault(
    State(admin): Shared,
    Path(id): Path<String>,
    body: Body,
) -> Answer<Done> {
    ApiError::unless_faults_allowed(admin.allow_faults)?;
    let fault: WorkerFault = read_json(body).await?;
    let id = resolve(&admin.edge, &id).await?;
    let instance = InstanceApi::find(&admin.edge, &admin.edge.fleet().await, &id)?;
    instance.call("/v1/faults", Some(&json!(fault))).await.map(Json)
}

pub(crate) async fn rollout(State(admin): Shared) -> Answer<Done> {
    match admin.edge.start_rollout().await {
        Ok(()) => Ok(Json(Done {})),
        Err(RolloutError::UnderWay) => Err(ApiError::conflict("a rollout is under way")),
        Err(RolloutError::NoPool) => Err(ApiError::conflict(
            "this edge launches no instances; roll out with the engine that runs them",
        )),
    }
}

pub(crate) async fn deaths(State(admin): Shared, paging: Paging) -> Answer<Deaths> {
    let describe = |death: store::Death| Death {
        instance_id: death.instance_id,
        name: death.name,
        game_version: death.game_version,
        timestamp: timestamp(death.at),
        reason: death.reason,
        detail: death.detail,
        report: death.report,
    };
    let stored = admin.edge.ask_store(Store::deaths).await?;
    let mut deaths: Vec<_> = stored.into_iter().map(describe).collect();
    let next = paging.page(&mut deaths, |death| death.instance_id.to_string());
    Ok(Json(Deaths { deaths, next }))
}
