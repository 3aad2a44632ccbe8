//! Decisions that the store takes in the middle of a transaction.
//!
//! These functions do no I/O and read no clock. Their namesakes in `queries` read the rows, ask
//! here, and write the answer. Times are in Unix milliseconds.

#![warn(clippy::disallowed_methods)]

pub(crate) mod checkpoints;
pub(crate) mod matching;
pub(crate) mod mentions;
pub(crate) mod quarantine;
pub(crate) mod versions;
