//! Moves a character by one input: an upright cylinder that walks, steps up, jumps and falls.

use wire::limits::WORLD_RADIUS;
use wire::{EntityState, Input, Motion, from_thousandths, to_thousandths};

use crate::ground::{Footing, Ground};
use crate::scene::Scene;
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
/// Along each axis, in metres a second. It bounds the strides of one [`Mover::walk`].
pub const WALK_SPEED_MAX: f64 = 100.0;
/// A character whose inputs have stalled for this many seconds still finds the lift on which it stood.
const RIDE_GAP_MAX: f64 = 0.5;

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

    /// Faces it the way of a yaw, in radians.
    pub fn face(&mut self, yaw: f64) {
        self.motion.yaw = to_thousandths(yaw % std::f64::consts::TAU);
    }
}

/// Where a character wants to go in one step.
struct Way {
    /// `[x, z]`, at most 1 long.
    heading: [f64; 2],
    metres: f64,
    rise: Rise,
    seconds: f64,
}

/// What decides a step's vertical speed.
#[derive(Clone, Copy, PartialEq)]
enum Rise {
    Gravity,
    /// Gravity too, after a jump if there is a floor to jump from.
    Jump,
    /// In metres a second.
    At(f64),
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
    /// The built-in step: one tick of input. Where the ground is not known, the character only turns.
    pub fn step(&mut self, character: &mut Character, input: &Input, scene: Scene<'_>) {
        self.begin_step(character, input, scene);
        let place = scene.board.place();
        let way = Way {
            heading: clamp_to_unit(input.movement),
            metres: place.walk_speed * place.dt(),
            rise: if input.jump { Rise::Jump } else { Rise::Gravity },
            seconds: place.dt(),
        };
        self.travel(character, &way, scene);
    }

    /// What precedes a game's own step too: the character turns, and rides on the tile under it.
    pub fn begin_step(&mut self, character: &mut Character, input: &Input, scene: Scene<'_>) {
        if let Some(yaw) = input.yaw {
            character.face(yaw);
        }
        if character.motion.vertical_speed == 0 && !scene.moving.is_empty() {
            self.ride(character, scene);
        }
    }

    /// The collision of a game's own step. With no vertical velocity, gravity acts. Says whether the
    /// character ends on a floor.
    pub fn walk(
        &mut self,
        character: &mut Character,
        [x, y, z]: [f64; 3],
        seconds: f64,
        scene: Scene<'_>,
    ) -> bool {
        let speed = (x * x + z * z).sqrt();
        let heading = if speed > 0.0 { [x / speed, z / speed] } else { [0.0; 2] };
        let rise = if y == 0.0 { Rise::Gravity } else { Rise::At(y) };
        self.travel(character, &Way { heading, metres: speed * seconds, rise, seconds }, scene)
    }

    /// Says whether the character ends on a floor.
    fn travel(&mut self, character: &mut Character, way: &Way, scene: Scene<'_>) -> bool {
        let ground = scene.ground;
        let [x, y, z] = character.metres();
        if ground.footing(x, z) == Footing::Unknown {
            return false;
        }
        let place = scene.board.place();
        let mut speed = match way.rise {
            Rise::At(speed) => speed,
            Rise::Gravity | Rise::Jump => from_thousandths(character.motion.vertical_speed),
        };
        let flight = (speed.abs() + place.jump_speed + place.gravity * way.seconds) * way.seconds;
        self.gather_still(scene, [x, y, z], way.metres, flight);
        let moving = scene.moving.values();
        let near = moving.filter(|tile| tile.may_come_near(x, z, CHARACTER_RADIUS + way.metres));
        self.solids.extend(near.filter_map(|tile| tile.solid_at(scene.tick)));

        let mut standing = speed <= 0.0 && y <= self.floor(ground, x, y, z);
        if standing && way.rise == Rise::Jump {
            standing = false;
            speed = place.jump_speed;
        }
        let (x, z) = self.slide(ground, [x, y, z], way.heading, way.metres);

        let floor = self.floor(ground, x, y, z);
        if !matches!(way.rise, Rise::At(_)) {
            speed = (speed - place.gravity * way.seconds).max(-FALL_SPEED_MAX);
        }
        let (y, speed) = if standing && y - floor <= STEP_HEIGHT {
            (floor, 0.0)
        } else {
            self.fly([x, y, z], speed, way.seconds, floor)
        };
        character.position = [x, y, z].map(to_thousandths);
        character.motion.vertical_speed = to_thousandths(speed);
        y == floor
    }

