//! Newcomers who wait: for the ground that they will stand on, for the next tick's budget, or for
//! news of the room's reservations.

use std::collections::VecDeque;
use std::time::Duration;

use link::worker::Conn;
use wire::PlayerId;
use wire::clock::Time;
use world::World;

use crate::messages::WaitingJoin;
use crate::players::is_spawn_area_loaded;

/// A slow generator must not keep players out for longer than this after the room's start.
const WAIT_MAX: Duration = Duration::from_millis(500);
/// The owner's next renewal, which brings the names, comes well within this time.
const RESERVATION_WAIT: Duration = Duration::from_secs(1);

pub(super) struct JoinQueue {
    closes_at: Time,
    waiting: VecDeque<WaitingJoin>,
    /// Those who may have a reservation, each with the end of its wait. They hold up no one else.
    aside: Vec<(Time, WaitingJoin)>,
}

impl JoinQueue {
    pub(super) fn new(now: Time) -> Self {
        Self { closes_at: now + WAIT_MAX, waiting: VecDeque::new(), aside: Vec::new() }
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

    pub(super) fn set_aside(&mut self, waiting: WaitingJoin, now: Time) {
        self.aside.push((now + RESERVATION_WAIT, waiting));
    }

    /// Takes those set aside who have a seat `reserved` by now, or have waited in vain.
    pub(super) fn take_decided(&mut self, reserved: &[PlayerId], now: Time) -> Vec<WaitingJoin> {
        let is_decided = |(until, waiting): &mut (Time, WaitingJoin)| {
            *until <= now || reserved.contains(&waiting.join.player)
        };
        self.aside.extract_if(.., is_decided).map(|(_, waiting)| waiting).collect()
    }

    pub(super) fn remove(&mut self, conn: Conn) {
        self.aside.retain(|(_, waiting)| waiting.conn != conn);
        self.waiting.retain(|waiting| waiting.conn != conn);
    }

    pub(super) fn take_first(&mut self) -> WaitingJoin {
        self.waiting.pop_front().expect("someone is waiting")
    }

    pub(super) fn take_all(&mut self) -> Vec<WaitingJoin> {
        let aside = self.aside.drain(..).map(|(_, waiting)| waiting);
        aside.chain(self.waiting.drain(..)).collect()
    }
}
