//! `state` messages: the changes to the entities that one connection sees.
//!
//! An entity's entry does not depend on who reads it, so it is encoded once and copied into the
//! message of everyone who sees it.

use std::io::Write;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::close::Close;
use crate::encoding::{Encoding, malformed, tag, write_json};
use crate::entity::{Components, EntityState, from_thousandths, to_thousandths};
use crate::ids::EntityId;
use crate::varint::{Reader, write_signed, write_unsigned};

/// A client's copy of the entities that it sees.
pub type Entities = std::collections::BTreeMap<EntityId, EntityState>;

/// Bits 0 to 5 of an entry's mask stand for x, y, z, yaw, vertical speed and pushes.
const NUMBER_BITS: usize = 6;
/// The last three of those, which only a character has.
const MOTION_BITS: u8 = 0b0011_1000;
const ROTATION_BIT: u8 = 1 << 6;
const COMPONENTS_BIT: u8 = 1 << 7;

/// The keys of a `state` besides its entities.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub struct StateHeader {
    /// Rises each time the room gets a new owner.
    pub epoch: u64,
    /// The room's tick.
    pub tick: u64,
    /// The last input applied, or 0.
    pub ack: u64,
}

/// Builds `state` messages in one encoding.
#[derive(Debug, Clone, Copy)]
pub struct StateWriter(pub Encoding);

impl StateWriter {
    /// Appends the entry that turns `old` into `new`. Without `old`, it describes `new` in full.
    pub fn write_entry(
        self,
        out: &mut Vec<u8>,
        id: EntityId,
        old: Option<&EntityState>,
        new: &EntityState,
    ) {
        match self.0 {
            Encoding::Binary => pack_entry(out, id, old, new),
            Encoding::Json => write_json_entry(out, id, old, new),
        }
    }

