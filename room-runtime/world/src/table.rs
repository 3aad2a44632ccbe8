//! A map that knows what changed in this tick and since the last save, and can take writes back.

use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashSet;

pub(crate) struct Table<K, V> {
    rows: BTreeMap<K, V>,
    changed: FxHashSet<K>,
    unsaved: FxHashSet<K>,
    /// While writes are staged, this holds each row as it was before its first write.
    originals: Option<BTreeMap<K, Option<V>>>,
}

/// Rows are looked up several times faster in their own order.
fn in_order<K: Ord>(keys: &mut FxHashSet<K>) -> std::vec::IntoIter<K> {
    let mut sorted: Vec<_> = keys.drain().collect();
    sorted.sort_unstable();
    sorted.into_iter()
}

impl<K: Copy + Ord + Hash, V: Clone> Table<K, V> {
    /// Every row counts as changed, and as saved.
    pub(crate) fn new(rows: BTreeMap<K, V>) -> Self {
        let changed = rows.keys().copied().collect();
        Self { rows, changed, unsaved: FxHashSet::default(), originals: None }
    }

    pub(crate) fn rows(&self) -> &BTreeMap<K, V> {
        &self.rows
    }

    pub(crate) fn get(&self, key: K) -> Option<&V> {
        self.rows.get(&key)
    }

    pub(crate) fn insert(&mut self, key: K, value: V) {
        self.touch(key);
        self.rows.insert(key, value);
    }

    pub(crate) fn remove(&mut self, key: K) -> Option<V> {
        self.touch(key);
        self.rows.remove(&key)
    }

    fn touch(&mut self, key: K) {
        self.changed.insert(key);
        self.unsaved.insert(key);
        if let Some(originals) = &mut self.originals {
            originals.entry(key).or_insert_with(|| self.rows.get(&key).cloned());
        }
    }

    pub(crate) fn stage(&mut self) {
        assert!(self.originals.is_none(), "staging does not nest");
        self.originals = Some(BTreeMap::new());
    }

    pub(crate) fn commit(&mut self) {
        self.originals = None;
    }

    pub(crate) fn roll_back(&mut self) {
        let originals = self.originals.take().expect("a roll-back follows `stage`");
        for (key, original) in originals {
            match original {
                Some(value) => self.rows.insert(key, value),
                None => self.rows.remove(&key),
            };
        }
    }

    /// The rows written since the last call, with `None` for those that are gone.
    pub(crate) fn drain_changed(&mut self) -> impl Iterator<Item = (K, Option<&V>)> {
        in_order(&mut self.changed).map(|key| (key, self.rows.get(&key)))
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    pub(crate) fn drain_unsaved(&mut self) -> impl Iterator<Item = (K, Option<&V>)> {
        in_order(&mut self.unsaved).map(|key| (key, self.rows.get(&key)))
    }
}
