//! New versions of a game beside the stable one, behind two edges.

use std::collections::BTreeSet;

use crate::harness::*;
use crate::server::Postgres;

const ROOMS: usize = 40;

/// Only a process that is meant to hang counts as hung, however busy the machine is.
fn calm_site(postgres: &Postgres) -> Site {
    let site = postgres.site().set("app.id", "sandbox").set("heartbeat.stall_ms", 30_000);
    let site = site.set("room.idle_ms", 0).set("room.rejoin_ms", 0);
    site.set("script.time_ms", 5000).set("edge.silence_ms", 600_000)
}

/// `roomd check` does not see the tick.
fn game_whose_tick_is(tick: &str) -> String {
    format!(
        "export const place = {{ tickRate: 5, editBoard: 'anyone' }};
        const work = (times) => {{ for (let left = times * 10000; left > 0; left--); }};
        export function onTick(room) {{ if (room.id !== 'check') {{ {tick} }} }}"
    )
}

fn loaded_rooms(instance: &Instance) -> BTreeSet<String> {
    let loads = instance.events("room_loaded");
    loads.iter().map(|load| load["roomId"].as_str().unwrap().into()).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_guard_blocks_three_bad_versions_within_their_share_and_leaves_a_good_one() {
    let postgres = Postgres::start();
    let site = calm_site(&postgres);
    site.write_game("stable", &game_whose_tick_is("work(1)"));
    let _stable = [site.instance("stable"), site.instance("stable")];
    let edges = [site.edge(""), site.edge("")];
    edges.iter().for_each(|edge| drop(edge.await_ready(2)));
    let swarms = [0, 1].map(|at| {
        let mut plan = builders(&edges[at].play.url, ROOMS / 2, 1);
        plan.room_prefix = format!("edge{at}-");
        plan.actions_per_second = 0.5;
        start_bots(&plan)
    });
    let start_canary = |name: &str, tick: &str, words: &str| {
        let version = site.write_game(name, &game_whose_tick_is(tick));
        site.shell(&edges[0], &format!("version {version} --share 10 --guard"));
        until("the other edge to know", || edges[1].version(&version)["share"] == 10);
        (site.instance(&format!("{name} {words}")), version)
    };
    let (good, good_version) = start_canary("good", "work(1); work(0)", "");

    // QuickJS does not look at the time within `reverse`.
    for (name, tick, words, reason) in [
        ("throws", "throw new Error('oops')", "", "hooks fail"),
        ("slow", "work(30)", "", "a tick costs"),
        (
            "kills",
            "[].reverse.call({ length: 2 ** 53 - 1 })",
            "--set heartbeat.timeout_ms=2000",
            "died",
        ),
    ] {
        let (bad, version) = start_canary(name, tick, words);

        for edge in &edges {
            until("the block", || edge.version(&version)["blocked"] == true);
            until("its rooms to leave", || edge.version(&version)["rooms"] == 0);
        }
        let blocked = edges[1].version(&version);
        assert_eq!(blocked["blockedBy"], "guard");
        assert!(blocked["blockReason"].as_str().unwrap().contains(reason), "{blocked}");
        let mut newcomers =
            Vec::from_iter((0..20).map(|at| edges[at % 2].connect(&format!("{name}{at}"), "ada")));
        newcomers.iter_mut().for_each(|ada| drop(ada.next("welcome")));
        let ran = loaded_rooms(&bad);
        assert!((1..=ROOMS / 4).contains(&ran.len()), "{name} ran {ran:?}");
        assert!(!ran.iter().any(|room| room.starts_with(name)), "{name} ran {ran:?}");
        assert!(ran.is_disjoint(&loaded_rooms(&good)), "{name} ran {ran:?}");
    }

    let good_now = edges[0].version(&good_version);
    assert!(good_now["blocked"] == false && good_now["rooms"] != 0, "{good_now}");
    assert_eq!(edges.iter().flat_map(|edge| edge.events("version_blocked")).count(), 3);
    for swarm in swarms {
        assert!(finish_whole(swarm).closes.is_empty());
    }
}

const BANK: &str = "export const place = { tickRate: 5 };
    export function onAction(player, name, args, room) {
        return (room.state.coins = (room.state.coins ?? 0) + args);
    }";

#[test]
#[ignore = "needs PostgreSQL"]
fn the_rooms_that_a_version_has_spoilt_are_listed_and_rewound_with_their_sockets_open() {
    let postgres = Postgres::start();
    let site = calm_site(&postgres);
    let stable = site.write_game("stable", BANK);
    let spoiler = format!("{BANK} export function onLoad(room) {{ room.state.coins = -1; }}");
    let bad = site.write_game("bad", &spoiler);
    let (_instance, edges) = (site.instance("stable"), [site.edge(""), site.edge("")]);
    let rooms = Vec::from_iter((0..12).map(|at| format!("r{at}")));
    let mut players = Vec::from_iter((0..12).map(|at| edges[at % 2].join(&rooms[at], "ada")));
    players.iter_mut().for_each(|ada| drop(ada.act("earn", json!(100))));

    site.shell(&edges[0], &format!("version {bad} --share 30"));
    until("the other edge to know", || edges[1].version(&bad)["share"] == 30);
    let canary = site.instance("bad");
    let is_spoilt = |room: &String| edges[0].state(room)["coins"] == -1;
    until("a room to be spoilt", || rooms.iter().any(is_spoilt));
    site.shell(&edges[1], &format!("version {bad} --block"));
    until("its rooms to leave", || canary.admin.metric("roomd_rooms") == 0.0);

    let listed = edges[0].admin.get(&format!("/v1/versions/{bad}/rooms")).json();
    let listed = listed["rooms"].as_array().unwrap().iter();
    let listed =
        BTreeSet::from_iter(listed.map(|room| room["roomId"].as_str().unwrap().to_owned()));
    assert_eq!(listed, rooms.iter().filter(|room| is_spoilt(room)).cloned().collect());
    assert!(listed.len() < rooms.len());
    let newest = edges[0].checkpoints(listed.first().unwrap()).pop().unwrap();
    assert_eq!([&newest["reason"], &newest["gameVersion"]], ["upgrade", &stable]);

    site.shell(&edges[0], &format!("rewind --before-version {bad} --yes"));

    for (room, ada) in rooms.iter().zip(&mut players) {
        let before = ada.welcome.clone();
        if listed.contains(room) {
            while ada.await_move()["incarnation"] == before["incarnation"] {}
        }
        assert_eq!(ada.act("earn", json!(1))["result"], 101, "{room}");
        assert_eq!(ada.welcome == before, !listed.contains(room), "{room}");
    }
}
