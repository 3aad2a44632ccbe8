//! Boxes that stop a line of sight, and the test of a line against one.

use rules::Solid;

/// Boxes this near each other count as touching, in metres.
const SEAM: f64 = 1e-6;

/// A straight line between two points. A place on it is a share of its length, from 0 to 1.
pub(super) struct Line {
    pub from: [f64; 3],
    pub to: [f64; 3],
    /// One over its extent along each axis.
    pub inverse: [f64; 3],
}

impl Line {
    #[inline]
    pub(super) fn new(from: [f64; 3], to: [f64; 3]) -> Self {
        // An infinite inverse would give NaN for a line that lies in a face.
        let invert = |extent: f64| if extent.abs() < 1e-30 { 1e30 } else { 1.0 / extent };
        Self { from, to, inverse: [0, 1, 2].map(|axis| invert(to[axis] - from[axis])) }
    }

    #[inline]
    pub(super) fn at(&self, share: f64) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.from[axis] + (self.to[axis] - self.from[axis]) * share)
    }

    /// Where it enters a box along the axes.
    #[inline]
    fn entry(&self, low: [f64; 3], high: [f64; 3]) -> Option<f64> {
        let mut enters = 0.0;
        let mut leaves = 1.0;
        for axis in 0..3 {
            let a = (low[axis] - self.from[axis]) * self.inverse[axis];
            let b = (high[axis] - self.from[axis]) * self.inverse[axis];
            // `f64::min` and `max` look out for NaN, which doubles the cost of this loop.
            let near = if a < b { a } else { b };
            let far = if a < b { b } else { a };
            enters = if near > enters { near } else { enters };
            leaves = if far < leaves { far } else { leaves };
        }
        (enters <= leaves).then_some(enters)
    }

    /// The squares of a grid over x and z that it crosses, in order, each with where it enters and leaves.
    pub(super) fn squares(
        &self,
        origin: [f64; 2],
        side: f64,
    ) -> impl Iterator<Item = ([i64; 2], f64, f64)> + use<> {
        let start = [self.from[0] - origin[0], self.from[2] - origin[1]];
        let inverse = [self.inverse[0], self.inverse[2]];
        let mut square = start.map(|part| wire::floor(part / side));
        let mut borders = [0, 1].map(|axis| {
            let ahead = square[axis] + i64::from(inverse[axis] > 0.0);
            (ahead as f64 * side - start[axis]) * inverse[axis]
        });
        let mut enters = 0.0;
        std::iter::from_fn(move || {
            if enters > 1.0 {
                return None;
            }
            let axis = usize::from(borders[1] < borders[0]);
            let crossed = (square, enters, borders[axis].min(1.0));
            enters = borders[axis];
            square[axis] += if inverse[axis] > 0.0 { 1 } else { -1 };
            borders[axis] += side * inverse[axis].abs();
            Some(crossed)
        })
    }
}

/// A box along the world's axes, or a turned one inside such a box.
#[derive(Debug, Clone, Copy)]
pub(super) struct Block {
    pub low: [f64; 3],
    pub high: [f64; 3],
    pub turned: Option<Solid>,
}

impl From<Solid> for Block {
    fn from(solid: Solid) -> Self {
        let [low, high] = solid.bounds();
        Self { low, high, turned: (!solid.is_along_axes()).then_some(solid) }
    }
}

impl Block {
    /// Where a line enters it.
    #[inline]
    pub(super) fn entry(&self, line: &Line) -> Option<f64> {
        let into_bounds = line.entry(self.low, self.high)?;
        let Some(solid) = &self.turned else { return Some(into_bounds) };
        let to_local = |[x, y, z]: [f64; 3]| {
            let [x, z] = solid.to_local(x, z);
            [x, y, z]
        };
        let [half_x, _, half_z] = solid.half_size();
        Line::new(to_local(line.from), to_local(line.to))
            .entry([-half_x, solid.bottom(), -half_z], [half_x, solid.top(), half_z])
    }
}

/// The lowest and the highest corner of a box along the axes.
pub(super) type Bounds = [[f64; 3]; 2];

/// Whether a block is sure to stop every line between two boxes. That is so if they all cross its middle within it.
pub(super) fn separates(block: &Block, one: Bounds, other: Bounds) -> bool {
    let blocks_along = |axis: usize| {
        let middle = (block.low[axis] + block.high[axis]) / 2.0;
        let [before, behind] = if one[0][axis] < middle { [one, other] } else { [other, one] };
        if before[1][axis] >= middle || behind[0][axis] <= middle {
            return false;
        }
        // The lines cross it between these two shares of their lengths.
        let shares = [0, 1]
            .map(|end| (middle - before[end][axis]) / (behind[end][axis] - before[end][axis]));
        let is_within = |across: usize, share: f64| {
            let at = |end: usize| {
                before[end][across] + (behind[end][across] - before[end][across]) * share
            };
            block.low[across] <= at(0) && at(1) <= block.high[across]
        };
        shares.into_iter().all(|share| is_within(2 - axis, share) && is_within(1, share))
    };
    block.turned.is_none() && (blocks_along(0) || blocks_along(2))
}

/// Joins boxes that together fill a larger one. A floor or a wall of many tiles then takes one test.
pub(super) fn merge(blocks: &mut Vec<Block>) {
    for [along, a, b] in [[1, 0, 2], [0, 1, 2], [2, 0, 1]] {
        let section = |block: &Block| [block.low[a], block.high[a], block.low[b], block.high[b]];
        blocks.sort_by(|one, other| {
            let [one, other] = [one, other].map(|block| (section(block), block.low[along]));
            one.partial_cmp(&other).expect("positions and sizes are numbers")
        });
        blocks.dedup_by(|next, kept| {
            let are_plain = next.turned.is_none() && kept.turned.is_none();
            let do_join = are_plain
                && section(next) == section(kept)
                && next.low[along] <= kept.high[along] + SEAM;
            if do_join {
                kept.high[along] = kept.high[along].max(next.high[along]);
            }
            do_join
        });
    }
}
