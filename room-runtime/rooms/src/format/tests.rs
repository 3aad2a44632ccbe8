use base64::prelude::{BASE64_STANDARD, Engine};
use rules::Stack;
use world::Record;

use super::*;
use crate::hooks::UnsavedState;

const RELEASED: &str = include_str!("../../../../tests/releases/recorded/4a51ef1/records.txt");

fn released_records() -> Records {
    let bytes = |text| BASE64_STANDARD.decode(text).unwrap();
    let pairs = RELEASED.lines().map(|line| line.split_once(' ').unwrap());
    pairs.map(|(key, value)| (bytes(key), bytes(value))).collect()
}

fn write_all(RoomData(data): &RoomData) -> Records {
    let world = &data.world;
    let mut records = vec![Record::Agenda(&world.agenda), Record::Page(0, world.board.page(0))];
    records.extend(world.entities.iter().map(|(id, entity)| Record::Entity(*id, Some(entity))));
    records.extend(
        world.overrides.iter().map(|(chunk, cells)| Record::Overrides(*chunk, Some(cells))),
    );
    let mut writes: Vec<_> = records.into_iter().map(write::world_record).collect();
    writes.push(write::meta(data.meta.clone().unwrap(), world.counters));
    let replaces = Some(data.state.form);
    let unsaved = UnsavedState { state: &data.state, replaces, saved_records: 0, first_changed: 0 };
    writes.extend(write::state(unsaved));
    for (player, saved) in &data.players {
        writes.push(write::player(player, Some(saved.record.clone())));
        let answers = saved.answers.iter();
        writes.extend(answers.map(|(id, answer)| write::answer(player, *id, Some(answer))));
        for (stack, number) in (0..10).flat_map(|at| [(Stack::Undo, at), (Stack::Redo, at)]) {
            writes.push(write::step(player, stack, number, saved.history.get(stack, number)));
        }
    }
    writes.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))).collect()
}

#[test]
fn every_kind_of_released_record_is_written_again_to_the_byte() {
    let records = released_records();
    let mut kinds: Vec<_> = records.keys().map(|key| key[0]).collect();
    kinds.dedup();
    assert_eq!(kinds, Vec::from_iter(0..9));

    assert_eq!(write_all(&RoomData::restore(1, records.clone()).unwrap()), records);
}

#[test]
fn a_players_tail_follows_the_released_bytes_and_is_read_back() {
    let released = released_records();
    let ada: wire::PlayerId = "ada".parse().unwrap();
    let mut data = RoomData::restore(1, released.clone()).unwrap();
    let entry = &mut data.0.players.get_mut(&ada).unwrap().record.entry;
    entry.opened_at_micros = Some(5);
    entry.kick_reason = Some("bye".into());

    let written = write_all(&data);

    assert!(released.iter().all(|(key, value)| written[key].starts_with(value)));
    let read = RoomData::restore(1, written).unwrap();
    let entry = &read.0.players[&ada].record.entry;
    assert_eq!((entry.opened_at_micros, entry.kick_reason.as_deref()), (Some(5), Some("bye")));
}

#[test]
fn the_tails_of_a_later_release_are_skipped() {
    let mut records = released_records();
    records.values_mut().for_each(|value| value.extend(br#"{"later":true}"#));
    assert_eq!(write_all(&RoomData::restore(1, records).unwrap()), released_records());
}

#[test]
fn every_format_up_to_the_newest_is_read_and_no_other() {
    assert!((0..=save::FORMAT).all(|format| RoomData::restore(format, Records::new()).is_ok()));
    assert!(RoomData::restore(save::FORMAT + 1, Records::new()).is_err());
}
