//! The record that holds `room.state`, for operators who read or replace it without running the room.

use link::save::Write;

use super::{Unreadable, write};

/// The state of a room that has saved none.
pub(super) const EMPTY: &str = "{}";

pub fn key() -> Vec<u8> {
    write(EMPTY).0.into()
}

/// The state as JSON, from the record's value.
pub fn read(value: Option<&[u8]>) -> Result<String, Unreadable> {
    let Some(value) = value else { return Ok(EMPTY.into()) };
    postcard::from_bytes(value).map_err(|error| Unreadable(error.to_string()))
}

pub fn write(json: &str) -> Write {
    write::state(&json.into())
}
