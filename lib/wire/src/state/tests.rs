use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::{Motion, Received};

fn mutate(rng: &mut fastrand::Rng, state: &mut EntitySnapshot) {
    let name = format!("c\"{}", rng.u8(..4));
    match rng.u8(..8) {
        0 => state.position[rng.usize(..3)] = rng.i64(-1_000_000_000_000..1_000_000_000_000),
        1 => {
            if let Some(motion) = &mut state.motion {
                motion.yaw = rng.i64(-3142..3142);
            }
        }
        2 => state.rotation = Some([0; 4].map(|_| rng.i64(-1000..=1000))),
        3 => state.components.set(&name, json!(rng.i64(..) >> rng.u8(..64))),
        4 => state.components.set(&name, json!(f64::from(rng.i16(..)) / 8.0)),
        5 => state.components.set(&name, json!({"é": [rng.bool()]})),
        _ => state.components.set(&name, Value::Null),
    }
}

#[test]
fn a_replica_follows_any_run_of_changes_in_every_protocol() {
    for (seed, protocol) in Protocol::ALL.repeat(3).into_iter().enumerate() {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        let mut truth = BTreeMap::<EntityId, EntitySnapshot>::new();
        let mut replica = Entities::new();
        let mut entries = Entries::default();
        // So many entities have more shapes than a writer remembers.
        let mut ids: Vec<_> = (0..120).chain([1 << 50]).map(EntityId).collect();
        for tick in 0..40 {
            if tick == 20 {
                rng.shuffle(&mut ids);
            }
            entries.start(protocol);
            let mut removed = Vec::new();
            for &id in &ids {
                let old = truth.remove(&id);
                if rng.u8(..10) == 0 {
                    removed.push(id);
                    continue;
                }
                let motion = (id.0 % 2 == 0).then(Motion::default);
                let mut new =
                    old.clone().unwrap_or(EntitySnapshot { motion, ..Default::default() });
                for _ in 0..rng.u8(1..5) {
                    mutate(&mut rng, &mut new);
                }
                entries.add_change(id, old.as_ref(), &new);
                truth.insert(id, new);
            }
            let header = StateHeader { epoch: 2, tick, ack: rng.u64(..1 << 50) };
            let mut message = Vec::new();
            entries.write_message(&mut message, header, &removed);

            let received = Received::decode(protocol.encoding(), &message, &mut replica).unwrap();
            assert!(matches!(received, Received::State(got) if got == header));
            let expected: Entities = truth.iter().map(|(id, state)| (*id, state.into())).collect();
            assert_eq!(replica, expected, "seed {seed}, tick {tick}");
        }
    }
}

#[test]
fn in_v2_a_further_entity_that_changes_alike_costs_one_byte_beside_its_values() {
    let mut old = EntitySnapshot::default();
    old.components.set("hitPoints", json!(100));
    let mut new = EntitySnapshot { position: [5, 0, -5], ..old.clone() };
    new.components.set("hitPoints", json!(99));
    let length_with = |count: u64| {
        let mut entries = Entries::default();
        entries.start(Protocol::V2);
        (0..count).for_each(|id| entries.add_change(EntityId(5000 + id), Some(&old), &new));
        entries.bytes.len()
    };

    assert_eq!(length_with(101) - length_with(1), 100 * (1 + 3));
}
