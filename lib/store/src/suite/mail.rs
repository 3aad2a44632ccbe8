use link::errand::Errand;
use link::mail::{
    Address, Answer, Content, Delivery, Endpoint, InboxEntry, Message, SavedMail, Volume,
};
use link::save::Listing;

use super::*;

const CLAIM_MS: u64 = 3000;

fn message(id: &str, to: &Address) -> Message {
    Message {
        id: id.into(),
        to: to.clone(),
        name: "n".into(),
        data: "\"ada\"".into(),
        sent_at: NOW,
        wants_reply: true,
    }
}

pub(super) fn backend() -> Address {
    Address::Endpoint("backend".into())
}

pub(super) fn sending(name: &str, seq: u64, to: &Address, ids: &[&str]) -> Save {
    let sent = ids.iter().map(|id| message(id, to)).collect();
    Save { mail: SavedMail { sent, ..SavedMail::default() }, ..save(name, 1, seq, &[]) }
}

pub(super) fn take_lanes(store: &Store, claim: &str, now: u64) -> Vec<ClaimedLane> {
    let all = [Destination::Endpoint("backend".into()), Destination::Rooms, Destination::Alarms];
    let vacancies = all.map(|destination| (destination, 100)).into();
    let request = LaneRequest { vacancies, claim: claim.into(), until: now + CLAIM_MS };
    with_retries(|| store.claim_lanes(&request, now)).lanes
}

fn ids(lanes: &[ClaimedLane]) -> Vec<&str> {
    lanes.iter().flat_map(|lane| &lane.letters).map(|letter| letter.id.as_str()).collect()
}

pub(super) fn end(
    store: &Store,
    lane: &Lane,
    claim: &str,
    ids: &[&str],
    reply: Option<&str>,
    error: Option<&str>,
) {
    let ended = |id: &&str| Ended {
        id: (*id).into(),
        reply: reply.map(Into::into),
        error: error.map(Into::into),
    };
    let next = NextTurn::Release { due_at: NOW, failures: 0, error: String::new() };
    let all = [Settlement {
        lane: lane.clone(),
        claim: claim.into(),
        ended: ids.iter().map(ended).collect(),
        next,
    }];
    with_retries(|| store.settle_lanes(&all, NOW));
}

pub(super) fn prepare(store: &Store, id: &str) -> Prepared {
    let content = Content::Call { name: "n".into(), args: None, from: Some(room("r")) };
    store
        .prepare_delivery(
            &room("t"),
            &[Delivery { key: id.into(), expires_at: None, content }],
            NOW,
        )
        .unwrap()
}

pub(super) fn answering(id: &str, epoch: u64) -> Save {
    let entry = InboxEntry { key: id.into(), expires_at: None, answer: Answer::success(&7.into()) };
    Save {
        mail: SavedMail { answered: vec![entry], ..SavedMail::default() },
        ..save("t", epoch, 1, &[])
    }
}

#[test]
fn only_a_save_that_passes_the_fence_sends_and_its_repeat_sends_nothing_more() {
    let bench = bench();
    bench.take("a", "r");
    assert!(!bench.put("b", sending("r", 1, &backend(), &["fenced"])));
    for _ in 0..2 {
        assert!(bench.put("a", sending("r", 1, &backend(), &["2", "1"])));
    }
    assert!(bench.put("a", sending("r", 2, &backend(), &["0"])));

    assert_eq!(ids(&take_lanes(&bench, "x", NOW)), ["2", "1", "0"]);
    assert_eq!(bench.take("a", "r").outbox.waiting, Volume { messages: 3, bytes: 15 });
}

#[test]
fn a_lane_has_one_holder_until_its_claim_lapses_and_a_late_settlement_adds_no_second_reply() {
    let bench = bench();
    bench.take("a", "r");
    bench.put("a", sending("r", 1, &backend(), &["1", "2"]));
    let held =
        race(&bench.testbed, 4, |store, number| take_lanes(store, &number.to_string(), NOW).len());
    assert_eq!(held.iter().sum::<usize>(), 1);
    assert_eq!(take_lanes(&bench, "y", NOW + CLAIM_MS - 1), []);

    let lane = take_lanes(&bench, "y", NOW + CLAIM_MS).remove(0).lane;
    end(&bench, &lane, "y", &["1"], Some("{}"), None);
    end(&bench, &lane, "late", &["1"], Some("{}"), None);

    assert_eq!(ids(&take_lanes(&bench, "z", NOW)), ["re_1", "2"]);
}

