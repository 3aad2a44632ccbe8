//! Concealment, private components, the fog and tiles' states, as players get them.

use super::*;

/// A ridge runs along z at x = 10.
const RIDGE: &str = "
    export const heightAt = ({ x }) => Math.max(0, 6 - 2 * Math.abs(x - 10));
    export const onJoin = (player) => player.character.set({ sight: { team: player.id[0], range: 24 } });";

fn labels(player: &Player) -> Vec<&str> {
    player.entities.values().filter_map(|entity| entity["label"].as_str()).collect()
}

fn assets(player: &Player) -> Vec<&str> {
    player.tiles.values().map(|tile| tile["asset"].as_str().unwrap()).collect()
}

#[test]
fn a_ridge_hides_a_goblin_until_a_teammate_has_it_in_sight() {
    let place = "export const place = { terrain: { kind: 'heightfield' }, viewDistance: 32 };";
    let up = up_with_version(2, &format!("{place}{RIDGE}"), "");
    let [mut ada, mut al, mut bo] = ["ada", "al", "bo"].map(|name| up.join("r", name));
    // Ground that is still loading would hide the goblin too.
    await_ground(&mut ada);
    ada.eval("room.spawn({ label: 'goblin', concealed: true, position: [20, 0, 0] }); room.spawn({ label: 'rock', position: [20, 0, 1] })");
    ada.await_that("the rock", |ada| labels(ada) == ["rock"]);
    let sees = "room.canSee(player.character, room.objects('concealed')[0])";
    assert_eq!(ada.eval(sees), false);

    assert_eq!(al.eval(&format!("player.character.position = [16, 0, 0]; {sees}")), true);

    ada.await_that("the goblin", |ada| labels(ada) == ["goblin", "rock"]);
    bo.eval("null");
    assert_eq!(labels(&bo), ["rock"]);
    bo.eval("player.character.set('sight.all', true)");
    bo.await_that("all", |bo| labels(bo) == ["goblin", "rock"]);
    al.eval("player.character.position = [0, 0, 0]");
    ada.await_that("the goblin's end", |ada| labels(ada) == ["rock"]);
}

#[test]
fn what_a_team_has_explored_outlives_a_kill_and_is_no_other_teams() {
    let place = "export const place = { terrain: { kind: 'heightfield' }, viewDistance: 32, fog: true, editBoard: 'anyone' };";
    let up = up_with_version(2, &format!("{place}{RIDGE}"), "");
    let [mut ada, mut bo] = ["ada", "bo"].map(|name| up.join("r", name));
    ada.await_that("the ground", |ada| ada.chunks.len() == 4);
    let tiles = json!([{"asset": "near", "position": [-5, 0, 0]}, {"asset": "beyond", "position": [18, 0, 0]}]);
    ada.act("engine.place", json!({"tiles": tiles}));
    assert_eq!(assets(&ada), ["near"]);
    assert_eq!(ada.try_act("engine.delete", json!({"ids": ["2"]}))["code"], "not_found");

    ada.eval("player.character.position = [15, 0, 0]");
    ada.await_that("the far side", |ada| assets(ada) == ["near", "beyond"]);
    ada.eval("player.character.position = [0, 0, 0]");
    up.signal_owner("r", Signal::SIGKILL);

    ada.await_move();
    bo.await_move();
    assert_eq!((assets(&ada), assets(&bo)), (vec!["near", "beyond"], vec!["near"]));

    bo.send_action("eval", json!("player.character.set('sight.team', 'a'); room.emit('defected')"));
    bo.await_move();
    bo.event("defected");
    assert_eq!(assets(&bo), ["near", "beyond"]);
    ada.send_action("eval", json!("room.resetFog('a')"));
    bo.await_move();
    bo.await_that("the near side again", |bo| assets(bo) == ["near"]);
}

