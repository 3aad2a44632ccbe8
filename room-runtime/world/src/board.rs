//! Edits of a room's board. Each new tile gets an id that is never used again.

use std::collections::BTreeSet;

use rules::{Author, Board, Change, Edit, History, PlacedTile, Refusal};
use wire::TileId;

pub(crate) struct BoardEditor {
    board: Board,
    last_tile: u64,
    unsaved_pages: BTreeSet<u64>,
}

impl BoardEditor {
    pub(crate) fn new(board: Board, last_tile: u64) -> Self {
        Self { board, last_tile, unsaved_pages: BTreeSet::new() }
    }

    pub(crate) fn board(&self) -> &Board {
        &self.board
    }

    pub(crate) fn last_tile(&self) -> u64 {
        self.last_tile
    }

    pub(crate) fn apply(
        &mut self,
        edit: &Edit,
        history: &History,
        author: Author,
    ) -> Result<Change, Refusal> {
        let change = edit.plan(&self.board, history, author, TileId(self.last_tile + 1))?;
        if let Edit::Place(tiles) = edit {
            self.last_tile += tiles.len() as u64;
        }
        self.board.apply(&change);
        for placed in change.added.iter().chain(&change.removed) {
            self.unsaved_pages.insert(Board::page_of(placed.tile.id));
        }
        Ok(change)
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        !self.unsaved_pages.is_empty()
    }

    /// The pages that have changed since the last call, each with its number.
    pub(crate) fn drain_unsaved(&mut self) -> impl Iterator<Item = (u64, &[PlacedTile])> {
        let numbers = std::mem::take(&mut self.unsaved_pages);
        numbers.into_iter().map(|number| (number, self.board.page(number)))
    }
}
