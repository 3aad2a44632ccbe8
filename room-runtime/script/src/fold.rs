//! Reads a stored state without its game, for an operator.

use std::rc::Rc;

use crate::files::{ENTRY, Files};
use crate::limits::{ScriptLimits, Unwatched};
use crate::logic::GameLogic;
use crate::runtime::Runtime;
use crate::state::{Demand, Form, StateChange, StoredState};

/// No setting allows a larger state.
const STATE_BYTES_MAX: usize = 64 << 20;

/// The state as one text, with its patches applied: tagged if it is of version 2, and otherwise plain JSON.
///
/// Only the prelude knows the tags, so this runs an empty game. It needs a script thread's stack.
pub fn fold_state(state: &StoredState) -> Result<String, String> {
    let api_version = match state.form {
        Form::Json => return Ok(state.base.to_string()),
        Form::TaggedAsJson => 1,
        Form::Tagged => 2,
    };
    let source = format!("export const apiVersion = {api_version};");
    let files = Files::new([(ENTRY.into(), source.into())].into());
    let limits = ScriptLimits { state_bytes: STATE_BYTES_MAX, ..ScriptLimits::without_clock() };
    let runtime = Runtime::new(limits, Rc::new(Unwatched));
    let folded = GameLogic::start(&runtime, &files, "", state.form).and_then(|mut logic| {
        logic.load_state(state)?;
        logic.sync_state(Demand::Final)
    });
    match folded.map_err(|failure| failure.message)? {
        Some(StateChange::Whole(whole)) => Ok(whole.base.to_string()),
        other => unreachable!("the whole state was asked for, and the answer is {other:?}"),
    }
}
