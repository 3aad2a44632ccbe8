//! What a room remembers of each player: its last action, its latest answers and its undo history.

use std::collections::{BTreeMap, BTreeSet};

use protocol::limits::PENDING_ACTIONS;
use protocol::wire::Outcome;
use protocol::{EntityId, PlayerId};
use room_world::{Author, Change, History, Stack};
use serde::{Deserialize, Serialize};

use crate::records::Key;

/// Players without a seat who keep their answers and their undo history, and who keep anything.
const RECENT_PLAYERS_MAX: usize = 256;
const PLAYERS_MAX: usize = 10_000;
/// Trimming looks at every account, so only one leave in this many pays for it.
const LEAVES_PER_TRIM: u32 = 64;
/// Tiles named by all undo histories of a room. One player's 100 largest steps fit.
const HISTORY_TILES_MAX: usize = 2_000_000;

/// The saved part of an account, apart from its answers and steps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub(crate) author: Author,
    pub(crate) last_action: u64,
    /// The number of the player's newest connection.
    pub(crate) ticket: u64,
    pub(crate) seat: Option<Seat>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Seat {
    /// Orders the seats by when they were taken.
    pub(crate) number: u64,
    pub(crate) entity: Option<EntityId>,
    /// Of the player's token, as JSON.
    pub(crate) claims: String,
    /// When its connection ended, on the room's clock. A move does not end it.
    pub(crate) away_since_ms: Option<f64>,
}

#[derive(Debug)]
pub(crate) struct Account {
    pub(crate) standing: Standing,
    pub(crate) outcomes: BTreeMap<u64, Outcome>,
    pub(crate) history: History,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    pub(crate) accounts: BTreeMap<PlayerId, Account>,
    pub(crate) unsaved: BTreeSet<Key>,
    leaves: u32,
}

impl Account {
    pub(crate) fn new(standing: Standing) -> Self {
        Self { standing, outcomes: BTreeMap::new(), history: History::default() }
    }
}

impl Ledger {
    pub(crate) fn standing(&self, player: &PlayerId) -> Option<&Standing> {
        self.accounts.get(player).map(|account| &account.standing)
    }

    /// Opens the account if there is none. `ticket` is then also the player's number as an author.
    pub(crate) fn standing_mut(&mut self, player: &PlayerId, ticket: u64) -> &mut Standing {
        self.unsaved.insert(Key::Player(player.clone()));
        let fresh = || {
            Account::new(Standing { author: Author(ticket), last_action: 0, ticket, seat: None })
        };
        &mut self.accounts.entry(player.clone()).or_insert_with(fresh).standing
    }

    /// Books an action as processed.
    pub(crate) fn record_outcome(&mut self, player: &PlayerId, outcome: Outcome) {
        let Some(account) = self.accounts.get_mut(player) else { return };
        account.standing.last_action = outcome.id;
        self.unsaved
            .extend([Key::Player(player.clone()), Key::Outcome(player.clone(), outcome.id)]);
        account.outcomes.insert(outcome.id, outcome);
        // No more than this many can be unanswered, so no more can have been missed.
        if account.outcomes.len() as u64 > PENDING_ACTIONS {
            self.unsaved.extend(
                account.outcomes.pop_first().map(|(id, _)| Key::Outcome(player.clone(), id)),
            );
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
            let outcomes = std::mem::take(&mut account.outcomes).into_keys();
            self.unsaved.extend(outcomes.map(|id| Key::Outcome((*player).clone(), id)));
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
                ledger.record_outcome(
                    &player,
                    Outcome { id: 1, result: None, code: None, message: None },
                );
            }
            ledger.handle_leave();
        }
        assert_eq!(ledger.accounts.len(), RECENT_PLAYERS_MAX + 10);
        let first = &ledger.accounts[&"p1".parse().unwrap()];
        assert_eq!((first.standing.last_action, first.outcomes.len()), (1, 0));
    }
}
