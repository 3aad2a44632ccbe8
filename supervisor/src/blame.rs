//! Which room a helper thread is working for, so that a panic there can name it.
//!
//! The sim and egress threads have an `Activity` instead, which the watchdog can read too.

use std::cell::RefCell;

use rooms::CurrentWork;
use wire::RoomId;

thread_local! {
    static WORK: RefCell<CurrentWork> = RefCell::default();
}

/// `system` is the work's name in a report.
pub(crate) fn during<T>(
    room: Option<&RoomId>,
    system: &'static str,
    work: impl FnOnce() -> T,
) -> T {
    WORK.set(CurrentWork { room: room.cloned(), system: Some(system) });
    let result = work();
    WORK.take();
    result
}

/// The calling thread's work.
pub(crate) fn current() -> CurrentWork {
    WORK.try_with(RefCell::take).unwrap_or_default()
}
