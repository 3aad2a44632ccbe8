use super::*;

/// The key of a record that the engine keeps for `ada`.
const KEY_OF_ADA: &str = "\x01\x03ada";

fn session(name: &str, joined_at: u64, left_at: Option<u64>) -> Session {
    let figures = SessionFigures::default();
    Session { id: "s".into(), player: player(name), room: room("r"), joined_at, left_at, figures }
}

fn bans_after(store: &Store, bans_after: u64) -> Vec<Ban> {
    store.check_in("edge", &RosterQuery { bans_after, ..RosterQuery::default() }, NOW).unwrap().bans
}

#[test]
fn a_history_is_bounded_and_the_sessions_of_a_lost_edge_end_when_it_was_last_seen() {
    let store = bench();
    bans_after(&store, 0);
    let ended = (0..150).map(|age| session("ada", NOW - 1000 - age, Some(NOW - 500)));
    let mut sessions: Vec<_> = ended.rev().collect();
    sessions.insert(0, session("ada", NOW - 100, None));
    store.write_sessions("edge", &sessions).unwrap();
    let newest_end = |now| store.sessions(&player("ada"), now).unwrap()[0].left_at;

    assert_eq!(store.count("sessions"), 100);
    assert_eq!((newest_end(NOW), newest_end(NOW + 60_000)), (None, Some(NOW)));
    store.expire_sessions(NOW + 1).unwrap();
    assert_eq!(store.count("sessions"), 1);
    store.sweep(NOW + 3_600_000).unwrap();
    store.expire_sessions(store.session_cutoff(NOW + 1).unwrap()).unwrap();
    assert_eq!(store.count("sessions"), 0);
}

#[test]
fn an_edge_reads_each_change_to_a_ban_once() {
    let store = bench();
    store.ban(&player("ada"), BANNED_FOR_EVER, NOW).unwrap();
    store.ban(&player("never-banned"), NOW, NOW).unwrap();
    let [banned] = &bans_after(&store, 0)[..] else { panic!("there is not one ban") };
    assert_eq!((&banned.digest, banned.until), (&store.digest(&player("ada")), BANNED_FOR_EVER));
    assert_eq!(bans_after(&store, banned.revision), []);

    store.ban(&player("ada"), NOW, NOW).unwrap();
    assert_eq!(bans_after(&store, banned.revision)[0].until, NOW);
}

