//! The token bucket behind every rate limit.

use std::time::Duration;

use crate::clock::Time;

/// A token bucket whose tokens are time, so that one type serves any rate and any unit.
///
/// It earns a second of tokens each second. At 240 messages a second, a message costs 1/240 s.
#[derive(Debug, Clone, Copy)]
pub struct TokenBucket {
    capacity: Duration,
    tokens: Duration,
    /// What `spend` took beyond the tokens. It is paid off before any are earned.
    debt: Duration,
    refilled_at: Time,
}

impl TokenBucket {
    /// A full bucket. `capacity` is the largest burst.
    pub fn new(capacity: Duration, now: Time) -> Self {
        Self { capacity, tokens: capacity, debt: Duration::ZERO, refilled_at: now }
    }

    /// Takes `cost` if the bucket holds that much, and says whether it did.
    pub fn try_spend(&mut self, cost: Duration, now: Time) -> bool {
        self.refill(now);
        let can_pay = self.debt.is_zero() && cost <= self.tokens;
        if can_pay {
            self.tokens -= cost;
        }
        can_pay
    }

    /// Takes `cost` even if that leaves a debt. The caller then waits until [`Self::debt_paid_at`].
    pub fn spend(&mut self, cost: Duration, now: Time) {
        self.refill(now);
        self.debt += cost.saturating_sub(self.tokens);
        self.tokens = self.tokens.saturating_sub(cost);
    }

    /// When the bucket is out of debt. Without a debt, that time has passed.
    pub fn debt_paid_at(&self) -> Time {
        self.refilled_at + self.debt
    }

    /// Whether the bucket is as good as a new one.
    pub fn is_full(&self, now: Time) -> bool {
        now >= self.debt_paid_at() + self.capacity.saturating_sub(self.tokens)
    }

    /// Changes how far the bucket fills. What it already holds beyond that stays until it is spent.
    pub fn set_capacity(&mut self, capacity: Duration) {
        self.capacity = capacity;
    }

    fn refill(&mut self, now: Time) {
        let earned = now.saturating_sub(self.refilled_at);
        self.refilled_at += earned;

        let repaid = earned.min(self.debt);
        self.debt -= repaid;

        let space = self.capacity.saturating_sub(self.tokens);
        self.tokens += (earned - repaid).min(space);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn accepted(bucket: &mut TokenBucket, now_s: u32) -> usize {
        (0..1000).filter(|_| bucket.try_spend(SECOND / 10, SECOND * now_s)).count()
    }

    #[test]
    fn a_bucket_gives_its_burst_then_its_rate_and_saves_up_no_more_than_the_burst() {
        let mut bucket = TokenBucket::new(2 * SECOND, Time::ZERO);
        assert_eq!([0, 0, 1, 600].map(|now_s| accepted(&mut bucket, now_s)), [20, 0, 10, 20]);
    }

    #[test]
    fn a_debt_is_paid_off_before_tokens_are_earned() {
        let mut bucket = TokenBucket::new(2 * SECOND, Time::ZERO);
        bucket.spend(5 * SECOND, Time::ZERO);

        assert_eq!(bucket.debt_paid_at(), 3 * SECOND);
        assert_eq!([4, 5].map(|now_s| bucket.is_full(SECOND * now_s)), [false, true]);
        assert_eq!([2, 3, 4].map(|now_s| accepted(&mut bucket, now_s)), [0, 0, 10]);
    }

    #[test]
    fn tokens_beyond_a_lowered_capacity_stay_but_are_not_earned_again() {
        let mut bucket = TokenBucket::new(5 * SECOND, Time::ZERO);
        bucket.set_capacity(SECOND);
        assert_eq!([1, 600].map(|now_s| accepted(&mut bucket, now_s)), [50, 10]);
    }
}