#[test]
fn mistakes_about_sight_and_states_are_named() {
    let place = "export const place = { editBoard: 'anyone', assets: { stone: { states: { open: {}, shut: {} } } } };";
    let up = up_with_version(2, place, "");
    let mut ada = up.join("r", "ada");
    ada.act("engine.place", place_at(0, 0, 0));

    for (code, cause) in [
        ("room.setTileState('1', 'ajar')", "`stone` has no state `ajar`; it has open, shut"),
        ("room.setTileState(7, 'open')", "tile 7 is not on the board"),
        ("room.spawnCharacter()", "no place.terrain"),
        ("room.canSee(player.character, [0, 0, 0])", "two objects, characters or positions"),
        ("room.resetFog()", "the name of a team"),
        ("room.raycast([0, 0, 0], [1, 0, 0], { collider: 'both' })", "expected `build` or `play`"),
    ] {
        assert_holds(ada.error_of(code), cause);
    }
    assert_eq!(
        ada.eval(
            "room.setTileState('1', 'open'); [room.boardTile('1').state, room.boardTile('x')]"
        ),
        json!(["open", null])
    );
    assert_eq!(ada.eval("room.setTileState('1', null); room.boardTile('1').state"), Value::Null);
    ada.eval("room.raycast([0, 0, 0], [1, 0, 0], { tick: 3 })");
    logged(&up, "r", "script_warning", "and no `tick`");
    ada.eval("room.spawn({ sight: { teem: 'red', range: 5 } })");
    logged(&up, "r", "script_warning", "sight must be {team, range}");

    for (place, cause) in [
        (
            "components: { hp: { visible: 'friends' } }",
            "place.components.hp.visible: unknown variant `friends`",
        ),
        ("components: { position: { visible: 'team' } }", "`concealed: true` withholds an entity"),
        ("rewindMs: 5000", "place.rewindMs is 5000, but must be from 0 to 1000"),
        ("assets: { a: { states: { b: { curve: 'bouncy' } } } }", "a curve is linear, smooth"),
        ("assets: { a: { states: { b: { curve: [[0.5, 0], [0.2, 1]] } } } }", "whose times rise"),
        (
            "assets: { a: { states: { b: { secs: 1 } } } }",
            "place.assets.a.states.b.secs is not a key",
        ),
    ] {
        let site = Site::new();
        site.write(
            "bad/game.js",
            format!("export const apiVersion = 2; export const place = {{ {place} }};"),
        );
        assert_holds(site.run("check bad").1.stderr(), cause);
    }
}

#[test]
fn a_player_whose_team_is_their_tokens_gets_one_welcome_and_loses_no_event_or_input_to_a_second() {
    let up = up_with_version(
        2,
        "export const place = { fog: true, editBoard: 'anyone' };
         export function onJoin(player, room) {
             room.spawn({ owner: player, sight: { team: 'heroes', range: 5 } });
             player.emit('hand');
             if (player.id === 'bo') room.setTimer('forget', 1);
         }
         export const onTimer = (name, data, room) => { room.resetFog('heroes'); room.emit('forgotten'); };",
        "",
    );
    let mut ada = up.join("r", "ada");
    ada.act("engine.place", place_at(1, 0, 1));
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    assert_eq!(assets(&ada), ["stone"]);
    ada.walk([0.0, 0.0], 5);

    let mut bo = up.connect("r", "bo");
    bo.event("hand");
    bo.event("forgotten");

    ada.event("forgotten");
    ada.send(json!({"type": "input", "seq": 1, "move": [0, 0]}));
    ada.read_until("her new run of inputs", |_, message| message["ack"] == 1);
}

#[test]
fn sounds_and_events_from_objects_reach_their_witnesses_once_even_as_the_room_closes() {
    let up = up_with_version(2, "", "");
    let mut ada = up.join("r", "ada");
    ada.eval("room.playSound('hum', { loop: true, object: room.spawn({ boss: true }) })");
    ada.eval("room.playSound('hiss', { loop: true, object: room.spawn({ snake: true }) })");

    ada.eval("room.objects('snake')[0].set('concealed', true)");
    assert_eq!(ada.event("engine.soundStop"), json!({"id": 2}));
    ada.eval(
        "const blast = room.spawn(); room.playSound('bang', { object: blast }); blast.remove()",
    );
    ada.await_that("the bang", |ada| ada.events.len() == 3);
    ada.send_action("eval", json!("room.emit('died', null, { from: room.objects('boss')[0] }); room.playSound('victory'); room.close()"));
    ada.closed();

    let mut heard: Vec<_> = ada
        .events
        .iter()
        .map(|event| event["data"]["clip"].as_str().or(event["name"].as_str()).unwrap())
        .collect();
    heard.sort_unstable();
    assert_eq!(heard, ["bang", "died", "hiss", "hum", "victory"]);
}
