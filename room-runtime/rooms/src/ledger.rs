//! What a room remembers of each player: its last action, its latest answers and its undo history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use link::save::Write;
use rules::{Author, Change, History, Stack};
use wire::limits::PENDING_ACTIONS;
use wire::{EntityId, Outcome, PlayerId, SessionSpan};

use crate::format::write;

/// Players without a seat who keep their answers and their undo history, and who keep anything.
const RECENT_PLAYERS_MAX: usize = 256;
const PLAYERS_MAX: usize = 10_000;
/// Trimming looks at every account, so only one leave in this many pays for it.
const LEAVES_PER_TRIM: u32 = 64;
/// Tiles named by all undo histories of a room. One player's 100 largest steps fit.
const HISTORY_TILES_MAX: usize = 2_000_000;

/// The saved part of an account, apart from its answers and steps.
#[derive(Debug, Clone)]
pub(crate) struct Standing {
    pub(crate) author: Author,
    pub(crate) last_action: u64,
    /// The number of the player's newest connection.
    pub(crate) ticket: u64,
    /// When an edge accepted that connection, in Unix time.
    pub(crate) opened_at_micros: Option<u64>,
    /// Present if the game has kicked that connection, which a crash may keep from hearing so.
    pub(crate) kick_reason: Option<String>,
    pub(crate) seat: Option<Seat>,
}

#[derive(Debug, Clone)]
pub(crate) struct Seat {
    /// Orders the seats by when they were taken.
    pub(crate) number: u64,
    pub(crate) entity: Option<EntityId>,
    /// Of the player's token, as JSON.
    pub(crate) claims: String,
    /// When its connection ended, on the room's clock. A move does not end it.
    pub(crate) away_since_ms: Option<f64>,
}

/// How an action ended, and who asked.
#[derive(Debug, Clone)]
pub(crate) struct Answer {
    pub(crate) outcome: Outcome,
    /// Empty if the client named no session. `None` if it is not known who asked.
    pub(crate) session: Option<Arc<str>>,
}

/// One record of an account.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Player(PlayerId),
    Answer(PlayerId, u64),
    Step(PlayerId, Stack, u64),
}

#[derive(Debug)]
pub(crate) struct Account {
    pub(crate) standing: Standing,
    pub(crate) answers: BTreeMap<u64, Answer>,
    pub(crate) history: History,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    pub(crate) accounts: BTreeMap<PlayerId, Account>,
    unsaved: BTreeSet<Key>,
    leaves: u32,
}

impl Standing {
    /// `ticket` is also the player's number as an author.
    pub(crate) fn new(ticket: u64) -> Self {
        Self {
            author: Author(ticket),
            last_action: 0,
            ticket,
            opened_at_micros: None,
            kick_reason: None,
            seat: None,
        }
    }
}

impl Account {
    pub(crate) fn new(standing: Standing) -> Self {
        Self { standing, answers: BTreeMap::new(), history: History::default() }
    }

    /// Who asked for each of the answers.
    pub(crate) fn sessions(&self) -> Vec<SessionSpan> {
        let mut spans: Vec<SessionSpan> = Vec::new();
        for (&id, answer) in &self.answers {
            let Some(session) = &answer.session else { continue };
            match spans.last_mut() {
                Some(span) if span.session == *session && span.last + 1 == id => span.last = id,
                _ => spans.push(SessionSpan { session: session.clone(), first: id, last: id }),
            }
        }
        spans
    }
}

impl Ledger {
    pub(crate) fn standing(&self, player: &PlayerId) -> Option<&Standing> {
        self.accounts.get(player).map(|account| &account.standing)
    }

