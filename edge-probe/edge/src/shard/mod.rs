//! A shard: one thread with its own runtime, sockets, routes and links to the instances.
//!
//! To an instance, each shard looks like an edge of its own. A shard hears from control through
//! the fleet's view, and has one report on its way to control at a time. Everyone else reaches it
//! through [`Shards`].

mod batching;
mod handle;
mod link;
mod link_queue;
mod state;
mod thread;

pub(crate) use handle::Shards;
pub(crate) use state::{Shard, ShardConfig};
pub(crate) use thread::start;
