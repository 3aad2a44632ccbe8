//! The exactly-once rule: each of a player's actions applies once and in order, whatever is lost.
//!
//! 1. A player numbers their actions 1, 2, 3 and so on. The log takes only the next number. A lower one
//!    is a resend, and is dropped. A higher one is a gap, and is refused.
//! 2. An action's id, its answer and its effects go into one save, and the answer waits in the gate for
//!    that save. So a crash takes back all three, or none.
//! 3. A welcome tells the last id and the latest answers. The client sends again what lies above that id,
//!    and finds there the answers that it missed.
//! 4. At most [`PENDING_ACTIONS`] are unanswered at a time, so keeping that many answers is enough.
//! 5. An answer is saved with the session that asked, so a player's devices never take each other's.
//!
//! Commits are numbered without gaps, and a gap would tell that there was a private one. So those are
//! counted for each player, who sees the room's number plus their own count.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use link::redaction::{redact_text, redact_value};
use link::worker::Conn;
use rules::{Change, Refusal};
use rustc_hash::FxHashMap;
use serde_json::Value;
use wire::limits::PENDING_ACTIONS;
use wire::{Action, Commit, Outcome, PlayerId, SessionSpan};

use crate::saved::Answer;

/// More actions than one player sends in a day at the full rate. Ids stay exact in JavaScript.
const IDS_PER_EPOCH: u64 = 10_000_000;

/// Why an action was not queued. Its id is not used up, so the client can send it again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum NotQueued {
    #[error("action {id} was not processed: {PENDING_ACTIONS} are unanswered")]
    Busy { id: u64 },
    #[error("action {id} was not processed: the next is {next}")]
    Gap { id: u64, next: u64 },
}

impl NotQueued {
    pub(super) fn code(self) -> &'static str {
        match self {
            Self::Busy { .. } => "busy",
            Self::Gap { .. } => "action_gap",
        }
    }
}

/// What a successful action did.
#[derive(Debug, Default)]
pub(super) struct Applied {
    pub change: Change,
    pub result: Option<Value>,
    /// No one but its sender may hear of it.
    pub is_private: bool,
}

/// The answer to send, once the next save is durable.
#[derive(Debug)]
pub(super) enum Reply {
    Committed(Commit),
    /// Its `seq` is in the sender's own count.
    CommittedInPrivate(Commit),
    Rejected {
        id: u64,
        refusal: Refusal,
    },
}

/// What a welcome tells a client, so that it can go on where it left off.
#[derive(Debug, Default)]
pub(super) struct Resume {
    pub commit: u64,
    pub private_commits: u64,
    pub last_action: u64,
    pub outcomes: Vec<Outcome>,
    pub sessions: Vec<SessionSpan>,
}

/// The keys of what has changed since the last cut.
#[derive(Debug, Default)]
pub(super) struct Unsaved {
    pub last_actions: BTreeSet<PlayerId>,
    /// By player and action id.
    pub answers: BTreeSet<(PlayerId, u64)>,
}

/// What is saved of one player.
#[derive(Debug, Default)]
struct PlayerLog {
    last_action: u64,
    private_commits: u64,
    answers: BTreeMap<u64, Answer>,
}

/// How far a connection's welcome has got. It waits in the gate like an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Welcome {
    AwaitsCut,
    AwaitsSave,
    Sent,
}

/// One connection's actions. Always, `answered <= saving <= applied`.
#[derive(Debug)]
struct Stream {
    player: PlayerId,
    welcome: Welcome,
    /// The actions that follow `applied`, without a gap.
    queued: VecDeque<Action>,
    /// The id of the last action that was applied.
    applied: u64,
    /// The same, as of the last cut.
    saving: u64,
    /// The same, as of the last durable save.
    answered: u64,
}

/// Gives each action its one place in the room's order.
///
/// - A connection begins with `handle_attach` and ends with `handle_detach`. A player has one at a time.
/// - `handle_action` queues, and `poll_action` hands over. The room applies that action, and tells
///   `handle_result` before it makes any other call.
/// - `handle_cut` and `handle_saved` alternate, once for each of the room's saves.
#[derive(Debug)]
pub(super) struct ActionLog {
    players: BTreeMap<PlayerId, PlayerLog>,
    streams: FxHashMap<Conn, Stream>,
    last_commit: u64,
    unsaved: Unsaved,
}

impl ActionLog {
    pub(super) fn new(last_commit: u64) -> Self {
        Self {
            players: BTreeMap::new(),
            streams: FxHashMap::default(),
            last_commit,
            unsaved: Unsaved::default(),
        }
    }

