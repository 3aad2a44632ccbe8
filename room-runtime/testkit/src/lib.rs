//! Plays a game's real rooms on virtual time, with no sockets and no store.
//!
//! A `Stage` stands in for all that surrounds an instance's `Host`. [`try_out`] plays any game briefly on
//! one, for `roomd check`. [`run_test`] lets a game's own test give the orders, for `roomd test`.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod cast;
mod orders;
mod post;
mod runner;
mod shelf;
mod stage;
mod trace;
mod trial;

pub use runner::{Setup, Verdict, run_test};
pub use script::TestScript;
pub use trial::try_out;
