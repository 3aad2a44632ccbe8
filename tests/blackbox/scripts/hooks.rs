//! Each hook runs when it should, and what hooks do is saved, or dropped, as a whole.

use super::*;

const DIARY: &str = "
    const note = (room, ...words) => void (room.state.diary ??= []).push(words.join(' '));
    export const onCreate = (room, options) => note(room, 'create', room.id, JSON.stringify(options));
    export const onLoad = (room, from) => note(room, 'load', from, room.players.map((one) => one.id));
    export const onJoin = (player, room) => note(room, 'join', player.id, player.connected);
    export const onLeave = (player, room) => note(room, 'leave', player.id);
    export const onDisconnect = (player, room) => note(room, 'disconnect', player.id, player.connected);
    export const onReconnect = (player, room) => note(room, 'reconnect', player.id, player.connected);";

fn diary(player: &mut Player) -> Value {
    player.eval("room.state.diary.splice(0)")
}

#[test]
fn seat_hooks_follow_a_seat_and_a_move_runs_only_on_load() {
    let up = up_with(DIARY, "");
    let (mut ada, bob) = (up.join("r", "ada"), up.join("r", "bob"));
    drop(bob);
    ada.await_true("!room.player('bob').connected");
    let mut bob = up.join("r", "bob");
    assert_eq!(
        diary(&mut ada),
        json!([
            "create r {}",
            "join ada true",
            "join bob true",
            "disconnect bob false",
            "reconnect bob true"
        ])
    );

    up.signal_owner("r", Signal::SIGKILL);
    let version = ada.await_move()["gameVersion"].clone();
    bob.await_move();
    assert_eq!(diary(&mut ada), json!([format!("load {} ada,bob", version.as_str().unwrap())]));

    ada.eval("room.kick(room.player('bob'), 'no cheating')");
    assert_eq!(bob.closed(), (4007, "no cheating".into()));
    assert_eq!(diary(&mut ada), json!(["leave bob"]));
    assert_eq!(
        ada.eval("[room.players, room.player('bob'), player.character]"),
        json!([["ada"], null, null])
    );
}

#[test]
fn a_seat_that_no_one_returns_to_is_given_up() {
    let up = up_with(DIARY, "--set room.rejoin_ms=100");
    let mut ada = up.join("r", "ada");
    drop(up.join("r", "bob"));
    ada.await_true("room.players.length === 1");
    assert_eq!(
        ada.eval("room.state.diary.slice(-2)"),
        json!(["disconnect bob false", "leave bob"])
    );
}

