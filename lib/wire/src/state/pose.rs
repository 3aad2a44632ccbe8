//! The packed form of a change to an entity's position, motion and rotation. Both binary protocols use it.

use crate::close::Close;
use crate::entity::{EntitySnapshot, EntityState};
use crate::varint::{Reader, write_signed};

/// Bits 0 to 5 of an entry's mask stand for x, y, z, yaw, vertical speed and pushes.
const NUMBER_BITS: usize = 6;
/// The last three of those, which only a character has.
const MOTION_BITS: u8 = 0b0011_1000;
const ROTATION_BIT: u8 = 1 << 6;
/// Each protocol has its own way to write what this bit announces.
pub(super) const COMPONENTS_BIT: u8 = 1 << 7;

pub(super) struct PoseChange {
    mask: u8,
    steps: [i64; NUMBER_BITS],
    rotation: Option<[i64; 4]>,
}

/// An entity's numbers, in the order of the mask's bits.
fn numbers(state: &EntitySnapshot) -> [i64; NUMBER_BITS] {
    let [x, y, z] = state.position;
    let motion = state.motion.unwrap_or_default();
    [x, y, z, motion.yaw, motion.vertical_speed, motion.pushes]
}

/// The indices of the numbers that a mask names.
fn numbers_in(mask: u8) -> impl Iterator<Item = usize> {
    (0..NUMBER_BITS).filter(move |bit| mask & (1 << bit) != 0)
}

impl PoseChange {
    pub(super) fn between(old: Option<&EntitySnapshot>, new: &EntitySnapshot) -> Self {
        let before = old.map_or([0; NUMBER_BITS], numbers);
        let mut steps = numbers(new);
        let mut mask = 0;
        for bit in 0..NUMBER_BITS {
            steps[bit] = steps[bit].wrapping_sub(before[bit]);
            mask |= u8::from(steps[bit] != 0) << bit;
        }
        // A reader knows a character by these bits, so a new one has them even for numbers that are 0.
        if old.is_none() && new.motion.is_some() {
            mask |= MOTION_BITS;
        }
        let rotation = new.changed_rotation(old);
        if rotation.is_some() {
            mask |= ROTATION_BIT;
        }
        Self { mask, steps, rotation }
    }

    pub(super) fn mask(&self) -> u8 {
        self.mask
    }

    /// Appends a value for each bit of the mask.
    pub(super) fn write_values(&self, out: &mut Vec<u8>) {
        for bit in numbers_in(self.mask) {
            write_signed(out, self.steps[bit]);
        }
        for part in self.rotation.iter().flatten() {
            write_signed(out, *part);
        }
    }
}

/// Reads what [`PoseChange::write_values`] wrote.
pub(super) fn apply(
    mask: u8,
    reader: &mut Reader<'_>,
    entity: &mut EntityState,
) -> Result<(), Close> {
    for bit in numbers_in(mask) {
        let number = match bit {
            0..3 => &mut entity.position[bit],
            3 => &mut entity.motion.get_or_insert_default().yaw,
            4 => &mut entity.motion.get_or_insert_default().vertical_speed,
            _ => &mut entity.motion.get_or_insert_default().pushes,
        };
        *number = number.wrapping_add(reader.signed()?);
    }
    if mask & ROTATION_BIT != 0 {
        for part in entity.rotation.insert([0; 4]) {
            *part = reader.signed()?;
        }
    }
    Ok(())
}
