//! A persister against a real store in memory, with calls that a test can hold back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use link::Detach;
use link::save::{FORMAT, Save, Summary};
use rooms::{StoreReply, StoreRequest};
use store::{Durability, Moment, Registration, Status, Store, StoreError};
use telemetry::metrics::InstanceMetrics;
use telemetry::{Log, Sink};
use wire::clock::Time;
use wire::{InstanceId, RoomId};

use super::*;

const MS: Duration = Duration::from_millis(1);

struct Bench {
    persister: Persister,
    store: Store,
    is_store_away: Arc<AtomicBool>,
    id: InstanceId,
    now: Time,
    sink: Sink,
}

fn room(name: &str) -> RoomId {
    name.parse().unwrap()
}

fn describe(reply: StoreReply) -> Option<String> {
    Some(match reply {
        StoreReply::Loaded { room, .. } => format!("{room} loaded"),
        StoreReply::NotLoaded { room, why: Detach::Declined { .. } } => format!("{room} declined"),
        StoreReply::NotLoaded { room, why } => format!("{room} {why:?}"),
        StoreReply::Missing { room } => format!("{room} missing"),
        StoreReply::Saved { room, .. } => format!("{room} saved"),
        StoreReply::Fenced { room, .. } => format!("{room} fenced"),
        StoreReply::Unsavable { room, .. } => format!("{room} unsavable"),
        StoreReply::Away => "away".into(),
        StoreReply::Pins(_) => return None,
    })
}

impl Bench {
    /// A registered instance that has claimed and loaded these rooms.
    fn with_rooms(names: &[&str]) -> Self {
        let sink = Sink::memory();
        let log = Log::new(sink.clone(), "", "");
        let metrics = Arc::new(InstanceMetrics::new(log.registry()));
        let is_store_away = Arc::<AtomicBool>::default();
        let is_away = is_store_away.clone();
        let store = Store::in_memory("test").unwrap().intercepted(move |moment| match moment {
            Moment::Begin if is_away.load(Relaxed) => Err(StoreError::Unavailable("away".into())),
            _ => Ok(()),
        });
        let persister = Persister::new(2000 * MS, false, log, metrics);
        let id = "i".parse().unwrap();
        let mut bench = Self { persister, store, is_store_away, id, now: Time::ZERO, sink };
        for name in names {
            bench.claim(name);
        }
        assert_eq!(bench.run_for(10 * MS).len(), names.len());
        bench
    }

    fn claim(&mut self, name: &str) {
        self.persister
            .handle_request(StoreRequest::Claim { room: room(name), create: true }, self.now);
    }

    fn save(&mut self, name: &str, seq: u64) {
        let save = Save {
            mail: Default::default(),
            listing: None,
            room: room(name),
            epoch: 1,
            seq,
            format: FORMAT,
            writes: Vec::new(),
            log: Vec::new(),
            summary: Summary::default(),
            release: false,
        };
        self.persister.handle_request(StoreRequest::Save(save), self.now);
    }

    fn refuse(&self, write: &str, condition: &str) {
        let body = "BEGIN SELECT RAISE(ABORT, 'damaged'); END";
        self.store
            .execute_raw(&format!("CREATE TRIGGER damage BEFORE {write} WHEN {condition} {body}"))
            .unwrap();
    }

    fn make(&self, call: Call) -> Completion {
        let caller = Caller {
            id: &self.id,
            registration: &Registration::default(),
            status: Status::default(),
            is_progressing: true,
            unix_millis: 0,
        };
        call.run(&self.store, &caller)
    }

    fn next_call(&mut self) -> Call {
        self.persister.poll_call(self.now).unwrap()
    }

    fn finish(&mut self, call: Call) {
        let completion = self.make(call);
        self.persister.handle_completion(completion, self.now);
    }

    /// Wakes only when the persister asks to be woken. Gives the replies, bar the pins.
    fn run_for(&mut self, time: Duration) -> Vec<String> {
        let end = self.now + time;
        while self.now < end {
            while let Some(call) = self.persister.poll_call(self.now) {
                self.finish(call);
            }
            let deadline = self.persister.poll_deadline().unwrap_or(end);
            assert!(deadline > self.now, "the driver would spin");
            self.now = deadline.min(end);
        }
        std::iter::from_fn(|| self.persister.poll_reply()).filter_map(describe).collect()
    }

