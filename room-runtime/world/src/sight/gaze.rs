//! Whether one figure sees another: lines from an eye to several points of the other.

use rules::{CHARACTER_HEIGHT, CHARACTER_RADIUS};
use smallvec::SmallVec;

use super::block::{Block, Bounds, Line, separates};
use super::occluders::{Occluders, View};
use crate::components::Shape;
use crate::entity::Entity;

/// The heights at which a figure is looked for, as shares of its own. Its eye is at the first.
const HEIGHTS: [f64; 3] = [0.9, 0.55, 0.12];
/// For an early reveal, an eye may lean this far to either side, and a target counts as this much wider.
const LEAN: f64 = 0.4;
/// A player's page shows their character about a round trip ahead of the room, and the answer takes
/// time too. So an eye also looks from where it will be in this many seconds.
const EYE_LEAD: f64 = 0.4;
/// A page draws others in the past, so a target needs less.
const TARGET_LEAD: f64 = 0.2;
/// No lead is longer, in metres.
const LEAD_MAX: f64 = 4.0;
/// How much further than its range an early look may find a target.
pub(super) const RANGE_MARGIN: f64 = LEAD_MAX + LEAN;
/// The blocks that have last stopped a line. Most lines from one eye end at the same few.
const RECENT_BLOCKS: usize = 3;

/// An upright shape, for sight.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Figure {
    position: [f64; 3],
    /// From its position.
    bottom: f64,
    height: f64,
    radius: f64,
}

impl Figure {
    /// A body is as large as its collider. Any other entity is as large as a character.
    pub fn of(entity: &Entity) -> Self {
        let position = entity.state.metres();
        let Some(collider) = entity.physics().map(|physics| physics.collider) else {
            return Self {
                position,
                bottom: 0.0,
                height: CHARACTER_HEIGHT,
                radius: CHARACTER_RADIUS,
            };
        };
        let [x, y, z] = match collider.shape {
            Shape::Box => collider.size,
            Shape::Die => [collider.size[0]; 3],
            Shape::Ball => [2.0 * collider.radius; 3],
        };
        Self { position, bottom: -y / 2.0, height: y, radius: x.max(z) / 2.0 }
    }

    pub fn point(position: [f64; 3]) -> Self {
        Self { position, bottom: 0.0, height: 0.0, radius: 0.0 }
    }

    pub(super) fn position(&self) -> [f64; 3] {
        self.position
    }

    pub(super) fn move_to(&mut self, position: [f64; 3]) {
        self.position = position;
    }

    pub(super) fn eye(&self) -> [f64; 3] {
        self.at_height(HEIGHTS[0])
    }

    fn at_height(&self, share: f64) -> [f64; 3] {
        let [x, y, z] = self.position;
        [x, y + self.bottom + self.height * share, z]
    }
}

#[inline]
pub(super) fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    let [x, y, z] = [0, 1, 2].map(|axis| a[axis] - b[axis]);
    (x * x + y * y + z * z).sqrt()
}

fn moved(point: [f64; 3], direction: [f64; 3], times: f64) -> [f64; 3] {
    [0, 1, 2].map(|axis| point[axis] + direction[axis] * times)
}

fn bounds_of([a, b, c]: [[f64; 3]; 3]) -> Bounds {
    [f64::min, f64::max].map(|pick| [0, 1, 2].map(|axis| pick(pick(a[axis], b[axis]), c[axis])))
}

/// The level direction, 1 long, at a right angle to the way between two points.
fn sideways(from: [f64; 3], to: [f64; 3]) -> [f64; 3] {
    let [dx, dz] = [to[0] - from[0], to[2] - from[2]];
    let length = (dx * dx + dz * dz).sqrt();
    if length > 0.0 { [dz / length, 0.0, -dx / length] } else { [1.0, 0.0, 0.0] }
}

/// One figure's look around, at any number of targets.
pub(super) struct Gaze<'a> {
    occluders: &'a mut Occluders,
    view: View<'a>,
    looker: Figure,
    range: f64,
    early_range: f64,
    /// Where its eye will soon be, if it moves.
    eye_ahead: Option<[f64; 3]>,
    /// The latest comes first.
    recent: SmallVec<[Block; RECENT_BLOCKS]>,
}

