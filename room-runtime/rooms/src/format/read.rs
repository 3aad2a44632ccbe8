//! Turns the records of a save into a room's live values.

use std::collections::BTreeMap;
use std::sync::Arc;

use link::interest::Team;
use link::save::{FORMAT_WITH_ALARMS, FORMAT_WITH_FOG, Records};
use rules::{Author, Board, History, PlacedTile, Stack, Step};
use script::{Form, StoredState};
use serde::de::DeserializeOwned;
use wire::{EntityId, EntitySnapshot, Motion, Outcome, PlayerId, Tile, TileId, TileState};
use world::{Agenda, BodyState, Counters, Entity, FailedTimer, SavedWorld, Sound, Timer};

use super::{Unreadable, v1};
use crate::saved::{
    Answer, BoardEdit, KnownPlayer, Meta, PlayerRecord, SavedJournal, SavedPlayer, SavedRoom,
    SavedSeat,
};

fn unreadable(cause: impl ToString) -> Unreadable {
    Unreadable(cause.to_string())
}

/// Bytes that follow the value are the tail of a later release, and are skipped.
fn from_postcard<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    postcard::from_bytes(bytes).map_err(unreadable)
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, Unreadable> {
    serde_json::from_str(json).map_err(unreadable)
}

/// Reads a value, and the JSON that may follow it.
fn with_tail<T: DeserializeOwned, Tail: DeserializeOwned + Default>(
    bytes: &[u8],
) -> Result<(T, Tail), Unreadable> {
    let (value, tail) = postcard::take_from_bytes(bytes).map_err(unreadable)?;
    let tail = match tail {
        [] => Tail::default(),
        json => serde_json::from_slice(json).map_err(unreadable)?,
    };
    Ok((value, tail))
}

/// In the order of the keys, a player comes before its answers and its steps, and a state before its patches.
fn in_key_order(records: &Records) -> Result<BTreeMap<v1::Key, &[u8]>, Unreadable> {
    records.iter().map(|(key, value)| Ok((from_postcard(key)?, &value[..]))).collect()
}

pub(super) fn room(format: u32, records: Records) -> Result<SavedRoom, Unreadable> {
    let mut data = SavedRoom {
        format,
        meta: None,
        world: SavedWorld::default(),
        players: BTreeMap::new(),
        state: StoredState::default(),
    };
    for (key, value) in in_key_order(&records)? {
        add_record(&mut data, key, value)?;
    }
    Ok(data)
}

/// Reads `room.state` alone.
pub(super) fn state(records: &Records) -> Result<StoredState, Unreadable> {
    let mut state = StoredState::default();
    for (key, value) in in_key_order(records)? {
        add_state_record(&mut state, &key, value)?;
    }
    Ok(state)
}

/// Records must come in the order of their keys. One that is not of the state is skipped.
fn add_state_record(
    state: &mut StoredState,
    key: &v1::Key,
    value: &[u8],
) -> Result<(), Unreadable> {
    match key {
        v1::Key::State => {
            *state = StoredState::whole(Form::Json, from_postcard::<String>(value)?.as_str())
        }
        v1::Key::TaggedState => {
            let v1::TaggedState { is_json, text } = from_postcard(value)?;
            let form = if is_json { Form::TaggedAsJson } else { Form::Tagged };
            *state = StoredState { form, base: text, patches: Vec::new() };
        }
        v1::Key::StatePatches(number) => {
            if state.form == Form::Json || *number != state.patches.len() as u64 {
                return Err(unreadable("a part of room.state is missing"));
            }
            state.patches.push(from_postcard(value)?);
        }
        _ => {}
    }
    Ok(())
}

fn add_record(data: &mut SavedRoom, key: v1::Key, value: &[u8]) -> Result<(), Unreadable> {
    if matches!(key, v1::Key::Alarms | v1::Key::Listing) {
        data.format = data.format.max(FORMAT_WITH_ALARMS);
    }
    if matches!(key, v1::Key::TileState(_) | v1::Key::Explored(..)) {
        data.format = data.format.max(FORMAT_WITH_FOG);
    }
    match key {
        v1::Key::Meta => add_meta(data, with_tail(value)?)?,
        v1::Key::Player(id) => {
            let id = id.parse().map_err(unreadable)?;
            let player = SavedPlayer {
                record: player_record(value)?,
                answers: BTreeMap::new(),
                history: History::default(),
            };
            data.players.insert(id, player);
        }
        v1::Key::Outcome(player, action) => {
            let json: String = from_postcard(value)?;
            let v1::Outcome { id, result, code, message, session } = from_json(&json)?;
            let answer = Answer { outcome: Outcome { id, result, code, message }, session };
            find_player(data, &player)?.answers.insert(action, answer);
        }
        v1::Key::Step(player, stack, number) => {
            let stack = match stack {
                v1::Stack::Undo => Stack::Undo,
                v1::Stack::Redo => Stack::Redo,
            };
            find_player(data, &player)?.history.insert(stack, number, step(from_postcard(value)?));
        }
        v1::Key::Entity(id) => {
            let mut entity = entity(from_postcard(value)?)?;
            if let Some(newest) = data.world.entities.values().next_back() {
                entity.share_components(newest);
            }
            data.world.entities.insert(EntityId(id), entity);
        }
        v1::Key::Page(_) => add_page(&mut data.world.board, from_postcard(value)?),
        v1::Key::Overrides(chunk) => {
            data.world.overrides.insert(chunk, from_postcard::<v1::Overrides>(value)?);
        }
        v1::Key::TileState(_) => {
            let v1::TileState { tile: saved, state, from, since_tick } = from_postcard(value)?;
            data.world.tile_states.push(TileState {
                tile: tile(saved),
                state,
                from,
                since: since_tick,
            });
        }
        v1::Key::Explored(team, square) => {
            let area = data.world.explored.entry(Team::named(&team)).or_default();
            Arc::make_mut(area).add(square, from_postcard::<v1::Explored>(value)?);
        }
        v1::Key::Agenda => data.world.agenda = agenda(with_tail(value)?),
        v1::Key::State | v1::Key::TaggedState | v1::Key::StatePatches(_) => {
            add_state_record(&mut data.state, &key, value)?;
        }
        v1::Key::Alarms => data.world.alarms = timers(from_postcard::<v1::Alarms>(value)?),
        v1::Key::Listing => data.world.listing = Some(from_postcard(value)?),
    }
    Ok(())
}