    fn events(&self) -> Vec<String> {
        let describe = |line: serde_json::Value| {
            let words =
                ["event", "roomId", "operation"].into_iter().filter_map(|key| line[key].as_str());
            words.collect::<Vec<_>>().join(" ")
        };
        self.sink.take_lines().into_iter().map(describe).collect()
    }
}

#[test]
fn saves_that_come_during_a_commit_share_the_next() {
    let mut bench = Bench::with_rooms(&["a", "b", "c"]);
    bench.save("a", 1);
    let first = bench.next_call();
    bench.save("b", 1);
    bench.save("c", 1);
    assert!(bench.persister.poll_call(bench.now).is_none());

    bench.finish(first);

    let Call::Write(second) = bench.next_call() else { panic!("not a write") };
    assert_eq!(second.batch().rooms(), [&room("b"), &room("c")]);
}

#[test]
fn a_stream_of_saves_starves_no_claim() {
    let mut bench = Bench::with_rooms(&["a"]);
    bench.claim("b");
    for seq in 1..=5 {
        bench.save("a", seq);
        let call = bench.next_call();
        bench.finish(call);
    }
    assert_eq!(bench.store.room(&room("b")).unwrap().unwrap().owner, Some(bench.id));
}

#[test]
fn the_lease_is_renewed_during_a_slow_write_but_not_during_one_that_never_ends() {
    let mut bench = Bench::with_rooms(&["a"]);
    bench.save("a", 1);
    let write = bench.next_call();
    let mut renews_within = |time| {
        bench.persister.poll_lease();
        bench.run_for(time);
        bench.persister.poll_lease().is_some()
    };
    let renewals = [9000, 500, 1000, 60_000].map(|ms| renews_within(ms * MS));
    assert_eq!(renewals, [true, true, true, false]);

    bench.finish(write);
    bench.run_for(MS);

    assert!(bench.persister.poll_lease().is_some());
}

#[test]
fn a_save_that_always_fails_is_named_and_given_up_while_its_batch_is_saved_at_once() {
    let names: Vec<_> = (0..20).map(|number| format!("r{number}")).collect();
    let mut bench = Bench::with_rooms(&names.iter().map(String::as_str).collect::<Vec<_>>());
    bench.refuse("INSERT ON saves", "NEW.room = 'r7'");
    for name in &names {
        bench.save(name, 1);
    }

    let at_once = bench.run_for(MS);

    assert_eq!(at_once.iter().filter(|reply| reply.ends_with(" saved")).count(), 19);
    assert_eq!(bench.run_for(4900 * MS), [""; 0]);
    assert_eq!(bench.run_for(2000 * MS), ["r7 unsavable"]);
    assert_eq!(bench.events(), ["room_store_failed r7 save"]);
}

#[test]
fn a_room_that_has_failed_no_longer_shares_a_transaction_or_the_main_lane() {
    let mut bench = Bench::with_rooms(&["bad", "good"]);
    bench.refuse("INSERT ON saves", "NEW.room = 'bad'");
    bench.save("bad", 1);
    assert_eq!(bench.run_for(7000 * MS), ["bad unsavable"]);

    bench.claim("bad");
    bench.save("good", 1);
    let calls: Vec<_> = std::iter::from_fn(|| bench.persister.poll_call(bench.now)).collect();
    let is_bad = |call: &Call| matches!(call, Call::Write(write) if write.batch().rooms().contains(&&room("bad")));
    let (blocked, others): (Vec<_>, Vec<_>) = calls.into_iter().partition(is_bad);
    for call in others {
        bench.finish(call);
    }

    assert_eq!(blocked.len(), 1);
    assert_eq!(bench.run_for(MS), ["good saved"]);
}

#[test]
fn an_outage_blames_no_room_and_gives_nothing_up_however_long_it_lasts() {
    let mut bench = Bench::with_rooms(&["a"]);
    bench.is_store_away.store(true, Relaxed);
    bench.save("a", 1);
    bench.claim("b");
    assert_eq!(bench.run_for(60_000 * MS), ["away"]);

    bench.is_store_away.store(false, Relaxed);

    assert_eq!(bench.run_for(200 * MS), ["a saved", "b loaded"]);
    assert_eq!(bench.events(), ["store_unavailable", "store_recovered"]);
}

