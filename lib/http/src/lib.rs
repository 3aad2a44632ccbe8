//! The HTTP plumbing that edges, instances and the command line share: listening, the rules of an
//! admin listener, the shape of errors, and two small clients.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod client;
mod error;
mod guard;
mod outside;
mod reloadable;
mod server;
mod tokens;

pub use client::{Client, ClientError, Reply};
pub use error::{
    ApiError, Failure, Problem, parse_id, parse_json, read_body, read_json, read_optional_json,
    warn_of_keys,
};
pub use guard::{Actor, AuditedBody, Guard, Policy, bearer};
pub use outside::{OutsideClient, OutsideReply, OutsideUrl};
pub use reloadable::Reloadable;
pub use server::{
    Accepted, NO_SUCH_ROUTE, Peer, accept_loop, bind, health_status, metrics_page, readiness,
    serve, serve_connection, with_error_pages,
};
pub use tokens::{AdminTokens, Role};
