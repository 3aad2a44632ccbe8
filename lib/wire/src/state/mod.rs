//! `state` messages: the changes to the entities that one connection sees.
//!
//! A change does not depend on who reads it. It is encoded once with [`encode_change`], and added to the
//! [`Entries`] of everyone who sees its entity.

mod json;
mod pose;
#[cfg(test)]
mod tests;
mod v1;
mod v2;

pub(crate) use json::apply_json;
use serde::Deserialize;

use crate::close::Close;
use crate::encoding::{Protocol, tag};
use crate::entity::{EntitySnapshot, EntityState};
use crate::ids::EntityId;
use crate::varint::{Reader, write_unsigned};

/// A client's copy of the entities that it sees.
pub type Entities = std::collections::BTreeMap<EntityId, EntityState>;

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

/// Appends the change that turns `old` into `new`. Without `old`, it describes `new` in full.
pub fn encode_change(
    protocol: Protocol,
    out: &mut Vec<u8>,
    id: EntityId,
    old: Option<&EntitySnapshot>,
    new: &EntitySnapshot,
) {
    match protocol {
        Protocol::V2 => v2::write_change(out, old, new),
        Protocol::V1 => v1::write_entry(out, id, old, new),
        Protocol::Json => json::write_entry(out, id, old, new),
    }
}

/// The entries of one `state`. Call `start`, then the `add_*` methods, and then `write_message` for each reader.
#[derive(Debug, Default)]
pub struct Entries {
    protocol: Protocol,
    bytes: Vec<u8>,
    shapes: v2::Shapes,
    scratch: Vec<u8>,
}

impl Entries {
    /// Drops all entries, and keeps their memory.
    pub fn start(&mut self, protocol: Protocol) {
        self.protocol = protocol;
        self.bytes.clear();
        self.shapes.clear();
    }

    /// Starts with the entries of another, in place of none.
    pub fn copy_from(&mut self, other: &Self) {
        self.protocol = other.protocol;
        self.bytes.clone_from(&other.bytes);
        self.shapes.clone_from(&other.shapes);
    }

    /// Takes what [`encode_change`] wrote in the same protocol.
    pub fn add_encoded(&mut self, id: EntityId, change: &[u8]) {
        match self.protocol {
            Protocol::V2 => self.shapes.link(&mut self.bytes, id, change),
            Protocol::V1 | Protocol::Json => self.bytes.extend_from_slice(change),
        }
    }

    /// Encodes a change for these entries alone.
    pub fn add_change(&mut self, id: EntityId, old: Option<&EntitySnapshot>, new: &EntitySnapshot) {
        let mut change = std::mem::take(&mut self.scratch);
        change.clear();
        encode_change(self.protocol, &mut change, id, old, new);
        self.add_encoded(id, &change);
        self.scratch = change;
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Appends a whole message.
    pub fn write_message(&self, out: &mut Vec<u8>, header: StateHeader, removed: &[EntityId]) {
        out.push(match self.protocol {
            Protocol::V2 => tag::STATE_V2,
            Protocol::V1 => tag::STATE_V1,
            Protocol::Json => return json::write_message(out, header, &self.bytes, removed),
        });
        for number in [header.epoch, header.tick, header.ack, removed.len() as u64] {
            write_unsigned(out, number);
        }
        for id in removed {
            write_unsigned(out, id.0);
        }
        out.extend_from_slice(&self.bytes);
    }
}

/// Reads a binary `state` of either protocol.
pub(crate) fn apply_packed(
    tag: u8,
    body: &[u8],
    entities: &mut Entities,
) -> Result<StateHeader, Close> {
    let mut reader = Reader::new(body);
    let header = StateHeader {
        epoch: reader.unsigned()?,
        tick: reader.unsigned()?,
        ack: reader.unsigned()?,
    };
    for _ in 0..reader.unsigned()? {
        entities.remove(&EntityId(reader.unsigned()?));
    }
    if tag == tag::STATE_V2 {
        v2::apply_entries(&mut reader, entities)?;
    } else {
        v1::apply_entries(&mut reader, entities)?;
    }
    Ok(header)
}
