//! Nothing that a crash can take back is published.

use super::*;

const GAME: &str = "
    export const onCommand = (player, name, args, room) => room.setTimer(name, 1, { data: player.id });
    export function onTimer(name, id, room) {
        console.log('the timer ran');
        if (name === 'close') room.close({ winner: Math.random() });
        else room.kick(room.players.find((player) => player.id === id), 'cheating');
    }";

/// Has the timer run while nothing can be saved, and then kills the instance.
fn run_timer_and_crash(up: &Up, player: &mut Player, name: &str) {
    let owner = up.owner("r");
    let lock = up.site.lock_store();
    player.send(json!({"type": "command", "name": name}));
    up.event("script_log");
    kill(owner["pid"].as_u64().unwrap() as u32, Signal::SIGKILL);
    up.event("instance_exited");
    drop(lock);
}

#[test]
fn a_match_has_one_result_whenever_its_instance_is_killed() {
    let up = up_with(GAME, "");
    let mut ada = up.join("r", "ada");
    run_timer_and_crash(&up, &mut ada, "close");
    ada.await_move();
    up.assert_no_events(&["room_closed"]);

    let owner = up.owner("r");
    ada.send(json!({"type": "command", "name": "close"}));
    let result = up.event("room_closed")["result"].take();
    kill(owner["pid"].as_u64().unwrap() as u32, Signal::SIGKILL);

    assert_eq!((ada.closed().0, up.connect("r", "ada").closed().0), (4005, 4005));
    assert_eq!(up.events("room_closed").len(), 1);
    assert_eq!(
        Vec::from_iter(up.room_log("r", "room_closed").iter().map(|line| &line["result"])),
        [&result]
    );
}

#[test]
fn a_kick_that_a_crash_takes_back_is_never_heard_of() {
    let up = up_with(GAME, "");
    let mut ada = up.join("r", "ada");
    run_timer_and_crash(&up, &mut ada, "kick");
    ada.await_move();

    ada.send(json!({"type": "command", "name": "kick"}));

    assert_eq!(ada.closed(), (4007, "cheating".into()));
}
