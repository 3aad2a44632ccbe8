use std::time::Duration;

use wire::InstanceId;

use super::bench::{Bench, MS, SECOND};
use crate::{Exit, Pool, PoolCommand, PoolConfig};

const CONFIG: PoolConfig = PoolConfig {
    instances: 1,
    spares: 0,
    max_instances: 4,
    rooms_per_instance: 10,
    shrink_after: Duration::from_secs(60),
    silence: Duration::from_secs(10),
    startup: Duration::from_secs(30),
    drain_timeout: Duration::from_secs(25),
};

struct Launcher {
    bench: Bench,
}

impl Launcher {
    fn empty() -> Self {
        Self { bench: Bench::new(1, Some(CONFIG), &[]) }
    }

    fn pool(&self) -> &Pool {
        self.bench.control.pool().unwrap()
    }

    /// A pool whose one instance serves, and that instance.
    fn filled() -> (Self, InstanceId) {
        let mut launcher = Self::empty();
        let first = launcher.expect_start();
        launcher.boot(&first);
        assert_eq!(launcher.poll(), []);
        assert!(launcher.pool().is_filled());
        (launcher, first)
    }

    fn poll(&mut self) -> Vec<PoolCommand> {
        self.bench.control.advance(self.bench.now);
        self.bench.control.poll_pool_commands()
    }

    fn poll_after(&mut self, time: Duration) -> Vec<PoolCommand> {
        self.bench.run_for(time);
        self.poll()
    }

    #[track_caller]
    fn expect_start(&mut self) -> InstanceId {
        let commands = self.poll();
        let [PoolCommand::Start { id, .. }] = &commands[..] else { panic!("{commands:?}") };
        id.clone()
    }

    fn boot(&mut self, id: &InstanceId) {
        self.bench.start(id.as_str());
        self.bench.control.handle_announcement(id);
    }

    fn exit(&mut self, id: &InstanceId, code: i64) {
        let exit = Exit { code: Some(code), ..Exit::default() };
        self.bench.control.handle_exit(id, exit, self.bench.now);
    }
}

#[test]
fn an_exit_is_a_death_unless_its_code_is_0_and_either_way_another_starts() {
    for (code, deaths) in [(70, 1), (0, 0)] {
        let (mut launcher, first) = Launcher::filled();
        launcher.exit(&first, code);
        launcher.bench.without_store.insert(first.clone());
        launcher.bench.unreachable.insert(first);
        launcher.bench.run_for(10 * SECOND);
        assert_eq!(launcher.bench.deaths().len(), deaths);
        launcher.expect_start();
    }
}

#[test]
fn a_child_that_answers_no_probe_is_killed_even_during_an_outage() {
    let (mut launcher, first) = Launcher::filled();
    launcher.bench.is_store_away = true;
    launcher.bench.unreachable.insert(first.clone());
    assert_eq!(launcher.poll_after(9 * SECOND), []);
    assert_eq!(launcher.poll_after(SECOND)[0], PoolCommand::Kill(first));
}

#[test]
fn a_lone_instance_that_loses_the_store_gets_a_stand_in_and_is_killed_once_that_can_write() {
    let (mut launcher, first) = Launcher::filled();
    launcher.bench.without_store.insert(first.clone());
    launcher.bench.run_for(2 * SECOND);
    let stand_in = launcher.expect_start();
    assert_eq!(launcher.poll_after(20 * SECOND), []);

    launcher.boot(&stand_in);

    assert_eq!(launcher.poll_after(5 * SECOND), [PoolCommand::Kill(first)]);
}

#[test]
fn boots_that_fail_are_retried_ever_more_slowly_and_then_reported() {
    let mut launcher = Launcher::empty();
    for wait in [250, 500, 1000].map(|ms| ms * MS) {
        assert!(!launcher.pool().cannot_boot());
        let child = launcher.expect_start();
        launcher.exit(&child, 2);
        launcher.bench.now += wait - MS;
        assert_eq!(launcher.poll(), []);
        launcher.bench.now += MS;
    }
    assert!(launcher.pool().cannot_boot());
}

#[test]
fn the_pool_grows_with_its_rooms_and_much_later_drains_its_emptiest() {
    let (mut launcher, first) = Launcher::filled();
    launcher.bench.row(first.as_str()).status.rooms = 11;
    launcher.bench.read_roster();
    let second = launcher.expect_start();
    launcher.boot(&second);

    launcher.bench.row(first.as_str()).status.rooms = 3;

    assert_eq!(launcher.poll_after(SECOND), []);
    assert_eq!(launcher.poll_after(59 * SECOND), []);
    assert_eq!(launcher.poll_after(SECOND), [PoolCommand::Drain(second)]);
}

#[test]
fn a_rollout_drains_the_old_only_once_the_new_serve_and_kills_what_does_not_end() {
    let (mut launcher, old) = Launcher::filled();
    launcher.bench.control.handle_rollout_order().unwrap();
    let new = launcher.expect_start();
    assert_eq!(launcher.poll_after(5 * SECOND), []);

    launcher.boot(&new);

    assert_eq!(launcher.poll(), [PoolCommand::Drain(old.clone())]);
    assert_eq!(launcher.poll_after(26 * SECOND), []);
    assert_eq!(launcher.poll_after(SECOND), [PoolCommand::Kill(old)]);
}
