//! A game's own `move`, characters without a player, and rays against the past.

use super::*;

const GROUND: &str = "export const place = { terrain: { kind: 'heightfield' }, viewDistance: 32 };";
/// A dash lasts 20 inputs, at half a metre each.
/// It needs no ground, for which a restored room waits only briefly before it replays inputs.
const DASH: &str = "
    export function move(body, input, world, dt) {
        if (input.data === 'throw') throw new Error('a bad step');
        if (input.data === 'text') body.motion.name = 'dash';
        if (input.data === 'async') return Promise.resolve();
        if (input.data === 'dash') body.motion.dash = 20;
        if (body.motion.dash > 0 && input.move[0] > 0) {
            const [x, y, z] = body.position;
            body.position = [x + 0.5, y, z];
            body.motion.dash--;
            return;
        }
        const rise = input.jump && world.isGrounded(body) ? 6 : 0;
        world.walk(body, [3 * input.move[0], rise, 0], dt);
    }";

fn own(player: &Player) -> &Value {
    &player.entities[player.welcome["entity"].as_str().unwrap()]
}

/// A player stands at the origin, on loaded ground. Where a room puts her depends on how soon that loads.
fn join_at_origin(up: &Up) -> Player {
    let mut ada = up.join("r", "ada");
    await_ground(&mut ada);
    ada.eval("player.character.position = [0, 0, 0]");
    ada.await_that("the origin", |ada| ada.position() == [0.0; 3]);
    ada
}

fn send_data(player: &mut Player, data: &str) {
    let seq = player.send_input(json!({"move": [1, 0], "data": data}));
    player.read_until("an ack", |_, message| message["ack"] == seq);
}

#[test]
fn a_dash_goes_on_after_a_kill_and_ends_where_it_would_have() {
    let up = up_with_version(2, &format!("{GROUND}{DASH}"), "");
    let mut ada = join_at_origin(&up);
    assert_eq!(ada.welcome["place"]["ownMove"], true);
    send_data(&mut ada, "dash");
    ada.walk([1.0, 0.0], 7);
    assert_eq!((ada.position()[0], &own(&ada)["motion"]), (4.0, &json!({"dash": 12})));

    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    await_ground(&mut ada);
    ada.walk([1.0, 0.0], 14);

    assert_eq!((ada.position()[0], &own(&ada)["motion"]), (10.2, &json!({"dash": 0})));
    up.assert_no_events(&["script_error", "script_warning"]);
}

#[test]
fn a_move_that_fails_leaves_the_character_as_it_was_and_says_why() {
    let up = up_with(&format!("{GROUND}{DASH}"), "");
    let mut ada = join_at_origin(&up);
    let start = ada.position();

    send_data(&mut ada, "throw");
    assert_eq!(logged(&up, "r", "script_error", "a bad step")["hook"], "move");
    send_data(&mut ada, "async");
    logged(&up, "r", "script_error", "move cannot be async");
    send_data(&mut ada, "text");
    logged(&up, "r", "script_error", "body.motion.name must be a boolean or a number");

    assert_eq!((ada.position(), &own(&ada)["motion"]), (start, &Value::Null));
    ada.send_input(json!({"move": [0, 0], "jump": true}));
    ada.await_that("the jump", |ada| ada.position()[1] > 0.1);
}

