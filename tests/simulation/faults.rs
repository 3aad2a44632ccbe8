//! Seeded runs of the whole fleet. `ROOMD_SEEDS=0..10000` runs more, and `17..18` repeats one.

use std::panic::catch_unwind;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::fleet::{Fleet, SaveStep};
use crate::machine::Sabotage;

const SECOND: Duration = Duration::from_secs(1);

fn seeds() -> std::ops::Range<u64> {
    let Ok(given) = std::env::var("ROOMD_SEEDS") else { return 0..200 };
    let (first, end) = given.split_once("..").expect("ROOMD_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn inject_fault(fleet: &mut Fleet) {
    let (rng, now) = (&mut fleet.rng, fleet.now);
    let (until, edge) = (now + SECOND.mul_f64(rng.f64() * 5.0), rng.usize(..fleet.edges.len()));
    let Some((id, instance)) = rng.choice(&mut fleet.instances) else { return };
    let fault = rng.u8(..14);
    println!("{now:?}: fault {fault} on {id} or edge {edge}, until {until:?}");
    match fault {
        0 => instance.is_dead = true,
        1 => instance.is_draining = true,
        2 => instance.troubles.paused_until = until,
        3 => instance.troubles.no_store_until = until,
        4 => instance.troubles.line.loses_next_reply.store(true, Relaxed),
        5 => instance.troubles.line.fails_next_commit.store(true, Relaxed),
        6 => _ = fleet.edges[edge].partitions.insert(id.clone(), until),
        7 => fleet.edges[edge].troubles.paused_until = until,
        8 => fleet.edges[edge].troubles.no_store_until = until,
        9 => {
            let edges = fleet.edges.iter_mut().map(|edge| &mut edge.troubles);
            edges
                .chain(fleet.instances.values_mut().map(|instance| &mut instance.troubles))
                .for_each(|troubles| troubles.no_store_until = until);
        }
        10 => fleet.restart_edge(edge),
        11 => fleet.break_links(edge),
        12 => fleet.players.black_out(rng),
        _ => {
            // One edge takes a frozen instance for dead, while the other cannot learn of it.
            instance.troubles.paused_until = now + 3 * SECOND;
            fleet.edges[edge].troubles.no_store_until = now + 5 * SECOND;
        }
    }
}

/// Lets every fault end and every room run again, and checks what the players were promised.
fn settle_and_check(fleet: &mut Fleet) {
    fleet.players.zeal = 0.0;
    fleet.run_for(6 * SECOND);
    fleet.players.add_witnesses();
    for _ in 0..10 {
        if fleet.players.unsettled().is_empty() {
            break;
        }
        fleet.run_for(SECOND);
    }
    fleet.run_for(SECOND / 2);
    assert_eq!(fleet.players.unsettled(), [""; 0], "a room does not run again");
    fleet.players.check();
}

fn run(seed: u64, sabotage: Option<Sabotage>) -> Fleet {
    let mut fleet = Fleet::new(seed, sabotage);
    fleet.players.zeal = 0.05;
    for _ in 0..12 {
        let calm = SECOND.mul_f64(fleet.rng.f64() * 1.5);
        fleet.run_for(calm);
        inject_fault(&mut fleet);
    }
    settle_and_check(&mut fleet);
    fleet
}

#[test]
fn under_any_faults_no_action_is_lost_or_doubled_and_every_board_is_the_rooms() {
    for seed in seeds() {
        let answers = catch_unwind(|| run(seed, None).players.answers)
            .unwrap_or_else(|_| panic!("seed {seed} fails"));
        assert!(answers > 10, "seed {seed} has shown nothing");
    }
}

#[test]
fn a_seed_repeats_exactly() {
    let outcome =
        |fleet: Fleet| (fleet.rng.get_seed(), fleet.now, fleet.deaths, fleet.players.answers);
    assert_eq!(outcome(run(7, None)), outcome(run(7, None)));
}

#[test]
fn without_the_gate_or_without_fencing_the_checks_fail() {
    for sabotage in [Sabotage::NoGate, Sabotage::NoFencing] {
        assert!(
            (0..200).any(|seed| catch_unwind(|| run(seed, Some(sabotage)).deaths).is_err()),
            "{sabotage:?} goes unnoticed"
        );
    }
}

#[test]
fn an_action_applies_once_wherever_in_its_save_the_owner_dies() {
    use SaveStep::{Answered, Committed, Cut, Released, Uncommitted, Written};
    for (step, seed) in
        [Cut, Uncommitted, Committed, Answered, Released, Written].repeat(5).into_iter().zip(0..)
    {
        println!("{step:?}, seed {seed}");
        let mut fleet = Fleet::new(seed, None);
        fleet.players.zeal = 0.05;
        fleet.run_for(2 * SECOND);

        fleet.instances.values_mut().for_each(|instance| instance.dies_at = Some(step));
        fleet.run_for(3 * SECOND);

        assert!(fleet.deaths > 0, "the fault did not fire");
        fleet.instances.values_mut().for_each(|instance| instance.dies_at = None);
        settle_and_check(&mut fleet);
    }
}
