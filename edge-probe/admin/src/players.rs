//! Admin routes for players. Each reaches the whole fleet, through the store and the rooms' owners.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use edge::Handle;
use link::errand::Errand;
use roomd_http::{ApiError, parse_id, read_optional_json};
use store::{BANNED_FOR_EVER, BANS_MAX, PlayerRow, RoomQuery, Store, unix_millis};
use tokio::task::JoinSet;
use wire::{PlayerId, RoomId, close};

use crate::answers::{
    BanOrder, Done, Erasure, KickOrder, Kicked, Player, PlayerMatch, Players, Session,
};
use crate::context::{Answer, Shared, non_empty, timestamp};
use crate::paging::Paging;

const MATCHES_MAX: usize = 20;
/// No honest player has a seat in more rooms at once. A second kick takes the next.
const SEATS_MAX: usize = 256;
/// These outlast a failover.
const KICK_TRIES: u32 = 4;
const KICK_RETRY_DELAY: Duration = Duration::from_millis(400);

fn describe_session(session: store::Session) -> Session {
    let figures = session.figures;
    Session {
        room_id: session.room,
        joined_at: timestamp(session.joined_at),
        left_at: session.left_at.map(timestamp),
        close_code: session.left_at.map(|_| figures.close_code.unwrap_or(close::DROPPED)),
        close_reason: match (session.left_at, figures.close_code) {
            (Some(_), None) => Some("its edge was lost".into()),
            _ => non_empty(figures.close_reason),
        },
        game_version: non_empty(figures.game_version),
        round_trip_ms: figures.round_trip_ms,
        longest_gap_ms: figures.longest_gap_ms,
        moves: figures.moves,
        actions: figures.actions,
        rejected: figures.rejected,
    }
}

pub(crate) async fn one(State(admin): Shared, Path(player): Path<String>) -> Answer<Player> {
    let player_id: PlayerId = parse_id(&player)?;
    let id = player_id.clone();
    let now = unix_millis();
    let read = move |store: &Store| Ok((store.sessions(&id, now)?, store.player(&id)?));
    let (sessions, row) = admin.edge.ask_store(read).await?;
    let PlayerRow { banned_until, erased_at, is_being_erased, progress } = row;
    Ok(Json(Player {
        player_id,
        sessions: sessions.into_iter().map(describe_session).collect(),
        banned: banned_until > now,
        banned_until: (now + 1..BANNED_FOR_EVER)
            .contains(&banned_until)
            .then(|| timestamp(banned_until)),
        erasure: (erased_at > 0).then(|| Erasure {
            asked_at: timestamp(erased_at),
            done: !is_being_erased,
            waiting_rooms: progress.waiting.into_iter().collect(),
            kept_by_game: progress.kept_by_game.into_iter().collect(),
        }),
    }))
}

pub(crate) async fn search(State(admin): Shared, paging: Paging) -> Answer<Players> {
    let part = paging.search().to_owned();
    // No id has a control character, and PostgreSQL refuses a zero.
    if part.contains(char::is_control) {
        return Ok(Json(Players { players: Vec::new() }));
    }
    let found = admin.edge.ask_store(move |store| store.search_players(&part, MATCHES_MAX)).await?;
    let describe = |(player_id, at)| PlayerMatch { player_id, last_joined_at: timestamp(at) };
    Ok(Json(Players { players: found.into_iter().map(describe).collect() }))
}

pub(crate) async fn kick(
    State(admin): Shared,
    Path(player): Path<String>,
    body: Body,
) -> Answer<Kicked> {
    let KickOrder { reason } = read_optional_json(body).await?;
    let reason = reason.unwrap_or("an operator removed this player".into());
    let rooms = unseat(&admin.edge, parse_id(&player)?, reason).await?;
    Ok(Json(Kicked { rooms }))
}

pub(crate) async fn ban(
    State(admin): Shared,
    Path(player): Path<String>,
    body: Body,
) -> Answer<Done> {
    let player: PlayerId = parse_id(&player)?;
    let BanOrder { seconds } = read_optional_json(body).await?;
    let now = unix_millis();
    let until = match seconds {
        None => BANNED_FOR_EVER,
        Some(0) => return Err(ApiError::bad_request("seconds must be at least 1")),
        Some(seconds) => now + u64::from(seconds) * 1000,
    };
    set_ban(&admin.edge, player.clone(), until, now).await?;
    // Every edge closes the player's sockets by itself. This only frees the seats sooner.
    let _ = unseat(&admin.edge, player, "this player is banned".into()).await;
    Ok(Json(Done {}))
}

pub(crate) async fn unban(State(admin): Shared, Path(player): Path<String>) -> Answer<Done> {
    let now = unix_millis();
    set_ban(&admin.edge, parse_id(&player)?, now, now).await?;
    Ok(Json(Done {}))
}

pub(crate) async fn erase(State(admin): Shared, Path(player): Path<String>) -> Answer<Done> {
    let player: PlayerId = parse_id(&player)?;
    admin.edge.ask_store(move |store| store.begin_erasure(&player, unix_millis())).await?;
    admin.edge.catch_up().await;
    Ok(Json(Done {}))
}

async fn set_ban(edge: &Handle, player: PlayerId, until: u64, now: u64) -> Result<(), ApiError> {
    if !edge.ask_store(move |store| store.ban(&player, until, now)).await? {
        return Err(ApiError::conflict(format!("{BANS_MAX} players are banned already")));
    }
    edge.catch_up().await;
    Ok(())
}

/// Takes a player's seat in every room, and gives those rooms. One that is between two owners, or
/// sleeps, is loaded for it.
async fn unseat(edge: &Handle, player: PlayerId, reason: String) -> Result<Vec<RoomId>, ApiError> {
    let seated = Some(player.clone());
    let query = RoomQuery { seated, limit: SEATS_MAX, ..RoomQuery::default() };
    let rows = edge.ask_store(move |store| store.rooms(&query)).await?;
    let errand = Errand::Kick { player, reason };
    let mut kicks = JoinSet::new();
    for row in &rows {
        kicks.spawn(keep_trying(edge.clone(), row.id.clone(), errand.clone()));
    }
    kicks.join_all().await.into_iter().collect::<Result<(), _>>()?;
    Ok(rows.into_iter().map(|row| row.id).collect())
}

#[allow(clippy::disallowed_methods, reason = "this is the I/O loop of a kick")]
async fn keep_trying(edge: Handle, room: RoomId, errand: Errand) -> Result<(), ApiError> {
    for _ in 1..KICK_TRIES {
        if edge.run_errand(&room, &errand).await.is_ok() {
            return Ok(());
        }
        tokio::time::sleep(KICK_RETRY_DELAY).await;
    }
    edge.run_errand(&room, &errand).await
}
