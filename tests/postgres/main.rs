//! Tests of the real binary on a real PostgreSQL. `.ci/suites/30-postgres.sh` runs them, as root.

#[path = "../harness/mod.rs"]
mod harness;

mod connecting;
mod fleet;
mod half_failures;
mod server;
mod standby;
