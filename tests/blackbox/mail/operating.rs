//! What an operator does with mail: look at it, send it again, rewind beside it, and back it up.

use super::{await_replies, start};
use crate::harness::*;

#[test]
fn what_is_given_up_is_listed_and_can_be_sent_again_or_discarded() {
    let backend = Backend::start(Manner::status(500));
    let up = start(Site::new().set("mail.retry_ms", 1000), &backend);
    up.shell("create r");
    let ids = [(); 3].map(|()| up.call("r", "sendNext", json!(null)).as_str().unwrap().to_owned());

    for reply in await_replies(&up, "r", 3) {
        assert_eq!(json!([reply["ok"], reply["data"]["code"]]), json!([false, "undeliverable"]));
    }
    let listed = up.shell("mail");
    assert!(ids.iter().all(|id| listed.contains(id)) && listed.contains("500"), "{listed}");
    assert_eq!(up.event("mail_failed")["messageId"], ids[0]);
    until("the gauge", || up.admin.metric("roomd_mail_failed") == 3.0);

    backend.behave(Manner::status(200));
    let tries = backend.count();
    up.shell(&format!("discard-mail {}", ids[0]));
    up.shell(&format!("retry-mail {}", ids[2]));
    up.shell("retry-mail --all");

    up.await_empty_outboxes();
    let resent: Vec<_> = backend.webhooks().drain(tries..).map(|webhook| webhook.id).collect();
    assert_eq!(resent, [ids[2].clone(), ids[1].clone()]);
    assert_eq!(up.mail()["failed"], 0);
    assert_eq!(up.admin.post(&format!("/v1/mail/{}/retry", ids[0]), json!({})).status, 404);
}

#[test]
fn a_rewind_takes_back_no_mail_and_no_key_and_what_is_sent_after_it_has_new_ids() {
    let backend = Backend::start(Manner::status(500));
    let up = start(Site::new(), &backend);
    up.create("r");
    let checkpoint = up.admin.post("/v1/rooms/r/checkpoints", json!({})).json();
    let first = up.shell("call r sendNext --key first");

    up.admin.order("/v1/rooms/r/rewind", checkpoint);
    assert_eq!(up.shell("call r sendNext --key first"), first);
    assert_ne!(up.shell("call r sendNext --key second"), first);
    backend.behave(Manner::status(200));

    up.await_empty_outboxes();
    assert_eq!(backend.messages(), json!([1, 1]));
}

#[test]
fn a_backup_holds_waiting_mail_keys_and_alarms() {
    let backend = Backend::start(Manner::status(500));
    let Up { mut edge, site } = start(Site::new(), &backend);
    edge.create("r");
    let id = site.shell(&edge, "call r sendNext --key first");
    backend.await_requests(1);
    edge.call("r", "setAlarm", json!({"name": "later", "ms": 2000}));
    edge.kill_all();

    assert_eq!(site.run("backup saved --set app.id=game").0, Some(0));
    let site = site.set("store.url", "new.db");
    assert_eq!(site.run("restore saved --set app.id=game").0, Some(0));
    backend.behave(Manner::status(200));
    let tries = backend.count();
    let edge = site.up("game --instances 1");

    backend.await_requests(tries + 2);
    assert_eq!(backend.messages(), json!([1, "later"]));
    assert_eq!(site.shell(&edge, "call r sendNext --key first"), id);
}

#[test]
fn a_call_that_was_given_up_is_sent_again_only_by_its_id() {
    let backend = Backend::start(Manner::status(200));
    let up = start(Site::new().set("mail.retry_ms", 1000), &backend);
    ["a", "b"].into_iter().for_each(|room| up.create(room));
    up.shell("suspend b");
    until("the room to stop", || up.room("b")["instanceId"].is_null());
    let id = up.call("a", "call", json!({"to": "b", "name": "count"}));
    assert_eq!(await_replies(&up, "a", 1)[0]["ok"], false);
    up.shell("release b");

    assert_eq!(up.admin.post("/v1/mail/retry", json!({})).json(), json!({"messages": 0}));
    assert_eq!(up.call("b", "count", json!(null)), 1);
    up.shell(&format!("retry-mail {}", id.as_str().unwrap()));

    until("the call", || up.state("b")["count"] == 2);
}

#[test]
fn a_job_that_never_ends_and_mail_for_a_removed_endpoint_are_given_up_as_failures() {
    let backend = Backend::start(Manner::AnswersWith(202, "retry-after", "1".into()));
    let site = Site::new().set("mail.retry_ms", 2000).with_post_office(&backend);
    let old = format!(
        "--set endpoints.old.url={} --set endpoints.old.secret={}",
        backend.url,
        secret_of(KEY)
    );
    let mut edge = site.up(&format!("game --instances 1 {old}"));
    edge.create("r");
    for to in ["backend", "old"] {
        edge.call("r", "send", json!({"to": to}));
    }
    edge.kill_all();

    let edge = site.up("game --instances 1");

    for reply in await_replies(&edge, "r", 2) {
        assert_eq!(json!([reply["ok"], reply["status"]]), json!([false, 0]), "{reply}");
    }
    assert_eq!(edge.mail()["failed"], 2);
}