#[test]
fn no_message_is_stranded_when_a_save_meets_the_end_of_its_lane() {
    let bench = bench();
    bench.take("a", "r");
    let all: Vec<_> = (1..=150).map(|seq| seq.to_string()).collect();
    let seen = race(&bench.testbed, 2, |store, number| {
        let mut seen = Vec::new();
        if number == 0 {
            (1..).zip(&all).for_each(|(seq, id)| {
                assert!(store.put("a", sending("r", seq, &backend(), &[id])))
            });
            return seen;
        }
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(60);
        while seen.len() < all.len() && std::time::Instant::now() < deadline {
            let lanes = take_lanes(store, "x", NOW);
            seen.extend(ids(&lanes).into_iter().map(String::from));
            lanes.iter().for_each(|one| end(store, &one.lane, "x", &ids(&lanes), None, None));
        }
        seen
    });
    assert_eq!(seen.concat(), all);
    assert_eq!((bench.count("mail"), bench.count("lanes")), (0, 0));
}

#[test]
fn a_claim_brings_a_bounded_batch_and_at_least_one_message() {
    let bench = bench();
    bench.take("a", "r");
    let mut save = sending("r", 1, &backend(), &["1", "2", "3"]);
    save.mail.sent.iter_mut().for_each(|message| message.data = "1".repeat(200_000));
    bench.put("a", save);
    assert_eq!(ids(&take_lanes(&bench, "x", NOW)), ["1"]);
}

#[test]
fn a_call_makes_its_room_and_once_answered_is_never_an_errand_again() {
    let bench = bench();
    bench.take("a", "r");
    let to = Address::Room(room("t"));
    bench.put("a", sending("r", 1, &to, &["1"]));
    assert!(matches!(
        prepare(&bench, "1"),
        Prepared::Errand { owner: None, errand: Errand::Deliver { .. } }
    ));

    bench.put("b", answering("1", bench.take("b", "t").epoch));
    assert_eq!(prepare(&bench, "1"), Prepared::Answered(vec![Answer::success(&7.into())]));

    end(&bench, &Lane::new(room("r"), &to), "", &["1"], None, None);
    assert_eq!((prepare(&bench, "1"), bench.count("inbox")), (Prepared::Answered(Vec::new()), 0));
}

#[test]
fn a_call_is_given_up_only_if_its_room_has_not_run_it_and_now_cannot() {
    for has_run in [false, true] {
        let bench = bench();
        bench.take("a", "r");
        let to = Address::Room(room("t"));
        bench.put("a", sending("r", 1, &to, &["1"]));
        let answer = answering("1", bench.take("b", "t").epoch);
        if has_run {
            bench.put("b", answer.clone());
        }

        end(&bench, &Lane::new(room("r"), &to), "", &["1"], Some("{}"), Some("too late"));

        assert_eq!(ids(&take_lanes(&bench, "x", NOW)), [if has_run { "1" } else { "re_1" }]);
        assert_eq!(bench.mail_summary(NOW).unwrap().failed, u64::from(!has_run));
        assert!(!bench.put("b", answer));
    }
}

#[test]
fn failed_messages_are_listed_redacted_sent_again_in_order_and_expire() {
    let bench = bench();
    bench.take("a", "r");
    bench.put("a", sending("r", 1, &backend(), &["3", "2", "1", "0"]));
    end(
        &bench,
        &Lane::new(room("r"), &backend()),
        "",
        &["3", "2", "1"],
        None,
        Some("it answered 500"),
    );
    let summary = bench.mail_summary(NOW).unwrap();
    assert_eq!(
        (summary.failed, summary.backlogs[0].messages, summary.backlogs[0].oldest_at),
        (3, 1, NOW)
    );

    bench.begin_erasure(&player("ada"), NOW).unwrap();
    assert!(bench.finish_erasure(&bench.erasures().unwrap()[0]).unwrap());
    let page = bench.failed_mail("1", 1).unwrap();
    assert_eq!(
        [&page[0].id, &page[0].error, &page[0].data],
        ["2", "it answered 500", "\"[erased]\""]
    );

    assert_eq!([bench.discard_mail("0").unwrap(), bench.discard_mail("2").unwrap()], [false, true]);
    assert_eq!(bench.retry_mail(None, NOW).unwrap(), 2);
    assert_eq!(bench.hurry_mail(NOW).unwrap(), 0);
    let lanes = take_lanes(&bench, "x", NOW);
    assert_eq!(ids(&lanes), ["0", "3", "1"]);

    end(&bench, &lanes[0].lane, "x", &["0"], None, Some("again"));
    bench.expire_mail(NOW + 1, NOW).unwrap();
    assert_eq!(bench.count("mail"), 2);
}

