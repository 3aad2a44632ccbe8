//! An edge's admin listener: the API, its OpenAPI description, health, metrics and the status page.
//! It reaches the edge only through an [`edge::Handle`].
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod context;
mod health;
mod instances;
mod openapi;
mod page;
mod paging;
mod rooms;
mod routes;

pub use routes::{Config, start};
