//! One lane, from its claim until the edge lets go of it.

use std::collections::VecDeque;
use std::time::Duration;

use link::mail::Answer;
use store::{ClaimedLane, Destination, Ended, Lane, LaneRequest, Letter, NextTurn, Settlement};
use wire::clock::millis;

use super::reporter::Reporter;
use super::trip::{self, Outcome, Trip};
use super::verdict::{self, Verdict};

/// A run posts no further message after this long, so that replies do not wait, and other lanes get a turn.
const RUN_MS: u64 = 100;
/// The status of a reply when there was no final answer. The last one seen could be a 202, which is ok.
const GIVEN_UP: u16 = 0;

pub(super) fn due_at_once(now: u64) -> NextTurn {
    NextTurn::Release { due_at: now, failures: 0, error: String::new() }
}

pub(super) struct Run {
    lane: Lane,
    claim: String,
    until: u64,
    /// A further trip starts only before this.
    stop_at: u64,
    failures: u32,
    letters: VecDeque<Letter>,
    ended: Vec<Ended>,
}

/// Why the first letter, or the alarm, has to wait.
struct Delay {
    error: String,
    /// What the endpoint has asked for.
    asked: Duration,
    is_failure: bool,
}

impl Run {
    pub(super) fn new(claimed: ClaimedLane, request: &LaneRequest, now: u64) -> Self {
        Self {
            lane: claimed.lane,
            claim: request.claim.clone(),
            until: request.until,
            stop_at: (now + RUN_MS).min(request.until),
            failures: claimed.failures,
            letters: claimed.letters.into(),
            ended: Vec::new(),
        }
    }

    pub(super) fn until(&self) -> u64 {
        self.until
    }

    pub(super) fn renew(&mut self, until: u64) -> Settlement {
        self.until = until;
        let (lane, claim) = (self.lane.clone(), self.claim.clone());
        Settlement { lane, claim, ended: Vec::new(), next: NextTurn::Hold { until } }
    }

    /// The claim had lapsed while its trip was under way.
    pub(super) fn handle_claimed_again(&mut self, request: &LaneRequest) {
        self.claim.clone_from(&request.claim);
        self.until = request.until;
    }

    pub(super) fn next_trip(&self, app_id: &str, now: u64) -> Option<Trip> {
        let room = self.lane.room();
        let destination = self.lane.destination();
        if destination == Destination::Alarms {
            return Some(Trip::Wake { room: room.clone() });
        }
        let has_time = self.ended.is_empty() || now < self.stop_at;
        let first = self.letters.front().filter(|_| has_time)?;
        if let Destination::Endpoint(endpoint) = destination {
            let body = trip::webhook_body(app_id, room, first);
            return Some(Trip::Post { endpoint, id: first.id.clone(), body });
        }
        let deliveries = self.letters.iter().map(|letter| trip::delivery(&self.lane, letter));
        Some(Trip::Deliver { room: self.lane.target()?, deliveries: deliveries.collect() })
    }

    /// Gives what becomes of the lane, unless the run goes on. `retry` is how long a message is tried.
    pub(super) fn handle_outcome(
        &mut self,
        outcome: Outcome,
        retry: Duration,
        reporter: &mut Reporter,
        now: u64,
    ) -> Option<NextTurn> {
        let is_alarm = self.lane.destination() == Destination::Alarms;
        let answers = match outcome {
            // The room's save has set its next alarm, and this claim no longer holds.
            Outcome::Reached(_) | Outcome::NoRoom if is_alarm => {
                reporter.count(&self.lane, "delivered");
                return Some(NextTurn::Remove);
            }
            Outcome::Reached(answers) if answers.is_empty() => return Some(due_at_once(now)),
            Outcome::Reached(answers) => answers,
            Outcome::NoRoom => {
                vec![Answer::failure(Answer::GONE, "deleted", "the room was deleted")]
            }
            Outcome::Failed(error) => {
                let delay = Delay { error, asked: Duration::ZERO, is_failure: true };
                return Some(self.handle_delay(delay, retry, reporter, now));
            }
            Outcome::Posted { answer, retry_after } => {
                let status = answer.status;
                let delay = match verdict::judge(&answer, retry_after) {
                    Verdict::Answered => None,
                    Verdict::Working(asked) => Some(Delay {
                        error: "it is still working".into(),
                        asked,
                        is_failure: false,
                    }),
                    Verdict::Failed => {
                        let asked = retry_after.unwrap_or_default();
                        Some(Delay {
                            error: verdict::describe_status(status),
                            asked,
                            is_failure: true,
                        })
                    }
                };
                if let Some(delay) = delay {
                    return Some(self.handle_delay(delay, retry, reporter, now));
                }
                vec![answer]
            }
        };
        self.failures = 0;
        for answer in answers {
            let Some(letter) = self.letters.pop_front() else { break };
            reporter.note_answer(&self.lane, &letter, &answer, now);
            self.end_letter(&letter, &answer, None);
        }
        None
    }

    pub(super) fn end(self, next: NextTurn) -> Settlement {
        Settlement { lane: self.lane, claim: self.claim, ended: self.ended, next }
    }

    fn handle_delay(
        &mut self,
        Delay { error, asked, is_failure }: Delay,
        retry: Duration,
        reporter: &mut Reporter,
        now: u64,
    ) -> NextTurn {
        // An alarm has no letter, and is never given up.
        let last_try_at =
            self.letters.front().map_or(u64::MAX, |first| first.queued_at + millis(retry));
        if let Some(letter) = self.letters.pop_front_if(|_| now >= last_try_at) {
            reporter.note_given_up(&self.lane, &letter, &error);
            let answer = Answer::failure(GIVEN_UP, "undeliverable", &error);
            self.end_letter(&letter, &answer, Some(error));
            return due_at_once(now);
        }
        let due_in = |wait| now.saturating_add(millis(wait)).min(last_try_at);
        if !is_failure {
            reporter.count(&self.lane, "working");
            return NextTurn::Release { due_at: due_in(asked), failures: 0, error: String::new() };
        }
        let failures = self.failures.saturating_add(1);
        reporter.note_delay(&self.lane, &error, failures, now);
        let wait = verdict::wait_after(failures, &self.lane.destination()).max(asked);
        NextTurn::Release { due_at: due_in(wait), failures, error }
    }

    fn end_letter(&mut self, letter: &Letter, answer: &Answer, error: Option<String>) {
        let reply = letter.wants_reply.then(|| answer.to_reply(&letter.id, &letter.name));
        self.ended.push(Ended { id: letter.id.clone(), reply, error });
    }
}
