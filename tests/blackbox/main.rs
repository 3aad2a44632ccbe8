//! Tests of the real binary, through real sockets and real signals.

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;

mod admin;
mod backup;
mod board;
mod bodies;
mod checkpoints;
mod endurance;
mod failover;
mod fencing;
mod game_dir;
mod half_failures;
mod limits;
mod lobby;
mod locks;
mod logins;
mod mail;
mod monitoring;
mod neighbours;
mod operations;
mod placement;
mod pool;
mod promises;
mod resim;
mod resume;
mod roles;
mod rooms;
mod scripts;
mod seats;
mod secure;
mod sessions;
mod shards;
mod startup;
mod static_files;
mod supervision;
mod terrain;
mod tokens;
mod versions;