impl<'a> Gaze<'a> {
    pub(super) fn new(
        occluders: &'a mut Occluders,
        view: View<'a>,
        looker: Figure,
        range: f64,
    ) -> Self {
        Self {
            occluders,
            view,
            looker,
            range,
            early_range: range + LEAN,
            eye_ahead: None,
            recent: SmallVec::new(),
        }
    }

    /// Takes the looker's velocity, for `sees_soon`. One who runs at a wall does not look from beyond it.
    pub(super) fn lead(&mut self, velocity: [f64; 3]) {
        let speed = distance(velocity, [0.0; 3]);
        let metres = (speed * EYE_LEAD).min(LEAD_MAX);
        if metres <= LEAN {
            return;
        }
        let eye = self.looker.eye();
        let line = Line::new(eye, moved(eye, velocity, metres / speed));
        let free = self.occluders.find_stop(&line, self.view).map_or(1.0, |stop| 0.9 * stop.share);
        self.eye_ahead = Some(line.at(free));
        self.early_range += metres * free;
    }

    /// Whether any part of the target is in view now.
    pub(super) fn sees(&mut self, target: &Figure) -> bool {
        distance(self.looker.position, target.position) <= self.range
            && (self.is_clear(self.looker.eye(), target.eye()) || self.has_line_below_head(target))
    }

    /// Whether the target is near enough for `sees_soon`.
    #[inline]
    pub(super) fn reaches_soon(&self, target: &Figure) -> bool {
        let [x, y, z] = [0, 1, 2].map(|axis| self.looker.position[axis] - target.position[axis]);
        x * x + y * y + z * z <= self.early_range * self.early_range
    }

    /// Whether a target that it reaches is in view, or would be if either leant over or went on for a moment.
    pub(super) fn sees_soon(&mut self, target: &Figure, velocity: [f64; 3]) -> bool {
        let eye = self.looker.eye();
        let head = target.eye();
        if self.is_clear(eye, head) {
            return true;
        }
        let side = sideways(eye, head);
        let drift = (velocity[0] * side[0] + velocity[2] * side[2]) * TARGET_LEAD;
        // Most hidden targets are well behind one wall, which then answers for all of their lines.
        let width = target.radius + LEAN + drift.abs().min(LEAD_MAX);
        let ahead = self.eye_ahead.unwrap_or(eye);
        let eyes = bounds_of([moved(eye, side, LEAN), moved(eye, side, -LEAN), ahead]);
        let knees = target.at_height(HEIGHTS[2]);
        let parts = bounds_of([moved(head, side, width), moved(head, side, -width), knees]);
        if self.recent.first().is_some_and(|block| separates(block, eyes, parts)) {
            return false;
        }
        if self.has_line_below_head(target) {
            return true;
        }
        [1.0, -1.0].into_iter().any(|way| {
            let reach = target.radius + LEAN + (drift * way).clamp(0.0, LEAD_MAX);
            let edge = moved(head, side, reach * way);
            let leant = moved(eye, side, LEAN * way);
            let is_in_view = self.eye_ahead.is_some_and(|ahead| self.is_clear(ahead, edge))
                || (self.is_clear(leant, edge) && self.is_clear(eye, leant));
            // A point that has got through a wall does not show who is behind that.
            is_in_view && self.is_clear(edge, head)
        }) || self.eye_ahead.is_some_and(|ahead| self.is_clear(ahead, head))
    }

    fn has_line_below_head(&mut self, target: &Figure) -> bool {
        let eye = self.looker.eye();
        if HEIGHTS[1..].iter().any(|share| self.is_clear(eye, target.at_height(*share))) {
            return true;
        }
        let chest = target.at_height(HEIGHTS[1]);
        let side = sideways(eye, chest);
        [target.radius, -target.radius].into_iter().any(|metres| {
            let edge = moved(chest, side, metres);
            self.is_clear(eye, edge) && self.is_clear(edge, chest)
        })
    }

    #[inline]
    fn is_clear(&mut self, from: [f64; 3], to: [f64; 3]) -> bool {
        let line = Line::new(from, to);
        if let Some(index) = self.recent.iter().position(|block| block.entry(&line).is_some()) {
            self.recent.swap(0, index);
            return false;
        }
        let Some(stop) = self.occluders.find_stop(&line, self.view) else { return true };
        if let Some(block) = stop.block {
            self.recent.truncate(RECENT_BLOCKS - 1);
            self.recent.insert(0, block);
        }
        false
    }
}