    /// Opens the account, with `ticket`, if there is none.
    pub(crate) fn standing_mut(&mut self, player: &PlayerId, ticket: u64) -> &mut Standing {
        self.unsaved.insert(Key::Player(player.clone()));
        let fresh = || Account::new(Standing::new(ticket));
        &mut self.accounts.entry(player.clone()).or_insert_with(fresh).standing
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// The records that have changed since the last call.
    pub(crate) fn take_writes(&mut self) -> impl Iterator<Item = Write> {
        let accounts = &self.accounts;
        std::mem::take(&mut self.unsaved).into_iter().map(|key| match key {
            Key::Player(player) => {
                write::player(&player, accounts.get(&player).map(|own| &own.standing))
            }
            Key::Answer(player, id) => {
                let answer = accounts.get(&player).and_then(|own| own.answers.get(&id));
                write::answer(&player, id, answer)
            }
            Key::Step(player, stack, number) => {
                let step = accounts.get(&player).and_then(|own| own.history.get(stack, number));
                write::step(&player, stack, number, step)
            }
        })
    }

    /// Books an action as processed.
    pub(crate) fn record_answer(
        &mut self,
        player: &PlayerId,
        outcome: Outcome,
        session: Option<Arc<str>>,
    ) {
        let Some(account) = self.accounts.get_mut(player) else { return };
        let id = outcome.id;
        account.standing.last_action = id;
        self.unsaved.extend([Key::Player(player.clone()), Key::Answer(player.clone(), id)]);
        account.answers.insert(id, Answer { outcome, session });
        // No more than this many can be unanswered, so no more can have been missed.
        if account.answers.len() as u64 > PENDING_ACTIONS {
            let oldest = account.answers.pop_first();
            self.unsaved.extend(oldest.map(|(id, _)| Key::Answer(player.clone(), id)));
        }
    }

    pub(crate) fn record_edit(
        &mut self,
        player: &PlayerId,
        reverted: Option<Stack>,
        change: &Change,
    ) {
        let Some(account) = self.accounts.get_mut(player) else { return };
        let before = account.history.tiles();
        account.history.record(reverted, change, note_step(&mut self.unsaved, player));
        // Summing is left to the rare step that takes one player over a thousand more tiles.
        if before / 1000 != account.history.tiles() / 1000 {
            self.trim_histories();
        }
    }

    fn trim_histories(&mut self) {
        while self.accounts.values().map(|account| account.history.tiles()).sum::<usize>()
            > HISTORY_TILES_MAX
        {
            let heaviest =
                self.accounts.iter_mut().max_by_key(|(_, account)| account.history.tiles());
            let Some((player, account)) = heaviest else { return };
            account.history.forget_oldest(note_step(&mut self.unsaved, player));
        }
    }

    /// Forgets those who joined longest ago, first their extras and in the end everything.
    /// Of one who never acted there is nothing more to keep.
    pub(crate) fn handle_leave(&mut self) {
        self.leaves = (self.leaves + 1) % LEAVES_PER_TRIM;
        if self.leaves != 1 {
            return;
        }
        let excess = self.accounts.len().saturating_sub(PLAYERS_MAX);
        let mut absent: Vec<_> = self
            .accounts
            .iter_mut()
            .filter(|(_, account)| account.standing.seat.is_none())
            .collect();
        absent.sort_unstable_by_key(|(_, account)| account.standing.ticket);
        absent.truncate(absent.len().saturating_sub(RECENT_PLAYERS_MAX));
        for (player, account) in &mut absent {
            while account.history.forget_oldest(note_step(&mut self.unsaved, player)) {}
            let answers = std::mem::take(&mut account.answers).into_keys();
            self.unsaved.extend(answers.map(|id| Key::Answer((*player).clone(), id)));
        }
        let forgotten = (absent.into_iter().enumerate())
            .filter(|(at, (_, account))| *at < excess || account.standing.last_action == 0);
        for player in forgotten.map(|(_, (player, _))| player.clone()).collect::<Vec<_>>() {
            self.accounts.remove(&player);
            self.unsaved.insert(Key::Player(player));
        }
    }
}

fn note_step(unsaved: &mut BTreeSet<Key>, player: &PlayerId) -> impl FnMut(Stack, u64) {
    move |stack, number| _ = unsaved.insert(Key::Step(player.clone(), stack, number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passers_by_are_forgotten_and_those_who_acted_keep_their_last_action() {
        let mut ledger = Ledger::default();
        for ticket in 1..=2561 {
            let player: PlayerId = format!("p{ticket}").parse().unwrap();
            ledger.standing_mut(&player, ticket);
            if ticket <= 10 {
                ledger.record_answer(
                    &player,
                    Outcome { id: 1, result: None, code: None, message: None },
                    None,
                );
            }
            ledger.handle_leave();
        }
        assert_eq!(ledger.accounts.len(), RECENT_PLAYERS_MAX + 10);
        let first = &ledger.accounts[&"p1".parse().unwrap()];
        assert_eq!((first.standing.last_action, first.answers.len()), (1, 0));
    }
}
