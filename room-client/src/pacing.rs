//! Keeps a client's inputs, and its view of other entities, in step with the server's ticks.

use std::time::Duration;

use wire::clock::Time;

/// The input clock runs at most this much fast or slow, and by this much for each tick of error.
const STRETCH_MAX: f64 = 0.1;
const STRETCH_PER_TICK: f64 = 0.02;
/// Each state moves an estimate this far towards what it shows, which averages jitter out.
const WEIGHT: f64 = 0.05;
/// An estimate that is this many ticks off is dropped, not nudged.
const TICKS_LOST: f64 = 8.0;
/// A client that was held up makes up for this many inputs. The room saves up no more for it.
const CATCH_UP_TICKS: u32 = 6;
/// Other entities are drawn this far in the past, which bridges one late state and ordinary jitter.
const DRAW_DELAY_TICKS: f64 = 3.0;
/// This bridges only the jitter.
const DRAW_DELAY_TICKS_MIN: f64 = 2.0;
/// Kept free of the room's rewind, for jitter and for an input's wait for its tick.
const SPARE_TICKS: f64 = 1.5;

/// The inputs sent, less the server's ticks. While the two are in step, this stays as it began.
#[derive(Debug, Clone, Copy)]
struct Lead {
    start: f64,
    recent: f64,
}

/// Feed it every state with `handle_state`. From the first one on, call `poll_input` until it is
/// false, and again at `poll_deadline`.
#[derive(Debug, Default)]
pub(crate) struct Pacing {
    tick: Duration,
    next_input: Option<Time>,
    lead: Option<Lead>,
    /// The server's tick, as it arrives here, less the local time in ticks.
    offset: f64,
    last_ack: u64,
    draw_delay: f64,
    delay: Option<Delay>,
}

/// The tick in which the room applies an input, less the input's number.
#[derive(Debug, Clone, Copy)]
struct Delay {
    recent: f64,
    /// It follows `recent` only in whole ticks, so that inputs in a row mostly get ticks in a row.
    steady: i64,
}

impl Pacing {
    pub(crate) fn new(tick_rate: u32) -> Self {
        Self {
            tick: Duration::from_secs(1) / tick_rate.max(1),
            draw_delay: DRAW_DELAY_TICKS,
            ..Self::default()
        }
    }

    pub(crate) fn handle_state(&mut self, tick: u64, last_sent: u64, now: Time) {
        let is_first = self.next_input.is_none();
        if is_first {
            self.next_input = Some(now);
        }

        let offset = tick as f64 - now.div_duration_f64(self.tick);
        if is_first || (offset - self.offset).abs() > TICKS_LOST {
            self.offset = offset;
        } else {
            self.offset += (offset - self.offset) * WEIGHT;
        }

        let current = last_sent as f64 - tick as f64;
        match &mut self.lead {
            Some(lead) if current > lead.start - TICKS_LOST => {
                lead.recent += (current - lead.recent) * WEIGHT;
            }
            // Inputs that were never sent are not owed.
            Some(_) | None => self.lead = Some(Lead { start: current, recent: current }),
        }
    }

    pub(crate) fn handle_ack(&mut self, tick: u64, ack: u64) {
        if ack <= self.last_ack {
            return;
        }
        self.last_ack = ack;
        let measured = tick as f64 - ack as f64;
        let near = self.delay.filter(|delay| (measured - delay.recent).abs() <= TICKS_LOST);
        let recent =
            near.map_or(measured, |delay| delay.recent + (measured - delay.recent) * WEIGHT);
        let kept = near.filter(|delay| (recent - delay.steady as f64).abs() <= 1.0);
        let steady = kept.map_or((recent + 0.5).floor() as i64, |delay| delay.steady);
        self.delay = Some(Delay { recent, steady });
    }

    /// The tick in which the room is likely to apply an input. Until it has applied one, that is the newest known.
    pub(crate) fn step_tick(&self, seq: u64, newest_tick: u64) -> u64 {
        self.delay.map_or(newest_tick, |delay| seq.saturating_add_signed(delay.steady))
    }

    pub(crate) fn poll_deadline(&self) -> Option<Time> {
        self.next_input
    }

    /// Whether an input is due. A client that has run ahead of the server gets longer ticks.
    pub(crate) fn poll_input(&mut self, now: Time) -> bool {
        let (Some(due), Some(lead)) = (self.next_input, self.lead) else { return false };
        if now < due {
            return false;
        }
        let ticks_ahead = lead.recent - lead.start;
        let stretch = (ticks_ahead * STRETCH_PER_TICK).clamp(-STRETCH_MAX, STRETCH_MAX);
        let oldest_owed = now.saturating_sub(self.tick * CATCH_UP_TICKS);
        self.next_input = Some(due.max(oldest_owed) + self.tick.mul_f64(1.0 + stretch));
        true
    }

    /// Draws others less far in the past, if a shot would otherwise reach the room too late to be rewound.
    pub(crate) fn fit_rewind(&mut self, rewind_ticks: f64, inputs_in_flight: u64) {
        let left = rewind_ticks - inputs_in_flight as f64 - SPARE_TICKS;
        self.draw_delay +=
            (left.clamp(DRAW_DELAY_TICKS_MIN, DRAW_DELAY_TICKS) - self.draw_delay) * WEIGHT;
    }

    /// The tick as of which other entities are drawn.
    pub(crate) fn draw_tick(&self, now: Time) -> f64 {
        now.div_duration_f64(self.tick) + self.offset - self.draw_delay
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_whose_clock_is_off_by_two_percent_stays_within_two_ticks() {
        for speed in [0.98, 1.02] {
            let mut pacing = Pacing::new(30);
            let mut sent = 0_u64;
            for tick in 0..30 * 600_u64 {
                let now = Duration::from_secs_f64(tick as f64 / 30.0 * speed);
                pacing.handle_state(tick, sent, now);
                while pacing.poll_input(now) {
                    sent += 1;
                }
                assert!(sent.abs_diff(tick + 1) <= 2, "{sent} inputs by tick {tick} at {speed}");
            }
        }
    }
}
