//! Actions that have not been answered: numbering them, pacing them, and sending them again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use wire::clock::Time;
use wire::{Action, ClientMessage, Encoding, SessionSpan, Welcome, limits};

const QUEUED_MAX: usize = 4096;
/// Actions take at most half of what a player may send, so that inputs always fit.
const MESSAGE_COST: Duration =
    Duration::from_micros(2_000_000 / limits::MESSAGES_PER_SECOND as u64);
const BYTE_COST: Duration = Duration::from_nanos(2_000_000_000 / limits::BYTES_PER_SECOND as u64);
const BURST: Duration = Duration::from_secs(1);

/// Names one action within one session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ActionId(pub(crate) u64);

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

pub(crate) type Answer = (ActionId, Result<Value, ActionError>);

/// Gives the message's size, if the room would take it.
pub(crate) fn check(message: &ClientMessage, queued: usize) -> Result<usize, SendError> {
    let mut bytes = Vec::new();
    message.encode(Encoding::Binary, &mut bytes);
    if queued >= QUEUED_MAX {
        Err(SendError::QueueFull)
    } else if bytes.len() > limits::MESSAGE_BYTES {
        Err(SendError::OverLimit(format!(
            "a message may be at most {} bytes",
            limits::MESSAGE_BYTES
        )))
    } else {
        ClientMessage::decode(Encoding::Binary, &bytes)
            .map(|_| bytes.len())
            .map_err(|close| SendError::OverLimit(close.reason))
    }
}

/// How a welcome says that an action ended.
fn answer(welcome: &Welcome, id: u64) -> Result<Value, ActionError> {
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

#[derive(Default)]
pub(crate) struct Actions {
    /// A player's action ids are shared by all its devices. This tells whose each one was.
    session: Arc<str>,
    pending: VecDeque<Pending>,
    last_local: u64,
    /// The room's id of the last action that was answered.
    last_answered: u64,
    /// How many of `pending` have been sent since the last welcome.
    sent: usize,
    /// 0 while there is no welcome.
    window: usize,
    incarnation: Option<String>,
    spent_until: Time,
}

impl Actions {
    pub(crate) fn new() -> Self {
        Self { session: wire::random_token().into(), ..Self::default() }
    }

    pub(crate) fn push(&mut self, name: &str, args: &Value) -> Result<ActionId, SendError> {
        let action = Action {
            id: 0,
            name: name.into(),
            args: serde_json::value::to_raw_value(args).ok(),
            session: Some(self.session.clone()),
        };
        let bytes = check(
            &ClientMessage::Action(Action { id: u64::MAX, ..action.clone() }),
            self.pending.len(),
        )?;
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

    /// Gives the answers that were missed.
    pub(crate) fn handle_welcome(
        &mut self,
        welcome: &Welcome,
        sessions: &[SessionSpan],
    ) -> Vec<Answer> {
        let known = self.incarnation.replace(welcome.incarnation.clone());
        // A room forgets a player who stays away for long, and then cannot tell what it has applied.
        let is_cut = known.is_some_and(|known| known != welcome.incarnation)
            || welcome.last_action < self.last_answered;
        let is_anothers = |id: u64| {
            let span = sessions.iter().find(|span| (span.first..=span.last).contains(&id));
            span.is_some_and(|span| span.session != self.session)
        };
        let is_answered = |id: u64| (1..=welcome.last_action).contains(&id) && !is_anothers(id);

        let mut answers = Vec::new();
        while let Some(Pending { local, action, .. }) =
            self.pending.pop_front_if(|first| is_cut || is_answered(first.action.id))
        {
            let answer =
                if is_cut { Err(ActionError::Dropped) } else { answer(welcome, action.id) };
            answers.push((local, answer));
        }
        if self.pending.front().is_some_and(|first| is_anothers(first.action.id)) {
            // Another session has used this id, so none of these was applied. They get new ids.
            self.pending.iter_mut().for_each(|pending| pending.action.id = 0);
        }
        (self.last_answered, self.sent, self.window) =
            (welcome.last_action, 0, welcome.max_pending as usize);
        answers
    }

    /// The room answers in order, so an answer is for the oldest action. It may come before that
    /// is sent again, if the first copy was still on its way when the room moved.
    pub(crate) fn handle_answer(&mut self, id: u64) -> Option<ActionId> {
        let answered = self.pending.pop_front_if(|first| first.action.id == id)?;
        (self.last_answered, self.sent) = (id, self.sent.saturating_sub(1));
        Some(answered.local)
    }

    /// When the next action may go, if one is waiting.
    pub(crate) fn poll_deadline(&self) -> Option<Time> {
        (self.sent < self.window.min(self.pending.len()))
            .then(|| self.spent_until.saturating_sub(BURST))
    }

    pub(crate) fn poll_send(&mut self, now: Time) -> Option<Action> {
        self.poll_deadline().filter(|deadline| *deadline <= now)?;
        let next = &mut self.pending[self.sent];
        self.sent += 1;
        self.spent_until =
            self.spent_until.max(now) + MESSAGE_COST.max(BYTE_COST * next.bytes as u32);
        next.action.id = self.last_answered + self.sent as u64;
        Some(next.action.clone())
    }
}
