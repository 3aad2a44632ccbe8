//! Sight in a world without terrain, where only tiles block it.

use std::collections::BTreeSet;
use std::sync::Arc;

use link::interest::{Audience, Team};
use rules::{Author, Edit, History, NewTile};
use serde_json::{Value, json};
use wire::{EntityId, TileId};

use super::Figure;
use crate::{Ray, SavedWorld, World};

fn world_with(fog: bool) -> World {
    let place = json!({"fog": fog, "assets": {
        "wall": {"size": [4, 3, 0.2]},
        "low": {"size": [4, 1.2, 0.2]},
        "block": {"size": [1, 2, 1]},
        "door": {"size": [4, 3, 0.2], "states": {"open": {"offset": [0, 3, 0], "seconds": 0.5}}},
    }});
    World::new(Arc::new(serde_json::from_value(place).unwrap()), SavedWorld::default())
}

fn edit(world: &mut World, edit: Edit) {
    world.edit_board(&edit, &History::default(), Author(1)).unwrap();
}

fn build(world: &mut World, asset: &str, position: [f64; 3], rotation: f64) {
    edit(world, Edit::Place(vec![NewTile { asset: asset.into(), position, rotation }]));
}

fn spawn(world: &mut World, components: Value) -> EntityId {
    world.spawn(serde_json::from_value(components).unwrap()).unwrap()
}

fn scout(world: &mut World, position: [f64; 3]) -> EntityId {
    spawn(world, json!({"position": position, "sight": {"team": "red", "range": 20}}))
}

fn goblin(world: &mut World, position: [f64; 3]) -> EntityId {
    spawn(world, json!({"position": position, "concealed": true}))
}

/// Gives the tiles that red has found.
fn run(world: &mut World, ticks: u32) -> Vec<u64> {
    let mut found = Vec::new();
    for _ in 0..ticks {
        world.advance_clock();
        let written = world.take_written();
        let changes = world.update_sight(&written, &BTreeSet::from([Team::named("red")]));
        found.extend(
            changes.explored.into_iter().flat_map(|(_, tiles)| tiles).map(|tile| tile.id.0),
        );
    }
    found
}

fn is_sent(world: &World, id: EntityId) -> bool {
    *world.audience_of(id).unwrap().0 != Audience::Only(BTreeSet::new())
}

fn can_see(world: &mut World, from: EntityId, to: EntityId) -> bool {
    let [from, to] = [from, to].map(|id| Figure::of(&world.entities()[id]));
    world.can_see(from, 20.0, &to)
}

#[test]
fn a_line_is_blocked_exactly_when_a_ray_along_it_meets_a_tile() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut world = world_with(false);
    let mut blocked = 0;
    for round in 1..=300 {
        // Half of the tiles lie on a grid, so that they join.
        let is_tidy = rng.bool();
        let at = [0; 3]
            .map(|_| if is_tidy { f64::from(rng.i8(-6..6)) } else { rng.f64() * 24.0 - 12.0 });
        let rotation = if is_tidy { f64::from(rng.u8(..4)) * 90.0 } else { rng.f64() * 360.0 };
        build(&mut world, rng.choice(["wall", "block", "door"]).unwrap(), at, rotation);
        if round % 3 == 0 {
            edit(&mut world, Edit::Delete(vec![TileId(round - 1)]));
        }
        let _ = world.set_tile_state(TileId(rng.u64(1..=round)), Some("open"));
        world.advance_clock();

        for _ in 0..20 {
            let [from, to] = [(); 2].map(|()| [0; 3].map(|_| rng.f64() * 24.0 - 12.0));
            let direction = [0, 1, 2].map(|axis| to[axis] - from[axis]);
            let distance = super::gaze::distance(from, to);
            let ray = Ray {
                origin: from,
                direction,
                distance,
                ignore: None,
                at: None,
                collider: Default::default(),
            };
            let is_met = world.raycast(&ray).unwrap().is_some();
            assert_eq!(
                world.can_see(Figure::point(from), 100.0, &Figure::point(to)),
                !is_met,
                "{from:?} to {to:?}"
            );
            blocked += u32::from(is_met);
        }
    }
    assert!((1000..5000).contains(&blocked), "{blocked}");
}

#[test]
fn a_wall_hides_a_goblin_but_a_giant_a_low_wall_and_a_corner_that_covers_half_of_it_do_not() {
    let mut world = world_with(false);
    scout(&mut world, [0.0; 3]);
    build(&mut world, "wall", [0.0, 0.0, 9.0], 0.0);
    build(&mut world, "low", [0.0, 0.0, -9.0], 0.0);
    let giant = json!({"kind": "fixed", "collider": {"shape": "box", "size": [4, 16, 4]}});
    spawn(&mut world, json!({"position": [5, 0, 0], "physics": giant}));
    let places = [
        [0.0, 0.0, 10.0],
        [10.0, 0.0, 0.0],
        [0.0, 0.0, -10.0],
        [2.0, 0.0, 10.0],
        [-21.0, 0.0, 0.0],
    ];
    let goblins = places.map(|position| goblin(&mut world, position));

    run(&mut world, 1);

    assert_eq!(goblins.map(|id| is_sent(&world, id)), [false, true, true, true, false]);
}

