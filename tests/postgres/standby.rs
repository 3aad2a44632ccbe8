//! A primary with a synchronous standby, through the worst of its days.

use std::time::{Duration, Instant};

use crate::harness::*;
use crate::server::Postgres;

const WAITING_COMMITS: &str = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

/// A primary, its synchronous standby, and a site whose URL names both.
fn pair() -> (Postgres, Postgres, Site) {
    let primary = Postgres::start();
    let standby = primary.start_standby();
    // With this, the server by itself would acknowledge without the standby.
    primary.sql("ALTER SYSTEM SET synchronous_commit = local");
    primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'");
    primary.sql("SELECT pg_reload_conf()");
    until("the standby", || primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync");
    let url = format!(
        "postgres://postgres@127.0.0.1:{},127.0.0.1:{}/postgres",
        primary.port, standby.port
    );
    (primary, standby, Site::new().set("store.url", url))
}

/// The room ticks, and the player hears of no new tile.
#[track_caller]
fn assert_unacknowledged(player: &mut Player, seconds: u64) {
    let (start, tiles) = (Instant::now(), player.tiles.len());
    while start.elapsed() < Duration::from_secs(seconds) {
        player.walk([0.0, 0.0], 10);
    }
    assert_eq!(player.tiles.len(), tiles);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_acknowledged_is_lost_as_the_standby_stops_the_primary_restarts_and_freezes_and_the_standby_takes_over()
 {
    let (primary, standby, site) = pair();
    let (instances, edge) = ([site.instance(""), site.instance("")], site.edge(""));
    let swarm = start_bots(&builders(&edge.play.url, 2, 2));
    let mut ada = edge.join("r", "ada");
    ada.act("engine.place", place_at(1, 0, 0));
    await_progress(&swarm);

    standby.order("crash");
    ada.send_action("engine.place", place_at(2, 0, 0));
    until("a commit to wait", || primary.sql(WAITING_COMMITS) != "0");
    assert_unacknowledged(&mut ada, 8);
    let acknowledged = swarm.summary().actions_committed;

    // The waiting saves are now visible, though the standby has none of them.
    primary.order("crash");
    primary.order("up");
    until("a retry to wait", || primary.sql(WAITING_COMMITS) != "0");
    assert_unacknowledged(&mut ada, 8);
    assert_eq!(swarm.summary().actions_committed, acknowledged);
    edge.assert_no_events(&["instance_dead", "room_moved"]);

    standby.order("promote");
    primary.order("freeze");

    // If one instance finds the new primary long before the other, the room moves to it.
    ada.read_until("the second tile", |player, message| {
        player.tiles.len() == 2 || message["type"] == "state" && player.welcome["epoch"] != 1
    });
    await_progress(&swarm);
    assert!(finish_whole(swarm).closes.is_empty());
    // Only the new primary can tell these what the room holds.
    drop((instances, edge));
    let (_instance, edge) = (site.instance(""), site.edge(""));
    assert_eq!(edge.join("r", "late").tiles, ada.tiles);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_whose_wait_for_the_standby_is_cancelled_is_not_acknowledged_until_the_standby_is_back()
{
    let (primary, standby, site) = pair();
    let up = site.into_up("--instances 1 --spares 0");
    let mut ada = up.join("r", "ada");

    standby.order("crash");
    let id = ada.send_action("engine.place", place_at(1, 0, 0));
    for _ in 0..5 {
        until("a commit to wait", || primary.sql(WAITING_COMMITS) != "0");
        primary.sql(
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'",
        );
        assert_unacknowledged(&mut ada, 1);
    }
    standby.order("up");

    assert_eq!(ada.answer(id)["seq"], 1);
    up.assert_no_events(&["instance_dead", "room_moved", "room_store_failed"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_webhook_does_not_leave_before_the_standby_has_its_save() {
    let ((primary, standby, site), backend) = (pair(), Backend::start(Manner::status(200)));
    let up = site.with_post_office(&backend).into_up("game --instances 1 --spares 0");
    let mut ada = up.join("r", "ada");
    ada.act("count", json!({}));

    standby.order("crash");
    ada.send_action("sendNext", json!({}));
    // A commit whose wait is cancelled is visible, though only the primary has it.
    until("the message to be visible", || {
        primary.sql(
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'",
        );
        primary.sql("SELECT count(*) FROM mail") == "1"
    });
    assert_unacknowledged(&mut ada, 2);
    assert_eq!(backend.count(), 0);
    standby.order("up");

    until("the webhook", || backend.messages() == json!([2]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_url_whose_first_host_is_a_standby_finds_the_writer() {
    let (primary, standby, _) = pair();
    let url = format!(
        "postgres:///postgres?user=postgres&host=127.0.0.1,127.0.0.1&port={},{}",
        standby.port, primary.port
    );
    let up = Site::new().set("store.url", url).into_up("--instances 1 --spares 0");
    up.join("r", "ada").act("engine.place", place_at(1, 0, 0));
    up.assert_no_events(&["store_unavailable"]);
}
