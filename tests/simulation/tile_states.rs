//! Doors and lifts under a real client's prediction, through failovers and reloads.

use std::sync::Arc;
use std::time::Duration;

use room_client::TileId;
use rooms::Game;
use serde_json::{Value, json};

use crate::machine::game;
use crate::solo::{Solo, TICK};

const TILE: TileId = TileId(1);

/// The lift's `up` is `lift_metres` high.
fn workshop(lift_metres: u32) -> Arc<Game> {
    game(&format!("
        export const place = {{
            terrain: {{ kind: 'heightfield' }}, editBoard: 'anyone', viewDistance: 16,
            assets: {{
                door: {{ size: [2, 2, 0.2], pivot: [-1, 0], states: {{ open: {{ rotation: 90, seconds: 4, curve: 'linear' }} }} }},
                lift: {{ size: [3, 0.25, 3], states: {{
                    up: {{ offset: [0, {lift_metres}, 0], seconds: 2 }},
                    down: {{ seconds: 2 }},
                    across: {{ offset: [8, 1, 0], rotation: 90, seconds: 3 }},
                }} }},
                bush: {{ colliders: {{ play: {{ size: [0, 0, 0] }} }} }},
            }},
        }};
        export function onAction(player, name, state, room) {{
            if (name === 'crate') room.spawn({{ physics: {{ collider: {{ shape: 'box', size: [0.5, 0.5, 0.5] }} }}, position: [-0.5, 1, -0.5] }});
            else room.setTileState('1', state);
            if (name === 'refuse') room.reject('no');
        }}"))
}

/// The player stands at (0.5, 0.5).
fn with_tile(asset: &str, position: [f64; 3], round_trip: Duration) -> Solo {
    let mut solo = Solo::new(workshop(6));
    solo.join().round_trip = round_trip;
    act(&mut solo, "engine.place", json!({"tiles": [{"asset": asset, "position": position}]}));
    solo.run_for(2);
    solo
}

fn act(solo: &mut Solo, name: &str, args: Value) {
    solo.clients[0].session.act(name, args).unwrap();
    while solo.clients[0].session.pending_actions() > 0 {
        solo.tick();
    }
}

fn mismatches(solo: &Solo) -> u64 {
    solo.clients[0].session.prediction().mismatches
}

fn degrees_open(solo: &Solo) -> f64 {
    solo.clients[0].session.tile_shift(TILE).unwrap().1
}

#[test]
fn a_lift_carries_its_rider_up_across_and_down_with_no_mismatch_on_an_uneven_line() {
    let mut solo = with_tile("lift", [0.0; 3], TICK * 5);
    let before = mismatches(&solo);
    let mut rng = fastrand::Rng::with_seed(1);
    for (state, expected) in
        [("up", [0.5, 6.25, 0.5]), ("across", [8.5, 1.25, -0.5]), ("down", [0.5, 0.25, 0.5])]
    {
        act(&mut solo, "use", json!(state));
        for _ in 0..110 {
            // Its inputs come in bunches of up to three.
            solo.clients[0].ticks_per_frame = rng.u64(1..=3);
            solo.tick();
        }
        let position = solo.position(0);
        assert!(
            (0..3).all(|axis| (position[axis] - expected[axis]).abs() < 0.15),
            "{state}: {position:?}"
        );
    }
    assert_eq!(mismatches(&solo), before);
}

#[test]
fn a_lift_keeps_a_rider_whose_inputs_have_stopped_and_a_body_that_lies_on_it() {
    let mut solo = with_tile("lift", [0.0; 3], Duration::ZERO);
    act(&mut solo, "crate", Value::Null);
    solo.run_for(3);
    act(&mut solo, "use", json!("up"));
    (0..20).for_each(|_| solo.tick());

    solo.clients[0].ticks_per_frame = u64::MAX;
    solo.run_for(4);
    solo.clients[0].ticks_per_frame = 1;
    solo.tick();

    assert_eq!(solo.position(0)[1], 6.25);
    let crate_height = solo.clients[0].session.entities().values().last().unwrap().metres()[1];
    assert!((crate_height - 6.5).abs() < 0.05, "{crate_height}");
}

#[test]
fn a_door_that_is_half_open_at_a_kill_goes_on_from_there_and_lets_the_player_through() {
    let mut solo = with_tile("door", [0.5, 0.0, 2.0], Duration::ZERO);
    solo.clients[0].controls.movement = [0.0, 1.0];
    solo.run_for(1);
    assert!(solo.position(0)[2] < 1.6, "the shut door stops the player");
    solo.clients[0].controls.movement = [0.0, 0.0];
    act(&mut solo, "use", json!("open"));
    solo.run_for(2);
    let before = degrees_open(&solo);

    solo.fail_over(workshop(6));
    (0..12).for_each(|_| solo.tick());

    let after = degrees_open(&solo);
    assert!(
        (40.0..50.0).contains(&before) && (before - 10.0..before + 12.0).contains(&after),
        "{before}, {after}"
    );
    solo.run_for(3);
    assert_eq!(degrees_open(&solo), 90.0);
    solo.clients[0].controls.movement = [0.0, 1.0];
    solo.run_for(1);
    assert!(solo.position(0)[2] > 5.0);
}

#[test]
fn a_reload_moves_a_state_and_a_refused_action_or_a_removed_tile_leaves_none() {
    let mut solo = with_tile("lift", [9.0, 0.0, 0.0], Duration::ZERO);
    act(&mut solo, "refuse", json!("up"));
    assert_eq!(solo.clients[0].session.tile_state(TILE), None);
    act(&mut solo, "use", json!("up"));
    solo.run_for(3);

    solo.fail_over(workshop(3));
    solo.run_for(1);
    assert_eq!(solo.clients[0].session.tile_shift(TILE), Some(([0.0, 3.0, 0.0], 0.0)));

    act(&mut solo, "engine.undo", Value::Null);
    act(&mut solo, "engine.redo", Value::Null);
    assert_eq!(solo.clients[0].session.tile_state(TILE), None);
    solo.fail_over(workshop(3));
    solo.run_for(1);
    assert_eq!(solo.clients[0].session.tile_state(TILE), None);
}

#[test]
fn a_tile_without_a_play_collider_is_walked_through() {
    let mut solo = with_tile("bush", [0.5, 0.0, 2.0], TICK * 4);
    solo.clients[0].controls.movement = [0.0, 1.0];
    solo.run_for(1);
    assert!(solo.position(0)[2] > 4.0 && mismatches(&solo) == 0);
}
