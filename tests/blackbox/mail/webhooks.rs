//! Webhooks, against backends that behave and backends that do not.

use super::{await_replies, start};
use crate::harness::*;

#[test]
fn a_webhook_is_signed_and_its_answer_reaches_the_room_and_none_leaves_that_was_taken_back() {
    let backend = Backend::start(Manner::Answers(201, r#"{"prize": 7}"#.into()));
    let up = start(Site::new(), &backend);
    let mut ada = up.join("r", "ada");

    for name in ["sendAndReject", "sendAndThrow"] {
        assert_eq!(ada.try_act(name, json!({}))["type"], "rejected");
    }
    ada.act("send", json!({"data": {"winner": "Zoë \"the\" 🦊"}}));

    let replies = await_replies(&up, "r", 1);
    let [webhook] = backend.webhooks().try_into().unwrap();
    assert!(webhook.is_signed_with(KEY));
    let mut body = webhook.json();
    assert!(body["timestamp"].take().as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    let data = json!({"winner": "Zoë \"the\" 🦊"});
    assert_eq!(
        body,
        json!({"type": "note", "timestamp": null, "appId": "game", "roomId": "r", "data": data})
    );
    assert_eq!(
        replies,
        [
            json!({"id": webhook.id, "name": "note", "ok": true, "status": 201, "data": {"prize": 7}})
        ]
    );
}

#[test]
fn a_message_that_fails_or_is_still_worked_on_is_repeated_and_holds_back_the_next() {
    let backend = Backend::start(Manner::status(500));
    let up = start(Site::new(), &backend);
    let tries = |outcome: &str| {
        up.admin
            .metric(&format!(r#"roomd_mail_total{{destination="backend",outcome="{outcome}"}}"#))
    };
    up.create("r");
    (0..3).for_each(|_| drop(up.call("r", "sendNext", json!(null))));

    until("a failure", || tries("failed") > 0.0);
    backend.behave(Manner::AnswersWith(202, "retry-after", "1".into()));
    until("two polls", || tries("working") >= 2.0);
    assert_eq!((backend.messages(), up.state("r")["replies"].take()), (json!([1]), json!([])));
    backend.behave(Manner::Answers(200, "done".into()));

    let replies = await_replies(&up, "r", 3);
    assert!(replies.iter().all(|reply| reply["data"] == "done"), "{replies:?}");
    assert_eq!(backend.messages(), json!([1, 2, 3]));
    assert!(up.event("mail_delayed")["error"].as_str().unwrap().contains("500"));
}

#[test]
fn a_backend_that_is_down_hangs_floods_or_redirects_holds_up_no_room_and_no_other_endpoint() {
    let [good, elsewhere] = [(); 2].map(|()| Backend::start(Manner::status(200)));
    let hanging = Backend::start(Manner::Hangs);
    let flooding = Backend::start(Manner::Answers(200, "x".repeat(10_000_000)));
    let redirecting = Backend::start(Manner::AnswersWith(307, "location", elsewhere.url.clone()));
    let site = Site::new()
        .with_endpoint("down", &format!("http://127.0.0.1:{}/", lasting_port()))
        .with_endpoint("hanging", &hanging.url)
        .with_endpoint("flooding", &flooding.url)
        .with_endpoint("redirecting", &redirecting.url)
        .set("mail.timeout_ms", 2 * TIMEOUT.as_millis())
        .set("mail.concurrency", 2);
    let up = start(site, &good);

    // More rooms wait for the hanging endpoint than it may have requests.
    for room in ["a", "b", "c"] {
        let mut ada = up.join(room, "ada");
        for to in ["down", "hanging", "redirecting", "flooding", "backend"] {
            ada.act("send", json!({"to": to, "data": room}));
        }
        for reply in await_replies(&up, room, 2) {
            assert_eq!(json!([reply["ok"], reply["data"]]), json!([true, null]));
        }
    }

    redirecting.await_requests(4);
    assert_eq!(good.messages(), json!(["a", "b", "c"]));
    assert_eq!((hanging.count(), elsewhere.count()), (2, 0));
    up.assert_no_events(&["instance_dead", "room_moved"]);
}

#[test]
fn a_game_can_name_only_the_operators_endpoints_and_send_throws_at_a_full_outbox() {
    let [backend, other] = [(); 2].map(|()| Backend::start(Manner::status(503)));
    let up = start(Site::new().set("mail.outbox_messages", 3), &backend);
    up.create("r");
    let failure = |args: Value| {
        let response = up.try_call("r", "send", args);
        assert_eq!(response.status, 500, "{response:?}");
        up.room_log("r", "script_error").pop().unwrap().to_string()
    };

    for to in [other.url.as_str(), "backend/../x", "backend@other", "@r", "!", ""] {
        assert!(failure(json!({"to": to})).contains("endpoint"), "{to}");
    }
    (0..3).for_each(|_| drop(up.call("r", "sendNext", json!(null))));
    assert_eq!(up.try_call("r", "sendNext", json!(null)).status, 500);

    backend.behave(Manner::status(200));
    until("space in the outbox", || up.try_call("r", "sendNext", json!(null)).status == 200);
    up.await_empty_outboxes();
    assert_eq!((backend.messages(), other.count()), (json!([1, 2, 3, 4]), 0));
}

#[test]
fn a_rooms_result_follows_its_last_message_to_the_endpoints_that_want_results() {
    let [backend, other] = [(); 2].map(|()| Backend::start(Manner::status(500)));
    let site =
        Site::new().set("endpoints.backend.results", true).with_endpoint("other", &other.url);
    let up = start(site, &backend);
    let mut ada = up.join("r", "ada");

    ada.act("sendNext", json!({}));
    ada.send_action("close", json!({"winner": "ada"}));
    assert_eq!(ada.closed().0, 4005);
    backend.behave(Manner::status(200));

    up.await_empty_outboxes();
    assert_eq!((backend.messages(), other.count()), (json!([1, {"winner": "ada"}]), 0));
    assert_eq!(backend.webhooks().pop().unwrap().json()["type"], "room.closed");
}

#[test]
fn a_webhook_goes_over_tls_only_to_a_trusted_backend_and_carries_a_signature_for_each_secret() {
    let site = Site::new();
    let [backend, impostor] = ["backend", "impostor"].map(|name| {
        site.write_certificate(name);
        let (certificate, key) = (format!("{name}.pem"), format!("{name}.key"));
        let tls = tls::Acceptor::load(&site.path(&certificate), &site.path(&key)).unwrap();
        Backend::serve(Manner::status(200), Some(tls))
    });
    let new_key = b"another key, which takes over soon";
    site.write("secrets", format!("\u{feff}{}\r\n{}\r\n", secret_of(new_key), secret_of(KEY)));
    let mut site = site
        .set("endpoints.trusted.url", &backend.url)
        .set("endpoints.trusted.secret_file", "secrets");
    site.env.push(("SSL_CERT_FILE".into(), "backend.pem".into()));
    let up = start(site, &impostor);
    up.create("r");

    for to in ["backend", "trusted"] {
        up.call("r", "send", json!({"to": to}));
    }

    let webhook = backend.await_requests(1).remove(0);
    assert!(webhook.is_signed_with(KEY) && webhook.is_signed_with(new_key));
    let delay = up.event_where("mail_delayed", |one| one["destination"] == "backend");
    assert!(delay["error"].as_str().unwrap().contains("certificate"), "{delay}");
    assert_eq!(impostor.count(), 0);
}
