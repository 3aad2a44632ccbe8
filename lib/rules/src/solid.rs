//! The space that one tile takes up.

use wire::Tile;

/// An upright box, turned about the vertical axis.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Solid {
    centre: [f64; 2],
    half: [f64; 2],
    sin: f64,
    cos: f64,
    bottom: f64,
    top: f64,
}

impl Solid {
    pub(crate) fn new(tile: &Tile, size: [f64; 3]) -> Self {
        let [x, y, z] = tile.position;
        let (sin, cos) = sin_cos_degrees(tile.rotation);
        let half = [size[0] / 2.0, size[2] / 2.0];
        Self { centre: [x, z], half, sin, cos, bottom: y, top: y + size[1] }
    }

    pub(crate) fn bottom(&self) -> f64 {
        self.bottom
    }

    pub(crate) fn top(&self) -> f64 {
        self.top
    }

    /// Whether a circle overlaps the box, seen from above.
    pub(crate) fn covers(&self, x: f64, z: f64, radius: f64) -> bool {
        let (dx, dz) = (x - self.centre[0], z - self.centre[1]);
        let outside_x = ((dx * self.cos - dz * self.sin).abs() - self.half[0]).max(0.0);
        let outside_z = ((dx * self.sin + dz * self.cos).abs() - self.half[1]).max(0.0);
        outside_x * outside_x + outside_z * outside_z < radius * radius
    }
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
