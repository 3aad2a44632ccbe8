//! A room's budget of processor time for each tick, and the measure of what it really takes.
//!
//! Everything that a room does counts: its tick, and its joins, commands, views and saves between
//! ticks. Once the budget is spent, work that can wait does so until the next tick. A hook cannot be
//! interrupted, so a room may still overrun. It then ticks only after the other rooms have.

use std::rc::Rc;
use std::time::Duration;

use script::Runtime;

/// A tick's budget is this part of its period, so that an overrun still leaves time for other rooms.
const PARTS_OF_PERIOD: u32 = 4;
/// At a slow tick rate, other rooms' answers should still not wait longer than this.
const BUDGET_MAX: Duration = Duration::from_millis(25);
/// A room that takes this share of a period makes every other room's next tick late.
const HOG_DEMAND: f64 = 0.8;
/// One large action may hold a room up for a window or two, and that is not throttling.
const WINDOWS_TO_THROTTLE: u32 = 3;

/// Each call into the room goes between `start` and `stop`. Each tick begins with `handle_tick`, and
/// `end_window` comes a few times a second.
pub(crate) struct Budget {
    /// Its clock counts the time of scripts in another process too.
    runtime: Rc<Runtime>,
    period: Duration,
    /// No work ever waits for a later tick.
    is_lifted: bool,
    /// The processor clock at the start of the call that is running.
    call_started: Option<Duration>,
    /// By the calls that have ended since the last tick began.
    spent: Duration,
    window: Window,
    /// The mean time for a tick, as of the last window.
    cost: Option<Duration>,
    /// The same, in the last window alone.
    latest_cost: Duration,
    /// Windows in a row in which the room was over its budget, and was held back.
    slowed_windows: u32,
}

/// A part of one tick's time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slice {
    end: Duration,
}

#[derive(Debug, Default)]
struct Window {
    spent: Duration,
    ticks: u32,
    was_held_back: bool,
}

impl Budget {
    pub(crate) fn new(period: Duration, runtime: Rc<Runtime>) -> Self {
        Self {
            runtime,
            period,
            is_lifted: false,
            call_started: None,
            spent: Duration::ZERO,
            window: Window::default(),
            cost: None,
            latest_cost: Duration::ZERO,
            slowed_windows: 0,
        }
    }

    pub(crate) fn lifted_if(self, is_lifted: bool) -> Self {
        Self { is_lifted, ..self }
    }

    pub(crate) fn per_tick(&self) -> Duration {
        (self.period / PARTS_OF_PERIOD).min(BUDGET_MAX)
    }

    pub(crate) fn start(&mut self) {
        self.call_started = Some(self.runtime.cpu_time());
    }

    pub(crate) fn stop(&mut self) {
        self.charge(self.spent_in_call());
        self.call_started = None;
    }

    /// Counts time that the processor clock does not show.
    pub(crate) fn charge(&mut self, time: Duration) {
        self.spent += time;
        self.window.spent += time;
    }

    pub(crate) fn handle_tick(&mut self) {
        self.spent = Duration::ZERO;
        self.window.ticks += 1;
    }

    /// The room has lost ticks, or has left work for a later one.
    pub(crate) fn handle_held_back(&mut self) {
        self.window.was_held_back = true;
    }

    /// Reading the clock is a system call, so ask only when there is work that could wait.
    pub(crate) fn is_spent(&self) -> bool {
        !self.is_lifted && self.spent_so_far() >= self.per_tick()
    }

    /// Half a budget from now, for a queue that must move however much other work has taken.
    pub(crate) fn start_slice(&self) -> Slice {
        Slice { end: self.spent_so_far() + self.per_tick() / 2 }
    }

    pub(crate) fn is_over(&self, slice: Slice) -> bool {
        !self.is_lifted && self.spent_so_far() >= slice.end
    }

    /// A window without a tick goes on into the next.
    pub(crate) fn end_window(&mut self) {
        if self.window.ticks == 0 {
            return;
        }
        let Window { spent, ticks, was_held_back } = std::mem::take(&mut self.window);
        let latest = spent / ticks;
        self.latest_cost = latest;
        self.cost = Some(self.cost.map_or(latest, |earlier| (earlier + latest) / 2));
        // A room that loses every other tick notices that only now and then.
        let is_slowed = was_held_back || latest > self.period;
        let is_over = latest >= self.per_tick() / 2;
        self.slowed_windows = if is_slowed && is_over { self.slowed_windows + 1 } else { 0 };
    }

    pub(crate) fn cost(&self) -> Duration {
        self.cost.unwrap_or_default()
    }

    /// The share of a core that the room needs to tick at its full rate.
    pub(crate) fn demand(&self) -> f64 {
        self.cost().div_duration_f64(self.period)
    }

    pub(crate) fn is_overrunning(&self) -> bool {
        self.cost() > self.per_tick()
    }

    pub(crate) fn is_hog(&self) -> bool {
        self.cost().min(self.latest_cost) >= self.period.mul_f64(HOG_DEMAND)
    }

    pub(crate) fn is_throttled(&self) -> bool {
        self.slowed_windows >= WINDOWS_TO_THROTTLE
    }

    fn spent_so_far(&self) -> Duration {
        self.spent + self.spent_in_call()
    }

    fn spent_in_call(&self) -> Duration {
        self.call_started
            .map_or(Duration::ZERO, |started| self.runtime.cpu_time().saturating_sub(started))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(40);

    fn after_windows(tick_ms: u64, windows: u32) -> Budget {
        let runtime =
            Runtime::new(script::ScriptLimits::without_clock(), Rc::new(script::Unwatched));
        let mut budget = Budget::new(PERIOD, Rc::new(runtime));
        for _ in 0..windows {
            budget.handle_tick();
            budget.charge(Duration::from_millis(tick_ms));
            budget.end_window();
        }
        budget
    }

    #[test]
    fn work_between_ticks_counts_until_the_next_tick() {
        let mut budget = after_windows(4, 1);
        assert!(!budget.is_spent());
        budget.charge(Duration::from_millis(6));
        assert!(budget.is_spent());
        budget.handle_tick();
        assert!(!budget.is_spent());
    }

    #[test]
    fn a_room_that_overruns_but_keeps_its_rate_is_neither_a_hog_nor_throttled() {
        let budget = after_windows(20, 10);
        assert_eq!(budget.demand(), 0.5);
        assert!(budget.is_overrunning() && !budget.is_hog() && !budget.is_throttled());
    }

    #[test]
    fn a_room_that_cannot_keep_its_rate_is_throttled_from_the_third_window() {
        assert!(after_windows(80, 2).is_hog() && !after_windows(80, 2).is_throttled());
        assert!(after_windows(80, 3).is_throttled());
    }
}
