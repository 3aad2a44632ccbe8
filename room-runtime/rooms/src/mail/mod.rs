//! A room's side of mail: what it has sent, what it has answered, and when it must be woken.

mod hooks;
mod inbox;
mod sent;
mod wake_up;

use link::mail::{Answer, Delivery, InboxEntry, Message, OutboxStatus, SavedMail, Seen};
use link::save::Claim;
use world::World;

pub(crate) use hooks::creation_answer;
use inbox::Inbox;
use sent::Sent;
use wake_up::WakeUp;

use crate::context::Context;

/// Whatever is added here goes into the next save, which the room must then demand.
pub(crate) struct Mailbox {
    sent: Sent,
    inbox: Inbox,
    wake_up: WakeUp,
}

impl Mailbox {
    pub(crate) fn new(claim: &Claim) -> Self {
        Self {
            sent: Sent::default(),
            inbox: Inbox::new(claim.epoch, claim.save_seq),
            wake_up: WakeUp::new(claim.format),
        }
    }

    pub(crate) fn add_sent(&mut self, message: Message) {
        self.sent.add(message);
    }

    /// Tells the world how full the outbox is, as far as the store has said.
    pub(crate) fn handle_status(&mut self, status: OutboxStatus, world: &mut World) {
        if let Some(waiting) = self.sent.handle_status(status.save_seq, status.waiting) {
            world.mailer().handle_status(waiting, status.endpoints);
        }
    }

    /// An edge has come to wake the room, at this time by its own clock.
    pub(crate) fn handle_wake(&mut self, at: u64) {
        self.wake_up.handle_wake(at);
    }

    /// Whether the room can tell that it has not run this delivery before.
    pub(crate) fn is_new(&self, delivery: &Delivery, seen: Seen) -> bool {
        self.inbox.is_new(&delivery.key, seen)
    }

    /// Runs a new delivery. `None` says that its hook is parked, and that it must come again.
    pub(crate) fn deliver(&mut self, cx: &mut Context<'_>, delivery: Delivery) -> Option<Answer> {
        let answer = hooks::run(cx, &delivery.content)?;
        let Delivery { key, expires_at, .. } = delivery;
        self.inbox.add(InboxEntry { key, expires_at, answer: answer.clone() }, cx.saver.demand());
        Some(answer)
    }

    /// `next_alarm` is in Unix milliseconds. `is_last` says that the room sleeps after this save.
    pub(crate) fn handle_cut(
        &mut self,
        save_seq: u64,
        next_alarm: Option<u64>,
        is_last: bool,
    ) -> SavedMail {
        SavedMail {
            sent: self.sent.handle_cut(save_seq),
            answered: self.inbox.handle_cut(),
            alarm: self.wake_up.handle_cut(next_alarm, is_last),
        }
    }

    /// Says whether that save has brought edges something to deliver.
    pub(crate) fn handle_saved(&mut self, save_seq: u64) -> bool {
        self.inbox.handle_saved(save_seq);
        self.sent.handle_saved()
    }
}
