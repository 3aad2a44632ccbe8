//! Tests of the real binary, through real sockets and real signals.

#[path = "../harness/mod.rs"]
mod harness;

mod failover;
mod game_dir;
