//! What blocks sight, by square patch: terrain, solid cells and tiles. Entities never do.
//!
//! A patch is built when a line first crosses it, and is dropped when something in it changes.

use rules::{ColliderKind, Footing, Ground, Scene, Solid, Terrain};
use rustc_hash::FxHashMap;
use wire::Tile;

use super::block::{Block, Line, merge};
use crate::shapes::WALL_HEIGHT;

/// The side of a patch, in metres. It divides the side of a heightfield's chunk.
const SIDE: f64 = 8.0;
/// A patch also joins its tiles with those this many metres beyond it, because a longer wall stops more lines.
const MARGIN: f64 = 6.0;
/// This is a square kilometre. Beyond it all are dropped, and those in use are built again.
const PATCHES_MAX: usize = 16 * 1024;
/// These bound the cost of a heap of tiles. A patch with more blocks all sight, so that no heap can hide a wall from it.
const TILES_MAX: usize = 64 * 1024;
const BLOCKS_MAX: usize = 2048;
/// A line that runs low over hills is compared with them this often, in metres.
const HILL_STEP: f64 = 0.5;
/// Ground that has not been loaded hides what lies in and beyond it, at any height.
const ENDLESS: f64 = 1e10;

/// A scene, and a number that changes whenever one of its tiles has moved.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub scene: Scene<'a>,
    pub moves: u64,
}

/// What has stopped a line.
pub(super) struct Stop {
    pub share: f64,
    /// `None` for a hill.
    pub block: Option<Block>,
}

struct Patch {
    /// Those of `movers` come last.
    blocks: Vec<Block>,
    still_count: usize,
    /// The tiles that a state could move into the patch.
    movers: Vec<Tile>,
    /// The [`View::moves`] for which their blocks were made.
    moves: Option<u64>,
    /// The highest ground, on a heightfield.
    hill_top: f64,
}

#[derive(Default)]
pub(crate) struct Occluders {
    patches: FxHashMap<[i64; 2], Patch>,
}

impl Occluders {
    /// Something has changed within `metres` of a point.
    pub(crate) fn forget(&mut self, [x, z]: [f64; 2], metres: f64) {
        if self.patches.is_empty() {
            return;
        }
        let metres = metres + MARGIN;
        let keys = |at: f64| wire::floor((at - metres) / SIDE)..=wire::floor((at + metres) / SIDE);
        for column in keys(x) {
            for row in keys(z) {
                self.patches.remove(&[column, row]);
            }
        }
    }

    /// The first thing in a line's way.
    #[inline]
    pub(super) fn find_stop(&mut self, line: &Line, view: View<'_>) -> Option<Stop> {
        self.search(line, view, true)
    }

    /// The same, as if there were no hills.
    pub(super) fn find_block(&mut self, line: &Line, view: View<'_>) -> Option<f64> {
        self.search(line, view, false).map(|stop| stop.share)
    }

    fn search(&mut self, line: &Line, view: View<'_>, with_hills: bool) -> Option<Stop> {
        if self.patches.len() > PATCHES_MAX {
            self.patches.clear();
        }
        for (key, enters, leaves) in line.squares([0.0; 2], SIDE) {
            let patch = self.patches.entry(key).or_insert_with(|| Patch::build(key, view.scene));
            if !patch.movers.is_empty() && patch.moves != Some(view.moves) {
                patch.place_movers(view);
            }
            let mut nearest = None;
            // A block may reach into the next patch, where another may come before it.
            let mut limit = leaves;
            for block in &patch.blocks {
                if let Some(share) = block.entry(line).filter(|share| *share <= limit) {
                    nearest = Some(block);
                    limit = share;
                }
            }
            let is_low = line.at(enters)[1].min(line.at(limit)[1]) < patch.hill_top;
            if with_hills
                && is_low
                && let Some(share) = find_hill(line, enters, limit, view.scene.ground)
            {
                return Some(Stop { share, block: None });
            }
            if nearest.is_some() {
                return Some(Stop { share: limit, block: nearest.copied() });
            }
        }
        None
    }
}

/// The last place before the line goes under the ground, between two of its places.
fn find_hill(line: &Line, first: f64, last: f64, ground: &Ground) -> Option<f64> {
    let [dx, dz] = [0, 2].map(|axis| line.to[axis] - line.from[axis]);
    let steps = ((dx * dx + dz * dz).sqrt() * (last - first) / HILL_STEP).ceil().max(1.0);
    let share_at = |step: u32| first + (last - first) * f64::from(step) / steps;
    let is_under = |step: &u32| {
        let [x, y, z] = line.at(share_at(*step));
        ground.footing(x, z).height().is_some_and(|height| y < height)
    };
    (1..=steps as u32).find(is_under).map(|step| share_at(step - 1))
}

