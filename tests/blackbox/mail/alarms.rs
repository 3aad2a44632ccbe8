//! Timers on the wall clock.

use super::start;
use crate::harness::*;

#[test]
fn an_alarm_wakes_its_room_once_and_not_early_and_one_that_was_cleared_does_not() {
    let backend = Backend::start(Manner::status(200));
    let up = start(Site::new().set("room.idle_ms", 100).set("room.rejoin_ms", 100), &backend);
    let ada = up.join("r", "ada");
    let set_at = store::unix_millis();

    for (name, ms) in [("cleared", 3_600_000), ("first", 1500), ("second", 3000)] {
        up.call("r", "setAlarm", json!({"name": name, "ms": ms}));
    }
    up.call("r", "clearAlarm", json!({"name": "cleared"}));
    up.signal_owner("r", Signal::SIGKILL);
    drop(ada);

    until("both alarms", || backend.messages() == json!(["first", "second"]));
    assert!(backend.webhooks().pop().unwrap().received_at >= set_at + 3000);
    up.await_sleep("r");
    assert_eq!(up.state("r")["alarms"], json!(["first", "second"]));
    let database = up.site.lock_store();
    let lanes: i64 = database
        .query_row("SELECT count(*) FROM lanes WHERE lane = '!'", [], |row| row.get(0))
        .unwrap();
    assert_eq!(lanes, 0);
}

#[test]
fn an_alarm_that_fell_due_while_nothing_ran_fires_after_the_start() {
    let backend = Backend::start(Manner::status(200));
    let Up { mut edge, site } = start(Site::new(), &backend);
    edge.create("r");
    edge.call("r", "setAlarm", json!({"name": "overdue", "ms": 2000}));
    edge.kill_all();

    sleep_ms(2000);
    let edge = site.up("game --instances 1");

    backend.await_requests(1);
    assert_eq!(edge.state("r")["alarms"], json!(["overdue"]));
}
