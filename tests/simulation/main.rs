//! The real state machines of edges, instances, the store and clients, on virtual time.

mod faults;
mod fleet;
mod machine;
mod mutation;
mod parsers;
mod players;
mod prediction;
mod rescue;
mod solo;
