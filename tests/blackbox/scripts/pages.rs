//! What a room asks of its pages, and the kit that answers it.

use super::*;

#[test]
fn a_vignette_is_one_event_to_one_player_and_a_mistake_in_it_is_named() {
    let up = up_with("export const place = {};", "");
    let (mut ada, mut bob) = (up.join("r", "ada"), up.join("r", "bob"));

    ada.try_act("eval", json!("room.player('bob').vignette(1); room.reject('no')"));
    ada.eval("room.player('bob').vignette(7, 'red', { decaySeconds: 0.5 })");
    ada.eval("room.player('bob').vignette(0.25); room.measureQuality()");

    let red = json!({"intensity": 1.0, "color": "red", "decaySeconds": 0.5});
    assert_eq!(bob.event("engine.vignette"), red);
    assert_eq!(bob.event("engine.vignette"), json!({"intensity": 0.25, "color": "black"}));
    for player in [&mut ada, &mut bob] {
        assert_eq!(player.event("engine.measureQuality"), json!({}));
        assert!(player.events.is_empty(), "{:?}", player.events);
    }
    for (arguments, cause) in [
        ("NaN", "intensity must be a number"),
        ("1, 0xff0000", "color must be a string"),
        ("1, 'r'.repeat(200)", "at most 128 bytes"),
        ("1, 'red', { decaySeconds: 500 }", "decaySeconds must be from 0 to 60"),
        ("1, 'red', { decaySeconds: '1' }", "decaySeconds must be a number"),
    ] {
        let call = format!("room.player('bob').vignette({arguments})");
        let message = ada.eval(&format!("try {{ {call} }} catch (error) {{ error.message }}"));
        assert_holds(message.to_string(), cause);
    }
}

#[test]
fn the_edge_serves_the_kit_and_nothing_else_of_its_package() {
    let up = Up::start("arena --instances 1");
    assert_holds(up.play.get("/v1/kit.js").body, "./kit/join.js");
    assert_holds(up.play.get("/v1/kit/join.js").body, "export async function join");
    for path in ["/v1/kit/missing.js", "/v1/kit/..%2Fpackage.json", "/v1/package.json"] {
        assert_eq!(up.play.get(path).status, 404, "{path}");
    }
}

#[test]
fn a_tie_in_the_starter_has_no_winner() {
    let site = Site::new();
    let rigged = "export function onAction(player, name, scores, room) {
        room.players.forEach(({ character }, at) => character.set('score', scores[at]));
        onTimer('round', null, room);
        return room.state.winner;
    }";
    site.write("game/game.js", [include_str!("../../../games/starter/game.js"), rigged].concat());
    let up = site.into_up("game --instances 1");
    let (mut ada, _bob) = (up.join("r", "ada"), up.join("r", "bob"));
    for (scores, winner) in [([3, 4], json!("bob")), ([4, 4], json!(null)), ([0, 0], json!(null))] {
        assert_eq!(ada.act("end", json!(scores))["result"], winner, "{scores:?}");
    }
}
