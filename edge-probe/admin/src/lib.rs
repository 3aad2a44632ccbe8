//! An edge's admin listener: the API, its OpenAPI description, health, metrics and the status page.
//! It reaches the edge only through an [`edge::Handle`].
//!
//! Internal to roomd: nothing here is a stable Rust API.

pub mod answers;
mod context;
mod health;
mod instance_calls;
mod instances;
mod openapi;
mod page;
mod paging;
mod rooms;
mod routes;
mod survey;
mod troubles;
#[cfg(test)]
mod typings;

pub use routes::{Config, start};
