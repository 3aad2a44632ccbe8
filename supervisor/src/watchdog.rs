//! Decides when a worker's silence is a stall, and when it is the end.

use std::time::Duration;

use wire::clock::Time;

/// The watchdog's deadlines. It is handed unpaused time, so a frozen process blames no worker.
#[derive(Debug, Clone, Copy)]
pub struct Deadlines {
    /// The time between two pings.
    pub interval: Duration,
    /// The silence after which the instance stops being live.
    pub stall: Duration,
    /// The silence after which it exits.
    pub timeout: Duration,
    /// The time for a new worker's first answer, and for the instance to register.
    pub startup: Duration,
}

/// What one worker's silence, or its end, calls for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Ping,
    /// The worker is half way to a stall, so it is time to get ready to report one.
    Suspect,
    Stalled,
    Recovered,
    TimedOut,
    NeverStarted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Health {
    Starting,
    Answering,
    Suspect,
    Stalled,
}

/// Watches one generation of one worker.
///
/// Call `handle_tick` at a steady pace, and before it `handle_answer` if an answer has come. The
/// caller carries out the verdict that either returns.
#[derive(Debug)]
pub(crate) struct Watchdog {
    deadlines: Deadlines,
    health: Health,
    last_answer: Time,
    next_ping: Time,
}

impl Watchdog {
    pub(crate) fn new(deadlines: Deadlines, now: Time) -> Self {
        Self { deadlines, health: Health::Starting, last_answer: now, next_ping: now }
    }

    pub(crate) fn handle_answer(&mut self, now: Time) -> Option<Verdict> {
        self.last_answer = now;
        let was_stalled = self.health == Health::Stalled;
        self.health = Health::Answering;
        was_stalled.then_some(Verdict::Recovered)
    }

    pub(crate) fn silence(&self, now: Time) -> Duration {
        now.saturating_sub(self.last_answer)
    }

    pub(crate) fn has_started(&self) -> bool {
        self.health != Health::Starting
    }

    pub(crate) fn handle_tick(&mut self, now: Time) -> Option<Verdict> {
        let Deadlines { interval, stall, timeout, startup } = self.deadlines;
        let silence = self.silence(now);
        match self.health {
            Health::Starting if silence >= startup => Some(Verdict::NeverStarted),
            Health::Answering if silence >= (stall + interval) / 2 => {
                self.health = Health::Suspect;
                Some(Verdict::Suspect)
            }
            Health::Suspect if silence >= stall => {
                self.health = Health::Stalled;
                Some(Verdict::Stalled)
            }
            Health::Stalled if silence >= timeout => Some(Verdict::TimedOut),
            _ if now >= self.next_ping => {
                self.next_ping = now + interval;
                Some(Verdict::Ping)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// Every verdict but pings, with its time in milliseconds, up to the first that is fatal.
    fn verdicts(answers: impl Fn(u32) -> bool) -> Vec<(u32, Verdict)> {
        let deadlines = Deadlines {
            interval: 250 * MS,
            stall: 2000 * MS,
            timeout: 60_000 * MS,
            startup: 30_000 * MS,
        };
        let mut watchdog = Watchdog::new(deadlines, Time::ZERO);
        let mut seen = Vec::new();
        for ms in (0..100_000).step_by(25) {
            let verdict = match watchdog.handle_tick(ms * MS) {
                Some(Verdict::Ping) if answers(ms) => watchdog.handle_answer(ms * MS),
                Some(Verdict::Ping) => None,
                verdict => verdict,
            };
            seen.extend(verdict.map(|verdict| (ms, verdict)));
            if matches!(verdict, Some(Verdict::TimedOut | Verdict::NeverStarted)) {
                break;
            }
        }
        seen
    }

    #[test]
    fn silence_stalls_once_and_then_times_out() {
        let expected =
            [(2125, Verdict::Suspect), (3000, Verdict::Stalled), (61_000, Verdict::TimedOut)];
        assert_eq!(verdicts(|ms| ms <= 1000), expected);
    }

    #[test]
    fn an_answer_ends_a_stall() {
        let seen: Vec<_> =
            verdicts(|ms| !(1001..5000).contains(&ms)).into_iter().map(|seen| seen.1).collect();
        assert_eq!(seen, [Verdict::Suspect, Verdict::Stalled, Verdict::Recovered]);
    }

    #[test]
    fn start_up_has_a_deadline_of_its_own() {
        assert_eq!(verdicts(|ms| ms >= 20_000), []);
        assert_eq!(verdicts(|_| false), [(30_000, Verdict::NeverStarted)]);
    }
}
