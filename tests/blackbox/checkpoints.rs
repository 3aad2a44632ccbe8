//! One room's data in an operator's hands: checkpoints, rewinding, its state, and restoring it alone.

use crate::harness::*;

const BANK: &str = "export const place = { editBoard: 'anyone' };
    export function onAction(player, name, args, room) {
        return (room.state.coins = (room.state.coins ?? 0) + args);
    }";

fn earn(player: &mut Player, coins: i64) -> Value {
    player.act("earn", json!(coins))["result"].take()
}

fn take_checkpoint(up: &Up, room: &str) -> Value {
    up.admin.post(&format!("/v1/rooms/{room}/checkpoints"), json!({})).json()
}

#[test]
fn a_rewind_keeps_sockets_open_outlasts_a_kill_and_can_be_undone() {
    let up = Up::with_game(BANK, "");
    let mut ada = up.join("r", "ada");
    earn(&mut ada, 1);
    ada.act("engine.place", place_at(1, 0, 0));
    let (first, tiles) = (ada.welcome.clone(), ada.tiles.clone());
    let checkpoint = take_checkpoint(&up, "r");
    earn(&mut ada, 10);
    ada.act("engine.place", place_at(2, 0, 0));

    let rewound = up.admin.post("/v1/rooms/r/rewind", checkpoint).json();

    let second = ada.await_move();
    assert_ne!(second["incarnation"], first["incarnation"]);
    assert_eq!((earn(&mut ada, 100), &ada.tiles), (json!(101), &tiles));
    up.signal_owner("r", Signal::SIGKILL);
    assert_eq!(ada.await_move()["incarnation"], second["incarnation"]);
    assert_eq!(earn(&mut ada, 0), 101);

    up.shell(&format!("rewind r {} --yes", rewound["replacedCheckpointId"]));
    ada.await_move();
    assert_eq!((earn(&mut ada, 0), ada.tiles.len()), (json!(11), 2));
    assert_eq!(up.room_log("r", "room_rewritten").len(), 2);
}

#[test]
fn bots_play_on_through_rewinds_without_a_closed_socket() {
    let up = Up::with_game(BANK, "");
    let plan = builders(&up.play.url, 1, 3);
    let swarm = start_bots(&plan);
    let room = format!("{}0", plan.room_prefix);
    await_progress(&swarm);
    let checkpoint = take_checkpoint(&up, &room);

    for _ in 0..2 {
        await_progress(&swarm);
        up.admin.order(&format!("/v1/rooms/{room}/rewind"), checkpoint.clone());
    }

    await_progress(&swarm);
    let summary = swarm.summary();
    assert!(summary.closes.is_empty() && summary.rewelcomes == 6, "{summary:#?}");
}

#[test]
fn the_state_of_a_sleeping_room_is_read_and_written_and_only_with_consent() {
    let up = Up::with_game(BANK, "--set room.idle_ms=0 --set room.rejoin_ms=0");
    earn(&mut up.join("r", "ada"), 5);
    until("the room to sleep", || up.room("r")["instanceId"].is_null());
    let refusal = |words: &str| {
        let (code, process) = up.site.run(&format!("{words} --admin {}", up.admin.url));
        assert_ne!(code, Some(0), "{words}");
        process.stderr()
    };
    up.site.write("mended.json", "\u{feff}{\r\n  \"coins\": 70\r\n}\r\n");
    up.site.write("broken.json", "{coins: 70}");
    up.site.write("number.json", "70");

    let unasked = refusal("state r --write mended.json");
    assert!(unasked.contains("This replaces") && unasked.contains("--yes"), "{unasked}");
    assert!(refusal("state r --write broken.json --yes").contains("line 1"));
    assert!(refusal("state r --write number.json --yes").contains("an object or an array"));
    up.site.write("wrapped.json", up.shell("state r --json"));
    assert!(refusal("state r --write wrapped.json --yes").contains("output of --json"));
    assert!(refusal("state absent --write mended.json --yes").contains("absent"));
    assert!(refusal("rewind r 99 --yes").contains("no checkpoint 99"));
    assert_eq!(up.state("r"), json!({"coins": 5}));

    up.shell("state r --write mended.json --yes");

    assert_eq!(earn(&mut up.join("r", "ada"), 1), 71);
    assert_eq!(up.checkpoints("r").len(), 1);
}

#[test]
fn interval_checkpoints_stop_at_their_count_and_spare_the_operators() {
    let up = Up::with_game(BANK, "--set checkpoints.interval_ms=1000 --set checkpoints.keep=2");
    let mut ada = up.join("r", "ada");
    earn(&mut ada, 1);
    let own = take_checkpoint(&up, "r");
    let mut seen = std::collections::BTreeSet::new();

    until("four checkpoints to have been taken", || {
        earn(&mut ada, 1);
        seen.extend(up.checkpoints("r").iter().map(|one| one["checkpointId"].as_u64()));
        seen.len() >= 4
    });
    // A save takes a checkpoint, and the fold that follows it removes the surplus.
    until("the fold", || up.checkpoints("r").len() < seen.len());

    let reasons = Vec::from_iter(up.checkpoints("r").iter().map(|one| one["reason"].clone()));
    assert_eq!(reasons, ["interval", "interval", "operator"]);
    up.admin.order("/v1/rooms/r/rewind", own);
    assert_eq!(up.state("r"), json!({"coins": 1}));
}

#[test]
fn one_room_is_restored_from_a_backup_while_the_others_play_on() {
    let up = Up::with_game(BANK, "");
    let mut players = ["r", "other", "deleted"].map(|room| up.join(room, "ada"));
    players.iter_mut().for_each(|ada| drop(earn(ada, 1)));
    assert_eq!(up.site.run("backup saved").0, Some(0));
    players.iter_mut().for_each(|ada| drop(earn(ada, 10)));
    up.shell("delete deleted");
    let [mut ada, mut other, _] = players;

    for room in ["r", "deleted"] {
        assert_eq!(up.site.run(&format!("restore saved --room {room}")).0, Some(0));
    }

    ada.await_move();
    let mut returned = up.join("deleted", "ada");
    assert_eq!([earn(&mut ada, 0), earn(&mut returned, 0), earn(&mut other, 0)], [1, 1, 11]);
    assert_eq!(other.welcome["epoch"], 1);
    assert_eq!(up.room_log("r", "room_rewritten")[0]["how"], "restore");
    let (code, absent) = up.site.run("restore saved --room absent");
    assert!(code == Some(1) && absent.stderr().contains("absent"), "{}", absent.stderr());
}
