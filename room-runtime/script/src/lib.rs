//! Runs a game's JavaScript.
//!
//! A [`Program`] is a game's files. On a thread's [`Runtime`], a room starts from it a [`GameLogic`],
//! through which it runs each [`Hook`], and a job thread starts a [`Generator`] of terrain. Only the
//! modules `quickjs` and `node` know an engine. `prelude/` builds the script API, and `api.toml` describes it.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#[cfg(test)]
mod api;
mod engine;
mod failure;
mod files;
mod fold;
mod generator;
mod hook;
mod limits;
mod logic;
mod node;
mod output;
mod page_effects;
mod prelude;
mod program;
mod quickjs;
mod requests;
mod runtime;
mod source_map;
mod stack;
mod state;
mod test_script;
mod urls;

pub use failure::{Cause, Failure};
pub use fold::fold_state;
pub use generator::Generator;
pub use hook::{Hook, HookId, HookKind, HookMap};
pub use limits::{EngineChoice, NodeOptions, Progress, ScriptLimits, Unwatched};
pub use logic::{BatchEnd, GameLogic, PlayerInfo};
pub use output::read_output;
pub use program::{BadGame, Program};
pub use runtime::Runtime;
pub use state::{Demand, Form, StateChange, StoredState};
pub use test_script::TestScript;
