//! What a release stored opens whole: a SQLite file, a PostgreSQL database and a backup.
//!
//! A recording holds the store, and what a player found in it when the release itself opened it.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use store::{Store, StoreUrl};

use crate::harness::*;
use crate::server::Postgres;
use crate::{Release, assert_extends};

const ONE_INSTANCE: &str = "game --instances 1 --spares 0";
const SQLITE_FILE: &str = "roomd-data/roomd.db";

/// Sets what the script API can store.
const FURNISH: &str = "
    room.state.shown = { player: player.id, text: '語 🎲', list: [1, 2.5, null] };
    room.spawn({ position: [3, 0.5, -2], rotation: [0, 1, 0, 0], label: { text: 'sign' } });
    room.spawn({ position: [5, 0, 5], physics: { kind: 'fixed', collider: { shape: 'box' } } });
    room.spawn({ position: [900, 9, 900], velocity: [1, 2, 3], angularVelocity: [4, 5, 6], physics: { collider: { shape: 'ball' } } });
    room.setTile(7, -7, 'wall');
    room.clearTile(3, 3);
    room.setTimer('beat', 50, { repeat: true, data: { beat: true } });
    room.setTimer('later', 1e9);
    room.playSound('wind', { loop: true, pitch: 0.5, volume: 2, object: player.character });
    ({ furnished: true })";

/// Reads what a welcome does not show.
const PROBE: &str = "({
    random: room.random(),
    options: room.state.options,
    cells: [room.getTile(7, -7), room.getTile(3, 3)],
    players: room.players.map(({ id }) => id),
    spawned: room.spawn().id,
    sound: room.playSound('bell'),
    spin: room.objects('physics').at(-1).get('angularVelocity'),
})";

fn furnish(edge: &Edge, room: &str, saves: u8) -> Player {
    let mut ada = edge.join(room, "ada");
    ada.walk([1.0, 0.5], 3);
    ada.act("eval", json!(FURNISH));
    let length = json!({"clip": "bell", "durationMs": 250});
    ada.send(json!({"type": "command", "name": "engine.soundDuration", "args": length}));
    for x in 0..saves {
        ada.act("engine.place", place_at(x, 20, 0));
    }
    ada.act("engine.delete", json!({"ids": ["1"]}));
    ada.act("engine.place", place_at(0, 30, 0));
    ada.act("engine.undo", Value::Null);
    ada.try_act("eval", json!("room.reject('no', 'not now')"));
    // Bob's seat is saved as left, and Ada's as connected.
    drop(edge.join(room, "bob%F0%9F%90%BA"));
    until("Bob to be away", || {
        ada.act("eval", json!("room.players[1].connected"))["result"] == false
    });
    ada
}

/// Plays, and then kills every process, so that pins and registrations stay in the store.
fn fill_store(site: &Site) {
    let mut edge = site.up(ONE_INSTANCE);
    let _poisoned = edge.join("poisoned", "ada");
    edge.room_fault("poisoned", "poison");
    edge.event("room_quarantined");
    edge.await_ready(1);

    let _in_folded = furnish(&edge, "folded", 70);
    let _in_unfolded = furnish(&edge, "unfolded", 3);
    edge.join("closed", "ada").act("eval", json!("room.close({ winner: 'ada' })"));
    drop(edge.join("deleted", "ada"));
    assert_eq!(edge.admin.call("DELETE", "/v1/rooms/deleted", "").status, 200);
    let wish = json!({"queue": "duel", "options": {"map": "dunes"}});
    let matched = edge.play.post("/v1/match?player=ada", wish).json();
    let _in_matched = furnish(&edge, matched["roomId"].as_str().unwrap(), 1);

    let pids = edge.pids();
    pids.iter().for_each(|pid| kill(*pid, Signal::SIGSTOP));
    pids.iter().for_each(|pid| kill(*pid, Signal::SIGKILL));
    edge.wait();
}

fn visit(edge: &Edge, room: &str) -> Value {
    let mut ada = edge.join(room, "ada");
    let (welcome, tiles, entities) = (ada.welcome.clone(), ada.tiles.clone(), ada.entities.clone());
    let probe = ada.act("eval", json!(PROBE));
    ada.act("eval", json!("delete room.state.fired"));
    let timer = eventually("the timer", || {
        ada.act("eval", json!("room.state.fired")).get("result").cloned()
    });
    let redo = ada.act("engine.redo", Value::Null);
    let undos = [(); 2].map(|()| ada.act("engine.undo", Value::Null));
    json!({
        "entity": welcome["entity"],
        "commit": welcome["commit"],
        "lastAction": welcome["lastAction"],
        "outcomes": welcome["outcomes"],
        "tiles": Vec::from_iter(tiles.values()),
        "entities": Vec::from_iter(entities.values()),
        "view": ada.view,
        "loop": ada.event("engine.sound"),
        "probe": probe["result"],
        "timer": timer,
        "redone": redo["added"],
        "undone": [undos[0]["removed"], undos[1]["added"]],
    })
}

