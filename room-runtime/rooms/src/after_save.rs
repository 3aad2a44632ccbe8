//! Things that wait for one of a room's saves, on the sim's side of the gate.

use std::collections::VecDeque;

/// Items come in the order of the saves that they wait for.
pub(crate) struct AfterSave<T>(VecDeque<(u64, T)>);

impl<T> Default for AfterSave<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> AfterSave<T> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn push(&mut self, save_seq: u64, item: T) {
        self.0.push_back((save_seq, item));
    }

    /// The next item that the save with this number covers.
    pub(crate) fn poll(&mut self, durable_seq: u64) -> Option<T> {
        self.0.pop_front_if(|(save_seq, _)| *save_seq <= durable_seq).map(|(_, item)| item)
    }
}
