//! The real state machines of edges, instances, the store and clients, on virtual time.

mod bodies;
mod fleet;
mod machine;
mod mutation;
mod parsers;
mod prediction;
mod rescue;
mod seeds;
mod solo;
