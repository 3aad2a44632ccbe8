//! Each player's undo and redo stacks, kept within one bound for the whole room.

use std::collections::{BTreeMap, BTreeSet};

use rules::{Change, History, Stack, Step};
use wire::PlayerId;

/// The tiles that all histories of a room may name. One player's 100 largest steps fit.
const TILES_MAX: usize = 2_000_000;
/// Summing visits every history, so it is left to the step that takes one past a multiple of this.
const TILES_PER_TRIM: usize = 1000;

/// Names one step, which is saved as one record.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StepKey {
    pub player: PlayerId,
    pub stack: Stack,
    pub number: u64,
}

#[derive(Debug, Default)]
pub(super) struct Histories {
    histories: BTreeMap<PlayerId, History>,
    /// The history of a player who has made no edit.
    empty: History,
    unsaved: BTreeSet<StepKey>,
}

impl Histories {
    pub(super) fn restore(&mut self, player: &PlayerId, history: History) {
        self.histories.insert(player.clone(), history);
    }

    pub(super) fn of(&self, player: &PlayerId) -> &History {
        self.histories.get(player).unwrap_or(&self.empty)
    }

    pub(super) fn step(&self, key: &StepKey) -> Option<&Step> {
        self.of(&key.player).get(key.stack, key.number)
    }

    /// `reverted` names the stack if the change was an undo or a redo.
    pub(super) fn record(&mut self, player: &PlayerId, reverted: Option<Stack>, change: &Change) {
        let history = self.histories.entry(player.clone()).or_default();
        let tiles_before = history.tiles();
        history.record(reverted, change, mark_unsaved(&mut self.unsaved, player));
        if tiles_before / TILES_PER_TRIM != history.tiles() / TILES_PER_TRIM {
            self.trim();
        }
    }

    pub(super) fn forget(&mut self, player: &PlayerId) {
        let Some(mut history) = self.histories.remove(player) else { return };
        while history.forget_oldest(mark_unsaved(&mut self.unsaved, player)) {}
    }

    pub(super) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    pub(super) fn poll_unsaved(&mut self) -> BTreeSet<StepKey> {
        std::mem::take(&mut self.unsaved)
    }

    /// The largest history gives way first.
    fn trim(&mut self) {
        while self.histories.values().map(History::tiles).sum::<usize>() > TILES_MAX {
            let largest = self.histories.iter_mut().max_by_key(|(_, history)| history.tiles());
            let (player, history) = largest.expect("some history holds those tiles");
            history.forget_oldest(mark_unsaved(&mut self.unsaved, player));
        }
    }
}

fn mark_unsaved(unsaved: &mut BTreeSet<StepKey>, player: &PlayerId) -> impl FnMut(Stack, u64) {
    move |stack, number| {
        unsaved.insert(StepKey { player: player.clone(), stack, number });
    }
}
