//! Streamed terrain, and the rescue of characters that really fall.

use crate::harness::*;

const SLOPE: &str = "
    export const place = { terrain: { kind: 'heightfield' }, viewDistance: 20, walkSpeed: 30 };
    export const heightAt = ({ x, z }) => x / 4 + 3 * Math.sin(z / 5) - 20;";
const QUICK_LADDER: &str = "--set rescue.cooldown_ms=700 --set rescue.self_heal_ms=3000";

/// The ground under a player, from the chunks that it was sent.
fn ground_under(player: &Player) -> Option<f64> {
    let [x, _, z] = player.position();
    let heights = &player.chunks.get(&[x, z].map(|part| (part / 32.0).floor() as i64))?["heights"];
    let ([column, row], (u, v)) =
        ([x, z].map(|part| part.rem_euclid(32.0) as usize), (x - x.floor(), z - z.floor()));
    let at = |dx: usize, dz: usize| heights[(row + dz) * 33 + column + dx].as_f64().unwrap();
    Some(if u + v <= 1.0 {
        at(0, 0) * (1.0 - u - v) + at(1, 0) * u + at(0, 1) * v
    } else {
        at(1, 1) * (u + v - 1.0) + at(1, 0) * (1.0 - v) + at(0, 1) * (1.0 - u)
    })
}

/// Reads until `done`, and asserts all the while that the player is no deeper than `slack`.
#[track_caller]
fn stay_above(player: &mut Player, slack: f64, mut done: impl FnMut(&Value) -> bool) {
    player.read_until("the end of the watch", |player, message| {
        let depth = ground_under(player).map(|ground| ground - player.position()[1]);
        assert!(
            depth.is_none_or(|depth| depth <= slack),
            "{depth:?} under the ground at {:?}",
            player.position()
        );
        message["type"] == "state" && done(message)
    });
}

#[test]
fn characters_walk_and_land_on_seams_corners_and_negative_coordinates() {
    let up = Up::with_game(SLOPE, "");
    let mut ada = up.join("r", "ada");
    assert_eq!(ada.position()[0], 0.5);

    // A metre a tick: onto the corner of four chunks, along a seam, and on through more corners.
    for (direction, ticks) in [
        ([-0.5, -0.5], 1),
        ([0.0, 0.0], 20),
        ([-1.0, 0.0], 64),
        ([0.0, -1.0], 32),
        ([0.0, 0.0], 25),
        ([1.0, 1.0], 90),
    ] {
        let last = (0..ticks)
            .map(|tick| ada.send_input(json!({"move": direction, "jump": tick % 25 == 0})))
            .max();
        stay_above(&mut ada, 0.001, |state| state["ack"].as_u64() == last);
    }

    let sample = ada.chunks[&[-1, 0]]["heights"][33 * 2 + 1].as_f64().unwrap();
    assert!((sample - (-31.0 / 4.0 + 3.0 * 0.4_f64.sin() - 20.0)).abs() <= 0.001);
    assert_eq!(up.owner_admin("r").metric("roomd_chunk_rescues_total"), 0.0);
}

#[test]
fn a_player_who_stays_in_one_chunk_costs_no_generator_call() {
    let up = Up::with_game(SLOPE, "");
    let mut ada = up.join("r", "ada");
    ada.read_until("every chunk in view", |ada, _| ada.chunks.len() == 9);

    ada.walk([0.2, 0.2], 60);

    assert_eq!(up.owner_admin("r").metric("roomd_chunk_builds_total"), 9.0);
}

