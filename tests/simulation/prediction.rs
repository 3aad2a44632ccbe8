//! A real client's prediction against a real room.

use std::time::Duration;

use room_client::Misprediction;
use serde_json::json;

use crate::machine::game;
use crate::solo::{Solo, TICK};

fn walker(misprediction: Option<Misprediction>, round_trip: Duration) -> Solo {
    let mut solo = Solo::new(game("
        export const place = { terrain: { kind: 'heightfield' }, viewDistance: 32 };
        export const heightAt = ({ x, z }) => Math.sin(x / 3) + Math.cos(z / 4);
        export const onAction = (player, name, position) => void (player.character.position = position);"));
    let client = solo.join();
    client.session.mispredict(misprediction);
    client.round_trip = round_trip;
    solo
}

/// In circles, so that the terrain's memory stays the same too.
fn circle(solo: &mut Solo, seconds: u64) {
    for _ in 0..seconds * 30 {
        let yaw = solo.now.as_secs_f64() % std::f64::consts::TAU;
        solo.clients[0].controls = room_client::Controls {
            movement: [yaw.sin(), yaw.cos()],
            yaw: Some(yaw),
            jump: yaw < 0.1,
            data: None,
        };
        solo.tick();
    }
}

#[test]
fn an_honest_client_and_one_that_negates_every_rotation_book_no_mismatch() {
    for misprediction in [None, Some(Misprediction::NegatedRotation)] {
        let mut solo = walker(misprediction, Duration::from_millis(200));
        circle(&mut solo, 130);
        let stats = solo.clients[0].session.prediction();
        assert!(stats.samples > 3000 && stats.mismatches == 0, "{stats:?}");
        assert!(solo.events("resim_telemetry").is_empty());
    }
}

#[test]
fn a_value_that_is_wrong_again_and_again_while_the_rooms_stands_still_is_drift() {
    let mut solo = walker(Some(Misprediction::Rotation), TICK * 2);
    solo.clients[0].controls.yaw = Some(1.0);

    solo.run_for(65);

    assert_eq!(solo.events("resim_telemetry")[0]["driftPct"], 100.0);
}

#[test]
fn a_teleport_is_one_push_and_is_never_deferred() {
    let mut solo = walker(None, TICK * 40);
    circle(&mut solo, 5);

    solo.clients[0].session.act("teleport", json!([9, 5, 9])).unwrap();
    circle(&mut solo, 60);

    let stats = solo.clients[0].session.prediction();
    assert_eq!((stats.mismatches, stats.corrections, stats.deferrals), (1, 1, 0));
    assert_eq!(solo.events("resim_telemetry")[0]["pushPct"], 100.0);
}

#[test]
fn a_constant_full_length_storm_replays_at_most_7_percent_and_drops_no_correction() {
    let mut solo = walker(Some(Misprediction::Position), TICK * 44);
    circle(&mut solo, 10);
    let before = solo.clients[0].session.prediction();

    circle(&mut solo, 300);

    let after = solo.clients[0].session.prediction();
    let (mismatches, replayed) =
        (after.mismatches - before.mismatches, after.replayed_ticks - before.replayed_ticks);
    assert!(
        mismatches > 8900 && replayed / (after.corrections - before.corrections) >= 44,
        "not a full storm: {after:?}"
    );
    assert!(replayed as f64 <= 0.07 * (mismatches * 45) as f64, "{after:?}");
    assert!(after.deferrals > 0 && after.mismatches - after.settled <= 15, "{after:?}");

    solo.clients[0].session.mispredict(None);
    circle(&mut solo, 5);
    let healed = solo.clients[0].session.prediction();
    circle(&mut solo, 5);
    assert_eq!(
        (healed.settled, solo.clients[0].session.prediction().mismatches),
        (healed.mismatches, healed.mismatches)
    );
}

#[test]
fn beyond_the_replay_window_the_servers_state_is_adopted() {
    let mut solo = walker(Some(Misprediction::Position), TICK * 55);
    circle(&mut solo, 5);
    let before = solo.clients[0].session.prediction();

    circle(&mut solo, 10);

    let after = solo.clients[0].session.prediction();
    assert_eq!((after.replayed_ticks, after.deferrals), (before.replayed_ticks, before.deferrals));
    assert!(
        after.corrections > before.corrections + 250 && after.settled == after.mismatches,
        "{after:?}"
    );
}

#[test]
fn a_slow_client_that_always_mismatches_is_capped_keeps_flat_memory_and_is_recorded_once() {
    let mut solo = walker(Some(Misprediction::Position), Duration::from_millis(200));
    solo.clients[0].ticks_per_frame = 3;
    circle(&mut solo, 130);

    let heap = allocation_counter::measure(|| circle(&mut solo, 400));

    // The test itself keeps seven more telemetry lines.
    assert!(heap.bytes_current < 64 * 1024, "{heap:?}");
    let stats = solo.clients[0].session.prediction();
    assert!(stats.mismatches > 5000 && stats.replayed_ticks <= 3 * 30 * 531 + 135, "{stats:?}");
    let [recording] = solo.events("resim_recording")[..] else { panic!("not one recording") };
    assert_eq!(
        (&recording["at"], &recording["worstClients"][0]["playerId"]),
        (&json!(120), &json!("p0"))
    );
}

#[test]
fn a_replay_allocates_nothing() {
    let allocations = [None, Some(Misprediction::Position)].map(|misprediction| {
        let mut solo = walker(misprediction, TICK * 2);
        circle(&mut solo, 20);
        let count = allocation_counter::measure(|| circle(&mut solo, 5)).count_total;
        (count, solo.clients[0].session.prediction().corrections)
    });
    assert!(allocations[1].1 > 600 && allocations[1].0 <= allocations[0].0 + 10, "{allocations:?}");
}

#[test]
fn with_a_games_own_move_the_client_follows_the_room_and_books_no_mismatch() {
    let mut solo = Solo::new(game("
        export const place = { terrain: { kind: 'heightfield' }, viewDistance: 32 };
        export const move = (body, input, world, dt) => world.walk(body, [9 * input.move[0], 0], dt);"));
    let client = solo.join();
    client.round_trip = TICK * 4;
    client.controls.movement = [1.0, 0.0];
    solo.run_for(2);

    let session = &solo.clients[0].session;
    let drawn = session.position(session.welcome().unwrap().entity.unwrap(), solo.now).unwrap();
    assert!((14.0..=solo.position(0)[0]).contains(&drawn[0]), "{drawn:?}");
    assert_eq!(session.prediction().samples, 0);
}
