//! Bodies at rest: a move of their room does not stir them, and a real change does.

use std::sync::Arc;

use rooms::Game;
use serde_json::{Value, json};
use wire::EntityState;

use crate::machine::game;
use crate::solo::Solo;

/// Slopes of up to 14 degrees, on which friction holds a box.
const HILLS: &str = "1.5 * Math.sin(x / 9) + 1.5 * Math.cos(z / 8)";

/// Each body counts its calls of `onRest` in the component `rests`.
const HOOKS: &str = "
    export const onAction = (player, name, bodies, room) => bodies.forEach((body) => room.spawn(body));
    export const onRest = (body) => body.set('rests', (body.get('rests') ?? 0) + 1);";

/// Each has its own cache of chunks, so a room that fails over to another must wait for its ground.
fn dropper(height: &str) -> Arc<Game> {
    game(&format!(
        "export const place = {{ terrain: {{ kind: 'heightfield' }}, editBoard: 'anyone', viewDistance: 40 }};
        export const heightAt = ({{ x, z }}) => {height};
        {HOOKS}"
    ))
}

fn room_with_player(game: &Arc<Game>) -> Solo {
    let mut solo = Solo::new(game.clone());
    solo.join();
    solo
}

fn act(solo: &mut Solo, name: &str, args: Value) {
    solo.clients[0].session.act(name, args).unwrap();
}

fn tile_at(position: [f64; 3]) -> Value {
    json!({"tiles": [{"asset": "stone", "position": position}]})
}

/// The bodies as the player sees them, oldest first.
fn bodies(solo: &Solo) -> Vec<EntityState> {
    let mut entities: Vec<_> = solo.clients[0].session.entities().iter().collect();
    entities.sort_by_key(|(id, _)| **id);
    let states = entities.into_iter().map(|(_, state)| state.clone());
    states.filter(|state| state.components.contains_key("physics")).collect()
}

/// Drops bodies, and gives them once all have come to rest.
fn settle(solo: &mut Solo, dropped: Vec<Value>) -> Vec<EntityState> {
    let count = dropped.len();
    act(solo, "drop", dropped.into());
    solo.run_for(8);
    let settled = bodies(solo);
    assert_eq!(settled.iter().filter(|body| body.components.contains_key("rests")).count(), count);
    settled
}

/// 36 dice over four chunks, too far apart to meet each other or the player.
fn throw_dice(seed: u64) -> Vec<Value> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut spread = |size: f64| (random.f64() * 2.0 - 1.0) * size;
    let lines = [-20.0, -13.0, -6.0, 6.0, 13.0, 20.0];
    let spots = lines.into_iter().flat_map(|x| lines.map(|z| [x, 4.5, z]));
    let throw = |position| {
        json!({
            "physics": {"collider": {"shape": "die", "size": [0.6, 0.6, 0.6]}, "angularDamping": 1},
            "position": position,
            "rotation": [spread(1.0), spread(1.0), spread(1.0), spread(1.0)],
            "angularVelocity": [spread(5.0), spread(5.0), spread(5.0)],
        })
    };
    spots.map(throw).collect()
}

fn box_at(position: [f64; 3]) -> Value {
    json!({"physics": {"collider": {"shape": "box"}}, "position": position})
}

fn plank_at(position: [f64; 3], length: f64) -> Value {
    json!({"physics": {"collider": {"shape": "box", "size": [length, 0.2, 0.8]}}, "position": position})
}

/// Runs the room while its chunks arrive one a tick, in a seeded order.
fn load_ground_slowly(solo: &mut Solo, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    solo.machine.held_jobs.get_or_insert_default();
    for _ in 0..150 {
        solo.tick();
        let waiting = solo.machine.held_jobs.as_mut().unwrap();
        if !waiting.is_empty() {
            let job = waiting.swap_remove(random.usize(..waiting.len()));
            solo.machine.run_job(job, solo.now);
        }
    }
    assert_eq!(solo.machine.held_jobs.take().unwrap().len(), 0, "chunks are still to come");
}

/// The height of each body's centre, in tenths of a metre.
fn heights(solo: &Solo) -> Vec<i64> {
    bodies(solo).iter().map(|body| (body.metres()[1] * 10.0).round() as i64).collect()
}

#[test]
fn dice_on_slopes_lie_exactly_still_and_rest_only_once_however_often_their_room_moves() {
    for seed in 0..4 {
        let game = dropper(HILLS);
        let mut solo = room_with_player(&game);
        let settled = settle(&mut solo, throw_dice(seed));

        for _ in 0..3 {
            solo.fail_over(dropper(HILLS));
            load_ground_slowly(&mut solo, seed);

            assert_eq!(bodies(&solo), settled, "seed {seed}");
        }
    }
}

