//! Saving a file under `roomd up` reloads running rooms, and keeps their state.

use super::*;

fn save(up: &Up, source: &str) {
    up.site
        .write("game/game.js", format!("export const apiVersion = 1; {source}\n{REMOTE_CONTROL}"));
}

#[test]
fn an_edit_reaches_running_rooms_and_on_load_migrates_their_state() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    ada.eval("room.state.coins = 5; room.spawn({ chest: true })");
    let first = ada.welcome["gameVersion"].clone();

    up.site.write("game/rules/rate.js", "export const rate = 100;");
    let second = ada.await_move()["gameVersion"].clone();
    save(
        &up,
        "import { rate } from './rules/rate.js';
         export function onLoad(room, from) {
           if ('coins' in room.state) room.state = { cents: room.state.coins * rate, from };
         }",
    );
    let third = ada.await_move()["gameVersion"].clone();

    assert!(first != second && second != third);
    assert_eq!(ada.eval("room.state"), json!({"cents": 500, "from": second}));
    assert_eq!(ada.entities["1"]["chest"], true);
    until("the reload of both instances", || {
        let reloads = up.events("game_reloaded");
        reloads.iter().filter(|line| line["gameVersion"] == third).count() == 2
    });
    up.signal_owner("r", Signal::SIGKILL);
    assert_eq!(ada.await_move()["gameVersion"], third, "the spare has the edit too");
}

#[test]
fn a_room_plays_on_until_the_slowest_instance_has_the_edit_and_then_moves_once() {
    let up = up_with("const word = 'old';", "--set lease.ttl_ms=60000");
    let mut ada = up.join("r", "ada");
    let owner = up.owner("r");
    let spare = up.pids().into_iter().find(|pid| owner["pid"] != *pid).unwrap();
    up.site.freeze(&[spare]);

    save(&up, "const word = 'new';");
    let edit = up.event("game_reloaded");
    // A renewal of the lease, which follows a reload, must not move the room either.
    until("the owner's new version", || up.owner("r")["gameVersion"] == edit["gameVersion"]);
    assert_eq!((ada.eval("word"), &ada.welcome["epoch"]), (json!("old"), &json!(1)));
    kill(spare, Signal::SIGCONT);

    ada.await_move();
    assert_eq!((ada.eval("word"), &ada.welcome["epoch"]), (json!("new"), &json!(2)));
}

#[test]
fn an_edit_reaches_an_instance_that_is_starting_as_it_is_saved() {
    let up = up_with("", "");
    let old_version = up.instances()[0]["gameVersion"].clone();
    let old_pids = up.pids();
    // The lock keeps a new instance, which has read the game, from getting ready.
    let lock = up.site.lock_store();
    kill(old_pids[0], Signal::SIGKILL);
    until("a new instance to open the store", || {
        let mut new_pids = up.children().into_iter().filter(|pid| !old_pids.contains(pid));
        new_pids.any(|pid| has_open(pid, "roomd.db"))
    });

    save(&up, "const word = 'new';");
    up.event("game_reloaded");
    drop(lock);

    until("the edit on both instances", || {
        let has_edit = |one: &&Value| one["state"] == "ready" && one["gameVersion"] != old_version;
        up.instances().iter().filter(has_edit).count() == 2
    });
}

#[test]
fn an_edit_that_does_not_load_leaves_the_old_code_running_and_says_why() {
    let up = up_with("const name = 'old';", "");
    let mut ada = up.join("r", "ada");
    for (source, cause) in [
        ("\n\nconst = 1;", "game.js:3: SyntaxError"),
        ("import './missing.js';", "no such file"),
        ("for (;;) {}", "out of time"),
        ("const down = () => 1 + down(); down();", "call stack"),
    ] {
        save(&up, source);
        up.event_where("game_reload_failed", |line| {
            line["reason"].as_str().unwrap().contains(cause)
        });
        assert_eq!((ada.eval("name; room.id"), &ada.welcome["epoch"]), (json!("r"), &json!(1)));
    }
    save(&up, "const word = 'new';");
    ada.await_move();
    assert_eq!(ada.eval("word"), "new");
    assert_eq!(up.event("game_reload_recovered")["gameVersion"], ada.welcome["gameVersion"]);
}

