//! Moves a character by one input: an upright cylinder that walks, steps up, jumps and falls.

use wire::limits::WORLD_RADIUS;
use wire::{EntityState, Input, Motion, from_thousandths, to_thousandths};

use crate::board::Board;
use crate::ground::{Footing, Ground};
use crate::place::Place;
use crate::solid::Solid;

/// In metres.
pub const CHARACTER_RADIUS: f64 = 0.35;
/// In metres.
pub const CHARACTER_HEIGHT: f64 = 1.8;
/// A ledge this high is walked up or down, so half-metre tiles make stairs.
const STEP_HEIGHT: f64 = 0.55;
/// The longest move between two looks for walls: less than a character is wide.
const STRIDE_MAX: f64 = 0.3;
/// In metres a second. It bounds how far below itself a character looks for tiles.
const FALL_SPEED_MAX: f64 = 50.0;
/// This bounds the cost of standing in a heap of tiles.
const SOLIDS_MAX: usize = 512;

/// The part of a character that its inputs change.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Character {
    /// Of its feet, in millimetres.
    pub position: [i64; 3],
    /// Its facing, its vertical speed and how often it was pushed.
    pub motion: Motion,
}

impl Character {
    /// The character in an entity, if the entity is one.
    pub fn of(entity: &EntityState) -> Option<Self> {
        entity.motion.map(|motion| Self { position: entity.position, motion })
    }

    /// The position in metres.
    #[inline]
    pub fn metres(&self) -> [f64; 3] {
        self.position.map(from_thousandths)
    }
}

/// Steps characters. It owns its scratch space, so a step allocates nothing.
#[derive(Debug)]
pub struct Mover {
    solids: Vec<Solid>,
}

impl Default for Mover {
    fn default() -> Self {
        Self { solids: Vec::with_capacity(SOLIDS_MAX) }
    }
}

impl Mover {
    /// Applies one tick of input. Where the ground is not known, the character only turns.
    pub fn step(
        &mut self,
        character: &mut Character,
        input: &Input,
        ground: &Ground,
        board: &Board,
    ) {
        if let Some(yaw) = input.yaw {
            character.motion.yaw = to_thousandths(yaw % std::f64::consts::TAU);
        }
        let [mut x, y, mut z] = character.metres();
        if ground.footing(x, z) == Footing::Unknown {
            return;
        }
        let place = board.place();
        let walk = place.walk_speed * place.dt();
        let mut speed = from_thousandths(character.motion.vertical_speed);
        self.gather(board, [x, y, z], walk, speed);

        let mut standing = speed <= 0.0 && y <= self.floor(ground, x, y, z);
        if standing && input.jump {
            standing = false;
            speed = place.jump_speed;
        }

        let strides = (walk / STRIDE_MAX).ceil();
        let [dx, dz] = clamp_to_unit(input.movement).map(|part| part * walk / strides);
        for _ in 0..strides as u32 {
            let (to_x, to_z) = (snap(x + dx), snap(z + dz));
            // Where the diagonal is blocked, one axis alone slides along the wall.
            let ways = [(to_x, to_z), (to_x, z), (x, to_z)];
            if let Some(open) = ways.into_iter().find(|to| self.is_open(ground, (x, z), *to, y)) {
                (x, z) = open;
            }
        }

        let floor = self.floor(ground, x, y, z);
        let (y, speed) = if standing && y - floor <= STEP_HEIGHT {
            (floor, 0.0)
        } else {
            self.fly(place, [x, y, z], speed, floor)
        };
        character.position = [x, y, z].map(to_thousandths);
        character.motion.vertical_speed = to_thousandths(speed);
    }

