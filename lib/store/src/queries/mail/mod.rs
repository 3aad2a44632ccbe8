//! Mail: the outbox, its lanes, alarms and the inbox.
//!
//! | Module | Who runs it |
//! |---|---|
//! | `saving` | A room's save, which adds messages and answers |
//! | `claiming`, `inbox`, `settling` | An edge: it takes a lane, prepares what goes into a room, and notes how that ended |
//! | `operating` | An operator, and the chores |
//!
//! Whoever changes a lane's messages locks its row first, and lanes are locked in the order of their keys.

pub(crate) mod claiming;
pub(crate) mod inbox;
pub(crate) mod lanes;
pub(crate) mod operating;
pub(crate) mod saving;
pub(crate) mod settling;