#[test]
fn inputs_commands_ticks_and_the_console_reach_their_places() {
    let up = up_with(
        "export const place = { tickRate: 20, terrain: { kind: 'heightfield' } };
         console.log('loading');
         export const heightAt = ({ x, z }) => 3 + x / 10;
         export const onTick = (room, dt) => void (room.state.dt = dt);
         export const onInput = (player, input, room) =>
           player.emit('input', { ...input, seenTick: input.seenTick - room.tick });
         export function onCommand(player, name, args, room) {
           if (name === 'rude') room.reject('manners', 'say please');
           console.warn(name, args, new Set([1]));
           room.emit('heard', [player, name, args], { cosmetic: true });
         }",
        "",
    );
    let (mut ada, mut bob) = (up.join("r", "ada"), up.join("r", "bob"));

    ada.send_input(json!({"move": [0, 9], "yaw": 0.5, "jump": true, "data": {"fire": 1}}));
    let input = json!({
        "seq": 1, "move": [0, 1], "yaw": 0.5, "jump": true, "data": {"fire": 1}, "seenTick": 0,
    });
    assert_eq!(ada.event("input"), input);
    ada.send(json!({"type": "command", "name": "wave", "args": {"at": "bob"}}));
    assert_eq!(bob.event("heard"), json!(["ada", "wave", {"at": "bob"}]));
    assert_eq!(bob.events, [] as [Value; 0]);
    ada.send(json!({"type": "command", "name": "rude"}));
    assert_eq!(
        ada.next("error"),
        json!({"type": "error", "code": "manners", "message": "say please"})
    );

    ada.await_true("room.groundAt(10, 0) === 4");
    assert_eq!(ada.eval("[room.state.dt, Math.round(room.time / room.tick)]"), json!([0.05, 50]));
    assert_eq!(
        ada.eval("[player.character.player, player.character.get('yaw')]"),
        json!(["ada", 0.5])
    );
    assert_eq!(logged(&up, "r", "script_log", r#"wave {"at":"bob"} [1]"#)["level"], "warn");
    logged(&up, "r", "script_log", "loading");
    up.assert_no_events(&["script_error"]);
}

#[test]
fn a_failed_action_leaves_no_trace() {
    let up = up_with(
        "export const place = { terrain: { kind: 'tilemap', tiles: { wall: {} } } };
         export const onTimer = (name, data, room) => room.emit(name);",
        "",
    );
    let (mut ada, mut bob) = (up.join("r", "ada"), up.join("r", "bob"));
    ada.eval("room.state.gold = 5; room.spawn({ chest: 1 }); room.spawn({ key: 1 })");
    let mischief = "globalThis.drawn = room.random();
        room.state.gold = 0; room.spawn({ ghost: 1 }); room.objects('chest')[0].set('chest', 2);
        room.objects('key')[0].remove(); room.setTile(5, 5, 'wall'); room.setTimer('late', 1);
        room.emit('news'); room.playSound('bang'); room.lock(); room.kick(room.player('bob')); room.close();";

    for (ending, code) in [
        ("room.reject('too_poor', 'you need 9 gold')", "too_poor"),
        ("throw new Error('the secret is 42')", "script_error"),
        ("room.state.self = room.state", "script_error"),
        ("'a result that is too long'.repeat(1000)", "script_error"),
        ("for (;;) {}", "script_error"),
    ] {
        let answer = ada.try_act("eval", json!(format!("{mischief} {ending}")));
        assert_eq!((&answer["type"], &answer["code"]), (&json!("rejected"), &json!(code)));
        assert!(!answer.to_string().contains("42"), "{answer}");
        assert_eq!(
            ada.eval(
                "[room.state, room.objects().slice(2).map((one) => [one.get('chest'), one.get('key')]),
                  room.getTile(5, 5), room.random() === drawn]"
            ),
            json!([{"gold": 5}, [[1, null], [null, 1]], null, true]),
            "{ending}"
        );
    }
    bob.eval("0");
    assert_eq!((bob.events.len(), up.join("r", "cy").entities.len()), (0, 5));
    logged(&up, "r", "script_error", "out of time");
    assert_eq!(up.room_log("r", "script_error").len(), 4, "a refusal is no error");
}

#[test]
fn state_objects_timers_and_the_random_source_survive_a_kill_but_variables_do_not() {
    let up = up_with(
        "let variable = 'fresh';
         export function onTimer(name, data, room) {
           room.state.fired[name] = (room.state.fired[name] ?? 0) + data;
         }",
        "",
    );
    let mut ada = up.join("r", "ada");
    let id = ada.eval(
        "variable = 'used'; room.state = { name: 'Zoë 🎲', fired: {} };
         room.setTimer('once', 2000, { data: 10 }); room.setTimer('often', 100, { data: 1, repeat: true });
         room.setTimer('never', 1000, { data: 1 }); room.clearTimer('never');
         room.spawn({ position: [1, 2, 3], health: { now: 7 } })",
    );
    let peek = ada.try_act("eval", json!("room.reject('peek', room.random())"));

    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();

    assert_eq!(ada.eval("String(room.random())"), peek["message"]);
    assert_eq!(ada.eval("[variable, room.state.name]"), json!(["fresh", "Zoë 🎲"]));
    assert_eq!(ada.eval(&format!("room.object({id}).get('health.now')")), 7);
    assert_eq!(ada.entities[id.as_str().unwrap()]["position"], json!([1.0, 2.0, 3.0]));
    ada.await_true("room.state.fired.often > 25");
    assert_eq!(ada.eval("[room.state.fired.once, room.state.fired.never]"), json!([10, null]));
}

#[test]
fn each_player_gets_only_their_own_view_and_only_when_it_changes() {
    let up = up_with("export const view = (player, room) => room.state[player.id] ?? 'none';", "");
    let (mut ada, mut bob) = (up.join("r", "ada"), up.join("r", "bob"));
    bob.await_that("a first view", |bob| bob.view == "none");

    ada.eval("room.state.ada = 'secret'");
    ada.await_that("her view", |ada| ada.view == "secret");
    ada.eval("room.state.bob = 'his own'");
    let next = bob.read_until("a view", |_, message| {
        assert!(!message.to_string().contains("secret"), "{message}");
        message["type"] == "view"
    });
    assert_eq!(next["data"], "his own");

    up.signal_owner("r", Signal::SIGKILL);
    ada.next("welcome");
    assert_eq!(ada.next("view")["data"], "secret");
}

#[test]
fn a_game_decides_who_may_join() {
    let up = up_with(
        "export const place = { maxPlayers: 3, terrain: { kind: 'heightfield' } };
         export function onJoin(player, room) {
           room.state[player.id] = room.spawn();
           if (player.id === 'eve') room.reject('banned', 'not you');
         }",
        "",
    );
    let mut ada = up.join("r", "ada");
    let (code, reason) = up.connect("r", "eve").closed();
    assert_eq!(code, 4001);
    assert_holds(reason, "not you");
    assert_eq!(ada.eval("[Object.keys(room.state), room.objects().length]"), json!([["ada"], 2]));

    drop(up.join("r", "bob"));
    ada.eval("room.lock()");
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    assert_eq!(up.connect("r", "cy").closed(), (4002, "the room is locked".into()));
    let _bob = up.join("r", "bob");
    ada.eval("room.unlock()");
    let _cy = up.join("r", "cy");
    assert_eq!(up.connect("r", "di").closed(), (4002, "the room is full".into()));
}

#[test]
fn a_closed_room_shows_its_ending_and_never_runs_again() {
    let up = up_with(
        "export const view = (player, room) => room.state;
         export const onLoad = () => console.log('loaded');
         export const onTick = (room) => room.state.winner && console.log('ticked');",
        "",
    );
    let (mut ada, mut bob) = (up.join("r", "ada"), up.join("r", "bob"));

    ada.eval("room.state.winner = 'ada'; room.emit('over'); room.close({ winner: 'ada' })");

    assert_eq!((ada.closed().0, bob.closed().0), (4005, 4005));
    assert_eq!((&bob.view, &bob.events[0]["name"]), (&json!({"winner": "ada"}), &json!("over")));
    assert_eq!(up.event("room_closed")["result"], json!({"winner": "ada"}));
    assert_eq!(up.connect("r", "ada").closed().0, 4005);
    up.assert_no_events(&["script_log"]);
}

#[test]
fn a_sound_ends_once_after_its_first_reported_length_over_its_pitch() {
    let up = up_with(
        "export const onSoundEnd = (sound, room) => void room.state.ended.push([sound.clip, room.time]);
         export const behaviours = { bell: { onSoundEnd: (object, sound) => object.set('rang', sound.id) } };",
        "",
    );
    let mut ada = up.join("r", "ada");
    for (clip, ms) in [("gong", -5), ("gong", 4000), ("gong", 10), ("hum", 10), ("cut", 10)] {
        let args = json!({"clip": clip, "durationMs": ms});
        ada.send(json!({"type": "command", "name": "engine.soundDuration", "args": args}));
    }
    let played = ada.eval(
        "room.state = { ended: [], began: room.time };
         room.stopSound(room.playSound('cut')); room.playSound('unreported');
         const object = room.spawn({ behaviours: ['bell'] });
         [room.playSound('gong', { pitch: 2, object }), room.playSound('hum', { loop: true })]",
    );
    assert_eq!(ada.event("engine.sound")["id"], ada.event("engine.soundStop")["id"]);

    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();

    ada.await_true("room.time > room.state.began + 2500");
    let ended = ada.eval(
        "room.state.ended.map(([clip, at]) => [clip, Math.round((at - room.state.began) / 100)])",
    );
    assert_eq!(ended, json!([["gong", 20]]));
    assert_eq!(ada.eval("room.objects()[0].get('rang')"), played[0]);
    assert_eq!(
        up.join("r", "bob").event("engine.sound")["id"],
        played[1],
        "a newcomer hears the loop"
    );
}
