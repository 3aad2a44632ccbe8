//! A room as its players see it: joining, moving, actions, and coming back.

use room_client::Encoding;

use crate::harness::*;

const LEVEL: &str = "export const place = { terrain: { kind: 'heightfield' }, editBoard: 'anyone', viewDistance: 10 };";

#[test]
fn a_character_walks_jumps_and_lands() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    let start = ada.position();

    // A move is cut to length 1, so this is 5 m/s for one second.
    ada.walk([1e300, 0.0], 30);
    assert!((ada.position()[0] - start[0] - 5.0).abs() < 0.02 && ada.position()[2] == start[2]);

    ada.send_input(json!({"move": [0, 0], "jump": true}));
    ada.read_until("the top of the jump", |ada, _| ada.position()[1] > 1.2);
    ada.read_until("the landing", |ada, _| ada.position()[1] == 0.0);
}

#[test]
fn sending_faster_moves_no_one_faster_and_no_input_counts_twice() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    let start = ada.position()[0];

    for seq in (1001..=1060).flat_map(|seq| [seq, seq]) {
        ada.send(json!({"type": "input", "seq": seq, "move": [1, 0]}));
    }

    let first = ada.read_until("the first ack", |_, state| state["ack"].as_u64() > Some(1000));
    let last = ada.read_until("the last ack", |_, state| state["ack"] == 1060);
    assert!(last["tick"].as_u64().unwrap() - first["tick"].as_u64().unwrap() >= 60 - 8);
    assert!((ada.position()[0] - start - 10.0).abs() < 0.04);
}

#[test]
fn a_state_holds_only_what_changed_within_the_view_distance() {
    let up = Up::with_game(LEVEL, "");
    let (mut ada, mut bob) = (up.join("r", "ada"), up.join("r", "bob"));
    ada.read_until("bob", |ada, _| ada.entities.len() == 2);

    bob.walk([0.0, 1.0], 1);
    let state = ada.read_until("a change", |_, message| message["entities"][0].is_object());
    assert_eq!(
        state["entities"],
        json!([{"id": bob.welcome["entity"], "position": bob.position()}])
    );
    assert_eq!(ada.next("state")["entities"], json!([]));

    bob.walk([0.0, 1.0], 75);
    ada.read_until("bob to leave the view", |ada, _| ada.entities.len() == 1);
    assert_eq!(bob.entities.len(), 1);
    ada.walk([0.0, 1.0], 30);
    assert_eq!(ada.entities[bob.welcome["entity"].as_str().unwrap()]["player"], "bob");
}

#[test]
fn only_the_next_action_is_processed() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    let action = |id: u64| json!({"type": "action", "id": id, "name": "engine.place", "args": place_at(0, 0, 0)});
    ada.act("engine.place", place_at(0, 0, 0));

    ada.send(action(1));
    ada.send(action(3));
    assert_eq!(ada.next("error")["code"], "action_gap");
    assert_eq!(ada.try_act("fly", json!(null))["code"], "unknown_action");

    let lock = up.site.lock_store();
    (3..=67).for_each(|id| ada.send(action(id)));
    assert_eq!(ada.next("error")["code"], "busy");
    drop(lock);
    ada.answer(66);
    assert_eq!(ada.tiles.len(), 65);
    let again = up.join("r", "ada").welcome;
    assert_eq!(
        (&again["lastAction"], again["outcomes"].as_array().unwrap().len()),
        (&json!(66), 64)
    );
}

#[test]
fn both_encodings_play_and_the_binary_one_is_smaller() {
    let up = Up::start("");
    let [binary, text] = Encoding::ALL.map(|encoding| {
        let mut plan = builders(&up.play.url, 1, 4);
        (plan.encoding, plan.room_prefix) = (encoding, format!("{encoding:?}"));
        let swarm = start_bots(&plan);
        await_progress(&swarm);
        let summary = finish_whole(swarm);
        summary.bytes_per_player_per_sec * summary.seconds
    });
    assert!(binary < text);
    for offer in ["roomd.v2", "roomd.v1", "roomd.v1.json"] {
        let player = Player::connect(
            &up.play,
            "/v1/rooms/r/join?player=ada",
            &[("Sec-WebSocket-Protocol", &format!("later.v9, {offer}"))],
        );
        assert_eq!(player.protocol.as_deref(), Some(offer));
    }
}

#[test]
fn a_join_at_any_moment_of_an_idle_unload_reaches_the_saved_room() {
    let up = Up::with_game(LEVEL, "--set room.idle_ms=30");
    for round in 0..40 {
        let mut ada = up.join("r", "ada");
        assert_eq!(ada.tiles.len(), round);
        ada.act("engine.place", place_at(9, 9, 9));
        drop(ada);
        sleep_ms(40 + 2 * round as u64);
    }
    up.await_sleep("r");

    // And the one moment that luck may miss: while the last save is on its way.
    let ada = up.join("r", "ada");
    let (lock, unloads) = (up.site.lock_store(), up.events("room_unloaded").len());
    drop(ada);
    sleep_ms(300);
    let mut bob = up.connect("r", "bob");
    sleep_ms(100);
    drop(lock);
    bob.next("state");
    assert!(bob.tiles.len() == 40 && unloads > 0);
}

#[test]
fn a_player_who_returns_on_a_new_socket_has_one_entity_and_outlives_the_old_socket() {
    let up = Up::with_game(LEVEL, "--set room.rejoin_ms=200");
    let mut old = up.join("r", "ada");

    let mut new = up.join("r", "ada");

    assert_eq!((&new.welcome["entity"], new.entities.len()), (&old.welcome["entity"], 1));
    assert_eq!(old.closed().0, 4004);
    drop(old);
    new.walk([1.0, 0.0], 30);
    assert_eq!(up.inspect("r")["players"][0]["connected"], true);
}

#[test]
fn a_dropped_player_keeps_the_seat_for_a_while_and_then_gives_it_up() {
    let up = Up::with_game(LEVEL, "--set room.rejoin_ms=3000 --set room.max_players=2");
    let (mut ada, bob) = (up.join("r", "ada"), up.join("r", "bob"));
    ada.read_until("bob", |ada, _| ada.entities.len() == 2);

    drop(bob);

    assert_eq!(up.connect("r", "eve").closed().0, 4002);
    ada.read_until("bob's character to go", |ada, _| ada.entities.len() == 1);
    up.join("r", "eve");
}

#[test]
fn ticks_that_take_20_ms_do_not_stretch_the_step() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    up.room_fault("r", "slow_ticks");
    until("slow ticks", || up.inspect("r")["tickMicros"].as_f64() > Some(15_000.0));
    let admin = up.owner_admin("r");
    // A busy machine may make the room skip. Every step must be either run or counted as skipped.
    let steps = || {
        admin.metric("roomd_tick_duration_seconds_count")
            + admin.metric("roomd_ticks_skipped_total")
    };

    let before = steps();
    let start = std::time::Instant::now();
    ada.walk([1.0, 0.0], 120);
    let due = start.elapsed().as_secs_f64() * 30.0;

    // Sleeping for a whole step after the work would give 0.63.
    assert!(steps() - before >= 0.85 * due, "{} steps of {due}", steps() - before);
}
