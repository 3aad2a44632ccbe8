use link::save::Records;

use super::*;
use crate::database::{Transaction, params};

#[test]
fn a_room_loads_as_the_sum_of_its_saves_whenever_it_is_folded() {
    let store = bench();
    for seed in 0..6 {
        let name = format!("seed{seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        let mut model = Records::new();
        store.take("a", &name);
        for seq in 1..=40 {
            let mut next = save(&name, 1, seq, &[]);
            for _ in 0..random.usize(..8) {
                let key = vec![[0, 39, 255][random.usize(..3)]; random.usize(..4)];
                let value =
                    (random.u8(..4) > 0).then(|| vec![random.u8(..); random.usize(..3).pow(13)]);
                match value.clone() {
                    Some(value) => model.insert(key.clone(), value),
                    None => model.remove(&key),
                };
                next.writes.push((key.into(), value.map(Into::into)));
            }
            assert!(store.put("a", next));
            if random.u8(..5) == 0 {
                store.fold(&room(&name)).unwrap();
                let stored: usize = model.values().map(|value| value.len() + 4).sum();
                assert_eq!(store.row(&name).bytes, stored as u64, "{name}, save {seq}");
            }
            assert!(store.load(&room(&name)).unwrap() == model, "{name}, save {seq}");
        }
    }
}

#[test]
fn a_fold_is_asked_for_after_many_saves_or_a_large_one() {
    let store = bench();
    store.take("a", "r");
    let asks = |seq, value: &str| {
        store.save(&instance("a"), &[save("r", 1, seq, &[("k", value)])], NOW).unwrap()
            == [SaveOutcome::Durable { should_fold: true }]
    };
    assert_eq!((1..100).find(|seq| asks(*seq, "v")), Some(64));
    store.fold(&room("r")).unwrap();
    assert_eq!(
        (store.count("saves"), asks(65, "v"), asks(66, &"v".repeat(1 << 20))),
        (0, false, true)
    );
}

#[test]
fn a_load_sees_one_moment_while_saves_and_folds_go_on() {
    let bench = bench();
    bench.take("a", "r");
    race(&bench.testbed, 3, |store, number| {
        for seq in 1..=60 {
            match number {
                0 => assert!(store.put("a", save("r", 1, seq, &[(&format!("{seq:02}"), "v")]))),
                1 => with_retries(|| store.fold(&room("r"))),
                _ => {
                    let keys: Vec<_> = store.load(&room("r")).unwrap().into_keys().collect();
                    assert_eq!(
                        keys,
                        Vec::from_iter(
                            (1..=keys.len()).map(|seq| format!("{seq:02}").into_bytes())
                        )
                    );
                }
            }
        }
    });
    assert_eq!(bench.load(&room("r")).unwrap().len(), 60);
}

#[test]
fn a_flipped_bit_in_a_save_or_a_record_is_noticed_and_harms_no_other_room() {
    let store = bench();
    for name in ["saves", "records", "whole"] {
        store.take("a", name);
        store.put("a", save(name, 1, 1, &[("k", "value")]));
    }
    store.fold(&room("records")).unwrap();

    for (table, column) in [("saves", "writes"), ("records", "value")] {
        let flip = |tx: &mut dyn Transaction| {
            let sql = format!("SELECT {column} FROM {table} WHERE room = $1");
            let mut bytes = tx.query_one(&sql, &params![table])?.unwrap().bytes()?;
            bytes[3] ^= 1;
            let sql = format!("UPDATE {table} SET {column} = $2 WHERE room = $1");
            tx.execute(&sql, &params![table, &bytes])
        };
        store.transact(Access::Durable, flip).unwrap();
        assert!(matches!(store.load(&room(table)), Err(StoreError::Unreadable(_))));
    }
    assert!(matches!(store.fold(&room("saves")), Err(StoreError::Unreadable(_))));
    assert_eq!(store.text("whole"), "k=value");
}
