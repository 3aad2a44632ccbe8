//! Two edges over one fleet, and a database that goes away.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::harness::*;
use crate::server::Postgres;

const TROUBLE: [&str; 3] = ["instance_dead", "room_moved", "worker_death"];

/// Its `game` has no terrain and so no characters, which an unoptimised build on a busy machine
/// could not move for a crowd.
fn crowded_site(postgres: &Postgres) -> Site {
    let site = postgres.site().set("app.id", "sandbox").set("heartbeat.stall_ms", 30_000);
    site.write("game/game.js", "export const apiVersion = 1; export const place = {tickRate: 5};");
    site
}

#[test]
#[ignore = "needs PostgreSQL"]
fn through_twenty_seconds_without_the_database_rooms_tick_and_actions_complete_once() {
    let postgres = Postgres::start();
    // A server that would lose acknowledged saves in the crash, if it were left to.
    postgres.sql("ALTER DATABASE postgres SET synchronous_commit = off");
    let site = postgres.site();
    let (instances, edges) =
        ([site.instance(""), site.instance("")], [site.edge(""), site.edge("")]);
    let swarm = start_bots(&builders(&edges[1].play.url, 2, 2));
    let mut ada = edges[0].join("r", "ada");
    await_progress(&swarm);
    ada.act("engine.place", place_at(0, 0, 0));

    postgres.order("crash");
    let (start, ids) =
        (Instant::now(), [1, 2, 3].map(|x| ada.send_action("engine.place", place_at(x, 0, 0))));
    while start.elapsed() < Duration::from_secs(20) {
        ada.walk([0.0, 0.0], 10);
    }
    assert_eq!(ada.tiles.len(), 1);
    assert_eq!(edges[0].admin.get("/readyz").status, 200);
    postgres.order("up");

    assert_eq!(ids.map(|id| ada.answer(id)["seq"].clone()), [2, 3, 4]);
    await_progress(&swarm);
    let summary = finish_whole(swarm);
    assert!(summary.closes.is_empty() && summary.rewelcomes == 0, "{summary:#?}");
    assert_eq!(edges[1].join("r", "late").tiles, ada.tiles);
    for process in
        instances.iter().map(|one| &one.process).chain(edges.iter().map(|one| &one.process))
    {
        process.event("store_recovered");
        process.assert_no_events(&TROUBLE);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_instance_that_freezes_inside_a_save_loses_its_rooms_and_exits_when_it_wakes() {
    let postgres = Postgres::start();
    let site = postgres.site();
    let (mut sleeper, edges) = (site.instance(""), [site.edge(""), site.edge("")]);
    let (mut ada, mut bob) = (edges[0].join("r", "ada"), edges[1].join("r", "bob"));
    ada.act("engine.place", place_at(1, 0, 0));
    let _heir = site.instance("");
    // Holds a save, with its room's row locked, until the saver has been frozen in it.
    postgres.sql(
        "CREATE TABLE frozen (yes BOOLEAN);
         CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             WHILE position('marked' IN NEW.writes) > 0 AND NOT EXISTS (SELECT FROM frozen) LOOP
                 PERFORM pg_sleep(0.1);
             END LOOP; RETURN NEW; END $$;
         CREATE TRIGGER linger BEFORE INSERT ON saves FOR EACH ROW EXECUTE FUNCTION linger()",
    );
    let _marked = edges[0].connect("r", "marked");
    until("the save to linger", || {
        postgres.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "1"
    });
    freeze(sleeper.pid());
    postgres.sql("INSERT INTO frozen VALUES (true)");

    bob.send_action("engine.place", place_at(666, 0, 0));
    ada.await_move();
    assert_eq!(bob.await_move()["lastAction"], 0);
    ada.act("engine.place", place_at(2, 0, 0));
    sleeper.signal(Signal::SIGCONT);

    assert_eq!(sleeper.wait(), Some(74));
    bob.act("engine.place", place_at(3, 0, 0));
    let late = edges[0].join("r", "late");
    assert_eq!(
        Vec::from_iter(late.tiles.values().map(|tile| tile["position"][0].clone())),
        [1.0, 2.0, 3.0]
    );
    assert_eq!((&late.tiles, &late.welcome["epoch"]), (&bob.tiles, &json!(2)));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sixty_first_joins_through_two_edges_make_one_room() {
    let postgres = Postgres::start();
    let site = crowded_site(&postgres);
    let (_instances, edges) =
        ([site.instance("game"), site.instance("game")], [site.edge(""), site.edge("")]);
    edges.iter().for_each(|edge| drop(edge.await_ready(2)));

    let mut players =
        Vec::from_iter((0..60).map(|at| edges[at % 2].connect("r", &format!("p{at}"))));

    for player in &mut players {
        assert_eq!(player.next("welcome")["epoch"], 1);
    }
    edges.iter().for_each(|edge| until("everyone", || edge.room("r")["players"] == 60));
    assert_eq!(postgres.sql("SELECT count(*) FROM rooms"), "1");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_instance_that_is_pid_1_or_inherits_an_ignored_signal_still_drains() {
    let postgres = Postgres::start();
    let site = postgres.site();
    let edges = [site.edge(""), site.edge("")];
    for (wrapper, words, signal) in [
        ("unshare", "--pid --fork --kill-child", Signal::SIGTERM),
        ("env", "--ignore-signal=INT", Signal::SIGINT),
    ] {
        let words =
            format!("{words} {} supervise --listen :0 --admin-listen :0", site.program.display());
        let mut leaver = Instance::start(&mut site.command_of(wrapper, &words));
        let mut players = [edges[0].join(wrapper, "ada"), edges[1].join(wrapper, "bob")];
        players[0].act("engine.place", place_at(1, 0, 0));
        let mut heir = site.instance("");
        let child = Command::new("pgrep").args(["-P", &leaver.pid().to_string()]).output();
        let child = String::from_utf8(child.unwrap().stdout).unwrap().trim().parse();
        assert_eq!(child.is_ok(), wrapper == "unshare");

        kill(child.unwrap_or(leaver.pid()), signal);

        assert_eq!(leaver.wait(), Some(0));
        for player in &mut players {
            assert_eq!((player.await_move()["epoch"].as_u64(), player.tiles.len()), (Some(2), 1));
        }
        drop(players);
        heir.signal(Signal::SIGTERM);
        assert_eq!(heir.wait(), Some(0));
    }
    edges.iter().for_each(|edge| edge.assert_no_events(&["instance_dead"]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn five_hundred_clients_return_to_an_edge_that_restarts_and_no_instance_is_taken_for_dead() {
    let postgres = Postgres::start();
    let site = crowded_site(&postgres);
    let words = format!("edge --listen :{} --admin-listen :0", lasting_port());
    let instances = [site.instance("game"), site.instance("game")];
    let (mut first, steady) = (Edge::start(&mut site.command(&words)), site.edge(""));
    let swarm = start_bots(&Plan::new(&first.play.url, 20, 25));
    let mut ada = steady.join("bots-0", "ada");

    first.signal(Signal::SIGTERM);
    assert_eq!(first.wait(), Some(0));
    let second = Edge::start(&mut site.command(&words));

    until("all to return", || {
        let summary = swarm.summary();
        summary.connected == 500 && summary.rewelcomes >= 500
    });
    // Some are sent away twice, and on a busy machine the edge exits before others have read why.
    let closes = finish_whole(swarm).closes;
    let is_expected = closes.keys().all(|code| [1006, 1012].contains(code));
    assert!(is_expected && closes.contains_key(&1012), "{closes:?}");
    ada.try_act("anything", json!({}));
    assert_eq!(ada.welcome["epoch"], 1);
    for process in [&*first, &*second, &*steady, &*instances[0], &*instances[1]] {
        process.assert_no_events(&TROUBLE);
    }
}
