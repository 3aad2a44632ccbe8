//! Tests of the real binary on a real PostgreSQL. `.ci/suites/30-postgres.sh` runs them, as root.

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;

mod alerts;
mod canaries;
mod connecting;
mod fleet;
mod half_failures;
mod mail;
mod players;
mod server;
mod standby;
