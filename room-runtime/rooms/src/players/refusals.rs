//! The players whom the game has lately refused. Saves list them, so that quick-match offers them another room.

use std::collections::VecDeque;

use wire::PlayerId;

/// Each save holds the whole list, so only the latest are kept.
const REFUSED_MAX: usize = 32;

#[derive(Default)]
pub(super) struct Refusals(VecDeque<PlayerId>);

impl Refusals {
    pub(super) fn handle_refused(&mut self, player: &PlayerId) {
        self.forget(player);
        if self.0.len() == REFUSED_MAX {
            self.0.pop_front();
        }
        self.0.push_back(player.clone());
    }

    pub(super) fn forget(&mut self, player: &PlayerId) {
        self.0.retain(|refused| refused != player);
    }

    pub(super) fn players(&self) -> Vec<PlayerId> {
        self.0.iter().cloned().collect()
    }
}