#[test]
fn writing_motion_is_a_push_and_the_mismatches_of_a_client_without_the_module_are_not_counted() {
    let up = up_with(&format!("{GROUND}{DASH}"), "");
    let mut ada = up.join("r", "ada");
    assert_holds(
        ada.error_of("player.character.set('motion.until', room.now)"),
        "motion.until must be",
    );
    ada.eval("player.character.set('motion.dash', 3)");
    ada.await_that("the push", |ada| own(ada)["pushes"] == 1 && own(ada)["motion"]["dash"] == 3);

    let mut report = json!({"windowMs": 1000, "samples": 30, "drift": 30, "push": 0, "skew": 0, "corrections": 30, "resimMs": 1});
    ada.send(json!({"type": "command", "name": "engine.clientHealth", "args": report}));
    (report["ownMove"], report["drift"]) = (json!(true), json!(2));
    ada.send(json!({"type": "command", "name": "engine.clientHealth", "args": report}));
    ada.eval("null");
    let metrics = up.owner_admin("r").get("/metrics").body;
    assert_holds(&metrics, r#"roomd_client_reports_total{outcome="without_move"} 1"#);
    assert_holds(&metrics, r#"roomd_resim_mismatches_total{class="drift"} 2"#);
}

#[test]
fn a_character_without_a_player_takes_the_same_steps_falls_and_outlives_a_kill() {
    for (step, metres) in [(DASH, 1.1), ("", 1.837)] {
        let up = up_with(&format!("{GROUND}{step}"), "");
        let mut ada = join_at_origin(&up);
        ada.eval("room.spawnCharacter({ bot: true, position: [0, 2, 5] })");
        ada.await_true("room.objects('bot')[0].position[1] === 0");

        let drive = "const [bot] = room.objects('bot'); for (let i = 0; i < 11; i++) room.drive(bot, { move: [9, 0], yaw: 1 });";
        let driven = ada.eval(&format!("{drive} [bot.position[0], bot.get('yaw'), bot.player]"));
        assert_eq!(driven, json!([metres, 1, null]));
        assert_eq!(ada.try_act("eval", json!(format!("{drive} room.reject('no')")))["code"], "no");
        assert_holds(ada.error_of("room.drive(player.character, {})"), "room.spawnCharacter");
        assert_holds(
            ada.error_of("room.drive(room.objects('bot')[0], { move: [NaN, 0] })"),
            "2 numbers",
        );

        up.signal_owner("r", Signal::SIGKILL);
        ada.await_move();
        assert_eq!(ada.eval("room.objects('bot')[0].position[0]"), metres);
        assert_eq!(ada.eval("room.raycast([-5, 1, 5], [1, 0, 0]).object.get('bot')"), true);
        assert_eq!(ada.eval("room.objects('bot')[0].remove(); room.objects('bot').length"), 0);
    }
}

#[test]
fn a_ray_meets_a_runner_where_it_was_but_no_further_back_than_the_place_allows() {
    let up = up_with(
        "export const place = { terrain: { kind: 'heightfield' }, viewDistance: 32, rewindMs: 200 };
         export const onCreate = (room) => void room.spawnCharacter({ runner: true });
         export const onTick = (room) => void (room.objects('runner')[0].position = [room.tick * 2, 0, 10]);
         export const onInput = (player, { seenTick }, room) => player.emit('seen', room.tick - seenTick);",
        "",
    );
    let mut ada = up.join("r", "ada");
    ada.await_true("room.tick > 20");

    // An action runs before the tick's `onTick`, so the runner's newest place is that of the tick before.
    let hits = ada.eval(
        "const shoot = (aimedBack, claimedBack) => room.raycast([(room.tick - aimedBack) * 2, 1, 5], [0, 0, 1], { at: room.tick - claimedBack }) !== null;
         [shoot(4.5, 4.5), shoot(4, 4.5), shoot(1, 4.5), shoot(12, 12), shoot(6, 12), shoot(1, -9)]",
    );
    assert_eq!(hits, json!([true, false, false, false, true, true]));

    for (claim, ticks_back) in [(json!(0), 6), (json!(1e12), 0), (json!("soon"), 0)] {
        ada.send_input(json!({"move": [0, 0], "seenTick": claim}));
        assert_eq!(ada.event("seen"), ticks_back);
    }
}

#[test]
fn a_released_games_own_move_sight_and_concealed_stay_its_own() {
    let up = up_with(
        &format!("{GROUND}
         export const move = (piece, to) => to;
         export const kinds = {{ pawn: {{ move() {{}} }} }};
         export const onCreate = (room) => void room.spawn({{ sight: 12, concealed: true, motion: 'idle', owner: 3 }});"),
        "",
    );
    let mut ada = join_at_origin(&up);
    ada.walk([1.0, 0.0], 6);

    assert_eq!((ada.position()[0], &ada.welcome["place"]["ownMove"]), (1.002, &Value::Null));
    assert_eq!(ada.entities["1"]["concealed"], true);
}
