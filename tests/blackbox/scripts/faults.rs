//! A script that goes wrong is named in its room's log, and other rooms play on.

use super::*;

/// Each room's `onTick` goes wrong in its own way, on its own line, from the second.
fn mischief() -> Vec<(&'static str, &'static str, &'static str)> {
    vec![
        ("throw", "null.length", "TypeError"),
        ("loop", "for (;;) {}", "out of time"),
        ("caught", "for (;;) try { for (;;) {} } catch {}", "out of time"),
        ("promise", "for (;;) new Promise(() => { for (;;) {} })", "out of time"),
        ("full", "let all; for (;;) try { for (;;) all = { all } } catch {}", "out of "),
        (
            "microtasks",
            "const again = () => void Promise.resolve().then(again); again()",
            "out of time",
        ),
        ("async", "(async () => { for (;;) await 0 })()", "out of time"),
        ("regexp", "/(a+)+$/.test('a'.repeat(64) + '!')", "out of time"),
        ("recursion", "const down = () => 1 + down(); down()", "call stack"),
        ("hog", "const hoard = []; for (;;) hoard.push(new ArrayBuffer(1 << 18))", "out of memory"),
        ("queued", "queueMicrotask(() => { throw new Error('later') })", "later"),
        ("import", "import('../outside.js')", "outside the game's folder"),
    ]
}

#[test]
fn a_hook_that_keeps_failing_is_named_and_parked_while_every_room_plays_on() {
    let mut cases = mischief();
    // On Node a room has no heap of its own. `tests/node/engine.rs` has what a hog does there.
    cases.retain(|(room, ..)| !is_on_node() || !["full", "hog"].contains(room));
    let lines: String = cases
        .iter()
        .map(|(room, code, _)| format!("if (room.id === '{room}') {{ {code} }}\n"))
        .collect();
    let up = up_with(
        &format!(
            "export function onTick(room) {{\n{lines} room.state.calls = (room.state.calls ?? 0) + 1 }}"
        ),
        // A player who waits for its turn answers no ping, and no room is to move for its slow ticks.
        // The loops and their retries can fill the sim thread, and admission would then refuse the next room.
        "--set script.memory_bytes=2000000 --set edge.silence_ms=600000 --set balance.enabled=false \
         --set balance.max_load_pct=0",
    );
    up.site.write("outside.js", "export default 1");
    let mut calm = up.join("calm", "ada");
    let missed_calls = "room.tick - (room.state.calls ?? 0)";
    let missed_at_first = calm.eval(missed_calls);

    let mut players = Vec::new();
    for (line, (room, _, cause)) in (2..).zip(cases) {
        let mut player = up.join(room, "ada");
        player.await_true("room.tick > 3");
        let error = logged(&up, room, "script_error", cause);
        assert_eq!((&error["hook"], &error["file"]), (&json!("onTick"), &json!("game.js")));
        // V8 does not say where it has stopped a script.
        let has_line = ["throw", "recursion", "queued", "import"].contains(&room)
            || (["loop", "hog"].contains(&room) && !is_on_node());
        if has_line {
            assert_eq!(error["line"], line, "{error}");
        }
        logged(&up, room, "script_parked", "onTick");
        let lines = up.admin.get(&format!("/v1/rooms/{room}/logs")).json()["logs"].take();
        let until_parked =
            lines.as_array().unwrap().iter().take_while(|line| line["event"] != "script_parked");
        assert_eq!(until_parked.filter(|line| line["event"] == "script_error").count(), 3);
        assert_eq!(up.inspect(room)["parkedHooks"], json!(["onTick"]));
        assert_eq!(calm.eval(missed_calls), missed_at_first);
        players.push(player);
    }

    // With every one of them parked, each room still ticks and commits.
    for player in &mut players {
        let tick = player.eval("room.state.mark = room.tick");
        player.await_true(&format!("room.state.mark === {tick} && room.tick > {tick} + 3"));
        assert_eq!(player.welcome["epoch"], 1);
    }
    assert_eq!(calm.eval(missed_calls), missed_at_first);
    up.assert_no_events(&["worker_death", "instance_dead", "room_moved"]);
}

