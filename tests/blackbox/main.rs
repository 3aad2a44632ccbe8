//! Tests of the real binary, through real sockets and real signals.

#[path = "../harness/mod.rs"]
mod harness;

mod backup;
mod failover;
mod game_dir;
mod locks;
mod secure;
mod tokens;
