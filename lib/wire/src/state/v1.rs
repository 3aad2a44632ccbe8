//! The entries of a `state` in `roomd.v1`: an id, a mask, the pose, and the changed components as JSON.

use super::Entities;
use super::pose::{self, COMPONENTS_BIT, PoseChange};
use crate::close::Close;
use crate::component_map::Components;
use crate::encoding::{malformed, write_json};
use crate::entity::EntitySnapshot;
use crate::ids::EntityId;
use crate::varint::{Reader, write_sized, write_unsigned};

pub(super) fn write_entry(
    out: &mut Vec<u8>,
    id: EntityId,
    old: Option<&EntitySnapshot>,
    new: &EntitySnapshot,
) {
    let pose = PoseChange::between(old, new);
    write_unsigned(out, id.0);
    let mask_at = out.len();
    out.push(pose.mask());
    pose.write_values(out);

    let mut json = Vec::new();
    new.for_each_changed_component(old, |name, value| {
        json.push(if json.is_empty() { b'{' } else { b',' });
        write_json(&mut json, name);
        json.push(b':');
        write_json(&mut json, &value);
    });
    if !json.is_empty() {
        json.push(b'}');
        out[mask_at] |= COMPONENTS_BIT;
        write_sized(out, &json);
    }
}

pub(super) fn apply_entries(reader: &mut Reader<'_>, entities: &mut Entities) -> Result<(), Close> {
    while !reader.rest().is_empty() {
        let entity = entities.entry(EntityId(reader.unsigned()?)).or_default();
        let mask = reader.byte()?;
        pose::apply(mask, reader, entity)?;
        if mask & COMPONENTS_BIT != 0 {
            let patch: Components = serde_json::from_slice(reader.sized()?).map_err(malformed)?;
            for (name, value) in patch {
                entity.patch_component(&name, value);
            }
        }
    }
    Ok(())
}
