use std::collections::BTreeMap;

use link::save::{Records, lineage_of};

use super::*;

const MINUTE: u64 = 60_000;

fn saved_by(version: &str, mut save: Save) -> Save {
    save.summary.game_version = version.into();
    save
}

fn reasons(store: &Store) -> Vec<CheckpointReason> {
    store.checkpoints(&room("r")).unwrap().iter().map(|row| row.reason).collect()
}

#[test]
fn another_versions_first_save_leaves_the_room_as_it_was_and_a_rewind_fences_the_owner() {
    let store = bench();
    let first = store.take("a", "r");
    store.put("a", saved_by("v1", save("r", 1, 1, &[("gold", "7"), ("hat", "red")])));
    store.put("a", saved_by("v2", save("r", 1, 2, &[("gold", "0"), ("hat", ""), ("junk", "x")])));
    store.take("a", "made-by-v2");
    store.put("a", saved_by("v2", save("made-by-v2", 1, 1, &[])));

    let touched = store.rooms_touched_by("v2", None, 10).unwrap();
    let made = TouchedRoom { room: room("made-by-v2"), checkpoint: None };
    assert_eq!(touched, [made, TouchedRoom { room: room("r"), checkpoint: Some(1) }]);
    let replaced = store.rewind(&room("r"), 1, NOW).unwrap().unwrap();

    assert_eq!(store.text("r"), "gold=7 hat=red");
    assert_eq!(store.row("r").game_version, "v1");
    assert!(!store.put("a", saved_by("v2", save("r", 1, 3, &[("late", "x")]))));
    let second = store.take("b", "r");
    assert_ne!(second.incarnation, first.incarnation);
    assert_eq!(lineage_of(&second.incarnation), first.incarnation);

    assert_eq!(store.rooms_touched_by("v2", None, 10).unwrap(), touched[..1]);

    store.rewind(&room("r"), replaced, NOW).unwrap().unwrap();
    assert_eq!(store.rooms_touched_by("v2", None, 10).unwrap(), touched);
    assert_eq!(store.text("r"), "gold=0 junk=x");
    assert_eq!(store.rewind(&room("r"), 99, NOW).unwrap(), Err(Unchanged::NoCheckpoint));
}

#[test]
fn a_checkpoint_costs_what_has_changed_and_those_by_the_clock_never_push_out_an_upgrade() {
    let bench = bench();
    let store = bench.with_checkpoints(CheckpointPolicy { interval_ms: MINUTE, keep: 3 });
    store.take("a", "r");
    let keys: Vec<_> = (0..500).map(|number| format!("page{number}")).collect();
    let board: Vec<_> = keys.iter().map(|key| (key.as_str(), "tiles")).collect();
    store.put("a", saved_by("v1", save("r", 1, 1, &board)));
    for seq in 2..40 {
        let tick = saved_by("v2", save("r", 1, seq, &[("tick", &seq.to_string())]));
        store.save(&instance("a"), &[tick], NOW + seq * MINUTE).unwrap();
        store.fold(&room("r")).unwrap();
    }

    use CheckpointReason::{Interval, Upgrade};
    assert_eq!(reasons(&store), [Interval, Interval, Interval, Upgrade]);
    assert_eq!(store.count("undo_records"), 4);
    assert_eq!(store.expire_checkpoints(NOW + 99 * MINUTE, 100).unwrap(), 4);
    assert_eq!(store.count("undo_records") + store.count("checkpoints"), 0);
}

#[test]
fn a_fold_by_an_older_release_voids_the_checkpoints_and_never_gives_a_wrong_room() {
    let store = bench();
    store.take("a", "r");
    store.put("a", save("r", 1, 1, &[("gold", "7")]));
    let checkpoint = store.take_checkpoint(&room("r"), NOW).unwrap().unwrap();
    store.put("a", save("r", 1, 2, &[]));

    store.sql("DELETE FROM saves; UPDATE rooms SET unfolded_saves = 0, unfolded_bytes = 0");

    assert_eq!(reasons(&store), []);
    assert_eq!(store.rewind(&room("r"), checkpoint, NOW).unwrap(), Err(Unchanged::NoCheckpoint));
    store.take_checkpoint(&room("r"), NOW).unwrap().unwrap();
    assert_eq!(reasons(&store), [CheckpointReason::Operator]);
}

