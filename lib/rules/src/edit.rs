//! The board's actions: reading their arguments, and working out what they change.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use wire::{Tile, TileId, limits};

use crate::board::{Author, Board, Change, PlacedTile};
use crate::history::{History, Stack};
use crate::slab;
use crate::tile::NewTile;

/// A refusal's message is saved with its action, so it is kept short.
const MESSAGE_BYTES_MAX: usize = 512;

/// Why an action changes nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Refusal {
    /// For programs.
    pub code: String,
    /// For people.
    pub message: String,
}

impl Refusal {
    /// Cuts both parts short, because they are saved and may quote a client.
    pub fn new(code: &str, message: impl std::fmt::Display) -> Self {
        let cut = |text: &str, bytes| text[..text.floor_char_boundary(bytes)].to_owned();
        Self {
            code: cut(code, limits::NAME_BYTES),
            message: cut(&message.to_string(), MESSAGE_BYTES_MAX),
        }
    }
}

/// One of the board's actions. A paste is a `Place`.
#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    Place(Vec<NewTile>),
    Delete(Vec<TileId>),
    /// Undo or redo: takes a step from this stack.
    Revert(Stack),
}

fn read_args<T: DeserializeOwned>(json: &str) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
        .map_err(|error| Refusal::new("bad_args", error))
}

fn check_count(tiles: usize) -> Result<(), Refusal> {
    let most = limits::TILES_PER_ACTION;
    if tiles == 0 {
        return Err(Refusal::new("bad_args", "the action names no tile"));
    }
    if tiles > most {
        return Err(Refusal::new("too_many_tiles", format!("{tiles} tiles; the limit is {most}")));
    }
    Ok(())
}

impl Edit {
    /// Whether an action with this name edits the board.
    pub fn is_named(name: &str) -> bool {
        matches!(name.strip_prefix("engine."), Some("place" | "delete" | "paste" | "undo" | "redo"))
    }

    /// Reads an action. `args` is JSON.
    pub fn parse(name: &str, args: &str) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with `tiles`")]
        struct Place {
            tiles: Vec<NewTile>,
        }
        #[derive(Deserialize)]
        #[serde(expecting = "an object with `ids`")]
        struct Delete {
            ids: Vec<String>,
        }
        #[derive(Deserialize)]
        #[serde(expecting = "an object with `slab` and `at`")]
        struct Paste {
            slab: String,
            at: [f64; 3],
        }

        match name {
            "engine.place" => Self::place(read_args::<Place>(args)?.tiles),
            "engine.paste" => {
                let Paste { slab, at } = read_args(args)?;
                let mut tiles =
                    slab::decode(&slab).map_err(|error| Refusal::new(error.code(), error))?;
                for tile in &mut tiles {
                    tile.position = [0, 1, 2].map(|axis| tile.position[axis] + at[axis]);
                }
                Self::place(tiles)
            }
            "engine.delete" => {
                let Delete { ids } = read_args(args)?;
                check_count(ids.len())?;
                // Ids are opaque, so one that does not parse is merely not on the board.
                Ok(Self::Delete(ids.iter().filter_map(|id| id.parse().ok()).collect()))
            }
            "engine.undo" => Ok(Self::Revert(Stack::Undo)),
            "engine.redo" => Ok(Self::Revert(Stack::Redo)),
            _ => Err(Refusal::new("unknown_action", format!("there is no action `{name}`"))),
        }
    }

    fn place(tiles: Vec<NewTile>) -> Result<Self, Refusal> {
        check_count(tiles.len())?;
        for (at, tile) in tiles.iter().enumerate() {
            let problem = if !(1..=limits::NAME_BYTES).contains(&tile.asset.len()) {
                format!("asset must be 1 to {} bytes", limits::NAME_BYTES)
            } else if tile.position.iter().any(|part| part.abs() > limits::WORLD_RADIUS) {
                format!("position is over {} m from the origin", limits::WORLD_RADIUS)
            } else {
                continue;
            };
            return Err(Refusal::new("bad_args", format!("tiles[{at}].{problem}")));
        }
        Ok(Self::Place(tiles))
    }

    /// The stack that this edit takes a step from, if it is an undo or a redo.
    pub fn reverts(&self) -> Option<Stack> {
        match self {
            Self::Revert(stack) => Some(*stack),
            Self::Place(_) | Self::Delete(_) => None,
        }
    }

    /// Works out the change, without making it. New tiles are numbered from `first_id`.
    pub fn plan(
        &self,
        board: &Board,
        history: &History,
        author: Author,
        first_id: TileId,
    ) -> Result<Change, Refusal> {
        let mut change = Change::default();
        match self {
            Self::Place(tiles) => {
                change.added.reserve(tiles.len());
                for (new, id) in tiles.iter().zip(first_id.0..) {
                    let NewTile { asset, position, rotation } = new.clone();
                    let tile = Tile { id: TileId(id), asset, position, rotation };
                    change.added.push(PlacedTile { tile, author });
                }
            }
            Self::Delete(ids) => {
                let ids: BTreeSet<_> = ids.iter().collect();
                change.removed.extend(ids.into_iter().filter_map(|id| board.get(*id)).cloned());
                if change.removed.is_empty() {
                    return Err(Refusal::new("not_found", "none of these tiles is on the board"));
                }
            }
            Self::Revert(stack) => {
                let step = history.top(*stack).ok_or_else(|| match stack {
                    Stack::Undo => Refusal::new("nothing_to_undo", "there is nothing to undo"),
                    Stack::Redo => Refusal::new("nothing_to_redo", "there is nothing to redo"),
                })?;
                // A tile that someone else has removed, or removed and put back, is theirs now.
                for id in &step.remove {
                    if let Some(placed) = board.get(*id)
                        && placed.author == author
                    {
                        change.removed.push(placed.clone());
                    }
                }
                for tile in &step.restore {
                    if board.get(tile.id).is_none() {
                        change.added.push(PlacedTile { tile: tile.clone(), author });
                    }
                }
            }
        }
        if board.len() + change.added.len() - change.removed.len() > limits::TILES_PER_ROOM {
            let message = format!("a room holds at most {} tiles", limits::TILES_PER_ROOM);
            return Err(Refusal::new("board_full", message));
        }
        Ok(change)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn a_full_board_takes_no_more_tiles_by_any_edit() {
        let mut board = Board::new(Arc::default());
        let mut history = History::default();
        let author = Author(1);
        let mut apply = |edit: Edit, first_id: usize| {
            let change = edit
                .plan(&board, &history, author, TileId(first_id as u64))
                .map_err(|refusal| refusal.code)?;
            board.apply(&change);
            // The places stand for other players', so the undo is of the delete.
            if matches!(edit, Edit::Delete(_)) {
                history.record(None, &change, |_, _| {});
            }
            Ok::<_, String>(board.len())
        };
        let place = |count| {
            Edit::Place(vec![
                NewTile { asset: "a".into(), position: [0.0; 3], rotation: 0.0 };
                count
            ])
        };

        assert_eq!(apply(place(limits::TILES_PER_ROOM), 0), Ok(1_000_000));
        assert_eq!(apply(place(1), 1_000_000), Err("board_full".into()));
        assert_eq!(apply(Edit::Delete(vec![TileId(7)]), 0), Ok(999_999));
        assert_eq!(apply(place(1), 1_000_000), Ok(1_000_000));
        assert_eq!(apply(Edit::Revert(Stack::Undo), 0), Err("board_full".into()));
    }
}
