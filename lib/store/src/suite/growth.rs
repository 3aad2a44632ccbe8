//! Sleeping rooms must cost the frequent calls nothing. SQLite's steps are counted, so no clock is read.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use link::mail::{Address, Answer, InboxEntry};

use super::mail::{answering, backend, end, prepare, sending, take_lanes};
use super::matching::seat;
use super::*;
use crate::policy::matching::CANDIDATES_MAX;
use crate::sqlite::Sqlite;

const TOMORROW: u64 = NOW + 86_400_000;
const FURTHER_ROOMS: u64 = 200;

/// It has a queue, a record, a checkpoint, an alarm, the answer to a call, and a past session.
fn add_sleeping_room(store: &Store, name: &str) {
    let epoch = store.take("a", name).epoch;
    let mut save = Save { release: true, ..save(name, epoch, 1, &[("key", "value")]) };
    save.mail.alarm = Some(Some(TOMORROW));
    let answer = Answer::success(&7.into());
    save.mail.answered = vec![InboxEntry { key: "k".into(), expires_at: Some(TOMORROW), answer }];
    assert!(store.put("a", save));
    store.take_checkpoint(&room(name), NOW).unwrap().unwrap();
    store.sql(&format!(
        "UPDATE rooms SET queue = 'duel', last_active_at = 0 WHERE app = 'game' AND id = '{name}';
         INSERT INTO sessions VALUES ('game', '{name}', {NOW}, 'id', 'edge', '{name}', {NOW}, '{{}}')"
    ));
}

fn steps_of_each_call(sleeping_rooms: u64) -> BTreeMap<&'static str, u64> {
    let sqlite = Sqlite::in_memory().unwrap();
    let steps = Arc::new(AtomicU64::new(0));
    let counter = steps.clone();
    sqlite.watch_steps(move || _ = counter.fetch_add(1, Ordering::Relaxed));
    let store = Store::on_backend(sqlite, "game").unwrap();
    store.add_instance("a");
    (0..sleeping_rooms).for_each(|number| add_sleeping_room(&store, &format!("asleep{number}")));

    let mut counts = BTreeMap::new();
    let mut count = |name, call: &dyn Fn()| {
        steps.store(0, Ordering::Relaxed);
        call();
        counts.insert(name, steps.load(Ordering::Relaxed));
    };
    let roster = RosterQuery { wants_rooms: true, ..RosterQuery::default() };
    let (a, status) = (instance("a"), Status::default());
    let to_room = Address::Room(room("t"));
    let to_backend = Lane::new(room("r"), &backend());
    count("claim", &|| _ = store.take("a", "r"));
    count("send", &|| assert!(store.put("a", sending("r", 1, &backend(), &["1"]))));
    count("call", &|| assert!(store.put("a", sending("r", 2, &to_room, &["2"]))));
    count("renew", &|| _ = store.renew(&a, &status, true, Durability::default(), NOW).unwrap());
    count("check_in", &|| _ = store.check_in("edge", &roster, NOW).unwrap());
    count("mail_summary", &|| _ = store.mail_summary(NOW).unwrap());
    count("claim_lanes", &|| assert_eq!(take_lanes(&store, "x", NOW).len(), 2));
    count("prepare_delivery", &|| _ = prepare(&store, "2"));
    count("answer", &|| assert!(store.put("a", answering("2", store.take("a", "t").epoch))));
    count("settle_lanes", &|| end(&store, &to_backend, "x", &["1"], Some("{}"), Some("failed")));
    count("retry_mail", &|| assert_eq!(store.retry_mail(None, NOW).unwrap(), 1));
    count("expire_mail", &|| _ = store.expire_mail(NOW, NOW).unwrap());
    count("reserve_seats", &|| _ = seat(&store, "duel", "ada", NOW));
    let page = RoomQuery { limit: 10, ..RoomQuery::default() };
    let running = RoomQuery { is_running: true, ..page.clone() };
    count("rooms", &|| _ = store.rooms(&page).unwrap());
    count("running rooms", &|| _ = store.rooms(&running).unwrap());
    count("checkpoints", &|| _ = store.checkpoints(&room("r")).unwrap());
    count("lobby", &|| _ = store.lobby(NOW).unwrap());
    count("load", &|| _ = store.load(&room("r")).unwrap());
    count("fold", &|| store.fold(&room("r")).unwrap());
    count("erasures", &|| _ = store.erasures().unwrap());
    count("expire_sessions", &|| _ = store.expire_sessions(NOW).unwrap());
    count("expire_checkpoints", &|| _ = store.expire_checkpoints(NOW, 16).unwrap());
    count("sessions", &|| _ = store.sessions(&player("ada"), NOW).unwrap());
    count("sweep", &|| _ = store.sweep(NOW).unwrap());
    count("delete_room", &|| assert!(store.delete_room(&room("r")).unwrap()));
    count("revoke", &|| _ = store.revoke(&a, Some(&death("a", NOW, None))).unwrap());
    counts
}

#[test]
fn no_frequent_call_takes_more_steps_beside_more_sleeping_rooms() {
    // Quick-match looks at more rooms only up to this many.
    let few = steps_of_each_call(CANDIDATES_MAX);
    let many = steps_of_each_call(CANDIDATES_MAX + FURTHER_ROOMS);
    // A scan takes at least a step for each further room.
    let grown: Vec<_> =
        many.iter().filter(|(call, steps)| **steps >= few[*call] + FURTHER_ROOMS).collect();
    assert!(grown.is_empty(), "{grown:?} have grown from {few:?}");
}
