//! A room's entities in one array, in the order of their ids. It knows which have been written, and can
//! take writes back.
//!
//! Scripts visit entities by the thousand in each tick, so a write costs no hashing and no allocation.

use std::collections::BTreeMap;
use std::ops::Index;

use wire::{ComponentMap, EntityId};

use crate::entity::Entity;

/// Beyond this many ids an optional reader had better start over, so a list that no one reads stays bounded.
const UNREAD_MAX: usize = 32 * 1024;
/// Removed entities leave holes, which are closed once there are more of them than entities, and than this.
const HOLES_MIN: usize = 64;

/// Whoever asks now and then which entities have been written.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Reader {
    Egress,
    Save,
    // The rest are optional: they keep a copy, and cost nothing until they first ask.
    SpatialIndex,
    Script,
    /// It hears only of writes that may have changed more than a pose.
    ScriptComponents,
}

const READERS: usize = 5;
const REQUIRED_READERS: u8 = Reader::Egress.bit() | Reader::Save.bit();
const ALL_READERS: u8 = (1 << READERS) - 1;
const POSE_READERS: u8 = ALL_READERS & !Reader::ScriptComponents.bit();

impl Reader {
    const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// Every character and object of a room, the oldest first.
pub struct EntityTable {
    /// These rise. The next two lists run beside them.
    ids: Vec<EntityId>,
    rows: Vec<Option<Entity>>,
    /// A bit for each reader whose list has the id.
    marks: Vec<u8>,
    len: usize,
    /// By [`Reader`].
    unread: [Vec<EntityId>; READERS],
    active_readers: u8,
    /// While writes are staged, this holds each entity as it was before its first write.
    originals: Option<BTreeMap<EntityId, Option<Entity>>>,
}

impl EntityTable {
    /// Every entity counts as changed, and as saved.
    pub(crate) fn new(entities: BTreeMap<EntityId, Entity>) -> Self {
        let ids: Vec<_> = entities.keys().copied().collect();
        let mut unread: [Vec<_>; READERS] = Default::default();
        unread[Reader::Egress as usize] = ids.clone();
        Self {
            marks: vec![Reader::Egress.bit(); ids.len()],
            len: ids.len(),
            ids,
            rows: entities.into_values().map(Some).collect(),
            unread,
            active_readers: REQUIRED_READERS,
            originals: None,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn get(&self, id: EntityId) -> Option<&Entity> {
        self.rows[self.find(id).ok()?].as_ref()
    }

    #[inline]
    pub fn contains(&self, id: EntityId) -> bool {
        self.get(id).is_some()
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (EntityId, &Entity)> {
        self.ids.iter().zip(&self.rows).filter_map(|(id, row)| Some((*id, row.as_ref()?)))
    }

    /// The entities that have a component, the oldest first.
    pub(crate) fn with_component(&self, name: &str) -> Vec<EntityId> {
        let mut ids = Vec::new();
        // Like objects share their components, so most need no look at theirs.
        let mut last: Option<&ComponentMap> = None;
        let mut has_it = false;
        for (id, entity) in self.iter() {
            let components = &entity.state.components;
            if !last.replace(components).is_some_and(|last| last.is_alike(components)) {
                has_it = components.contains(name);
            }
            if has_it {
                ids.push(id);
            }
        }
        ids
    }

    /// The index of an id, or else where it belongs.
    #[inline]
    fn find(&self, id: EntityId) -> Result<usize, usize> {
        // Ids are handed out in turn, so most lie as far from the end as they are from the newest.
        let from_newest = self.ids.last().and_then(|newest| newest.0.checked_sub(id.0));
        let guess = from_newest.and_then(|count| (self.ids.len() - 1).checked_sub(count as usize));
        match guess {
            Some(index) if self.ids[index] == id => Ok(index),
            _ => self.ids.binary_search(&id),
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, id: EntityId) -> Option<&mut Entity> {
        self.write(id, ALL_READERS)
    }

    /// The caller must leave the components alone.
    #[inline]
    pub(crate) fn get_pose_mut(&mut self, id: EntityId) -> Option<&mut Entity> {
        self.write(id, POSE_READERS)
    }

    #[inline]
    fn write(&mut self, id: EntityId, readers: u8) -> Option<&mut Entity> {
        let index = self.find(id).ok().filter(|index| self.rows[*index].is_some())?;
        self.touch(index, readers);
        self.rows[index].as_mut()
    }

    /// Adds, replaces or removes an entity, and gives the one that was there.
    pub(crate) fn set(&mut self, id: EntityId, entity: Option<Entity>) -> Option<Entity> {
        let old = self.replace(id, entity);
        // A roll-back fills holes again, which is cheap only while they are there.
        if self.originals.is_none() {
            self.close_holes();
        }
        old
    }

    fn replace(&mut self, id: EntityId, entity: Option<Entity>) -> Option<Entity> {
        let index = match self.find(id) {
            Ok(index) => index,
            Err(_) if entity.is_none() => return None,
            Err(index) => {
                self.ids.insert(index, id);
                self.rows.insert(index, None);
                self.marks.insert(index, 0);
                index
            }
        };
        self.touch(index, ALL_READERS);
        self.len += usize::from(entity.is_some());
        let old = std::mem::replace(&mut self.rows[index], entity);
        self.len -= usize::from(old.is_some());
        old
    }

    fn close_holes(&mut self) {
        if self.rows.len() - self.len <= self.len.max(HOLES_MIN) {
            return;
        }
        let mut rows = self.rows.iter();
        self.ids.retain(|_| rows.next().is_some_and(Option::is_some));
        let mut rows = self.rows.iter();
        self.marks.retain(|_| rows.next().is_some_and(Option::is_some));
        self.rows.retain(Option::is_some);
        self.rows.shrink_to(2 * self.len + HOLES_MIN);
    }

    #[inline]
    fn touch(&mut self, index: usize, readers: u8) {
        let id = self.ids[index];
        let mut to_tell = readers & self.active_readers & !self.marks[index];
        self.marks[index] |= to_tell;
        while to_tell != 0 {
            let reader = to_tell.trailing_zeros() as usize;
            to_tell &= to_tell - 1;
            self.unread[reader].push(id);
            if self.unread[reader].len() > UNREAD_MAX && REQUIRED_READERS & (1 << reader) == 0 {
                self.drop_reader(reader);
            }
        }
        if let Some(originals) = &mut self.originals {
            originals.entry(id).or_insert_with(|| self.rows[index].clone());
        }
    }

    #[cold]
    fn drop_reader(&mut self, reader: usize) {
        self.active_readers &= !(1 << reader);
        self.unread[reader] = Vec::new();
        self.marks.iter_mut().for_each(|marks| *marks &= !(1 << reader));
    }

    pub(crate) fn has_unread(&self, reader: Reader) -> bool {
        !self.unread[reader as usize].is_empty()
    }

    /// The ids written since this reader's last call, in order. `None` says that it must read every entity anew.
    pub(crate) fn take_unread(&mut self, reader: Reader) -> Option<Vec<EntityId>> {
        if self.active_readers & reader.bit() == 0 {
            self.active_readers |= reader.bit();
            return None;
        }
        // The next list is likely to be as long.
        let next = Vec::with_capacity(self.unread[reader as usize].len());
        let mut ids = std::mem::replace(&mut self.unread[reader as usize], next);
        // Scripts mostly write in runs of rising ids, which this sort merges.
        ids.sort();
        // The id of a spawn that was taken back is used again.
        ids.dedup();
        for id in &ids {
            if let Ok(index) = self.find(*id) {
                self.marks[index] &= !reader.bit();
            }
        }
        Some(ids)
    }

    /// The same for a required reader, with `None` for the entities that are gone.
    pub(crate) fn drain(
        &mut self,
        reader: Reader,
    ) -> impl ExactSizeIterator<Item = (EntityId, Option<&Entity>)> {
        let ids = self.take_unread(reader).expect("a required reader never starts over");
        ids.into_iter().map(|id| (id, self.get(id)))
    }

    pub(crate) fn stage(&mut self) {
        assert!(self.originals.is_none(), "staging does not nest");
        self.originals = Some(BTreeMap::new());
    }

    pub(crate) fn commit(&mut self) {
        self.originals = None;
        self.close_holes();
    }

    pub(crate) fn roll_back(&mut self) {
        let originals = self.originals.take().expect("a roll-back follows `stage`");
        for (id, original) in originals {
            self.replace(id, original);
        }
        self.close_holes();
    }
}

impl Index<EntityId> for EntityTable {
    type Output = Entity;

    fn index(&self, id: EntityId) -> &Entity {
        self.get(id).expect("the entity exists")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Model = BTreeMap<EntityId, usize>;

    fn entity(bytes: usize) -> Entity {
        Entity { bytes, ..Entity::default() }
    }

    /// Does what a reader does with its list.
    fn catch_up(copy: &mut Model, table: &mut EntityTable, reader: Reader) {
        let ids = table.take_unread(reader).unwrap_or_else(|| {
            copy.clear();
            table.iter().map(|(id, _)| id).collect()
        });
        assert!(ids.is_sorted_by(|a, b| a < b));
        for id in ids {
            match table.get(id) {
                Some(entity) => copy.insert(id, entity.bytes),
                None => copy.remove(&id),
            };
        }
    }

    #[test]
    fn the_table_and_its_readers_follow_any_writes_and_roll_backs() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut table = EntityTable::new(BTreeMap::new());
        let mut model = Model::new();
        let mut last_id = 0;
        let mut staged: Option<(Model, u64)> = None;
        let mut copies = [Reader::Egress, Reader::Save, Reader::Script].map(|r| (r, Model::new()));
        for step in 0..30_000 {
            let some_id = rng.choice(model.keys()).copied().unwrap_or(EntityId(0));
            let spawns = if step % 4000 < 1000 { 60 } else { 20 };
            match rng.u8(..100) {
                0..3 if staged.is_none() => {
                    table.stage();
                    staged = Some((model.clone(), last_id));
                }
                0..2 => {
                    table.roll_back();
                    (model, last_id) = staged.take().unwrap();
                }
                2 => {
                    table.commit();
                    staged = None;
                }
                3..6 => {
                    let (reader, copy) = &mut copies[rng.usize(..3)];
                    catch_up(copy, &mut table, *reader);
                    assert_eq!(*copy, model, "{reader:?} at step {step}");
                }
                roll if roll < 6 + spawns => {
                    last_id += 1;
                    table.set(EntityId(last_id), Some(entity(step)));
                    model.insert(EntityId(last_id), step);
                }
                roll if roll < 90 => {
                    let old = table.set(some_id, None);
                    assert_eq!(old.map(|old| old.bytes), model.remove(&some_id));
                }
                _ => {
                    if let Some(entity) = table.get_mut(some_id) {
                        entity.bytes = step;
                        model.insert(some_id, step);
                    }
                }
            }
            assert_eq!(table.len(), model.len());
        }
        assert!(table.iter().map(|(id, entity)| (id, entity.bytes)).eq(model));
    }

    #[test]
    fn entities_that_come_and_go_leave_no_rows_and_make_an_idle_reader_start_over() {
        let mut table = EntityTable::new([(EntityId(0), entity(0))].into());
        table.take_unread(Reader::Script);

        for id in (1..=2 * UNREAD_MAX as u64).map(EntityId) {
            table.set(id, Some(entity(0)));
            table.set(id, None);
        }

        assert!(table.rows.len() <= HOLES_MIN + 1);
        assert_eq!(table.take_unread(Reader::Script), None);
        table.get_mut(EntityId(0));
        assert_eq!(table.take_unread(Reader::Script), Some(vec![EntityId(0)]));
    }
}
