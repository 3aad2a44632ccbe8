//! In version 2, other players learn nothing of a game's action.

use super::*;

#[test]
fn only_its_sender_hears_of_an_action_and_no_one_sees_a_gap_in_the_commits() {
    let up = up_with_version(2, "export const place = { editBoard: 'anyone' };", "");
    let mut wolf = up.join("r", "wolf");
    let mut lamb = up.join("r", "lamb");

    // Each player asserts that its commits have no gap.
    for round in 1..=3 {
        assert_eq!(wolf.act("werewolfBite", json!("'lamb'"))["result"], "lamb");
        wolf.act("engine.place", place_at(round, 0, 0));
        wolf.act("werewolfBite", json!("0"));

        let heard = lamb.next("commit");
        assert_eq!((&heard["name"], &heard["seq"]), (&json!("engine.place"), &json!(round)));
        up.signal_owner("r", Signal::SIGKILL);
        assert_eq!(wolf.await_move()["commit"], 3 * round);
        assert_eq!(lamb.await_move()["commit"], round);
    }
    assert_eq!(up.join("r", "late").welcome["commit"], 3);
}

#[test]
fn version_1_tells_everyone_an_actions_name_and_sender_but_not_its_result() {
    let up = up_with("", "");
    let mut lamb = up.join("r", "lamb");
    up.join("r", "wolf").act("werewolfBite", json!("'lamb'"));
    let heard = lamb.next("commit");
    assert_eq!(
        [&heard["name"], &heard["playerId"], &heard["result"]],
        [&json!("werewolfBite"), &json!("wolf"), &Value::Null]
    );
}