/// Whether a box comes within `metres` of the patch with this lowest corner, seen from above.
fn is_near(corner: [f64; 2], low: [f64; 3], high: [f64; 3], metres: f64) -> bool {
    let overlaps =
        |start: f64, axis: usize| high[axis] + metres > start && low[axis] - metres < start + SIDE;
    overlaps(corner[0], 0) && overlaps(corner[1], 2)
}

impl Patch {
    fn build(key: [i64; 2], scene: Scene<'_>) -> Self {
        let low = key.map(|part| part as f64 * SIDE);
        let mut patch = Self {
            blocks: Vec::new(),
            still_count: 0,
            movers: Vec::new(),
            moves: None,
            hill_top: f64::NEG_INFINITY,
        };
        match scene.board.place().terrain {
            Some(Terrain::Heightfield {}) => patch.add_hills(low, scene.ground),
            Some(Terrain::Tilemap { .. }) => patch.add_cells(low, scene.ground),
            None => {}
        }
        let has_all_tiles = patch.add_tiles(low, scene);
        merge(&mut patch.blocks);
        patch.blocks.retain(|block| is_near(low, block.low, block.high, 0.0));
        if !has_all_tiles || patch.blocks.len() > BLOCKS_MAX {
            patch.blocks.clear();
            patch.movers.clear();
            patch.add_column(low, SIDE, ENDLESS);
        }
        patch.blocks.shrink_to_fit();
        patch.still_count = patch.blocks.len();
        patch
    }

    fn add_hills(&mut self, [x, z]: [f64; 2], ground: &Ground) {
        if ground.footing(x, z) == Footing::Unknown {
            return self.add_column([x, z], SIDE, ENDLESS);
        }
        // The far border may be another chunk's, which may not be loaded.
        let offsets = || (0..=SIDE as u32).map(|metres| f64::from(metres).min(SIDE - 1e-3));
        for dx in offsets() {
            let heights = offsets().filter_map(|dz| ground.footing(x + dx, z + dz).height());
            self.hill_top = heights.fold(self.hill_top, f64::max);
        }
    }

    fn add_cells(&mut self, [x, z]: [f64; 2], ground: &Ground) {
        let grid = ground.grid();
        let first = grid.cell_at(x - MARGIN, z - MARGIN);
        let last = grid.cell_at(x + SIDE + MARGIN - 1.0, z + SIDE + MARGIN - 1.0);
        for column in first[0]..=last[0] {
            for row in first[1]..=last[1] {
                let corner = [grid.origin[0] + column as f64, grid.origin[1] + row as f64];
                match ground.footing(corner[0] + 0.5, corner[1] + 0.5) {
                    Footing::Wall => self.add_column(corner, 1.0, WALL_HEIGHT.into()),
                    Footing::Unknown => self.add_column(corner, 1.0, ENDLESS),
                    Footing::Firm(_) | Footing::Hollow(_) => {}
                }
            }
        }
    }

    fn add_column(&mut self, [x, z]: [f64; 2], side: f64, top: f64) {
        self.blocks.push(Block {
            low: [x, -ENDLESS, z],
            high: [x + side, top, z + side],
            turned: None,
        });
    }

    /// Says whether they were few enough.
    fn add_tiles(&mut self, low: [f64; 2], scene: Scene<'_>) -> bool {
        let place = scene.board.place();
        let high = low.map(|part| part + SIDE);
        let with_states = place.assets.values().filter(|asset| asset.states.is_some());
        let travel = with_states.map(rules::Asset::reach_in_states).fold(MARGIN, f64::max);
        let mut visited = 0;
        let mut has_all = true;
        let [search_low, search_high] = [low.map(|at| at - travel), high.map(|at| at + travel)];
        scene.board.visit_above(search_low, search_high, |tile| {
            let asset = place.asset(&tile.asset);
            if asset.states.is_some() {
                if is_near(low, tile.position, tile.position, asset.reach_in_states()) {
                    self.movers.push(tile.clone());
                }
            } else if let Some(block) = Solid::of(tile, place, ColliderKind::Play).map(Block::from)
                && is_near(low, block.low, block.high, MARGIN)
            {
                self.blocks.push(block);
            }
            visited += 1;
            has_all = visited <= TILES_MAX && self.movers.len() <= BLOCKS_MAX;
            has_all
        });
        has_all
    }

    fn place_movers(&mut self, View { scene, moves }: View<'_>) {
        self.moves = Some(moves);
        self.blocks.truncate(self.still_count);
        let solid_of = |tile: &Tile| match scene.moving.get(&tile.id) {
            Some(moving) => moving.solid_at(scene.tick),
            None => Solid::of(tile, scene.board.place(), ColliderKind::Play),
        };
        self.blocks.extend(self.movers.iter().filter_map(solid_of).map(Block::from));
    }
}