#[test]
fn a_collider_that_never_lands_escalates_once_and_one_that_lands_ends_the_episode() {
    let up = Up::with_game(SLOPE, QUICK_LADDER);
    let mut ada = up.join("r", "ada");
    let admin = up.owner_admin("r");
    let follower =
        Process::spawn(&mut up.site.command(&format!("logs r --follow --admin {}", up.admin.url)));

    up.room_fault("r", "lose_colliders");

    // Three requests, the escalation, and then one silent retry.
    stay_above(&mut ada, 0.5, |_| admin.metric("roomd_chunk_rebuild_requests_total") >= 4.0);
    let [failed] = &up.room_log("r", "chunk_rescue_remediation_failed")[..] else {
        panic!("not one escalation")
    };
    assert_eq!((&failed["chunk"], &failed["rebuildRequests"]), (&json!([0, 0]), &json!(3)));
    assert_eq!(up.events("chunk_rescue_remediation_failed"), std::slice::from_ref(failed));
    assert_eq!(
        (up.events("chunk_rescue_repeated").len(), admin.metric("roomd_place_rebuilds_total")),
        (1, 1.0)
    );
    until("`roomd logs` to show it", || follower.stdout().contains("self-repair is not working"));
    until("`roomd status` to show it", || {
        let (_, status) = up.site.run(&format!("status --admin {}", up.admin.url));
        status.stdout().contains("fault lose_colliders, players fall through 1 chunk(s)")
    });

    up.room_fault("r", "clear");
    stay_above(&mut ada, 0.5, |_| up.inspect("r")["rescueChunks"] == json!([]));
    assert!((ground_under(&ada).unwrap() - ada.position()[1]).abs() <= 0.001);
}

#[test]
fn a_fault_stays_in_force_across_a_move_and_failed_builds_are_logged_with_their_reason() {
    let up = Up::with_game(SLOPE, QUICK_LADDER);
    let mut ada = up.join("r", "ada");
    up.room_fault("r", "fail_builds");
    let failure = up.event_where("chunk_build_failed", |failure| failure["outcome"] == "error");
    assert!(
        failure["reason"].as_str().unwrap().contains("fail_builds")
            && failure["retryMs"] == 1000
            && failure["attempts"] == 1
    );

    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();

    // The new owner has never known the ground, so it holds the character where it is.
    let held = ada.position();
    ada.walk([1.0, 0.0], 30);
    assert_eq!((ada.position(), ada.chunks.len()), (held, 0));
    assert_ne!(up.inspect("r")["failingChunks"], json!([]));
    up.room_fault("r", "clear");
    ada.read_until("the ground", |ada, _| {
        ground_under(ada).is_some_and(|ground| (ground - ada.position()[1]).abs() <= 0.001)
    });
}

#[test]
fn a_missing_job_pool_raises_one_alarm() {
    let up = Up::with_game(SLOPE, "");
    let mut ada = up.join("r", "ada");

    up.room_fault("r", "remove_job_pool");

    assert!(
        up.event("terrain_jobs_missing")["message"]
            .as_str()
            .unwrap()
            .starts_with("[terrain/server-request]")
    );
    ada.walk([1.0, 0.0], 90);
    assert!(ada.position()[0] < 64.0, "it has walked onto ground that no one built");
    assert_eq!(up.events("terrain_jobs_missing").len(), 1);
}

#[test]
fn a_generator_that_throws_or_never_ends_fails_only_its_own_chunks() {
    let game = "
        export const place = { terrain: { kind: 'heightfield' }, viewDistance: 20 };
        export function heightAt({ x, z }) {
            if (x === 40 && z === 40) throw new Error('a hole in the map');
            while (x === -20 && z === -20);
            return 1;
        }";
    let up = Up::with_game(game, "");
    let mut ada = up.join("r", "ada");

    for (chunk, outcome, reason) in [
        ([1, 1], "error", "game.js:4: Error: a hole in the map"),
        ([-1, -1], "stuck", "out of time"),
    ] {
        let failure =
            up.event_where("chunk_build_failed", |failure| failure["chunk"] == json!(chunk));
        assert!(
            failure["outcome"] == outcome && failure["reason"].as_str().unwrap().contains(reason),
            "{failure}"
        );
    }
    ada.read_until("the other chunks", |ada, _| ada.chunks.len() == 7);
    up.assert_no_events(&["worker_stalled", "worker_death"]);
}
