//! The messages that a room has sent, until the store's count of its outbox includes them.

use std::collections::VecDeque;

use link::mail::{Message, Volume};

#[derive(Default)]
pub(super) struct Sent {
    unsaved: Vec<Message>,
    /// What each save has added to the outbox, for the saves after `counted_to`.
    uncounted: VecDeque<(u64, Volume)>,
    counted_to: u64,
    is_in_flight: bool,
}

fn volume_of(messages: &[Message]) -> Volume {
    let mut volume = Volume::default();
    messages.iter().for_each(|message| volume.add(message.volume()));
    volume
}

impl Sent {
    pub(super) fn add(&mut self, message: Message) {
        self.unsaved.push(message);
    }

    /// The outbox held `stored` as of a save. Gives what it holds with all that has been sent since,
    /// unless a later count has come already.
    pub(super) fn handle_status(&mut self, save_seq: u64, stored: Volume) -> Option<Volume> {
        if save_seq < self.counted_to {
            return None;
        }
        self.counted_to = save_seq;
        self.uncounted.retain(|(seq, _)| *seq > save_seq);
        let mut waiting = stored;
        waiting.add(volume_of(&self.unsaved));
        self.uncounted.iter().for_each(|(_, volume)| waiting.add(*volume));
        Some(waiting)
    }

    pub(super) fn handle_cut(&mut self, save_seq: u64) -> Vec<Message> {
        self.is_in_flight = !self.unsaved.is_empty();
        if self.is_in_flight {
            self.uncounted.push_back((save_seq, volume_of(&self.unsaved)));
        }
        std::mem::take(&mut self.unsaved)
    }

    /// Says whether that save had a message.
    pub(super) fn handle_saved(&mut self) -> bool {
        std::mem::take(&mut self.is_in_flight)
    }
}
