//! Actions that have not been answered: numbering them, pacing them, and sending them again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use wire::clock::Time;
use wire::{Action, ClientMessage, Encoding, SessionSpan, TokenBucket, Welcome, limits};

/// A long outage fills the queue. Beyond this, the game is told instead of memory running out.
const QUEUED_MAX: usize = 4096;
/// Actions take at most half of what a player may send, so that inputs always fit.
const MESSAGE_COST: Duration =
    Duration::from_micros(2_000_000 / limits::MESSAGES_PER_SECOND as u64);
const BYTE_COST: Duration = Duration::from_nanos(2_000_000_000 / limits::BYTES_PER_SECOND as u64);
/// This too is half of what the edge allows.
const BURST: Duration = Duration::from_secs(1);

/// Names one action within one session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ActionId(u64);

impl ActionId {
    /// Numbers rise with each action of a session.
    pub(crate) fn number(self) -> u64 {
        self.0
    }
}

/// Why an action was not committed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ActionError {
    /// The room refused it, and it changed nothing.
    #[error("rejected with {code}: {message}")]
    Rejected {
        /// For programs.
        code: String,
        /// For people.
        message: String,
    },
    /// The room was deleted or restored from a backup, or no longer knows how the action ended.
    #[error("the room's history was cut")]
    Dropped,
}

/// A message was not sent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The room would have closed the socket for it.
    #[error("{0}")]
    OverLimit(String),
    /// Too many messages are waiting.
    #[error("{QUEUED_MAX} messages are waiting already")]
    QueueFull,
}

/// How one action ended.
pub(crate) struct Answer {
    pub id: ActionId,
    pub outcome: Result<Value, ActionError>,
}

/// Returns the message's size, if the room would take it and `queued` leaves space for it.
pub(crate) fn check(message: &ClientMessage, queued: usize) -> Result<usize, SendError> {
    if queued >= QUEUED_MAX {
        return Err(SendError::QueueFull);
    }
    let mut bytes = Vec::new();
    message.encode(Encoding::Binary, &mut bytes);
    if bytes.len() > limits::MESSAGE_BYTES {
        let reason = format!("a message may be at most {} bytes", limits::MESSAGE_BYTES);
        return Err(SendError::OverLimit(reason));
    }
    // The room's own decoder enforces the other limits.
    match ClientMessage::decode(Encoding::Binary, &bytes) {
        Ok(_) => Ok(bytes.len()),
        Err(close) => Err(SendError::OverLimit(close.reason)),
    }
}

/// How a welcome says that an action ended.
fn outcome_in(welcome: &Welcome, id: u64) -> Result<Value, ActionError> {
    let outcome = welcome.outcomes.iter().find(|outcome| outcome.id == id);
    let outcome = outcome.cloned().ok_or(ActionError::Dropped)?;
    match outcome.code {
        Some(code) => {
            Err(ActionError::Rejected { code, message: outcome.message.unwrap_or_default() })
        }
        None => Ok(outcome.result.unwrap_or_default()),
    }
}

struct Pending {
    local: ActionId,
    /// Its `id` is 0 until it has been sent.
    action: Action,
    bytes: usize,
}

/// The client's half of the exactly-once rule.
///
/// `push` queues an action. Feed it each welcome, answer and disconnect with `handle_*`. Then call
/// `poll_send` until it is empty, and again at `poll_deadline`. Each action ends once, in order,
/// through `handle_answer` or `handle_welcome`.
pub(crate) struct Actions {
    /// A player's action ids are shared by all its devices. This tells whose each one was.
    session: Arc<str>,
    pending: VecDeque<Pending>,
    last_local: u64,
    /// The room's id of the last action that was answered.
    last_answered: u64,
    /// How many of `pending` have been sent since the last welcome.
    sent: usize,
    /// How many actions may be sent and unanswered. It is 0 while there is no welcome.
    window: usize,
    incarnation: Option<String>,
    rate_limit: TokenBucket,
}

impl Actions {
    pub(crate) fn new() -> Self {
        Self {
            session: wire::random_token().into(),
            pending: VecDeque::new(),
            last_local: 0,
            last_answered: 0,
            sent: 0,
            window: 0,
            incarnation: None,
            rate_limit: TokenBucket::new(BURST, Time::ZERO),
        }
    }

