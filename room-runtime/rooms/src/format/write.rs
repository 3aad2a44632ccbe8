//! Turns a room's live values into records. A value of `None` removes its record.
//!
//! Each live type is taken apart field by field, so a new field does not compile until someone has
//! decided how it is saved.

use std::collections::BTreeMap;

use bytes::Bytes;
use link::save::{FORMAT_WITH_ALARMS, FORMAT_WITH_FOG, FORMAT_WITH_TAGS, Write};
use rules::{PlacedTile, Stack, Step};
use script::Form;
use serde::Serialize;
use wire::{ChunkKey, EntityId, EntitySnapshot, Motion, Outcome, PlayerId, Tile, TileState};
use world::{Agenda, BodyState, Counters, Entity, FailedTimer, Overrides, Record, Sound, Timer};

use super::v1;
use crate::hooks::UnsavedState;
use crate::saved::{Answer, KnownPlayer, Meta, PlayerRecord, SavedSeat};

fn to_postcard(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("saved types have known lengths")
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("JSON values have only string keys")
}

fn record(key: v1::Key, value: Option<impl Serialize>) -> Write {
    (to_postcard(&key).into(), value.map(|value| to_postcard(&value).into()))
}

pub(crate) fn meta(meta: Meta, counters: Counters) -> Write {
    let Meta { commit, last_ticket, game_version, closed, result, journal, last_inputs } = meta;
    let Counters {
        tick,
        time_ms,
        last_entity,
        last_sound,
        last_tile,
        random,
        locked,
        component_bytes,
        overridden_cells,
    } = counters;
    let saved = v1::Meta {
        commit,
        last_tile,
        last_ticket,
        game_version,
        closed,
        tick,
        time_ms,
        last_entity,
        last_sound,
        random,
        locked,
        component_bytes,
        overridden_cells,
    };
    let tail = v1::MetaTail {
        journal_commits: commit - journal.since,
        board_edits: journal.edits.iter().map(|edit| [edit.commit, edit.tile.0]).collect(),
        last_inputs: last_inputs.into_iter().map(Into::into).collect(),
        result: result.as_ref().map(to_json),
    };
    (to_postcard(&v1::Key::Meta).into(), Some(with_tail(&saved, &tail)))
}

/// A tail that says nothing is left out.
fn with_tail<Tail: Serialize + Default + PartialEq>(value: &impl Serialize, tail: &Tail) -> Bytes {
    let mut bytes = to_postcard(value);
    if *tail != Tail::default() {
        bytes.extend(to_json(tail).into_bytes());
    }
    bytes.into()
}

pub(crate) fn player(id: &PlayerId, record: Option<PlayerRecord>) -> Write {
    let key = to_postcard(&v1::Key::Player(id.to_string()));
    (key.into(), record.map(player_with_tail))
}

fn player_with_tail(record: PlayerRecord) -> Bytes {
    let PlayerRecord { entry, last_action, private_commits, seat } = record;
    let KnownPlayer { author, ticket, opened_at_micros, kick_reason } = entry;
    let seat = seat.map(|SavedSeat { number, entity, claims, away_since_ms }| v1::Seat {
        number,
        entity: entity.map(|id| id.0),
        claims,
        away_since_ms,
    });
    let player = v1::Player { author: author.0, last_action, ticket, seat };
    let private_commits = (private_commits > 0).then_some(private_commits);
    with_tail(&player, &v1::PlayerTail { opened_at_micros, kick_reason, private_commits })
}

pub(crate) fn answer(player: &PlayerId, action: u64, answer: Option<&Answer>) -> Write {
    let json = answer.cloned().map(|Answer { outcome, session }| {
        let Outcome { id, result, code, message } = outcome;
        to_json(&v1::Outcome { id, result, code, message, session })
    });
    record(v1::Key::Outcome(player.to_string(), action), json)
}

pub(crate) fn step(player: &PlayerId, stack: Stack, number: u64, step: Option<&Step>) -> Write {
    let stack = match stack {
        Stack::Undo => v1::Stack::Undo,
        Stack::Redo => v1::Stack::Redo,
    };
    let saved = step.map(|Step { remove, restore }| v1::Step {
        remove: remove.iter().map(|id| id.0).collect(),
        restore: restore.iter().map(tile).collect(),
    });
    record(v1::Key::Step(player.to_string(), stack, number), saved)
}

fn tile(tile: &Tile) -> v1::Tile {
    let Tile { id, asset, position, rotation } = tile.clone();
    v1::Tile { id: id.0, asset, position, rotation }
}

