//! The room's copy of `room.state`, which is always one that can be saved: a whole state, and patches to it.

use script::{Demand, Failure, Form, GameLogic, StateChange, StoredState};

/// Patches share a record until it is this long. So a save writes little, and a room has few records.
const PATCH_RECORD_BYTES: usize = 512;
/// How the prelude starts its refusal of a state, which leaves all else as it was.
const UNSAVABLE: &str = "Unsavable: ";

/// What the next save must write.
pub(crate) struct UnsavedState<'a> {
    pub state: &'a StoredState,
    /// The form of the whole state that the store has, if this one replaces it.
    pub replaces: Option<Form>,
    /// The store has this many records of patches, and `first_changed` is the first that differs.
    pub saved_records: usize,
    pub first_changed: usize,
}

/// Call `handle_hook` before each hook that may write, and `sync` before anything is asked of the state.
pub(crate) struct GameState {
    /// As of the last sync.
    stored: StoredState,
    patch_bytes: usize,
    /// A hook has run since then.
    is_stale: bool,
    bytes_max: usize,
    saved_form: Form,
    saved_records: usize,
    is_base_saved: bool,
    /// The first record of patches that has changed since the last save.
    first_unsaved: Option<usize>,
}

impl GameState {
    pub(crate) fn new(stored: StoredState, bytes_max: usize) -> Self {
        Self {
            patch_bytes: stored.patches.iter().map(String::len).sum(),
            is_stale: false,
            bytes_max,
            saved_form: stored.form,
            saved_records: stored.patches.len(),
            is_base_saved: true,
            first_unsaved: None,
            stored,
        }
    }

    pub(super) fn form(&self) -> Form {
        self.stored.form
    }

    pub(super) fn handle_hook(&mut self) {
        self.is_stale = true;
    }

    /// Reads the game's changes, and says whether there were any. A state that cannot be saved is put back.
    pub(super) fn sync(&mut self, logic: &mut GameLogic, demand: Demand) -> Result<bool, Failure> {
        if !self.is_stale && demand == Demand::Changes {
            return Ok(false);
        }
        self.is_stale = false;
        let Refused { failure, can_undo } = match self.take_change(logic, demand) {
            Ok(has_changed) => return Ok(has_changed),
            Err(refused) => refused,
        };
        if logic.is_lost() {
            return Err(failure);
        }
        if can_undo {
            self.roll_back(logic)?;
        } else {
            logic.load_state(&self.stored)?;
        }
        let problem = failure.message.trim_start_matches(UNSAVABLE);
        Err(Failure::new(format!("room.state cannot be saved, and was put back: {problem}")))
    }

    fn take_change(&mut self, logic: &mut GameLogic, demand: Demand) -> Result<bool, Refused> {
        let whole = match logic.sync_state(demand).map_err(Refused::by_game)? {
            None => return Ok(false),
            Some(StateChange::Whole(whole)) => whole,
            Some(StateChange::Patch(patch)) if self.has_room_for(&patch) => {
                self.append(&patch);
                return Ok(true);
            }
            Some(StateChange::Patch(_)) => return self.take_instead(logic, Demand::Whole),
        };
        let bytes = whole.base.len();
        if bytes > self.bytes_max {
            // The limit of version 1 is on plain JSON, which may be shorter.
            if whole.form == Form::TaggedAsJson {
                return self.take_instead(logic, Demand::Final);
            }
            let failure = Failure::new(format!(
                "it is too big: {bytes} bytes of JSON, and script.state_bytes is {}",
                self.bytes_max
            ));
            return Err(Refused { failure, can_undo: false });
        }
        if whole == self.stored {
            return Ok(false);
        }
        self.stored = whole;
        self.patch_bytes = 0;
        self.is_base_saved = false;
        self.first_unsaved = None;
        Ok(true)
    }

    /// Asks again, in place of an answer that the game already counts as taken.
    fn take_instead(&mut self, logic: &mut GameLogic, demand: Demand) -> Result<bool, Refused> {
        self.take_change(logic, demand).map_err(|refused| Refused { can_undo: false, ..refused })
    }

    /// Patches may take as much as the state, so that writing it whole costs no more than they did.
    /// Their sum also bounds its size, which only a whole state tells.
    fn has_room_for(&self, patch: &str) -> bool {
        let patch_bytes = self.patch_bytes + patch.len() + 1;
        let base_bytes = self.stored.base.len();
        patch_bytes <= base_bytes && base_bytes + patch_bytes <= self.bytes_max
    }

    fn append(&mut self, patch: &str) {
        let records = &mut self.stored.patches;
        if records.last().is_none_or(|last| last.len() >= PATCH_RECORD_BYTES) {
            records.push(String::new());
        }
        let last = records.len() - 1;
        records[last].extend([patch, "\n"]);
        self.patch_bytes += patch.len() + 1;
        self.first_unsaved.get_or_insert(last);
    }

    /// Gives the game back the state as of the last sync.
    pub(super) fn roll_back(&mut self, logic: &mut GameLogic) -> Result<(), Failure> {
        self.is_stale = false;
        if logic.undo_state() {
            return Ok(());
        }
        logic.load_state(&self.stored)
    }

    pub(super) fn may_be_unsaved(&self) -> bool {
        self.is_stale || !self.is_base_saved || self.first_unsaved.is_some()
    }

    pub(super) fn poll_unsaved(&mut self) -> Option<UnsavedState<'_>> {
        assert!(!self.is_stale, "a save must hold the state that the last hook left");
        if !self.may_be_unsaved() {
            return None;
        }
        let unsaved = UnsavedState {
            state: &self.stored,
            replaces: (!self.is_base_saved).then_some(self.saved_form),
            saved_records: self.saved_records,
            first_changed: self.first_unsaved.filter(|_| self.is_base_saved).unwrap_or(0),
        };
        self.saved_form = self.stored.form;
        self.saved_records = self.stored.patches.len();
        self.is_base_saved = true;
        self.first_unsaved = None;
        Some(unsaved)
    }

    /// The state is no larger than this.
    pub(super) fn bytes(&self) -> usize {
        self.stored.base.len() + self.patch_bytes
    }
}

/// Why a change is not taken.
struct Refused {
    failure: Failure,
    /// An undo goes back to the game's last answer, so it does not help once the game counts the change as synced.
    can_undo: bool,
}

impl Refused {
    /// Any failure but the prelude's own refusal may have come after the game counted its change as synced.
    fn by_game(failure: Failure) -> Self {
        Self { can_undo: failure.message.starts_with(UNSAVABLE), failure }
    }
}

#[cfg(test)]
mod tests;
