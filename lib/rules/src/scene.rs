//! All that stops a character or a ray, but for other entities.

use crate::asset::ColliderKind;
use crate::board::Board;
use crate::ground::Ground;
use crate::moving_tile::MovingTiles;
use crate::solid::Solid;
use wire::TileId;

/// The terrain and the board at one tick.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub ground: &'a Ground,
    pub board: &'a Board,
    pub moving: &'a MovingTiles,
    pub tick: f64,
}

impl Scene<'_> {
    /// Shows `visit` the play collider of each tile without a state that may reach into a small box, until it
    /// returns `false`.
    pub(crate) fn visit_still(
        &self,
        low: [f64; 3],
        high: [f64; 3],
        mut visit: impl FnMut(TileId, Solid) -> bool,
    ) {
        let place = self.board.place();
        self.board.visit_near(low, high, |tile| {
            self.moving.contains_key(&tile.id)
                || Solid::of(tile, place, ColliderKind::Play)
                    .is_none_or(|solid| visit(tile.id, solid))
        });
    }
}