    pub(super) fn restore(
        &mut self,
        player: &PlayerId,
        last_action: u64,
        private_commits: u64,
        answers: BTreeMap<u64, Answer>,
    ) {
        self.players.insert(player.clone(), PlayerLog { last_action, private_commits, answers });
    }

    pub(super) fn last_commit(&self) -> u64 {
        self.last_commit
    }

    /// This is 0 for a player who has never acted.
    pub(super) fn last_action(&self, player: &PlayerId) -> u64 {
        self.players.get(player).map_or(0, |log| log.last_action)
    }

    pub(super) fn private_commits(&self, player: &PlayerId) -> u64 {
        self.players.get(player).map_or(0, |log| log.private_commits)
    }

    pub(super) fn answer(&self, player: &PlayerId, id: u64) -> Option<&Answer> {
        self.players.get(player)?.answers.get(&id)
    }

    pub(super) fn has_queued(&self) -> bool {
        self.streams.values().any(|stream| !stream.queued.is_empty())
    }

    /// The id of the last action that a connection has had queued or applied.
    pub(super) fn last_received(&self, conn: Conn) -> u64 {
        self.streams.get(&conn).map_or(0, |stream| stream.applied + stream.queued.len() as u64)
    }

    pub(super) fn next_to_apply(&self, conn: Conn) -> u64 {
        self.streams.get(&conn).map_or(0, |stream| stream.applied) + 1
    }

    pub(super) fn has_unsaved(&self) -> bool {
        !self.unsaved.last_actions.is_empty() || !self.unsaved.answers.is_empty()
    }

    /// The welcome that carries the result must wait for the next save, or `handle_welcomed` must follow.
    pub(super) fn handle_attach(&mut self, conn: Conn, player: &PlayerId) -> Resume {
        let is_attached = self.streams.values().any(|stream| stream.player == *player);
        assert!(!is_attached, "{player} has a connection already");
        let log = self.players.entry(player.clone()).or_default();
        let stream = Stream {
            player: player.clone(),
            welcome: Welcome::AwaitsCut,
            queued: VecDeque::new(),
            applied: log.last_action,
            saving: log.last_action,
            answered: log.last_action,
        };
        self.streams.insert(conn, stream);
        Resume {
            commit: self.last_commit,
            private_commits: log.private_commits,
            last_action: log.last_action,
            outcomes: log.answers.values().map(|answer| answer.outcome.clone()).collect(),
            sessions: session_spans(&log.answers),
        }
    }

    /// The connection's welcome told only what is durable, and so has gone out without a save.
    pub(super) fn handle_welcomed(&mut self, conn: Conn) {
        self.streams.get_mut(&conn).expect("the connection is attached").welcome = Welcome::Sent;
    }