#[test]
fn no_one_pops_into_view_when_either_side_runs_round_a_corner() {
    for (is_scout_running, ticks_early) in [(true, 8), (false, 2)] {
        for phase in 0..4 {
            let mut world = world_with(false);
            for x in [-2.0, -6.0, -10.0, -14.0] {
                build(&mut world, "wall", [x, 0.0, 2.0], 0.0);
            }
            let far = [-1.0, 0.0, 12.0];
            let [scout, goblin] = match is_scout_running {
                true => [scout(&mut world, [-12.0, 0.0, 0.0]), goblin(&mut world, far)],
                false => [scout(&mut world, far), goblin(&mut world, [-12.0, 0.0, 0.0])],
            };
            run(&mut world, 5 + phase);
            assert!(!is_sent(&world, goblin));

            let mut sent_for = 0;
            let mut x = -12.0;
            while !can_see(&mut world, scout, goblin) {
                sent_for += u32::from(is_sent(&world, goblin));
                x += 8.0 / 30.0;
                world
                    .set_position(if is_scout_running { scout } else { goblin }, [x, 0.0, 0.0])
                    .unwrap();
                run(&mut world, 1);
            }
            assert!(
                (ticks_early..20).contains(&sent_for),
                "{is_scout_running}: {sent_for} ticks early"
            );
        }
    }
}

#[test]
fn running_at_a_thin_wall_or_hugging_one_gives_no_one_away() {
    let mut world = world_with(false);
    for x in (-20..=20).step_by(4) {
        build(&mut world, "wall", [x.into(), 0.0, 0.0], 0.0);
    }
    let scout = scout(&mut world, [-10.0, 0.0, -8.0]);
    let goblin = goblin(&mut world, [0.0, 0.0, 0.45]);
    for step in 0..60 {
        let z = (-8.0 + f64::from(step) * 0.4).min(-0.45);
        world.set_position(scout, [-10.0 + f64::from(step) * 0.2, 0.0, z]).unwrap();
        world.set_position(goblin, [0.0, 0.0, 0.45 + f64::from(2 - step % 3) * 0.3]).unwrap();
        run(&mut world, 1);
        assert!(!is_sent(&world, goblin), "step {step}");
    }
}

#[test]
fn a_goblin_in_view_never_flickers_and_one_that_is_teleported_away_is_gone_at_once() {
    let mut world = world_with(false);
    scout(&mut world, [0.0; 3]);
    let goblin = goblin(&mut world, [3.0, 0.0, 0.0]);
    for _ in 0..60 {
        run(&mut world, 1);
        assert!(is_sent(&world, goblin));
    }
    world.set_position(goblin, [50.0, 0.0, 0.0]).unwrap();
    run(&mut world, 1);
    assert!(!is_sent(&world, goblin));
}

#[test]
fn a_closed_room_is_explored_up_to_its_walls_and_beyond_once_its_door_opens() {
    let mut world = world_with(true);
    for (asset, x, z, rotation) in [
        ("door", 0.0, 2.0, 0.0),
        ("wall", 0.0, -2.0, 0.0),
        ("wall", 2.0, 0.0, 90.0),
        ("wall", -2.0, 0.0, 90.0),
    ] {
        build(&mut world, asset, [x, 0.0, z], rotation);
    }
    build(&mut world, "block", [0.5, 0.0, 6.5], 0.0);
    build(&mut world, "block", [0.5, 0.0, -3.5], 0.0);
    let chest = spawn(&mut world, json!({"position": [-1.5, 0, 5.5]}));
    scout(&mut world, [0.0; 3]);

    assert_eq!(run(&mut world, 5), [1, 2, 3, 4]);
    assert!(!is_sent(&world, chest));

    world.set_tile_state(TileId(1), Some("open")).unwrap();
    assert_eq!(run(&mut world, 20), [5]);
    assert!(is_sent(&world, chest));
}

#[test]
fn neither_a_heap_of_tiles_nor_a_line_that_is_all_but_straight_gets_past_the_limits() {
    let mut world = world_with(false);
    let eye = Figure::point([0.0, 1.0, 0.0]);
    assert!(world.can_see(eye, 20.0, &Figure::point([-5e-324, 1.0, 5.0])));

    build(&mut world, "wall", [6.0, 0.0, 4.0], 90.0);
    let heap = NewTile { asset: "block".into(), position: [0.5, 50.0, 4.0], rotation: 45.0 };
    edit(&mut world, Edit::Place(vec![heap; 3000]));
    assert!(!world.can_see(Figure::point([4.0, 1.0, 4.0]), 20.0, &Figure::point([7.5, 1.0, 4.0])));
}

#[test]
fn a_goblin_that_leaves_the_view_is_sent_for_longer_than_pages_lag() {
    for phase in 0..12 {
        let mut world = world_with(false);
        scout(&mut world, [0.0; 3]);
        let goblin = goblin(&mut world, [0.0, 0.0, 9.0]);
        run(&mut world, 20 + phase);
        build(&mut world, "wall", [0.0, 0.0, 2.0], 0.0);
        run(&mut world, 4);
        assert!(is_sent(&world, goblin), "phase {phase}");
        run(&mut world, 8);
        assert!(!is_sent(&world, goblin), "phase {phase}");
    }
}
