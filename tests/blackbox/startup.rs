//! Settings, and the ways in which a start can go wrong. Each gives one message and touches no data.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use crate::harness::*;

const NOBODY: u32 = 65534;

#[track_caller]
fn assert_fails(mut process: Process, code: i32, words: &[&str]) {
    assert_eq!(process.wait(), Some(code));
    let message = process.stderr();
    assert!(
        message.lines().count() == 1 && words.iter().all(|word| message.contains(word)),
        "{message}"
    );
    assert_eq!(process.stdout(), "");
}

fn printed(site: &Site, words: &str) -> Value {
    let (code, process) = site.run(&format!("check --print {words}"));
    assert_eq!(code, Some(0));
    serde_json::from_str(&process.stdout()).unwrap()
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let mut site = Site::new().set("room.idle_ms", 2).set("room.rejoin_ms", 2);
    site.env.push(("ROOMD_PORT".into(), "tcp://injected-by-kubernetes".into()));
    site.write("roomd.toml", "\u{feff}[room]\r\nmax_players = 1\r\nidle_ms = 1\r\nrejoin_ms = 1\r\n[auth]\r\nadmin_token = 'hush'\r\n");

    let settings = printed(
        &site,
        "--config roomd.toml --set room.rejoin_ms=3 --store postgres://me:hush@db/game",
    );

    let room = &settings["room"];
    assert_eq!(
        [&room["max_players"], &room["idle_ms"], &room["rejoin_ms"], &room["save_interval_ms"]],
        [1, 2, 3, 500]
    );
    assert_eq!(settings["app"]["id"], "sandbox");
    assert!(!settings.to_string().contains("hush"));
}

#[test]
fn a_heartbeat_timeout_below_the_stall_lowers_the_stall() {
    let mut site = Site::new();
    site.env.push(("WORKER_HEARTBEAT_TIMEOUT_MS".into(), "800".into()));
    let heartbeat = &printed(&site, "")["heartbeat"];
    assert_eq!([&heartbeat["timeout_ms"], &heartbeat["stall_ms"]], [800, 800]);
}

#[test]
fn a_bad_setting_is_named_and_nothing_is_made() {
    let site = Site::new();
    site.write("typo.toml", "[room]\nmax_player = 3\n");
    site.write("broken.toml", "[room]\n\nidle_ms = = 3\n");
    for (words, expected) in [
        ("--config typo.toml", ["typo.toml", "did you mean `room.max_players`"]),
        ("--config broken.toml", ["broken.toml:3", ""]),
        ("--config absent.toml", ["absent.toml", "No such file"]),
        ("--set room.idle_ms=soon", ["room.idle_ms", "soon"]),
        ("--set room.max_players=0", ["room.max_players", "from 1"]),
        ("--set heartbeat.interval_ms=5000", ["heartbeat.interval_ms", "heartbeat.stall_ms"]),
        ("--set auth.join_secret_file=absent", ["auth.join_secret_file", "absent"]),
        ("--set oops", ["KEY=VALUE", ""]),
        ("chess", ["chess", "sandbox, arena, tiles"]),
    ] {
        assert_fails(Process::spawn(&mut site.server(&format!("up {words}"))), 2, &expected);
    }
    assert_fails(Process::spawn(&mut site.server("edge")), 2, &["app.id"]);
    assert!(!site.path("roomd-data").exists());
}

#[test]
fn a_port_in_use_is_named_and_nothing_is_made() {
    let (site, taken) = (Site::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    for command in ["up", "supervise"] {
        let words = format!("{command} --listen 127.0.0.1:0 --admin-listen {address}");
        assert_fails(Process::spawn(&mut site.command(&words)), 1, &[&address, "in use"]);
    }
    assert!(!site.path("roomd-data").exists());
}

#[test]
fn a_store_that_is_corrupt_foreign_or_too_new_is_named_and_left_as_it_is() {
    let site = Site::new();
    let make = |name: &str, sql: &str| {
        drop(store::Store::open(&store::StoreUrl::from_file(site.path(name)), "sandbox").unwrap());
        rusqlite::Connection::open(site.path(name)).unwrap().execute_batch(sql).unwrap();
        std::fs::read(site.path(name)).unwrap()
    };
    let mut damaged = make("damaged.db", "");
    site.write("cut.db", &damaged[..damaged.len() / 3]);
    damaged[4096..].fill(0x5a);
    site.write("damaged.db", damaged);
    site.write("text.db", "not a database, but someone's only copy of something".repeat(50));
    make("foreign.db", "PRAGMA application_id = 7");
    make("newer.db", "UPDATE meta SET value = 99");

    for (name, cause) in [
        ("damaged.db", "corrupt"),
        ("cut.db", "corrupt"),
        ("text.db", "not a database"),
        ("foreign.db", "another program"),
        ("newer.db", "newer roomd"),
    ] {
        let before = std::fs::read(site.path(name)).unwrap();
        assert_fails(Process::spawn(&mut site.server(&format!("up --store {name}"))), 1, &[cause]);
        assert!(std::fs::read(site.path(name)).unwrap() == before, "{name} was changed");
    }
}

#[test]
fn a_store_that_cannot_be_written_is_named() {
    let mut site = Site::new();
    drop(
        store::Store::open(&store::StoreUrl::from_file(site.path("locked/old.db")), "sandbox")
            .unwrap(),
    );
    site.write("file", "");
    // Root may write anywhere, so then the server runs as nobody, from where nobody can reach it.
    let is_root = site.path("file").metadata().unwrap().uid() == 0;
    if is_root {
        assert_eq!(
            Process::spawn(site.command_of("cp", "").arg(&site.program).arg("roomd")).wait(),
            Some(0)
        );
        site.program = site.path("roomd");
    }
    let set_mode = |name, mode| {
        std::fs::set_permissions(site.path(name), PermissionsExt::from_mode(mode)).unwrap()
    };
    [(".", 0o755), ("locked/old.db", 0o444), ("locked", 0o555)]
        .into_iter()
        .for_each(|(name, mode)| set_mode(name, mode));

    for (store, cause) in [
        ("locked/old.db", "not writable"),
        ("locked/new.db", "not writable"),
        ("file/new.db", ""),
        ("locked", "folder"),
    ] {
        let mut command = site.server(&format!("up --store {store}"));
        assert_fails(
            Process::spawn(if is_root { command.uid(NOBODY) } else { &mut command }),
            1,
            &[store, cause],
        );
    }
    set_mode("locked", 0o755);
}

#[test]
fn every_line_is_one_event_with_the_common_keys_and_a_terminal_gets_readable_ones() {
    let mut up = Up::start("");
    let mut ada = up.join("r", "ada");
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    up.signal(Signal::SIGTERM);
    up.wait();

    for line in up.stdout().lines() {
        let event: Value = serde_json::from_str(line).unwrap();
        let common = [
            "timestamp",
            "level",
            "message",
            "event",
            "service",
            "appId",
            "engineVersion",
            "engineHash",
        ];
        assert!(
            common.iter().all(|key| event[key].is_string())
                && event.get("status").or(event.get("host")).is_none(),
            "{line}"
        );
    }
    let pretty = Process::spawn(&mut up.site.server("up --log-format pretty"));
    until("a readable line", || pretty.stdout().contains("INFO  ready: play at http://127.0.0.1:"));
    assert!(!pretty.stdout().contains('{'));
}
