//! Admin routes for the versions of the game.

use std::collections::BTreeSet;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use edge::{FleetStatus, Handle};
use fleet::{Condition, Member};
use roomd_http::{ApiError, parse_id, read_json};
use store::{Death, ShareTaken, Store, VersionRow, VersionRule, unix_millis};
use telemetry::events::VersionBlocked;

use crate::answers::{Done, TouchedRoom, TouchedRooms, Version, VersionOrder, Versions};
use crate::context::{Answer, Shared};
use crate::paging::Paging;

const DEATH_WINDOW_MS: u64 = 3_600_000;
const VERSION_BYTES_MAX: usize = 64;

/// What is known about all versions at one moment.
struct Facts {
    fleet: FleetStatus,
    rules: Vec<VersionRow>,
    recent_deaths: Vec<Death>,
}

impl Facts {
    /// While the store is away, it has the rules that the edge still follows, and no deaths.
    async fn gather(edge: &Handle) -> Self {
        let read = |store: &Store| Ok((store.versions()?, store.deaths()?));
        let (rules, mut recent_deaths) = match edge.ask_store_unless_away(read).await {
            Ok(stored) => stored,
            Err(_) => (edge.version_rules().await, Vec::new()),
        };
        let since = unix_millis().saturating_sub(DEATH_WINDOW_MS);
        recent_deaths.retain(|death| death.at >= since && !death.game_version.is_empty());
        Self { fleet: edge.fleet().await, rules, recent_deaths }
    }

    fn running(&self) -> impl Iterator<Item = &Member> {
        self.fleet.members.iter().filter(|member| member.is_alive() && member.was_seen_alive())
    }

    fn describe(&self, version: &str) -> Version {
        let row = self.rules.iter().find(|row| row.version == version);
        let rule = row.map_or_else(VersionRule::default, |row| row.rule.clone());
        let members = || self.running().filter(|member| member.game_version() == version);
        let condition = Condition::of(members());
        let blocker = |is_by_guard| if is_by_guard { "guard" } else { "operator" };
        Version {
            game_version: version.into(),
            instances: condition.instances,
            rooms: members().map(|member| member.row().status.rooms).sum(),
            share: rule.percent(),
            blocked: rule.blocked.is_some(),
            blocked_by: rule.blocked.as_ref().map(|block| blocker(block.is_by_guard).into()),
            block_reason: rule.blocked.map(|block| block.reason),
            guard: rule.is_guarded,
            errors: condition.script_errors,
            failing_rooms: condition.failing_rooms,
            parked_hooks: condition.parked_hooks,
            deaths: self.recent_deaths.iter().filter(|death| death.game_version == version).count(),
            tick_micros: condition.median_tick_micros,
        }
    }
}

fn check_name(version: &str) -> Result<(), ApiError> {
    let is_plain =
        version.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain && version.len() <= VERSION_BYTES_MAX {
        return Ok(());
    }
    Err(ApiError::bad_request("that is no gameVersion; `roomd check --json` prints a game's"))
}

/// Those with the most rooms come first.
pub(crate) async fn list(State(admin): Shared) -> Answer<Versions> {
    let facts = Facts::gather(&admin.edge).await;
    let mut names: BTreeSet<&str> = facts.running().map(Member::game_version).collect();
    names.extend(facts.rules.iter().map(|row| row.version.as_str()));
    names.extend(facts.recent_deaths.iter().map(|death| death.game_version.as_str()));

    let mut versions: Vec<_> = names.into_iter().map(|name| facts.describe(name)).collect();
    versions.sort_by_key(|version| std::cmp::Reverse((version.rooms, version.instances)));
    Ok(Json(Versions { versions }))
}

pub(crate) async fn set(
    State(admin): Shared,
    Path(version): Path<String>,
    body: Body,
) -> Answer<Version> {
    check_name(&version)?;
    let VersionOrder { share, blocked, guard } = read_json(body).await?;
    if share.is_none() && blocked.is_none() && guard.is_none() {
        return Err(ApiError::bad_request("the body needs `share`, `blocked` or `guard`"));
    }
    if share.is_some_and(|share| share > 100) {
        return Err(ApiError::bad_request("share is a whole number from 0 to 100"));
    }

    let order = store::VersionOrder { share: share.map(|share| share as u8), blocked, guard };
    let name = version.clone();
    let ordered = admin.edge.ask_store(move |store| store.order_version(&name, &order)).await?;
    if let Err(ShareTaken { free_percent }) = ordered {
        let message =
            format!("the shares of other versions leave only {free_percent}% of the rooms");
        return Err(ApiError::conflict(message));
    }
    if blocked == Some(true) {
        let reason = "an operator blocked it".into();
        admin.edge.log().emit(VersionBlocked {
            game_version: version.clone(),
            by: "operator",
            reason,
        });
    }
    admin.edge.catch_up().await;
    Ok(Json(Facts::gather(&admin.edge).await.describe(&version)))
}

pub(crate) async fn forget(State(admin): Shared, Path(version): Path<String>) -> Answer<Done> {
    check_name(&version)?;
    let name = version.clone();
    if !admin.edge.ask_store(move |store| store.forget_version(&name)).await? {
        return Err(ApiError::not_found(format!("version {version} has no share, block or guard")));
    }
    admin.edge.catch_up().await;
    Ok(Json(Done {}))
}

pub(crate) async fn rooms(
    State(admin): Shared,
    Path(version): Path<String>,
    paging: Paging,
) -> Answer<TouchedRooms> {
    check_name(&version)?;
    let after = paging.cursor().map(parse_id).transpose()?;
    let wanted = paging.wanted();
    let read = move |store: &Store| store.rooms_touched_by(&version, after.as_ref(), wanted);
    let mut rows = admin.edge.ask_store(read).await?;
    let next = paging.cut(&mut rows, |row| row.room.to_string());
    let describe =
        |row: store::TouchedRoom| TouchedRoom { room_id: row.room, checkpoint_id: row.checkpoint };
    Ok(Json(TouchedRooms { rooms: rows.into_iter().map(describe).collect(), next }))
}
