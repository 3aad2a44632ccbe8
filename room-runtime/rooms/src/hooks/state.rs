//! The room's copy of `room.state`, which is always one that can be saved.

use std::sync::Arc;

use script::{Failure, GameLogic};

pub(crate) struct GameState {
    /// The JSON as it was last read. It is replaced only when it differs, so a pointer tells.
    json: Arc<str>,
    saved: Arc<str>,
    /// A hook has run since the JSON was read.
    is_stale: bool,
    bytes_max: usize,
}

impl GameState {
    pub(crate) fn new(json: Arc<str>, bytes_max: usize) -> Self {
        Self { saved: json.clone(), json, is_stale: false, bytes_max }
    }

    pub(super) fn handle_hook(&mut self) {
        self.is_stale = true;
    }

    /// Reads the game's state, and says whether it has changed. One that cannot be saved is put back.
    pub(super) fn sync(&mut self, logic: &mut dyn GameLogic) -> Result<bool, Failure> {
        if !self.is_stale {
            return Ok(false);
        }
        self.is_stale = false;
        let problem = match logic.read_state() {
            Ok(json) if json.len() > self.bytes_max => format!(
                "it is too big: {} bytes of JSON, and script.state_bytes is {}",
                json.len(),
                self.bytes_max
            ),
            Ok(json) if json == *self.json => return Ok(false),
            Ok(json) => {
                self.json = json.into();
                return Ok(true);
            }
            Err(failure) => failure.message,
        };
        self.roll_back(logic)?;
        Err(Failure::new(format!("room.state cannot be saved, and was put back: {problem}")))
    }

    /// Gives the game back the state as it was last read.
    pub(super) fn roll_back(&mut self, logic: &mut dyn GameLogic) -> Result<(), Failure> {
        self.is_stale = false;
        logic.write_state(&self.json)
    }

    pub(super) fn may_be_unsaved(&self) -> bool {
        self.is_stale || !Arc::ptr_eq(&self.saved, &self.json)
    }

    pub(super) fn poll_unsaved(&mut self) -> Option<&Arc<str>> {
        assert!(!self.is_stale, "a save must hold the state that the last hook left");
        if Arc::ptr_eq(&self.saved, &self.json) {
            return None;
        }
        self.saved = self.json.clone();
        Some(&self.json)
    }

    pub(super) fn bytes(&self) -> usize {
        self.json.len()
    }
}
