//! A map that knows what changed in this tick and since the last save, and can take writes back.

use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashSet;

/// Beyond this many keys a reader had better start over, so a feed that no one reads stays bounded.
const FEED_KEYS_MAX: usize = 32 * 1024;

/// Whoever keeps a copy of some of the rows, and asks now and then which have been written.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Reader {
    SpatialIndex,
    Script,
}

pub(crate) struct Table<K, V> {
    rows: BTreeMap<K, V>,
    changed: FxHashSet<K>,
    unsaved: FxHashSet<K>,
    /// By [`Reader`]. A feed starts when it is first read, so it costs nothing until then.
    feeds: [Option<FxHashSet<K>>; 2],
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
        Self { rows, changed, unsaved: FxHashSet::default(), feeds: [None, None], originals: None }
    }

    pub(crate) fn rows(&self) -> &BTreeMap<K, V> {
        &self.rows
    }

    pub(crate) fn get(&self, key: K) -> Option<&V> {
        self.rows.get(&key)
    }

    pub(crate) fn get_mut(&mut self, key: K) -> Option<&mut V> {
        self.touch(key);
        self.rows.get_mut(&key)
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
        self.feed(key);
        if let Some(originals) = &mut self.originals {
            originals.entry(key).or_insert_with(|| self.rows.get(&key).cloned());
        }
    }

    fn feed(&mut self, key: K) {
        for feed in &mut self.feeds {
            if let Some(keys) = feed {
                keys.insert(key);
                if keys.len() > FEED_KEYS_MAX {
                    *feed = None;
                }
            }
        }
    }

    /// The keys written since this reader's last call. `None` says that it must read every row anew.
    pub(crate) fn take_feed(&mut self, reader: Reader) -> Option<Vec<K>> {
        let feed = &mut self.feeds[reader as usize];
        let keys = feed.as_mut().map(|keys| keys.drain().collect());
        feed.get_or_insert_default();
        keys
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
            self.feed(key);
            match original {
                Some(value) => self.rows.insert(key, value),
                None => self.rows.remove(&key),
            };
        }
    }

    /// The rows written since the last call, with `None` for those that are gone.
    pub(crate) fn drain_changed(&mut self) -> impl ExactSizeIterator<Item = (K, Option<&V>)> {
        in_order(&mut self.changed).map(|key| (key, self.rows.get(&key)))
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    pub(crate) fn drain_unsaved(&mut self) -> impl Iterator<Item = (K, Option<&V>)> {
        in_order(&mut self.unsaved).map(|key| (key, self.rows.get(&key)))
    }
}