    /// Moves a character with the tile that alone bears it. Inputs come unevenly, so that is any tile
    /// whose top has been under its feet of late.
    fn ride(&mut self, character: &mut Character, scene: Scene<'_>) {
        let [x, y, z] = character.metres();
        let gap_max = (RIDE_GAP_MAX * f64::from(scene.board.place().tick_rate)).ceil();
        let bears = |solid: &Solid| snap(solid.top()) == y && solid.covers(x, z, CHARACTER_RADIUS);
        let mut near = scene.moving.values().filter(|tile| {
            scene.tick < tile.arrives_at() as f64 + gap_max
                && tile.may_come_near(x, z, CHARACTER_RADIUS)
        });
        let carrier = near.find_map(|tile| {
            let earlier = (1..=gap_max as u32).map(|gap| scene.tick - f64::from(gap));
            let before = earlier.filter_map(|tick| tile.solid_at(tick)).find(bears)?;
            Some((before, tile.solid_at(scene.tick)?))
        });
        let Some((before, now)) = carrier else { return };

        let [to_x, to_z] = now.to_world(before.to_local(x, z));
        let (dx, dz) = (to_x - x, to_z - z);
        let metres = (dx * dx + dz * dz).sqrt();
        self.gather_still(scene, [x, y, z], metres, 0.0);
        if self.floor(scene.ground, x, y, z) >= y {
            return;
        }
        // On its way down the tile may pass another floor, and leaves the character there.
        let height = snap(now.top()).max(self.floor(scene.ground, x, y, z));
        let (x, z) = self.slide(scene.ground, [x, y, z], [dx / metres, dz / metres], metres);
        character.position = [x, height, z].map(to_thousandths);
    }

    /// Collects the tiles without a state that a step could touch.
    fn gather_still(&mut self, scene: Scene<'_>, [x, y, z]: [f64; 3], metres: f64, flight: f64) {
        let reach = CHARACTER_RADIUS + metres;
        let low = [x - reach, y - STEP_HEIGHT - flight, z - reach];
        let high = [x + reach, y + CHARACTER_HEIGHT + flight, z + reach];
        self.solids.clear();
        scene.visit_still(low, high, |_, solid| {
            self.solids.push(solid);
            self.solids.len() < SOLIDS_MAX
        });
    }

    /// Goes as far along a heading as the walls allow.
    fn slide(&self, ground: &Ground, from: [f64; 3], heading: [f64; 2], metres: f64) -> (f64, f64) {
        let [mut x, y, mut z] = from;
        let strides = (metres / STRIDE_MAX).ceil();
        let [dx, dz] = heading.map(|part| part * metres / strides);
        for _ in 0..strides as u32 {
            let (to_x, to_z) = (snap(x + dx), snap(z + dz));
            // Where the diagonal is blocked, one axis alone slides along the wall.
            let ways = [(to_x, to_z), (to_x, z), (x, to_z)];
            if let Some(open) = ways.into_iter().find(|to| self.is_open(ground, (x, z), *to, y)) {
                (x, z) = open;
            }
        }
        (x, z)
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

    /// One step in the air. Gives the new height and vertical speed.
    fn fly(&self, [x, y, z]: [f64; 3], speed: f64, seconds: f64, floor: f64) -> (f64, f64) {
        let to = y + speed * seconds;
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
