//! Limits on what one client may send or cause.

use std::time::Duration;

/// The largest message from a client.
pub const MESSAGE_BYTES: usize = 256 * 1024;
/// The largest message from a room. A full state or a commit fits many times.
pub const FRAME_BYTES: usize = 64 * 1024 * 1024;
/// The deepest nesting of a client's JSON.
pub const JSON_DEPTH: usize = 32;
/// Messages a second from one player.
pub const MESSAGES_PER_SECOND: u32 = 240;
/// Bytes a second from one player.
pub const BYTES_PER_SECOND: u32 = 1024 * 1024;
/// How much of the two rates may be spent at once.
pub const BURST: Duration = Duration::from_secs(2);
/// The longest stall of a player's network whose messages may all arrive at once.
pub const STALL: Duration = Duration::from_secs(30);
/// The longest name that a client may give its session.
pub const SESSION_BYTES: usize = 64;
/// The largest `data` of an input, which comes every tick.
pub const INPUT_DATA_BYTES: usize = 1024;
/// The longest name of an action, a command, an event or an asset.
pub const NAME_BYTES: usize = 128;
/// Actions that one player may have unanswered.
pub const PENDING_ACTIONS: u64 = 64;
/// Tiles that one action may add or remove.
pub const TILES_PER_ACTION: usize = 10_000;
/// Tiles on one room's board.
pub const TILES_PER_ROOM: usize = 1_000_000;
/// The largest `data` or `args` of a message that a room sends, and the largest reply that it gets.
pub const MAIL_BYTES: usize = 64 * 1024;
/// The largest HTTP request body.
pub const REQUEST_BODY_BYTES: usize = 64 * 1024;
/// The time that a new connection has to finish its handshake.
pub const HANDSHAKE: Duration = Duration::from_secs(10);
/// How far from the origin anything may be, in metres. Millimetres stay exact in an `f64`.
pub const WORLD_RADIUS: f64 = 1.0e9;
