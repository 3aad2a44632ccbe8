//! Checks the JSON that a game makes for clients or for the store.

use serde_json::Value;
use wire::json::well_formed;
use world::json_depth;

/// This leaves room for the messages around a value, within the depth that JSON parsers accept.
const DEPTH_MAX: usize = 64;

/// Parses a game's output. `what` names it in the error, which is for the game's author.
pub fn read_output(what: &str, json: &str, bytes_max: usize) -> Result<Value, String> {
    let bytes = json.len();
    if bytes > bytes_max {
        return Err(format!("{what} is {bytes} bytes of JSON, and the limit is {bytes_max}"));
    }
    let value = serde_json::from_slice(&well_formed(json.as_bytes()))
        .map_err(|error| format!("{what} cannot be sent: {error}"))?;
    if json_depth(&value) > DEPTH_MAX {
        return Err(format!("{what} is nested too deeply"));
    }
    Ok(value)
}
