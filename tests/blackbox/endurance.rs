//! Crowds, chaos and a full disk. `cargo bench --bench endurance` runs the first two at full size.

use std::io::Write;

use crate::harness::*;

#[test]
fn idle_sockets_and_joins_that_are_aborted_leave_no_seat_room_or_descriptor_behind() {
    let venue = Venue::open();
    venue.churn_players(0..100);
    venue.await_empty();
    let before = venue.usage().descriptors;

    let idlers = venue.seat_idlers(500);
    venue.churn_players(100..3000);

    until("only the idlers to stay", || venue.0.admin.metric("roomd_edge_sockets") == 500.0);
    drop(idlers);
    venue.await_empty();
    until("the descriptors to be closed", || venue.usage().descriptors <= before);
    venue.0.assert_no_events(&["instance_dead"]);
}

#[test]
fn rooms_that_come_and_go_and_invented_components_add_no_metric_series() {
    let venue = Venue::open();
    venue.churn_rooms(0..50);
    venue.await_empty();
    let before = venue.series();

    venue.churn_rooms(50..400);

    venue.await_empty();
    assert_eq!(venue.reported_samples(), 400.0 * 450.0);
    assert_eq!(venue.series(), before);
}

#[test]
fn kills_freezes_and_drains_that_overlap_lose_nothing_and_close_no_socket() {
    let up = Up::start("--instances 3");
    let swarm = start_bots(&builders(&up.play.url, 6, 4));
    let mut chaos = Chaos::new(1);

    while chaos.faults() < 18 {
        chaos.strike(&up, 2000);
    }

    await_progress(&swarm);
    let summary = finish_whole(swarm);
    assert!(summary.rewelcomes > 24 && summary.closes.is_empty(), "{summary:#?}");
}

#[test]
#[ignore = "needs a small disk to fill; .ci/suites/15-full-disk.sh mounts one"]
fn a_full_disk_is_a_store_outage_that_names_its_cause_and_ends_with_nothing_lost() {
    let disk = tempfile::tempdir_in(std::env::var("ROOMD_TEST_SMALL_DISK").unwrap()).unwrap();
    let site = Site::new().set("store.url", disk.path().join("roomd.db").display());
    let up = site.into_up("");
    let swarm = start_bots(&builders(&up.play.url, 2, 4));
    let mut ada = up.join("bots-0", "ada");
    let owner = up.owner_admin("bots-0");

    let mut ballast = tempfile::tempfile_in(disk.path()).unwrap();
    while ballast.write_all(&[1; 4096]).is_ok() {}

    // The write-ahead log may have room to spare, but not for this.
    let tile = |x| json!({"asset": "a".repeat(60), "position": [x % 100, 100, x / 100]});
    let flood = json!({"tiles": (0..2000).map(tile).collect::<Value>()});
    let mut last = 0;
    until("an outage", || {
        if last < 50 {
            last = ada.send_action("engine.place", flood.clone());
            sleep_ms(250);
        }
        owner.metric("roomd_store_up") == 0.0
    });
    let reason = up.event("store_unavailable")["reason"].clone();
    assert_eq!(reason, "the disk is full");
    last = ada.send_action("engine.place", flood);
    // Several leases long.
    let first = ada.next("state")["tick"].as_u64().unwrap();
    ada.read_until("200 ticks", |_, message| {
        assert!(message["playerId"] != "ada" || message["id"] != last, "it was acknowledged");
        message["tick"].as_u64() > Some(first + 200)
    });

    drop(ballast);

    assert_eq!(ada.answer(last)["type"], "commit");
    up.event("store_recovered");
    up.assert_no_events(&["instance_dead", "room_moved"]);
    up.signal_owner("bots-0", Signal::SIGKILL);
    assert_eq!(ada.await_move()["lastAction"], last);
    let own = ada.tiles.values().filter(|tile| tile["position"][1] == 100.0);
    assert_eq!(own.count() as u64, last * 2000);
    await_progress(&swarm);
    assert!(finish_whole(swarm).closes.is_empty());
}
