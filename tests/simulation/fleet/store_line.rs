//! One process's way to the store, and what can go wrong with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use store::{Moment, Store, StoreError};
use wire::clock::Time;

/// The most that a slow store adds to a call's way there, and to its way back.
const DELAY_MAX: Duration = Duration::from_millis(400);

#[derive(Default)]
struct Switches {
    is_cut: AtomicBool,
    fails_next_commit: AtomicBool,
    loses_next_reply: AtomicBool,
}

pub(crate) struct StoreLine {
    store: Store,
    switches: Arc<Switches>,
    pub(crate) cut_until: Time,
    pub(crate) slow_until: Time,
}

impl StoreLine {
    pub(super) fn new(store: &Store) -> Self {
        let switches = Arc::<Switches>::default();
        let shared = switches.clone();
        let store = store.intercepted(move |moment| {
            let fails = match moment {
                Moment::Begin => shared.is_cut.load(Relaxed),
                Moment::Commit => shared.fails_next_commit.swap(false, Relaxed),
                Moment::Reply => shared.loses_next_reply.swap(false, Relaxed),
            };
            if fails { Err(StoreError::Unavailable("simulated".into())) } else { Ok(()) }
        });
        Self { store, switches, cut_until: Time::ZERO, slow_until: Time::ZERO }
    }

    /// The store, as the process finds it at this time.
    pub(super) fn at(&self, now: Time) -> &Store {
        self.switches.is_cut.store(now < self.cut_until, Relaxed);
        &self.store
    }

    /// When a call, or its reply, that leaves now arrives. So calls overtake each other.
    pub(super) fn arrival(&self, rng: &mut Rng, now: Time) -> Time {
        if now < self.slow_until { now + DELAY_MAX.mul_f64(rng.f64()) } else { now }
    }

    pub(super) fn fail_next_commit(&self) {
        self.switches.fails_next_commit.store(true, Relaxed);
    }

    pub(super) fn lose_next_reply(&self) {
        self.switches.loses_next_reply.store(true, Relaxed);
    }
}

/// Things on their way, each with the time at which it arrives.
pub(super) struct InFlight<T>(Vec<(Time, T)>);

impl<T> Default for InFlight<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> InFlight<T> {
    pub(super) fn push(&mut self, arrival: Time, item: T) {
        self.0.push((arrival, item));
    }

    pub(super) fn pop_arrived(&mut self, now: Time) -> Option<T> {
        let first = self.0.iter().position(|(arrival, _)| *arrival <= now)?;
        Some(self.0.remove(first).1)
    }
}