/// A room under random saves, folds, upgrades and rewrites, beside a copy of each of its checkpoints.
#[test]
fn every_checkpoint_that_is_listed_rewinds_to_exactly_what_the_room_was() {
    let bench = bench();
    let store = bench.with_checkpoints(CheckpointPolicy { interval_ms: 7 * MINUTE, keep: 3 });
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let name = &format!("r{seed}");
        let id = &room(name);
        let mut claim = store.take("a", name);
        let mut present = Records::new();
        let mut copies = BTreeMap::new();
        let mut version = 1;
        for step in 0..120 {
            let now = NOW + step * MINUTE;
            let before = present.clone();
            let listed = store.checkpoints(id).unwrap();
            let key = &format!("k{}", random.u8(..6));
            let value = &if random.u8(..4) == 0 { String::new() } else { step.to_string() };
            let one_write = save(name, claim.epoch, claim.save_seq + 1, &[(key, value)]);
            match random.u8(..14) {
                0 if step > 0 => drop(store.take_checkpoint(id, now).unwrap()),
                1 | 2 if !listed.is_empty() => {
                    let target = listed[random.usize(..listed.len())].id;
                    store.rewind(id, target, now).unwrap().unwrap();
                    present = Records::clone(&copies[&target]);
                    claim = store.take("a", name);
                }
                3 if claim.save_seq > 0 => {
                    store
                        .edit_records(id, |_| Ok(vec![one_write.writes[0].clone()]), now)
                        .unwrap()
                        .unwrap();
                    one_write.apply_to(&mut present);
                    claim = store.take("a", name);
                }
                4 | 5 => store.fold(id).unwrap(),
                6 => drop(store.expire_checkpoints(now - 40 * MINUTE, 2).unwrap()),
                kind => {
                    version += u64::from(kind == 7);
                    one_write.apply_to(&mut present);
                    let saves = [saved_by(&version.to_string(), one_write)];
                    assert_ne!(
                        store.save(&instance("a"), &saves, now).unwrap(),
                        [SaveOutcome::Fenced]
                    );
                    claim.save_seq += 1;
                }
            }
            for row in store.checkpoints(id).unwrap() {
                copies.entry(row.id).or_insert_with(|| before.clone());
            }
            assert_eq!(store.load(id).unwrap(), present, "seed {seed}, step {step}");
        }
        assert!(copies.len() > 20, "seed {seed} took few checkpoints");
    }
}

#[test]
fn one_room_comes_back_from_a_backup_whether_it_has_changed_is_damaged_or_is_gone() {
    let store = bench();
    for name in ["other", "r"] {
        store.take("a", name);
        store.put("a", save(name, 1, 1, &[("gold", "7")]));
    }
    let mut file = Vec::new();
    store.back_up(None, &mut file).unwrap();
    for name in ["other", "r"] {
        store.put("a", save(name, 1, 2, &[("gold", "0"), ("junk", "x")]));
    }
    let backed_up = BackedUpRoom::read(&file[..], None, &room("r")).unwrap();
    let restore = || {
        let restored = store.restore_room(&backed_up, NOW).unwrap();
        assert_eq!(store.text("r"), "gold=7");
        restored
    };

    assert_eq!(restore(), RoomRestored::InPlace { replaced: 1 });
    store.sql("UPDATE records SET value = key WHERE room = 'r'");
    assert_eq!(restore(), RoomRestored::Anew);
    store.delete_room(&room("r")).unwrap();
    assert_eq!(restore(), RoomRestored::Anew);
    assert_eq!((store.text("other").as_str(), store.row("other").epoch), ("gold=0 junk=x", 1));
    let missing = BackedUpRoom::read(&file[..], None, &room("nowhere")).err().unwrap();
    assert_eq!(missing.to_string(), "it does not hold the room `nowhere`");
}