#[test]
fn a_tower_on_the_border_of_two_chunks_outlasts_a_move_and_still_falls_with_its_tile() {
    for seed in 0..4 {
        let game = dropper("0");
        let mut solo = room_with_player(&game);
        act(&mut solo, "engine.place", tile_at([0.0, 2.0, 8.0]));
        let tower = [[-0.2, 3.5, 8.0], [0.1, 4.5, 8.0], [-0.1, 5.5, 8.0]];
        let settled = settle(&mut solo, tower.map(box_at).into());

        solo.fail_over(dropper("0"));
        load_ground_slowly(&mut solo, seed);
        assert_eq!(bodies(&solo), settled, "seed {seed}");

        act(&mut solo, "engine.undo", Value::Null);
        solo.run_for(5);
        assert!(heights(&solo).iter().all(|height| *height <= 25), "{:?}", heights(&solo));
    }
}

#[test]
fn a_tower_in_a_room_without_terrain_outlasts_a_move() {
    let game = game(&format!("export const place = {{ editBoard: 'anyone' }};{HOOKS}"));
    let mut solo = room_with_player(&game);
    act(&mut solo, "engine.place", tile_at([0.0, 0.0, 8.0]));
    let tower = (0..10).map(|level| box_at([0.0, 1.5 + f64::from(level), 8.0]));
    let settled = settle(&mut solo, tower.collect());

    solo.fail_over(game);
    solo.run_for(5);

    assert_eq!(bodies(&solo), settled);
}

#[test]
fn a_long_plank_waits_for_the_ground_under_both_its_ends() {
    for seed in 0..4 {
        let game = dropper("Math.abs(x - 5) > 6 ? 2 : 0");
        let mut solo = room_with_player(&game);
        let settled = settle(&mut solo, vec![plank_at([5.0, 2.1, 8.0], 16.0)]);

        solo.fail_over(dropper("Math.abs(x - 5) > 6 ? 2 : 0"));
        load_ground_slowly(&mut solo, seed);

        assert_eq!(bodies(&solo), settled, "seed {seed}");
        assert_eq!(heights(&solo), [21]);
    }
}

#[test]
fn a_plank_tips_under_its_load_when_a_script_clears_the_cell_under_that_end() {
    let game = game(&format!(
        "export const place = {{ terrain: {{ kind: 'tilemap', tiles: {{ wall: {{ solid: true }}, floor: {{}} }} }} }};
        export const tileAt = ({{ x, y }}) => ((x === 8 || x === 10) && y === 8 ? 'wall' : null);
        export const onInput = (player, input, room) => input.jump && room.setTile(10, 8, 'floor');
        {HOOKS}"
    ));
    let mut solo = room_with_player(&game);
    // By itself, the plank would be balanced on the cell that stays.
    settle(&mut solo, vec![plank_at([8.7, 4.1, 8.5], 4.0), box_at([10.2, 4.7, 8.5])]);
    assert_eq!(heights(&solo), [41, 47]);

    solo.clients[0].controls.jump = true;
    solo.run_for(5);

    assert!(heights(&solo)[1] < 10, "{:?}", heights(&solo));
}

#[test]
fn bodies_fall_if_their_support_goes_while_they_wait_for_their_ground() {
    let plank = plank_at([9.5, 3.1, 8.0], 4.0);
    let laden_plank = vec![plank.clone(), box_at([9.5, 3.7, 8.0])];
    let stack = vec![box_at([8.0, 3.5, 8.0]), box_at([8.0, 4.5, 8.0])];
    // The plank lies on both tiles. The stack stands on the one that goes.
    for dropped in [vec![plank], laden_plank, stack] {
        let game = dropper("0");
        let mut solo = room_with_player(&game);
        act(&mut solo, "engine.place", tile_at([11.0, 2.0, 8.0]));
        act(&mut solo, "engine.place", tile_at([8.0, 2.0, 8.0]));
        let settled = settle(&mut solo, dropped);

        solo.fail_over(dropper("0"));
        solo.machine.held_jobs = Some(Vec::new());
        act(&mut solo, "engine.undo", Value::Null);
        solo.run_for(1);
        assert_eq!(solo.clients[0].session.tiles().count(), 1);
        assert_eq!(bodies(&solo), settled);
        load_ground_slowly(&mut solo, 0);

        assert!(heights(&solo).iter().all(|height| *height <= 25), "{:?}", heights(&solo));
    }
}

#[test]
fn a_body_follows_ground_that_a_new_version_of_the_game_has_raised_or_lowered() {
    for (ground, height) in [("-2", -15), ("0.2", 7), ("2", 25)] {
        let mut solo = room_with_player(&dropper("0"));
        settle(&mut solo, vec![box_at([8.0, 0.5, 8.0])]);

        solo.fail_over(dropper(ground));
        solo.run_for(5);

        assert_eq!(heights(&solo), [height]);
    }
}

#[test]
fn a_body_on_a_tile_comes_up_through_new_ground_that_buries_both() {
    let mut solo = room_with_player(&dropper("0"));
    act(&mut solo, "engine.place", tile_at([8.0, 2.0, 8.0]));
    settle(&mut solo, vec![box_at([8.0, 3.5, 8.0])]);

    solo.fail_over(dropper("10"));
    solo.run_for(5);

    assert_eq!(heights(&solo), [105]);
}
