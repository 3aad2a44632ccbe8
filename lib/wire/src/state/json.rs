//! A `state` in the JSON encoding.

use std::io::Write;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Entities, StateHeader};
use crate::close::Close;
use crate::encoding::{malformed, write_json};
use crate::entity::{EntitySnapshot, from_thousandths, to_thousandths};
use crate::ids::EntityId;

pub(super) fn write_message(
    out: &mut Vec<u8>,
    StateHeader { epoch, tick, ack }: StateHeader,
    entries: &[u8],
    removed: &[EntityId],
) {
    let _ =
        write!(out, r#"{{"type":"state","epoch":{epoch},"tick":{tick},"ack":{ack},"entities":["#);
    out.extend_from_slice(entries.strip_suffix(b",").unwrap_or(entries));
    out.extend_from_slice(br#"],"removed":"#);
    write_json(out, removed);
    out.push(b'}');
}

/// The entry ends with a comma.
pub(super) fn write_entry(
    out: &mut Vec<u8>,
    id: EntityId,
    old: Option<&EntitySnapshot>,
    new: &EntitySnapshot,
) {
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
    new.for_each_changed_component(old, |name, value| field(out, name, &value));
    out.extend_from_slice(b"},");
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
            entity.patch_component(&name, value);
        }
    }
    Ok(message.header)
}