    pub(crate) fn push(&mut self, name: &str, args: &Value) -> Result<ActionId, SendError> {
        let action = Action {
            id: 0,
            name: name.into(),
            args: serde_json::value::to_raw_value(args).ok(),
            session: Some(self.session.clone()),
        };
        // Its id is not known yet, so it is measured with the longest.
        let longest = ClientMessage::Action(Action { id: u64::MAX, ..action.clone() });
        let bytes = check(&longest, self.pending.len())?;
        self.last_local += 1;
        self.pending.push_back(Pending { local: ActionId(self.last_local), action, bytes });
        Ok(ActionId(self.last_local))
    }

    pub(crate) fn len(&self) -> usize {
        self.pending.len()
    }

    pub(crate) fn first_unanswered(&self) -> ActionId {
        self.pending.front().map_or(ActionId(self.last_local + 1), |first| first.local)
    }

    pub(crate) fn handle_disconnect(&mut self) {
        self.window = 0;
    }

    /// Returns the answers that were missed.
    pub(crate) fn handle_welcome(
        &mut self,
        welcome: &Welcome,
        sessions: &[SessionSpan],
    ) -> Vec<Answer> {
        let known = self.incarnation.replace(welcome.incarnation.clone());
        let is_other_history = known.is_some_and(|known| known != welcome.incarnation);
        // A room forgets a player who stays away for long, and then cannot tell what it has applied.
        let is_forgotten = welcome.last_action < self.last_answered;
        let is_cut = is_other_history || is_forgotten;
        let is_anothers = |id: u64| {
            let span = sessions.iter().find(|span| (span.first..=span.last).contains(&id));
            span.is_some_and(|span| span.session != self.session)
        };
        let is_answered = |id: u64| (1..=welcome.last_action).contains(&id) && !is_anothers(id);

        let mut answers = Vec::new();
        while let Some(Pending { local, action, .. }) =
            self.pending.pop_front_if(|first| is_cut || is_answered(first.action.id))
        {
            let outcome =
                if is_cut { Err(ActionError::Dropped) } else { outcome_in(welcome, action.id) };
            answers.push(Answer { id: local, outcome });
        }
        if self.pending.front().is_some_and(|first| is_anothers(first.action.id)) {
            // Another session has used this id, so none of these was applied. They get new ids.
            for pending in &mut self.pending {
                pending.action.id = 0;
            }
        }
        self.last_answered = welcome.last_action;
        self.sent = 0;
        self.window = welcome.max_pending as usize;
        answers
    }

    /// The room answers in order, so an answer is for the oldest action. It may come before that
    /// is sent again, if the first copy was still on its way when the room moved.
    pub(crate) fn handle_answer(&mut self, id: u64) -> Option<ActionId> {
        let answered = self.pending.pop_front_if(|first| first.action.id == id)?;
        self.last_answered = id;
        self.sent = self.sent.saturating_sub(1);
        Some(answered.local)
    }

    /// When the next action may go, if one is waiting.
    pub(crate) fn poll_deadline(&self) -> Option<Time> {
        let has_unsent = self.sent < self.pending.len();
        let fits_window = self.sent < self.window;
        if has_unsent && fits_window { Some(self.rate_limit.debt_paid_at()) } else { None }
    }

    pub(crate) fn poll_send(&mut self, now: Time) -> Option<Action> {
        if now < self.poll_deadline()? {
            return None;
        }
        let next = &mut self.pending[self.sent];
        self.sent += 1;
        let cost = MESSAGE_COST.max(BYTE_COST * next.bytes as u32);
        self.rate_limit.spend(cost, now);
        next.action.id = self.last_answered + self.sent as u64;
        Some(next.action.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn actions_go_in_a_burst_of_one_second_and_then_at_half_the_allowed_rate() {
        let mut actions = Actions::new();
        actions.window = 1000;
        for _ in 0..1000 {
            actions.push("roll", &Value::Null).unwrap();
        }
        let mut sent_at = |seconds| {
            let now = Duration::from_secs(seconds);
            std::iter::from_fn(|| actions.poll_send(now)).count()
        };
        assert_eq!([60, 60, 61].map(&mut sent_at), [121, 0, 120]);
    }
}
