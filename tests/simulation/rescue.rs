//! The rescue ladder and the backoff of builds, at their real pace.

use link::save::RoomFault;
use rooms::JobFailure;

use crate::machine::game;
use crate::solo::Solo;

const GROUND: f64 = 3.0;

fn falling_player(fault: RoomFault) -> Solo {
    let mut solo = Solo::new(game(
        "export const place = { terrain: { kind: 'heightfield' }, viewDistance: 1 }, heightAt = () => 3;",
    ));
    solo.join();
    solo.store.set_fault(&solo.room, fault).unwrap();
    solo
}

/// The seconds in which a figure rose, over the next `seconds`, with the player contained throughout.
fn watch(solo: &mut Solo, seconds: u64, figure: impl Fn(&Solo) -> u64) -> Vec<f64> {
    let mut rises = Vec::new();
    for _ in 0..seconds * 30 {
        let before = figure(solo);
        solo.tick();
        assert!(solo.position(0)[1] >= GROUND - 0.5, "the player is at {:?}", solo.position(0));
        rises.extend((figure(solo) > before).then_some(solo.now.as_secs_f64()));
    }
    rises
}

fn gaps(times: &[f64]) -> Vec<u64> {
    times.windows(2).map(|pair| (pair[1] - pair[0] + 0.01) as u64).collect()
}

fn requests(solo: &Solo) -> u64 {
    solo.machine.metrics.chunk_rebuild_requests_total.get()
}

#[test]
fn an_hour_with_a_collider_that_never_lands() {
    let mut solo = falling_player(RoomFault::LoseColliders);

    let requested = watch(&mut solo, 3600, requests);

    // Three requests, a cooldown that ends in the escalation, and then one every ten minutes.
    assert_eq!(gaps(&requested), [10, 10, 610, 600, 600, 600, 600]);
    let [failed] = solo.events("chunk_rescue_remediation_failed")[..] else {
        panic!("not one escalation")
    };
    assert!(
        failed["rebuildRequests"] == 3
            && failed["at"].as_f64() >= Some(requested[2].floor() + 10.0)
    );
    assert_eq!(solo.machine.metrics.place_rebuilds_total.get(), 1);
    let warned: Vec<_> = solo
        .events("chunk_rescue_repeated")
        .iter()
        .map(|warning| warning["at"].as_f64().unwrap())
        .collect();
    assert!(warned.len() == 60 && gaps(&warned).iter().all(|gap| *gap >= 60), "{warned:?}");
}

#[test]
fn a_rebuild_that_lands_ends_the_episode() {
    let mut solo = falling_player(RoomFault::LoseColliders);
    assert_eq!(watch(&mut solo, 25, requests).len(), 3);

    solo.store.set_fault(&solo.room, RoomFault::Clear).unwrap();
    solo.run_for(1);

    assert_eq!(
        watch(&mut solo, 11, |solo| solo.machine.metrics.chunk_rescues_total.get()).len(),
        0
    );
    assert_eq!(solo.position(0)[1], GROUND);
    // The next episode starts from the first rung.
    solo.store.set_fault(&solo.room, RoomFault::LoseColliders).unwrap();
    assert_eq!(watch(&mut solo, 25, requests).len(), 3);
    assert_eq!(
        (
            solo.events("chunk_rescue_repeated").len(),
            solo.events("chunk_rescue_remediation_failed").len()
        ),
        (2, 0)
    );
}

#[test]
fn chunks_that_escalate_together_share_one_place_rebuild() {
    let mut solo = falling_player(RoomFault::Clear);
    solo.join();
    solo.store.set_fault(&solo.room, RoomFault::LoseColliders).unwrap();

    solo.run_for(40);

    assert_eq!(
        (
            solo.events("chunk_rescue_remediation_failed").len(),
            solo.machine.metrics.place_rebuilds_total.get()
        ),
        (2, 1)
    );
}

