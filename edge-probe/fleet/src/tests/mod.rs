//! The edge's decisions, with a store and instances that the tests play.

mod admission;
mod balance;
mod bench;
mod fleet;
mod placement;
mod pool;
mod router;
mod shards;
mod versions;