    /// Collects the tiles that this step could touch.
    fn gather(&mut self, board: &Board, [x, y, z]: [f64; 3], walk: f64, speed: f64) {
        let place = board.place();
        let reach = CHARACTER_RADIUS + walk;
        let flight = (speed.abs() + place.jump_speed + place.gravity * place.dt()) * place.dt();
        let low = [x - reach, y - STEP_HEIGHT - flight, z - reach];
        let high = [x + reach, y + CHARACTER_HEIGHT + flight, z + reach];
        self.solids.clear();
        board.visit_near(low, high, |tile| {
            self.solids.push(Solid::new(tile, place.size_of(&tile.asset)));
            self.solids.len() < SOLIDS_MAX
        });
    }

    /// The solids that a character at this point overlaps, seen from above.
    fn under(&self, x: f64, z: f64) -> impl Iterator<Item = &Solid> {
        self.solids.iter().filter(move |solid| solid.covers(x, z, CHARACTER_RADIUS))
    }

    /// The highest surface that feet at height `y` could stand on.
    fn floor(&self, ground: &Ground, x: f64, y: f64, z: f64) -> f64 {
        let terrain = match ground.footing(x, z) {
            Footing::Firm(height) => height,
            Footing::Wall => 0.0,
            Footing::Hollow(_) | Footing::Unknown => -WORLD_RADIUS,
        };
        let tops = self.under(x, z).map(|solid| solid.top()).filter(|top| *top <= y + STEP_HEIGHT);
        snap(tops.fold(terrain, f64::max))
    }

    /// What was built around a character does not trap it: it may walk out of what it is in.
    fn is_open(&self, ground: &Ground, from: (f64, f64), to: (f64, f64), y: f64) -> bool {
        let meets_tile = self.under(to.0, to.1).any(|solid| {
            solid.top() > y + STEP_HEIGHT
                && solid.bottom() < y + CHARACTER_HEIGHT
                && !solid.covers(from.0, from.1, CHARACTER_RADIUS)
        });
        !meets_tile
            && to.0.abs().max(to.1.abs()) <= WORLD_RADIUS
            && ground.footing(to.0, to.1) != Footing::Unknown
            && !meets_wall(ground, from, to)
    }

    /// One tick in the air. Gives the new height and vertical speed.
    fn fly(&self, place: &Place, [x, y, z]: [f64; 3], speed: f64, floor: f64) -> (f64, f64) {
        let speed = (speed - place.gravity * place.dt()).max(-FALL_SPEED_MAX);
        let to = y + speed * place.dt();
        let bottoms = self.under(x, z).map(|solid| solid.bottom() - CHARACTER_HEIGHT);
        let highest = bottoms.filter(|limit| *limit >= y - 0.001).fold(WORLD_RADIUS, f64::min);
        if to <= floor {
            (floor, 0.0)
        } else if to > highest {
            (highest.max(floor), 0.0)
        } else {
            (to, speed)
        }
    }
}

/// Whether a corner of the character would enter a solid cell that the character is not yet in.
fn meets_wall(ground: &Ground, from: (f64, f64), to: (f64, f64)) -> bool {
    const R: f64 = CHARACTER_RADIUS;
    let grid = ground.grid();
    let low = grid.cell_at(from.0 - R, from.1 - R);
    let high = grid.cell_at(from.0 + R, from.1 + R);
    [(-R, -R), (R, -R), (-R, R), (R, R)].into_iter().any(|(dx, dz)| {
        let cell = grid.cell_at(to.0 + dx, to.1 + dz);
        let is_new = (0..2).any(|axis| cell[axis] < low[axis] || cell[axis] > high[axis]);
        is_new && ground.footing(to.0 + dx, to.1 + dz) == Footing::Wall
    })
}

/// Rounds to the millimetres that the wire carries.
fn snap(metres: f64) -> f64 {
    from_thousandths(to_thousandths(metres))
}

/// An input's `move`, cut to length 1.
pub fn clamp_to_unit([x, z]: [f64; 2]) -> [f64; 2] {
    // Scaling by the larger part first keeps the squares of huge numbers finite.
    let larger = x.abs().max(z.abs()).max(1.0);
    let (x, z) = (x / larger, z / larger);
    let length = (x * x + z * z).sqrt().max(1.0);
    [x / length, z / length]
}
