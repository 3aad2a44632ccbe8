//! A client's board: what the room has committed, with the player's unanswered edits on top.

use std::collections::VecDeque;
use std::sync::Arc;

use wire::{Commit, Tile, TileId};

use crate::{Author, Board, Change, Edit, History, Place, PlacedTile, Stack};

const ME: Author = Author(0);
const SOMEONE_ELSE: Author = Author(1);
/// Tiles that are not committed yet get ids from here up, where no room will count to.
const FIRST_DRAFT_ID: u64 = 1 << 52;

/// Drafts are lifted off before each change to the committed board, and laid on again after it.
/// They are a guess, and once every action is answered only the room's own commits remain.
#[derive(Debug)]
pub struct DraftBoard {
    board: Board,
    /// This player's committed steps, as far as this client has seen them.
    history: History,
    pending: VecDeque<(u64, Edit)>,
    laid: Vec<Change>,
}

impl DraftBoard {
    /// An empty board.
    pub fn new(place: Arc<Place>) -> Self {
        let (history, pending, laid) = Default::default();
        Self { board: Board::new(place), history, pending, laid }
    }

    /// The board as the player should see it.
    pub fn board(&self) -> &Board {
        &self.board
    }

    /// Shows an edit that was just sent under a rising `id` of the client's choice.
    pub fn propose(&mut self, id: u64, edit: Edit) {
        self.under_drafts(|this| this.pending.push_back((id, edit)));
    }

    /// Withdraws a rejected action.
    pub fn handle_rejected(&mut self, id: u64) {
        self.under_drafts(|this| this.pending.retain(|(pending, _)| *pending != id));
    }

    /// Starts again from an empty board. Drafts from `first_unanswered` on stay.
    pub fn handle_welcome(&mut self, place: Arc<Place>, first_unanswered: u64) {
        self.under_drafts(|this| {
            let drafts = this.pending.len();
            this.pending.retain(|(id, _)| *id >= first_unanswered);
            if this.pending.len() < drafts {
                // Commits were missed, so the steps are no longer the room's.
                this.history = History::default();
            }
            this.board = Board::new(place);
        });
    }

    /// Adds a page of the committed board.
    pub fn handle_page(&mut self, tiles: Vec<Tile>) {
        // Pages do not say who placed a tile, so an undo is expected to succeed.
        let placed = tiles.into_iter().map(|tile| PlacedTile { tile, author: ME });
        self.under_drafts(|this| placed.for_each(|placed| this.board.insert(placed)));
    }

    /// Applies a commit. `own` is the id of its draft, if this player sent it.
    pub fn handle_commit(&mut self, commit: &Commit, own: Option<u64>) {
        self.under_drafts(|this| {
            let author = if own.is_some() { ME } else { SOMEONE_ELSE };
            let added = commit.added.iter().map(|tile| PlacedTile { tile: tile.clone(), author });
            let removed = commit.removed.iter().filter_map(|id| this.board.get(*id)).cloned();
            let change = Change { added: added.collect(), removed: removed.collect() };
            this.board.apply(&change);
            if own.is_some() && Edit::is_named(&commit.name) {
                let reverted = match commit.name.as_str() {
                    "engine.undo" => Some(Stack::Undo),
                    "engine.redo" => Some(Stack::Redo),
                    _ => None,
                };
                this.history.record(reverted, &change, |_, _| {});
                this.pending.retain(|(id, _)| Some(*id) != own);
            }
        });
    }

    fn under_drafts(&mut self, update: impl FnOnce(&mut Self)) {
        while let Some(change) = self.laid.pop() {
            self.board.apply(&change.inverse());
        }
        update(self);
        if self.pending.is_empty() {
            return;
        }
        let (mut history, mut next_id) = (self.history.clone(), FIRST_DRAFT_ID);
        for (_, edit) in &self.pending {
            let Ok(change) = edit.plan(&self.board, &history, ME, TileId(next_id)) else {
                continue;
            };
            next_id += change.added.len() as u64;
            history.record(edit.reverts(), &change, |_, _| {});
            self.board.apply(&change);
            self.laid.push(change);
        }
    }
}
