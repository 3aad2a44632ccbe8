//! The commands for players.

use std::time::Duration;

use admin::answers::{BanOrder, Erasure, KickOrder, Kicked, Player, PlayerMatch, Players, Session};
use hyper::Method;
use serde_json::json;

use super::api::{Api, escaped};
use super::grid::{self, Column};
use crate::cli::{Consent, OnePlayer, PlayerCommand};
use crate::commands::consent::{Unattended, ask};
use crate::failure::{Failure, Result};

/// An erasure is followed for half a minute. It goes on without this command.
const ERASURE_POLLS: u32 = 120;
const ERASURE_POLL_INTERVAL: Duration = Duration::from_millis(250);

const MATCH_COLUMNS: &[Column<PlayerMatch>] = &[
    ("PLAYER", |player| json!(player.player_id)),
    ("LAST JOINED", |player| json!(player.last_joined_at)),
];

const SESSION_COLUMNS: &[Column<Session>] = &[
    ("ROOM", |session| json!(session.room_id)),
    ("JOINED", |session| json!(session.joined_at)),
    ("LEFT", |session| json!(session.left_at)),
    ("GAME", |session| json!(session.game_version)),
    ("ROUND TRIP MS", |session| json!(session.round_trip_ms)),
    ("LONGEST GAP MS", |session| json!(session.longest_gap_ms)),
    ("MOVES", |session| json!(session.moves)),
    ("ACTIONS", |session| json!(session.actions)),
    ("REJECTED", |session| json!(session.rejected)),
    ("CLOSE", |session| json!(session.close_code)),
    ("REASON", |session| json!(session.close_reason)),
];

fn path_of(target: &OnePlayer) -> String {
    format!("players/{}", escaped(target.player.as_str()))
}

pub(super) async fn run(command: PlayerCommand) -> Result {
    match command {
        PlayerCommand::Players { part, admin } => {
            let list = |found: Players| {
                grid::table(MATCH_COLUMNS, &found.players, "no such player has played lately")
            };
            Api::new(&admin)?.show_one(&format!("players?search={}", escaped(&part)), list).await
        }
        PlayerCommand::Player(target) => {
            Api::new(&target.admin)?.show_one(&path_of(&target), describe).await
        }
        PlayerCommand::Kick { player: target, reason } => {
            let api = Api::new(&target.admin)?;
            let path = format!("{}/kick", path_of(&target));
            let answer = api.call(Method::POST, &path, Some(&json!(KickOrder { reason }))).await?;
            api.show(answer, |Kicked { rooms }| match rooms.len() {
                0 => format!("{} has a seat in no room", target.player),
                _ => format!("{} is out of {}", target.player, grid::cell(&json!(rooms))),
            })
        }
        PlayerCommand::Ban { player: target, seconds } => {
            let length =
                seconds.map_or("until `roomd unban`".into(), |seconds| format!("for {seconds} s"));
            let done = format!("{} is banned {length}", target.player);
            let path = format!("{}/ban", path_of(&target));
            Api::new(&target.admin)?
                .order(Method::POST, &path, Some(&json!(BanOrder { seconds })), &done)
                .await
        }
        PlayerCommand::Unban(target) => {
            let done = format!("{} is not banned now", target.player);
            let path = format!("{}/unban", path_of(&target));
            Api::new(&target.admin)?.order(Method::POST, &path, None, &done).await
        }
        PlayerCommand::Erase { player, consent } => erase(&player, &consent).await,
    }
}

async fn erase(target: &OnePlayer, consent: &Consent) -> Result {
    let api = Api::new(&target.admin)?;
    let path = path_of(target);
    let Player { sessions, .. } = api.get(&path).await?;
    let loss = format!(
        "This erases {} for good: their {} session(s), their seats, answers and undo history in every \
         room, whatever the game's onErase removes, and every checkpoint that holds their id.",
        target.player,
        sessions.len()
    );
    ask(consent, Unattended::Refuses, &loss)?;
    api.call(Method::POST, &format!("{path}/erase"), None).await?;

    for _ in 0..ERASURE_POLLS {
        if api.get::<Player>(&path).await?.erasure.is_some_and(|erasure| erasure.done) {
            break;
        }
        tokio::time::sleep(ERASURE_POLL_INTERVAL).await;
    }
    let answer = api.call(Method::GET, &path, None).await?;
    let Player { erasure, .. } = api.read(answer.clone())?;
    api.show(answer, |player: Player| player.erasure.map(describe_erasure).unwrap_or_default())?;
    match erasure {
        Some(erasure) if !erasure.done => Err(Failure::failed("the erasure has not ended yet")),
        Some(erasure) if erasure.kept_by_game.is_empty() => Ok(()),
        _ => Err(Failure::failed("the id is still in the store")),
    }
}

fn describe(player: Player) -> String {
    let mut paragraphs = vec![grid::table(SESSION_COLUMNS, &player.sessions, "no sessions")];
    if player.banned {
        paragraphs.push(format!(
            "banned until {}",
            player.banned_until.as_deref().unwrap_or("`roomd unban`")
        ));
    }
    paragraphs.extend(player.erasure.map(describe_erasure));
    paragraphs.join("\n\n")
}

fn describe_erasure(Erasure { asked_at, done, waiting_rooms, kept_by_game }: Erasure) -> String {
    let mut text = match done {
        true => format!("erased, as asked at {asked_at}"),
        false => format!("being erased since {asked_at}"),
    };
    if !waiting_rooms.is_empty() {
        text += &format!("\nthese rooms have yet to run: {}", grid::cell(&json!(waiting_rooms)));
    }
    if !kept_by_game.is_empty() {
        let rooms = grid::cell(&json!(kept_by_game));
        text += &format!(
            "\nthe game keeps the id in these rooms, so mend its onErase and erase again: {rooms}"
        );
    }
    text
}