#[test]
fn a_state_that_cannot_be_saved_is_named_and_put_back() {
    let up = up_with(
        "export const onCommand = (player, code, args, room) => void eval(code);",
        "--set script.state_bytes=200000 --set script.time_ms=40",
    );
    let mut ada = up.join("r", "ada");
    ada.eval("room.state.gold = 5");
    for (code, cause) in [
        ("room.state.self = room.state", "circular"),
        ("room.state.text = 'x'.repeat(200000)", "script.state_bytes is 200000"),
        ("room.state.count = 1n", "BigInt"),
        ("room.state.hands = new Map()", "a Map cannot be written as JSON"),
        ("for (let i = 0; i < 20000; i++) room.state.deep = [room.state.deep]", "call stack"),
        ("room.state.toJSON = () => { for (;;) {} }", "out of time"),
    ] {
        ada.send(json!({"type": "command", "name": code}));
        assert_eq!(ada.eval("room.state"), json!({"gold": 5}));
        let error = logged(&up, "r", "script_error", cause);
        assert_holds(error["message"].to_string(), "room.state cannot be saved, and was put back");
    }
    up.assert_no_events(&["worker_death", "instance_dead"]);
}

#[test]
fn a_full_heap_costs_neither_the_state_nor_its_rollback() {
    // Only on QuickJS does a room have a heap of its own.
    let words =
        "--set script.engine=quickjs --set script.memory_bytes=2000000 --set script.time_ms=1000";
    let up = up_with("let hoard = [];", words);
    let mut ada = up.join("r", "ada");
    ada.eval("room.state = { gold: 5, story: 'x'.repeat(300000) }; 0");

    let hog = "room.state.gold = 0; for (;;) hoard = [hoard, new ArrayBuffer(1000)]";
    assert_eq!(ada.try_act("eval", json!(hog))["code"], "script_error");

    logged(&up, "r", "script_error", "out of memory");
    let _bob = up.join("r", "bob");
    up.admin.order("/v1/rooms/r/move", json!({}));
    ada.await_move();
    assert_eq!(ada.eval("[room.state.gold, room.state.story.length]"), json!([5, 300000]));
    assert!(up.room_log("r", "script_error").iter().all(|line| line["hook"] == "onAction"));
}

#[test]
fn a_players_throws_park_nothing_but_overruns_do_until_a_later_try_succeeds() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    for code in ["throw 1", "throw new Error()", "nothing", "new Promise(() => {})", "({})()"] {
        assert_eq!(ada.try_act("eval", json!(code))["code"], "script_error");
    }
    for _ in 0..3 {
        assert_eq!(ada.try_act("eval", json!("for (;;) {}"))["code"], "script_error");
    }
    logged(&up, "r", "script_parked", "onAction");
    assert_eq!(up.inspect("r")["parkedHooks"], json!(["onAction"]));

    let answer = eventually("a later try", || {
        Some(ada.try_act("eval", json!("1"))).filter(|answer| answer["code"] != "hook_parked")
    });
    assert_eq!(answer["result"], 1);
    assert_eq!(up.inspect("r")["parkedHooks"], json!([]));
}

#[test]
fn players_are_told_of_a_parked_hook_and_it_runs_again_once_its_cause_has_gone() {
    let up = up_with(
        "export function onTick(room) { room.state.ticks = room.state.broken ? oops() : room.tick }",
        "",
    );
    let mut ada = up.join("r", "ada");
    ada.eval("room.state.broken = true");

    for player in [&mut ada, &mut up.connect("r", "late")] {
        let error = player.next("error");
        assert_eq!(error["code"], "hook_parked");
        assert_holds(error["message"].to_string(), "onTick");
    }

    let tick = ada.eval("room.state.broken = false; room.tick");
    ada.await_true(&format!("room.state.ticks > {tick}"));
    assert_eq!(ada.welcome["epoch"], 1);
}

#[test]
fn a_script_has_no_door_to_the_outside() {
    let up = up_with("", "");
    let doors = "['fetch', 'require', 'process', 'std', 'os', 'WebSocket', 'setTimeout', 'native']";
    let open = up.join("r", "ada").eval(&format!("{doors}.filter((name) => name in globalThis)"));
    assert_eq!(open, json!([]));
}
