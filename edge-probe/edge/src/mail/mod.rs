//! Mail's I/O: the thread that drives the courier, webhooks, and a backend's calls.

mod calls;
mod gauges;
mod thread;
mod webhooks;

pub use calls::{Call, Calls, RoomMade};
pub(crate) use thread::{MailHandle, MailThread};
