use base64::prelude::{BASE64_STANDARD, Engine};
use rules::Stack;

use super::*;

const RELEASED: &str = include_str!("../../../../tests/releases/recorded/4a51ef1/records.txt");

fn released_records() -> Records {
    let bytes = |text| BASE64_STANDARD.decode(text).unwrap();
    let pairs = RELEASED.lines().map(|line| line.split_once(' ').unwrap());
    pairs.map(|(key, value)| (bytes(key), bytes(value))).collect()
}

fn write_all(data: &RoomData) -> Records {
    let (meta, scalars) = data.meta.as_ref().unwrap();
    let mut writes = vec![
        write::meta(meta, *scalars),
        write::agenda(&data.agenda),
        write::state(&data.state.as_str().into()),
        write::page(0, data.board.page(0)),
    ];
    writes.extend(data.entities.iter().map(|(id, entity)| write::entity(*id, Some(entity))));
    writes
        .extend(data.overrides.iter().map(|(chunk, cells)| write::overrides(*chunk, Some(cells))));
    for (player, account) in &data.ledger.accounts {
        writes.push(write::player(player, Some(&account.standing)));
        let answers = account.answers.iter();
        writes.extend(answers.map(|(id, answer)| write::answer(player, *id, Some(answer))));
        for (stack, number) in (0..10).flat_map(|at| [(Stack::Undo, at), (Stack::Redo, at)]) {
            writes.push(write::step(player, stack, number, account.history.get(stack, number)));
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
    let (released, ada) = (released_records(), "ada".parse().unwrap());
    let mut data = RoomData::restore(1, released.clone()).unwrap();
    let standing = data.ledger.standing_mut(&ada, 0);
    standing.opened_at_micros = Some(5);
    standing.kick_reason = Some("bye".into());

    let written = write_all(&data);

    assert!(released.iter().all(|(key, value)| written[key].starts_with(value)));
    let read = RoomData::restore(1, written).unwrap();
    let standing = read.ledger.standing(&ada).unwrap();
    assert_eq!(
        (standing.opened_at_micros, standing.kick_reason.as_deref()),
        (Some(5), Some("bye"))
    );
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