#[test]
fn a_failed_migration_is_undone_and_the_next_edit_migrates_from_the_same_version() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    ada.eval("room.state.coins = 5");
    let first = ada.welcome["gameVersion"].clone();

    save(&up, "export function onLoad(room) { delete room.state.coins; oops() }");
    ada.await_move();
    logged(&up, "r", "script_error", "oops");
    save(&up, "export function onLoad(room, from) { room.state.from = from }");
    ada.await_move();

    assert_eq!(ada.eval("room.state"), json!({"coins": 5, "from": first}));
}

#[test]
fn a_room_whose_on_create_failed_seats_no_one_until_the_game_is_mended() {
    let up = up_with("export const onCreate = () => oops();", "");
    assert_eq!(up.connect("r", "ada").closed().0, 4001);
    logged(&up, "r", "script_error", "onCreate failed");

    save(&up, "export const onCreate = (room) => void (room.state.made = true);");

    up.event_where("room_unloaded", |line| line["reason"] == "reload");
    assert_eq!(up.join("r", "ada").eval("room.state"), json!({"made": true}));
}

#[test]
fn timers_wait_for_a_mended_hook_and_objects_outlive_their_behaviour() {
    let up =
        up_with("export const onTimer = () => oops(); export const behaviours = { old: {} };", "");
    let mut ada = up.join("r", "ada");
    ada.eval("for (const ms of [1, 2, 3, 4]) room.setTimer('t' + ms, ms); room.spawn({ behaviours: ['old'] })");
    logged(&up, "r", "script_parked", "onTimer");

    save(
        &up,
        "export const onTimer = (name, data, room) => void (room.state.fired ??= []).push(name);",
    );
    ada.await_move();

    ada.await_true("room.state.fired?.join() === 't1,t2,t3,t4'");
    assert_eq!(ada.eval("room.objects()[0].remove(); room.objects()"), json!([]));
}

#[test]
fn an_edited_page_is_served_at_once() {
    let up = up_with("", "");
    for text in ["first", "second!"] {
        up.site.write("game/public/index.html", text);
        until("the page", || up.play.get("/").body == text);
    }
    let page = up.play.get("/");
    let etag = page.header("etag").unwrap();
    assert_eq!(up.play.with("If-None-Match", etag).get("/").status, 304);
}

#[test]
fn a_player_who_is_welcomed_to_an_edit_gets_its_page_and_not_the_cached_one() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    std::fs::create_dir_all(up.site.path("game/public")).unwrap();
    for edit in 0..30 {
        let text = format!("edit {edit}");
        let old_version = ada.welcome["gameVersion"].clone();
        // A rename, so that the watcher never loads a half-written page.
        up.site.write("draft.html", &text);
        std::fs::rename(up.site.path("draft.html"), up.site.path("game/public/index.html"))
            .unwrap();

        assert_ne!(ada.await_move()["gameVersion"], old_version);
        assert_eq!(up.play.get("/").body, text);
    }
}

#[test]
fn a_timer_whose_hook_threw_fires_once_more_under_new_code_and_never_under_the_same() {
    let up = up_with(
        "export function onTimer(name, data, room) { (room.state.tries ??= []).push(name); oops() }",
        "",
    );
    let mut ada = up.join("r", "ada");
    ada.eval("room.setTimer('round', 1, { data: 7 }); room.setTimer('daily', 1, { wall: true, data: 8 })");
    ada.await_true("room.state.tries?.length === 2");
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    let tick = ada.eval("room.tick");
    ada.await_true(&format!("room.tick > {tick} + 3"));
    assert_eq!(ada.eval("room.state.tries.length"), 2);

    up.await_ready(2);
    save(
        &up,
        "export const onTimer = (name, data, room) => void (room.state.sum = (room.state.sum ?? 0) + data);",
    );
    ada.await_move();

    ada.await_true("room.state.sum === 15");
}

#[test]
fn instances_that_replace_dead_ones_start_on_the_last_code_that_loaded() {
    let up = up_with("const word = 'sound';", "");
    let mut ada = up.join("r", "ada");
    save(&up, "const = broken;");
    up.event("game_reload_failed");

    for _ in 0..3 {
        up.signal_owner("r", Signal::SIGKILL);
        ada.await_move();
        assert_eq!(ada.eval("word"), "sound");
    }
}
