//! A client's board: what the room has committed, with the player's unanswered edits on top.

use std::collections::VecDeque;
use std::sync::Arc;

use wire::resume::BoardChanges;
use wire::{Commit, Tile, TileId};

use crate::board::{Author, Board, Change, PlacedTile};
use crate::edit::Edit;
use crate::history::{History, Stack};
use crate::place::Place;

const ME: Author = Author(0);
const SOMEONE_ELSE: Author = Author(1);
/// Tiles that are not committed yet get ids from here up, where no room will count to.
const FIRST_DRAFT_ID: u64 = 1 << 52;

/// An edit that has been sent and not answered.
#[derive(Debug)]
struct Draft {
    id: u64,
    edit: Edit,
}

/// Call `propose` for each edit that is sent, and `handle_*` for the room's messages, in their order.
///
/// Drafts are reverted before each change to the committed board, and applied again after it. They
/// are a guess, and once every action is answered only the room's own commits remain.
#[derive(Debug)]
pub struct DraftBoard {
    board: Board,
    /// This player's committed steps, as far as this client has seen them.
    history: History,
    drafts: VecDeque<Draft>,
    /// What the drafts have changed on `board`, in order.
    applied: Vec<Change>,
}

impl DraftBoard {
    /// An empty board.
    pub fn new(place: Arc<Place>) -> Self {
        Self {
            board: Board::new(place),
            history: History::default(),
            drafts: VecDeque::new(),
            applied: Vec::new(),
        }
    }

    /// The board as the player should see it.
    pub fn board(&self) -> &Board {
        &self.board
    }

    /// Shows an edit that was just sent under a rising `id` of the client's choice.
    pub fn propose(&mut self, id: u64, edit: Edit) {
        self.revert_drafts();
        self.drafts.push_back(Draft { id, edit });
        self.apply_drafts();
    }

    /// Withdraws a rejected action.
    pub fn handle_rejected(&mut self, id: u64) {
        self.revert_drafts();
        self.drafts.retain(|draft| draft.id != id);
        self.apply_drafts();
    }

    /// Starts again from an empty board. Drafts from `first_unanswered` on stay.
    pub fn handle_welcome(&mut self, place: Arc<Place>, first_unanswered: u64) {
        self.drop_answered(first_unanswered);
        self.board = Board::new(place);
        self.apply_drafts();
    }

    /// Keeps the board through a move, and brings it up to date. Drafts from `first_unanswered` on stay.
    pub fn handle_resume(&mut self, changes: BoardChanges, first_unanswered: u64) {
        self.drop_answered(first_unanswered);
        // A tile that is known keeps its author. Any other is treated as on a page.
        let is_new = |tile: &Tile| self.board.get(tile.id).is_none();
        let added =
            changes.tiles.into_iter().filter(is_new).map(|tile| PlacedTile { tile, author: ME });
        let removed = changes.removed.iter().filter_map(|id| self.board.get(*id)).cloned();
        let change = Change { added: added.collect(), removed: removed.collect() };
        self.board.apply(&change);
        self.apply_drafts();
    }

    fn drop_answered(&mut self, first_unanswered: u64) {
        self.revert_drafts();
        if self.drafts.iter().any(|draft| draft.id < first_unanswered) {
            // Commits were missed, so the steps are no longer the room's.
            self.history = History::default();
        }
        self.drafts.retain(|draft| draft.id >= first_unanswered);
    }

    /// Adds a page of the committed board.
    pub fn handle_page(&mut self, tiles: Vec<Tile>) {
        self.revert_drafts();
        for tile in tiles {
            // Pages do not say who placed a tile, so an undo is expected to succeed.
            self.board.insert(PlacedTile { tile, author: ME });
        }
        self.apply_drafts();
    }

    /// Applies a commit. `own` is the id of its draft, if this player sent it.
    pub fn handle_commit(&mut self, commit: &Commit, own: Option<u64>) {
        self.revert_drafts();
        let author = if own.is_some() { ME } else { SOMEONE_ELSE };
        let added = commit.added.iter().map(|tile| PlacedTile { tile: tile.clone(), author });
        let removed = commit.removed.iter().filter_map(|id| self.board.get(*id)).cloned();
        let change = Change { added: added.collect(), removed: removed.collect() };
        self.board.apply(&change);
        if let Some(id) = own
            && Edit::is_named(&commit.name)
        {
            let reverted = match commit.name.as_str() {
                "engine.undo" => Some(Stack::Undo),
                "engine.redo" => Some(Stack::Redo),
                _ => None,
            };
            self.history.record(reverted, &change, |_, _| {});
            self.drafts.retain(|draft| draft.id != id);
        }
        self.apply_drafts();
    }

    fn revert_drafts(&mut self) {
        while let Some(change) = self.applied.pop() {
            self.board.apply(&change.inverse());
        }
    }

    fn apply_drafts(&mut self) {
        assert!(self.applied.is_empty(), "the drafts would be applied twice");
        if self.drafts.is_empty() {
            return;
        }
        let mut history = self.history.clone();
        let mut next_id = FIRST_DRAFT_ID;
        for Draft { edit, .. } in &self.drafts {
            // The room is likely to refuse this edit too, so it is not shown.
            let Ok(change) = edit.plan(&self.board, &history, ME, TileId(next_id)) else {
                continue;
            };
            next_id += change.added.len() as u64;
            history.record(edit.reverts(), &change, |_, _| {});
            self.board.apply(&change);
            self.applied.push(change);
        }
    }
}
