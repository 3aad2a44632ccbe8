//! Stops a script that has used up its time, whatever it does to go on.
//!
//! QuickJS answers an interrupt with an error that `catch` cannot see. Two things still escape it:
//! `new Promise` swallows any error, and with a full heap the error cannot be made. So a late call
//! also loses its stack, which makes every further call fail, and gains memory.

#![expect(unsafe_code, reason = "rquickjs cannot change a runtime's limits while the runtime runs")]

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use rquickjs::{Context, Ctx, qjs};

use crate::logic::ScriptLimits;

/// Threads that run scripts need several times this.
const STACK_BYTES: usize = 1024 * 1024;
/// This is enough to make an error, or to read one, when the heap is full.
const SPARE_MEMORY_BYTES: usize = 1024 * 1024;

/// Calls other than hooks may take this many times `script.time_ms`.
const LONG_CALL: u32 = 5;

/// What one call may use.
#[derive(Debug, Clone, Copy, Default)]
pub(super) enum Allowance {
    #[default]
    Hook,
    /// For loading a game, or generating a chunk.
    Long,
    /// For the engine's own calls, which must work when the game has filled its heap.
    Upkeep,
}

impl Allowance {
    pub(super) fn time(self, limits: &ScriptLimits) -> Duration {
        match self {
            Self::Hook => limits.time,
            Self::Long | Self::Upkeep => limits.time * LONG_CALL,
        }
    }

    fn memory_bytes(self, limits: &ScriptLimits) -> usize {
        match self {
            Self::Hook | Self::Long => limits.memory_bytes,
            // This is enough for a second state, and its JSON.
            Self::Upkeep => 2 * limits.memory_bytes + 4 * limits.state_bytes,
        }
    }
}

pub(super) struct Budget {
    limits: ScriptLimits,
    allowance: Cell<Allowance>,
    /// The clock is read at the first interrupt check, so a short call never reads it.
    started: Cell<Option<Duration>>,
    is_spent: Cell<bool>,
}

/// # Safety
/// `runtime` must be alive, and belong to this thread.
unsafe fn set_limits(runtime: *mut qjs::JSRuntime, stack_bytes: usize, memory_bytes: usize) {
    // SAFETY: both only store a number in the runtime, which the caller vouches for.
    unsafe {
        qjs::JS_SetMaxStackSize(runtime, stack_bytes as _);
        qjs::JS_SetMemoryLimit(runtime, memory_bytes as _);
    }
}

impl Budget {
    pub(super) fn install(context: &Context, limits: ScriptLimits) -> Rc<Self> {
        let budget = Rc::new(Self {
            limits,
            allowance: Cell::default(),
            started: Cell::new(None),
            is_spent: Cell::new(false),
        });
        let watched = budget.clone();
        let runtime = context.get_runtime_ptr();
        context.runtime().set_interrupt_handler(Some(Box::new(move || {
            let now = (limits.cpu_clock)();
            let started = watched.started.get().unwrap_or(now);
            watched.started.set(Some(started));
            let allowance = watched.allowance.get();
            let is_late = now.saturating_sub(started) > allowance.time(&limits);
            if is_late {
                watched.is_spent.set(true);
                let memory_bytes = Allowance::Upkeep.memory_bytes(&limits) + SPARE_MEMORY_BYTES;
                // SAFETY: the runtime owns this handler and is calling it.
                unsafe { set_limits(runtime, 1, memory_bytes) };
            }
            is_late
        })));
        budget
    }

    pub(super) fn start(&self, ctx: &Ctx<'_>, allowance: Allowance) {
        self.allowance.set(allowance);
        self.started.set(None);
        self.is_spent.set(false);
        Self::limit(ctx, allowance.memory_bytes(&self.limits));
    }

    /// Makes room to look at an exception, which may run a script's getters.
    pub(super) fn start_post_mortem(&self, ctx: &Ctx<'_>) {
        self.start(ctx, Allowance::Hook);
        Self::limit(ctx, Allowance::Upkeep.memory_bytes(&self.limits) + 2 * SPARE_MEMORY_BYTES);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.is_spent.get()
    }

    fn limit(ctx: &Ctx<'_>, memory_bytes: usize) {
        // SAFETY: a `Ctx` keeps its runtime alive, and cannot leave its thread.
        unsafe {
            let runtime = qjs::JS_GetRuntime(ctx.as_raw().as_ptr());
            // Without this, the stack is measured from where the runtime was made, which may be far deeper
            // than this call, and a late call that has lost its stack still has plenty.
            qjs::JS_UpdateStackTop(runtime);
            set_limits(runtime, STACK_BYTES, memory_bytes);
        }
    }
}