    /// The connection's queued actions are dropped. Its client sends them again.
    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.streams.remove(&conn);
    }

    pub(super) fn handle_action(&mut self, conn: Conn, action: Action) -> Result<(), NotQueued> {
        let Some(stream) = self.streams.get_mut(&conn) else { return Ok(()) };
        // A client sends its actions again after the welcome, so none before it is needed.
        if stream.welcome != Welcome::Sent {
            return Ok(());
        }
        let id = action.id;
        let last_queued = stream.applied + stream.queued.len() as u64;
        let is_resend = id <= last_queued;
        if is_resend {
            return Ok(());
        }
        if last_queued - stream.answered >= PENDING_ACTIONS {
            return Err(NotQueued::Busy { id });
        }
        if id != last_queued + 1 {
            return Err(NotQueued::Gap { id, next: last_queued + 1 });
        }
        stream.queued.push_back(action);
        Ok(())
    }

    pub(super) fn poll_action(&mut self, conn: Conn) -> Option<Action> {
        self.streams.get_mut(&conn)?.queued.pop_front()
    }

    /// Uses up the action's id, whether it was applied or refused.
    pub(super) fn handle_result(
        &mut self,
        conn: Conn,
        action: Action,
        result: Result<Applied, Refusal>,
    ) -> Reply {
        let Action { id, name, session, .. } = action;
        let stream = self.streams.get_mut(&conn).expect("the action came from this stream");
        assert_eq!(id, stream.applied + 1, "actions are applied in order");
        stream.applied = id;
        let player = stream.player.clone();

        let mut outcome = Outcome { id, result: None, code: None, message: None };
        let reply = match result {
            Ok(Applied { change, result, is_private }) => {
                outcome.result = result.clone();
                let commit = Commit {
                    seq: self.count_commit(&player, is_private),
                    player_id: player.clone(),
                    id,
                    name,
                    added: change.added.into_iter().map(|placed| placed.tile).collect(),
                    removed: change.removed.into_iter().map(|placed| placed.tile.id).collect(),
                    result,
                };
                if is_private {
                    Reply::CommittedInPrivate(commit)
                } else {
                    Reply::Committed(commit)
                }
            }
            Err(refusal) => {
                outcome.code = Some(refusal.code.clone());
                outcome.message = Some(refusal.message.clone());
                Reply::Rejected { id, refusal }
            }
        };
        self.record(player, Answer { outcome, session });
        reply
    }

    /// A save is being cut. It must hold the present value of each key that this returns.
    pub(super) fn handle_cut(&mut self) -> Unsaved {
        for stream in self.streams.values_mut() {
            stream.saving = stream.applied;
            if stream.welcome == Welcome::AwaitsCut {
                stream.welcome = Welcome::AwaitsSave;
            }
        }
        std::mem::take(&mut self.unsaved)
    }

    /// The save is durable, so the gate lets out the welcomes and the answers that waited for it.
    pub(super) fn handle_saved(&mut self) {
        for stream in self.streams.values_mut() {
            stream.answered = stream.saving;
            if stream.welcome == Welcome::AwaitsSave {
                stream.welcome = Welcome::Sent;
            }
        }
    }

    /// Drops a long-absent player's answers. The last id stays, so no action can apply twice.
    pub(super) fn forget_answers(&mut self, player: &PlayerId) {
        let Some(log) = self.players.get_mut(player) else { return };
        for id in std::mem::take(&mut log.answers).into_keys() {
            self.unsaved.answers.insert((player.clone(), id));
        }
    }

    /// Drops all that is known of a player. Their next welcome starts them at 0.
    pub(super) fn forget(&mut self, player: &PlayerId) {
        self.forget_answers(player);
        self.players.remove(player);
        self.unsaved.last_actions.insert(player.clone());
    }

    /// After a rewind, a socket may still have actions on their way, which its client is about to give
    /// up. One that had the next id would be applied in place of the client's next. So ids go on from
    /// above all that any earlier epoch has used, and those actions are dropped like resends.
    pub(super) fn skip_earlier_epochs(&mut self, player: &PlayerId, epoch: u64) {
        let log = self.players.entry(player.clone()).or_default();
        log.last_action = log.last_action.max(epoch * IDS_PER_EPOCH);
        self.unsaved.last_actions.insert(player.clone());
    }

    /// Takes an erased player's id out of the answers that others were given.
    pub(super) fn redact(&mut self, erased: &PlayerId) {
        for (player, log) in &mut self.players {
            for (id, Answer { outcome, .. }) in &mut log.answers {
                let before = outcome.clone();
                if let Some(result) = &mut outcome.result {
                    redact_value(result, erased.as_str());
                }
                if let Some(message) = &mut outcome.message {
                    *message = redact_text(message, erased.as_str());
                }
                if *outcome != before {
                    self.unsaved.answers.insert((player.clone(), *id));
                }
            }
        }
    }

    fn count_commit(&mut self, player: &PlayerId, is_private: bool) -> u64 {
        if !is_private {
            self.last_commit += 1;
            return self.last_commit;
        }
        let log = self.players.get_mut(player).expect("an attached player has a log");
        log.private_commits += 1;
        self.last_commit + log.private_commits
    }

    fn record(&mut self, player: PlayerId, answer: Answer) {
        let id = answer.outcome.id;
        let log = self.players.get_mut(&player).expect("an attached player has a log");
        log.last_action = id;
        log.answers.insert(id, answer);
        self.unsaved.answers.insert((player.clone(), id));
        if log.answers.len() as u64 > PENDING_ACTIONS
            && let Some((oldest, _)) = log.answers.pop_first()
        {
            self.unsaved.answers.insert((player.clone(), oldest));
        }
        self.unsaved.last_actions.insert(player);
    }
}

/// Who asked for each of the answers, as runs of ids.
fn session_spans(answers: &BTreeMap<u64, Answer>) -> Vec<SessionSpan> {
    let mut spans: Vec<SessionSpan> = Vec::new();
    for (&id, answer) in answers {
        let Some(session) = &answer.session else { continue };
        match spans.last_mut() {
            Some(span) if span.session == *session && span.last + 1 == id => span.last = id,
            _ => spans.push(SessionSpan { session: session.clone(), first: id, last: id }),
        }
    }
    spans
}

#[cfg(test)]
mod tests;
