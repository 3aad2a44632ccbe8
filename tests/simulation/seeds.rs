//! Seeded runs of the whole fleet. `ROOMD_SEEDS=0..10000` runs more, and `17..18` repeats one.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::fleet::{Fleet, Promise, Sabotage, SaveStep};

const SECOND: Duration = Duration::from_secs(1);
const USUAL_SEEDS: Range<u64> = 0..300;
/// A long run goes on until it has found this many.
const FAILURES_MAX: usize = 10;

fn seeds() -> Range<u64> {
    let Ok(given) = std::env::var("ROOMD_SEEDS") else { return USUAL_SEEDS };
    let (first, end) = given.split_once("..").expect("ROOMD_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Prints the story of a seed that fails.
fn passes(seed: u64) -> bool {
    let mut fleet = Fleet::new(seed, None);
    let result = catch_unwind(AssertUnwindSafe(|| fleet.run()));
    let answers = fleet.players.answers();
    let has_passed = matches!(result, Ok(Ok(()))) && answers > 10;
    if !has_passed {
        let story = fleet.story.join("\n");
        println!("seed {seed}, at {:?} with {answers} answers: {result:?}\n{story}\n", fleet.now);
    }
    has_passed
}

#[test]
fn under_any_faults_every_promise_holds() {
    let failed: Vec<_> = seeds().filter(|seed| !passes(*seed)).take(FAILURES_MAX).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

#[test]
fn a_seed_repeats_exactly() {
    let run = || {
        let mut fleet = Fleet::new(7, None);
        fleet.run().unwrap();
        (fleet.rng.get_seed(), fleet.now, fleet.players.answers(), fleet.story)
    };
    assert_eq!(run(), run());
}

/// A panic is no broken promise, so it fails the test.
#[track_caller]
fn assert_breaks(sabotage: Sabotage, promise: Promise) {
    let mut violations =
        USUAL_SEEDS.filter_map(|seed| Fleet::new(seed, Some(sabotage)).run().err());
    assert!(
        violations.any(|violation| violation.promise == promise),
        "{promise:?} holds all the same"
    );
}

#[test]
fn without_the_gate_an_acknowledged_action_is_lost() {
    assert_breaks(Sabotage::Gate, Promise::ExactlyOnce);
}

#[test]
fn without_fencing_a_room_has_two_histories() {
    assert_breaks(Sabotage::Fencing, Promise::OneHistory);
}

#[test]
fn if_an_instance_may_lose_the_store_and_live_its_rooms_never_answer() {
    assert_breaks(Sabotage::StoreLost, Promise::Liveness);
}

#[test]
fn without_sessions_a_device_takes_anothers_answer() {
    assert_breaks(Sabotage::Sessions, Promise::OwnAnswer);
}

#[test]
fn if_a_failed_batch_is_retried_whole_one_room_brings_down_a_healthy_instance() {
    assert_breaks(Sabotage::RoomOutcomes, Promise::NoFalseDeath);
}

#[test]
fn without_the_inbox_a_call_runs_twice() {
    assert_breaks(Sabotage::Inbox, Promise::MailOnce);
}

#[test]
fn if_a_room_believes_an_edge_that_is_late_a_call_runs_twice() {
    assert_breaks(Sabotage::Seen, Promise::MailOnce);
}

#[test]
fn an_action_applies_once_wherever_in_its_save_the_owner_dies() {
    use SaveStep::{Answered, Committed, Cut, Released, Uncommitted, Written};
    for (step, seed) in
        [Cut, Uncommitted, Committed, Answered, Released, Written].repeat(5).into_iter().zip(0..)
    {
        println!("{step:?}, seed {seed}");
        let mut fleet = Fleet::new(seed, None);
        fleet.players.zeal = 0.08;
        fleet.run_for(2 * SECOND).unwrap();

        fleet.instances.values_mut().for_each(|instance| instance.dies_at = Some(step));
        fleet.run_for(3 * SECOND).unwrap();

        assert!(fleet.deaths > 0, "the fault did not fire");
        fleet.instances.values_mut().for_each(|instance| instance.dies_at = None);
        fleet.check(10 * SECOND).unwrap();
    }
}
