//! A board's way to its viewers, page by page. Viewers who start from one commit share the encoding.

use std::cell::RefCell;
use std::rc::Rc;

use link::worker::BoardPages;
use wire::{Encoded, ServerMessage};

/// Shared pages stay until their slowest reader has finished, so a larger board is not shared.
const SHARED_TILES_MAX: usize = 50_000;

#[derive(Clone)]
pub(crate) struct Page {
    pub message: Rc<Encoded>,
    pub is_last: bool,
}

fn encode_next(source: &mut BoardPages) -> Page {
    let tiles = source.next_page();
    let last = source.is_finished();
    Page { message: Rc::new(ServerMessage::Board { tiles, last }.encode()), is_last: last }
}

pub(crate) struct SharedBoard {
    commit: u64,
    source: BoardPages,
    pages: Vec<Page>,
}

/// One viewer's place in a board.
pub(crate) enum BoardReader {
    Own(BoardPages),
    Shared { board: Rc<RefCell<SharedBoard>>, next: usize },
}

impl BoardReader {
    /// For a client that keeps its board. It gets one page, with no tiles.
    pub(crate) fn empty() -> Self {
        Self::Own(BoardPages::new(std::iter::empty()))
    }

    /// Must not be called after the last page.
    pub(crate) fn next_page(&mut self) -> Page {
        match self {
            Self::Own(source) => encode_next(source),
            Self::Shared { board, next } => {
                let board = &mut *board.borrow_mut();
                if *next == board.pages.len() {
                    board.pages.push(encode_next(&mut board.source));
                }
                *next += 1;
                board.pages[*next - 1].clone()
            }
        }
    }
}

/// The board that one room's last welcome began to read.
#[derive(Default)]
pub(crate) struct LatestBoard(Option<Rc<RefCell<SharedBoard>>>);

impl LatestBoard {
    /// `source` has the board's `tiles` as of `commit`.
    pub(crate) fn open(&mut self, commit: u64, source: BoardPages, tiles: usize) -> BoardReader {
        if tiles > SHARED_TILES_MAX {
            return BoardReader::Own(source);
        }
        self.0.take_if(|board| board.borrow().commit != commit);
        let new_board = || Rc::new(RefCell::new(SharedBoard { commit, source, pages: Vec::new() }));
        BoardReader::Shared { board: self.0.get_or_insert_with(new_board).clone(), next: 0 }
    }

    /// Frees the pages once no viewer reads them.
    pub(crate) fn handle_tick(&mut self) {
        self.0.take_if(|board| Rc::strong_count(board) == 1);
    }
}

#[cfg(test)]
mod tests {
    use wire::{Tile, TileId};

    use super::*;

    fn source(tiles: u64) -> BoardPages {
        let tile =
            |id| Tile { id: TileId(id), asset: "a".into(), position: [0.0; 3], rotation: 0.0 };
        BoardPages::new((0..tiles).map(tile))
    }

    #[test]
    fn readers_of_one_commit_share_each_page_and_readers_of_another_do_not() {
        let mut latest = LatestBoard::default();
        let [mut first, mut second, mut later] =
            [7, 7, 8].map(|commit| latest.open(commit, source(1500), 1500));
        for is_last in [false, true] {
            let pages = [first.next_page(), second.next_page(), later.next_page()];
            assert!(Rc::ptr_eq(&pages[0].message, &pages[1].message));
            assert!(!Rc::ptr_eq(&pages[0].message, &pages[2].message));
            assert_eq!(pages.map(|page| page.is_last), [is_last; 3]);
        }
    }
}
