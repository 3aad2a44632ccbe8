//! Newcomers who wait: for the ground that they will stand on, or for the next tick's budget.

use std::collections::VecDeque;
use std::time::Duration;

use link::worker::Conn;
use wire::clock::Time;
use world::World;

use crate::messages::WaitingJoin;
use crate::players::is_spawn_area_loaded;

/// A slow generator must not keep players out for longer than this after the room's start.
const WAIT_MAX: Duration = Duration::from_millis(500);

pub(super) struct JoinQueue {
    closes_at: Time,
    waiting: VecDeque<WaitingJoin>,
}

impl JoinQueue {
    pub(super) fn new(now: Time) -> Self {
        Self { closes_at: now + WAIT_MAX, waiting: VecDeque::new() }
    }

    pub(super) fn must_wait(&self, world: &World, now: Time) -> bool {
        now < self.closes_at && !is_spawn_area_loaded(world)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn add(&mut self, waiting: WaitingJoin) {
        self.waiting.push_back(waiting);
    }

    pub(super) fn remove(&mut self, conn: Conn) {
        self.waiting.retain(|waiting| waiting.conn != conn);
    }

    pub(super) fn take_first(&mut self) -> WaitingJoin {
        self.waiting.pop_front().expect("someone is waiting")
    }

    pub(super) fn take_all(&mut self) -> Vec<WaitingJoin> {
        std::mem::take(&mut self.waiting).into()
    }
}