fn find_player<'a>(
    data: &'a mut SavedRoom,
    player: &str,
) -> Result<&'a mut SavedPlayer, Unreadable> {
    let player: PlayerId = player.parse().map_err(unreadable)?;
    data.players.get_mut(&player).ok_or_else(|| unreadable("a player's record is missing"))
}

fn add_meta(
    data: &mut SavedRoom,
    (saved, tail): (v1::Meta, v1::MetaTail),
) -> Result<(), Unreadable> {
    let edit = |[commit, tile]: [u64; 2]| BoardEdit { commit, tile: TileId(tile) };
    let journal = SavedJournal {
        since: saved.commit.saturating_sub(tail.journal_commits),
        edits: tail.board_edits.into_iter().map(edit).collect(),
    };
    data.meta = Some(Meta {
        commit: saved.commit,
        last_ticket: saved.last_ticket,
        game_version: saved.game_version,
        closed: saved.closed,
        result: tail.result.as_deref().map(from_json).transpose()?,
        journal,
        last_inputs: tail.last_inputs.into_iter().map(Into::into).collect(),
    });
    data.world.counters = Counters {
        tick: saved.tick,
        time_ms: saved.time_ms,
        last_entity: saved.last_entity,
        last_sound: saved.last_sound,
        last_tile: saved.last_tile,
        random: saved.random,
        locked: saved.locked,
        component_bytes: saved.component_bytes,
        overridden_cells: saved.overridden_cells,
    };
    Ok(())
}

fn player_record(value: &[u8]) -> Result<PlayerRecord, Unreadable> {
    let (player, tail) = with_tail(value)?;
    let v1::Player { author, last_action, ticket, seat } = player;
    let v1::PlayerTail { opened_at_micros, kick_reason, private_commits } = tail;
    let seat = seat.map(|v1::Seat { number, entity, claims, away_since_ms }| SavedSeat {
        number,
        entity: entity.map(EntityId),
        claims,
        away_since_ms,
    });
    let entry = KnownPlayer { author: Author(author), ticket, opened_at_micros, kick_reason };
    Ok(PlayerRecord { entry, last_action, private_commits: private_commits.unwrap_or(0), seat })
}

fn step(v1::Step { remove, restore }: v1::Step) -> Step {
    Step {
        remove: remove.into_iter().map(TileId).collect(),
        restore: restore.into_iter().map(tile).collect(),
    }
}

fn tile(v1::Tile { id, asset, position, rotation }: v1::Tile) -> Tile {
    Tile { id: TileId(id), asset, position, rotation }
}

fn add_page(board: &mut Board, page: Vec<v1::PlacedTile>) {
    let mut asset: Arc<str> = "".into();
    for placed in page {
        let mut tile = tile(placed.tile);
        // Neighbours are mostly of one asset, and can share its name.
        if tile.asset != asset {
            asset = tile.asset;
        }
        tile.asset = asset.clone();
        board.insert(PlacedTile { tile, author: Author(placed.author) });
    }
}

fn entity(saved: v1::Entity) -> Result<Entity, Unreadable> {
    let v1::Entity { position, rotation, velocity, spin, asleep, rested_at, bytes, .. } = saved;
    let motion =
        saved.motion.map(|[yaw, vertical_speed, pushes]| Motion { yaw, vertical_speed, pushes });
    let components = from_json(&saved.components)?;
    Ok(Entity {
        state: EntitySnapshot { position, motion, rotation, components },
        body: BodyState { velocity, spin, asleep, rested_at },
        bytes,
    })
}

fn timers(saved: BTreeMap<String, v1::Timer>) -> BTreeMap<String, Timer> {
    let timers = saved.into_iter().map(|(name, v1::Timer { due_ms, every_ms, data })| {
        (name, Timer { due_ms, every_ms, data })
    });
    timers.collect()
}

fn agenda((saved, tail): (v1::Agenda, v1::AgendaTail)) -> Agenda {
    let v1::Agenda { timers: saved_timers, sounds, clip_ms } = saved;
    let failed =
        tail.failed_timers.into_iter().map(|(name, v1::FailedTimer { data, game_version })| {
            (name, FailedTimer { data, game_version })
        });
    let sounds = sounds.into_iter().map(|(id, sound)| {
        let v1::Sound { clip, pitch, volume, looping, object, started_ms } = sound;
        (id, Sound { clip, pitch, volume, looping, object: object.map(EntityId), started_ms })
    });
    Agenda {
        timers: timers(saved_timers),
        failed_timers: failed.collect(),
        sounds: sounds.collect(),
        clip_ms,
    }
}
