//! The seam between the script API and whichever JavaScript engine runs it.
//!
//! An engine runs the prelude and a game, and keeps each call within its limits. All else is the same for
//! every engine: the API is in `prelude/`, and what it asks of the world is answered by `requests`.

use std::rc::Rc;
use std::time::Duration;

use wire::clock::millis;
use world::World;

use crate::failure::Failure;
use crate::hook::HookId;
use crate::limits::ScriptLimits;

/// Calls other than hooks may take this many times `script.time_ms`.
const LONG_CALL: u32 = 5;
/// The work on a state grows with its size, and a state that was saved must load on any machine.
const UPKEEP_TIME_PER_STATE_BYTE: Duration = Duration::from_micros(3);

/// One copy of a game, loaded in some engine.
///
/// Each call runs to its end, promises included. The game is usable after any failure, unless `is_lost`.
pub(crate) trait Engine {
    /// The name of every function that `call` can run.
    fn function_names(&self) -> Vec<String>;

    /// The world is boxed so that an engine can cheaply take it for the length of the call.
    fn call(
        &mut self,
        function: Function<'_>,
        args: &[Arg<'_>],
        world: &mut Box<World>,
    ) -> Result<Option<String>, Failure>;

    /// The place, in its batch, of the last hook that [`Entry::TickBehaviours`] started.
    fn cursor(&self) -> usize;

    /// Whether the process that ran the game has ended. Every further call fails.
    fn is_lost(&self) -> bool;

    /// Why it has ended, if it has.
    fn loss_reason(&self) -> String {
        String::new()
    }

    /// The memory that the game uses.
    fn heap_bytes(&self) -> i64;
}

/// Carries out a test's orders. Both the order and its answer are JSON.
pub(crate) type Driver = Rc<dyn Fn(&str) -> String>;

/// Only primitives cross into a script: the prelude makes the objects, which is far cheaper.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Arg<'a> {
    Number(f64),
    Text(&'a str),
    /// A `Float64Array`. A call has at most one.
    Numbers(&'a [f64]),
    Missing,
}

impl<'a> From<Option<&'a str>> for Arg<'a> {
    fn from(text: Option<&'a str>) -> Self {
        text.map_or(Self::Missing, Self::Text)
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Function<'a> {
    Hook(HookId<'a>),
    Entry(Entry),
}

/// The prelude's own functions. `main.js` has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    Declarations,
    Heights,
    Tiles,
    SetRoomId,
    LoadState,
    SyncState,
    UndoState,
    SettledResult,
    TickBehaviours,
    Seat,
    Unseat,
    Spectator,
}

impl Entry {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Declarations => "declarations",
            Self::Heights => "heights",
            Self::Tiles => "tiles",
            Self::SetRoomId => "setRoomId",
            Self::LoadState => "loadState",
            Self::SyncState => "syncState",
            Self::UndoState => "undoState",
            Self::SettledResult => "settledResult",
            Self::TickBehaviours => "tickBehaviours",
            Self::Seat => "seat",
            Self::Unseat => "unseat",
            Self::Spectator => "spectator",
        }
    }
}

impl Function<'_> {
    pub(crate) fn allowance(self) -> Allowance {
        let Self::Entry(entry) = self else { return Allowance::Hook };
        match entry {
            Entry::Declarations | Entry::TickBehaviours => Allowance::Hook,
            Entry::Heights | Entry::Tiles => Allowance::Long,
            Entry::SetRoomId
            | Entry::LoadState
            | Entry::SyncState
            | Entry::UndoState
            | Entry::SettledResult
            | Entry::Seat
            | Entry::Unseat
            | Entry::Spectator => Allowance::Upkeep,
        }
    }

    /// Whether it is given the room's own world. The others get an empty one, for their notes.
    pub(crate) fn sees_world(self) -> bool {
        matches!(self, Self::Hook(_) | Self::Entry(Entry::TickBehaviours))
    }
}

/// What one call may use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Allowance {
    #[default]
    Hook,
    /// For loading a game, or generating a chunk.
    Long,
    /// For the prelude's own calls, which must work when the game has filled its heap.
    Upkeep,
}

impl Allowance {
    pub(crate) fn time(self, limits: &ScriptLimits) -> Duration {
        match self {
            Self::Hook => limits.time,
            Self::Long => limits.time * LONG_CALL,
            Self::Upkeep => {
                let for_state = UPKEEP_TIME_PER_STATE_BYTE * limits.state_bytes as u32;
                for_state.max(limits.time * LONG_CALL)
            }
        }
    }

    /// The message of a call that has used up its time.
    pub(crate) fn out_of_time(self, limits: &ScriptLimits) -> String {
        let limit_ms = millis(self.time(limits));
        format!("out of time: it ran for over {limit_ms} ms (script.time_ms)")
    }
}
