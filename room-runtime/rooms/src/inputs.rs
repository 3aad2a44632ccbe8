//! One connection's inputs: each is applied once, in order, and on average one a tick at most.

use std::collections::VecDeque;

use wire::Input;

/// About four seconds. Beyond it the oldest give way, so sending faster only loses inputs.
const QUEUED_MAX: usize = 128;
/// Ticks without an input that can be made up for at once, which absorbs jitter.
const CREDIT_MAX: u8 = 8;
/// A longer stall is made up for by one extra input in every so many ticks. Otherwise its inputs
/// would stand in the queue for ever, and delay all that follow.
const CATCH_UP_EVERY: u64 = 8;

#[derive(Debug, Default)]
pub(crate) struct InputQueue {
    queued: VecDeque<Input>,
    last_seq: Option<u64>,
    credit: u8,
    /// Ticks of the present stall that did not fit in `credit`.
    arrears: usize,
}

impl InputQueue {
    /// `true` if an older input had to give way.
    pub(crate) fn push(&mut self, input: Input) -> bool {
        if self.last_seq.is_some_and(|last| input.seq <= last) {
            return false;
        }
        self.last_seq = Some(input.seq);
        self.queued.push_back(input);
        self.queued.len() > QUEUED_MAX && self.queued.pop_front().is_some()
    }

    /// The client went on sending through ticks that the room gave up.
    pub(crate) fn handle_skipped(&mut self, ticks: u64) {
        self.arrears = self.arrears.saturating_add(ticks as usize).min(QUEUED_MAX);
    }

    pub(crate) fn handle_tick(&mut self, tick: u64) {
        if self.credit < CREDIT_MAX {
            self.credit += 1;
        } else if self.last_seq.is_some() {
            self.arrears = (self.arrears + 1).min(QUEUED_MAX);
        }
        let is_behind = self.queued.len() > self.credit.into();
        if is_behind && self.arrears > 0 && tick.is_multiple_of(CATCH_UP_EVERY) {
            (self.arrears, self.credit) = (self.arrears - 1, self.credit + 1);
        }
    }

    /// The next input that this tick may apply.
    pub(crate) fn poll(&mut self) -> Option<Input> {
        let input = self.queued.pop_front_if(|_| self.credit > 0)?;
        self.credit -= 1;
        if self.queued.is_empty() && self.credit > 0 {
            // Whatever the client has not sent by now, it never will.
            self.arrears = 0;
        }
        Some(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of the last input applied after each tick, for a client that has sent `sent(tick)`.
    fn acks(ticks: u64, sent: impl Fn(u64) -> u64) -> Vec<u64> {
        let (mut queue, mut ack) = (InputQueue::default(), 0);
        let step = |tick| {
            (1..=sent(tick)).for_each(|seq| _ = queue.push(Input { seq, ..Input::default() }));
            queue.handle_tick(tick);
            while let Some(input) = queue.poll() {
                assert_eq!(input.seq, ack + 1);
                ack = input.seq;
            }
            ack
        };
        (1..=ticks).map(step).collect()
    }

    #[test]
    fn the_inputs_of_a_long_stall_are_all_applied_and_leave_no_lasting_delay() {
        let acks = acks(400, |tick| if (50..80).contains(&tick) { 49 } else { tick });
        assert!(acks.iter().zip(1..).all(|(ack, tick)| *ack <= tick));
        assert_eq!(acks[399], 400);
    }

    #[test]
    fn skipped_ticks_leave_no_lasting_delay() {
        let mut queue = InputQueue::default();
        let push = |queue: &mut InputQueue, seq| queue.push(Input { seq, ..Input::default() });
        (1..=30).for_each(|seq| _ = push(&mut queue, seq));
        queue.handle_skipped(30);
        for tick in 31..=300 {
            push(&mut queue, tick);
            queue.handle_tick(tick);
            while queue.poll().is_some() {}
        }
        assert!(queue.queued.len() <= 1, "{} still wait", queue.queued.len());
    }

    #[test]
    fn a_flood_gains_nothing() {
        assert_eq!(acks(60, |tick| tick * 2)[59], 60);
    }
}
