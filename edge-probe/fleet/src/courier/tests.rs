use link::mail::{Address, Answer};
use store::{Claimed, Letter};
use telemetry::Sink;

use super::*;

const DAY_MS: u64 = 86_400_000;

fn lane(room: &str, endpoint: &str) -> Lane {
    Lane::new(room.parse().unwrap(), &Address::Endpoint(endpoint.into()))
}

fn courier() -> Courier {
    let log = Log::new(Sink::memory(), "", "");
    let metrics = Arc::new(EdgeMetrics::new(log.registry()));
    let config = MailConfig { concurrency: 2, retry: Duration::from_millis(3 * DAY_MS) };
    let mut courier = Courier::new(config, "game", "edge", log, metrics);
    courier.handle_endpoints(vec!["fast".into(), "slow".into()]);
    courier
}

/// Has the store give these lanes, each with one message from the time 0.
fn claim(courier: &mut Courier, lanes: &[Lane], failures: u32, now: u64) {
    let letter = Letter {
        id: "msg_1".into(),
        name: "won".into(),
        sent_at: 0,
        queued_at: 0,
        is_reply: false,
        wants_reply: true,
        data: "1".into(),
    };
    let claim =
        |lane: &Lane| ClaimedLane { lane: lane.clone(), failures, letters: vec![letter.clone()] };
    let claimed = Some(Claimed { lanes: lanes.iter().map(claim).collect(), next_due_at: None });
    let request = courier.poll_exchange(now).unwrap().request;
    courier.handle_exchanged(Exchanged { unsettled: Vec::new(), request, claimed }, now);
}

fn settlement_after(status: u16, retry_after: Option<u64>, failures: u32, now: u64) -> Settlement {
    let mut courier = courier();
    claim(&mut courier, &[lane("r", "fast")], failures, now);
    let answer = Answer { status, data: "null".into() };
    let outcome = Outcome::Posted { answer, retry_after: retry_after.map(Duration::from_secs) };
    courier.handle_outcome(lane("r", "fast"), outcome, now);
    courier.poll_exchange(now).unwrap().settlements.remove(0)
}

/// When the lane is due again, and its failures then.
fn next_try(status: u16, retry_after: Option<u64>, failures: u32) -> (u64, u32) {
    let Settlement { ended, next: NextTurn::Release { due_at, failures, .. }, .. } =
        settlement_after(status, retry_after, failures, 0)
    else {
        panic!("the lane is kept");
    };
    assert_eq!(ended, []);
    (due_at, failures)
}

#[test]
fn a_failure_waits_a_second_doubling_to_ten_minutes_or_as_long_as_the_endpoint_asks() {
    let waits = [0, 1, 2, 9, 10, 400].map(|failures| next_try(500, None, failures).0);
    assert_eq!(waits, [1000, 2000, 4000, 512_000, 600_000, 600_000]);
    assert_eq!(next_try(429, Some(3600), 0), (3_600_000, 1));
    assert_eq!(next_try(429, Some(u64::MAX), 0).0, 3 * DAY_MS);
    assert_eq!([301, 400, 401, 404].map(|status| next_try(status, None, 0)), [(1000, 1); 4]);
}

#[test]
fn an_endpoint_that_is_still_working_is_asked_again_and_counts_no_failure() {
    assert_eq!(next_try(202, Some(7), 5), (7000, 0));
}

#[test]
fn a_success_and_a_refusal_are_final_and_are_not_listed() {
    for (status, ok) in [(200, true), (202, true), (410, false), (422, false)] {
        let ended = settlement_after(status, None, 0, 0).ended.remove(0);
        let reply =
            format!(r#"{{"id":"msg_1","name":"won","ok":{ok},"status":{status},"data":null}}"#);
        assert_eq!((ended.reply, ended.error), (Some(reply), None));
    }
}

#[test]
fn a_message_is_given_up_at_its_first_failure_after_three_days() {
    assert_eq!(settlement_after(500, None, 9, 3 * DAY_MS - 1).ended, []);
    let ended = settlement_after(500, None, 9, 3 * DAY_MS).ended.remove(0);
    assert_eq!(ended.error.unwrap(), "it answered 500");
    assert!(
        ended.reply.unwrap().contains(r#""ok":false,"status":0,"data":{"code":"undeliverable""#)
    );
}

#[test]
fn a_slow_endpoint_keeps_its_claims_and_takes_no_place_of_another() {
    let mut courier = courier();
    claim(&mut courier, &[lane("a", "slow"), lane("b", "slow")], 0, 0);

    let Exchange { settlements, request } = courier.poll_exchange(1500).unwrap();

    let turns: Vec<_> = settlements.into_iter().map(|settlement| settlement.next).collect();
    assert_eq!(turns, vec![NextTurn::Hold { until: 1500 + CLAIM_MS }; 2]);
    let others = [Destination::Endpoint("fast".into()), Destination::Rooms, Destination::Alarms];
    assert_eq!(request.vacancies, others.map(|destination| (destination, 2)));
}

#[test]
fn a_store_that_is_away_is_not_asked_without_a_pause_and_a_clock_that_jumps_back_stops_nothing() {
    let mut courier = courier();
    let request = courier.poll_exchange(DAY_MS).unwrap().request;
    courier.handle_exchanged(Exchanged { unsettled: Vec::new(), request, claimed: None }, DAY_MS);
    courier.handle_new_mail();
    assert!(courier.poll_exchange(DAY_MS + LOOK_INTERVAL_MS - 1).is_none());
    assert!(courier.poll_exchange(0).is_some());
}
