//! The records that hold `room.state`, for operators who read or replace it without running the room.
//!
//! Both functions may run a script, so they need a script thread's stack.

use link::save::{Records, Write};
use script::{Form, StoredState, fold_state};

use super::{Unreadable, read, write};
use crate::hooks::UnsavedState;

/// The state as one JSON text. One of version 2 has tags for what JSON lacks.
pub fn read(records: &Records) -> Result<String, Unreadable> {
    fold_state(&read::state(records)?).map_err(Unreadable)
}

/// Gives the edit that replaces a room's state with what `read` gave, or with a changed copy of that.
/// Its error is for the operator.
pub fn replacement(json: String) -> impl FnOnce(&Records) -> Result<Vec<Write>, String> {
    // A tag that makes no sense would keep the room from loading. The edit runs in a transaction, so we look now.
    let may_have_tags = json.contains("\"$");
    let tag_error =
        may_have_tags.then(|| fold_state(&StoredState::whole(Form::Tagged, &json)).err()).flatten();
    move |records| {
        let old = read::state(records).map_err(|error| error.to_string())?;
        let form = match (old.form, tag_error) {
            (Form::Tagged, Some(error)) => {
                return Err(format!("the state's tags cannot be read: {error}"));
            }
            (Form::Tagged, None) => Form::Tagged,
            (Form::Json | Form::TaggedAsJson, _) => Form::Json,
        };
        let state = &StoredState::whole(form, &json);
        let saved_records = old.patches.len();
        Ok(write::state(UnsavedState {
            state,
            replaces: Some(old.form),
            saved_records,
            first_changed: 0,
        }))
    }
}
