//! Which tiles the latest commits have touched. It is saved, so that the room's next owner can tell a
//! client what it missed, instead of sending the whole board.

use std::collections::{BTreeSet, VecDeque};

use rules::Board;
use wire::resume::BoardChanges;
use wire::{Commit, TileId};

use crate::saved::{BoardEdit, SavedJournal};

/// Each save holds the whole journal, so it is short. A client that has missed more gets the whole board.
const EDITS_MAX: usize = 128;
/// A commit that is this old has reached every client, even if a thread has hung since.
const AGE_MS_MAX: f64 = 3000.0;

struct Entry {
    edit: BoardEdit,
    /// On the room's clock.
    time_ms: f64,
}

pub(super) struct Journal {
    /// Every edit of a later commit is in `entries`.
    since: u64,
    entries: VecDeque<Entry>,
}

impl Journal {
    pub(super) fn restore(SavedJournal { since, edits }: SavedJournal, time_ms: f64) -> Self {
        Self { since, entries: edits.into_iter().map(|edit| Entry { edit, time_ms }).collect() }
    }

    pub(super) fn handle_commit(&mut self, commit: &Commit, time_ms: f64) {
        let added = commit.added.iter().map(|tile| tile.id);
        for tile in added.chain(commit.removed.iter().copied()) {
            if self.entries.len() == EDITS_MAX {
                self.drop_oldest();
            }
            self.entries.push_back(Entry { edit: BoardEdit { commit: commit.seq, tile }, time_ms });
        }
    }

    pub(super) fn handle_cut(&mut self, time_ms: f64) -> SavedJournal {
        let since = self.since;
        let is_useless =
            |entry: &Entry| entry.edit.commit <= since || entry.time_ms + AGE_MS_MAX < time_ms;
        while self.entries.front().is_some_and(is_useless) {
            self.drop_oldest();
        }
        SavedJournal {
            since: self.since,
            edits: self.entries.iter().map(|entry| entry.edit).collect(),
        }
    }

    /// How each tile in the journal stands now.
    pub(super) fn changes(&self, board: &Board) -> BoardChanges {
        let mut changes = BoardChanges { since: self.since, ..BoardChanges::default() };
        let touched: BTreeSet<TileId> = self.entries.iter().map(|entry| entry.edit.tile).collect();
        for id in touched {
            match board.get(id) {
                Some(placed) => changes.tiles.push(placed.tile.clone()),
                None => changes.removed.push(id),
            }
        }
        changes
    }

    fn drop_oldest(&mut self) {
        let oldest = self.entries.pop_front().expect("the journal has an entry");
        self.since = oldest.edit.commit;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn removal(seq: u64, tiles: std::ops::Range<u64>) -> Commit {
        Commit {
            seq,
            player_id: "ada".parse().unwrap(),
            id: seq,
            name: "engine.delete".into(),
            added: Vec::new(),
            removed: tiles.map(TileId).collect(),
            result: None,
        }
    }

    #[test]
    fn it_reaches_back_only_to_commits_that_it_holds_whole() {
        let mut journal = Journal::restore(SavedJournal::default(), 0.0);
        journal.handle_commit(&removal(1, 0..100), 0.0);
        assert_eq!(journal.handle_cut(0.0).since, 0);
        journal.handle_commit(&removal(2, 100..150), 0.0);
        let saved = journal.handle_cut(0.0);
        assert_eq!((saved.since, saved.edits.len()), (1, 50));
    }

    #[test]
    fn a_quiet_room_saves_no_edits() {
        let mut journal = Journal::restore(SavedJournal::default(), 0.0);
        journal.handle_commit(&removal(1, 0..5), 0.0);
        let saved = journal.handle_cut(3001.0);
        assert_eq!((saved.since, saved.edits.len()), (1, 0));
    }
}