pub(crate) fn world_record(record: Record<'_>) -> Write {
    match record {
        Record::Entity(id, saved) => entity(id, saved),
        Record::Overrides(chunk, cells) => overrides(chunk, cells),
        Record::Page(number, tiles) => page(number, tiles),
        Record::TileState(id, saved) => {
            self::record(v1::Key::TileState(id.0), saved.map(tile_state))
        }
        Record::Explored(team, key, square) => {
            let saved: Option<&v1::Explored> = square;
            self::record(v1::Key::Explored(team.name().into(), key), saved)
        }
        Record::Agenda(saved) => agenda(saved),
        Record::Alarms(alarms) => self::record(v1::Key::Alarms, Some(timers(alarms.clone()))),
        Record::Listing(meta) => self::record(v1::Key::Listing, meta),
    }
}

/// The oldest format that has this record.
pub(crate) fn format_of(record: &Record<'_>) -> u32 {
    match record {
        Record::Entity(..) | Record::Overrides(..) | Record::Page(..) | Record::Agenda(_) => 1,
        Record::Alarms(_) | Record::Listing(_) => FORMAT_WITH_ALARMS,
        Record::TileState(_, None) | Record::Explored(_, _, None) => 1,
        Record::TileState(..) | Record::Explored(..) => FORMAT_WITH_FOG,
    }
}

fn tile_state(TileState { tile: of, state, from, since }: &TileState) -> v1::TileState {
    v1::TileState { tile: tile(of), state: state.clone(), from: *from, since_tick: *since }
}

fn page(number: u64, tiles: &[PlacedTile]) -> Write {
    let save = |PlacedTile { tile: placed, author }: &PlacedTile| v1::PlacedTile {
        tile: tile(placed),
        author: author.0,
    };
    let saved: Vec<_> = tiles.iter().map(save).collect();
    record(v1::Key::Page(number), if saved.is_empty() { None } else { Some(saved) })
}

fn entity(id: EntityId, entity: Option<&Entity>) -> Write {
    let saved = entity.map(|Entity { state, body, bytes }| {
        let EntitySnapshot { position, motion, rotation, components } = state;
        let BodyState { velocity, spin, asleep, rested_at } = *body;
        v1::Entity {
            position: *position,
            motion: motion
                .map(|Motion { yaw, vertical_speed, pushes }| [yaw, vertical_speed, pushes]),
            rotation: *rotation,
            velocity,
            spin,
            asleep,
            rested_at,
            bytes: *bytes,
            components: to_json(components),
        }
    });
    record(v1::Key::Entity(id.0), saved)
}

fn overrides(chunk: ChunkKey, cells: Option<&Overrides>) -> Write {
    let saved: Option<&v1::Overrides> = cells;
    record(v1::Key::Overrides(chunk), saved)
}

fn timers(live: BTreeMap<String, Timer>) -> BTreeMap<String, v1::Timer> {
    let saved = live.into_iter().map(|(name, Timer { due_ms, every_ms, data })| {
        (name, v1::Timer { due_ms, every_ms, data })
    });
    saved.collect()
}

fn agenda(agenda: &Agenda) -> Write {
    let Agenda { timers: live_timers, failed_timers, sounds, clip_ms } = agenda.clone();
    let sounds = sounds.into_iter().map(|(id, sound)| {
        let Sound { clip, pitch, volume, looping, object, started_ms } = sound;
        let object = object.map(|id| id.0);
        (id, v1::Sound { clip, pitch, volume, looping, object, started_ms })
    });
    let saved = v1::Agenda { timers: timers(live_timers), sounds: sounds.collect(), clip_ms };
    let failed = failed_timers.into_iter().map(|(name, FailedTimer { data, game_version })| {
        (name, v1::FailedTimer { data, game_version })
    });
    let tail = v1::AgendaTail { failed_timers: failed.collect() };
    (to_postcard(&v1::Key::Agenda).into(), Some(with_tail(&saved, &tail)))
}

/// The oldest format that has a state of this form.
pub(crate) fn format_of_state(form: Form) -> u32 {
    match form {
        Form::Json => 1,
        Form::Tagged | Form::TaggedAsJson => FORMAT_WITH_TAGS,
    }
}

pub(crate) fn state(unsaved: UnsavedState<'_>) -> Vec<Write> {
    let UnsavedState { state, replaces, saved_records, first_changed } = unsaved;
    let key_of = |form| if form == Form::Json { v1::Key::State } else { v1::Key::TaggedState };
    let mut writes = Vec::new();
    if let Some(old_form) = replaces {
        if key_of(old_form) != key_of(state.form) {
            writes.push(record(key_of(old_form), None::<()>));
        }
        let text = state.base.clone();
        writes.push(match state.form {
            Form::Json => record(v1::Key::State, Some(text)),
            Form::Tagged | Form::TaggedAsJson => {
                let is_json = state.form == Form::TaggedAsJson;
                record(v1::Key::TaggedState, Some(v1::TaggedState { is_json, text }))
            }
        });
    }
    for number in first_changed..saved_records.max(state.patches.len()) {
        writes.push(record(v1::Key::StatePatches(number as u64), state.patches.get(number)));
    }
    writes
}