#[test]
fn keys_expire_in_batches_and_one_without_an_end_stays() {
    let bench = bench();
    let mut save = answering("for ever", bench.take("a", "t").epoch);
    let lasting = save.mail.answered[0].clone();
    let ending =
        |at: u64| InboxEntry { key: at.to_string(), expires_at: Some(at), ..lasting.clone() };
    save.mail.answered.extend((NOW - 600..=NOW).map(ending));
    bench.put("a", save);

    let batches = [(); 2].map(|()| (bench.expire_mail(0, NOW).unwrap(), bench.count("inbox")));

    assert_eq!(batches, [(true, 102), (false, 2)]);
}

#[test]
fn a_deleted_room_still_sends_and_gets_no_reply_and_retention_spares_one_with_an_alarm() {
    let bench = bench();
    bench.take("a", "r");
    let mut save = Save { release: true, ..sending("r", 1, &backend(), &["1"]) };
    save.mail.alarm = Some(Some(NOW));
    bench.put("a", save);
    assert_eq!(bench.expire_rooms(NOW + 1, 10).unwrap(), []);

    bench.delete_room(&room("r")).unwrap();
    let lanes = take_lanes(&bench, "x", NOW);
    assert_eq!((lanes.len(), ids(&lanes)), (1, vec!["1"]));
    end(&bench, &lanes[0].lane, "x", &["1"], Some("{}"), None);
    assert_eq!(bench.count("lanes"), 0);
}

#[test]
fn a_reply_that_was_given_up_goes_again_to_its_room_and_never_to_a_later_one_of_that_name() {
    for is_replaced in [false, true] {
        let bench = bench();
        bench.take("a", "r");
        bench.put("a", sending("r", 1, &backend(), &["1"]));
        end(&bench, &Lane::new(room("r"), &backend()), "", &["1"], Some("{}"), None);
        let replies = take_lanes(&bench, "x", NOW).remove(0).lane;
        end(&bench, &replies, "x", &["re_1"], None, Some("too late"));
        if is_replaced {
            bench.delete_room(&room("r")).unwrap();
            bench.make_room(&room("r"), "{}", NOW + 1).unwrap();
        }

        bench.retry_mail(None, NOW + 2).unwrap();

        let expected: &[&str] = if is_replaced { &[] } else { &["re_1"] };
        assert_eq!(ids(&take_lanes(&bench, "y", NOW + 2)), expected);
        assert_eq!(bench.mail_summary(NOW).unwrap().failed, 0);
    }
}

#[test]
fn a_backup_brings_back_messages_answers_alarms_and_the_lobby_and_drops_later_mail() {
    let bench = bench();
    bench.take("a", "r");
    let many: Vec<_> = (0..300).map(|number| format!("{number:03}")).collect();
    let mut first = sending("r", 1, &backend(), &Vec::from_iter(many.iter().map(String::as_str)));
    first.mail.sent.push(message("call", &Address::Room(room("t"))));
    first.mail.alarm = Some(Some(NOW + 5));
    let listing = Listing { max_players: 2, meta: "{}".into() };
    bench.put("a", Save { format: 2, listing: Some(Some(listing)), ..first });
    bench.put("b", answering("call", bench.take("b", "t").epoch));
    let picture = |store: &Store| {
        (store.mail_summary(NOW + 5).unwrap(), store.lobby(NOW).unwrap(), prepare(store, "call"))
    };
    let before = picture(&bench);
    assert_eq!((before.0.backlogs.len(), before.1.len()), (3, 1));
    let mut file = Vec::new();
    bench.back_up(None, &mut file).unwrap();
    bench.put("a", sending("r", 2, &backend(), &["later"]));

    bench.restore(&file[..], None, true, NOW).unwrap();

    assert_eq!((picture(&bench), bench.count("mail")), (before, 301));
    assert_eq!(ids(&take_lanes(&bench, "x", NOW))[..3], ["call", "000", "001"]);
}

#[test]
fn rooms_learn_the_endpoints_of_the_edges_that_ran_last() {
    let bench = bench();
    let check_in = |edge: &str, name: &str, results: bool, now: u64| {
        let endpoints = vec![Endpoint { name: name.into(), results }];
        bench.check_in(edge, &RosterQuery { endpoints, ..RosterQuery::default() }, now).unwrap();
    };
    check_in("old", "gone", false, NOW - 120_000);
    check_in("one", "backend", false, NOW - 60_000);
    check_in("two", "backend", true, NOW - 61_000);

    let endpoints = bench.take("a", "r").outbox.endpoints.unwrap();
    assert_eq!(*endpoints, [Endpoint { name: "backend".into(), results: true }]);
}
