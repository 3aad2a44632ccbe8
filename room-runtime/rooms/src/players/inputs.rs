//! One connection's inputs: each is applied once, in order, and on average one a tick at most.

use std::collections::VecDeque;

use wire::Input;

/// This is about four seconds. Beyond it the oldest give way, so sending faster only loses inputs.
const QUEUED_MAX: usize = 128;
/// Ticks without an input that can be made up for at once, which absorbs jitter.
const CREDIT_MAX: u8 = 8;
/// A longer stall is made up for by one extra input in every so many ticks. Otherwise its inputs
/// would stand in the queue for ever, and delay all that follow.
const CATCH_UP_EVERY: u64 = 8;

/// What became of an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Queued {
    Yes,
    /// The queue was full, so its oldest input is lost.
    InPlaceOfOldest,
    /// Its number was not above the last one's.
    No,
}

/// `push` may be called at any time. Each tick calls `handle_tick`, and then `poll` until it is empty.
#[derive(Debug, Default)]
pub(super) struct InputQueue {
    queued: VecDeque<Input>,
    /// Inputs whose effects a move has taken back, or that it held up. Their ticks have passed.
    replay: VecDeque<Input>,
    last_seq: Option<u64>,
    /// The numbers may start afresh once more.
    may_restart: bool,
    /// How many inputs may be applied. Each tick adds one.
    credit: u8,
    /// Ticks of the present stall that did not fit in `credit`.
    backlog: usize,
}

impl InputQueue {
    pub(super) fn push(&mut self, input: Input) -> Queued {
        let is_old = self.last_seq.is_some_and(|last| input.seq <= last);
        if is_old && !std::mem::take(&mut self.may_restart) {
            return Queued::No;
        }
        self.last_seq = Some(input.seq);
        self.queued.push_back(input);
        if self.queued.len() <= QUEUED_MAX {
            return Queued::Yes;
        }
        self.queued.pop_front();
        Queued::InPlaceOfOldest
    }

    /// The client is welcomed again, and inputs of its old run may still be on their way.
    pub(super) fn allow_restart(&mut self) {
        self.may_restart = true;
    }

    /// Takes a socket's latest inputs, of which those up to `last_applied` are in the save.
    pub(super) fn handle_replay(&mut self, mut inputs: Vec<Input>, last_applied: u64) {
        // A client may start its numbers afresh at each welcome, so the place counts for more than the number.
        match inputs.iter().rposition(|input| input.seq == last_applied) {
            Some(applied) => drop(inputs.drain(..=applied)),
            None => inputs.retain(|input| input.seq > last_applied),
        }
        inputs.truncate(QUEUED_MAX);
        self.replay = inputs.into();
    }

    /// These come before any input of `poll`, and cost no credit.
    pub(super) fn poll_replay(&mut self) -> Option<Input> {
        self.replay.pop_front()
    }

    pub(super) fn is_replaying(&self) -> bool {
        !self.replay.is_empty()
    }

    /// Whether `poll` has an input.
    pub(super) fn is_ready(&self) -> bool {
        self.credit > 0 && !self.queued.is_empty()
    }

    /// The client went on sending through ticks that the room gave up.
    pub(super) fn handle_skipped(&mut self, ticks: u64) {
        self.backlog = self.backlog.saturating_add(ticks as usize).min(QUEUED_MAX);
    }

    pub(super) fn handle_tick(&mut self, tick: u64) {
        if self.credit < CREDIT_MAX {
            self.credit += 1;
        } else if self.last_seq.is_some() {
            self.backlog = (self.backlog + 1).min(QUEUED_MAX);
        }
        let is_behind = self.queued.len() > self.credit.into();
        if is_behind && self.backlog > 0 && tick.is_multiple_of(CATCH_UP_EVERY) {
            self.backlog -= 1;
            self.credit += 1;
        }
    }

    /// The next input that this tick may apply.
    pub(super) fn poll(&mut self) -> Option<Input> {
        if self.credit == 0 {
            return None;
        }
        let input = self.queued.pop_front()?;
        self.credit -= 1;
        if self.queued.is_empty() && self.credit > 0 {
            // Whatever the client has not sent by now, it never will.
            self.backlog = 0;
        }
        Some(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of the last input applied after each tick, for a client that has sent `sent(tick)`.
    fn acks(ticks: u64, sent: impl Fn(u64) -> u64) -> Vec<u64> {
        let mut queue = InputQueue::default();
        let mut ack = 0;
        let step = |tick| {
            for seq in 1..=sent(tick) {
                queue.push(Input { seq, ..Input::default() });
            }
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
        for seq in 1..=30 {
            push(&mut queue, seq);
        }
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