    /// Appends a whole message. `entries` is any run of what [`Self::write_entry`] wrote.
    pub fn write_message(
        self,
        out: &mut Vec<u8>,
        StateHeader { epoch, tick, ack }: StateHeader,
        entries: &[u8],
        removed: &[EntityId],
    ) {
        match self.0 {
            Encoding::Binary => {
                out.push(tag::STATE);
                for number in [epoch, tick, ack, removed.len() as u64] {
                    write_unsigned(out, number);
                }
                for id in removed {
                    write_unsigned(out, id.0);
                }
                out.extend_from_slice(entries);
            }
            Encoding::Json => {
                let _ = write!(
                    out,
                    r#"{{"type":"state","epoch":{epoch},"tick":{tick},"ack":{ack},"entities":["#
                );
                out.extend_from_slice(entries.strip_suffix(b",").unwrap_or(entries));
                out.extend_from_slice(br#"],"removed":"#);
                write_json(out, removed);
                out.push(b'}');
            }
        }
    }
}

/// An entity's numbers, in the order of the mask's bits.
fn numbers(state: &EntityState) -> [i64; NUMBER_BITS] {
    let [x, y, z] = state.position;
    let motion = state.motion.unwrap_or_default();
    [x, y, z, motion.yaw, motion.vertical_speed, motion.pushes]
}

/// The indices of the numbers that a mask names.
fn numbers_in(mask: u8) -> impl Iterator<Item = usize> {
    (0..NUMBER_BITS).filter(move |bit| mask & (1 << bit) != 0)
}

fn pack_entry(out: &mut Vec<u8>, id: EntityId, old: Option<&EntityState>, new: &EntityState) {
    let before = old.map_or([0; NUMBER_BITS], numbers);
    let after = numbers(new);
    let rotation = new.changed_rotation(old);
    let components = new.changed_components(old);

    let mut mask = 0_u8;
    for bit in 0..NUMBER_BITS {
        if before[bit] != after[bit] {
            mask |= 1 << bit;
        }
    }
    // A reader knows a character by these bits, so a new one has them even for numbers that are 0.
    if old.is_none() && new.motion.is_some() {
        mask |= MOTION_BITS;
    }
    if rotation.is_some() {
        mask |= ROTATION_BIT;
    }
    if !components.is_empty() {
        mask |= COMPONENTS_BIT;
    }

    write_unsigned(out, id.0);
    out.push(mask);
    for bit in numbers_in(mask) {
        write_signed(out, after[bit].wrapping_sub(before[bit]));
    }
    if let Some(rotation) = rotation {
        for part in rotation {
            write_signed(out, part);
        }
    }
    if !components.is_empty() {
        let mut json = Vec::new();
        write_json(&mut json, &components);
        write_unsigned(out, json.len() as u64);
        out.extend_from_slice(&json);
    }
}

fn write_json_entry(out: &mut Vec<u8>, id: EntityId, old: Option<&EntityState>, new: &EntityState) {
    fn field(out: &mut Vec<u8>, name: &str, value: &impl serde::Serialize) {
        out.push(b',');
        write_json(out, name);
        out.push(b':');
        write_json(out, value);
    }

    let _ = write!(out, r#"{{"id":"{id}""#);
    if old.is_none_or(|old| old.position != new.position) {
        field(out, "position", &new.metres());
    }
    if let Some(motion) = new.motion {
        let before = old.and_then(|old| old.motion);
        if before.is_none_or(|before| before.yaw != motion.yaw) {
            field(out, "yaw", &from_thousandths(motion.yaw));
        }
        if before.is_none_or(|before| before.vertical_speed != motion.vertical_speed) {
            field(out, "verticalSpeed", &from_thousandths(motion.vertical_speed));
        }
        if before.is_none_or(|before| before.pushes != motion.pushes) {
            field(out, "pushes", &motion.pushes);
        }
    }
    if let Some(rotation) = new.changed_rotation(old) {
        field(out, "rotation", &rotation.map(from_thousandths));
    }
    for (name, value) in new.changed_components(old) {
        field(out, name, value);
    }
    out.extend_from_slice(b"},");
}

pub(crate) fn apply_packed(body: &[u8], entities: &mut Entities) -> Result<StateHeader, Close> {
    let mut reader = Reader::new(body);
    let header = StateHeader {
        epoch: reader.unsigned()?,
        tick: reader.unsigned()?,
        ack: reader.unsigned()?,
    };
    for _ in 0..reader.unsigned()? {
        entities.remove(&EntityId(reader.unsigned()?));
    }
    while !reader.rest().is_empty() {
        let entity = entities.entry(EntityId(reader.unsigned()?)).or_default();
        let mask = reader.byte()?;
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
        if mask & COMPONENTS_BIT != 0 {
            let length = reader.unsigned()? as usize;
            let patch: Components =
                serde_json::from_slice(reader.bytes(length)?).map_err(malformed)?;
            for (name, value) in patch {
                entity.patch_component(name, value);
            }
        }
    }
    Ok(header)
}

pub(crate) fn apply_json(json: &[u8], entities: &mut Entities) -> Result<StateHeader, Close> {
    #[derive(Deserialize)]
    struct Message {
        #[serde(flatten)]
        header: StateHeader,
        entities: Vec<Entry>,
        removed: Vec<EntityId>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry {
        id: EntityId,
        position: Option<[f64; 3]>,
        yaw: Option<f64>,
        vertical_speed: Option<f64>,
        pushes: Option<i64>,
        rotation: Option<[f64; 4]>,
        #[serde(flatten)]
        components: Map<String, Value>,
    }

    let message: Message = serde_json::from_slice(json).map_err(malformed)?;
    for id in &message.removed {
        entities.remove(id);
    }
    for entry in message.entities {
        let entity = entities.entry(entry.id).or_default();
        if let Some(position) = entry.position {
            entity.position = position.map(to_thousandths);
        }
        if let Some(yaw) = entry.yaw {
            entity.motion.get_or_insert_default().yaw = to_thousandths(yaw);
        }
        if let Some(speed) = entry.vertical_speed {
            entity.motion.get_or_insert_default().vertical_speed = to_thousandths(speed);
        }
        if let Some(pushes) = entry.pushes {
            entity.motion.get_or_insert_default().pushes = pushes;
        }
        if let Some(rotation) = entry.rotation {
            entity.rotation = Some(rotation.map(to_thousandths));
        }
        for (name, value) in entry.components {
            entity.patch_component(name, value);
        }
    }
    Ok(message.header)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Motion, Received};

    fn mutate(rng: &mut fastrand::Rng, state: &mut EntityState) {
        match rng.u8(..5) {
            0 => state.position[rng.usize(..3)] = rng.i64(-1_000_000_000_000..1_000_000_000_000),
            1 => {
                if let Some(motion) = &mut state.motion {
                    motion.yaw = rng.i64(-3142..3142);
                }
            }
            2 => state.rotation = Some([0; 4].map(|_| rng.i64(-1000..=1000))),
            3 => state.patch_component(format!("c\"{}", rng.u8(..3)), rng.u8(..).into()),
            _ => state.patch_component(format!("c\"{}", rng.u8(..3)), Value::Null),
        }
    }

    #[test]
    fn a_replica_follows_any_run_of_changes_in_both_encodings() {
        for (seed, encoding) in Encoding::ALL.repeat(10).into_iter().enumerate() {
            let mut rng = fastrand::Rng::with_seed(seed as u64);
            let (mut truth, mut replica) = (Entities::new(), Entities::new());
            for tick in 0..200 {
                let (mut entries, mut removed, mut message) = (Vec::new(), Vec::new(), Vec::new());
                for id in (0..5).map(EntityId) {
                    let old = truth.remove(&id);
                    if rng.u8(..10) == 0 {
                        removed.push(id);
                        continue;
                    }
                    let motion = (id.0 % 2 == 0).then(Motion::default);
                    let mut new =
                        old.clone().unwrap_or(EntityState { motion, ..Default::default() });
                    mutate(&mut rng, &mut new);
                    StateWriter(encoding).write_entry(&mut entries, id, old.as_ref(), &new);
                    truth.insert(id, new);
                }
                let header = StateHeader { epoch: 2, tick, ack: rng.u64(..1 << 50) };
                StateWriter(encoding).write_message(&mut message, header, &entries, &removed);

                let received = Received::decode(encoding, &message, &mut replica).unwrap();
                assert!(matches!(received, Received::State(got) if got == header));
                assert_eq!(replica, truth, "seed {seed}, tick {tick}");
            }
        }
    }
}
