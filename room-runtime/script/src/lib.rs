//! Runs a game's JavaScript.
//!
//! A [`Program`] is a game's files. From it a room starts its [`GameLogic`], through which it runs
//! each [`Hook`], and a job thread starts a generator of terrain. Only the `quickjs` module knows
//! which engine does the work. `prelude.js` builds the script API, and `api.toml` describes it.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#[cfg(test)]
mod api;
mod failure;
mod files;
mod hook;
mod logic;
mod output;
mod program;
mod quickjs;

pub use failure::{Cause, Failure};
pub use hook::{Hook, HookId, HookKind, HookMap};
pub use logic::{GameLogic, PlayerInfo, ScriptLimits};
pub use output::read_output;
pub use program::{BadGame, Program};
