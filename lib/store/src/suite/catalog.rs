use super::*;

fn list(store: &Store, after: Option<&str>, name: Option<&str>, limit: usize) -> Vec<String> {
    let query = RoomQuery {
        seated: None,
        after: after.map(room),
        player: name.map(player),
        is_running: false,
        limit,
    };
    store.rooms(&query).unwrap().into_iter().map(|row| row.id.to_string()).collect()
}

#[test]
fn a_deleted_room_fences_its_owner_and_returns_as_a_new_one_with_a_higher_epoch() {
    let store = bench();
    let old = store.take("a", "r");
    store.put("a", save("r", 1, 1, &[("folded", "v")]));
    store.fold(&room("r")).unwrap();
    store.put("a", Save { log: vec!["line".into()], ..save("r", 1, 2, &[("k", "v")]) });

    assert_eq!([(); 2].map(|()| store.delete_room(&room("r")).unwrap()), [true, false]);

    assert!(!store.put("a", save("r", 1, 3, &[("k", "late")])));
    assert_eq!(["records", "saves", "room_logs"].map(|table| store.count(table)), [0; 3]);
    let returning = [ClaimRequest { room: room("r"), create: false }];
    assert_eq!(store.claim(&instance("a"), &returning, NOW).unwrap(), [ClaimOutcome::Missing]);
    assert!(list(&store, None, None, 9).is_empty());
    let new = store.take("a", "r");
    assert!(new.epoch > old.epoch && new.incarnation != old.incarnation && new.save_seq == 0);
}

#[test]
fn rooms_are_paged_in_the_order_of_their_bytes_and_found_by_a_players_whole_name() {
    let store = bench();
    for (name, players) in
        [("b", vec!["ada"]), ("B", vec!["bob", "ada"]), ("a", vec!["adam", r#"x","ada"#, "%"])]
    {
        store.take("a", name);
        let summary =
            Summary { players: players.into_iter().map(player).collect(), ..Summary::default() };
        store.put("a", Save { summary, ..save(name, 1, 1, &[]) });
    }
    assert_eq!(list(&store, None, None, 2), ["B", "a"]);
    assert_eq!(list(&store, Some("a"), None, 2), ["b"]);
    assert_eq!(list(&store, None, Some("ada"), 9), ["B", "b"]);
    assert_eq!(list(&store, None, Some("%"), 9), ["a"]);
}

#[test]
fn a_rooms_log_keeps_its_latest_lines_in_order() {
    let store = bench();
    store.take("a", "r");
    let lines: Vec<_> = (1..=620).map(|number| format!("línea {number} 🎲")).collect();
    store.put("a", Save { log: lines[..600].to_vec(), ..save("r", 1, 1, &[]) });
    let logs = [(room("r"), lines[600..].to_vec()), (room("none"), lines.clone())];
    store.add_to_logs(&logs.into()).unwrap();

    assert_eq!(
        store.room_log(&room("r"), 0, 1000).unwrap(),
        Vec::from_iter((1..).zip(lines.clone()).skip(120))
    );
    assert_eq!(store.room_log(&room("r"), 618, 1).unwrap(), [(619, lines[618].clone())]);
    assert_eq!(store.count("room_logs"), 500);
}

#[test]
fn retention_takes_only_old_rooms_that_no_one_runs() {
    let store = bench();
    for name in ["old1", "old2", "recent", "running"] {
        store.take("a", name);
        let last = Save { release: name != "running", ..save(name, 1, 1, &[("k", "v")]) };
        store.save(&instance("a"), &[last], NOW + u64::from(name == "recent")).unwrap();
    }

    let batches = [(); 3].map(|()| store.expire_rooms(NOW + 1, 1).unwrap());

    assert_eq!(batches, [vec![room("old1")], vec![room("old2")], vec![]]);
    assert_eq!(
        (list(&store, None, None, 9), store.count("saves")),
        (vec!["recent".into(), "running".into()], 2)
    );
}

#[test]
fn old_tombstones_and_strikes_are_swept_away_and_epochs_still_only_rise() {
    let store = bench();
    for name in ["gone", "gone", "kept"] {
        store.take("a", name);
    }
    store.delete_room(&room("gone")).unwrap();
    store.revoke(&instance("a"), Some(&death("a", unix_millis(), Some("kept")))).unwrap();
    let rows = || ["rooms", "strikes"].map(|table| store.count(table));
    store.sweep(unix_millis()).unwrap();
    assert_eq!(rows(), [2, 1]);

    store.sweep(unix_millis() + 8 * 86_400_000).unwrap();

    assert_eq!(rows(), [1, 0]);
    assert!(store.take("b", "gone").epoch > 2);
    assert_eq!(store.take("b", "kept").epoch, 2);
}

#[test]
fn games_in_one_database_share_nothing() {
    let store = bench();
    let other = store.for_app("other");
    assert_eq!(other.try_take("a", "r"), ClaimOutcome::Revoked);
    other.add_instance("a");
    for (game, value) in [(&*store, "ours"), (&other, "theirs")] {
        assert_eq!(game.take("a", "r").epoch, 1);
        assert!(
            game.put("a", Save { log: vec![value.into()], ..save("r", 1, 1, &[("k", value)]) })
        );
    }

    other.fold(&room("r")).unwrap();
    other.revoke(&instance("a"), Some(&death("a", NOW, Some("r")))).unwrap();
    assert_eq!(other.text("r"), "k=theirs");
    assert_eq!(other.expire_rooms(u64::MAX, 9).unwrap(), [room("r")]);

    assert_eq!((&*store.text("r"), store.row("r").owner), ("k=ours", Some(instance("a"))));
    assert_eq!((store.roster().unwrap().len(), store.deaths().unwrap().len()), (2, 0));
    assert_eq!(store.room_log(&room("r"), 0, 9).unwrap(), [(1, "ours".into())]);
}