/// The room `r`, which has `ada` in a record, a checkpoint, its log and its row.
fn room_with_ada(store: &Store) {
    store.take("a", "r");
    let mut first = save("r", 1, 1, &[(KEY_OF_ADA, "seat"), ("state", r#"{"ada":1}"#)]);
    first.log.push(r#"{"message":"ada has joined"}"#.into());
    first.summary.seated.push(player("ada"));
    store.put("a", first);
    store.take_checkpoint(&room("r"), NOW).unwrap().unwrap();
}

fn erase_ada(store: &Store, now: u64) {
    store.begin_erasure(&player("ada"), now).unwrap();
    store.put("a", save("r", 1, 2, &[(KEY_OF_ADA, ""), ("state", "{}")]));
    assert!(!store.scrub(&room("r"), &player("ada")).unwrap());
    assert!(store.finish_erasure(&store.erasures().unwrap()[0]).unwrap());
}

#[test]
fn after_a_scrub_no_search_finds_the_player_and_a_late_session_is_dropped() {
    let store = bench();
    room_with_ada(&store);
    let search = || store.search_for(&player("ada"), None).unwrap();
    assert_eq!(search().in_records, [room("r")].into());

    erase_ada(&store, NOW);
    store.write_sessions("edge", &[session("ada", NOW - 1, Some(NOW + 1))]).unwrap();

    assert_eq!(search(), Traces { searched_to: Some(room("r")), ..Traces::default() });
    assert_eq!(store.search_for(&player("ada"), Some(&room("r"))).unwrap(), Traces::default());
    assert_eq!(store.count("sessions") + store.count("checkpoints"), 0);
    assert_eq!(store.count("room_logs WHERE line LIKE '%[erased] has joined%'"), 1);
}

#[test]
fn a_checkpoint_from_before_a_player_came_outlasts_their_erasure() {
    let store = bench();
    store.take("a", "r");
    store.put("a", save("r", 1, 1, &[("state", "{}")]));
    store.take_checkpoint(&room("r"), NOW).unwrap().unwrap();
    store.put("a", save("r", 1, 2, &[(KEY_OF_ADA, "seat"), ("state", r#"{"ada":1}"#)]));
    store.put("a", save("r", 1, 3, &[(KEY_OF_ADA, ""), ("state", "[]")]));

    assert!(!store.scrub(&room("r"), &player("ada")).unwrap());

    assert_eq!(store.search_for(&player("ada"), None).unwrap().elsewhere, [].into());
    store.rewind(&room("r"), 1, NOW).unwrap().unwrap();
    assert_eq!(store.text("r"), "state={}");
}

#[test]
fn an_id_is_found_as_a_word_in_a_string_and_not_as_a_part_of_another_or_as_a_number() {
    let store = bench();
    for (name, state) in
        [("word", r#"{"note":"made\nby 42"}"#), ("other", r#"{"a42":42,"b":"42_x"}"#)]
    {
        store.take("a", name);
        store.put("a", save(name, 1, 1, &[("state", state)]));
    }

    assert_eq!(store.search_for(&player("42"), None).unwrap().in_records, [room("word")].into());
    let is_kept = |name| store.scrub(&room(name), &player("42")).unwrap();
    assert_eq!([is_kept("word"), is_kept("other")], [true, false]);
}

#[test]
fn a_player_who_is_named_like_a_key_of_the_game_costs_other_rooms_no_checkpoint() {
    let store = bench();
    store.take("a", "r");
    store.put("a", save("r", 1, 1, &[("state", r#"{"score":1}"#)]));
    store.take_checkpoint(&room("r"), NOW).unwrap().unwrap();
    store.put("a", save("r", 1, 2, &[("state", r#"{"score":2}"#), ("\u{1}\u{5}score", "")]));

    assert!(store.scrub(&room("r"), &player("score")).unwrap());
    assert_eq!(store.count("checkpoints"), 1);
}

#[test]
fn a_restore_repeats_an_erasure_only_if_the_backup_is_older_and_brings_back_bans() {
    let store = bench();
    let back_up = || {
        let mut file = Vec::new();
        store.back_up(None, &mut file).unwrap();
        file
    };
    room_with_ada(&store);
    let before = back_up();
    erase_ada(&store, NOW);
    store.put("a", save("r", 1, 3, &[(KEY_OF_ADA, "back again")]));
    store.ban(&player("eve"), BANNED_FOR_EVER, NOW).unwrap();
    let after = back_up();

    store.restore(&after[..], None, true, NOW + 1).unwrap();
    assert_eq!(store.erasures().unwrap(), []);
    store.restore(&before[..], None, true, NOW + 2).unwrap();
    assert_eq!(store.erasures().unwrap()[0].player, player("ada"));

    let fresh = bench();
    fresh.restore(&after[..], None, false, NOW).unwrap();
    assert_eq!(fresh.player(&player("eve")).unwrap().banned_until, BANNED_FOR_EVER);
}

#[test]
fn a_promotion_ends_the_last_and_the_guard_yields_to_an_operators_later_order() {
    let store = bench();
    let share = |version, share| {
        let order = VersionOrder { share: Some(share), ..VersionOrder::default() };
        store.order_version(version, &order).unwrap().unwrap();
        store.versions().unwrap()
    };
    share("v1", 100);
    let judged = share("v2", 10).pop().unwrap();

    let [promoted] = &share("v2", 100)[..] else { panic!("v1 still has a rule") };
    assert!(!store.block_version(&judged, "slow").unwrap());
    assert!(store.block_version(promoted, "slow").unwrap());
    assert!(!store.block_version(promoted, "slow").unwrap());
    assert!(store.versions().unwrap()[0].rule.blocked.is_some());
}
