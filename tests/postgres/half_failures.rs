//! A database that works, but not for everyone.

use std::process::{Command, Stdio};

use crate::harness::*;
use crate::server::Postgres;

/// An instance whose only way to the database is a relay.
fn instance_behind_relay(postgres: &Postgres, site: &Site) -> (Instance, Relay) {
    let relay = Relay::to(&format!("127.0.0.1:{}", postgres.port));
    let url = format!("postgres://postgres@127.0.0.1:{}/postgres", relay.port);
    (site.instance(&format!("--store {url}")), relay)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_instance_that_alone_loses_the_store_gives_up_its_rooms_and_exits() {
    let postgres = Postgres::start();
    let site = postgres.site();
    let ((mut cut_off, relay), edge) = (instance_behind_relay(&postgres, &site), site.edge(""));
    let swarm = start_bots(&builders(&edge.play.url, 2, 2));
    let heir = site.instance("");
    edge.await_ready(2);

    relay.hold();

    assert_eq!(edge.event("instance_dead")["reason"], "store_lost");
    let moved = edge.event("room_moved");
    assert_eq!((&moved["to"], &moved["reason"]), (&json!(heir.id), &json!("store_lost")));
    assert_eq!(cut_off.wait(), Some(74));
    // Its last writes arrive only now.
    relay.release();
    await_progress(&swarm);
    assert!(finish_whole(swarm).closes.is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn when_every_instance_loses_the_store_and_the_edge_does_not_they_are_unready_and_nothing_moves() {
    let postgres = Postgres::start();
    let site = postgres.site();
    let instances = [(); 2].map(|()| instance_behind_relay(&postgres, &site));
    let edge = site.edge("");
    let swarm = start_bots(&builders(&edge.play.url, 2, 2));

    instances.iter().for_each(|(_, relay)| relay.hold());
    sleep_ms(12_000);
    for (instance, relay) in &instances {
        assert_eq!(instance.admin.get("/readyz").json()["reason"], "it cannot write to the store");
        relay.release();
    }

    await_progress(&swarm);
    assert_eq!(finish_whole(swarm).rewelcomes, 0);
    edge.assert_no_events(&["instance_dead", "room_moved"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_that_someone_keeps_locked_hold_up_their_own_rooms_and_kill_no_instance() {
    let postgres = Postgres::start();
    let site = postgres.site().set("failover.hold_ms", 600_000).set("edge.silence_ms", 600_000);
    let up = site.into_up("--instances 1 --spares 1");
    let swarm = start_bots(&builders(&up.play.url, 2, 2));
    let mut players = ["locked-1", "locked-2"].map(|room| up.join(room, "ada"));
    let sql = "BEGIN; SELECT FROM rooms WHERE id LIKE 'locked-%' FOR UPDATE; SELECT pg_sleep(600)";
    let mut psql = Command::new("psql");
    psql.args([&postgres.url, "-c", sql]).stdout(Stdio::null()).stderr(Stdio::null());
    let mut locker = psql.spawn().unwrap();
    let sleeper = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    until("the locks", || postgres.sql(&format!("SELECT count(*) {sleeper}")) == "1");

    players.iter_mut().for_each(|ada| _ = ada.send_action("engine.place", place_at(1, 0, 0)));

    // The owner gives each room up, and then both instances fail to claim it.
    until("every failure", || {
        let failures = up.events("room_store_failed");
        failures.iter().filter(|failure| failure["operation"] == "claim").count() == 4
    });
    await_progress(&swarm);
    assert_eq!(swarm.summary().rewelcomes, 0);
    up.assert_no_events(&["store_unavailable", "instance_dead"]);

    // Nor do their pins keep the other rooms of a dead instance from moving.
    up.signal_owner("bots-0", Signal::SIGKILL);
    up.event_where("room_moved", |moved| moved["roomId"] == "bots-0");
    postgres.sql(&format!("SELECT pg_cancel_backend(pid) {sleeper}"));
    locker.wait().unwrap();
    for ada in &mut players {
        assert_eq!(ada.await_move()["lastAction"], 0);
    }
    assert!(finish_whole(swarm).closes.is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_save_changes_no_index_of_rooms() {
    let postgres = Postgres::start();
    let up = postgres.site().into_up("--instances 1 --spares 0");
    let mut ada = up.join("r", "ada");
    let count = |column| -> u64 {
        let sql = format!("SELECT {column} FROM pg_stat_user_tables WHERE relname = 'rooms'");
        postgres.sql(&sql).parse().unwrap()
    };

    until("forty updates", || {
        ada.act("engine.place", place_at(0, 0, 0));
        count("n_tup_upd") > 40
    });

    // The claim changes the owner, which is indexed.
    assert!(count("n_tup_upd - n_tup_hot_upd") <= 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn with_the_store_half_a_second_away_every_room_comes_back_from_a_kill() {
    let postgres = Postgres::start();
    let near = postgres.site();
    let (victim, edge) = (near.instance(""), near.edge(""));
    let mut players = Vec::from_iter((0..20).map(|room| edge.join(&format!("r{room}"), "ada")));
    let address = format!("127.0.0.1:{}", postgres.port);
    let relay = Relay::with_round_trip(&address, std::time::Duration::from_millis(500));
    let _heir =
        near.instance(&format!("--store postgres://postgres@127.0.0.1:{}/postgres", relay.port));
    edge.await_ready(2);

    victim.signal(Signal::SIGKILL);

    for player in &mut players {
        assert_eq!(player.await_move()["epoch"], 2);
    }
    players[0].act("engine.place", place_at(1, 2, 3));
    assert_eq!(edge.events("instance_dead").len(), 1);
}
