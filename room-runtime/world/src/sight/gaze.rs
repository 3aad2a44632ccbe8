//! Whether one figure sees another: lines from an eye to several points of the other.

use rules::{CHARACTER_HEIGHT, CHARACTER_RADIUS};

use super::block::{Block, Line};
use super::occluders::{Occluders, View};
use crate::components::Shape;
use crate::entity::Entity;

/// The heights at which a figure is looked for, as shares of its own. Its eye is at the first.
const HEIGHTS: [f64; 3] = [0.9, 0.55, 0.12];
/// For an early reveal, an eye may lean this far to either side, and a target counts as this much wider.
const LEAN: f64 = 0.4;
/// A player's page shows their character about a round trip ahead of the room, and the answer takes
/// time too. So an eye also looks from where it will be in this many seconds.
const EYE_LEAD: f64 = 0.35;
/// A page draws others in the past, so a target needs less.
const TARGET_LEAD: f64 = 0.15;
/// No lead is longer, in metres.
const LEAD_MAX: f64 = 4.0;
/// How much further than its range an early look may find a target.
pub(super) const RANGE_MARGIN: f64 = LEAD_MAX + LEAN;
/// The blocks that have last stopped a line. Most lines from one eye end at the same few.
const RECENT_BLOCKS: usize = 4;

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
    /// Where its eye will soon be, if it moves.
    eye_ahead: Option<[f64; 3]>,
    recent: [Option<Block>; RECENT_BLOCKS],
    oldest_recent: usize,
}

impl<'a> Gaze<'a> {
    pub(super) fn new(
        occluders: &'a mut Occluders,
        view: View<'a>,
        looker: Figure,
        range: f64,
    ) -> Self {
        let recent = [None; RECENT_BLOCKS];
        Self { occluders, view, looker, range, eye_ahead: None, recent, oldest_recent: 0 }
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
    }

    /// Whether any part of the target is in view now.
    pub(super) fn sees(&mut self, target: &Figure) -> bool {
        distance(self.looker.position, target.position) <= self.range && self.has_line_to(target)
    }

    /// The same, or whether it would be if either leant over, or went on for a moment.
    pub(super) fn sees_soon(&mut self, target: &Figure, velocity: [f64; 3]) -> bool {
        let eye = self.looker.eye();
        let lead = self.eye_ahead.map_or(0.0, |ahead| distance(eye, ahead));
        if distance(self.looker.position, target.position) > self.range + LEAN + lead {
            return false;
        }
        if self.has_line_to(target) {
            return true;
        }
        let head = target.eye();
        let side = sideways(eye, head);
        let drift = (velocity[0] * side[0] + velocity[2] * side[2]) * TARGET_LEAD;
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

    fn has_line_to(&mut self, target: &Figure) -> bool {
        let eye = self.looker.eye();
        if HEIGHTS.into_iter().any(|share| self.is_clear(eye, target.at_height(share))) {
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
        let mut newest_first = (1..=RECENT_BLOCKS).filter_map(|age| {
            self.recent[(self.oldest_recent + RECENT_BLOCKS - age) % RECENT_BLOCKS].as_ref()
        });
        if newest_first.any(|block| block.entry(&line).is_some()) {
            return false;
        }
        let Some(stop) = self.occluders.find_stop(&line, self.view) else { return true };
        if stop.block.is_some() {
            self.recent[self.oldest_recent] = stop.block;
            self.oldest_recent = (self.oldest_recent + 1) % RECENT_BLOCKS;
        }
        false
    }
}