#[test]
fn only_a_durable_renewal_that_begins_after_a_failure_can_blame_a_room() {
    let mut bench = Bench::with_rooms(&["a"]);
    bench.save("a", 1);
    bench.is_store_away.store(true, Relaxed);
    let save = bench.next_call();
    bench.finish(save);
    assert!(matches!(bench.next_call(), Call::Renew(Durability::Durable)));
}

#[test]
fn a_full_disk_is_an_outage_until_the_save_fits_though_renewals_succeed() {
    let mut bench = Bench::with_rooms(&["a"]);
    bench.save("a", 1);
    for _ in 0..100 {
        bench.now += 100 * MS;
        while let Some(call) = bench.persister.poll_call(bench.now) {
            let completion = match call {
                Call::Write(write) => {
                    Completion::Written(write, Err(StoreError::Full("full".into())))
                }
                renewal => bench.make(renewal),
            };
            bench.persister.handle_completion(completion, bench.now);
        }
    }
    assert_eq!(bench.events(), ["store_unavailable"]);

    assert!(bench.run_for(200 * MS).contains(&"a saved".into()));
    assert_eq!(bench.events(), ["store_recovered"]);
}

#[test]
fn a_full_disk_is_forgotten_once_the_write_that_met_it_fails_for_its_own_reason() {
    let mut bench = Bench::with_rooms(&[]);
    bench.refuse("INSERT ON rooms", "true");
    bench.claim("a");
    let Call::Write(write) = bench.next_call() else { panic!("not a write") };
    let full = Completion::Written(write, Err(StoreError::Full("full".into())));
    bench.persister.handle_completion(full, bench.now);

    assert_eq!(bench.run_for(10_000 * MS), ["a declined"]);
    assert!(bench.persister.is_up());
}

#[test]
fn a_row_that_cannot_be_read_is_named_once_and_fails_no_other_room() {
    let mut bench = Bench::with_rooms(&["bad", "good"]);
    bench.store.execute_raw(r#"UPDATE rooms SET faults = '["unknown"]' WHERE id = 'bad'"#).unwrap();
    bench.save("good", 1);
    assert_eq!(bench.run_for(10_000 * MS), ["good saved"]);
    assert_eq!(bench.events(), ["room_store_failed bad orders"]);

    bench.claim("bad");
    bench.claim("new");

    assert_eq!(bench.run_for(MS), ["bad declined", "new loaded"]);
    assert_eq!(bench.events(), ["room_declined bad"]);
}

#[test]
fn a_fold_that_fails_is_named_and_the_room_saves_on() {
    let mut bench = Bench::with_rooms(&["a"]);
    bench.refuse("DELETE ON saves", "true");
    for seq in 1..=200 {
        bench.save("a", seq);
        assert_eq!(bench.run_for(100 * MS), ["a saved"]);
    }
    assert_eq!(bench.events(), ["room_store_failed a fold"]);
}

#[test]
fn a_renewal_that_a_claim_overtakes_still_lists_the_room() {
    let mut bench = Bench::with_rooms(&[]);
    // A claim that has failed once is tried again beside the main lane.
    bench.refuse("INSERT ON rooms", "true");
    bench.claim("a");
    bench.run_for(MS);
    bench.store.execute_raw("DROP TRIGGER damage").unwrap();
    bench.now += 1000 * MS;

    let [renewal, claim] = [(); 2].map(|()| bench.next_call());
    let early_pins = bench.make(renewal);
    bench.finish(claim);
    bench.persister.handle_completion(early_pins, bench.now);

    let Some(StoreReply::Pins(pins)) = bench.persister.poll_reply() else { panic!("no pins") };
    assert_eq!(
        pins.iter().map(|pin| (pin.room.as_str(), pin.epoch)).collect::<Vec<_>>(),
        [("a", 1)]
    );
}

#[test]
fn a_revoked_instance_hears_so_and_does_not_register_again() {
    let mut bench = Bench::with_rooms(&["a"]);
    bench.store.revoke(&bench.id, None).unwrap();
    bench.save("a", 1);

    assert_eq!(bench.run_for(1000 * MS), ["a fenced"]);
    assert_eq!(bench.persister.poll_lease(), Some(Lease::Revoked));
    assert_eq!(bench.store.roster().unwrap(), []);
}
