use serde_json::json;

use super::*;

fn patch(value: Value) -> Patch {
    serde_json::from_value(value).unwrap()
}

fn timer(due_ms: f64) -> Timer {
    Timer { due_ms, every_ms: None, data: "null".into() }
}

fn unsaved_count(world: &mut World) -> usize {
    let mut count = 0;
    world.drain_unsaved(|_| count += 1);
    count
}

#[test]
fn a_roll_back_takes_back_every_write_and_keeps_the_notes() {
    let mut world = World::default();
    let kept = world.spawn(patch(json!({"health": 3}))).unwrap();
    let before = world.counters();

    let checkpoint = world.stage();
    world.patch(vec![(kept, patch(json!({"health": 2})))]).unwrap();
    world.spawn(patch(json!({"material": {"glow": 1}}))).unwrap();
    world.set_timer("bomb".into(), timer(1.0)).unwrap();
    world.add_effect(Effect::Close(Value::Null)).unwrap();
    world.random();
    world.lock();
    world.roll_back(checkpoint);

    assert_eq!(world.counters(), before);
    assert_eq!(world.entities().len(), 1);
    assert_eq!(world.entities()[kept].read("health"), 3);
    assert!(world.agenda().timers.is_empty());
    assert!(world.take_effects().is_empty());
    assert_eq!(world.take_notes().len(), 1);
}

#[test]
fn one_bad_patch_keeps_the_others_from_being_written() {
    let mut world = World::default();
    let id = world.spawn(Patch::new()).unwrap();

    let good = (id, patch(json!({"health": 1})));
    let bad = (id, patch(json!({"position": "here"})));

    assert!(world.patch(vec![good, bad]).is_err());
    assert_eq!(world.entities()[id].read("health"), Value::Null);
}

#[test]
fn a_save_holds_only_what_changed_since_the_last() {
    let mut world = World::default();
    let first = world.spawn(Patch::new()).unwrap();
    world.spawn(Patch::new()).unwrap();
    assert_eq!(unsaved_count(&mut world), 2);
    assert!(!world.has_unsaved());

    world.set_position(first, [1.0, 2.0, 3.0]).unwrap();

    assert_eq!(unsaved_count(&mut world), 1);
}

#[test]
fn timers_fall_due_in_order_and_one_that_was_set_again_does_not_fire() {
    let mut world = World::default();
    world.set_timer("a".into(), timer(2.0)).unwrap();
    world.set_timer("b".into(), timer(1.0)).unwrap();
    world.advance_clock();
    assert_eq!(world.due_timers(), ["b", "a"]);

    world.set_timer("a".into(), timer(60_000.0)).unwrap();

    assert!(world.fire_timer("b").is_some());
    assert!(world.fire_timer("a").is_none());
}
