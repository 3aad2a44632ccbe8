//! What roomd's own processes and threads say to each other.
//!
//! Chiefly the link: one TCP connection that carries all of an edge's players to one instance. Beside
//! it are the messages between an instance's threads, saves, mail, the answer to a probe, and exit codes.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod conn;
mod control;
pub mod errand;
pub mod exit;
mod frames;
pub mod inspection;
pub mod interest;
pub mod liveness;
pub mod load;
pub mod mail;
pub mod naming;
pub mod redaction;
pub mod save;
mod secret;
pub mod worker;

pub use control::{
    DeathReport, Detach, Join, Ticket, ToEdge, ToInstance, VERSIONS, agree_on_version,
};
pub use frames::{
    BadFrame, Conns, FRAME_BYTES_MAX, Frame, HELLO_BYTES_MAX, READ_BYTES, Replay, add_to_replay,
    make_room, read_frame, write_control, write_data, write_replay,
};
pub use secret::Secret;
