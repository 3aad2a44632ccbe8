//! The space that one tile takes up.

use wire::Tile;

use crate::asset::{ColliderKind, TileBox};
use crate::place::Place;

/// An upright box, turned about the vertical axis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Solid {
    centre: [f64; 2],
    half: [f64; 2],
    sin: f64,
    cos: f64,
    bottom: f64,
    top: f64,
}

impl Solid {
    /// One of a tile's colliders at rest, unless that stops nothing.
    pub fn of(tile: &Tile, place: &Place, kind: ColliderKind) -> Option<Self> {
        Self::turned(tile, place.asset(&tile.asset).collider(kind), 0.0)
    }

    /// A box of a tile's, which is turned `degrees` further than the tile.
    pub(crate) fn turned(
        tile: &Tile,
        TileBox { size, offset }: TileBox,
        degrees: f64,
    ) -> Option<Self> {
        if size.contains(&0.0) {
            return None;
        }
        let [x, y, z] = tile.position;
        let is_centred = offset[0] == 0.0 && offset[2] == 0.0;
        let [dx, dz] =
            if is_centred { [0.0; 2] } else { turn([offset[0], offset[2]], tile.rotation) };
        let (sin, cos) = sin_cos_degrees(tile.rotation + degrees);
        let half = [size[0] / 2.0, size[2] / 2.0];
        let bottom = y + offset[1];
        Some(Self { centre: [x + dx, z + dz], half, sin, cos, bottom, top: bottom + size[1] })
    }

    pub fn bottom(&self) -> f64 {
        self.bottom
    }

    pub fn top(&self) -> f64 {
        self.top
    }

    /// Its middle.
    pub fn centre(&self) -> [f64; 3] {
        [self.centre[0], (self.bottom + self.top) / 2.0, self.centre[1]]
    }

    /// Half of each side, along its own axes.
    pub fn half_size(&self) -> [f64; 3] {
        [self.half[0], (self.top - self.bottom) / 2.0, self.half[1]]
    }

    /// How far it is turned.
    pub fn radians(&self) -> f64 {
        self.sin.atan2(self.cos)
    }

    /// Whether it fills all of [`Self::bounds`].
    pub fn is_along_axes(&self) -> bool {
        self.sin == 0.0 || self.cos == 0.0
    }

    /// The lowest and the highest corner of the box along the world's axes that holds it.
    pub fn bounds(&self) -> [[f64; 3]; 2] {
        let [x, z] = self.centre;
        let reach_x = self.half[0] * self.cos.abs() + self.half[1] * self.sin.abs();
        let reach_z = self.half[0] * self.sin.abs() + self.half[1] * self.cos.abs();
        [[x - reach_x, self.bottom, z - reach_z], [x + reach_x, self.top, z + reach_z]]
    }

    /// A point's `[x, z]` along its own axes, from its middle.
    #[inline]
    pub fn to_local(&self, x: f64, z: f64) -> [f64; 2] {
        let (dx, dz) = (x - self.centre[0], z - self.centre[1]);
        [dx * self.cos - dz * self.sin, dx * self.sin + dz * self.cos]
    }

    /// The inverse of [`Self::to_local`].
    pub(crate) fn to_world(self, [x, z]: [f64; 2]) -> [f64; 2] {
        [
            self.centre[0] + (x * self.cos + z * self.sin),
            self.centre[1] + (z * self.cos - x * self.sin),
        ]
    }

    /// Whether a circle overlaps the box, seen from above.
    pub(crate) fn covers(&self, x: f64, z: f64, radius: f64) -> bool {
        let [x, z] = self.to_local(x, z);
        let outside_x = (x.abs() - self.half[0]).max(0.0);
        let outside_z = (z.abs() - self.half[1]).max(0.0);
        outside_x * outside_x + outside_z * outside_z < radius * radius
    }
}

/// Turns an `[x, z]` about the vertical axis, the way in which tiles turn.
pub(crate) fn turn([x, z]: [f64; 2], degrees: f64) -> [f64; 2] {
    let (sin, cos) = sin_cos_degrees(degrees);
    [x * cos + z * sin, z * cos - x * sin]
}

/// Sine and cosine from arithmetic alone, so that every platform gets the same bits.
pub fn sin_cos_degrees(degrees: f64) -> (f64, f64) {
    let turn = degrees % 360.0;
    let quarters = (turn / 90.0 + 0.5).floor();
    let x = (turn - quarters * 90.0) * (std::f64::consts::PI / 180.0);
    let x2 = x * x;
    // Within 45° of an axis these terms are good to 1e-7.
    let sin = x * (1.0 - x2 / 6.0 * (1.0 - x2 / 20.0 * (1.0 - x2 / 42.0 * (1.0 - x2 / 72.0))));
    let cos = 1.0 - x2 / 2.0 * (1.0 - x2 / 12.0 * (1.0 - x2 / 30.0 * (1.0 - x2 / 56.0)));
    match (quarters as i64).rem_euclid(4) {
        0 => (sin, cos),
        1 => (cos, -sin),
        2 => (-sin, -cos),
        _ => (-cos, sin),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sine_and_cosine_are_close_to_the_platforms() {
        for degrees in (-7200..7200).map(|tenths| f64::from(tenths) / 10.0) {
            let (sin, cos) = super::sin_cos_degrees(degrees);
            let (real_sin, real_cos) = degrees.to_radians().sin_cos();
            assert!((sin - real_sin).abs() < 1e-7 && (cos - real_cos).abs() < 1e-7, "{degrees}");
        }
    }
}
