//! Stops a script that has used up its time, whatever it does to go on.
//!
//! QuickJS answers an interrupt with an error that `catch` cannot see. Two things still escape it:
//! `new Promise` swallows any error, and with a full heap the error cannot be made. So a late call
//! also loses its stack, which makes every further call fail, and gains memory.

#![expect(unsafe_code, reason = "rquickjs cannot change a runtime's limits while the runtime runs")]

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use rquickjs::{ArrayBuffer, ArrayBufferSource, Context, Ctx, TypedArray, qjs};

use crate::engine::Allowance;
use crate::limits::{Progress, ScriptLimits};

/// Threads that run scripts need several times this.
const STACK_BYTES: usize = 1024 * 1024;
/// This is enough to make an error, or to read one, when the heap is full.
const SPARE_MEMORY_BYTES: usize = 1024 * 1024;
/// Writing or reading a state takes at most this much for each of its bytes.
const UPKEEP_BYTES_PER_STATE_BYTE: usize = 100;

pub(super) struct Budget {
    limits: ScriptLimits,
    progress: Rc<dyn Progress>,
    allowance: Cell<Allowance>,
    /// The clock is read at the first interrupt check, so a short call never reads it.
    started: Cell<Option<Duration>>,
    is_spent: Cell<bool>,
    /// What the prelude uses to track `room.state`. The game is not charged for it.
    reserved_bytes: Cell<usize>,
    /// The prelude writes this before each hook of a batch, through a typed array over the same memory.
    cursor: Arc<AtomicI32>,
    /// The hook of the batch whose time `started` is.
    timed_cursor: Cell<i32>,
}

struct SharedCursor(Arc<AtomicI32>);

// SAFETY: the pointer is to the four bytes of an atomic, which may be written through a shared
// reference, and which lives and stays in place for as long as the `Arc` does.
unsafe impl ArrayBufferSource for SharedCursor {
    fn as_ptr(&self) -> *mut u8 {
        self.0.as_ptr().cast()
    }

    fn len(&self) -> usize {
        size_of::<AtomicI32>()
    }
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
    pub(super) fn install(
        context: &Context,
        limits: ScriptLimits,
        progress: Rc<dyn Progress>,
    ) -> Rc<Self> {
        let budget = Rc::new(Self {
            limits,
            progress,
            allowance: Cell::default(),
            started: Cell::new(None),
            is_spent: Cell::new(false),
            reserved_bytes: Cell::new(0),
            cursor: Arc::default(),
            timed_cursor: Cell::new(0),
        });
        let watched = budget.clone();
        let runtime = context.get_runtime_ptr();
        context.runtime().set_interrupt_handler(Some(Box::new(move || {
            let is_late = watched.is_late();
            if is_late {
                watched.is_spent.set(true);
                let memory_bytes = watched.memory_bytes(Allowance::Upkeep) + SPARE_MEMORY_BYTES;
                // SAFETY: the runtime owns this handler and is calling it.
                unsafe { set_limits(runtime, 1, memory_bytes) };
            }
            is_late
        })));
        budget
    }

    fn is_late(&self) -> bool {
        let allowance = self.allowance.get();
        let cursor = self.cursor.load(Ordering::Relaxed);
        let is_next_hook = self.timed_cursor.replace(cursor) != cursor;
        // Upkeep is our own code, whose work is bounded. On a large state it may take longer than a hook may hang.
        if is_next_hook || allowance == Allowance::Upkeep {
            self.progress.handle_step();
        }
        if is_next_hook {
            self.started.set(None);
            return false;
        }
        let now = (self.limits.cpu_clock)();
        let started = self.started.get().unwrap_or(now);
        self.started.set(Some(started));
        now.saturating_sub(started) > allowance.time(&self.limits)
    }

    fn memory_bytes(&self, allowance: Allowance) -> usize {
        let ScriptLimits { memory_bytes, state_bytes, .. } = self.limits;
        let allowed = match allowance {
            Allowance::Hook | Allowance::Long => memory_bytes,
            Allowance::Upkeep => 2 * memory_bytes + UPKEEP_BYTES_PER_STATE_BYTE * state_bytes,
        };
        allowed + self.reserved_bytes.get()
    }

    pub(super) fn reserve(&self, bytes: usize) {
        self.reserved_bytes.set(bytes);
    }

    pub(super) fn share_cursor<'js>(
        &self,
        ctx: &Ctx<'js>,
    ) -> rquickjs::Result<TypedArray<'js, i32>> {
        let buffer = ArrayBuffer::from_source(ctx.clone(), SharedCursor(self.cursor.clone()))?;
        TypedArray::from_arraybuffer(buffer)
    }

    pub(super) fn cursor(&self) -> usize {
        self.cursor.load(Ordering::Relaxed) as usize
    }

    pub(super) fn start(&self, ctx: &Ctx<'_>, allowance: Allowance) {
        self.cursor.store(0, Ordering::Relaxed);
        self.timed_cursor.set(0);
        self.restart(ctx, allowance);
    }

    fn restart(&self, ctx: &Ctx<'_>, allowance: Allowance) {
        self.allowance.set(allowance);
        self.started.set(None);
        self.is_spent.set(false);
        Self::limit(ctx, self.memory_bytes(allowance));
    }

    /// Makes room to look at an exception, which may run a script's getters.
    pub(super) fn start_post_mortem(&self, ctx: &Ctx<'_>) {
        self.restart(ctx, Allowance::Hook);
        Self::limit(ctx, self.memory_bytes(Allowance::Upkeep) + 2 * SPARE_MEMORY_BYTES);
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