/// Everything that players and operators can find in the site's store.
fn explore(site: &Site) -> Value {
    let edge = site.up(ONE_INSTANCE);
    let listed = edge.admin.get("/v1/rooms").json();
    let listed = listed["rooms"].as_array().unwrap().iter();
    let ids: Vec<_> = listed.map(|room| room["roomId"].as_str().unwrap()).collect();
    let furnished = ids.iter().filter(|id| !["closed", "poisoned"].contains(id));
    let deaths = edge.admin.get("/v1/deaths").json();
    let mut deaths = deaths["deaths"].as_array().unwrap().clone();
    deaths.retain(|death| death["reason"] == "reported");
    json!({
        "rooms": {
            "ids": ids,
            "visits": Vec::from_iter(furnished.map(|id| visit(&edge, id))),
            "closeCode": edge.connect("closed", "ada").closed().0,
            "closeLog": edge.room_log("closed", "room_closed"),
        },
        "deaths": deaths,
        "faults": edge.room("poisoned")["faults"],
    })
}

fn site_with_sqlite(release: &Release) -> Site {
    let site = release.site();
    site.write(SQLITE_FILE, std::fs::read(release.path("sqlite.db")).unwrap());
    site
}

fn explore_postgres(release: &Release) -> Value {
    let postgres = Postgres::start();
    postgres.run_file(&release.path("postgres.sql"));
    explore(&release.site().set("store.url", &postgres.url))
}

pub(crate) fn record(release: &Release) {
    record_sqlite(release);
    record_postgres(release);
}

fn record_sqlite(release: &Release) {
    let site = release.site();
    fill_store(&site);
    let file = rusqlite::Connection::open(site.path(SQLITE_FILE)).unwrap();
    file.execute("VACUUM INTO ?1", [release.path("sqlite.db").to_str()]).unwrap();
    assert_eq!(site.run(&format!("backup {}", release.path("backup").display())).0, Some(0));

    // For the unit test that writes each record again.
    let store = Store::open(&StoreUrl::from_file(site.path(SQLITE_FILE)), "game").unwrap();
    let records = store.load(&"unfolded".parse().unwrap()).unwrap();
    let lines = records.iter().map(|(key, value)| {
        format!("{} {}\n", BASE64_STANDARD.encode(key), BASE64_STANDARD.encode(value))
    });
    release.write("records.txt", lines.collect::<String>());
    release.write("sqlite.json", explore(&site_with_sqlite(release)).to_string());
}

fn record_postgres(release: &Release) {
    let postgres = Postgres::start();
    fill_store(&release.site().set("store.url", &postgres.url));
    let flags = ["--inserts", "--no-owner", &postgres.url];
    let dump = String::from_utf8(Command::new("pg_dump").args(flags).output().unwrap().stdout);
    let dump = dump.unwrap();
    // Comments and psql's own commands.
    let statements = dump.lines().filter(|line| !line.is_empty() && !line.starts_with(['-', '\\']));
    release.write("postgres.sql", statements.map(|line| format!("{line}\n")).collect::<String>());
    release.write("postgres.json", explore_postgres(release).to_string());
}

#[test]
fn a_released_sqlite_store_opens_whole() {
    for release in Release::all() {
        let site = site_with_sqlite(&release);
        let file = rusqlite::Connection::open(site.path(SQLITE_FILE)).unwrap();
        let count = |table: &str, room: &str| -> u32 {
            let sql = format!("SELECT count(*) FROM {table} WHERE room = ?1");
            file.query_row(&sql, [room], |row| row.get(0)).unwrap()
        };
        assert!(count("records", "folded") > 0 && count("saves", "folded") > 0);
        assert!(count("records", "unfolded") == 0 && count("saves", "unfolded") > 0);

        assert_extends(&explore(&site), &release.json("sqlite.json"), "store");
    }
}

#[test]
fn a_released_backup_is_restored_whole() {
    for release in Release::all() {
        let site = release.site();
        let (code, restore) = site.run(&format!("restore {}", release.path("backup").display()));
        assert_eq!(code, Some(0), "{}", restore.stderr());

        assert_extends(&explore(&site)["rooms"], &release.json("sqlite.json")["rooms"], "backup");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_released_postgres_store_opens_whole() {
    for release in Release::all() {
        assert_extends(&explore_postgres(&release), &release.json("postgres.json"), "store");
    }
}
