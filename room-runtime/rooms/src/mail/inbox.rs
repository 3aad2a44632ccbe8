//! The exactly-once rule for calls and replies.
//!
//! The store's inbox has every key that the room has saved, and an edge looks there before it brings a
//! delivery. But the edge may be late, and another may have brought the same one meanwhile. So the edge
//! says which save it has seen, and the room remembers the keys of the saves after that.

use std::collections::VecDeque;

use link::mail::{InboxEntry, Seen};
use rustc_hash::FxHashMap;

/// The saved keys that are remembered. An edge that is further behind has to look again.
const KEYS_MAX: usize = 8192;

pub(super) struct Inbox {
    epoch: u64,
    /// Every key that a later save than this has, or will have, is in `keys`.
    known_after: u64,
    /// With the number of each one's latest save.
    keys: FxHashMap<String, u64>,
    /// The same, the oldest first.
    by_age: VecDeque<(u64, String)>,
    unsaved: Vec<InboxEntry>,
}

impl Inbox {
    pub(super) fn new(epoch: u64, save_seq: u64) -> Self {
        Self {
            epoch,
            known_after: save_seq,
            keys: FxHashMap::default(),
            by_age: VecDeque::new(),
            unsaved: Vec::new(),
        }
    }

    pub(super) fn is_new(&self, key: &str, seen: Seen) -> bool {
        // Only this owner's claim may lie between. Giving a call up raises the epoch too, as a delete does.
        let is_same_history = (self.epoch - 1..=self.epoch).contains(&seen.epoch);
        // A key that the edge has not found in a save that it has seen has expired.
        let has_run_since = self.keys.get(key).is_some_and(|save_seq| *save_seq > seen.save_seq);
        is_same_history && seen.save_seq >= self.known_after && !has_run_since
    }

    pub(super) fn add(&mut self, entry: InboxEntry, save_seq: u64) {
        self.keys.insert(entry.key.clone(), save_seq);
        self.by_age.push_back((save_seq, entry.key.clone()));
        self.unsaved.push(entry);
    }

    pub(super) fn handle_cut(&mut self) -> Vec<InboxEntry> {
        std::mem::take(&mut self.unsaved)
    }

    pub(super) fn handle_saved(&mut self, durable_seq: u64) {
        while self.by_age.len() > KEYS_MAX
            && let Some((save_seq, key)) = self.by_age.pop_front_if(|(seq, _)| *seq <= durable_seq)
        {
            if self.keys.get(&key) == Some(&save_seq) {
                self.keys.remove(&key);
            }
            self.known_after = save_seq;
        }
    }
}

#[cfg(test)]
mod tests {
    use link::mail::Answer;

    use super::*;

    fn entry(key: impl ToString) -> InboxEntry {
        InboxEntry { key: key.to_string(), expires_at: None, answer: Answer::success(&0.into()) }
    }

    #[test]
    fn an_edge_that_looked_before_the_last_owners_last_save_or_before_a_fence_must_look_again() {
        let inbox = Inbox::new(5, 20);
        let is_new = |epoch, save_seq| inbox.is_new("key", Seen { epoch, save_seq });
        assert!(is_new(5, 20) && is_new(4, 20));
        assert!(!is_new(4, 19));
        assert!(!is_new(3, 20) && !is_new(6, 20));
    }

    #[test]
    fn a_key_that_has_been_forgotten_is_still_not_run_for_an_edge_that_has_not_seen_its_save() {
        let mut inbox = Inbox::new(1, 0);
        let seen = |save_seq| Seen { epoch: 1, save_seq };
        inbox.add(entry("first"), 1);
        assert!(!inbox.is_new("first", seen(0)));

        (0..KEYS_MAX).for_each(|key| inbox.add(entry(key), 2));
        inbox.handle_saved(2);
        assert_eq!(inbox.keys.len(), KEYS_MAX);
        assert!(!inbox.is_new("first", seen(0)));
        assert!(inbox.is_new("another", seen(1)));
    }
}
