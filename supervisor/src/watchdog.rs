//! Decides when a worker's silence is a stall, and when it is the end.

use std::time::Duration;

use wire::clock::Time;

use crate::scheduling::{RunState, ThreadSample};

/// The watchdog's deadlines. It is handed unpaused time, so a frozen process blames no worker.
#[derive(Debug, Clone, Copy)]
pub struct Deadlines {
    /// The time between two pings.
    pub interval: Duration,
    /// The silence after which the instance stops being live.
    pub stall: Duration,
    /// The same, for a worker that has a ping waiting and does not get past one step of its work.
    pub hang: Duration,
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
/// caller carries out the verdict that either returns. While `is_waiting`, first tell it of each
/// `handle_step`, and give it a `handle_sample`. Time without a processor counts toward no stall.
#[derive(Debug)]
pub(crate) struct Watchdog {
    deadlines: Deadlines,
    health: Health,
    last_answer: Time,
    next_ping: Time,
    /// Present while a ping has no answer.
    wait: Option<Wait>,
}

#[derive(Debug)]
struct Wait {
    /// When the ping was sent, or the worker last got past a step. Excused time moves it on.
    stuck_since: Time,
    /// The part of the silence in which the worker waited for a processor.
    starved: Duration,
    last_sampled: Time,
    last_cpu_time: Option<Duration>,
}

impl Watchdog {
    pub(crate) fn new(deadlines: Deadlines, now: Time) -> Self {
        Self { deadlines, health: Health::Starting, last_answer: now, next_ping: now, wait: None }
    }

    pub(crate) fn handle_answer(&mut self, now: Time) -> Option<Verdict> {
        self.last_answer = now;
        self.wait = None;
        let was_stalled = self.health == Health::Stalled;
        self.health = Health::Answering;
        was_stalled.then_some(Verdict::Recovered)
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.wait.is_some()
    }

    /// The worker has got past a step of its work, such as a hook, without coming back to its loop.
    pub(crate) fn handle_step(&mut self, now: Time) {
        if let Some(wait) = &mut self.wait {
            wait.stuck_since = now;
        }
    }

    pub(crate) fn handle_sample(&mut self, sample: ThreadSample, now: Time) {
        let Some(wait) = &mut self.wait else { return };
        let elapsed = now - std::mem::replace(&mut wait.last_sampled, now);
        let before = wait.last_cpu_time.replace(sample.cpu_time).unwrap_or(sample.cpu_time);
        let not_running = elapsed.saturating_sub(sample.cpu_time.saturating_sub(before));
        match sample.state {
            RunState::Runnable => {
                wait.starved += not_running;
                wait.stuck_since += not_running;
            }
            // A slow disk is no hang, but one that never answers must still end in a stall.
            RunState::InDiskWait => wait.stuck_since += not_running,
            RunState::Asleep => {}
        }
    }

    pub(crate) fn silence(&self, now: Time) -> Duration {
        now.saturating_sub(self.last_answer)
    }

    pub(crate) fn has_started(&self) -> bool {
        self.health != Health::Starting
    }

    pub(crate) fn handle_tick(&mut self, now: Time) -> Option<Verdict> {
        let Deadlines { interval, stall, hang, timeout, startup } = self.deadlines;
        let silence = self.silence(now);
        let (own_silence, stuck) = match &self.wait {
            Some(wait) => {
                (silence.saturating_sub(wait.starved), now.saturating_sub(wait.stuck_since))
            }
            None => (silence, Duration::ZERO),
        };
        match self.health {
            Health::Starting if silence >= startup => Some(Verdict::NeverStarted),
            Health::Answering if own_silence >= (stall + interval) / 2 || stuck >= hang / 2 => {
                self.health = Health::Suspect;
                Some(Verdict::Suspect)
            }
            Health::Suspect if own_silence >= stall || stuck >= hang => {
                self.health = Health::Stalled;
                Some(Verdict::Stalled)
            }
            Health::Stalled if silence >= timeout => Some(Verdict::TimedOut),
            _ if now >= self.next_ping => {
                self.next_ping = now + interval;
                self.wait.get_or_insert(Wait {
                    stuck_since: now,
                    starved: Duration::ZERO,
                    last_sampled: now,
                    last_cpu_time: None,
                });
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

    const DEADLINES: Deadlines = Deadlines {
        interval: Duration::from_millis(250),
        stall: Duration::from_secs(2),
        hang: Duration::from_millis(600),
        timeout: Duration::from_secs(60),
        startup: Duration::from_secs(30),
    };

    /// When a worker stalls that answers once and never again. It gets `cpu_pct` of a processor, and
    /// gets past a step every `step_ms`.
    fn stalls_at(state: RunState, cpu_pct: u32, step_ms: u32) -> Option<u32> {
        let mut watchdog = Watchdog::new(DEADLINES, Time::ZERO);
        watchdog.handle_answer(Time::ZERO);
        (0..30_000).step_by(50).find(|&ms| {
            watchdog
                .handle_sample(ThreadSample { state, cpu_time: ms * cpu_pct * MS / 100 }, ms * MS);
            if ms.is_multiple_of(step_ms) {
                watchdog.handle_step(ms * MS);
            }
            watchdog.handle_tick(ms * MS) == Some(Verdict::Stalled)
        })
    }

    #[test]
    fn a_worker_that_sleeps_or_spins_in_one_step_has_hung() {
        assert_eq!(stalls_at(RunState::Asleep, 0, u32::MAX), Some(600));
        assert_eq!(stalls_at(RunState::Runnable, 100, u32::MAX), Some(650));
    }

    #[test]
    fn only_the_time_on_a_processor_counts_against_a_runnable_worker() {
        assert_eq!(stalls_at(RunState::Runnable, 20, u32::MAX), Some(3050));
        assert_eq!(stalls_at(RunState::Runnable, 0, u32::MAX), None);
    }

    #[test]
    fn a_long_tick_and_a_slow_disk_get_the_longer_deadline() {
        assert_eq!(stalls_at(RunState::Runnable, 100, 100), Some(2050));
        assert_eq!(stalls_at(RunState::InDiskWait, 0, u32::MAX), Some(2000));
    }

    /// Every verdict but pings, with its time in milliseconds, up to the first that is fatal.
    fn verdicts(answers: impl Fn(u32) -> bool) -> Vec<(u32, Verdict)> {
        let mut watchdog =
            Watchdog::new(Deadlines { hang: DEADLINES.stall, ..DEADLINES }, Time::ZERO);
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
