//! Rigid bodies: what they collide with, their sleep, and their return after a move.

use crate::harness::*;

const DROPPER: &str = "
    export const onAction = (player, name, components, room) => room.spawn(components).id;
    export const onRest = (object, room) => room.emit('rest', object.position);";

fn drop_body(player: &mut Player, collider: Value, position: [f64; 3]) -> String {
    player.act("drop", json!({"physics": {"collider": collider}, "position": position}))["result"]
        .as_str()
        .unwrap()
        .into()
}

#[track_caller]
fn assert_rests_at(player: &mut Player, height: f64) {
    let rest = player.event("rest");
    assert!((rest[1].as_f64().unwrap() - height).abs() < 0.03, "{rest}");
}

#[test]
fn a_die_tells_its_face_once_and_lies_the_same_after_a_kill() {
    // The sandbox, with a throw that is the same in every run.
    let sandbox = include_str!("../../games/sandbox/game.js").replace("room.random()", "0.7");
    let site = Site::new();
    site.write("game/game.js", sandbox);
    site.write("game/noise.js", include_str!("../../games/sandbox/noise.js"));
    site.write("game/props.js", include_str!("../../games/sandbox/props.js"));
    let up = site.into_up("game");
    let mut ada = up.join("r", "ada");

    let die = ada.act("roll", json!(null))["result"]["die"].clone();

    let rolled = ada.event("rolled");
    assert!(
        rolled["die"] == die
            && rolled["playerId"] == "ada"
            && (1..=6).contains(&rolled["face"].as_u64().unwrap())
    );
    ada.walk([0.0, 0.0], 3);
    let before = ada.entities[die.as_str().unwrap()].clone();
    let [x, y, z, w]: [f64; 4] = serde_json::from_value(before["rotation"].clone()).unwrap();
    let up_in_the_die = [2.0 * (x * y + w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z - w * x)];
    let (axis, sign) = [(1, 1.0), (2, 1.0), (0, 1.0), (0, -1.0), (2, -1.0), (1, -1.0)]
        [rolled["face"].as_u64().unwrap() as usize - 1];
    assert!(up_in_the_die[axis] * sign > 0.9, "{before}");

    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    ada.walk([0.0, 0.0], 45);
    assert_eq!(ada.entities[die.as_str().unwrap()], before);
    assert!(ada.events.is_empty(), "{:?}", ada.events);
}

#[test]
fn bodies_rest_on_ground_and_tiles_and_fall_when_their_tile_goes() {
    let place = "export const place = { terrain: { kind: 'heightfield' }, editBoard: 'anyone' }, heightAt = () => 2;";
    let up = Up::with_game(&format!("{place}{DROPPER}"), "");
    let mut ada = up.join("r", "ada");

    drop_body(&mut ada, json!({"shape": "ball", "radius": 0.25}), [-32.0, 5.0, 0.0]);
    assert_rests_at(&mut ada, 2.25);

    ada.act("engine.place", place_at(16, 4, 16));
    drop_body(&mut ada, json!({"shape": "box", "size": [0.5, 0.5, 0.5]}), [16.0, 7.0, 16.0]);
    assert_rests_at(&mut ada, 5.25);
    ada.act("engine.undo", json!(null));
    assert_rests_at(&mut ada, 2.25);
}

#[test]
fn a_character_pushes_a_sleeping_body_until_a_solid_cell_stops_it() {
    let place = "
        export const place = { terrain: { kind: 'tilemap', tiles: { wall: { solid: true } } } };
        export const tileAt = ({ x }) => (x >= 6 ? 'wall' : null);";
    let up = Up::with_game(&format!("{place}{DROPPER}"), "");
    let mut ada = up.join("r", "ada");
    let z = ada.position()[2];
    let id = drop_body(&mut ada, json!({"shape": "box"}), [2.5, 1.0, z]);
    assert_rests_at(&mut ada, 0.5);

    ada.walk([1.0, 0.0], 22);

    assert_rests_at(&mut ada, 0.5);
    let x = ada.entities[&id]["position"][0].as_f64().unwrap();
    assert!((4.0..5.52).contains(&x), "{x}");
}

#[test]
fn a_body_in_flight_flies_on_after_a_move() {
    let up = Up::with_game(
        &format!("export const place = {{ terrain: {{ kind: 'heightfield' }} }};{DROPPER}"),
        "",
    );
    let mut ada = up.join("r", "ada");
    ada.act("drop", json!({"physics": {"collider": {"shape": "box"}}, "position": [0, 40, 5], "velocity": [10, 0, 0]}));

    up.signal_owner("r", Signal::SIGKILL);

    ada.await_move();
    let rest = ada.event("rest");
    assert!(rest[0].as_f64() > Some(10.0), "{rest}");
}
