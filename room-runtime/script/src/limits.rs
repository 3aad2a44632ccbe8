//! What scripts may use, and whom an engine tells that a long call is no hang.

use std::time::Duration;

/// What one room's scripts may use.
#[derive(Debug, Clone, Copy)]
pub struct ScriptLimits {
    pub engine: EngineChoice,
    /// For one call of a hook.
    pub time: Duration,
    /// For one room's heap, on QuickJS.
    pub memory_bytes: usize,
    /// For `room.state`, as JSON.
    pub state_bytes: usize,
    /// Reads the processor time of the calling thread. Budgets use it, so that a pause or a busy
    /// machine counts against no script.
    pub cpu_clock: fn() -> Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EngineChoice {
    QuickJs,
    Node(NodeOptions),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NodeOptions {
    /// For the whole process, which runs all of an instance's rooms.
    pub memory_bytes: usize,
    /// A port on loopback for a debugger. With one, calls have no time limit.
    pub inspect_port: Option<u16>,
}

impl ScriptLimits {
    /// The defaults of the settings, on QuickJS, with a clock that never runs out.
    pub fn without_clock() -> Self {
        Self {
            engine: EngineChoice::QuickJs,
            time: Duration::from_secs(1),
            memory_bytes: 32 << 20,
            state_bytes: 1 << 20,
            cpu_clock: || Duration::ZERO,
        }
    }
}

/// Hears from an engine during a long call, for whoever watches the thread for hangs.
pub trait Progress {
    /// The call has got past a step, such as one hook of a batch.
    fn handle_step(&self) {}

    /// The thread sleeps while another process works for it. The engine itself bounds that wait.
    fn handle_waiting(&self, _is_waiting: bool) {}
}

/// For a thread that no one watches.
pub struct Unwatched;

impl Progress for Unwatched {}
