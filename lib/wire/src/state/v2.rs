//! The entries of a `state` in `roomd.v2`.
//!
//! Most entities of one tick change in the same ways. So a message gives each *shape*, which is a mask and
//! the names of the changed components, only once, and an entry is little more than its values. No shape
//! outlives its message, so a connection keeps no table, and learns no name but those that it is sent.

use std::ops::Range;

use serde_json::Value;
use smallvec::SmallVec;

use super::Entities;
use super::pose::{self, COMPONENTS_BIT, PoseChange};
use crate::close::Close;
use crate::component_map::Component;
use crate::encoding::{malformed, write_json};
use crate::entity::EntitySnapshot;
use crate::ids::EntityId;
use crate::json::json_number;
use crate::varint::{Reader, write_signed, write_sized, write_unsigned};

/// Each entry is compared with at most this many shapes. A further one is written anew each time.
const SHAPES_MAX: usize = 32;
/// In place of a shape's number, which starts at 1.
const NEW_SHAPE: u64 = 0;

/// How a component's value is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Whole = 0,
    Float = 1,
    Json = 2,
}

impl Kind {
    fn of(component: Component<'_>) -> Self {
        match component {
            Component::Number(number) if number as i64 as f64 != number => Self::Float,
            Component::Number(0.0..) => Self::Whole,
            Component::Number(_) | Component::Other(_) => Self::Json,
        }
    }

    fn write(self, out: &mut Vec<u8>, component: Component<'_>) {
        match (self, component) {
            (Self::Whole, Component::Number(number)) => write_unsigned(out, number as u64),
            (Self::Float, Component::Number(number)) => out.extend(number.to_le_bytes()),
            _ => {
                let mut json = Vec::new();
                write_json(&mut json, &component);
                write_sized(out, &json);
            }
        }
    }

    fn read(self, reader: &mut Reader<'_>) -> Result<Value, Close> {
        match self {
            Self::Whole => Ok(reader.unsigned()?.into()),
            Self::Float => json_number(reader.double()?).ok_or_else(|| malformed("a bad number")),
            Self::Json => serde_json::from_slice(reader.sized()?).map_err(malformed),
        }
    }
}

/// Appends a change in the form that [`Shapes::link`] takes: the shape's length as a `u32`, the shape, and the values.
pub(super) fn write_change(out: &mut Vec<u8>, old: Option<&EntitySnapshot>, new: &EntitySnapshot) {
    let pose = PoseChange::between(old, new);
    let mut components = SmallVec::<[(&str, Component<'_>, Kind); 4]>::new();
    new.for_each_changed_component(old, |name, value| {
        components.push((name, value, Kind::of(value)));
    });

    let length_at = out.len();
    out.extend(0_u32.to_ne_bytes());
    let shape_at = out.len();
    if components.is_empty() {
        out.push(pose.mask());
    } else {
        out.push(pose.mask() | COMPONENTS_BIT);
        write_unsigned(out, components.len() as u64);
    }
    for (name, _, kind) in &components {
        out.push(*kind as u8);
        write_sized(out, name.as_bytes());
    }
    let length = (out.len() - shape_at) as u32;
    out[length_at..shape_at].copy_from_slice(&length.to_ne_bytes());

    pose.write_values(out);
    for (_, value, kind) in components {
        kind.write(out, value);
    }
}

/// What the entries of one message have said so far.
#[derive(Debug, Clone, Default)]
pub(super) struct Shapes {
    /// Where each of the first shapes lies among the entries.
    known: Vec<Range<usize>>,
    last_id: u64,
}

impl Shapes {
    pub(super) fn clear(&mut self) {
        self.known.clear();
        self.last_id = 0;
    }

    /// Appends the entry for what [`write_change`] wrote. `entries` must hold all earlier ones.
    pub(super) fn link(&mut self, entries: &mut Vec<u8>, id: EntityId, change: &[u8]) {
        let (length, change) = change.split_first_chunk().expect("a change starts with a length");
        let (shape, values) = change.split_at(u32::from_ne_bytes(*length) as usize);
        let is_it = |known: &Range<usize>| {
            // The mask alone tells most shapes apart.
            entries[known.start] == shape[0] && entries[known.clone()] == *shape
        };
        let number = self.known.iter().position(is_it).map_or(NEW_SHAPE, |index| index as u64 + 1);
        let id_step = id.0.wrapping_sub(self.last_id) as i64;
        self.last_id = id.0;

        write_unsigned(entries, 2 * number + u64::from(id_step != 1));
        if id_step != 1 {
            write_signed(entries, id_step);
        }
        if number != NEW_SHAPE {
            entries.extend_from_slice(values);
            return;
        }
        if self.known.len() < SHAPES_MAX {
            self.known.push(entries.len()..entries.len() + shape.len());
        }
        entries.extend_from_slice(change);
    }
}

struct Shape<'a> {
    mask: u8,
    components: Vec<(&'a str, Kind)>,
}

fn read_shape<'a>(reader: &mut Reader<'a>) -> Result<Shape<'a>, Close> {
    let mask = reader.byte()?;
    let count = if mask & COMPONENTS_BIT == 0 { 0 } else { reader.unsigned()? };
    let mut components = Vec::new();
    for _ in 0..count {
        let kinds = [Kind::Whole, Kind::Float, Kind::Json];
        let kind = kinds.get(usize::from(reader.byte()?)).copied();
        let kind = kind.ok_or_else(|| malformed("a component of an unknown kind"))?;
        components.push((str::from_utf8(reader.sized()?).map_err(malformed)?, kind));
    }
    Ok(Shape { mask, components })
}

pub(super) fn apply_entries(reader: &mut Reader<'_>, entities: &mut Entities) -> Result<(), Close> {
    let mut shapes = Vec::new();
    let mut id = 0_u64;
    while !reader.rest().is_empty() {
        let head = reader.unsigned()?;
        id = id.wrapping_add_signed(if head % 2 == 1 { reader.signed()? } else { 1 });
        let shape = match head / 2 {
            NEW_SHAPE => &*shapes.push_mut(read_shape(reader)?),
            number => shapes.get(number as usize - 1).ok_or_else(|| malformed("no such shape"))?,
        };
        let entity = entities.entry(EntityId(id)).or_default();
        pose::apply(shape.mask, reader, entity)?;
        for (name, kind) in &shape.components {
            entity.patch_component(name, kind.read(reader)?);
        }
    }
    Ok(())
}
