//! The real state machines of edges, instances, the store and clients, on virtual time.

#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

mod bodies;
mod fleet;
mod machine;
mod mutation;
mod parsers;
mod prediction;
mod rescue;
mod secrecy;
mod seeds;
mod solo;
mod tile_states;