#[test]
fn a_chunk_that_always_fails_is_retried_ever_more_slowly_and_logged_once_a_minute() {
    let mut solo = Solo::new(game(
        "
        export const place = { terrain: { kind: 'heightfield' }, viewDistance: 1 };
        export const heightAt = ({ x, z }) => (x === 50 && z === 50 ? NaN : 3);",
    ));
    solo.join();

    let failed = watch(&mut solo, 250, |solo| {
        solo.machine.metrics.chunk_builds_total.with_label_values(&["error"]).get()
    });

    // The first failure came while the player joined, a second before these.
    assert!(failed[0] < 1.7);
    assert_eq!(gaps(&failed), [2, 4, 8, 16, 32, 60, 60, 60]);
    let logged: Vec<_> = solo
        .events("chunk_build_failed")
        .iter()
        .map(|line| [&line["attempts"], &line["retryMs"]].map(|n| n.as_u64().unwrap()))
        .collect();
    assert_eq!(logged, [[1, 1000], [7, 60_000], [8, 60_000], [9, 60_000], [10, 60_000]]);
}

#[test]
fn a_generator_that_fails_everywhere_logs_three_lines_a_minute() {
    let mut solo = Solo::new(game(
        "export const place = { terrain: { kind: 'heightfield' } }, heightAt = () => NaN;",
    ));
    solo.join();

    solo.run_for(50);
    assert!(solo.machine.host.inspect(&solo.room).unwrap().failing_chunks.len() > 3);
    assert_eq!(solo.events("chunk_build_failed").len(), 3);
    solo.run_for(60);
    assert_eq!(solo.events("chunk_build_failed").len(), 6);
}

#[test]
fn a_rebuild_request_respects_a_failing_jobs_backoff() {
    let mut solo = falling_player(RoomFault::FailBuilds);

    let failed = watch(&mut solo, 30, |solo| {
        solo.machine.metrics.chunk_builds_total.with_label_values(&["error"]).get()
    });

    assert_eq!((gaps(&failed), requests(&solo)), (vec![1, 2, 4, 8], 3));
}

#[test]
fn a_tilemap_keeps_at_most_1024_by_1024_cells() {
    let mut solo = Solo::new(game(
        "export const place = { terrain: { kind: 'tilemap' }, viewDistance: 64, walkSpeed: 50 };",
    ));
    solo.join().controls.movement = [1.0, 0.0];

    solo.run_for(170);

    let resident = solo.machine.host.inspect(&solo.room).unwrap().chunks;
    assert!(
        solo.position(0)[0] > 8000.0 && (4000..=4096).contains(&resident),
        "{resident} chunks at {:?}",
        solo.position(0)
    );
}

#[test]
fn a_job_that_is_canceled_never_answered_or_overtaken_says_so_and_is_tried_again() {
    let hold_rebuild = |after_seconds| {
        let mut solo = falling_player(RoomFault::LoseColliders);
        solo.run_for(after_seconds);
        solo.machine.held_jobs = Some(Vec::new());
        solo.run_for(12);
        let job = solo.machine.held_jobs.take().unwrap().remove(0);
        (solo, job)
    };

    let (mut canceled, job) = hold_rebuild(0);
    canceled
        .machine
        .host
        .handle_job(job.fail(JobFailure::Canceled("the queue is full".into())), canceled.now);
    let (mut stuck, _lost) = hold_rebuild(0);
    stuck.run_for(19);
    // The third request is still running when the place is rebuilt.
    let (mut stale, job) = hold_rebuild(20);
    stale.machine.run_job(job, stale.now);

    for (mut solo, outcome) in [(canceled, "canceled"), (stuck, "stuck"), (stale, "stale")] {
        let failing =
            |solo: &Solo| solo.machine.host.inspect(&solo.room).unwrap().failing_chunks.len();
        assert_eq!(failing(&solo), 1, "{outcome}");
        solo.run_for(if outcome == "stale" { 32 } else { 2 });
        assert_eq!(
            (&solo.events("chunk_build_failed")[0]["outcome"], failing(&solo)),
            (&outcome.into(), 0)
        );
    }
}
