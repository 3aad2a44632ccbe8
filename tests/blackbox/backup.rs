//! Backups, restores and retention, beside running servers.

use crate::harness::*;

#[track_caller]
fn fails(site: &Site, words: &str, cause: &str) {
    let (code, process) = site.run(words);
    assert!(code != Some(0) && process.stderr().contains(cause), "{code:?}: {}", process.stderr());
}

#[test]
fn a_restore_ends_the_sockets_of_running_rooms_and_takes_the_rooms_back() {
    let up = Up::start("--instances 1");
    let mut ada = up.join("r", "ada");
    ada.act("engine.place", place_at(1, 0, 0));
    let (before, tiles) = (ada.welcome.clone(), ada.tiles.clone());
    assert_eq!(up.site.run("backup saved").1.stdout(), "Backed up 1 room of sandbox to saved");
    ada.act("engine.place", place_at(2, 0, 0));
    let mut bob = up.join("later", "bob");

    let whole = std::fs::read(up.site.path("saved")).unwrap();
    up.site.write("short", &whole[..whole.len() - 1]);
    fails(&up.site, "restore short --replace", "cut short");
    fails(&up.site, "restore saved", "--replace");
    ada.act("engine.place", place_at(3, 0, 0));
    assert_eq!(ada.welcome, before);

    assert_eq!(up.site.run("restore saved --replace").0, Some(0));

    assert_eq!([ada.closed().0, bob.closed().0], [4005; 2]);
    let mut ada = up.join("r", "ada");
    let after = ada.welcome.clone();
    assert_ne!(after["incarnation"], before["incarnation"]);
    assert_eq!((&ada.tiles, &after["lastAction"]), (&tiles, &json!(1)));
    ada.act("engine.place", place_at(4, 0, 0));
    assert_eq!(up.admin.get("/v1/rooms/later").status, 404);
    up.assert_no_events(&["instance_dead"]);
}

#[test]
fn a_backup_goes_through_a_pipe_into_a_new_store() {
    let up = Up::start("--instances 1 --spares 0");
    let mut ada = up.join("r", "ada");
    ada.act("engine.place", place_at(1, 0, 0));

    let mut backup =
        up.site.command("backup -").stdout(std::process::Stdio::piped()).spawn().unwrap();
    let restore = up
        .site
        .command("restore - --store new.db")
        .stdin(backup.stdout.take().unwrap())
        .output()
        .unwrap();

    assert!(backup.wait().unwrap().success() && restore.status.success(), "{restore:?}");
    assert_eq!(
        up.site.up("--instances 1 --spares 0 --store new.db").join("r", "ada").tiles,
        ada.tiles
    );
}

#[test]
fn a_mistyped_path_makes_no_empty_backup_and_overwrites_nothing() {
    let site = Site::new();
    fails(&site, "backup saved", "there is no store at roomd-data/roomd.db");
    drop(site.edge(""));
    site.write("notes", "mine");

    fails(&site, "backup roomd-data/roomd.db", "is not a backup");
    fails(&site, "backup no/folder", "no/folder");
    fails(&site, "restore notes --store new.db", "not a file from `roomd backup`");

    assert!(!site.path("new.db").exists());
    assert_eq!(
        ["backup saved", "backup saved", "restore saved --check"].map(|words| site.run(words).0),
        [Some(0); 3]
    );
}

#[test]
fn retention_deletes_a_room_that_was_left_and_keeps_one_that_is_in_use() {
    let site =
        Site::new().set("room.retention_ms", 500).set("room.idle_ms", 0).set("room.rejoin_ms", 0);
    let up = site.into_up("--instances 1 --spares 0");
    let (mut ada, mut bob) = (up.join("kept", "ada"), up.join("left", "bob"));
    bob.act("engine.place", place_at(1, 0, 0));
    let before = bob.welcome.clone();

    drop(bob);

    let deleted = up.event("room_deleted");
    assert_eq!((&deleted["roomId"], &deleted["reason"]), (&json!("left"), &json!("retention")));
    let bob = up.join("left", "bob");
    assert!(bob.tiles.is_empty() && bob.welcome["incarnation"] != before["incarnation"]);
    ada.act("engine.place", place_at(1, 0, 0));
    assert_eq!(ada.welcome["epoch"], 1);
}
