//! An edge's admin listener: the API, its OpenAPI description, health, metrics and the status page.
//! It reaches the edge only through an [`edge::Handle`].
//!
//! Internal to roomd: nothing here is a stable Rust API.

pub mod answers;
mod calls;
mod context;
mod edge_itself;
mod health;
mod instance_calls;
mod instances;
mod mail;
mod openapi;
mod orders;
mod page;
mod paging;
mod players;
mod room_data;
mod rooms;
mod routes;
mod survey;
mod troubles;
#[cfg(test)]
mod typings;
mod versions;

pub use routes::{Config, start};
